type: aws:s3_bucket_policy
title: bucket policy
is: [permissions]
view: small
glue: true
properties:
  Bucket: {type: aws:s3_bucket, placed: true, required: true}
  Policy: {shape: policy, json: true, required: true}
lower:
  main:
    resource: aws_s3_bucket_policy
    after: self.Bucket
deploy:
  s3: GetBucketPolicy PutBucketPolicy DeleteBucketPolicy
