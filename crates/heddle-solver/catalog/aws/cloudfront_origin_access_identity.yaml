type: aws:cloudfront_origin_access_identity
# AWS's older way to a private bucket. The solver makes an origin access control instead.
title: origin access identity
glue: true
properties:
  Comment: string
attributes:
  CloudfrontAccessIdentityPath: =own('cloudfront_access_identity_path')
  IamArn: =own('iam_arn')
lower:
  main: {resource: aws_cloudfront_origin_access_identity}
deploy:
  cloudfront: >-
    CreateCloudFrontOriginAccessIdentity DeleteCloudFrontOriginAccessIdentity GetCloudFrontOriginAccessIdentity
    UpdateCloudFrontOriginAccessIdentity
