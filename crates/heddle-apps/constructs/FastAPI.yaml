version: 1
extends: Container
inputs:
  HealthCheckPath: {type: text, default: /}
  HealthCheckMatcher: {type: text, default: "200"}
  HealthCheckHealthyThreshold: {type: integer, default: 3, min: 2, max: 10}
  HealthCheckUnhealthyThreshold: {type: integer, default: 3, min: 2, max: 10}
resources:
  public:
    type: aws:load_balancer
    name: ${name}-lb
    properties: {Type: network, Scheme: internet-facing, Vpc: "${Network.main}"}
  listener:
    type: aws:load_balancer_listener
    properties: {LoadBalancer: "${public}"}
  targets:
    type: aws:target_group
    name: ${name}-tg
    properties:
      Vpc: ${Network.main}
      HealthCheck:
        Path: ${HealthCheckPath}
        Matcher: ${HealthCheckMatcher}
        HealthyThreshold: ${HealthCheckHealthyThreshold}
        UnhealthyThreshold: ${HealthCheckUnhealthyThreshold}
edges:
  - {from: "${listener}", to: "${targets}"}
  - {from: "${targets}", to: "${main}"}
outputs:
  LoadBalancerUrl: http://${public#DnsName}
