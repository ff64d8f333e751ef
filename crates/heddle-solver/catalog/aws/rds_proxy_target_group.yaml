type: aws:rds_proxy_target_group
title: proxy target
is: [rds_proxy_target_group]
glue: true
carries: true
properties:
  RdsProxy: {type: aws:rds_proxy, via: Name, up: true, placed: true, required: true, to: db_proxy_name}
  RdsInstance: {type: aws:rds_instance, placed: true, required: true, to: none}
  TargetGroupName: {default: default, allowed: [default], to: none}
  ConnectionPoolConfigurationInfo:
    default: {}
    to: connection_pool_config
    properties:
      ConnectionBorrowTimeout: {type: int, default: 120}
      InitQuery: string
      MaxConnectionsPercent: {type: int, default: 100, min: 1, max: 100}
      MaxIdleConnectionsPercent: {type: int, default: 50, min: 0, max: 100}
      SessionPinningFilters: list(string)
lower:
  main: {resource: aws_db_proxy_default_target_group}
  target:
    resource: aws_db_proxy_target
    with:
      db_proxy_name: =own('db_proxy_name')
      target_group_name: =self.TargetGroupName
      db_instance_identifier: =self.RdsInstance#Identifier
deploy:
  rds: >-
    DescribeDBProxyTargetGroups ModifyDBProxyTargetGroup DescribeDBProxyTargets RegisterDBProxyTargets
    DeregisterDBProxyTargets
