type: aws:efs_mount_target
title: EFS mount target
is: [efs_access]
view: small
glue: true
carries: true
container: FileSystem
properties:
  FileSystem: {type: aws:efs_file_system, placed: true, required: true, to: file_system_id}
  Subnet: {type: aws:subnet, placed: true, to: subnet_id}
  SecurityGroups: {type: list(aws:security_group), up: true, derived: solved}
  IpAddress: string
rules:
  - make: aws:efs_file_system
    name: efs_file_system-0
    reuse: []
    shared: true
    into: self.FileSystem
    why: belongs to a file system
  - {add: =self, to: self.FileSystem.MountTargets}
  - place: self.FileSystem
  - {if: not self.Subnet, set: self.Subnet, to: "=self.FileSystem.Subnets[0]"}
  - {if: not self.SecurityGroups, set: self.SecurityGroups, to: =self.FileSystem.SecurityGroups}
lower:
  main: {resource: aws_efs_mount_target}
deploy:
  elasticfilesystem: >-
    CreateMountTarget DeleteMountTarget DescribeMountTargets DescribeMountTargetSecurityGroups
    ModifyMountTargetSecurityGroups
  ec2: CreateNetworkInterface DeleteNetworkInterface DescribeNetworkInterfaces
