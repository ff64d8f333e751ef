type: aws:dynamodb_table
title: DynamoDB table
is: [storage, nosql, dynamodb, serverless, kv, high-availability, scalable]
view: big
naming: {allow: "_-."}
properties:
  HashKey: {default: "=self.Attributes[0].Name or 'id'", required: true}
  RangeKey: string
  BillingMode: {default: PAY_PER_REQUEST, allowed: [PAY_PER_REQUEST, PROVISIONED], known: true}
  ReadCapacity: {type: int, min: 1, default: =self.BillingMode == 'PROVISIONED' and 5}
  WriteCapacity: {type: int, min: 1, default: =self.BillingMode == 'PROVISIONED' and 5}
  GlobalSecondaryIndexes:
    type: list
    key: Name
    to: none
    properties:
      Name: {required: true}
      HashKey: {required: true}
      RangeKey: string
      ProjectionType: &projection
        default: =if(here.NonKeyAttributes, 'INCLUDE', 'ALL')
        allowed: [ALL, KEYS_ONLY, INCLUDE]
      NonKeyAttributes: list(string)
  LocalSecondaryIndexes:
    type: list
    key: Name
    to: local_secondary_index
    properties:
      Name: {required: true}
      RangeKey: {required: true}
      ProjectionType: *projection
      NonKeyAttributes: list(string)
  Attributes:
    type: list
    key: Name
    to: attribute
    default:
      $each: &keys distinct([self.HashKey, self.RangeKey] + self.GlobalSecondaryIndexes.HashKey + self.GlobalSecondaryIndexes.RangeKey + self.LocalSecondaryIndexes.RangeKey)
      $do: {Name: =item}
    properties:
      Name: {required: true}
      Type: {default: S, allowed: [S, N, B]}
  StreamViewType: {allowed: [KEYS_ONLY, NEW_IMAGE, OLD_IMAGE, NEW_AND_OLD_IMAGES], known: true}
  TimeToLiveAttribute: {to: none}
  PointInTimeRecovery: {type: bool, default: true, to: point_in_time_recovery.enabled}
  DeletionProtection: {type: bool, default: true, to: deletion_protection_enabled}
  include: [tags]
attributes:
  Id: {value: =own('name'), identifies: true}
  Name: =own('name')
  Arn: =own('arn')
  DynamoTableStreamArn: =own('stream_arn')
  DynamoTableIndexArn: ${own('arn')}/index/*
  DynamoTableBackupArn: ${own('arn')}/backup/*
  DynamoTableExportArn: ${own('arn')}/export/*
finally:
  - each: {key: *keys}
    require: key in self.Attributes.Name
    property: Attributes
    else: the key `${key}` is not among the `Attributes` of `${self}`
  - each: {attribute: self.Attributes}
    require: attribute.Name in [self.HashKey, self.RangeKey] + self.GlobalSecondaryIndexes.HashKey + self.GlobalSecondaryIndexes.RangeKey + self.LocalSecondaryIndexes.RangeKey
    property: Attributes
    else: "`${attribute.Name}` is no key of `${self}` or of its indexes"
    help: DynamoDB takes only keys as `Attributes`. Items may hold any others.
offers:
  access:
    readwrite:
      - Action: [
          dynamodb:BatchGetItem, dynamodb:BatchWriteItem, dynamodb:ConditionCheckItem, dynamodb:DeleteItem,
          dynamodb:DescribeTable, dynamodb:GetItem, dynamodb:PutItem, dynamodb:Query, dynamodb:Scan,
          dynamodb:UpdateItem,
        ]
        Resource: &table
          - =self#Arn
          - =(self.imported or self.GlobalSecondaryIndexes or self.LocalSecondaryIndexes) and self#DynamoTableIndexArn
    readonly:
      - Action: [dynamodb:BatchGetItem, dynamodb:DescribeTable, dynamodb:GetItem, dynamodb:Query, dynamodb:Scan]
        Resource: *table
    stream:
      - Action: [dynamodb:DescribeStream, dynamodb:GetRecords, dynamodb:GetShardIterator, dynamodb:ListStreams]
        Resource: [=self#DynamoTableStreamArn]
  environment: {TABLE_NAME: =self#Name}
  steps:
    - if: access == 'stream' and not self.imported
      set: self.StreamViewType
      to: NEW_AND_OLD_IMAGES
      why: has a reader of its stream
connections:
  aws:lambda_function:
    steps:
      - {use: self, by: target, access: stream}
      - make: aws:lambda_event_source_mapping
        name: ${self.name}-${target.name}
        with: {EventSource: =self, Function: =target}
        reuse: [EventSource, Function]
        why: feeds its changes to a function
lower:
  main:
    resource: aws_dynamodb_table
    with:
      name: =name(self)
      stream_enabled: =self.StreamViewType and true
      ttl:
        $if: self.TimeToLiveAttribute
        $then: {attribute_name: =self.TimeToLiveAttribute, enabled: true}
      global_secondary_index:
        $each: self.GlobalSecondaryIndexes
        $do:
          name: =item.Name
          projection_type: =item.ProjectionType
          non_key_attributes: =item.NonKeyAttributes
          read_capacity: =self.ReadCapacity
          write_capacity: =self.WriteCapacity
          key_schema:
            - {attribute_name: =item.HashKey, key_type: HASH}
            - {$if: item.RangeKey, $then: {attribute_name: =item.RangeKey, key_type: RANGE}}
lookup:
  main: {data: aws_dynamodb_table, with: {name: =self.Id}}
exports: {table_names: Name}
deploy:
  dynamodb: >-
    CreateTable DeleteTable DescribeTable UpdateTable DescribeContinuousBackups UpdateContinuousBackups
    DescribeTimeToLive UpdateTimeToLive ListTagsOfResource TagResource UntagResource
