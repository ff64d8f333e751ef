type: aws:availability_zone
title: availability zone
is: [network]
glue: true
container: Region
properties:
  Index: {type: int, min: 0, required: true, default: "=last_part(self.name, '-')", to: none, known: true}
  Region: {type: aws:region, to: none}
attributes:
  Name: =self.Name or builtin('element', own('names'), self.Index)
rules:
  - make: aws:region
    name: region-0
    reuse: []
    shared: true
    into: self.Region
    why: is in a region
lower: &zones
  main:
    data: aws_availability_zones
    with:
      filter: {name: opt-in-status, values: [opt-in-not-required]}
lookup: *zones
deploy:
  ec2: DescribeAvailabilityZones
