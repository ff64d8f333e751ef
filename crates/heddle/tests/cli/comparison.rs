//! What only the base, or git's view of a file, can tell about a change.

use heddle_testkit::Sandbox;

use crate::support::*;

fn using(expression: &str) -> String {
    format!("variable \"v\" {{}}\nresource \"terraform_data\" \"x\" {{ input = {expression} }}\n")
}

fn s3(key: &str) -> String {
    format!("terraform {{\n backend \"s3\" {{\n bucket = \"b\"\n key = \"{key}\"\n }}\n}}\n")
}

#[track_caller]
fn changed(repo: &Sandbox) -> String {
    let listed = repo.heddle("list --changed --json").ok().json();
    list(&listed["stacks"]).iter().map(|stack| text(&stack["id"])).collect::<Vec<_>>().join(" ")
}

fn make_submodule(repo: &Sandbox, directory: &str) {
    for arguments in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "first"]] {
        repo.git(&[&["-C", directory], arguments].concat());
    }
}

#[test]
fn a_module_edited_in_a_submodule_after_the_plan_is_refused() {
    let repo = repository(&["tofu"]);
    let code = "resource \"terraform_data\" \"x\" {\n}\n";
    repo.write("vendor/m/main.tf", code)
        .write("a/main.tf", "module \"m\" { source = \"../vendor/m\" }\n");
    make_submodule(&repo, "vendor");
    repo.commit().plan("a");
    repo.edit("vendor/m/main.tf", "\n}", "\n provisioner \"local-exec\" { command = \"true\" }\n}");
    repo.apply().exits(3).says("vendor/m/main.tf was edited after the plan");
}

#[test]
fn patterns_reach_into_a_submodule_and_its_untracked_files_count() {
    let repo = repository(&[]);
    repo.write("libs/v/x.json", "{}")
        .write("a/main.tf", using(r#"file("../libs/v/${var.v}")"#))
        .write("b/main.tf", using(r#"fileset("../libs", "*/*.json")"#))
        .write("c/main.tf", using(r#"fileset("../other", "*/*.json")"#));
    make_submodule(&repo, "libs/v");
    assert_eq!(changed(repo.branch("change")), "");
    assert_eq!(changed(repo.write("libs/v/new.json", "{}")), "a b");
}

#[test]
fn a_binary_file_counts_only_if_its_content_differs() {
    let repo = repository(&[]);
    repo.write("a/code.zip", "\0one").write("a/main.tf", using(r#"filemd5("code.zip")"#));
    repo.branch("change").run("touch", &["-t", "203001010000", "a/code.zip"]).ok();
    assert_eq!(changed(&repo), "");
    assert_eq!(changed(repo.write("a/code.zip", "\0two")), "a");
}

#[test]
fn a_deleted_script_selects_the_stack_that_named_it() {
    let repo = repository(&[]);
    repo.write("scripts/x.sh", "").write("a/main.tf", using("\"../scripts/x.sh\""));
    repo.branch("change").git(&["rm", "-q", "scripts/x.sh"]);
    assert_eq!(changed(&repo), "a");
}

#[test]
fn a_stack_that_takes_over_an_id_leaves_a_state_behind() {
    let repo = repository(&[]);
    repo.write("old/main.tf", s3("old")).write("new/main.tf", s3("new")).branch("change");
    repo.git(&["rm", "-rq", "old"]);
    repo.git(&["mv", "new", "old"]);
    repo.heddle("list --changed").ok().says("Its state was s3://b/old and is now s3://b/new");
}

#[test]
fn the_reader_of_a_state_that_lost_its_stack_is_selected_and_warned() {
    let repo = repository(&[]);
    let reader = "data \"terraform_remote_state\" \"net\" {\n backend = \"s3\"\n \
                  config = { bucket = \"b\", key = \"net\" }\n}\n";
    repo.write("net/main.tf", s3("net")).write("app/main.tf", s3("app") + reader).branch("change");
    assert_eq!(changed(repo.write("net/main.tf", s3("moved"))), "app net");
    repo.git(&["rm", "-rqf", "net"]);
    assert_eq!(changed(&repo), "app net");
    repo.heddle("list --changed").ok().says("net kept s3://b/net at the base");
}
