//! Where variables come from. The language itself is tested against `flux build`.

use crate::repo::{Repo, config_map, indented, kustomization, secret};

const FROM: &str = "postBuild:\n  substituteFrom:\n  - {kind: ConfigMap, name: first}\n  - {kind: ConfigMap, name: second}";

fn data(repo: &Repo) -> String {
    let rendered = repo.render("app", true).unwrap();
    rendered.split_once("data:\n").unwrap().1.split_once("kind:").unwrap().0.to_owned()
}

#[test]
fn later_sources_win_and_a_change_names_the_variable() {
    let repo = Repo::with_app(&format!("{FROM}\n  substitute: {{C: inline}}"));
    repo.write("clusters/main/settings.yaml", kustomization("settings", "settings", ""))
        .write(
            "settings/first.yaml",
            config_map("flux-system/first", "A: one\nB: one\nC: one\nUNUSED: one"),
        )
        .write("settings/second.yaml", config_map("flux-system/second", "B: two\nC: two"))
        .write("app/a.yaml", config_map("mill/a", "k: ${A}-${B}-${C}"))
        .commit();
    repo.edit("settings/first.yaml", "UNUSED: one", "UNUSED: new");
    repo.plan().lacks("main/app");
    repo.edit("settings/second.yaml", "B: two", "B: new");
    repo.plan().has(r#"data.k: "one-two-inline" -> "one-new-inline" <settings/second.yaml:5>"#);
    repo.commit().edit("app/a.yaml", "-${C}", "");
    repo.plan().is("main/app Changed\nupdate ConfigMap/mill/a\ndata.k: \"one-new-inline\" -> \"one-new\" <app/a.yaml:5>");
    repo.commit().write("settings/first.yaml", "kind: [");
    repo.plan().has("main/app Skipped\n# It uses the output of Kustomization flux-system/settings, which is not built.");
    repo.remove("settings/first.yaml")
        .plan()
        .has("ConfigMap flux-system/first has left the repository");
}

#[test]
fn a_variable_is_followed_through_a_parent() {
    let repo = Repo::new(&[]);
    let patch = "patches:\n- target: {kind: ConfigMap}\n  patch: |\n    - op: add\n      path: /data/patched\n      value: at-${ZONE}";
    repo.write(
        "clusters/main/team.yaml",
        kustomization("team", "team", "postBuild:\n  substitute:\n    ZONE: east"),
    )
    .write(
        "team/app.yaml",
        kustomization(
            "app",
            "app",
            &format!("postBuild: {{substitute: {{PLACE: 'in-${{ZONE}}'}}}}\n{patch}"),
        ),
    )
    .write("app/a.yaml", config_map("mill/a", "k: ${PLACE}"))
    .commit()
    .edit("clusters/main/team.yaml", "east", "west");
    repo.plan().has(
        r#"
        data.k: "in-east" -> "in-west" <clusters/main/team.yaml:9>
        data.patched: "at-east" -> "at-west" <clusters/main/team.yaml:9>"#,
    );
}

#[test]
fn a_value_known_only_in_the_cluster_stays_as_written() {
    let repo = Repo::with_app(FROM);
    repo.write(
        "app/a.yaml",
        config_map("mill/a", "a: www.${DOMAIN}\nb: ${DOMAIN^^}\nc: ${SIZE:=small}"),
    )
    .commit();
    assert_eq!(data(&repo), indented("a: www.${DOMAIN}\nb: ${DOMAIN^^}\nc: small"));
    repo.edit("clusters/main/app.yaml", "second", "third");
    repo.plan()
        .has("ConfigMap first and ConfigMap third are not in the repository, so the cluster may set or override DOMAIN and SIZE.")
        .has(r#"data.a: "www.${DOMAIN}" -> unknown <clusters/main/app.yaml:11>"#);
    repo.write("heddle.toml", "[flux.variables]\nDOMAIN = \"any.test\"\nSIZE = \"big\"\n[flux.cluster.\"clusters/main\".variables]\nDOMAIN = \"mill.test\"\n").commit();
    assert_eq!(data(&repo), indented("a: www.mill.test\nb: MILL.TEST\nc: big"));
    repo.edit("heddle.toml", "big", "huge");
    repo.plan().has(r#"data.c: "big" -> "huge" <heddle.toml:3>"#).lacks("not in the repository");
}

#[test]
fn strictness_follows_the_installed_flux() {
    let repo = Repo::with_app("postBuild: {substitute: {NAME: a}}");
    repo.write("app/a.yaml", config_map("mill/a", "k: x${NAM}\nl: |\n  fine\n  ${OTHER}"));
    let errors = repo.render("app", false).unwrap_err();
    assert!(
        errors.contains("the variable NAM is not set\n  at app/a.yaml:5")
            && errors.contains("Did you mean `NAME`?"),
        "{errors}"
    );
    assert!(errors.contains("the variable OTHER is not set\n  at app/a.yaml:8"), "{errors}");
    let gate = |on| format!("--feature-gates=StrictPostBuildSubstitutions={on}");
    for (version, argument, builds) in [
        ("v1.8.2", String::new(), true),
        ("v1.8.2", gate(true), false),
        ("v1.9.0", String::new(), false),
        ("v1.9.0", gate(false), true),
    ] {
        repo.install_controller(version, &argument);
        assert_eq!(repo.render("app", false).is_ok(), builds, "{version} {argument}");
    }
    repo.install_controller("v1.9.0", "");
    repo.write("heddle.toml", "[flux]\nversion = \"2.7\"\n");
    assert!(repo.render("app", false).is_ok());
}

#[test]
fn newer_controllers_merge_images_and_may_always_substitute() {
    let repo = Repo::with_app(
        "images: [{name: web, newName: mirror/web}]\npostBuild: {substituteStrategy: Always}",
    );
    repo.write(
        "app/kustomization.yaml",
        "resources: [web.yaml]\nimages: [{name: web, newTag: v2}]\n",
    )
    .write(
        "app/web.yaml",
        crate::repo::deployment("mill/web", "image: web:v1\nworkingDir: ${DIR:=/srv}"),
    );
    for (version, expected) in [
        ("v1.8.0", ["mirror/web:v1", "${DIR:=/srv}"]),
        ("v1.9.3", ["mirror/web:v1", ": /srv"]),
        ("v1.9.4", ["mirror/web:v2", ": /srv"]),
    ] {
        repo.install_controller(version, "");
        let rendered = repo.render("app", false).unwrap();
        assert!(expected.iter().all(|text| rendered.contains(text)), "{version}\n{rendered}");
    }
}

#[test]
fn an_error_names_its_line_and_quotes_no_value() {
    let repo = Repo::with_app("postBuild: {substituteFrom: [{kind: Secret, name: s}]}");
    repo.write("clusters/main/s.yaml", secret("flux-system/s", "WORD: 'madeup: [x'"))
        .write("app/a.yaml", config_map("mill/a", "fine: ok\nk: '${WORD}'"));
    let errors = repo.render("app", false).unwrap_err();
    assert!(
        errors.contains("not valid YAML after substitution\n  at app/a.yaml:6")
            && !errors.contains("madeup"),
        "{errors}"
    );
    repo.write("clusters/main/s.yaml", secret("flux-system/s", "WORD: a\nnot-a-name: b"));
    assert!(
        repo.render("app", false)
            .unwrap_err()
            .contains("`not-a-name` is not a valid variable name\n  at clusters/main/s.yaml:6")
    );
}

#[test]
fn runaway_expressions_are_refused() {
    let repo = Repo::with_app(&format!("postBuild: {{substitute: {{A: {}}}}}", "a".repeat(1000)));
    for (expression, expected) in [
        ("${B:=".repeat(5000) + &"}".repeat(5000), "nested more than 64 levels"),
        ("${A//a/".repeat(4) + "aaaa" + &"}".repeat(4), "more than 16 MiB"),
    ] {
        repo.write("app/a.yaml", config_map("mill/a", &format!("k: {expression}")));
        assert!(repo.render("app", false).unwrap_err().contains(expected));
    }
}
