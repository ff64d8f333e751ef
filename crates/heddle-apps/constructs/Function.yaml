version: 1
inputs:
  Code: {type: path}
  Handler: {type: text}
  Runtime: {type: text}
  Timeout: {type: integer, default: 3, min: 1, max: 900}
  MemorySize: {type: integer, default: 128, min: 128, max: 10240}
  EnvironmentVariables: {type: map}
  Dockerfile: {type: path, excludes: [ImageUri, S3Bucket]}
  DockerContext: {type: path, default: ., excludes: [ImageUri, S3Bucket]}
  ImageUri: {type: text, excludes: [Code, S3Bucket]}
  S3Bucket: {type: text, requires: [S3Key], excludes: [Code]}
  S3Key: {type: text, requires: [S3Bucket]}
  S3ObjectVersion: {type: text, requires: [S3Bucket]}
resources:
  repository:
    type: aws:ecr_repo
    name: ${name}
    unless: ${Code | ImageUri | S3Bucket}
    properties: {ForceDelete: true}
  image:
    type: aws:ecr_image
    name: ${name}-function-image
    when: ${repository}
    properties:
      Repo: ${repository}
      Context: ${DockerContext}
      Dockerfile: ${Dockerfile}
  main:
    type: aws:lambda_function
    properties:
      Code: ${Code}
      Image: ${ImageUri | image#ImageName}
      Handler: ${Code & Handler | S3Bucket & Handler}
      Runtime: ${Code & Runtime | S3Bucket & Runtime}
      Timeout: ${Timeout}
      MemorySize: ${MemorySize}
      EnvironmentVariables: ${EnvironmentVariables}
      S3Bucket: ${S3Bucket}
      S3Key: ${S3Key}
      S3ObjectVersion: ${S3ObjectVersion}
outputs:
  FunctionArn: ${main#Arn}
  FunctionName: ${main#FunctionName}
bindings:
  - to: [Bucket, DynamoDB, FastAPI, Function, Postgres, Queue, Secret, Topic]
  - to: [Container]
    edges:
      - {from: "${main}", to: "${to.main}"}
      - {from: "${main}", to: "${to.balancer}"}
  - to: [Site]
    edges:
      - {from: "${main}", to: "${to.bucket}", access: "${Access}"}
