# A VPC with one private subnet in each availability zone.

variable "name" {
  type = string
}

variable "cidr_block" {
  type = string
}

data "aws_region" "current" {}

locals {
  zones = ["a", "b"]
}

resource "aws_vpc" "this" {
  cidr_block           = var.cidr_block
  enable_dns_hostnames = true
  tags                 = { Name = var.name }
}

resource "aws_subnet" "private" {
  for_each = { for index, zone in local.zones : zone => index }

  vpc_id            = aws_vpc.this.id
  availability_zone = "${data.aws_region.current.region}${each.key}"
  cidr_block        = cidrsubnet(var.cidr_block, 8, each.value)
  tags              = { Name = "${var.name}-${each.key}" }
}

output "vpc_id" {
  value = aws_vpc.this.id
}

output "subnets" {
  value = {
    for zone, subnet in aws_subnet.private : zone => { id = subnet.id, cidr_block = subnet.cidr_block }
  }
}
