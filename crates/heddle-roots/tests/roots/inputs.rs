//! The files that reach a stack.

use super::*;

/// Checks which files reach the root `a`. All of them exist.
#[track_caller]
fn check(code: &str, reaching: &[&str], others: &[&str]) {
    let files = repo().empty(reaching).empty(others).empty(&["a/README.md"]);
    let found = files.file("a/main.tf", s3("a") + "variable \"v\" {}\n" + code).discover();
    for file in reaching {
        assert_eq!(found.users(file), "a", "{file} for {code}");
    }
    for file in others.iter().chain(&["a/README.md"]) {
        assert_eq!(found.users(file), "", "{file} for {code}");
    }
}

#[test]
fn every_function_that_reads_a_file_makes_it_an_input() {
    let names = "file fileexists filebase64 filemd5 filesha1 filesha256 filesha512 \
                 filebase64sha256 filebase64sha512";
    for name in names.split(' ') {
        let call = format!("{name}(\"${{path.module}}/../data/x.json\")");
        check(&using(&call), &["data/x.json"], &["data/y.json"]);
    }
}

#[test]
fn a_call_counts_wherever_it_stands() {
    for code in [
        "locals { x = file(\"../x\") }",
        "output \"x\" { value = var.v ? \"\" : file(\"../x\") }",
        "output \"x\" { value = [for item in var.v : file(\"../x\")] }",
        "output \"x\" { value = provider::p::f(try(var.v, file(\"../x\"))) }",
        "output \"x\" { value = aws_vpc.x[file(\"../x\")].id }",
        "provider \"p\" { key = file(\"../x\") }",
        "resource \"a_b\" \"c\" { count = length(file(\"../x\")) }",
        "resource \"a_b\" \"c\" {\n dynamic \"d\" {\n for_each = var.v\n content { e = file(\"../x\") }\n }\n}",
        "import {\n to = a_b.c\n id = file(\"../x\")\n}",
        "module \"m\" {\n source = \"a/b/c\"\n text = <<-T\n  ${file(\"../x\")}\n  T\n}",
    ] {
        check(code, &["x"], &["y"]);
    }
}

#[test]
fn a_computed_part_is_a_glob() {
    let others = ["data/x.yaml", "other/x.json"];
    check(&using(r#"file("../data/${var.v}.json")"#), &["data/x.json", "data/eu/y.json"], &others);
    check(&using(r#"file("../data/${var.v}")"#), &["data/x.json"], &["other/x.json"]);
    check(&using(r#"file(var.v ? "../x" : "../y")"#), &["x", "y"], &["z"]);
    check(&using("file(var.v)"), &["a/key.pem"], &["b/key.pem"]);
}

#[test]
fn a_file_set_takes_in_files_that_are_not_there_yet() {
    let code = using(r#"fileset(path.module, "../users/**/*.{yaml,yml}")"#);
    let found = repo().file("a/main.tf", code).discover();
    let files = ["users/ann.yaml", "users/eu/bo.yml", "users/README.md"];
    assert_eq!(files.map(|file| found.users(file)), ["a", "a", ""]);
}

#[test]
fn what_a_file_names_is_followed() {
    let code = r#"locals {
  listed = [for name in yamldecode(file("list.yaml")) : file("../data/${name}")]
  page   = templatefile("page.tftpl", { part = "b" })
}
"#;
    let found = repo()
        .file("a/main.tf", s3("a") + code)
        .file("a/list.yaml", "- a\n")
        .file("a/page.tftpl", "${file(\"../data/${part}\")}")
        .empty(&["data/a", "data/b", "data/c"])
        .discover();
    assert_eq!(["data/a", "data/b", "data/c"].map(|file| found.users(file)), ["a", "a", ""]);
}

#[test]
fn paths_that_providers_and_commands_take_are_inputs() {
    let archive =
        "data \"archive_file\" \"x\" {\n source_dir = \"../src\"\n output_path = \"x.zip\"\n}\n";
    check(&(archive.to_owned() + &using("filemd5(\"x.zip\")")), &["src/lib/x.py"], &["a/x.zip"]);
    let command = "resource \"terraform_data\" \"x\" {\n provisioner \"local-exec\" {\n \
                   command = \"sh ../bin/run.sh --fast > out.log\"\n }\n}\n";
    check(command, &["bin/run.sh"], &["bin/other.sh", "a/out.log"]);
}

#[test]
fn a_roots_own_files_are_inputs() {
    let own = ["a/.terraform.lock.hcl", "a/terraform.tfvars", "a/x.auto.tfvars", "a/more.tf"];
    check("", &own, &["a/notes.txt", "a/tests/x.tftest.hcl", "a/terraform.tfstate"]);
}

#[test]
fn a_module_is_followed_to_any_depth_with_the_values_that_it_is_given() {
    let name = "variable \"name\" {}\n";
    let found = repo()
        .file("a/main.tf", call("../modules/outer", "name = \"a\""))
        .file("b/main.tf", call("../modules/outer", "name = \"b\""))
        .file("modules/outer/main.tf", call("../inner", "name = var.name") + name)
        .file("modules/inner/main.tf", using(r#"file("${path.module}/${var.name}.json")"#) + name)
        .discover();
    assert_eq!(found.users("modules/inner/new.tf"), "a b");
    assert_eq!(found.users("modules/inner/README.md"), "");
    assert_eq!(found.users("modules/inner/b.json"), "b");
    let file = RepoPath::new("modules/inner/b.json").unwrap();
    let input = found.stack("b").inputs.iter().find(|input| input.files.contains(&file)).unwrap();
    assert_eq!(
        input.via.steps(),
        [
            "file() at modules/inner/main.tf:2",
            "module \"m\" at modules/outer/main.tf:1",
            "module \"m\" at b/main.tf:1"
        ]
    );
}

#[test]
fn links_and_what_they_lead_to_are_inputs() {
    let found = repo()
        .file("a/main.tf", s3("a") + &call("./net", ""))
        .empty(&["a/common.tf -> ../shared/common.tf", "a/net -> ../modules/net"])
        .empty(&["a/terraform.tfvars -> ../vars/all.tfvars", "vars/all.tfvars"])
        .file("shared/common.tf", RESOURCE)
        .file("modules/net/main.tf", RESOURCE)
        .discover();
    assert_eq!(found.is_clean().ids(), "a");
    for file in ["shared/common.tf", "a/net", "modules/net/main.tf", "vars/all.tfvars"] {
        assert_eq!(found.users(file), "a", "{file}");
    }
}

#[test]
fn a_path_counts_though_only_a_plan_can_choose_it() {
    for each in [
        r#"{ for k, v in { a = "../src" } : k => v if var.v }"#,
        r#"var.v ? { a = "../src" } : {}"#,
        r#"{ dev = { a = "../src" }, prod = {} }[var.v]"#,
        r#"try(var.v.all, { a = "../src" })"#,
    ] {
        let code =
            format!("resource \"a_b\" \"c\" {{\n for_each = {each}\n source_dir = each.value\n}}");
        check(&code, &["src/index.js"], &["other/index.js"]);
    }
}

#[test]
fn a_partly_known_path_outlives_the_functions_that_it_passes() {
    for path in [r#"replace("../data/N.json", "N", var.v)"#, r#"trimspace("../data/${var.v}")"#] {
        check(&using(&format!("file({path})")), &["data/x.json"], &["other/x.json"]);
    }
}

#[test]
fn an_unknown_start_may_be_the_top_of_the_repository() {
    check(&using(r#"file("${var.v}/data/x.json")"#), &["data/x.json"], &["data/y.json"]);
}

#[test]
fn a_licence_among_data_files_is_one_of_them() {
    check(&using(r#"file("files/${var.v}")"#), &["a/files/license.key"], &["a/files/README.md"]);
}

#[test]
fn a_glob_in_an_argument_and_a_mount_in_a_command_are_followed() {
    let with = |argument: &str| format!("data \"a_b\" \"c\" {{ {argument} }}");
    check(&with(r#"pattern = "../k8s/*.yaml""#), &["k8s/x.yaml"], &["k8s/x.txt"]);
    check(&with(r#"paths = ["../k8s/**/*.yaml"]"#), &["k8s/x.yaml", "k8s/eu/x.yaml"], &[]);
    check(&with(r#"command = "docker run -v ../src:/src builder""#), &["src/x.go"], &[]);
}

#[test]
fn a_program_kept_in_the_repository_is_an_input() {
    let files = repo().file("a/main.tf", s3("a")).empty(&["bin/tofu"]);
    let found = files.file("heddle.toml", "[stack.a]\nbinary = \"bin/tofu\"").discover();
    assert_eq!(found.users("bin/tofu"), "a");
}
