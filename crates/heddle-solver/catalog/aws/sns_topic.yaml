type: aws:sns_topic
title: SNS topic
is: [notification, messaging]
view: big
naming: {max: 250}
properties:
  FifoTopic: {type: bool, known: true}
  ContentBasedDeduplication: bool
  KmsMasterKeyId: {refers: aws:kms_key, via: Arn, default: alias/aws/sns}
  ArchivePolicy: string
  DeliveryPolicy: string
  Policy: string
  AccessPolicy: {shape: policy, to: none}
  SignatureVersion: {type: int, min: 1, max: 2}
  TracingConfig: {allowed: [PassThrough, Active]}
  ApplicationFailureFeedbackRoleArn: string
  ApplicationSuccessFeedbackRoleArn: string
  ApplicationSuccessFeedbackSampleRate: &rate {type: int, min: 0, max: 100}
  FirehoseFailureFeedbackRoleArn: string
  FirehoseSuccessFeedbackRoleArn: string
  FirehoseSuccessFeedbackSampleRate: *rate
  HttpFailureFeedbackRoleArn: string
  HttpSuccessFeedbackRoleArn: string
  HttpSuccessFeedbackSampleRate: *rate
  LambdaFailureFeedbackRoleArn: string
  LambdaSuccessFeedbackRoleArn: string
  LambdaSuccessFeedbackSampleRate: *rate
  SqsFailureFeedbackRoleArn: string
  SqsSuccessFeedbackRoleArn: string
  SqsSuccessFeedbackSampleRate: *rate
  include: [tags]
attributes:
  Id: {value: =self#Arn, identifies: true}
  # A look-up goes by name, and would find a namesake of another account's or region's topic.
  Arn: =starts(self.Id, 'arn:') and self.Id or own('arn')
  Account: =aws('account')
finally:
  - require: not (self.Policy and self.AccessPolicy)
    property: Policy
    else: the `Policy` of `${self}` would replace the statements that its connections need
    help: Add your statements to `AccessPolicy.Statement` instead.
  - if: mentions(self.KmsMasterKeyId, 'aws:kms_key') and not self.KmsMasterKeyId.imported
    add:
      Principal: {AWS: ["*"]}
      Action: [kms:Decrypt, kms:GenerateDataKey]
      Resource: ["*"]
      Condition: {StringEquals: {kms:CallerAccount: =self.KmsMasterKeyId#Account, kms:ViaService: =self.KmsMasterKeyId#SnsEndpoint}}
    to: self.KmsMasterKeyId.Policy.Statement
    why: lets whoever may publish to it use its key, through SNS only
facets:
  publisher:
    steps:
      - require: not self.FifoTopic
        property: FifoTopic
        else: "`${self}` is a FIFO topic, to which ${service} cannot publish"
      - add:
          # SNS refuses two statements with one `Sid`, or with none.
          Sid: From${digest([service, references(condition).name])}
          Principal: {Service: [=service]}
          Action: [sns:Publish]
          Resource: [=self#Arn]
          Condition: =condition
        to: self.AccessPolicy.Statement
        why: admits that sender
      - if: self.KmsMasterKeyId == 'alias/aws/sns'
        why: is published to by an AWS service, which cannot use the aws/sns key
        do:
          - make: aws:kms_key
            name: ${self.name}-key
            with: {Description: "Encrypts the topic ${self.name}"}
            as: key
            why: has a key of its own
          - {set: self.KmsMasterKeyId, to: =key#Arn}
      - if: mentions(self.KmsMasterKeyId, 'aws:kms_key') and not self.KmsMasterKeyId.imported
        add: {Principal: {Service: [=service]}, Action: [kms:Decrypt, "kms:GenerateDataKey*"], Resource: ["*"]}
        to: self.KmsMasterKeyId.Policy.Statement
offers:
  access:
    publish: [{Action: [sns:Publish], Resource: [=self#Arn]}]
    readonly: [{Action: [sns:GetTopicAttributes], Resource: [=self#Arn]}]
  environment: {TOPIC_ARN: =self#Arn}
connections:
  aws:sqs_queue:
    hop:
      name: ${source.name}-${target.name}
      with: {FifoQueue: =source.FifoTopic}
    steps:
      - require: self.FifoTopic or self.imported or not target.FifoQueue
        property: FifoTopic
        else: "`${target}` is a FIFO queue, which only a FIFO topic can feed"
      - call: publisher
        on: target
        with: {service: sns.amazonaws.com, condition: {ArnEquals: {aws:SourceArn: =self#Arn}}}
      - make: aws:sns_topic_subscription
        name: ${self.name}-${target.name}
        with: {Topic: =self#Arn, Protocol: sqs, Endpoint: =target#Arn}
        reuse: [Topic, Endpoint]
        why: delivers to a queue
  aws:lambda_function:
    steps:
      - require: not self.FifoTopic
        property: FifoTopic
        else: "`${self}` is a FIFO topic, which cannot invoke a function"
        help: "Go through a queue, with `operator: must_contain` and `node: aws:sqs_queue`."
      - make: aws:lambda_permission
        name: ${self.name}-${target.name}
        with: {Function: =target, Principal: sns.amazonaws.com, Source: =self#Arn}
        reuse: [Function, Source]
        why: may invoke its function
      - make: aws:sns_topic_subscription
        name: ${self.name}-${target.name}
        with: {Topic: =self#Arn, Protocol: lambda, Endpoint: =target#Arn}
        reuse: [Topic, Endpoint]
        why: delivers to a function
lower:
  main:
    resource: aws_sns_topic
    with:
      name: ${name(self)}${if(self.FifoTopic, '.fifo', '')}
  policy:
    resource: aws_sns_topic_policy
    if: self.AccessPolicy
    with: {arn: =own('arn'), policy: {$json: =self.AccessPolicy}}
lookup:
  main: {data: aws_sns_topic, if: "not starts(self.Id, 'arn:')", with: {name: "=last_part(self.Id, ':')"}}
exports: {topic_arns: Arn}
deploy:
  sns: CreateTopic DeleteTopic GetTopicAttributes SetTopicAttributes ListTopics ListTagsForResource TagResource UntagResource
