type: aws:log_group
title: log group
is: [logs, monitoring]
view: small
glue: ends(self.name, '-log_group') or ends(self.name, '-log-group')
naming: {allow: "_-./", max: 500}
properties:
  LogGroupName: {derived: "mentions(item, 'aws:lambda_function')", to: none}
  RetentionInDays:
    type: int
    default: 30
    allowed: [0, 1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653]
  Writer: {type: resource, internal: true}
  include: [tags]
attributes:
  LogGroupName: {value: =own('name'), identifies: true}
  Arn: =own('arn')
  Streams: ${own('arn')}:*
offers:
  access:
    write: [{Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: [=self#Streams]}]
    readonly: [{Action: [logs:DescribeLogStreams, logs:FilterLogEvents, logs:GetLogEvents], Resource: [=self#Streams]}]
  environment: {LOG_GROUP_NAME: =self#LogGroupName}
lower:
  main:
    resource: aws_cloudwatch_log_group
    with: {name: =self.LogGroupName or self.Writer#DefaultLogGroup or name(self)}
lookup:
  main: {data: aws_cloudwatch_log_group, with: {name: =self.LogGroupName}}
deploy:
  logs: >-
    CreateLogGroup DeleteLogGroup DescribeLogGroups PutRetentionPolicy DeleteRetentionPolicy
    ListTagsForResource TagResource UntagResource
