# A record of the subnet that each zone's uptime probe starts from.

variable "network_state" {
  type = map(string)
}

data "terraform_remote_state" "network" {
  backend = "s3"
  config  = var.network_state
}

resource "terraform_data" "probe" {
  for_each = data.terraform_remote_state.network.outputs.subnets

  input = { subnet_id = each.value.id, range = each.value.cidr_block }
}
