type: aws:api_integration
title: API route
is: [api_route, api_integration]
view: big
container: RestApi
properties:
  RestApi: {type: aws:rest_api, up: true, placed: true, keep: [], to: rest_api_id}
  Route: {default: "=self.Resource.FullPath or '/{proxy+}'", to: none, known: true}
  HttpMethod: {allowed: [ANY, DELETE, GET, HEAD, OPTIONS, PATCH, POST, PUT], to: none, known: true}
  Resource: {type: aws:api_resource, up: true, derived: self.Route, to: none}
  Method: {type: aws:api_method, up: true, to: none}
  Target: {type: resource, derived: "true", to: none}
  Type: {allowed: [AWS, AWS_PROXY, HTTP, HTTP_PROXY, MOCK], derived: &wired self.Target or self.Uri == self#LbUri, known: true}
  IntegrationHttpMethod: {allowed: [ANY, DELETE, GET, HEAD, OPTIONS, PATCH, POST, PUT], derived: *wired}
  Uri: {derived: *wired}
  ConnectionType: {allowed: [INTERNET, VPC_LINK], derived: *wired}
  VpcLink: {type: aws:vpc_link, derived: *wired, to: connection_id}
  RequestParameters: {type: map(string), derived: "starts(key, 'integration.request.path.')"}
attributes:
  LbUri: http://${self.VpcLink.Target#DnsName}${replace(self.Route, '+}', '}')}
  Fingerprint:
    - =own('id')
    - =self.Uri or self.Type
    - =self.VpcLink#Id
    - =self.Method.Authorization
    - =self.Method.AuthorizerId
    - =digest([self.Type, self.IntegrationHttpMethod, self.RequestParameters, self.Method.RequestParameters])
rules:
  - make: aws:rest_api
    name: rest_api-0
    reuse: []
    shared: true
    into: self.RestApi
    why: belongs to an API
  - require: route_is_valid(self.Route)
    property: Route
    else: "`${self.Route}` is not a route that API Gateway accepts"
    help: Write it as `/`, `/users`, `/users/{id}` or `/files/{proxy+}`.
  - if: self.Route != '/' and route_is_valid(self.Route)
    make: aws:api_resource
    name: =route_name(self.Route)
    with: {RestApi: =self.RestApi, FullPath: =self.Route}
    reuse: [RestApi, FullPath]
    shared: true
    into: self.Resource
    why: answers at its Route
  - make: aws:api_method
    name: ${self.name}-api_method
    with: {RestApi: =self.RestApi, Resource: =self.Resource, HttpMethod: =self.HttpMethod}
    into: self.Method
    why: answers an HTTP method
  - require: not self.HttpMethod or self.HttpMethod == self.Method.HttpMethod
    property: HttpMethod
    else: "`${self}` and `${self.Method}` have different values of `HttpMethod`"
  - each: {parameter: route_parameters(self.Route)}
    add: {"method.request.path.${parameter}": true}
    to: self.Method.RequestParameters
    why: has a parameter in its Route
  - set: self.RestApi.Handlers[self.Method.HttpMethod + ' ' + self.Route]
    to: =self
    clash: two routes of `${self.RestApi}` answer `${self.Method.HttpMethod} ${self.Route}`
  - {add: =self, to: self.RestApi.Integrations}
  - {if: "not ends(self.name, '-placeholder')", add: =self.Route, to: self.RestApi.Paths}
finally:
  - if: self.VpcLink
    why: forwards to a load balancer
    do:
      - set: self.Uri
        to: ${if(self.VpcLink.Target.Certificate, 'https', 'http')}://${self.VpcLink.Target#DnsName}:${self.VpcLink.Target.Ports[0] or 80}${replace(self.Route, '+}', '}')}
  - {if: self.Uri and not self.Type, set: self.Type, to: HTTP_PROXY}
  - if: self.Type == 'HTTP_PROXY'
    why: passes requests on as they are
    do:
      - {set: self.IntegrationHttpMethod, to: ANY}
      - each: {parameter: route_parameters(self.Route)}
        add: {"integration.request.path.${parameter}": "method.request.path.${parameter}"}
        to: self.RequestParameters
  - expect: self.Type
    property: Target
    else: "`${self}` leads nowhere, and answers 501"
    help: Connect a route of `${self.RestApi}` to a function or a service.
  - {if: not self.Type, set: self.Type, to: MOCK, why: leads nowhere}
connections:
  aws:lambda_function:
    steps:
      - {set: self.Target, to: =target, clash: "`${self}` can lead to one target only"}
      - {set: self.Type, to: AWS_PROXY}
      - {set: self.IntegrationHttpMethod, to: POST}
      - {set: self.Uri, to: =target#LambdaIntegrationUri}
      - make: aws:lambda_permission
        name: ${self.name}-${target.name}
        with:
          Function: =target
          Principal: apigateway.amazonaws.com
          Source: ${self.RestApi#ExecutionArn}/*/${replace(self.Method.HttpMethod, 'ANY', '*')}${route_pattern(self.Route)}
        why: may invoke its function
  aws:vpc_link:
    hop:
      name: ${target.name}-link
      with: {Target: "=target.type == 'load_balancer' and target"}
      shared: true
    steps:
      - {set: self.Target, to: =target.Target, clash: "`${self}` can lead to one target only"}
      - {set: self.Type, to: HTTP_PROXY}
      - {set: self.ConnectionType, to: VPC_LINK}
lower:
  main:
    resource: aws_api_gateway_integration
    with:
      resource_id: =self.Method#ResourceId
      http_method: =self.Method#Verb
      request_templates:
        $if: self.Type == 'MOCK'
        $then: {$map: {application/json: '{"statusCode": 501}'}}
  response:
    resource: aws_api_gateway_method_response
    if: self.Type == 'MOCK'
    with:
      rest_api_id: =self.RestApi#Id
      resource_id: =own('resource_id')
      http_method: =own('http_method')
      status_code: "501"
  answer:
    resource: aws_api_gateway_integration_response
    if: self.Type == 'MOCK'
    with:
      rest_api_id: =self.RestApi#Id
      resource_id: =own('resource_id')
      http_method: =own('http_method')
      status_code: =part('response', 'status_code')
deploy:
  apigateway: GET POST PUT PATCH DELETE
