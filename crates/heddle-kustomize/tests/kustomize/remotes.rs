//! Remote bases, from git repositories on this machine.

use std::sync::Arc;

use heddle_kustomize::{Build, Builder, Failure, Options, Remotes};
use heddle_source::DiskTree;
use heddle_testkit::Sandbox;

use crate::oracle::compare;
use crate::{path, printed};

struct Pair {
    upstream: Sandbox,
    local: Sandbox,
}

impl Pair {
    /// Upstream has the tag `v1`, and a later commit on `main`.
    fn new() -> Self {
        let upstream = Sandbox::new(&[]);
        upstream
            .write("base/kustomization.yaml", "resources: [map.yaml]\n")
            .write(
                "base/map.yaml",
                "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {version: one}\n",
            )
            .write("app/kustomization.yaml", "resources: [../base]\nnamePrefix: app-\n")
            .write("part/kustomization.yaml", "kind: Component\nnamespace: part\n")
            .write("escape/kustomization.yaml", "resources: [../../home]\n")
            .commit()
            .git(&["tag", "--annotate", "--message=v1", "v1"]);
        upstream.edit("base/map.yaml", "one", "two").commit();
        Self { upstream, local: Sandbox::new(&["kustomize"]) }
    }

    /// `URL` in `settings` stands for the upstream repository.
    fn write(&self, settings: &str) -> &Self {
        let url = format!("file://{}", self.upstream.path(".git").display());
        self.local.write("kustomization.yaml", settings.replace("URL", &url));
        self
    }

    fn options(&self, offline: bool) -> Options {
        Options::cli(Remotes::Cached { directory: self.local.path("../cache"), offline })
    }

    fn build(&self, offline: bool) -> Build {
        let tree = Arc::new(DiskTree::new(self.local.path("")));
        Builder::new(tree, self.options(offline)).build(&path("."))
    }

    fn commit_of(&self, revision: &str) -> String {
        self.upstream.git(&["rev-list", "-1", revision]).trim().into()
    }
}

#[test]
fn remote_bases_render_as_in_kustomize() {
    let pair = Pair::new();
    for (settings, renders) in [
        ("resources: ['URL//app']", true),
        ("resources: ['URL//app?ref=v1', 'URL//base?ref=main']", true),
        (&format!("resources: ['URL//app?ref={}']", pair.commit_of("v1")), true),
        ("resources: ['URL//base']\ncomponents: ['URL//part?ref=v1']", true),
        ("resources: ['URL//app?ref=v1']\nbuildMetadata: [originAnnotations]", true),
        ("resources: ['URL//app?ref=v9']", false),
        ("resources: ['URL//nothing']", false),
        ("resources: ['URL//base/map.yaml']", false),
        ("resources: ['URL//escape']", false),
    ] {
        pair.write(settings);
        assert_eq!(compare(&pair.local, ".", pair.options(false)), Ok(renders), "{settings}");
    }
}

#[test]
fn a_branch_is_followed_when_it_moves() {
    let pair = Pair::new();
    pair.write("resources: ['URL//base?ref=main']");
    assert!(printed(&pair.build(false)).unwrap().contains("version: two"));
    pair.upstream.edit("base/map.yaml", "two", "three").commit();
    let build = pair.build(false);
    assert!(printed(&build).unwrap().contains("version: three"));
    let at = build.objects.unwrap()[0].node.at(&["data", "version"]).unwrap().location.to_string();
    assert!(at.ends_with(".git@main//base/map.yaml:4"), "{at}");
}

#[test]
fn offline_only_a_cached_commit_is_rendered() {
    let pair = Pair::new();
    let is_left_out = || matches!(pair.build(true).objects, Err(Failure::NotRendered(_)));
    pair.write("resources: ['URL//base?ref=v1']").build(false).objects.unwrap();
    assert!(is_left_out());

    pair.write(&format!("resources: ['URL//base?ref={}']", pair.commit_of("v1")));
    assert!(is_left_out());
    let online = printed(&pair.build(false)).unwrap();
    std::fs::remove_dir_all(pair.upstream.path(".git")).unwrap();
    assert_eq!(printed(&pair.build(true)), Ok(online));
}

#[test]
fn a_revision_cannot_be_an_option_or_a_refspec() {
    let pair = Pair::new();
    for revision in ["--depth=2", "main:refs/heads/x"] {
        let build = pair.write(&format!("resources: ['URL//base?ref={revision}']")).build(false);
        assert!(printed(&build).unwrap_err().contains("is not a branch, tag or commit"));
    }
}
