version: 1
inputs:
  Expiry: {type: text, default: expires}
resources:
  main:
    type: aws:dynamodb_table
    properties:
      HashKey: key
      TimeToLiveAttribute: ${Expiry}
outputs:
  Table: ${main#Name}
