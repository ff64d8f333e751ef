module "network" {
  source = "../../modules/network"

  name       = "shop"
  cidr_block = "10.0.0.0/16"
}

output "vpc_id" {
  value = module.network.vpc_id
}

output "subnets" {
  value = module.network.subnets
}

output "zones" {
  value = join(",", keys(module.network.subnets))
}
