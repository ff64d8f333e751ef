type: aws:ecs_cluster
title: ECS cluster
is: [cluster]
properties:
  ClusterSettings:
    type: list
    key: Name
    default: [{Name: containerInsights, Value: enabled}]
    to: setting
    properties:
      Name: {required: true}
      Value: {required: true}
  ServiceConnectDefaults:
    properties:
      Namespace: {required: true}
  include: [tags]
attributes:
  Id: {value: =own('arn'), identifies: true}
  Arn: =own('arn')
  Name: =own(if(self.imported, 'cluster_name', 'name'))
lower:
  main: {resource: aws_ecs_cluster, with: {name: =name(self)}}
lookup:
  main: {data: aws_ecs_cluster, with: {cluster_name: "=last_part(self.Id, '/')"}}
deploy:
  ecs: CreateCluster DeleteCluster DescribeClusters UpdateCluster TagResource UntagResource
  iam: CreateServiceLinkedRole
