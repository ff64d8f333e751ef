type: aws:ecs_task_definition
title: task definition
view: small
glue: true
carries: true
retired: [EnvironmentVariables, Image, LogGroup, PortMappings, Region, MountPoints]
properties:
  Cpu: {default: "256"}
  Memory: {default: =is_known(self.Cpu) and 2 * self.Cpu, required: true}
  NetworkMode: {default: awsvpc, allowed: [awsvpc]}
  RequiresCompatibilities: {type: list(string), default: [FARGATE], allowed: [EC2, FARGATE]}
  ExecutionRole: {type: aws:iam_role, via: Arn, to: execution_role_arn}
  TaskRole: {type: aws:iam_role, via: Arn, derived: item == self.ExecutionRole, to: task_role_arn}
  ContainerDefinitions:
    type: list
    key: Name
    default: [{}]
    json: camel
    properties:
      Name: {default: =plain(self.name), min: 1, max: 255, known: true}
      Image: {refers: aws:ecr_image, via: ImageName, required: true}
      Essential: {type: bool, default: true}
      Cpu: int
      Memory: int
      Command: list(string)
      EntryPoint: list(string)
      DependsOn:
        type: list
        properties:
          Condition: {allowed: [START, COMPLETE, SUCCESS, HEALTHY]}
          ContainerName: string
      Environment:
        type: list
        key: Name
        derived: wired
        properties:
          Name: {required: true}
          Value: {required: true}
      Secrets: {type: list, shape: secret_option, key: Name}
      HealthCheck:
        properties:
          Command: {type: list(string), required: true}
          Interval: {type: int, default: 30, min: 5, max: 300}
          Retries: {type: int, default: 3, min: 1, max: 10}
          StartPeriod: {type: int, min: 0, max: 300}
          Timeout: {type: int, default: 5, min: 2, max: 60}
      LogConfiguration:
        default: {}
        properties:
          LogDriver: {default: awslogs, known: true}
          Options: {type: map(string), refers: aws:log_group, via: LogGroupName}
          SecretOptions: {type: list, shape: secret_option}
      MountPoints:
        type: list
        key: SourceVolume
        properties:
          ContainerPath: string
          SourceVolume: string
          ReadOnly: bool
      PortMappings:
        type: list
        default:
          $if: here.Name == self.ContainerDefinitions[0].Name
          $then: [{}]
        properties:
          Name: string
          ContainerPort: {type: int, default: 80, min: 1, max: 65535}
          HostPort: {type: int, default: =here.ContainerPort, derived: item == 80}
          Protocol: {default: tcp}
          AppProtocol: {allowed: [http, http2, grpc]}
  Volumes:
    type: list
    key: Name
    to: volume
    properties:
      Name: {required: true}
      Host:
        to: .
        properties:
          SourcePath: {to: host_path}
      EfsVolumeConfiguration:
        properties:
          FileSystem: {type: aws:efs_file_system, required: true, to: file_system_id}
          RootDirectory: string
          TransitEncryption: {default: ENABLED, allowed: [ENABLED, DISABLED]}
          TransitEncryptionPort: int
          AuthorizationConfig:
            properties:
              AccessPoint: {type: aws:efs_access_point, to: access_point_id}
              Iam: {allowed: [ENABLED, DISABLED]}
      DockerVolumeConfiguration:
        properties:
          Scope: {allowed: [task, shared]}
          Autoprovision: bool
          Driver: string
          DriverOpts: map(string)
          Labels: map(string)
  include: [tags]
attributes:
  Arn: =own('arn')
  DefaultLogGroup: /aws/ecs/${name(self)}
  Region: =aws('region')
  LogGroups: "arn:${aws('partition')}:logs:${aws('region')}:${aws('account')}:log-group:"
rules:
  - make: aws:iam_role
    name: ${self.name}-execution-role
    into: self.ExecutionRole
    why: is started by ECS under a role that its code cannot use
  - make: aws:iam_role
    name: ${self.name}-task-role
    into: self.TaskRole
    why: runs its code under a role of its own
  - each: {role: "[self.ExecutionRole, self.TaskRole]"}
    call: trust
    on: role
    with: {service: ecs-tasks.amazonaws.com}
    why: runs on ECS
  - each: {container: self.ContainerDefinitions}
    do:
      - require: container.Name == plain(container.Name)
        property: ContainerDefinitions
        else: the `Name` of a container of `${self}` may hold only letters, digits, `_` and `-`
      - make: aws:ecr_image
        name: ${self.name}-${container.Name}
        into: self.ContainerDefinitions[index].Image
        why: has a container with no Image
      - if: container.LogConfiguration.LogDriver == 'awslogs'
        why: writes logs
        do:
          - if: not container.LogConfiguration.Options['awslogs-group']
            make: aws:log_group
            name: ${self.name}-log-group
            with: {Writer: =self}
            as: group
            why: has a log group
          - add: {awslogs-group: =group#LogGroupName, awslogs-region: =self#Region, awslogs-stream-prefix: =container.Name}
            to: self.ContainerDefinitions[index].LogConfiguration.Options
finally:
  - grant:
      - $if: "'awslogs' in self.ContainerDefinitions.LogConfiguration.LogDriver"
        $then:
          Action: [logs:CreateLogStream, logs:PutLogEvents]
          Resource:
            - {$each: "distinct(mentions(self.ContainerDefinitions.LogConfiguration, 'aws:log_group'))", $do: =item#Streams}
            - $each: self.ContainerDefinitions.LogConfiguration.Options
              $do: =is_text(item['awslogs-group']) and self#LogGroups + item['awslogs-group'] + ':*'
      - $if: &repositories distinct(mentions(self.ContainerDefinitions.Image, 'aws:ecr_image').Repo#Arn + mentions(self.ContainerDefinitions.Image, 'aws:ecr_repo')#Arn + repository_arns(self.ContainerDefinitions.Image))
        $then:
          Action: [ecr:BatchCheckLayerAvailability, ecr:BatchGetImage, ecr:GetDownloadUrlForLayer]
          Resource: {$each: *repositories, $do: =item}
      # ECR cannot narrow this one to a resource.
      - {$if: *repositories, $then: {Action: [ecr:GetAuthorizationToken], Resource: ["*"]}}
      - $if: &secrets distinct(mentions(self.ContainerDefinitions.Secrets + self.ContainerDefinitions.LogConfiguration.SecretOptions, 'aws:secret'))
        $then: {Action: [secretsmanager:GetSecretValue], Resource: {$each: *secrets, $do: =item#Arn}}
    to: self.ExecutionRole
    # The user may have given several tasks one role.
    name: =if(self.ExecutionRole.name == self.name + '-execution-role', 'runtime', plain(self.name) + '-runtime')
    why: needs this to start
  - each: {image: self.ContainerDefinitions.Image}
    if: not (is_known(image) or references(image) or self.ExecutionRole.imported or self.ExecutionRole.ManagedPolicies)
    expect: "'ecr:BatchGetImage' in self.ExecutionRole.InlinePolicies.Policy.Statement.Action"
    property: ContainerDefinitions
    else: "`${self}` takes its image from a variable, and may pull from no ECR repository"
    help: If the image is in ECR, import its aws:ecr_repo, and connect `${self.ExecutionRole}` to it.
  - each: {container: self.ContainerDefinitions, mapping: container.PortMappings}
    require: mapping.HostPort == mapping.ContainerPort
    property: ContainerDefinitions
    else: "`HostPort` and `ContainerPort` of `${self}` differ, which the awsvpc mode does not allow"
lower:
  main: {resource: aws_ecs_task_definition, with: {family: =name(self)}}
deploy:
  ecs: RegisterTaskDefinition DeregisterTaskDefinition DescribeTaskDefinition TagResource UntagResource
  iam: PassRole
