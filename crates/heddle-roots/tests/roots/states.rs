//! The address of each stack's state.

use super::*;

/// A backend, its arguments, and the address in the default workspace and in `dev`.
const BACKENDS: &[(&str, &str, &str, &str)] = &[
    ("s3", r#"bucket = "b"; key = "k""#, "s3://b/k", "s3://b/env:/dev/k"),
    ("s3", r#"bucket = "b"; key = "k"; workspace_key_prefix = "w""#, "s3://b/k", "s3://b/w/dev/k"),
    (
        "gcs",
        r#"bucket = "b"; prefix = "/p/""#,
        "gcs://b/p/default.tfstate",
        "gcs://b/p/dev.tfstate",
    ),
    (
        "azurerm",
        r#"storage_account_name = "a"; container_name = "c"; key = "k"; access_key = "hunter2""#,
        "azurerm://a/c/k",
        "azurerm://a/c/kenv:dev",
    ),
    (
        "local",
        r#"path = "../states/a"; workspace_dir = "../all""#,
        "local:states/a",
        "local:all/dev/terraform.tfstate",
    ),
    (
        "pg",
        r#"conn_str = "postgres://u:hunter2@db.invalid:5432/d?sslmode=disable""#,
        "pg://db.invalid/d/terraform_remote_state/default",
        "pg://db.invalid/d/terraform_remote_state/dev",
    ),
    (
        "consul",
        r#"address = "c.invalid"; path = "p""#,
        "consul://c.invalid/p",
        "consul://c.invalid/p-env:dev",
    ),
    (
        "kubernetes",
        r#"secret_suffix = "s"; namespace = "n"; config_context = "c""#,
        "kubernetes://c/n/tfstate-default-s",
        "kubernetes://c/n/tfstate-dev-s",
    ),
];

#[test]
fn each_backend_has_one_address_that_a_read_of_it_shares() {
    for (kind, arguments, default, dev) in BACKENDS {
        let found = repo()
            .file("a/main.tf", backend(kind, arguments))
            .file("plain/main.tf", read(kind, arguments, ""))
            .file("other/main.tf", read(kind, arguments, "workspace = \"dev\""))
            .file("heddle.toml", "[stack.a]\nworkspaces = [\"default\", \"dev\"]")
            .discover();
        assert_eq!([found.state("a:default"), found.state("a:dev")], [*default, *dev]);
        assert_eq!([found.reads("plain"), found.reads("other")], ["a:default", "a:dev"], "{kind}");
    }
}

#[test]
fn an_http_address_loses_its_credentials_and_may_come_from_the_environment() {
    let url = "https://u:hunter2@h.invalid/state?name=a&token=hunter2";
    let found = repo()
        .file("a/main.tf", backend("http", ""))
        .file("b/main.tf", read("http", &format!("address = \"{url}\""), ""))
        .env("TF_HTTP_ADDRESS", url)
        .discover();
    assert_eq!(found.is_clean().state("a"), "https://h.invalid/state?name=a");
    assert_eq!(found.reads("b"), "a");
}

#[test]
fn hosted_workspaces_are_read_by_name_through_either_data_source() {
    let cloud = |workspaces: &str| {
        format!(
            "terraform {{\n cloud {{\n organization = \"o\"\n workspaces {{ {workspaces} }}\n }}\n}}\n"
        )
    };
    let outputs = |name: &str| {
        format!(
            "data \"tfe_outputs\" \"it\" {{\n organization = \"o\"\n workspace = \"{name}\"\n}}\n"
        )
    };
    let found = repo()
        .file("named/main.tf", cloud("name = \"net\""))
        .file("tagged/main.tf", cloud("tags = [\"db\"]"))
        .file(
            "old/main.tf",
            backend("remote", r#"organization = "o"; workspaces { prefix = "x-" }"#),
        )
        .file("a/main.tf", outputs("net"))
        .file("b/main.tf", outputs("db-1"))
        .file(
            "c/main.tf",
            read("remote", r#"organization = "o"; workspaces = { name = "x-dev" }"#, ""),
        )
        .file(
            "heddle.toml",
            "[stack.tagged]\nworkspace = \"db-1\"\n[stack.old]\nworkspace = \"dev\"",
        )
        .discover();
    assert_eq!(found.is_clean().state("named"), "tfe://app.terraform.io/o/net");
    assert_eq!(["a", "b", "c"].map(|id| found.reads(id)), ["named", "tagged", "old"]);
}

#[test]
fn a_partial_backend_is_completed_from_each_source() {
    let files = repo().file("a/main.tf", backend("s3", "bucket = \"b\""));
    assert_eq!(files.discover().says("backend.key = ").state("a"), "unknown");

    let record = r#"{"backend": {"type": "s3", "config": {"bucket": "b", "key": "recorded"}}}"#;
    let files = files.file("a/.terraform/terraform.tfstate", record);
    assert_eq!(files.discover().is_clean().state("a"), "s3://b/recorded");

    let files = files.env("TF_CLI_ARGS_init", "-backend-config 'key=from env'");
    assert_eq!(files.discover().is_clean().state("a"), "s3://b/from env");

    let files = files.file("heddle.toml", "[stack.a]\nbackend.key = \"declared\"");
    assert_eq!(files.discover().is_clean().state("a"), "s3://b/declared");
}

#[test]
fn the_code_wins_over_a_record_that_contradicts_it() {
    let record = r#"{"backend": {"type": "s3", "config": {"bucket": "b", "key": "old"}}}"#;
    let files = repo().file("a/main.tf", s3("new")).file("a/.terraform/terraform.tfstate", record);
    assert_eq!(files.discover().says("another `key`").state("a"), "s3://b/new");
}

#[test]
fn the_workspace_is_the_one_that_the_engine_would_use() {
    let files = repo().file("a/main.tf", RESOURCE).file("a/.terraform/environment", "dev");
    assert_eq!(files.discover().state("a"), "local:a/terraform.tfstate.d/dev/terraform.tfstate");
    assert_eq!(files.env("TF_WORKSPACE", "prod").discover().root("a").workspace, "prod");
}

#[test]
fn a_backend_may_use_variables() {
    let code = "variable \"env\" {}\n".to_owned() + &s3("${var.env}/a");
    let files = repo().file("a/main.tofu", code);
    assert_eq!(files.discover().state("a"), "unknown");
    assert_eq!(files.env("TF_VAR_env", "dev").discover().state("a"), "s3://b/dev/a");
}
