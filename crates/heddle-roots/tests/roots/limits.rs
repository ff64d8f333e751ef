//! Code that loops, explodes or is damaged.

use super::*;

#[test]
fn loops_end_with_a_message() {
    repo()
        .file("a/main.tf", call("../modules/m", "") + "locals {\n x = local.y\n y = local.x\n}\n")
        .file("modules/m/main.tf", call("../m", ""))
        .discover()
        .says("the module modules/m calls itself");
    repo().empty(&["a/x.tf -> y.tf", "a/y.tf -> x.tf"]).discover().says("cannot read a/x.tf");
}

#[test]
fn modules_that_multiply_are_still_followed_to_the_end() {
    let mut files = repo().file("a/main.tf", call("../modules/0", ""));
    for level in 0..8 {
        let code = call(&format!("../{}", level + 1), "count = 100");
        files = files.file(&format!("modules/{level}/main.tf"), code);
    }
    let last = read_s3("net") + &using("file(\"../x\")");
    let found = files.file("modules/8/main.tf", last).file("net/main.tf", s3("net")).discover();
    assert_eq!([found.users("x"), found.reads("a")], ["a", "net"]);
}

#[test]
fn a_long_chain_of_local_values_hides_no_read() {
    let chain = (0..3000).map(|at| format!("v{at} = local.v{}\n", at + 1));
    let code = format!("locals {{\n{}v3000 = \"net\"\n}}\n", String::from_iter(chain));
    let files = repo().file("a/main.tf", code + &read_s3("${local.v0}"));
    assert_eq!(files.file("net/main.tf", s3("net")).discover().reads("a"), "s3://b/*?[net]");
}

#[test]
fn damage_to_one_root_never_panics_or_touches_another() {
    let code = "variable \"v\" { default = \"é\" }\n".to_owned()
        + &s3("a")
        + &read_s3("${var.v}/net")
        + &call("../modules/m", "count = 2")
        + &using(r#"[fileset("..", "d/*.{a,b}"), file("../d/${var.v}"), "./x y"]"#);
    let mut random = fastrand::Rng::with_seed(4);
    let damage: Vec<_> = "/.*{}[$\\é\0 0:".chars().collect();
    for _ in 0..300 {
        let mut characters: Vec<_> = code.chars().collect();
        for _ in 0..random.usize(1..3) {
            let at = random.usize(..characters.len());
            characters[at] = *random.choice(&damage).unwrap();
        }
        let found = repo()
            .file("a/main.tf", String::from_iter(characters))
            .file("b/main.tf", s3("other") + &call("../modules/m", ""))
            .file("modules/m/main.tf", RESOURCE)
            .discover();
        assert_eq!(
            (found.state("b"), &found.stack("b").diagnostics[..]),
            ("s3://b/other", &[][..])
        );
    }
}
