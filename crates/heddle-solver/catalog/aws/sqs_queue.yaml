type: aws:sqs_queue
title: SQS queue
is: [queue, messaging]
view: big
naming: {max: 75}
properties:
  FifoQueue: {type: bool, known: true}
  ContentBasedDeduplication: bool
  DelaySeconds: {type: int, min: 0, max: 900}
  MaxMessageSize: {type: int, min: 1024, max: 1048576}
  MessageRetentionSeconds: {type: int, min: 60, max: 1209600}
  VisibilityTimeout: {type: int, min: 0, max: 43200, to: visibility_timeout_seconds}
  DeadLetterQueue: {type: aws:sqs_queue, to: none}
  MaxReceiveCount: {type: int, min: 1, default: =self.DeadLetterQueue and 5, to: none}
  Policy: {shape: policy, to: none}
  include: [tags]
attributes:
  Id: {value: =self#Url, identifies: true}
  # A look-up goes by name, and would find a namesake of another account's or region's queue.
  Url: =queue_arn(self.Id) and self.Id or own('url')
  Arn: =queue_arn(self.Id) or own('arn')
finally:
  - require: not self.DeadLetterQueue or self.DeadLetterQueue.imported or (not self.FifoQueue) == (not self.DeadLetterQueue.FifoQueue)
    property: DeadLetterQueue
    else: "`${self}` and its dead-letter queue must both be FIFO queues, or neither"
  - require: len(self.Policy.Statement) <= 20
    property: Policy
    else: the policy of `${self}` passes the 20 statements that SQS allows
    help: Each topic or bucket that sends to it takes one. Spread them over more queues.
facets:
  publisher:
    steps:
      - require: not self.FifoQueue or service != 's3.amazonaws.com'
        property: FifoQueue
        else: "`${self}` is a FIFO queue, which a bucket cannot notify"
      - add: {Principal: {Service: [=service]}, Action: [sqs:SendMessage], Resource: [=self#Arn], Condition: =condition}
        to: self.Policy.Statement
        why: admits that sender alone
offers:
  access:
    send:
      - {Action: [sqs:GetQueueAttributes, sqs:GetQueueUrl, sqs:SendMessage], Resource: [=self#Arn]}
    consume:
      - Action: [sqs:ChangeMessageVisibility, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ReceiveMessage]
        Resource: [=self#Arn]
    readonly:
      - {Action: [sqs:GetQueueAttributes, sqs:GetQueueUrl], Resource: [=self#Arn]}
  environment: {QUEUE_URL: =self#Url}
connections:
  workload:
    steps: &consuming
      - {use: self, by: target, access: consume}
  aws:iam_role:
    steps: *consuming
  aws:lambda_function:
    steps:
      - {use: self, by: target, access: consume}
      - make: aws:lambda_event_source_mapping
        name: ${self.name}-${target.name}
        with: {EventSource: =self, Function: =target}
        reuse: [EventSource, Function]
        why: feeds a function
      - if: not self.imported
        why: hides a message for six times the timeout of its function, as AWS advises
        do:
          - {set: self.VisibilityTimeout, to: "=max(self.VisibilityTimeout, 6 * if(is_known(target.Timeout), max(target.Timeout, 5), 900))"}
          - require: not is_known(self.VisibilityTimeout) or target.Timeout <= self.VisibilityTimeout
            property: VisibilityTimeout
            else: the `VisibilityTimeout` of `${self}` is shorter than the `Timeout` of `${target}`
            help: Lambda refuses that. Raise the one or lower the other.
lower:
  main:
    resource: aws_sqs_queue
    with:
      name: ${name(self)}${if(self.FifoQueue, '.fifo', '')}
      # Unlike the aws/sqs key, this encryption lets SNS and S3 deliver.
      sqs_managed_sse_enabled: true
      redrive_policy:
        $if: self.DeadLetterQueue
        $then: {$json: {deadLetterTargetArn: =self.DeadLetterQueue#Arn, maxReceiveCount: =self.MaxReceiveCount}}
  policy:
    resource: aws_sqs_queue_policy
    if: self.Policy
    with: {queue_url: =own('url'), policy: {$json: =self.Policy}}
lookup:
  main: {data: aws_sqs_queue, if: not queue_arn(self.Id), with: {name: "=last_part(self.Id, '/')"}}
exports: {queue_urls: Url}
deploy:
  sqs: CreateQueue DeleteQueue GetQueueAttributes GetQueueUrl SetQueueAttributes ListQueueTags TagQueue UntagQueue
