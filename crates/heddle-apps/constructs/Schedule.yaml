version: 1
inputs:
  Expression: {type: text, required: true}
  Timezone: {type: text}
  Payload: {type: text}
resources:
  main:
    type: aws:scheduler_schedule
    properties:
      ScheduleExpression: ${Expression}
      Timezone: ${Timezone}
      Input: ${Payload}
bindings:
  - to: [Function, Queue, Topic]
