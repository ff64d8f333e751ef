//! What heddle will not build, it refuses with the reason and the line.

use std::sync::Arc;

use heddle_kustomize::{Builder, Options, Remotes};
use heddle_source::DiskTree;
use heddle_testkit::Sandbox;

use crate::{builder, path, printed};

const MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";

/// `text` starts with the top kustomization.
#[track_caller]
fn refused(text: &str, expected: &[&str]) {
    let builder = builder(&format!(">>> kustomization.yaml\n{text}\n"));
    let error = printed(&builder.build(&path("."))).map(|text| text.len()).unwrap_err();
    assert!(expected.iter().all(|part| error.contains(part)), "{error}");
}

/// Directories `d0` to `d{count}`, where `settings` is given the path of the next.
fn chain(count: usize, settings: impl Fn(&str) -> String) -> String {
    let link = |n| format!(">>> d{n}/kustomization.yaml\n{}\n", settings(&format!("d{}", n + 1)));
    (0..count).map(link).collect::<String>() + &format!(">>> d{count}/kustomization.yaml\n")
}

#[test]
fn alias_bombs_in_any_kind_of_file() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let bomb = format!("a0: &a0 x\n{}", (1..30).map(level).collect::<String>());
    refused(&bomb, &["aliases expand to more than 16 MiB", "at kustomization.yaml:"]);
    for settings in [
        "resources: [bomb.yaml]",
        "patches: [{path: bomb.yaml}]",
        "replacements: [{path: bomb.yaml}]",
        "transformers: [bomb.yaml]",
        "configurations: [bomb.yaml]",
        "openapi: {path: bomb.yaml}",
    ] {
        refused(&format!("{settings}\n>>> bomb.yaml\n{bomb}"), &["16 MiB", "at bomb.yaml:"]);
    }
}

#[test]
fn cycles() {
    refused("resources: [.]", &["includes itself", "at kustomization.yaml:1"]);
    for (field, kind) in
        [("resources", "Kustomization"), ("components", "Component"), ("transformers", "''")]
    {
        let file = |name, next| {
            format!(">>> {name}/kustomization.yaml\nkind: {kind}\n{field}: [../{next}]\n")
        };
        refused(
            &format!("{field}: [a]\n{}{}", file("a", "b"), file("b", "a")),
            &["a includes itself", "a -> b -> a", "at b/kustomization.yaml:2"],
        );
    }
    refused(
        "crds: [c.yaml]\n>>> c.yaml\n\
         A: {Schema: {properties: {apiVersion: {}, kind: {}, metadata: {}, a: {$ref: A}}}}",
        &["without end", "at c.yaml:1"],
    );
}

#[test]
fn few_files_that_ask_for_endless_work() {
    let nested = chain(60, |next| format!("resources: [../{next}]"));
    refused(&format!("resources: [d0]\n{nested}resources: []"), &["may nest 50"]);

    let twice = chain(40, |next| format!("kind: Component\ncomponents: [../{next}, ../{next}]"));
    refused(&format!("components: [d0]\n{twice}kind: Component\nresources: []"), &["10000 in all"]);

    let doubling = chain(20, |next| {
        let side = |it| {
            format!(">>> {next}{it}/kustomization.yaml\nresources: [../{next}]\nnamePrefix: {it}")
        };
        format!("resources: [../{next}l, ../{next}r]\n{}\n{}", side("l"), side("r"))
    });
    let large = format!("{MAP}data: {{a: {}}}", "x".repeat(1 << 20));
    refused(
        &format!("resources: [d0]\n{doubling}resources: [a.yaml]\n>>> d20/a.yaml\n{large}"),
        &["larger than 100000 objects or 256 MiB"],
    );

    let copies: String =
        (0..40).map(|n| format!("- {{op: copy, from: /data, path: /data/k{n}}}\n")).collect();
    refused(
        &format!(
            "resources: [a.yaml]\npatches: [{{path: p.yaml, target: {{name: a}}}}]\n\
             >>> a.yaml\n{large}\n>>> p.yaml\n{copies}"
        ),
        &["16 MiB is copied into one object", "at p.yaml:"],
    );
}

#[test]
fn paths_that_leave_the_repository() {
    let sandbox = Sandbox::new(&[]);
    sandbox.write("../home/a.yaml", MAP).write("../home/kustomization.yaml", "resources: [a.yaml]");
    let absolute = sandbox.path("../home");
    std::os::unix::fs::symlink("../home", sandbox.path("relative")).unwrap();
    std::os::unix::fs::symlink(&absolute, sandbox.path("absolute")).unwrap();
    for directory in ["../home", "relative", "absolute", absolute.to_str().unwrap()] {
        for settings in [
            "resources: [DIR]",
            "resources: [DIR/a.yaml]",
            "components: [DIR]",
            "patches: [{path: DIR/a.yaml}]",
            "configMapGenerator: [{name: a, files: [DIR/a.yaml]}]",
            "secretGenerator: [{name: a, envs: [DIR/a.yaml]}]",
        ] {
            sandbox.write("kustomization.yaml", settings.replace("DIR", directory));
            let tree = Arc::new(DiskTree::new(sandbox.path("")));
            let build = Builder::new(tree, Options::controller(Remotes::Refused)).build(&path("."));
            let error = printed(&build).unwrap_err();
            assert!(error.contains("outside the repository\n  at kustomization.yaml:1"), "{error}");
        }
    }
}

#[test]
fn what_is_not_implemented_is_named() {
    let with_map = |settings: &str| format!("{settings}\nresources: [a.yaml]\n>>> a.yaml\n{MAP}");
    let plugin = |field, version, kind| {
        format!("{field}:\n- '{{apiVersion: {version}, kind: {kind}, metadata: {{name: a}}}}'")
    };
    refused("helmCharts: [{name: a}]", &["`helmCharts` is not supported", "kustomization.yaml:1"]);
    refused(&plugin("generators", "viaduct.ai/v1", "ksops"), &["plugin ksops is not supported"]);
    refused(
        &plugin("generators", "builtin", "HelmChartInflationGenerator"),
        &["HelmChartInflationGenerator is not supported", "kustomization.yaml:2"],
    );
    refused(
        &(with_map(
            "replacements: [{sourceValue: x, targets: [{select: {}, fieldPaths: [data.a.b]}]}]",
        ) + "data: {a: 'b: c # note'}"),
        &["YAML text with comments", "is not supported", "at a.yaml:4"],
    );
    refused(
        &with_map("commonAnnotations: {internal.config.kubernetes.io/prefixes: a}"),
        &["internal.config.kubernetes.io/prefixes is not supported", "kustomization.yaml:1"],
    );
}

#[test]
fn yaml_that_kustomize_would_misread() {
    for (text, expected) in [
        (format!("{MAP}---\n{MAP}").replace('\n', "\r"), "would drop this document"),
        (format!("{MAP}...\n{MAP}"), "would drop this document"),
        (format!("{MAP}data: {{a:}}"), "right before"),
        (format!("{MAP}data: {{a: 'b\u{2028}c'}}"), "line separator"),
    ] {
        refused(&format!("resources: [a.yaml]\n>>> a.yaml\n{text}"), &[expected, "at a.yaml:"]);
    }
}

#[test]
fn all_broken_files_are_reported_at_once() {
    refused(
        "resources:\n- mep.yaml\n- b.yaml\n>>> map.yaml\n>>> b.yaml\na: 1\n b: 2",
        &["mep.yaml does not exist\n  at kustomization.yaml:2", "map.yaml", "at b.yaml:2"],
    );
}
