type: aws:vpc_link
title: VPC link
view: small
glue: true
properties:
  Target: {type: aws:load_balancer, placed: true, required: true, to: none}
  include: [tags]
attributes:
  Id: =own('id')
connections:
  aws:load_balancer:
    hop:
      name: ${target.name}-nlb
      with: {Type: network, Scheme: internal, Vpc: =target.Vpc}
      shared: true
    steps:
      - require: target.Type == 'network'
        property: Target
        else: a VPC link needs a network load balancer, and `${target}` is not one
        help: Connect the route to the service itself, or set the `Type` of the load balancer to `network`.
      - {add: =self, to: target.Links}
lower:
  main:
    resource: aws_api_gateway_vpc_link
    with: {name: =name(self), target_arns: [=self.Target#Arn]}
deploy:
  apigateway: GET POST PUT PATCH DELETE
  ec2: >-
    CreateVpcEndpointServiceConfiguration DeleteVpcEndpointServiceConfigurations
    DescribeVpcEndpointServiceConfigurations ModifyVpcEndpointServicePermissions
