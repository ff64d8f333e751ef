type: aws:rest_api
title: REST API
is: [serverless, api, highly_available, scalable, reliable]
view: parent
naming: {max: 64, id_max: 64}
retired: [Stages]
properties:
  Description: string
  BinaryMediaTypes: list(string)
  EndpointType: {default: REGIONAL, allowed: [REGIONAL, EDGE], to: none}
  Stage: {type: aws:api_stage, internal: true}
  Integrations: {type: list(aws:api_integration), internal: true}
  Paths: {type: list(string), internal: true}
  Handlers: {type: map(any), internal: true}
  StageNames: {type: map(any), internal: true}
  Parameters: {type: map(any), internal: true}
  include: [tags]
attributes:
  Id: =own('id')
  Arn: =own('arn')
  RootResourceId: =own('root_resource_id')
  ExecutionArn: =own('execution_arn')
  ChildResources: ${own('execution_arn')}/*
  Url: =self.Stage#InvokeUrl
rules:
  - make: aws:api_stage
    name: ${self.name}-stage
    with: {RestApi: =self}
    reuse: [RestApi]
    into: self.Stage
    why: is served from a stage
finally:
  - if: not self.Integrations
    make: aws:api_integration
    name: ${self.name}-placeholder
    with: {RestApi: =self, Route: /}
    why: has no route, and AWS deploys no API without one
  - expect: len(self.Paths) <= 299
    property: Paths
    else: "`${self}` has more than the 300 paths of API Gateway's default quota"
    help: Ask AWS for a higher one before you deploy, or use a route such as `/{proxy+}`.
connections:
  aws:api_integration:
    hop: {name: =target.name, with: {RestApi: =source}}
lower:
  main:
    resource: aws_api_gateway_rest_api
    with:
      name: =name(self)
      endpoint_configuration: {types: [=self.EndpointType]}
exports: {api_urls: Url}
deploy:
  apigateway: GET POST PUT PATCH DELETE
