version: 1
inputs:
  Type: {type: text, required: true}
  Properties: {type: map}
  Imported: {type: flag}
resources:
  main:
    type: ${Type}
    imported: ${Imported}
    properties: ${Properties}
