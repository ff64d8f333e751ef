//! What selection finds is what the engine then plans.

use crate::support::*;

#[test]
fn an_edited_json_file_and_a_deleted_match_of_a_glob_are_planned() {
    let repo = repository(&["tofu"]);
    let code = r#"resource "terraform_data" "user" {
  for_each = fileset("../data/users", "*.yaml")
}
output "limit" { value = jsondecode(file("../data/policy.json")).limit }
"#;
    repo.write("iam/main.tf", code)
        .write("data/policy.json", r#"{"limit": 1}"#)
        .write("data/users/ann.yaml", "")
        .write("data/users/bo.yaml", "")
        .deploy()
        .write("other/main.tf", "resource \"terraform_data\" \"x\" {}\n")
        .branch("change")
        .edit("data/policy.json", "1", "2");
    let set = repo.plan("");
    assert_eq!([statuses(&set), actions(&set, "iam")], ["iam changed", "update output.limit"]);

    repo.edit("data/policy.json", "2", "1").git(&["rm", "-q", "data/users/bo.yaml"]);
    assert_eq!(actions(&repo.plan(""), "iam"), "delete terraform_data.user[\"bo.yaml\"]");
}

#[test]
fn each_backend_file_gets_its_own_state_and_variables() {
    let repo = repository(&["tofu"]);
    let code = "terraform {\n backend \"local\" {}\n}\nvariable \"size\" {}\n\
                output \"size\" { value = var.size }\n";
    repo.write("app/main.tf", code);
    for (name, size) in [("dev", 1), ("prod", 9)] {
        repo.write(&format!("app/{name}.tfbackend"), format!("path = \"{name}.tfstate\"\n"))
            .write(&format!("vars/app/{name}.tfvars"), format!("size = {size}\n"));
    }
    repo.heddle("up --all --yes").exits(1).says("var_files = [\"../vars/app/prod.tfvars\"]");
    assert!(!repo.path("app/prod.tfstate").exists());

    repo.write("heddle.toml", "[stack.app]\nvar_files = [\"../vars/app/{instance}.tfvars\"]\n")
        .deploy()
        .branch("change")
        .edit("vars/app/prod.tfvars", "9", "10");
    assert!(repo.read("app/dev.tfstate").contains("\"value\":1,"));
    let set = repo.plan("");
    assert_eq!(statuses(&set), "app:prod changed");
    assert_eq!(attribute(&set, "app:prod", "output.size", "value")["before"], 9);
}
