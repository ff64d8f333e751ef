type: aws:efs_access_point
title: EFS access point
is: [efs_access]
view: small
glue: true
carries: true
container: FileSystem
properties:
  FileSystem: {type: aws:efs_file_system, placed: true, required: true, to: file_system_id}
  PosixUser:
    default: {}
    properties:
      Gid: {type: int, default: 1000}
      Uid: {type: int, default: 1000}
  RootDirectory:
    default: {}
    properties:
      Path: {default: /mnt/efs}
      CreationInfo:
        default: {}
        properties:
          OwnerGid: {type: int, default: =self.PosixUser.Gid}
          OwnerUid: {type: int, default: =self.PosixUser.Uid}
          Permissions: {default: "750"}
  include: [tags]
attributes:
  Id: =own('id')
  Arn: =own('arn')
rules:
  - make: aws:efs_file_system
    name: efs_file_system-0
    reuse: []
    shared: true
    into: self.FileSystem
    why: belongs to a file system
offers:
  steps:
    - {use: self.FileSystem, by: source, access: readwrite}
lower:
  main: {resource: aws_efs_access_point}
deploy:
  elasticfilesystem: CreateAccessPoint DeleteAccessPoint DescribeAccessPoints TagResource UntagResource
