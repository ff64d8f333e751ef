# The storefront: its container, and who may call it.

data "terraform_remote_state" "network" {
  backend = "s3"
  config = {
    bucket = "shop-terraform-state"
    key    = "network.tfstate"
    region = "us-east-1"
  }
}

data "terraform_remote_state" "data" {
  backend = "s3"
  config = {
    bucket = "shop-terraform-state"
    key    = "data.tfstate"
    region = "us-east-1"
  }
}

module "firewall" {
  source = "../../modules/firewall"

  name         = "shop-storefront"
  vpc_id       = data.terraform_remote_state.network.outputs.vpc_id
  port         = 8080
  from_subnets = data.terraform_remote_state.network.outputs.subnets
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
      name  = "MEDIA_SERVERS"
      value = join(",", data.terraform_remote_state.data.outputs.media_servers)
    }]
  }])
}

output "task_definition" {
  value = aws_ecs_task_definition.storefront.arn
}
