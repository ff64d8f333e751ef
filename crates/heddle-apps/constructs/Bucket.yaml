version: 1
inputs:
  IndexDocument: {type: text}
  SseAlgorithm: {type: text, default: aws:kms}
  ForceDestroy: {type: flag}
resources:
  main:
    type: aws:s3_bucket
    properties:
      IndexDocument: ${IndexDocument}
      SSEAlgorithm: ${SseAlgorithm}
      ForceDestroy: ${ForceDestroy}
outputs:
  Bucket: ${main#Id}
  BucketArn: ${main#Arn}
  BucketRegionalDomainName: ${main#BucketRegionalDomainName}
bindings:
  - to: [Function, Queue, Topic]
