version: 1
inputs:
  Image: {type: text}
  Context: {type: path, default: .}
  Dockerfile: {type: path, default: "${Context}/Dockerfile"}
  Cpu: {type: integer, default: 256}
  Memory: {type: integer, default: 512}
  Port: {type: integer, default: 80, min: 1, max: 65535}
  EnvironmentVariables: {type: pairs}
  EnableExecuteCommand: {type: flag}
  Network: {type: construct, required: true}
  LoadBalancer: {type: flag}
resources:
  repository:
    type: aws:ecr_repo
    name: ${name}
    unless: ${Image}
    properties: {ForceDelete: true}
  image:
    type: aws:ecr_image
    unless: ${Image}
    properties:
      Repo: ${repository}
      Context: ${Context}
      Dockerfile: ${Dockerfile}
  task:
    type: aws:ecs_task_definition
    name: ${name}
    properties:
      Cpu: ${Cpu}
      Memory: ${Memory}
      ContainerDefinitions:
        - Name: ${name}
          Image: ${Image | image#ImageName}
          Cpu: ${Cpu}
          Memory: ${Memory}
          Environment: ${EnvironmentVariables}
          PortMappings:
            - ContainerPort: ${Port}
  main:
    type: aws:ecs_service
    properties:
      TaskDefinition: ${task}
      Vpc: ${Network.main}
      EnableExecuteCommand: ${EnableExecuteCommand}
  # It has the name that the solver gives the one for an API, so that they are the same.
  balancer:
    type: aws:load_balancer
    name: ${name}-nlb
    when: ${LoadBalancer}
    properties: {Type: network, Scheme: internal, Vpc: "${Network.main}"}
edges:
  - {from: "${balancer}", to: "${main}"}
outputs:
  LoadBalancerUrl: http://${balancer#DnsName}
bindings:
  - to: [DynamoDB, FastAPI, Function, Postgres, Queue, Secret, Topic]
  - to: [Bucket]
    add:
      - to: ${task}
        property: ContainerDefinitions[0].Environment
        value:
          - {Name: "${to.name}_BUCKET_ENDPOINT", Value: "${to.main#BucketRegionalDomainName}"}
  - to: [Container]
    edges:
      - {from: "${main}", to: "${to.main}"}
      - {from: "${main}", to: "${to.balancer}"}
  - to: [Site]
    edges:
      - {from: "${main}", to: "${to.bucket}", access: "${Access}"}
