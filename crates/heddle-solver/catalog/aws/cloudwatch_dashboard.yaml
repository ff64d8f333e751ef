type: aws:cloudwatch_dashboard
title: dashboard
is: [alarm, monitoring]
properties:
  DashboardBody:
    json: camel
    default: {Widgets: []}
    properties:
      Widgets:
        type: list
        derived: wired
        properties:
          Type: {required: true, allowed: [metric, text, log, alarm, explorer]}
          X: {type: int, min: 0, max: 23}
          Y: {type: int, min: 0}
          Width: {type: int, default: 6, min: 1, max: 24}
          Height: {type: int, default: 6, min: 1, max: 1000}
          Properties:
            properties:
              Title: string
              Markdown: string
              Region: string
              Alarms: list(string)
              Annotations:
                properties:
                  Alarms: list(string)
attributes:
  Arn: =own('dashboard_arn')
  Region: =aws('region')
finally:
  - require: len(self.DashboardBody.Widgets) <= 500
    property: DashboardBody
    else: "`${self}` has more than the 500 widgets that CloudWatch allows"
lower:
  main: {resource: aws_cloudwatch_dashboard, with: {dashboard_name: =name(self)}}
deploy:
  cloudwatch: PutDashboard DeleteDashboards GetDashboard
