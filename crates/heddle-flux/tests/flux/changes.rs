//! Pairing, causes, removals and dangers.

use crate::repo::{Repo, config_map, deployment, kustomization, object, secret};

const SYNC: &str = "clusters/main/flux-system/gotk-sync.yaml";

#[test]
fn each_field_names_the_line_that_set_it() {
    let repo = Repo::with_app(
        "components: [../part]\npatches:\n- target: {kind: Deployment}\n  patch: |\n    - op: add\n      path: /spec/paused\n      value: false",
    );
    repo.write(
        "app/kustomization.yaml",
        "resources: [web.yaml]\npatches: [{path: more.yaml}]\nimages:\n- name: web\n  newTag: v1\n",
    )
    .write(
        "app/web.yaml",
        deployment("mill/web", "image: web\nenv:\n- {name: A, value: a}\n- {name: B, value: b}"),
    )
    .write("app/more.yaml", object("apps/v1", "Deployment", "mill/web", "spec:\n  replicas: 2"))
    .write("part/kustomization.yaml", "kind: Component\ncommonAnnotations:\n  team: weave\n")
    .commit();
    repo.edit("app/web.yaml", "- {name: A, value: a}", "- {name: NEW, value: new}")
        .edit("app/web.yaml", "value: b", "value: c")
        .edit("app/more.yaml", "2", "3")
        .edit("app/kustomization.yaml", "v1", "v2")
        .edit("part/kustomization.yaml", "weave", "spin")
        .edit("clusters/main/app.yaml", "false", "true");
    repo.plan().has(r#"
        main/app Changed
          update Deployment/mill/web
            # Its pods roll out.
            metadata.annotations.team: "weave" -> "spin" <part/kustomization.yaml:3>
            spec.paused: false -> true <clusters/main/app.yaml:14>
            spec.replicas: 2 -> 3 <app/more.yaml:5>
            spec.template.metadata.annotations.team: "weave" -> "spin" <part/kustomization.yaml:3>
            spec.template.spec.containers[name=web].env[name=NEW].name: none -> "NEW" <app/web.yaml:12>
            spec.template.spec.containers[name=web].env[name=NEW].value: none -> "new" <app/web.yaml:12>
            spec.template.spec.containers[name=web].env[name=B].value: "b" -> "c" <app/web.yaml:13>
            spec.template.spec.containers[name=web].env[name=A].name: "A" -> none <app/web.yaml:12>
            spec.template.spec.containers[name=web].env[name=A].value: "a" -> none <app/web.yaml:12>
            spec.template.spec.containers[name=web].image: "web:v1" -> "web:v2" <app/kustomization.yaml:5>"#);
}

#[test]
fn a_patch_is_the_cause_of_what_it_removes_or_no_longer_sets() {
    let repo = Repo::with_app("");
    let patch = |data| config_map("mill/a", data);
    repo.write("app/kustomization.yaml", "resources: [all.yaml]\npatches: [{path: patch.yaml}]\n")
        .write(
            "app/all.yaml",
            config_map("mill/a", "x: one\nz: two") + "---\n" + &config_map("mill/b", "k: v"),
        )
        .write("app/patch.yaml", patch("x: patched"))
        .commit();
    repo.write(
        "app/patch.yaml",
        patch("z: null") + "---\n" + &object("v1", "ConfigMap", "mill/b", "$patch: delete"),
    );
    repo.plan()
        .has(r#"data.x: "patched" -> "one" <app/all.yaml:5> <app/patch.yaml:5>"#)
        .has(r#"data.z: "two" -> none <app/patch.yaml:5>"#)
        .has("delete ConfigMap/mill/b <app/patch.yaml:");
}

#[test]
fn order_in_a_keyed_list_counts() {
    let repo = Repo::with_app("");
    repo.write(
        "app/web.yaml",
        deployment("mill/web", "env: [{name: A, value: a}, {name: B, value: b}]"),
    )
    .commit();
    repo.write(
        "app/web.yaml",
        deployment("mill/web", "env: [{name: B, value: b}, {name: A, value: a}]"),
    );
    repo.plan().has(r#"env[*].name: ["A","B"] -> ["B","A"] <app/web.yaml:10>"#);
}

#[test]
fn a_new_hash_is_one_change_and_a_rollout() {
    let repo = Repo::with_app("targetNamespace: mill");
    repo.write(
        "app/kustomization.yaml",
        "resources: [web.yaml]\nconfigMapGenerator: [{name: conf, files: [loom.ini]}]\n",
    )
    .write("app/web.yaml", deployment("web", "envFrom: [{configMapRef: {name: conf}}]"))
    .write("app/loom.ini", "a=1\nb=2\n")
    .commit();
    repo.edit("app/loom.ini", "b=2", "b=3");
    let report = repo.plan();
    report
        .has("update ConfigMap/mill/conf-")
        .has(r#""a=1\nb=2\n" -> "a=1\nb=3\n" <app/loom.ini:2>"#)
        .has("# Flux will prune the old one.");
    report.has("update Deployment/mill/web\n# Its pods roll out.").lacks("delete").lacks("create");
    assert_eq!(report.text.matches("<app/loom.ini:2>").count(), 3, "{}", report.text);
}

fn with_valuables(spec: &str) -> Repo {
    let repo = Repo::new(&[]);
    let kept = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: kept\n  annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}\n";
    repo.write("clusters/main/app.yaml", kustomization("app", "app", spec))
        .write("app/stays.yaml", config_map("mill/stays", "k: v"))
        .write("app/gone/kept.yaml", kept)
        .write("app/gone/claim.yaml", object("v1", "PersistentVolumeClaim", "mill/data", ""))
        .write(
            "app/gone/crd.yaml",
            object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "looms.mill.test", ""),
        )
        .write("app/gone/namespace.yaml", object("v1", "Namespace", "mill", ""))
        .commit();
    repo
}

#[test]
fn a_removal_says_whether_flux_prunes() {
    with_valuables("prune: true").remove("app/gone").plan().is("
        main/app Changed
          forget ConfigMap/kept <app/gone/kept.yaml:1>
            # Flux will not prune it: it is marked `prune: disabled`.
          delete CustomResourceDefinition/looms.mill.test <app/gone/crd.yaml:1>
            ! Deleting a CustomResourceDefinition deletes every object of that kind.
            # Flux will prune it.
          delete Namespace/mill <app/gone/namespace.yaml:1>
            ! Deleting a Namespace deletes everything in it.
            # Flux will prune it.
          delete PersistentVolumeClaim/mill/data <app/gone/claim.yaml:1>
            ! Deleting a claim can delete its volume and the data on it.
            # Flux will prune it.");
    with_valuables("prune: false")
        .remove("app/gone")
        .plan()
        .has("does not have `prune: true`")
        .lacks("delete");
    with_valuables("prune: true\nsuspend: true")
        .remove("app/gone")
        .plan()
        .has("It is suspended")
        .lacks("delete");
}

#[test]
fn a_deleted_kustomization_follows_its_policy() {
    for (spec, action) in [
        ("prune: true", "delete"),
        ("prune: false", "forget"),
        ("prune: false\ndeletionPolicy: Delete", "delete"),
        ("prune: true\ndeletionPolicy: Orphan", "forget"),
        ("prune: true\nsuspend: true", "forget"),
    ] {
        let report = with_valuables(spec).remove("clusters/main/app.yaml").plan();
        report.has("main/app Removed").has(&format!("{action} Namespace/mill"));
    }
}

#[test]
fn deletion_cascades_only_as_far_as_each_parent_prunes() {
    for (prune, action) in [("true", "delete"), ("false", "forget")] {
        let repo = Repo::new(&[]);
        repo.write(
            "clusters/main/team.yaml",
            kustomization("team", "team", &format!("prune: {prune}")),
        )
        .write("team/app.yaml", kustomization("app", "app", "prune: true"))
        .write("app/a.yaml", config_map("mill/a", "k: v"))
        .commit();
        repo.remove("clusters/main/team.yaml").plan().has(&format!("{action} ConfigMap/mill/a"));
    }
    with_valuables("prune: true")
        .remove("clusters")
        .plan()
        .has("Flux stops with an error and deletes nothing")
        .lacks("delete Namespace");
}

#[test]
fn a_move_between_kustomizations_is_a_race() {
    let repo = with_valuables("prune: true");
    repo.write("clusters/main/other.yaml", kustomization("other", "other", ""))
        .write("other/o.yaml", config_map("mill/o", "k: v"))
        .commit();
    repo.git(&["mv", "app/gone/claim.yaml", "other"]);
    repo.plan()
        .has("! It moves to Kustomization flux-system/other, which is a race")
        .has("move PersistentVolumeClaim/mill/data <other/claim.yaml:1>\n# Kustomization flux-system/app applied it until now.");
}

#[test]
fn moving_the_path_keeps_the_stack() {
    let repo = with_valuables("prune: true");
    repo.git(&["mv", "app", "moved"]);
    repo.edit("clusters/main/app.yaml", "path: app", "path: moved");
    repo.plan().has("main/app Unchanged").lacks("delete").lacks("create");
}

#[test]
fn an_immutable_field_stands_out() {
    for (spec, expected) in [
        (
            "",
            "update Deployment/mill/web\n! spec.selector cannot be changed in place, so Flux will fail",
        ),
        ("force: true", "replace Deployment/mill/web"),
    ] {
        let repo = Repo::with_app(spec);
        repo.write("app/web.yaml", deployment("mill/web", "image: web")).commit();
        repo.edit("app/web.yaml", "app: web", "app: site");
        repo.plan().has(expected);
    }
}

#[test]
fn what_the_api_server_cannot_tell_apart_is_no_change() {
    let repo = Repo::with_app("");
    repo.write("app/web.yaml", deployment("mill/web", "ports: [{containerPort: 80}]"))
        .write("app/secret.yaml", object("v1", "Secret", "mill/s", "stringData: {k: linen}"))
        .commit();
    repo.write(
        "app/web.yaml",
        deployment("mill/web", "ports: [{containerPort: 80, protocol: TCP}]")
            + "status: {replicas: 1}\n",
    )
    .write("app/secret.yaml", object("v1", "Secret", "mill/s", "data: {k: bGluZW4=}"));
    repo.plan().is("main/app Unchanged");
}

#[test]
fn a_failure_says_which_side_fails() {
    let (repo, good) = (Repo::with_app(""), config_map("mill/a", "k: v"));
    repo.write("app/a.yaml", &good).commit();
    repo.write("app/a.yaml", config_map("mill/a", "k: v\nk: w"));
    repo.plan().is("main/app Failed\nerror: the key `k` is repeated <app/a.yaml:6>");
    repo.commit().write("app/b.yaml", config_map("mill/b", "k: v"));
    repo.plan().has("# It fails at the base too.");
    repo.write("app/a.yaml", &good);
    repo.plan().has("# It fails at the base only, so all its objects show as new. app/a.yaml:6: the key `k` is repeated.");
}

#[test]
fn a_broken_parent_neither_deletes_nor_creates_its_children() {
    let repo = with_valuables("prune: true");
    repo.write("clusters/main/broken.yaml", "kind: [");
    repo.plan().has("main/flux-system Failed").lacks("main/app");
    repo.edit("app/stays.yaml", "k: v", "k: w");
    repo.plan().has("main/app Skipped\n# It is defined by Kustomization flux-system/flux-system, which is not built.");
    repo.commit().edit("app/stays.yaml", "k: w", "k:  w");
    repo.plan().has("the Kustomizations below Kustomization flux-system/flux-system are not found");
    repo.git(&["restore", "."]);
    repo.remove("clusters/main/broken.yaml").edit("app/stays.yaml", "k: w", "k: x");
    repo.plan().has(r#"data.k: "w" -> "x""#).lacks("create Namespace");
}

#[test]
fn files_as_windows_saves_them_change_nothing() {
    let repo = Repo::with_app("postBuild: {substitute: {K: v}}");
    repo.write("app/my file.yaml", config_map("mill/a", "k: |\n  ${K}\n  two"))
        .write("app/skip.yaml", "no object")
        .write(".sourceignore", "skip.yaml\n")
        .commit();
    for file in ["app/my file.yaml", ".sourceignore", "clusters/main/app.yaml", SYNC] {
        let mark = if file.ends_with(".yaml") { "\u{feff}" } else { "" };
        repo.write(file, format!("{mark}{}", repo.read(file).replace('\n', "\r\n")));
    }
    repo.plan().is("main/flux-system Unchanged\nmain/app Unchanged");
}

#[test]
fn an_object_without_a_namespace_stays_when_the_target_namespace_changes() {
    let repo = Repo::with_app("targetNamespace: mill");
    repo.write("app/issuer.yaml", object("cert-manager.io/v1", "ClusterIssuer", "ca", "")).commit();
    repo.edit("clusters/main/app.yaml", "mill", "shed");
    repo.plan().has("spec.targetNamespace").lacks("ClusterIssuer");
}

#[test]
fn equal_names_in_other_clusters_are_other_objects() {
    let repo = Repo::with_app("");
    let remote = "prune: true\nkubeConfig: {secretRef: {name: spoke}}";
    repo.write("clusters/main/spoke.yaml", kustomization("spoke", "spoke", remote))
        .write("app/a.yaml", config_map("mill/a", "k: v"))
        .write("spoke/a.yaml", config_map("mill/a", "k: v"))
        .write("spoke/b.yaml", config_map("mill/b", "k: v"))
        .commit();
    repo.remove("spoke/a.yaml").plan().is("
        main/spoke Changed
          # It applies to the cluster that Secret flux-system/spoke leads to.
          delete ConfigMap/mill/a <spoke/a.yaml:1>
            # Flux will prune it.");
}

#[test]
fn a_file_that_only_the_base_read_makes_a_difference() {
    let repo = Repo::with_app("components: [../part]\nignoreMissingComponents: true");
    repo.write("app/kustomization.yaml", "resources: [../shared]\n")
        .write("shared/kustomization.yaml", "resources: [a.yaml]\n")
        .write("shared/a.yaml", config_map("mill/a", "k: v"))
        .write("part/kustomization.yaml", "kind: Component\ncommonAnnotations: {team: weave}\n")
        .commit();
    repo.remove("part").plan().has(r#"metadata.annotations.team: "weave" -> none"#);
    repo.remove("app/kustomization.yaml").write("app/b.yaml", config_map("mill/b", "k: v"));
    repo.write("app/c.yaml", config_map("mill/c", "k: v")).commit();
    repo.write(".sourceignore", "c.yaml\n");
    repo.plan().has("delete ConfigMap/mill/c").lacks("mill/b");
}

#[test]
fn a_selector_of_nulls_and_an_empty_entry_are_changes() {
    let repo = Repo::with_app("");
    let policy = "spec: {ingress: [{from: [{podSelector: {}}]}]}";
    repo.write("app/p.yaml", object("networking.k8s.io/v1", "NetworkPolicy", "mill/p", policy))
        .write("app/a.yaml", config_map("mill/a", "k: v"))
        .commit()
        .edit("app/p.yaml", "{}", "{}, namespaceSelector: {matchLabels: null}")
        .edit("app/a.yaml", "k: v", "k: v\n  empty:");
    repo.plan().has("from[0].namespaceSelector: none -> ").has("data.empty: none -> ");
}

#[test]
fn what_no_render_shows_does_not_read_as_unchanged() {
    let repo = Repo::with_app("suspend: true");
    repo.write("app/a.yaml", config_map("mill/a", "k: v")).commit();
    repo.app("");
    repo.plan().has("main/app Skipped").has("It is resumed");
    repo.commit();
    repo.app("kubeConfig: {secretRef: {name: edge}}");
    repo.plan().has("main/app Skipped").has("Its `kubeConfig` changes");
    repo.commit().edit(SYNC, "branch: main", "tag: v1");
    repo.plan().has("main/app Skipped").has("from branch main of git.").has("to tag v1 of git.");
    repo.commit().edit(SYNC, "mill/fleet", "mill/other");
    repo.plan().has("main/app Skipped").has("to tag v1 of git.example.invalid/mill/other");
    repo.edit(SYNC, "  url:", "  suspend: true\n  url:").commit().edit(
        "app/a.yaml",
        "k: v",
        "k: w",
    );
    repo.plan().has("GitRepository flux-system/flux-system is suspended");
    repo.commit().edit(SYNC, "suspend: true", "suspend: false");
    repo.plan().has("main/app Skipped").has("Its source is resumed");
}

#[test]
fn a_root_that_prunes_itself_stands_out() {
    let repo = Repo::with_app("");
    repo.write("app/a.yaml", config_map("mill/a", "k: v")).commit();
    repo.write("clusters/main/kustomization.yaml", "resources: [app.yaml]\n");
    repo.plan().has("! It prunes itself");
}

#[test]
fn a_new_namespace_or_group_is_told() {
    let repo = Repo::with_app("");
    repo.write("app/a.yaml", object("old.test/v1", "Loom", "mill/a", "")).commit();
    repo.edit("app/a.yaml", "old.test", "new.test");
    repo.plan().has("create Loom.new.test/mill/a").has("Loom.old.test/mill/a");
    repo.commit();
    repo.app("targetNamespace: shed");
    repo.plan().has("create Loom/shed/a <app/a.yaml:1> <clusters/main/app.yaml:8>");
}

#[test]
fn substitution_can_repeat_a_name_or_make_a_number() {
    let repo = Repo::with_app("postBuild: {substitute: {NAME: a, PORT: '80'}}");
    repo.write("app/a.yaml", config_map("mill/a", "k: v")).commit();
    repo.edit("app/a.yaml", "k: v", "k: '${PORT}'");
    repo.plan().has("! data.k must be text");
    repo.write("app/b.yaml", config_map("mill/'${NAME}'", "k: v"));
    repo.plan().has("error: after substitution, ConfigMap mill/a is defined twice <app/b.yaml:1>");
}

#[test]
fn a_kustomization_with_a_new_path_is_the_same_one() {
    let repo = Repo::with_app("");
    repo.write("app/a.yaml", config_map("mill/a", "k: v")).commit();
    repo.git(&["mv", "app", "shop"]);
    repo.edit("clusters/main/app.yaml", "./app", "./shop");
    repo.plan().has("It was app:main/flux-system/app, and is still the same Kustomization.");
}

#[test]
fn a_root_that_syncs_another_directory_prunes_what_that_lacks() {
    let repo = with_valuables("prune: true");
    repo.write("clusters/next/b.yaml", config_map("mill/b", "k: v"));
    repo.bootstrap("spare");
    repo.commit().edit(SYNC, "clusters/main", "clusters/next");
    repo.plan().has("delete Namespace/mill").has("create ConfigMap/mill/b");
    repo.edit(SYNC, "clusters/next", "clusters/spare");
    repo.plan().has("delete Namespace/mill");

    let sync = "spec: {sync: {url: 'https://git.example.invalid/a', path: clusters/main}}";
    let instance = object("fluxcd.controlplane.io/v1", "FluxInstance", "flux-system/flux", sync);
    repo.remove(SYNC).write("clusters/main/flux.yaml", instance).commit();
    repo.edit("clusters/main/flux.yaml", "clusters/main", "clusters/next");
    repo.plan().has("delete Namespace/mill");
    repo.edit("clusters/main/flux.yaml", "clusters/next", "clusters/nxet");
    repo.plan().has("Its FluxInstance now syncs clusters/nxet, which heddle does not find here");
}

#[test]
fn a_kustomization_that_is_left_waiting_stands_out() {
    let repo = Repo::with_app("dependsOn: [{name: first}]");
    repo.write("app/a.yaml", config_map("mill/a", "k: v"))
        .write("clusters/main/first.yaml", kustomization("first", "app", ""))
        .commit()
        .edit("clusters/main/app.yaml", "first", "frist")
        .edit("clusters/main/app.yaml", "name: flux-system}", "name: fleet}");
    repo.plan()
        .has("! It waits for Kustomization flux-system/frist and GitRepository flux-system/fleet");
    repo.commit().edit("clusters/main/app.yaml", "frist", "first");
    repo.plan().lacks("It waits");
    repo.commit();
    repo.remove("clusters/main/first.yaml");
    repo.plan().has("! Without it, Flux stops applying Kustomization flux-system/app.");
}

#[test]
fn what_the_api_server_refuses_stands_out() {
    let repo = Repo::with_app("");
    repo.write("app/s.yaml", secret("mill/s", "pin: '918273'")).commit();
    repo.edit("app/s.yaml", "'918273'", "918273").write("app/a.yaml", config_map("a", "k: v"));
    repo.plan().has("! stringData.pin must be text").has("! It has no namespace").lacks("918273");
}

#[test]
fn the_namespace_line_is_no_cause_of_a_plain_removal() {
    let repo = Repo::with_app("");
    repo.write("app/kustomization.yaml", "namespace: mill\nresources:\n- a.yaml\n- b.yaml\n")
        .write("app/a.yaml", config_map("a", "k: v"))
        .write("app/b.yaml", config_map("b", "k: v"))
        .commit()
        .edit("app/kustomization.yaml", "- b.yaml\n", "");
    repo.plan().has("<app/kustomization.yaml:4>").lacks("<app/kustomization.yaml:1>");
}
