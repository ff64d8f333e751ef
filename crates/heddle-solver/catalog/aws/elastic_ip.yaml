type: aws:elastic_ip
title: elastic IP address
is: [static_ip_address]
view: small
glue: true
properties:
  include: [tags]
attributes:
  Id: {value: =own('id'), identifies: true}
  PublicIp: =own('public_ip')
lower:
  main: {resource: aws_eip, with: {domain: vpc}}
lookup:
  main: {data: aws_eip, with: {id: =self.Id}}
deploy:
  ec2: AllocateAddress ReleaseAddress DisassociateAddress DescribeAddresses DescribeAddressesAttribute CreateTags DeleteTags
