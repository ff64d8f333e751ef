# Product images, on a file system that is served in every zone.

data "terraform_remote_state" "network" {
  backend = "s3"
  config = {
    bucket = "shop-terraform-state"
    key    = "network.tfstate"
    region = "us-east-1"
  }
}

locals {
  network = data.terraform_remote_state.network.outputs
}

module "firewall" {
  source = "../../modules/firewall"

  name         = "shop-media"
  vpc_id       = local.network.vpc_id
  port         = 2049
  from_subnets = local.network.subnets
}

resource "aws_efs_file_system" "media" {
  creation_token = "shop-media"
  encrypted      = true
}

resource "aws_efs_mount_target" "media" {
  for_each = local.network.subnets

  file_system_id  = aws_efs_file_system.media.id
  subnet_id       = each.value.id
  ip_address      = cidrhost(each.value.cidr_block, 10)
  security_groups = [module.firewall.id]
}

output "media_servers" {
  value = [for target in aws_efs_mount_target.media : target.ip_address]
}
