version: 1
inputs:
  Value: {type: secret, min: 1}
resources:
  main:
    type: aws:secret
  value:
    type: aws:secret_version
    when: ${Value}
    properties: {Secret: "${main}", Content: "${Value}"}
outputs:
  SecretArn: ${main#Arn}
