type: aws:cloudwatch_alarm
title: alarm
is: [alarm, monitoring]
view: small
properties:
  AlarmDescription: string
  Namespace: {required: true}
  MetricName: {required: true}
  Dimensions: {type: map(string), up: true, placed: true, derived: "key == 'ClusterName' and references(item)"}
  ComparisonOperator:
    required: true
    allowed: [GreaterThanOrEqualToThreshold, GreaterThanThreshold, LessThanThreshold, LessThanOrEqualToThreshold]
  Threshold: {type: float, required: true}
  EvaluationPeriods: {type: int, required: true, min: 1}
  DatapointsToAlarm: {type: int, min: 1}
  Period: {type: int, default: 60, min: 10}
  ExtendedStatistic: string
  Statistic:
    default: =not self.ExtendedStatistic and 'Average'
    allowed: [SampleCount, Average, Sum, Minimum, Maximum]
  TreatMissingData: {allowed: [breaching, notBreaching, ignore, missing]}
  Unit: string
  ActionsEnabled: bool
  AlarmActions: {type: list(string), derived: wired}
  OKActions: {type: list(string), derived: wired}
  InsufficientDataActions: list(string)
  include: [tags]
attributes:
  Arn: =own('arn')
connections:
  aws:sns_topic:
    steps:
      - {add: =target#Arn, to: self.AlarmActions}
      - {add: =target#Arn, to: self.OKActions}
      - if: not target.imported
        call: publisher
        on: target
        with: {service: cloudwatch.amazonaws.com, condition: {StringEquals: {aws:SourceAccount: =target#Account}}}
  aws:cloudwatch_dashboard:
    steps:
      - add: {Type: metric, Properties: {Title: =self.name, Region: =target#Region, Annotations: {Alarms: [=self#Arn]}}}
        to: target.DashboardBody.Widgets
lower:
  main: {resource: aws_cloudwatch_metric_alarm, with: {alarm_name: =name(self)}}
deploy:
  cloudwatch: PutMetricAlarm DeleteAlarms DescribeAlarms ListTagsForResource TagResource UntagResource
