type: aws:lambda_permission
title: Lambda permission
is: [permissions]
view: small
glue: true
carries: true
properties:
  Function: {type: aws:lambda_function, via: FunctionName, placed: true, required: true, to: function_name}
  Principal: {required: true}
  Action: {default: lambda:InvokeFunction}
  Source: {up: true, to: source_arn}
  SourceAccount: string
attributes:
  Account: =aws('account')
rules:
  - {add: =self, to: self.Function.Permissions}
lower:
  main: {resource: aws_lambda_permission}
deploy:
  lambda: AddPermission RemovePermission GetPolicy
