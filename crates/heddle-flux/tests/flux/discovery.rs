//! Finding clusters and their Kustomizations.

use crate::repo::{Repo, URL, config_map, from_source, kustomization, object, source};

fn names(repo: &Repo) -> Vec<String> {
    repo.ids().iter().map(|id| id.split_once(':').unwrap().1.replace("flux-system/", "")).collect()
}

fn with_workload(repo: Repo) -> Repo {
    repo.write("app/a.yaml", config_map("mill/a", "k: v"));
    repo
}

#[test]
fn plain_yaml_is_no_cluster() {
    let repo = with_workload(Repo::empty(&[]));
    repo.write("clusters/prod/kustomization.yaml", "resources: [../../app]\n");
    assert_eq!(repo.ids(), [""; 0]);
}

#[test]
fn the_same_name_recurs_in_each_cluster_and_a_parent_patches_it() {
    let repo = with_workload(Repo::empty(&[]));
    repo.write("clusters/base/kustomization.yaml", "resources: [app.yaml]\n")
        .write("clusters/base/app.yaml", kustomization("app", "app", ""));
    for cluster in ["east", "west"] {
        repo.bootstrap(cluster);
        let patch = format!(
            "- target: {{name: app}}\n  patch: '- {{op: add, path: /spec/targetNamespace, value: {cluster}}}'"
        );
        repo.write(
            &format!("clusters/{cluster}/kustomization.yaml"),
            format!("resources: [flux-system/gotk-sync.yaml, ../base]\npatches:\n{patch}\n"),
        );
    }
    assert_eq!(names(&repo), ["east/app", "west/app", "east/flux-system", "west/flux-system"]);
    repo.commit().edit("app/a.yaml", "k: v", "k: w");
    repo.plan()
        .has("east/app Changed\nupdate ConfigMap/east/a")
        .has("west/app Changed\nupdate ConfigMap/west/a");
}

#[test]
fn a_root_need_not_be_in_git() {
    let empty_sync = with_workload(Repo::empty(&[]));
    empty_sync
        .write("fleet/one/flux-system/gotk-sync.yaml", "# Written by flux bootstrap.\n")
        .write("fleet/one/app.yaml", kustomization("app", "app", ""));
    assert_eq!(names(&empty_sync), ["one/app", "one/flux-system"]);

    let by_convention = with_workload(Repo::empty(&[]));
    by_convention.write("clusters/eu/one/app.yaml", kustomization("app", "app", ""));
    assert_eq!(names(&by_convention), ["one/app", "one/flux-system"]);

    let by_hand = with_workload(Repo::empty(&[]));
    let git = source("GitRepository", "fleet", &format!("url: {URL}"));
    by_hand.write(
        "sync.yaml",
        git + "---\n" + &from_source("app", "app", "{kind: GitRepository, name: fleet}", ""),
    );
    assert_eq!(names(&by_hand), ["cluster/app"]);
    by_hand.commit().edit("app/a.yaml", "k: v", "k: w");
    by_hand.plan().has("is taken to be this repository").has("update ConfigMap/mill/a");
}

#[test]
fn a_flux_instance_is_a_root_and_gives_the_version() {
    let settings = format!(
        "{{distribution: {{version: 2.8.x}}, sync: {{kind: GitRepository, url: '{URL}', ref: refs/heads/main, path: fleet}}}}"
    );
    let instance = object(
        "fluxcd.controlplane.io/v1",
        "FluxInstance",
        "flux-system/flux",
        &format!("spec: {settings}"),
    );
    let release = object(
        "helm.toolkit.fluxcd.io/v2",
        "HelmRelease",
        "flux-system/flux-instance",
        &format!("spec: {{values: {{instance: {settings}}}}}"),
    );
    for installer in [instance, release] {
        let repo = Repo::empty(&[]);
        repo.write("install/flux.yaml", installer)
            .write("fleet/app.yaml", kustomization("app", "app", "postBuild: {substitute: {A: a}}"))
            .write("app/a.yaml", config_map("mill/a", "k: x${UNSET}"));
        assert_eq!(names(&repo), ["fleet/app", "fleet/flux-system"]);
        assert!(repo.render("app", false).unwrap().contains("k: x\n"));
    }
}

#[test]
fn a_root_may_define_itself_with_variables_from_its_child() {
    let repo = with_workload(Repo::empty(&[]));
    let variables = "postBuild:\n  substituteFrom: [{kind: ConfigMap, name: where}]";
    repo.write("fleet/root.yaml", kustomization("root", "fleet", variables))
        .write("fleet/settings.yaml", kustomization("settings", "settings", ""))
        .write("fleet/app.yaml", kustomization("app", "./${DIRECTORY}", ""))
        .write("settings/where.yaml", config_map("flux-system/where", "DIRECTORY: app"))
        .write("next/a.yaml", config_map("mill/a", "k: w"))
        .commit();
    assert_eq!(names(&repo), ["fleet/app", "fleet/root", "fleet/settings"]);
    repo.edit("settings/where.yaml", "app", "next");
    repo.plan()
        .has(r#"spec.path: "./app" -> "./next" <settings/where.yaml:5>"#)
        .has(r#"data.k: "v" -> "w""#)
        .lacks("Failed");
}

#[test]
fn a_kustomization_that_nothing_reaches_is_named_until_it_is_configured() {
    let repo = with_workload(Repo::new(&[]));
    repo.write("edge/app.yaml", kustomization("app", "app", "")).commit();
    repo.plan().has("warning: no cluster applies this Flux Kustomization\nat edge/app.yaml:1");
    repo.write("heddle.toml", "[flux.cluster.edge]\n");
    assert_eq!(names(&repo), ["edge/app", "main/flux-system", "edge/flux-system"]);
}

#[test]
fn depends_on_orders_and_never_makes_a_circle() {
    let repo = with_workload(Repo::new(&[]));
    repo.write(
        "clusters/main/a.yaml",
        kustomization("a", "app", "targetNamespace: a\ndependsOn: [{name: b}, {name: ghost}]"),
    )
    .write("clusters/main/b.yaml", kustomization("b", "app", "targetNamespace: b"))
    .commit()
    .edit("app/a.yaml", "k: v", "k: w");
    let report = repo.plan();
    assert!(report.text.starts_with("main/b Changed"), "{}", report.text);
    report
        .has("it depends on Kustomization flux-system/ghost, which the repository does not define")
        .lacks("provisional");
    repo.edit(
        "clusters/main/b.yaml",
        "targetNamespace: b",
        "targetNamespace: b\n  dependsOn: [{name: a}]",
    );
    repo.plan().has("which waits for it in turn").lacks("Failed");
}

#[test]
fn a_child_that_a_change_to_its_parent_leaves_alone_is_not_reported() {
    let repo = with_workload(Repo::with_app(""));
    repo.commit().write("clusters/main/note.yaml", config_map("mill/note", "k: v"));
    repo.plan().has("main/flux-system Changed").lacks("main/app");
}

#[test]
fn a_resource_set_is_named_when_a_change_may_reach_it() {
    let repo = with_workload(Repo::new(&[]));
    let template =
        "spec:\n  resources:\n  - kind: Kustomization\n    spec: {path: ./app/<< inputs.tenant >>}";
    repo.write(
        "clusters/main/set.yaml",
        object("fluxcd.controlplane.io/v1", "ResourceSet", "flux-system/tenants", template),
    )
    .commit()
    .edit("app/a.yaml", "k: v", "k: w");
    repo.plan()
        .has("heddle does not expand ResourceSet flux-system/tenants")
        .has("update ResourceSet/flux-system/tenants\n# A Kustomization that it makes may apply");
}

#[test]
fn kustomizations_that_breed_are_refused() {
    let repo = Repo::new(&[]);
    let child = kustomization("${NAME}x", "loop", "postBuild: {substitute: {NAME: '${NAME}x'}}")
        .replace("${NAME}x,", "'${NAME}x',");
    repo.write(
        "clusters/main/first.yaml",
        kustomization("first", "loop", "postBuild: {substitute: {NAME: a}}"),
    )
    .write("loop/child.yaml", child)
    .commit();
    repo.plan_all().has("main/flux-system Failed\nerror: Kustomizations nest more than 32 deep");
}

#[test]
fn a_missing_path_is_an_error_at_its_line() {
    let repo = with_workload(Repo::with_app(""));
    repo.commit().edit("clusters/main/app.yaml", "./app", "./ap");
    repo.plan().has("error: the source has no directory ap <clusters/main/app.yaml:5>");
    assert!(repo.render("app", false).unwrap_err().contains("Did you mean `app`?"));
}
