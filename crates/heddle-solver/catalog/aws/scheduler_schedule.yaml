type: aws:scheduler_schedule
title: schedule
is: [schedule, messaging]
view: big
naming: {allow: "_-.", max: 64}
properties:
  ScheduleExpression: {required: true}
  Timezone: {to: schedule_expression_timezone}
  State: {allowed: [ENABLED, DISABLED]}
  Input: {to: target.input}
  Role: {type: aws:iam_role, via: Arn, to: target.role_arn}
  Target: {type: resource, derived: "true", to: none}
attributes:
  Arn: =own('arn')
rules:
  - make: aws:iam_role
    name: ${self.name}-schedule-role
    into: self.Role
    why: reaches its target under a role of its own
  - {call: trust, on: self.Role, with: {service: scheduler.amazonaws.com}, why: runs on EventBridge Scheduler}
finally:
  - require: >-
      not is_known(self.ScheduleExpression) or starts(self.ScheduleExpression, 'rate(')
      or starts(self.ScheduleExpression, 'cron(') or starts(self.ScheduleExpression, 'at(')
    property: ScheduleExpression
    else: "`${self.ScheduleExpression}` is not a schedule"
    help: Write it as `rate(1 hour)`, `cron(0 6 * * ? *)` or `at(2030-01-01T06:00:00)`.
  - require: self.Target
    property: Target
    else: "`${self}` has no target"
    help: Connect it to a function, a queue or a topic.
  - require: not self.Target.FifoTopic
    property: Target
    else: "`${self}` cannot give the FIFO topic `${self.Target}` a message group"
  - require: not self.Target.FifoQueue or self.Target.ContentBasedDeduplication
    property: Target
    else: "`${self}` can send to the FIFO queue `${self.Target}` only with `ContentBasedDeduplication`"
connections:
  aws:lambda_function:
    steps:
      - &target {set: self.Target, to: =target, clash: "`${self}` can have one target only"}
      - {grant: [{Action: [lambda:InvokeFunction], Resource: [=target#Arn]}], to: self.Role, name: target}
  aws:sqs_queue:
    steps:
      - *target
      - {grant: [{Action: [sqs:SendMessage], Resource: [=target#Arn]}], to: self.Role, name: target}
  aws:sns_topic:
    steps:
      - *target
      - {grant: [{Action: [sns:Publish], Resource: [=target#Arn]}], to: self.Role, name: target}
lower:
  main:
    resource: aws_scheduler_schedule
    with:
      name: =name(self)
      flexible_time_window: {mode: "OFF"}
      target:
        arn: =self.Target#Arn
        sqs_parameters: {$if: self.Target.FifoQueue, $then: {message_group_id: =name(self)}}
    after: "[self.Role]"
deploy:
  scheduler: CreateSchedule DeleteSchedule GetSchedule UpdateSchedule
  iam: PassRole
