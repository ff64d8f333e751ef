version: 1
inputs:
  Fifo: {type: flag}
resources:
  main:
    type: aws:sns_topic
    properties:
      FifoTopic: ${Fifo}
outputs:
  TopicArn: ${main#Arn}
bindings:
  - to: [Function, Queue]
