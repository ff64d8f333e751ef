version: 1
inputs:
  Path: {type: files, required: true}
  IndexDocument: {type: text, default: index.html}
resources:
  main:
    type: aws:cloudfront_distribution
    properties:
      DefaultRootObject: ${IndexDocument}
  # It holds only copies of the files, and their old versions.
  bucket:
    type: aws:s3_bucket
    name: ${name}
    properties: {ForceDestroy: true}
  file:
    type: aws:s3_object
    each: ${Path}
    name: ${name} ${item.Key}
    properties:
      Bucket: ${bucket}
      Key: ${item.Key}
      FilePath: ${item.Path}
      ContentType: ${item.ContentType}
edges:
  - {from: "${main}", to: "${bucket}"}
outputs:
  Url: ${main#URLBase}
  Bucket: ${bucket#Id}
bindings:
  - to: [Api]
