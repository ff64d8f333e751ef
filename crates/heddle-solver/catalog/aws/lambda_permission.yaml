type: aws:lambda_permission
title: Lambda permission
is: [permissions]
view: small
glue: true
carries: true
properties:
  # A replaced function has lost its permissions. Its id, unlike its name, then makes them anew.
  Function: {type: aws:lambda_function, via: Id, placed: true, required: true, to: function_name}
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
