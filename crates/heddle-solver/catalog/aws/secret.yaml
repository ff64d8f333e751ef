type: aws:secret
title: secret
is: [secret, storage]
view: big
naming: {allow: "_-./", max: 200}
properties:
  Description: string
  RecoveryWindowInDays: {type: int, min: 0, max: 30}
  Writer: {type: resource, internal: true}
  include: [tags]
attributes:
  Arn: {value: =own('arn'), identifies: true}
  Id: =own('id')
offers:
  access:
    readonly:
      - {Action: [secretsmanager:DescribeSecret, secretsmanager:GetSecretValue], Resource: [=self#Arn]}
    readwrite:
      - Action: [secretsmanager:DescribeSecret, secretsmanager:GetSecretValue, secretsmanager:PutSecretValue]
        Resource: [=self#Arn]
  environment: {ID: =self#Id}
lower:
  main:
    resource: aws_secretsmanager_secret
    # A deleted secret holds on to its name for the recovery window.
    with: {name_prefix: "${name(self)}-"}
lookup:
  main: {data: aws_secretsmanager_secret, with: {arn: =self.Arn}}
exports: {secret_arns: Arn}
deploy:
  secretsmanager: >-
    CreateSecret DeleteSecret DescribeSecret UpdateSecret GetResourcePolicy TagResource UntagResource
