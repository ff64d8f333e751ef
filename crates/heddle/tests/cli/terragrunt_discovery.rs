//! Finding units and what reaches them. No Terragrunt is installed here.

use heddle_testkit::Sandbox;
use serde_json::Value as Json;

use crate::support::*;

const PARENT: &str = r#"locals {
  env     = read_terragrunt_config(find_in_parent_folders("env.hcl")).locals
  account = run_cmd("${get_parent_terragrunt_dir()}/account.sh")
}
remote_state {
  backend = "s3"
  config  = { bucket = "states-${local.env.name}", key = "${path_relative_to_include()}.tfstate" }
}
"#;

fn unit(module: &str, rest: &str) -> String {
    format!(
        "include {{\n  path = find_in_parent_folders()\n}}\nterraform {{\n  \
         source = \"${{get_env(\"MODULES\", \"../../../modules\")}}//{module}\"\n}}\n{rest}"
    )
}

fn estate() -> Sandbox {
    let repo = Sandbox::new(&[]);
    let app = "dependency \"net\" {\n  config_path = \"../net\"\n}\n\
               dependencies {\n  paths = [\"../dns\"]\n}\n\
               inputs = { policy = file(\"../../../policy.json\"), all = fileset(\"../../../rules\", \"*\") }\n";
    let read = |key: &str| {
        format!(
            "data \"terraform_remote_state\" \"it\" {{\n  backend = \"s3\"\n  \
             config = {{ bucket = \"states-prod\", key = {key} }}\n}}\n"
        )
    };
    let backend = |key: &str| {
        format!(
            "terraform {{\n  backend \"s3\" {{\n    bucket = \"states-prod\"\n    key = \"{key}\"\n  }}\n}}\n"
        )
    };
    repo.write("live/terragrunt.hcl", PARENT)
        .write_script("live/account.sh", "touch $HOME/ran")
        .write("live/prod/env.hcl", "locals {\n  name = \"prod\"\n}\n")
        .write("live/prod/net/terragrunt.hcl", unit("net", ""))
        .write("live/prod/dns/terragrunt.hcl", unit("dns", "inputs = { from = \"org\" }\n"))
        .write("live/prod/app/terragrunt.hcl", unit("app", app))
        .write("modules/net/main.tf", "module \"inner\" { source = \"../inner\" }\n")
        .write("modules/inner/main.tf", "resource \"terraform_data\" \"it\" {}\n")
        .write("modules/dns/main.tf", "variable \"from\" {}\n".to_owned() + &read("var.from"))
        .write("modules/app/main.tf", "terraform {\n  backend \"s3\" {}\n}\n")
        .write("org/main.tf", backend("org"))
        .write("site/main.tf", backend("site") + &read("\"prod/app.tfstate\""))
        .write("policy.json", "{}")
        .write("rules/one", "1");
    repo
}

fn listed(repo: &Sandbox, arguments: &str) -> Json {
    repo.heddle(&format!("list --json {arguments}")).json()
}

fn ids(listed: &Json) -> String {
    let ids = list(&listed["stacks"]).iter().map(|stack| text(&stack["id"]));
    ids.collect::<Vec<_>>().join(" ").replace("live/prod/", "")
}

#[test]
fn units_and_edges_across_kinds_are_found_without_running_anything() {
    let repo = estate();
    let all = listed(&repo, "--all");
    assert_eq!(ids(&all), "net org dns app site");
    let app = stack(&all, "live/prod/app");
    assert_eq!(
        (text(&app["kind"]), text(&app["state"])),
        ("terragrunt", "s3://states-prod/prod/app.tfstate")
    );
    assert_eq!(app["after"][0], "live/prod/dns");
    for (reader, upstream) in
        [("live/prod/app", "live/prod/net"), ("live/prod/dns", "org"), ("site", "live/prod/app")]
    {
        assert_eq!(stack(&all, reader)["reads"][0]["stack"], upstream);
    }
    assert!(!repo.path("../home/ran").exists());

    for file in ["live/terragrunt.hcl", "live/prod/app/terragrunt.hcl"] {
        repo.write(file, format!("\u{feff}{}", repo.read(file).replace('\n', "\r\n")));
    }
    assert_eq!(listed(&repo, "--all"), all);
}

#[test]
fn each_file_that_a_unit_reads_selects_it() {
    let repo = estate();
    repo.branch("change");
    for (file, reached) in [
        ("policy.json", "app site"),
        ("rules/one", "app site"),
        ("modules/inner/main.tf", "net app site"),
        ("live/prod/env.hcl", "dns net app site"),
        ("live/account.sh", "dns net app site"),
        ("org/main.tf", "org dns"),
    ] {
        let text = repo.read(file);
        let changed = listed(repo.write(file, format!("{text}\n")), "--changed");
        assert_eq!(ids(&changed), reached, "{file}");
        assert_eq!(changed["stacks"][0]["reasons"][0]["file"], file);
        repo.write(file, text);
    }
    std::fs::remove_file(repo.path("rules/one")).unwrap();
    assert_eq!(ids(&listed(&repo, "--changed")), "app site");
}

#[test]
fn a_broken_unit_is_named_and_leaves_the_others_listed() {
    let repo = estate();
    repo.edit("live/prod/net/terragrunt.hcl", "//net", "//nett")
        .edit("live/prod/app/terragrunt.hcl", "../dns", "../dnss")
        .write("live/prod/odd/terragrunt.hcl", "\ninputs = {");
    let ran = repo.heddle("list --all").says("the source modules/nett does not exist");
    ran.says("no unit in live/prod/dnss").says("live/prod/odd/terragrunt.hcl:2").says("site");
}

#[test]
fn the_filters_file_leaves_units_out() {
    let repo = estate();
    repo.write("live/.terragrunt-filters", "# Only these\n./prod/*\n!dns\n");
    assert_eq!(ids(&listed(&repo, "--all")), "net org app site");
    repo.write("live/.terragrunt-filters", "!dns\n...net\n");
    repo.heddle("list --all").ok().says("live/.terragrunt-filters:2").says("prod/dns");
}

#[test]
fn nested_stack_files_give_units_and_their_templates_give_none() {
    let repo = Sandbox::new(&[]);
    let block = |kind: &str, path: &str, source: &str, values: &str| {
        format!(
            "{kind} \"{path}\" {{\n  source = \"${{get_repo_root()}}/catalog/{source}\"\n  \
             path = \"{path}\"\n  values = {values}\n}}\n"
        )
    };
    let app = "terraform {\n  source = \"git::https://example.invalid/app\"\n}\n\
               dependency \"db\" {\n  config_path = values.db\n}\n";
    let pair = block("unit", "db", "db", "{}") + &block("unit", "app", "app", "{ db = values.db }");
    repo.write("catalog/db/terragrunt.hcl", "")
        .write("catalog/db/main.tf", "")
        .write("catalog/app/terragrunt.hcl", app)
        .write("catalog/pair/terragrunt.stack.hcl", pair)
        .write("env/terragrunt.stack.hcl", block("stack", "eu", "pair", "{ db = \"../db\" }"))
        .branch("change");
    let short =
        |listed: Json| ids(&listed).replace("env/.terragrunt-stack/eu/.terragrunt-stack/", "");
    assert_eq!(short(listed(&repo, "--all")), "db app");
    assert_eq!(short(listed(repo.write("catalog/db/main.tf", "\n"), "--changed")), "db app");

    repo.write("catalog/pair/terragrunt.stack.hcl", block("stack", "again", "pair", "{}"));
    repo.heddle("list --all").exits(1).says("a stack contains itself");
}
