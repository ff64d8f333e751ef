//! One edit to the shop example, across all kinds.

use heddle_testkit::{Moto, project_root};
use serde_json::json;

use crate::pulumi_support::pulumi_repository;
use crate::support::*;

/// The network module without the AWS provider, which is slow to start. `./dev demo` has it.
const NETWORK: &str = r#"
variable "name" {}
variable "cidr_block" {}
locals { zones = ["a", "b"] }
resource "terraform_data" "subnet" { for_each = toset(local.zones) }
output "vpc_id" { value = var.name }
output "subnets" {
  value = { for index, zone in local.zones :
    zone => { id = terraform_data.subnet[zone].id, cidr_block = cidrsubnet(var.cidr_block, 8, index) }
  }
}
"#;

#[test]
fn one_edit_reaches_a_terragrunt_unit_a_pulumi_stack_and_a_flux_object() {
    let mut repo = pulumi_repository(&["tofu", "terragrunt"]);
    let moto = Moto::start();
    moto.request("PUT", "/shop-terraform-state", "");
    repo.use_moto(&moto).copy_in(&project_root().join("examples/shop"));
    for needs_aws in ["live/service", "orders"] {
        std::fs::remove_dir_all(repo.path(needs_aws)).unwrap();
    }
    let backend = "terraform {\n backend \"s3\" {\n bucket = \"shop-terraform-state\"\n \
                   key = \"network.tfstate\"\n region = \"us-east-1\"\n }\n}\n";
    repo.write("modules/network/main.tf", NETWORK).write("live/network/backend.tf", backend);
    repo.commit().heddle("up live --yes").ok();

    repo.branch("change").edit("modules/network/main.tf", r#""b"]"#, r#""b", "c"]"#);
    let set = repo.plan("");
    let probe = r#"terraform_data.probe["c"]"#;
    assert_eq!(actions(&set, "live/monitoring"), format!("create {probe}"));
    assert_eq!(attribute(&set, "live/monitoring", probe, "input.range")["after"], "10.0.2.0/24");
    assert_eq!(attribute(&set, "live/monitoring", probe, "input.subnet_id")["unknown"], true);
    let page = "urn:pulumi:production::status::pulumi:index:Stash::page";
    assert_eq!(
        attribute(&set, "live/status", page, "input.zones")["after"],
        json!(["a", "b", "c"])
    );
    let search = &stack(&set, "apps/search:production/flux-system/search")["changes"][0];
    let zones = &search["attributes"][0];
    assert_eq!(json!([zones["before"], zones["after"]]), json!(["a,b", "a,b,c"]), "{search:#}");
}
