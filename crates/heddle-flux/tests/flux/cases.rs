//! Each directory of `tests/cases` is a repository at base and head; its `expect.md` says in words
//! what is asserted here.

use std::path::Path;

use crate::repo::Repo;

fn case(name: &str, at_base: impl FnOnce(&Repo)) -> Repo {
    let (repo, directory) =
        (Repo::empty(&[]), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(name));
    repo.copy_in(&directory.join("base")).commit();
    at_base(&repo);
    repo.remove(".").copy_in(&directory.join("head")).git(&["add", "."]);
    repo
}

#[test]
fn default_with_unreadable_source() {
    case("default-with-unreadable-source", |_| ()).plan().is(r#"
        main/spinner Changed
          # ConfigMap made-by-terraform is not in the repository, so the cluster may set or override UNIT.
          update ConfigMap/mill/spinner
            data.twist: "loose" -> "tight" <workloads/spinner/settings.yaml:7>"#);
}

#[test]
fn generated_artifact() {
    case("generated-artifact", |_| ()).plan().is(r#"
        main/bobbin Changed
          update ConfigMap/mill/bobbin
            data.wood: "ash" -> "beech" <workloads/bobbin/settings.yaml:7>"#);
}

#[test]
fn generated_child() {
    let repo = case("generated-child", |_| ());
    assert_eq!(
        repo.ids(),
        [
            "apps:main/flux-system/apps",
            "clusters/main:main/flux-system/flux-system",
            "workloads/carder:main/flux-system/carder"
        ]
    );
    repo.plan().is(r#"
        main/carder Changed
          update ConfigMap/mill/carder
            data.drums: "2" -> "5" <workloads/carder/settings.yaml:7>"#);
}

#[test]
fn ignored_files() {
    case("ignored-files", |_| ()).plan().is(r#"
        main/fuller Changed
          update ConfigMap/mill/fuller
            data.soak: "short" -> "long" <workloads/fuller/settings.yaml:7>"#);
}

#[test]
fn pinned_source() {
    let edge = r#"
        main/edge Changed
          update ConfigMap/edge/shuttle
            data.picks: "40" -> "64" <workloads/shuttle/settings.yaml:6>"#;
    case("pinned-source", |repo| drop(repo.git(&["tag", "v4.0.0"]))).plan().is(&format!("{edge}
        main/steady Unchanged
          # GitRepository flux-system/release reads this repository at tag v4.0.0, so changes to the files here do not reach it."));
    case("pinned-source", |_| ()).plan().is(&format!("{edge}
        main/steady Skipped
          # It is not rendered. GitRepository flux-system/release reads this repository at tag v4.0.0, which this clone lacks. Fetch it to have it rendered."));
}

#[test]
fn reordered_documents() {
    case("reordered-documents", |_| ()).plan().is("main/cloth Unchanged");
}

#[test]
fn secret_through_substitution() {
    let report = case("secret-through-substitution", |_| ()).plan();
    report.is("
        main/flux-system Changed
          update Secret/flux-system/hook
            data.HOOK_TOKEN: secret <clusters/main/token.yaml:7>
        main/bell Changed
          update ConfigMap/mill/bell
            data.url: secret <clusters/main/token.yaml:7>");
    report.lacks("madeup").lacks("bWFkZXVw");
}

#[test]
fn sops_secret_without_type() {
    let report = case("sops-secret-without-type", |_| ()).plan();
    report.is("
        main/vault Changed
          update Secret/mill/login
            # Re-encrypted or changed: new ciphertext may hide the same value.
            data.hint: secret added <workloads/vault/login.yaml:8>
            data.pin: secret <workloads/vault/login.yaml:7>");
    report.lacks("ENC[").lacks("lastmodified").lacks("mac");
}

#[test]
fn template_is_a_string() {
    case("template-is-a-string", |_| ()).plan().is(r#"
        main/ledger Changed
          update Ledger/mill/orders
            spec.keeper: "ada" -> "bea" <workloads/ledger/book.yaml:8>"#);
}
