type: aws:s3_bucket_notification
title: bucket notification
view: small
properties:
  Bucket: {type: aws:s3_bucket, up: true, placed: true, required: true}
  Target: {type: resource, placed: true, required: true, to: none}
  Events: {type: list(string), default: ["s3:ObjectCreated:*"], to: none}
  FilterPrefix: {to: none}
  FilterSuffix: {to: none}
lower:
  main:
    resource: aws_s3_bucket_notification
    with:
      ${replace(replace(self.Target.type, 'sqs_', ''), 'sns_', '')}:
        ${replace(replace(self.Target.type, 'sqs_', ''), 'sns_', '')}_arn: =self.Target#Arn
        events: =self.Events
        filter_prefix: =self.FilterPrefix
        filter_suffix: =self.FilterSuffix
    # S3 checks at once that it may reach the target.
    after: "[self.Target] + self.Target.Permissions"
deploy:
  s3: GetBucketNotification PutBucketNotification
