version: 1
inputs:
  Attributes: {type: list, required: true}
  HashKey: {type: text, required: true}
  RangeKey: {type: text}
  BillingMode: {type: text}
  GlobalSecondaryIndexes: {type: list}
  LocalSecondaryIndexes: {type: list}
  Tags: {type: map}
resources:
  main:
    type: aws:dynamodb_table
    properties:
      Attributes: ${Attributes}
      HashKey: ${HashKey}
      RangeKey: ${RangeKey}
      BillingMode: ${BillingMode}
      GlobalSecondaryIndexes: ${GlobalSecondaryIndexes}
      LocalSecondaryIndexes: ${LocalSecondaryIndexes}
      Tags: ${Tags}
      # `down` must work. With point-in-time recovery on, AWS keeps a backup of a deleted table.
      DeletionProtection: false
outputs:
  TableName: ${main#Name}
  TableArn: ${main#Arn}
