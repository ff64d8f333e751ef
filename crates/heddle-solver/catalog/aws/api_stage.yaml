type: aws:api_stage
title: API stage
is: [cloudfront_origin, api_stage]
view: small
glue: true
container: RestApi
properties:
  RestApi: {type: aws:rest_api, placed: true, required: true, to: rest_api_id}
  Deployment: {type: aws:api_deployment, to: deployment_id}
  StageName: {default: stage, keep: []}
  include: [tags]
attributes:
  InvokeUrl: =own('invoke_url')
  DomainName: ${self.RestApi#Id}.execute-api.${aws('region')}.amazonaws.com
rules:
  - make: aws:rest_api
    name: rest_api-0
    reuse: []
    shared: true
    into: self.RestApi
    why: belongs to an API
  - make: aws:api_deployment
    name: ${self.RestApi.name}-deployment
    with: {RestApi: =self.RestApi}
    reuse: [RestApi]
    shared: true
    into: self.Deployment
    why: serves a deployment of its API
  - require: not is_known(self.StageName) or self.StageName == plain(self.StageName)
    property: StageName
    else: the `StageName` of `${self}` may hold only letters, digits, `_` and `-`
  - if: is_known(self.StageName)
    set: self.RestApi.StageNames[self.StageName]
    to: =self
    clash: two stages of `${self.RestApi}` have the `StageName` ${self.StageName}
lower:
  main: {resource: aws_api_gateway_stage, after: self.RestApi.Integrations.Target}
deploy:
  apigateway: GET POST PUT PATCH DELETE
