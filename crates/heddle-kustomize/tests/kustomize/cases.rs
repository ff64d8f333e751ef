//! Written cases, compared byte for byte with the real kustomize.
//!
//! A case file starts with files that all its cases share. Each case starts with `=== name`, or
//! `=== rejected: name`, and the text of its kustomization.

use heddle_kustomize::{Options, Remotes};
use heddle_testkit::Sandbox;
use rayon::prelude::*;

use crate::oracle::{compare, compare_files};

fn check(text: &str) {
    let sandbox = Sandbox::new(&["kustomize"]);
    let parts: Vec<_> = text.split("\n=== ").collect();
    assert!(parts.len() > 1);
    let run = |(index, case): (usize, &&str)| {
        let (name, body) = case.split_once('\n').unwrap();
        let text = format!("{}\n>>> kustomization.yaml\n{body}\n", parts[0]);
        match compare_files(&sandbox, &format!("case{index}"), &text, ".") {
            Ok(rendered) if rendered != name.starts_with("rejected") => None,
            Ok(rendered) => Some(format!("=== {name}\nboth agree, but rendered is {rendered}")),
            Err(difference) => Some(format!("=== {name}\n{difference}")),
        }
    };
    let failures: Vec<_> = parts[1..].par_iter().enumerate().filter_map(run).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn files_and_scalars() {
    check(include_str!("../cases/files.txt"));
}

#[test]
fn patches() {
    check(include_str!("../cases/patches.txt"));
}

#[test]
fn generators_and_names() {
    check(include_str!("../cases/names.txt"));
}

#[test]
fn replacements_and_vars() {
    check(include_str!("../cases/replacements.txt"));
}

#[test]
fn builtin_plugins_and_schemas() {
    check(include_str!("../cases/plugins.txt"));
}

#[test]
fn files_as_people_save_them() {
    let sandbox = Sandbox::new(&["kustomize"]);
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let kustomization = "Resources: [my map.yaml, link.yaml]\n\
        configMapGenerator:\n- name: c\n  envs: [a.env]\n  files: [a.env, raw]\n\
        secretGenerator:\n- name: s\n  files: [raw]\n\
        patches:\n- path: patch.yaml\n  target: {name: a}\n";
    let map = |name| format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n");
    sandbox
        .write("my app/kustomization.yml", saved(kustomization))
        .write(
            "my app/my map.yaml",
            saved(&format!("{}data:\n  a: |\n    é\n---\n{}", map("a"), map("b"))),
        )
        .write("my app/real.yaml", map("d").trim_end())
        .write("my app/patch.yaml", saved("- op: add\n  path: /data/b\n  value: x\n"))
        .write("my app/a.env", saved("A=1\n\n# note\nB=\"2\"\n"))
        .write("my app/raw", (0..=255).collect::<Vec<u8>>());
    std::os::unix::fs::symlink("real.yaml", sandbox.path("my app/link.yaml")).unwrap();
    assert_eq!(compare(&sandbox, "my app", Options::cli(Remotes::Refused)), Ok(true));
}
