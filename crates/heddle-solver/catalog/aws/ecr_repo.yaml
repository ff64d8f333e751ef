type: aws:ecr_repo
title: image repository
is: [repository]
view: small
glue: named
naming: {allow: "-_", lower_case: true, letter_first: true}
properties:
  ForceDelete: {type: bool, default: false, derived: solved and item}
  ImageTagMutability: {default: IMMUTABLE, allowed: [IMMUTABLE, MUTABLE]}
  ScanOnPush: {type: bool, default: true, to: image_scanning_configuration.scan_on_push}
  include: [tags]
attributes:
  Name: {value: =own('name'), identifies: true}
  Arn: =own('arn')
  Url: =own('repository_url')
offers:
  access:
    readonly:
      - &login {Action: [ecr:GetAuthorizationToken], Resource: ["*"]}
      - Action: [ecr:BatchCheckLayerAvailability, ecr:BatchGetImage, ecr:GetDownloadUrlForLayer]
        Resource: [=self#Arn]
    readwrite:
      - *login
      - Action: [
          ecr:BatchCheckLayerAvailability, ecr:BatchGetImage, ecr:CompleteLayerUpload,
          ecr:GetDownloadUrlForLayer, ecr:InitiateLayerUpload, ecr:PutImage, ecr:UploadLayerPart,
        ]
        Resource: [=self#Arn]
  environment: {REPOSITORY_URL: =self#Url}
lower:
  main: {resource: aws_ecr_repository, with: {name: =name(self)}}
lookup:
  main: {data: aws_ecr_repository, with: {name: =self.Name}}
deploy:
  ecr: >-
    CreateRepository DeleteRepository DescribeRepositories DescribeImages PutImageScanningConfiguration
    PutImageTagMutability GetRepositoryPolicy SetRepositoryPolicy ListTagsForResource TagResource
    UntagResource
