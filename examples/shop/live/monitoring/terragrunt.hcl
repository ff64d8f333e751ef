locals {
  states = {
    bucket = "shop-terraform-state"
    region = "us-east-1"
  }
}

terraform {
  source = "../../modules//probes"
}

remote_state {
  backend  = "s3"
  config   = merge(local.states, { key = "monitoring.tfstate", use_lockfile = true })
  generate = { path = "backend.tf", if_exists = "overwrite_terragrunt" }
}

inputs = {
  network_state = merge(local.states, { key = "network.tfstate" })
}
