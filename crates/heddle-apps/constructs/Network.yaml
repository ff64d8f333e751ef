version: 1
inputs:
  CidrBlock: {type: text}
  VpcId: {type: text, requires: [PrivateSubnetIds]}
  PrivateSubnetIds: {type: list, min: 2, requires: [VpcId]}
  PublicSubnetIds: {type: list, min: 2, requires: [VpcId]}
resources:
  main:
    type: aws:vpc
    imported: ${VpcId}
    properties:
      Id: ${VpcId}
      CidrBlock: ${CidrBlock}
  private:
    type: aws:subnet
    each: ${PrivateSubnetIds}
    name: ${name}-private-${index}
    imported: true
    properties: {Id: "${item}", Vpc: "${main}", Type: private}
  public:
    type: aws:subnet
    each: ${PublicSubnetIds}
    name: ${name}-public-${index}
    imported: true
    properties: {Id: "${item}", Vpc: "${main}", Type: public}
outputs:
  VpcId: ${main#Id}
