//! Planning and applying units, with the real Terragrunt.

use heddle_testkit::{Ran, Sandbox};
use serde_json::json;

use crate::interrupts::{press_ctrl_c, start, wait_for};
use crate::support::*;

const ROOT: &str = r#"remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_repo_root()}/${path_relative_to_include()}/terraform.tfstate" }
}
"#;
const NODE: &str = r#"variable "trigger" { default = "v1" }
variable "data" {
  type    = any
  default = null
}
resource "terraform_data" "node" {
  triggers_replace = var.trigger
  input            = var.data
}
output "id" { value = terraform_data.node.id }
output "region" { value = "north" }
"#;

pub fn units(binary: &str) -> Sandbox {
    let repo = Sandbox::new(&["terragrunt", binary]);
    repo.write(".gitignore", ".terragrunt-cache/\n.terragrunt-stack/\n*.tfstate*\n")
        .write("root.hcl", ROOT)
        .write("modules/node/main.tf", NODE);
    repo
}

pub fn unit(rest: &str) -> String {
    format!(
        "include \"root\" {{\n  path = find_in_parent_folders(\"root.hcl\")\n}}\n\
         terraform {{\n  source = \"${{get_repo_root()}}/modules//node\"\n}}\n{rest}"
    )
}

pub fn dependency(name: &str, rest: &str) -> String {
    format!(
        "dependency \"{name}\" {{\n  config_path = \"../{name}\"\n  \
         mock_outputs = {{ id = \"mock-id\", extra = \"mock-extra\" }}\n{rest}\n}}\n"
    )
}

fn reader(upstream: &str) -> String {
    let outputs = format!("dependency.{upstream}.outputs");
    unit(&format!(
        "{}inputs = {{\n  trigger = md5({outputs}.id)\n  \
         data = {{ id = \"of-${{{outputs}.id}}\", region = upper({outputs}.region) }}\n}}\n",
        dependency(upstream, "")
    ))
}

#[test]
fn a_chain_of_three_plans_applies_plans_empty_and_is_destroyed() {
    let repo = units("tofu");
    repo.write("a/terragrunt.hcl", unit("inputs = { trigger = \"v1\" }\n"))
        .write("b/terragrunt.hcl", reader("a"))
        .write("c/terragrunt.hcl", reader("b"))
        .commit();
    let before = contents(&repo.path(""));
    let set = repo.plan("--all");
    assert_eq!(contents(&repo.path("")), before, "planning wrote in the checkout");
    assert_eq!(statuses(&set), "a changed, b changed, c changed");
    let value = |path| attribute(&set, "c", "terraform_data.node", path);
    assert_eq!(value("triggers_replace")["unknown"], true);
    assert_eq!(value("input.id")["unknown"], true);
    assert_eq!(value("input.region")["after"], "NORTH");
    let cause = &find(&stack(&set, "c")["changes"], "address", "terraform_data.node")["causes"];
    assert_eq!(*cause, json!([{"file": "modules/node/main.tf", "line": 6}]));
    assert!(!set.to_string().contains("mock-"));

    repo.apply().ok();
    assert!(
        repo.read("c/terraform.tfstate").contains(&format!("of-{}", text(&repo.output("b", "id"))))
    );
    repo.heddle("plan --all --detailed-exitcode").ok();

    repo.branch("change").edit("a/terragrunt.hcl", "v1", "v2");
    assert_eq!(actions(&repo.plan(""), "c"), "replace terraform_data.node, update output.id");

    repo.heddle("down b --yes").exits(3).says("c still reads b");
    repo.heddle("down a b c --yes").ok();
    assert!(!repo.read("a/terraform.tfstate").contains("terraform_data"));
    assert_eq!(contents(&repo.path("../tmp")).len(), 0, "scratch files are left");
}

#[test]
fn a_deep_merge_into_an_unknown_is_unknown() {
    let repo = units("tofu");
    let common = dependency("a", "") + "inputs = { data = { tags = dependency.a.outputs.tags } }\n";
    let own = "include \"common\" {\n  path = \"../common.hcl\"\n  merge_strategy = \"deep\"\n}\n\
               inputs = { data = { tags = { own = 1 }, size = 2 } }\n";
    repo.write("a/terragrunt.hcl", unit("inputs = { data = { team = \"shop\" } }\n"))
        .write("a/tags.tf", "output \"tags\" { value = terraform_data.node.output }\n")
        .write("common.hcl", common)
        .write("b/terragrunt.hcl", unit(own));
    let set = repo.plan("--all");
    assert_eq!(attribute(&set, "b", "terraform_data.node", "input.tags")["unknown"], true);
    assert_eq!(attribute(&set, "b", "terraform_data.node", "input.size")["after"], 2);
}

#[test]
fn no_mock_is_shown_or_applied_by_any_route() {
    let repo = units("terraform");
    let generate = "generate \"g\" {\n  path = \"g.tf\"\n  if_exists = \"overwrite\"\n  \
                    contents = \"output \\\"g\\\" { value = \\\"${dependency.a.outputs.id}\\\" }\"\n}\n";
    let merge = "mock_outputs_merge_strategy_with_state = \"shallow\"";
    let extra = "inputs = { data = dependency.a.outputs.extra }\n";
    repo.write("a/terragrunt.hcl", unit(""))
        .write("inputs/terragrunt.hcl", reader("a"))
        .write("generate/terragrunt.hcl", unit(&(dependency("a", "") + generate)))
        .write("merge/terragrunt.hcl", unit(&(dependency("a", merge) + extra)))
        .write("skip/terragrunt.hcl", unit(&(dependency("a", "skip_outputs = true") + extra)))
        .commit();
    repo.heddle("up inputs generate --yes").exits(1).says("a has no outputs").never_says("mock-");

    let planned = repo.heddle(&format!("plan --all --format json --out {PLAN}"));
    let planned = planned.exits(1).never_says("mock-");
    let planned = planned.says("no output `extra`").says("as `skip_outputs` is set");
    assert_eq!(
        statuses(&planned.json()),
        "a changed, generate deferred, inputs changed, merge failed, skip failed"
    );
}

#[test]
fn the_mocks_that_terragrunt_takes_after_an_error_are_not_applied() {
    let repo = units("tofu");
    // It fails in the checkout only.
    let hook = r#"terraform {
  before_hook "role" {
    commands = ["output"]
    execute  = ["sh", "-c", "test -f ${get_repo_root()}/.git || { echo NotFound >&2; exit 1; }"]
  }
}
"#;
    for when in ["before", "after"] {
        let inputs = format!("inputs = {{ trigger = dependency.{when}.outputs.id }}\n");
        repo.write(&format!("{when}/terragrunt.hcl"), hook.replace("before", when))
            .write(&format!("{when}/main.tf"), NODE)
            .write(&format!("of-{when}/terragrunt.hcl"), unit(&(dependency(when, "") + &inputs)));
    }
    let ran = repo.heddle("up --all --yes").exits(1).never_says("mock-");
    ran.says("Terragrunt did not read before").says("Terragrunt did not read after");
    for reader in ["of-before", "of-after"] {
        assert!(!repo.path(&format!("{reader}/terraform.tfstate")).exists());
    }
}

#[test]
fn the_mocks_of_a_disabled_dependency_are_refused_where_they_are_used() {
    let repo = units("tofu");
    let id = "dependency.a.outputs.id";
    let with = |enabled: &str, data: &str| {
        let block = dependency("a", &format!("enabled = {enabled}"));
        unit(&format!(
            "locals {{\n  on = run_cmd(\"echo\", \"no\") == \"yes\"\n}}\n{block}inputs = {{ trigger = {data} }}\n"
        ))
    };
    let fallback = with("false", &format!("try({id}, \"none\")")).replace("mock_outputs", "# ");
    repo.write("a/terragrunt.hcl", unit(""))
        .write("computed/terragrunt.hcl", with("local.on", id))
        .write("fallback/terragrunt.hcl", fallback)
        .write("guarded/terragrunt.hcl", with("local.on", &format!("local.on ? {id} : \"none\"")))
        .write("off/terragrunt.hcl", with("false", id));
    let planned = repo.heddle("plan --only computed fallback guarded off --format json").exits(1);
    let set = planned.says("the dependency is not enabled").never_says("mock-").json();
    for (id, status) in
        [("computed", "failed"), ("off", "failed"), ("fallback", "changed"), ("guarded", "changed")]
    {
        assert_eq!(stack(&set, id)["status"], status, "{id}");
    }
    repo.heddle("up off --yes").exits(1);
    assert!(!repo.path("off/terraform.tfstate").exists());
}

#[test]
fn values_unknowns_and_secrets_cross_between_units_and_roots() {
    let repo = units("tofu");
    let net = "resource \"terraform_data\" \"net\" {}\noutput \"id\" { value = terraform_data.net.id }\n\
               output \"zone\" { value = \"a\" }\n\
               output \"key\" {\n  value = \"hunter2-hunter2\"\n  sensitive = true\n}\n";
    let read_net = "data \"terraform_remote_state\" \"net\" {\n  backend = \"local\"\n  \
                    config = { path = \"${var.top}/net/terraform.tfstate\" }\n}\nvariable \"top\" {}\n\
                    output \"zone\" { value = data.terraform_remote_state.net.outputs.zone }\n\
                    output \"key\" { value = var.data }\n";
    let derived = "inputs = { data = { plain = dependency.a.outputs.zone, hash = sha1(dependency.a.outputs.key) } }";
    repo.write("net/main.tf", net)
        .write("a/terragrunt.hcl", unit("inputs = { top = get_repo_root() }\n"))
        .write("a/net.tf", read_net)
        .write("b/terragrunt.hcl", unit(&(dependency("a", "") + derived)))
        .write("site/main.tf", read("a") + "variable \"id\" {}\noutput \"both\" {\n  value = [var.id, data.terraform_remote_state.a.outputs.zone]\n}\n")
        .write(
            "heddle.toml",
            "[stack.a]\ninputs.trigger = { from = \"net\", output = \"id\" }\n\
             inputs.data = { from = \"net\", output = \"key\" }\n\
             [stack.site]\ninputs.id = { from = \"b\", output = \"id\" }\n",
        )
        .commit();
    let hash = "ddf177405687b93e";
    let set = repo.plan("--all");
    assert_eq!(statuses(&set), "net changed, a changed, b changed, site changed");
    assert_eq!(attribute(&set, "a", "terraform_data.node", "triggers_replace")["unknown"], true);
    assert_eq!(attribute(&set, "b", "terraform_data.node", "input.plain")["after"], "a");
    assert_eq!(attribute(&set, "b", "terraform_data.node", "input.hash")["secret"], true);
    assert_eq!(attribute(&set, "site", "output.both", "value[0]")["unknown"], true);
    assert_eq!(attribute(&set, "site", "output.both", "value[1]")["after"], "a");
    assert!(!set.to_string().contains("hunter2") && !set.to_string().contains(hash));
    repo.heddle(&format!("apply {PLAN} --verbose")).ok().never_says("hunter2").never_says(hash);
    assert!(repo.read("b/terraform.tfstate").contains(hash));

    let generate = "generate \"g\" {\n  path = \"g.tf\"\n  if_exists = \"overwrite\"\n  contents = <<-END\n    \
                    output \"g\" { value = \"${upper(sha1(dependency.a.outputs.key))}\" }\n  END\n}\n";
    let set =
        repo.write("b/terragrunt.hcl", unit(&(dependency("a", "") + generate))).plan("--only b");
    assert_eq!(attribute(&set, "b", "output.g", "value")["secret"], true);
    let failed = repo.edit("b/terragrunt.hcl", "upper(", "tonumber(").heddle("plan --only b");
    failed.exits(1).says("b/terragrunt.hcl:16").never_says("hunter2").never_says(hash);
}

#[test]
fn a_failed_unit_an_empty_report_and_an_interrupt_are_failures() {
    let repo = units("tofu");
    let slow = "resource \"terraform_data\" \"slow\" {\n  provisioner \"local-exec\" {\n    \
                command = \"touch $HOME/busy; exec sleep 60\"\n  }\n}\n";
    let hook = "terraform {\n  after_hook \"policy\" {\n    commands = [\"plan\"]\n    \
                execute = [\"sh\", \"-c\", \"echo against policy >&2; exit 1\"]\n  }\n}\n";
    repo.write("broken/terragrunt.hcl", unit(""))
        .write("broken/more.tf", "\noutput \"x\" { value = var.nothing }\n")
        .write("hooked/terragrunt.hcl", hook)
        .write("hooked/main.tf", NODE)
        .write("reader/terragrunt.hcl", reader("broken"))
        .write("slow/terragrunt.hcl", "")
        .write("slow/main.tf", slow)
        .write("unmatched/terragrunt.hcl", unit(""))
        .write_script("../home/negate", "p=$1; shift; for a; do shift; [ \"$a\" = '{.}' ] && a='{./none}'; set -- \"$@\" \"$a\"; done; exec \"$p\" \"$@\"")
        .write("heddle.toml", "[stack.unmatched]\nwrapper = [\"../home/negate\"]\n")
        .commit();
    let planned = repo.heddle(&format!("plan --all --format json --out {PLAN}")).exits(1);
    let planned = planned.says("against policy").says("Terragrunt did not run the unit");
    let set = planned.json();
    assert_eq!(
        statuses(&set),
        "broken failed, hooked failed, slow changed, unmatched failed, reader skipped"
    );
    let error = &stack(&set, "broken")["errors"][0];
    assert_eq!((text(&error["file"]), &error["line"]), ("broken/more.tf", &json!(2)));

    let heddle = start(&repo, &["apply", PLAN, "slow"]);
    wait_for(&repo, "../home/busy");
    press_ctrl_c(&heddle);
    Ran::from(heddle.wait_with_output().unwrap()).exits(1).says("interrupted");
    // Its state is in Terragrunt's cache, and was saved there.
    assert_eq!(actions(&repo.plan("slow"), "slow"), "replace terraform_data.slow");
}

#[test]
fn the_units_of_a_stack_file_are_generated_and_linked() {
    let repo = units("tofu");
    let inputs = "dependency \"up\" {\n  config_path = values.up\n}\n\
                  inputs = { data = { id = dependency.up.outputs.id, name = values.name } }\n";
    let stack_file = "unit \"a\" {\n  source = \"../catalog/base\"\n  path = \"a\"\n}\n\
                      unit \"b\" {\n  source = \"../catalog/reader\"\n  path = \"b\"\n  \
                      values = { up = \"../a\", name = \"shop\" }\n}\n";
    repo.write("catalog/base/terragrunt.hcl", unit(""))
        .write("catalog/reader/terragrunt.hcl", unit(inputs))
        .write("live/terragrunt.stack.hcl", stack_file)
        .commit();
    let (set, b) = (repo.plan("--all"), "live/.terragrunt-stack/b");
    assert!(!repo.path("live/.terragrunt-stack").exists());
    assert_eq!(attribute(&set, b, "terraform_data.node", "input.id")["unknown"], true);
    assert_eq!(attribute(&set, b, "terraform_data.node", "input.name")["after"], "shop");
    repo.apply().ok();
    repo.heddle(&format!("plan {b} --detailed-exitcode")).ok();
}

#[test]
fn hooks_arguments_and_a_downloaded_source_work_as_by_hand() {
    let repo = units("terraform");
    let upstream = repo.path("../upstream").display().to_string();
    let git =
        |line: &str| repo.git(&[&["-C", &upstream], &Vec::from_iter(line.split(' '))[..]].concat());
    let node = NODE.replace("var.data", "[var.data, abspath(path.module)]");
    repo.write("../upstream/node/main.tf", node + "terraform {\n  backend \"local\" {}\n}\n");
    for line in ["init -qb main", "add .", "commit -qm one"] {
        git(line);
    }
    let code = r#"terraform {
  source = "git::file://UPSTREAM//node?ref=main"
  extra_arguments "plan" {
    commands           = ["plan"]
    arguments          = ["-out=saved"]
    required_var_files = ["${get_terragrunt_dir()}/../common.tfvars"]
  }
  after_hook "log" {
    commands = ["plan", "apply"]
    execute  = ["sh", "-c", "$TG_CTX_TF_PATH show saved >/dev/null && echo $TG_CTX_COMMAND >> $HOME/hooks"]
  }
}
remote_state {
  backend = "local"
  config  = { path = "${get_terragrunt_dir()}/../states/unit.tfstate" }
}
prevent_destroy = true
"#;
    let id = "[é]";
    repo.write("[é]/terragrunt.hcl", code.replace("UPSTREAM", &upstream))
        .write("common.tfvars", "trigger = \"common\"\n")
        .deploy();
    assert_eq!(repo.read("../home/hooks"), "plan\nplan\napply\n");
    assert!(repo.read("states/unit.tfstate").contains("common"));
    assert_eq!(statuses(&repo.plan(id)), "[é] unchanged");

    repo.edit("../upstream/node/main.tf", "north", "south");
    git("commit -qam two");
    assert_eq!(actions(&repo.plan(id), id), "update output.region");
    repo.edit("../upstream/node/main.tf", "variable", "# A provisioner could be new.\nvariable");
    git("commit -qam three");
    repo.apply().exits(3).says("source");
    repo.heddle("down [é] --yes").exits(1).says("`prevent_destroy`");
}

#[test]
fn a_removed_unit_is_reported_and_destroyed_from_the_base() {
    let repo = units("tofu");
    repo.write("a/terragrunt.hcl", unit("")).deploy().branch("change");
    std::fs::remove_file(repo.path("a/terragrunt.hcl")).unwrap();
    let set = repo.plan("");
    assert_eq!(statuses(&set), "a removed");
    assert_eq!(stack(&set, "a")["orphans"], json!(["terraform_data.node"]));
    repo.heddle("down a --yes").ok();
    assert!(!repo.read("a/terraform.tfstate").contains("terraform_data"));
}

#[test]
fn check_finds_what_terragrunt_rejects_and_needs_no_mocks() {
    let repo = units("tofu");
    let reads = "dependency \"a\" {\n  config_path = \"../a\"\n}\ninputs = { data = dependency.a.outputs.id }\n";
    repo.write("a/terragrunt.hcl", unit("nonsense   = 1\n")).write("b/terragrunt.hcl", unit(reads));
    repo.heddle("check a").exits(1).says("a/terragrunt.hcl:7").says("not formatted");
    repo.heddle("check b").ok();
}
