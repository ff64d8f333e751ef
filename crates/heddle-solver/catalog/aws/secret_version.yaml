type: aws:secret_version
title: secret value
view: small
container: Secret
properties:
  Secret: {type: aws:secret, up: true, placed: true, to: secret_id}
  Type: {default: string, allowed: [string, binary], to: none}
  Content: {secret: true, to: none}
rules:
  - make: aws:secret
    name: ${self.name}-secret
    into: self.Secret
    why: is the value of a secret
lower:
  main:
    resource: aws_secretsmanager_secret_version
    with:
      secret_${self.Type}: =self.Content or secret_input(identifier(self.name + '_content'))
deploy:
  secretsmanager: GetSecretValue PutSecretValue UpdateSecretVersionStage ListSecretVersionIds
