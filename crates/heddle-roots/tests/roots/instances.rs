//! The stacks of one directory, and the var files of each.

use super::*;

const VARIABLES: &str = "variable \"size\" {}\nvariable \"token\" { default = \"\" }\n";

fn with_backends(paths: &[&str]) -> Repo {
    let root = repo().file("a/main.tf", backend("s3", "bucket = \"b\"") + VARIABLES);
    paths.iter().fold(root, |repo, it| repo.file(&format!("a/{it}"), format!("key = \"{it}\"")))
}

fn with_values(repo: Repo, paths: &[&str]) -> Repo {
    paths.iter().fold(repo, |repo, path| repo.file(&format!("a/{path}"), "size = 1"))
}

fn var_files(found: &Found, id: &str) -> String {
    spaced(&found.root(id).var_files)
}

#[test]
fn each_backend_file_is_a_stack_with_the_var_file_of_its_name() {
    for (backend_file, var_file) in [
        ("ENV.s3.tfbackend", "ENV.tfvars"),
        ("backends/ENV.hcl", "vars/ENV.tfvars"),
        ("envs/ENV/backend.hcl", "envs/ENV/terraform.tfvars"),
        ("backend-ENV.conf", "terraform.ENV.tfvars"),
        ("ENV.backend.tfvars", "ENV.tfvars"),
    ] {
        let [backends, values] = [backend_file, var_file]
            .map(|pattern| ["dev", "prod"].map(|name| pattern.replace("ENV", name)));
        let files = with_backends(&[&backends[0], &backends[1]]);
        let found = with_values(files, &[&values[0], &values[1]]).discover();
        assert_eq!(found.is_clean().ids(), "a:dev a:prod", "{backend_file}");
        assert_eq!(var_files(&found, "a:prod"), values[1]);
        assert_eq!(found.state("a:prod"), format!("s3://b/{}", backends[1]));
        assert_eq!(found.users(&format!("a/{}", values[0])), "a:dev");
        assert_eq!(found.users(&format!("a/{}", backends[0])), "a:dev");
    }
}

#[test]
fn shared_values_go_before_an_environments_own() {
    let files = with_backends(&["prod.eu.backend", "prod.us.backend"]);
    let found = with_values(files, &["prod.eu.tfvars", "prod.tfvars", "common.tfvars"]).discover();
    assert_eq!(var_files(&found, "a:prod.eu"), "common.tfvars prod.tfvars prod.eu.tfvars");
    assert_eq!(var_files(found.is_clean(), "a:prod.us"), "common.tfvars prod.tfvars");
}

#[test]
fn names_that_only_look_alike_are_asked_about_and_the_answer_works() {
    let files = with_backends(&["dev.tfbackend", "prod.tfbackend"]);
    let files = with_values(files, &["dev.tfvars", "production.tfvars"]);
    let found = files.discover();
    assert_eq!([var_files(&found, "a:dev"), var_files(&found, "a:prod")], ["dev.tfvars", ""]);
    assert_eq!(found.users("a/production.tfvars"), "a:prod");
    let question = &found.stack("a:prod").diagnostics[0];
    assert!(question.is_error());
    let lines = &question.help[question.help.find("[stack").unwrap()..];
    let found = files.file("heddle.toml", lines).discover();
    assert_eq!(var_files(found.is_clean(), "a:prod"), "production.tfvars");
}

#[test]
fn a_further_var_file_is_never_left_out_in_silence() {
    let files = with_backends(&["dev.tfbackend", "prod.tfbackend"]);
    let files = with_values(files, &["dev.tfvars", "prod.tfvars"]);
    with_values(files.clone(), &["staging.tfvars"]).discover().is_clean();
    let found = with_values(files.clone(), &["prod-extra.tfvars"]).discover();
    assert_eq!(found.says("For a:prod").users("a/prod-extra.tfvars"), "a:prod");
    let found = files.file("a/secrets.tfvars", "token = \"t\"").discover();
    assert_eq!(found.says("For a:dev").users("a/secrets.tfvars"), "a:dev a:prod");
}

#[test]
fn one_state_beside_several_var_files_takes_none_of_them() {
    let files =
        with_values(repo().file("a/main.tf", s3("a") + VARIABLES), &["dev.tfvars", "prod.tfvars"]);
    let found = files.discover();
    assert_eq!(var_files(found.says("workspaces = [\"dev\", \"prod\"]"), "a"), "");
    let found = files.file("heddle.toml", "[stack.a]\nworkspaces = [\"dev\", \"prod\"]").discover();
    assert_eq!(var_files(found.is_clean(), "a:prod"), "prod.tfvars");
}

#[test]
fn one_environments_var_file_is_refused_for_another() {
    let files = with_backends(&["dev.tfbackend", "prod.tfbackend"]);
    with_values(files, &["dev.tfvars", "prod.tfvars"])
        .env("TF_CLI_ARGS_plan", "-var-file=dev.tfvars")
        .discover()
        .says("a:prod would be planned with another stack's variables");
}

#[test]
fn var_files_outside_the_root_are_asked_about_and_can_be_declared() {
    let files = with_backends(&["dev.tfbackend", "prod.tfbackend"]);
    let files = files.file("vars/dev.tfvars", "size = 1").file("vars/prod.tfvars", "size = 2");
    files.discover().says("var_files = [\"../vars/prod.tfvars\"]");
    let declared = "[stack.a]\nvar_files = [\"../vars/{instance}.tfvars\"]";
    let found = files.file("heddle.toml", declared).discover();
    assert_eq!(found.is_clean().users("vars/prod.tfvars"), "a:prod");
}

#[test]
fn instances_can_be_declared_from_nothing() {
    let declared = "[stack.a]\nbackend.key = \"{instance}/a\"\n\
                    [stack.\"a:blue\"]\nvar_files = []\n[stack.\"a:green\"]\nvar_files = [\"no.tfvars\"]";
    let found = with_backends(&[]).file("heddle.toml", declared).discover();
    assert_eq!(found.ids(), "a:blue a:green");
    assert_eq!(found.says("a/no.tfvars does not exist").state("a:blue"), "s3://b/blue/a");
}

#[test]
fn the_top_directory_is_called_dot() {
    let declared = "[stack.\".\"]\nworkspaces = [\"dev\"]\nvar_files = [\"x.tfvars\"]";
    let files = repo().file("main.tf", s3("k") + VARIABLES).file("x.tfvars", "size = 1");
    let found = files.file("heddle.toml", declared).discover();
    assert_eq!(var_files(found.is_clean(), ".:dev"), "x.tfvars");
}

#[test]
fn an_environment_called_shared_keeps_its_values_to_itself() {
    let values = ["prod.tfvars", "shared.tfvars"];
    let by_file = with_backends(&["prod.tfbackend", "shared.tfbackend"]);
    let by_workspace = (repo().file("a/main.tf", s3("a") + VARIABLES))
        .file("heddle.toml", "[stack.a]\nworkspaces = [\"prod\", \"shared\"]");
    for files in [by_file, by_workspace] {
        let found = with_values(files, &values).discover();
        assert_eq!(["a:prod", "a:shared"].map(|id| var_files(found.is_clean(), id)), values);
    }
}

#[test]
fn a_backend_file_without_a_name_is_a_stack_unless_the_others_build_on_it() {
    let files = with_backends(&["backend.hcl", "backend-prod.hcl"]);
    let found = files.clone().discover();
    assert_eq!(found.ids(), "a:default a:prod");
    assert_eq!(found.state("a:default"), "s3://b/backend.hcl");
    let found = files.file("a/backend.hcl", "bucket = \"c\"").discover();
    assert_eq!(found.state("a"), "s3://c/backend-prod.hcl");
}

#[test]
fn files_that_set_one_variable_in_no_clear_order_are_asked_about() {
    for other in ["dev.tfvars", "shared.tfvars", "vars.tfvars"] {
        let files = with_values(with_backends(&["prod.tfbackend"]), &["prod.tfvars", other]);
        let found = files.env("TF_WORKSPACE", "dev").discover();
        assert_eq!(var_files(found.says("cannot tell which variables"), "a"), "", "{other}");
    }
}
