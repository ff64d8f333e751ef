type: aws:subnet
title: subnet
is: [network]
container: Vpc
properties:
  Vpc: {type: aws:vpc, placed: true, keep: [], to: vpc_id}
  Type: {default: private, allowed: [private, public], to: none, known: true}
  Zone: {type: int, min: 0, to: none, known: true}
  AvailabilityZone: {type: aws:availability_zone, via: Name}
  RouteTable: {type: aws:route_table, to: none}
  CidrBlock: {keep: []}
  MapPublicIpOnLaunch: bool
  include: [tags]
attributes:
  Id: {value: =own('id'), identifies: true}
  Arn: =own('arn')
rules:
  - place: self
  - make: aws:availability_zone
    name: availability_zone-${self.Zone or 0}
    with: {Index: =self.Zone}
    reuse: [Index]
    shared: true
    into: self.AvailabilityZone
    why: is in an availability zone
  - make: aws:route_table
    name: ${self.name}-route_table
    with: {Vpc: =self.Vpc}
    into: self.RouteTable
    as: table
    why: has a route table
  - make: aws:route_table_association
    name: ${self.Vpc.name}-${self.name}
    with: {SubnetId: =self#Id, RouteTableId: =table#Id}
    reuse: [SubnetId]
    why: is tied to its route table
  - if: not table.imported and not '0.0.0.0/0' in table.Routes.CidrBlock
    why: reaches the internet
    do:
      - if: self.Type == 'public'
        make: aws:internet_gateway
        name: gateway
        with: {Vpc: =self.Vpc}
        reuse: [Vpc]
        shared: true
        as: gateway
        why: is public
      - if: self.Type != 'public'
        make: aws:nat_gateway
        name: ${self.Vpc.name}-nat-${self.Zone}
        with: {Vpc: =self.Vpc, Zone: =self.Zone}
        reuse: [Vpc, Zone]
        shared: true
        as: nat
        why: is private, and goes out through a NAT gateway in its zone
      - add: {CidrBlock: 0.0.0.0/0, Gateway: =gateway, NatGateway: =nat}
        to: table.Routes
lower:
  main:
    resource: aws_subnet
    with:
      tags: {$map: {$merge: [{Name: "${name(self.Vpc)}-${self.name}"}, =self.Tags]}}
lookup:
  main: {data: aws_subnet, with: {id: =self.Id}}
deploy:
  ec2: CreateSubnet DeleteSubnet ModifySubnetAttribute DescribeSubnets DescribeNetworkInterfaces CreateTags DeleteTags
