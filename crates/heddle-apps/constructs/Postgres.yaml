version: 1
inputs:
  DatabaseName: {type: text}
  InstanceClass: {type: text, default: db.t3.micro}
  AllocatedStorage: {type: integer, min: 5, max: 6144}
  EngineVersion: {type: text}
  Username: {type: text}
  Password: {type: secret, min: 8, max: 128}
  Port: {type: integer}
  Network: {type: construct, required: true}
resources:
  main:
    type: aws:rds_instance
    properties:
      Engine: postgres
      Vpc: ${Network.main}
      DatabaseName: ${DatabaseName}
      InstanceClass: ${InstanceClass}
      AllocatedStorage: ${AllocatedStorage}
      EngineVersion: ${EngineVersion}
      Username: ${Username}
      Password: ${Password}
      Port: ${Port}
      # `down` must work. It leaves a final snapshot.
      DeletionProtection: false
outputs:
  Endpoint: ${main#Endpoint}
  Port: ${main#Port}
  DatabaseName: ${main#DatabaseName}
  Username: ${main#Username}
