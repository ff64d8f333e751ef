type: aws:internet_gateway
title: internet gateway
view: small
glue: true
container: Vpc
properties:
  Vpc: {type: aws:vpc, placed: true, keep: [], to: vpc_id}
  include: [tags]
attributes:
  Id: {value: =own('id'), identifies: true}
rules:
  - place: self
lower:
  main:
    resource: aws_internet_gateway
    with:
      tags: {$map: {$merge: [{Name: =name(self.Vpc)}, =self.Tags]}}
lookup:
  main: {data: aws_internet_gateway, with: {internet_gateway_id: =self.Id}}
deploy:
  ec2: >-
    CreateInternetGateway DeleteInternetGateway AttachInternetGateway DetachInternetGateway
    DescribeInternetGateways CreateTags DeleteTags
