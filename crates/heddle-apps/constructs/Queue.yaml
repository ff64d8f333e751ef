version: 1
inputs:
  Fifo: {type: flag}
  DelaySeconds: {type: integer}
  VisibilityTimeout: {type: integer}
resources:
  main:
    type: aws:sqs_queue
    properties:
      FifoQueue: ${Fifo}
      DelaySeconds: ${DelaySeconds}
      VisibilityTimeout: ${VisibilityTimeout}
outputs:
  QueueUrl: ${main#Url}
  QueueArn: ${main#Arn}
bindings:
  - to: [Container, FastAPI, Function]
