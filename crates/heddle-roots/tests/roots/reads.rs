//! Whose state each read is.

use super::*;

const ENV: &str = "variable \"env\" {}\n";

fn networks() -> Repo {
    repo().file("dev/main.tf", s3("dev/net")).file("prod/main.tf", s3("prod/net"))
}

#[test]
fn a_key_is_evaluated_with_variables_in_the_order_of_the_engine() {
    let code = r#"variable "env" { default = "dev" }
locals { key = format("%s/%s", lower(var.env == "" ? "none" : var.env), "net") }
"#;
    let files = networks().file("app/main.tf", code.to_owned() + &read_s3("${local.key}"));
    assert_eq!(files.discover().reads("app"), "dev");
    let files = files.env("TF_VAR_env", "PROD");
    assert_eq!(files.discover().reads("app"), "prod");
    let files = files.file("app/terraform.tfvars", "env = \"dev\"");
    assert_eq!(files.discover().reads("app"), "dev");
    let files = files.file("app/a.auto.tfvars", "env = \"prod\"");
    assert_eq!(files.discover().reads("app"), "prod");
    assert_eq!(files.env("TF_CLI_ARGS_plan", "-var env=dev").discover().reads("app"), "dev");
}

#[test]
fn reads_are_found_in_each_instance_of_a_module() {
    let found = networks()
        .file("modules/lookup/main.tf", ENV.to_owned() + &read_s3("${var.env}/net"))
        .file("one/main.tf", call("../modules/lookup", "env = \"dev\""))
        .file("none/main.tf", call("../modules/lookup", "count = 0; env = \"dev\""))
        .file(
            "both/main.tf",
            call("../modules/lookup", "for_each = toset([\"dev\", \"prod\"]); env = each.key"),
        )
        .discover();
    assert_eq!(["one", "none", "both"].map(|id| found.reads(id)), ["dev", "", "dev prod"]);
    assert_eq!(found.users("modules/lookup/main.tf"), "both none one");
}

#[test]
fn an_unknown_part_leaves_a_pattern() {
    let reader = |key| ENV.to_owned() + &s3(&format!("reader-{}", str::len(key))) + &read_s3(key);
    let found = networks()
        .file("db/main.tf", s3("prod/db"))
        .file("any/main.tf", reader("${var.env}/net"))
        .file("sole/main.tf", reader("${var.env}/db"))
        .discover();
    assert_eq!([found.reads("any"), found.reads("sole")], ["s3://b/*/net?[dev prod]", "db"]);
}

#[test]
fn a_read_of_its_own_state_or_a_foreign_one_is_no_edge() {
    let found = repo()
        .file("own/main.tf", s3("own") + &read_s3("own"))
        .file("foreign/main.tf", read_s3("elsewhere"))
        .discover();
    assert_eq!([found.reads("own"), found.reads("foreign")], ["", "s3://b/elsewhere?[]"]);
    found.is_clean();
}

#[test]
fn a_pattern_never_closes_a_cycle() {
    let found = repo()
        .file("a/main.tf", ENV.to_owned() + &s3("x/a") + &read_s3("${var.env}/b"))
        .file("b/main.tf", s3("x/b") + &read_s3("x/a"))
        .discover();
    assert_eq!([found.reads("a"), found.reads("b")], ["s3://b/*/b?[b]", "a"]);
}

#[test]
fn of_nested_workspace_prefixes_the_longest_wins() {
    let root = |prefix| {
        backend("s3", &format!(r#"bucket = "b"; key = "k"; workspace_key_prefix = "{prefix}""#))
    };
    let found = repo()
        .file("outer/main.tf", root("accounts"))
        .file("inner/main.tf", root("accounts/net"))
        .file("a/main.tf", read_s3("accounts/net/prod/k"))
        .file("b/main.tf", read_s3("accounts/net/k"))
        .file("c/main.tf", ENV.to_owned() + &read_s3("accounts/net/${var.env}/k"))
        .discover();
    assert_eq!(["a", "b", "c"].map(|id| found.reads(id)), ["inner", "outer", "inner"]);
    found.says("[stack.\"inner\"]\n  workspaces = [\"prod\"]");
}

#[test]
fn a_workspace_reads_its_namesake() {
    let code = read("s3", r#"bucket = "b"; key = "net""#, "workspace = terraform.workspace");
    let found = repo()
        .file("net/main.tf", s3("net"))
        .file("app/main.tf", code)
        .file("heddle.toml", "[stack.\"*\"]\nworkspaces = [\"dev\", \"prod\"]")
        .discover();
    assert_eq!([found.reads("app:dev"), found.reads("app:prod")], ["net:dev", "net:prod"]);
}

#[test]
fn a_local_path_starts_at_the_root_even_in_a_module() {
    let path = |path: &str| read("local", &format!("path = \"{path}/terraform.tfstate\""), "");
    let found = repo()
        .file("live/net/main.tf", RESOURCE)
        .file("modules/m/main.tf", path("../net"))
        .file("live/a/main.tf", call("../../modules/m", ""))
        .file("live/b/main.tf", path("${path.cwd}/../net"))
        .discover();
    assert_eq!([found.reads("live/a"), found.reads("live/b")], ["live/net"; 2]);
}

#[test]
fn a_sensitive_variable_never_shows_in_an_address() {
    let code = "variable \"env\" { sensitive = true }\n".to_owned() + &read_s3("${var.env}/x");
    let found = repo().file("a/main.tf", code).env("TF_VAR_env", "hunter2").discover();
    assert_eq!(found.reads("a"), "s3://b/*/x?[]");
}
