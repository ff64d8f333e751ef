version: 1
resources:
  main:
    type: aws:rest_api
  stage:
    type: aws:api_stage
    properties: {RestApi: "${main}", StageName: api}
outputs:
  Endpoint: ${stage#InvokeUrl}
bindings:
  - to: [Container, FastAPI, Function]
    inputs:
      Routes:
        type: list
        min: 1
        default: [{Path: /, Prefix: "", Method: ANY, Proxy: true}]
    each: ${Routes}
    resources:
      route:
        type: aws:api_integration
        name: ${name} ${item.Method} ${item.Path}
        properties: {RestApi: "${main}", Route: "${item.Path}", HttpMethod: "${item.Method}"}
      below:
        type: aws:api_integration
        name: ${name} ${item.Method} ${item.Prefix}/{proxy+}
        when: ${item.Proxy}
        properties:
          RestApi: ${main}
          Route: ${item.Prefix}/{proxy+}
          HttpMethod: ${item.Method}
    edges:
      - {from: "${route}", to: "${to.main}"}
      - {from: "${below}", to: "${to.main}"}
