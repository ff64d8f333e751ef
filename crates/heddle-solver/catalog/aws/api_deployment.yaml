type: aws:api_deployment
title: API deployment
view: small
glue: true
container: RestApi
properties:
  RestApi: {type: aws:rest_api, placed: true, required: true, to: rest_api_id}
  Triggers: {type: map(string), derived: key == item, to: none}
rules:
  - make: aws:rest_api
    name: rest_api-0
    reuse: []
    shared: true
    into: self.RestApi
    why: belongs to an API
lower:
  main:
    resource: aws_api_gateway_deployment
    with:
      # A deployment is a snapshot, so it is made anew whenever a route changes.
      triggers:
        $map:
          $merge:
            - =self.Triggers
            - routes: =builtin('sha1', json([self.RestApi.BinaryMediaTypes] + self.RestApi.Integrations#Fingerprint))
      lifecycle: {create_before_destroy: true}
attributes:
  Id: =own('id')
deploy:
  apigateway: GET POST PUT PATCH DELETE
