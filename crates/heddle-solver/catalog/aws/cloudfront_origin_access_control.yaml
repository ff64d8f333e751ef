type: aws:cloudfront_origin_access_control
title: origin access control
view: small
glue: true
naming: {max: 64}
attributes:
  Id: =own('id')
lower:
  main:
    resource: aws_cloudfront_origin_access_control
    with:
      name: =name(self)
      origin_access_control_origin_type: s3
      signing_behavior: always
      signing_protocol: sigv4
deploy:
  cloudfront: CreateOriginAccessControl DeleteOriginAccessControl GetOriginAccessControl UpdateOriginAccessControl
