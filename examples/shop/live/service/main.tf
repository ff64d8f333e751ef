# The storefront: its container, and who may call it.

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

  name         = "shop-storefront"
  vpc_id       = local.network.vpc_id
  port         = 8080
  from_subnets = local.network.subnets
}

resource "aws_ecs_task_definition" "storefront" {
  family       = "shop-storefront"
  network_mode = "awsvpc"

  container_definitions = jsonencode([{
    name      = "storefront"
    image     = "registry.example.com/shop/storefront:1.4.2"
    memory    = 512
    essential = true
    environment = [{
      name  = "TRUSTED_PROXIES"
      value = join(",", [for subnet in local.network.subnets : subnet.cidr_block])
    }]
  }])
}

output "task_definition" {
  value = aws_ecs_task_definition.storefront.arn
}
