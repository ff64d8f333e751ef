//! Each way that a secret could reach a report.

use crate::repo::{Repo, config_map, deployment, from_source, kustomization, object, secret};

const FROM_SECRET: &str = "postBuild: {substituteFrom: [{kind: Secret, name: s}]}";

fn sealed(name: &str, keys: &[(&str, &str)]) -> String {
    let entries: String = keys
        .iter()
        .map(|(key, data)| {
            format!("{key}: ENC[AES256_GCM,data:{data},iv:aXY=,tag:dGFn,type:str]\n")
        })
        .collect();
    secret(name, &entries) + "sops:\n  mac: ENC[AES256_GCM,data:bWFj,iv:aXY=,tag:dGFn,type:str]\n"
}

#[test]
fn a_substituted_secret_is_hidden_however_it_is_changed_and_wherever_it_lands() {
    let repo = Repo::with_app(FROM_SECRET);
    repo.write("clusters/main/s.yaml", secret("flux-system/s", "WORD: qzxjflax\nPIN: '917'"))
        .write("app/keep.yaml", config_map("mill/keep", "k: v"))
        .commit();
    let data = "part: x${WORD:0:3}\nupper: ${WORD^^}\nlength: n${#WORD}\npin: p${PIN}\n${WORD}: key\nopen: shown";
    repo.write("app/a.yaml", config_map("mill/a", data))
        .write("app/b.yaml", config_map("mill/'b-${WORD}'", "k: v"))
        .write(
            "app/web.yaml",
            deployment("mill/web", "args: ['--pin=${PIN}']\nenv: [{name: '${WORD}', value: v}]"),
        );
    let (report, rendered) = (repo.plan(), repo.render("app", false).unwrap());
    report
        .has("create ConfigMap/mill/b-${WORD}")
        .has(r#"data.open: none -> "shown""#)
        .has("data.part: secret added");
    for text in ["qzx", "QZX", "p917", "=917", "n8"] {
        report.lacks(text);
        assert!(!rendered.contains(text), "{text} in\n{rendered}");
    }
    assert!(repo.render("app", true).unwrap().contains("upper: QZXJFLAX"));
}

#[test]
fn a_secret_stays_hidden_through_a_child_and_its_patches() {
    let repo = Repo::new(&[]);
    let child = "postBuild: {substitute: {COPY: 'c${PIN}'}}\npatches:\n- target: {kind: ConfigMap}\n  patch: |\n    - {op: add, path: /data/patched, value: 'p${PIN}'}";
    repo.write("clusters/main/team.yaml", kustomization("team", "team", FROM_SECRET))
        .write("clusters/main/s.yaml", secret("flux-system/s", "PIN: qz"))
        .write("team/app.yaml", kustomization("app", "app", child))
        .write("app/a.yaml", config_map("mill/a", "k: x${COPY}"))
        .commit()
        .edit("clusters/main/s.yaml", "qz", "xj");
    repo.plan().has("data.k: secret <clusters/main/s.yaml:5>\ndata.patched: secret <clusters/main/s.yaml:5>").lacks("qz").lacks("xj");
}

#[test]
fn new_ciphertext_reaches_the_fields_that_use_it() {
    let repo = Repo::with_app(FROM_SECRET);
    repo.edit(
        "clusters/main/flux-system/gotk-sync.yaml",
        "prune: true",
        "decryption: {provider: sops}",
    )
    .write("clusters/main/s.yaml", sealed("flux-system/s", &[("USED", "b25l"), ("OTHER", "dHdv")]))
    .write("app/a.yaml", config_map("mill/a", "k: www.${USED}\nl: plain"))
    .commit()
    .edit("clusters/main/s.yaml", "dHdv", "bmV3");
    repo.plan().lacks("main/app");
    repo.edit("clusters/main/s.yaml", "b25l", "dW5v");
    repo.plan().lacks("ENC[").has(
        "
        main/app Changed
          # Only the cluster can decrypt USED.
          update ConfigMap/mill/a
            # Re-encrypted or changed: new ciphertext may hide the same value.
            data.k: secret <clusters/main/s.yaml:5>",
    );
    repo.commit().edit("app/a.yaml", "www", "shop");
    repo.plan().has(r#"data.k: "www.${USED}" -> "shop.${USED}""#).lacks("Re-encrypted");
}

#[test]
fn an_encrypted_secret_needs_decryption() {
    let repo = Repo::with_app("");
    repo.write("app/s.yaml", sealed("mill/s", &[("k", "b25l")]));
    assert!(
        repo.render("app", false)
            .unwrap_err()
            .contains("is encrypted, and its Kustomization does not decrypt\n  at app/s.yaml:1")
    );
}

#[test]
fn the_hash_of_a_generated_secret_is_hidden() {
    let repo = Repo::with_app("targetNamespace: mill");
    repo.write(
        "app/kustomization.yaml",
        "resources: [web.yaml]\nsecretGenerator: [{name: login, envs: [login.env]}]\n",
    )
    .write("app/web.yaml", deployment("web", "envFrom: [{secretRef: {name: login}}]"))
    .write("app/login.env", "USER=ada\nPIN=1111\n")
    .commit()
    .edit("app/login.env", "1111", "2222");
    let rendered = repo.render("app", true).unwrap();
    let hash = &rendered.split_once("login-").unwrap().1[..10];
    let report = repo.plan();
    report
        .has("update Secret/mill/login-(hash)")
        .has("data.PIN: secret <app/login.env:2>")
        .lacks("data.USER")
        .lacks(hash);
    report.has(r#"secretRef.name: "login-(hash)" -> "login-(new hash)" <app/login.env:2>"#);
    assert!(!repo.render("app", false).unwrap().contains(hash));
}

#[test]
fn secrets_inside_other_objects_are_hidden() {
    let repo = Repo::with_app("");
    let copy = "resources: [s.yaml, a.yaml, web.yaml, set.yaml]\nreplacements:\n- source: {kind: Secret, fieldPath: stringData.k}\n  targets: [{select: {kind: ConfigMap}, fieldPaths: [data.k]}]\n";
    repo.write("app/s.yaml", secret("mill/s", "k: madeupa")).commit();
    repo.app("patches:\n- target: {kind: Secret}\n  patch: '- {op: add, path: /stringData/l, value: madeupb}'")
        .write("app/kustomization.yaml", copy)
        .write("app/a.yaml", config_map("mill/a", "k: none"))
        .write("app/web.yaml", deployment("mill/web", "env: [{name: DB_PASSWORD, value: madeupc}]"))
        .write("app/set.yaml", object("mill.test/v1", "Set", "mill/set", "spec: {extra: [{kind: Secret, stringData: {k: madeupd}}]}"));
    repo.plan().has("env[name=DB_PASSWORD].value: secret added").lacks("madeup");
}

#[test]
fn a_plain_word_in_a_secret_does_not_blank_the_report() {
    let repo = Repo::with_app("");
    repo.write("app/s.yaml", secret("mill/s", "user: postgres\nword: Madeup-1234"))
        .write("app/web.yaml", deployment("mill/web", "image: postgres:16"))
        .commit()
        .write("app/web.yaml", deployment("mill/web", "image: postgres:17\nargs: [Madeup-1234]"));
    repo.plan().has(r#""postgres:16" -> "postgres:17""#).lacks("Madeup");
}

#[test]
fn a_reference_to_a_secret_is_no_secret() {
    let repo = Repo::with_app("");
    let template = "spec: {target: {template: {data: {password: '{{ .OLD }}'}}}}";
    repo.write(
        "app/a.yaml",
        object("external-secrets.io/v1", "ExternalSecret", "mill/a", template),
    )
    .commit()
    .edit("app/a.yaml", "OLD", "NEW");
    repo.plan().has(r#"password: "{{ .OLD }}" -> "{{ .NEW }}""#);
}

#[test]
fn a_variable_with_a_secret_name_is_hidden_where_it_lands() {
    let repo = Repo::with_app("postBuild: {substitute: {DB_PASSWORD: madeupflax}}");
    repo.write("app/a.yaml", config_map("mill/a", "url: db://shop:${DB_PASSWORD}@db")).commit();
    repo.edit("clusters/main/app.yaml", "flax", "hemp");
    repo.plan().has("data.url: secret").lacks("madeup");
}

#[test]
fn a_hash_is_hidden_in_lists_in_errors_and_for_a_config_map_with_a_password() {
    let repo = Repo::with_app("targetNamespace: mill");
    let top = "resources: [web.yaml]\nsecretGenerator: [{name: login, literals: [PIN=1111]}]\n\
        configMapGenerator: [{name: db, literals: [DB_PASSWORD=madeup1111]}]\n\
        vars: [{name: LOGIN, objref: {apiVersion: v1, kind: Secret, name: login}}]\n\
        configurations: [names.yaml]\n";
    let names = "nameReference: [{kind: Secret, fieldSpecs: [{path: spec/valuesFrom/name}]}]";
    repo.write("app/kustomization.yaml", top)
        .write("app/names.yaml", names)
        .write("app/web.yaml", deployment("web", "args: [$(LOGIN)]"))
        .commit()
        .write("app/kustomization.yaml", top.replace("1111", "2222"));
    let rendered = repo.render("app", true).unwrap();
    let [login, db] = ["login-", "db-"].map(|stem| &rendered.split_once(stem).unwrap().1[..10]);
    repo.plan()
        .has(r#"args: ["login-(hash)"] -> ["login-(new hash)"]"#)
        .has("update ConfigMap/mill/db-(hash)")
        .lacks(login)
        .lacks(db);
    let release = "spec: {valuesFrom: [{kind: Secret, name: login}]}";
    repo.write("app/web.yaml", object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web", release));
    repo.plan().has("has no key `values.yaml`").lacks(login);
}

#[test]
fn a_patch_that_finds_its_secret_by_name_is_hidden() {
    let patch = "patches:\n- target: {name: s}\n  patch: '- {op: add, path: /stringData/l, value: madeupa}'";
    let repo = Repo::with_app(patch);
    repo.write("app/s.yaml", secret("mill/s", "k: v")).commit();
    repo.edit("clusters/main/app.yaml", "madeupa", "madeupb");
    repo.plan().has("spec.patches[0].patch: secret").lacks("madeup");
}

#[test]
fn further_lines_of_a_value_in_an_env_file_are_not_shown_as_keys() {
    let repo = Repo::with_app("targetNamespace: mill");
    repo.write("app/kustomization.yaml", "secretGenerator: [{name: s, envs: [s.env]}]\n")
        .write("app/s.env", "A=one\n")
        .commit()
        .write("app/s.env", "A=one\nLEFT_BLANK=\nKEY=start\nQzxw0123456789abcdef\nQzxw+/==\n");
    repo.plan().has("data.LEFT_BLANK").lacks("Qzxw");
    assert!(!repo.render("app", false).unwrap().contains("Qzxw"));
}

#[test]
fn a_short_secret_does_not_show_as_the_name_of_what_is_missing() {
    let repo = Repo::with_app("postBuild: {substituteFrom: [{kind: Secret, name: s}]}");
    let child = "dependsOn: [{name: '${V}'}]";
    repo.write("clusters/main/s.yaml", secret("flux-system/s", "V: qzx"))
        .write("app/a.yaml", config_map("mill/a", "k: v"))
        .commit()
        .write("app/b.yaml", from_source("b", "app", "{kind: GitRepository, name: '${V}'}", child));
    repo.plan().has("It waits for Kustomization flux-system/(secret)").lacks("qzx");
}
