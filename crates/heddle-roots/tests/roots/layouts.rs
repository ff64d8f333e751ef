//! Which directories are roots, which of their files count, and which program runs them.

use heddle_source::{BaseTree, Tree};

use super::*;

#[test]
fn roots_may_nest_and_need_no_backend() {
    let found = repo()
        .file("main.tf", s3("top"))
        .file("live/app/main.tf", s3("app") + &call("./parts", ""))
        .file("live/app/parts/main.tf", RESOURCE)
        .file("live/app/db/main.tf", RESOURCE)
        .file("with space/main.tf", RESOURCE)
        .discover();
    assert_eq!(found.is_clean().ids(), ". live/app live/app/db with space");
    assert_eq!(found.users("live/app/db/main.tf"), "live/app/db");
}

#[test]
fn modules_templates_and_caches_are_not_roots() {
    let found = repo()
        .file("modules/unused/main.tf", RESOURCE)
        .file("templates/root/main.tf", s3("$name/state") + RESOURCE)
        .file("app/.terraform/modules/x/main.tf", s3("x"))
        .file("shared/versions.tf", "terraform { required_version = \">= 1\" }\n")
        .discover();
    assert_eq!(found.is_clean().ids(), "");
}

#[test]
fn a_doubtful_directory_is_named_and_can_be_declared() {
    let files = repo()
        .file("lib/main.tf", "variable \"name\" {}\nresource \"aws_vpc\" \"x\" {}\n")
        .file("new/main.tf", s3("<NAME>/state"));
    let found = files.discover();
    assert_eq!(found.says("add `[stack.\"lib\"]`").says("holds a placeholder").ids(), "");
    let found = files.file("heddle.toml", "exclude = [\"new\"]\n[stack.lib]\n").discover();
    assert_eq!(found.is_clean().ids(), "lib");
}

#[test]
fn terragrunt_code_is_no_plain_root_even_with_a_section() {
    let files = repo()
        .file("units/a/terragrunt.hcl", "terraform { source = \"../../code//vpc\" }\n")
        .file("units/a/extra.tf", RESOURCE)
        .file("code/vpc/main.tf", backend("s3", "") + RESOURCE);
    assert_eq!(files.discover().is_clean().ids(), "");
    assert_eq!(files.file("heddle.toml", "[stack.\"units/a\"]").discover().is_clean().ids(), "");
}

#[test]
fn json_and_override_files_count() {
    let json = r#"{"terraform": {"backend": {"s3": {"bucket": "b", "key": "json"}}}}"#;
    let found = repo()
        .file("json/main.tf.json", json)
        .file("over/a_override.tf", s3("new") + &call("../modules/new", ""))
        .file("over/main.tf", s3("old") + &call("../modules/old", ""))
        .empty(&["modules/old/main.tf", "modules/new/main.tf"])
        .discover();
    assert_eq!([found.state("json"), found.state("over")], ["s3://b/json", "s3://b/new"]);
    assert_eq!(spaced(&found.is_clean().root("over").modules), "modules/new");
}

#[test]
fn a_tofu_file_replaces_its_twin_unless_terraform_runs_the_root() {
    let files = repo().file("a/main.tf", s3("tf")).file("a/main.tofu", s3("tofu"));
    assert_eq!(files.discover().state("a"), "s3://b/tofu");
    assert_eq!(files.discover().root("a").binary.name.as_deref(), Some("tofu"));
    assert_eq!(files.file(".terraform-version", "1.5.7").discover().state("a"), "s3://b/tf");
}

#[test]
fn each_root_takes_the_nearest_pin() {
    let found = (["a", "b", "c", "d", "e"].iter())
        .fold(repo(), |repo, name| repo.file(&format!("{name}/main.tf"), RESOURCE))
        .file(".terraform-version", "1.7.0\n")
        .file("b/.terraform-version", "\u{feff}0.12.31\r\n")
        .file("c/.tool-versions", "nodejs 20.0.0\nopentofu 1.8.1 # why\n")
        .file("d/mise.toml", "[tools]\nterraform = \"latest\"\n")
        .file("heddle.toml", "[stack.e]\nbinary = \"fork\"\n")
        .discover();
    let binary = |id| {
        let binary = &found.root(id).binary;
        spaced(binary.name.iter().chain(&binary.version))
    };
    assert_eq!(
        ["a", "b", "c", "d", "e"].map(binary),
        ["terraform 1.7.0", "terraform 0.12.31", "tofu 1.8.1", "terraform", "fork"]
    );
    assert_eq!(found.users(".terraform-version"), "a");
}

#[test]
fn a_broken_directory_has_its_own_error_and_the_others_still_work() {
    let found = repo()
        .file("good/main.tf", call("../modules/net", ""))
        .file("source/main.tf", call("../modules/nte", ""))
        .file("syntax/main.tf", "\nresource \"a\" {\n")
        .file("modules/net/main.tf", RESOURCE)
        .discover();
    assert_eq!(found.ids(), "good source syntax");
    assert_eq!(found.stack("good").diagnostics, []);
    found.says("at source/main.tf:2").says("Did you mean `net`?").says("at syntax/main.tf:");
    assert_eq!(found.users("modules/nte/main.tf"), "source");
}

#[test]
fn files_as_windows_saves_them_give_the_same_result() {
    let mut files = repo()
        .file("net/main.tf", backend("s3", ""))
        .file("net/prod.tfbackend", "bucket = \"b\"\nkey = \"net\"\n")
        .file("app/main.tf", "variable \"key\" {}\n".to_owned() + &read_s3("${var.key}"))
        .file("app/terraform.tfvars.json", "{\n\"key\": \"net\"\n}\n");
    for (_, text) in &mut files.files {
        *text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    }
    assert_eq!(files.discover().is_clean().reads("app"), "net");
    files.file("net/main.tf", s3("net").replace('\n', "\r")).discover().says("CR alone");
}

#[test]
fn a_base_takes_from_the_head_only_what_the_change_leaves_alone() {
    let head = Arc::new(ListedTree::from_files([
        ("edited/main.tf", s3("edited-now")),
        ("linked/main.tf -> ../shared/backend", String::new()),
        ("same/main.tf", s3("same")),
        ("shared/backend", s3("linked-now")),
    ]));
    let before = ListedTree::from_files([
        ("edited/main.tf", s3("edited-then")),
        ("gone/main.tf", s3("gone")),
        ("shared/backend", s3("linked-then")),
    ]);
    let changed = before.files().to_vec();
    let base = Arc::new(BaseTree::new(head.clone(), before, changed));
    let finder =
        Finder::new(Arc::new(Context { checkout: "/checkout".into(), ..Context::default() }));
    let states = |tree: Arc<dyn Tree>| {
        let stacks = finder.discover(&Side { tree, config: Arc::default() }).stacks;
        spaced(stacks.into_iter().filter_map(|stack| stack.state)).replace("s3://b/", "")
    };
    assert_eq!(states(head), "edited-now linked-now same");
    assert_eq!(states(base), "edited-then gone linked-then same");
}
