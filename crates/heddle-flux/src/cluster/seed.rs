//! Where the rendering of a cluster starts.

use std::sync::Arc;

use heddle_source::{EntryKind, Location, RepoPath, Tree};
use heddle_yaml::Node;
use serde_json::json;

use crate::build::instance_settings;
use crate::object::{KUSTOMIZE_GROUP, OPERATOR_GROUP, Object, ObjectId, SOURCE_GROUP};
use crate::source::{Home, clamped, source_of};

const FLUX_SYSTEM: &str = "flux-system";

pub struct Seed {
    pub directory: RepoPath,
    pub roots: Vec<Arc<Object>>,
    /// Objects that are taken to be in the cluster although no Kustomization applies them.
    pub around: Vec<Arc<Object>>,
    pub home: Home,
    /// The root is not written in the repository.
    pub is_inferred: bool,
    /// The root syncs the cluster's directory, so its source is this repository.
    pub has_one_root: bool,
}

fn root_node(name: &str, namespace: &str, kind: &str, path: &str, at: &Location) -> Node {
    let root = json!({
        "apiVersion": format!("{KUSTOMIZE_GROUP}/v1"),
        "kind": "Kustomization",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"path": path, "prune": true, "sourceRef": {"kind": kind, "name": name}},
    });
    Node::from_json(&root, at)
}

fn objects(nodes: impl IntoIterator<Item = Node>) -> Vec<Arc<Object>> {
    nodes.into_iter().map(|node| Arc::new(Object::new(node))).collect()
}

impl Seed {
    /// A root that is written in `file`. An OCI artifact or a bucket may hold just one of the
    /// directories above that file.
    pub fn declared(
        root: Arc<Object>,
        around: Vec<Arc<Object>>,
        file: &RepoPath,
        tree: &dyn Tree,
    ) -> Option<Self> {
        let id = source_of(&root)?;
        let path = clamped(root.spec_text(&["path"]).unwrap_or_default());
        let mut tops: Vec<_> = file
            .ancestors()
            .skip(1)
            .filter(|top| top.is_root() || id.kind != "GitRepository")
            .collect();
        let (top, directory) = std::iter::from_fn(|| tops.pop()).find_map(|top| {
            let directory = top.join(path.as_str())?;
            (tree.kind(&directory) == Some(EntryKind::Directory)).then_some((top, directory))
        })?;
        let home = Home { id, directory: top, is_used: false };
        Some(Self {
            directory,
            roots: vec![root],
            around,
            home,
            is_inferred: false,
            has_one_root: true,
        })
    }

    /// The root that `flux bootstrap` would write for a directory.
    pub fn bootstrapped(directory: RepoPath) -> Self {
        let at = Location::new(&directory, 0);
        let roots = objects([root_node(
            FLUX_SYSTEM,
            FLUX_SYSTEM,
            "GitRepository",
            directory.as_str(),
            &at,
        )]);
        Self { is_inferred: true, has_one_root: true, ..Self::loose(directory, roots, Vec::new()) }
    }

    /// Kustomizations that are applied by hand, or by a tool that heddle does not see.
    pub fn loose(directory: RepoPath, roots: Vec<Arc<Object>>, around: Vec<Arc<Object>>) -> Self {
        let id = ObjectId::new(SOURCE_GROUP, "GitRepository", FLUX_SYSTEM, FLUX_SYSTEM);
        let is_used =
            roots.len() > 1 && roots.iter().any(|root| source_of(root).as_ref() == Some(&id));
        let home = Home { id, directory: RepoPath::root(), is_used };
        Self { directory, roots, around, home, is_inferred: false, has_one_root: false }
    }

    /// The root and source that flux-operator makes for a FluxInstance.
    pub fn operated(document: &Node, file: &RepoPath, tree: &dyn Tree) -> Option<Self> {
        let settings = instance_settings(document)?;
        let (sync, path) = (settings.get("sync")?, settings.at(&["sync", "path"])?);
        let namespace = document.text_at(&["metadata", "namespace"]).unwrap_or(FLUX_SYSTEM);
        let name = sync.text_at(&["name"]).unwrap_or(namespace);
        let kind = sync.text_at(&["kind"]).unwrap_or("GitRepository");
        let described = |version: String, kind: &str, name: &str, spec| {
            let metadata = json!({"name": name, "namespace": namespace});
            Node::from_json(
                &json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}),
                &sync.location,
            )
        };
        let reference = if kind == "GitRepository" { "name" } else { "tag" };
        let spec =
            json!({"url": sync.text_at(&["url"]), "ref": {reference: sync.text_at(&["ref"])}});
        let source = described(format!("{SOURCE_GROUP}/v1"), kind, name, spec);
        let mut instance =
            described(format!("{OPERATOR_GROUP}/v1"), "FluxInstance", "flux", json!({}));
        instance.set("spec", settings.clone());

        let made = vec![root_node(name, namespace, kind, path.text()?, &path.location), source];
        let patches = settings.at(&["kustomize", "patches"]).map_or(&[][..], Node::items).iter();
        let patches = patches.filter(|patch| {
            patch
                .text_at(&["target", "kind"])
                .is_some_and(|target| [kind, "Kustomization"].contains(&target))
        });
        let mut edits = Node::mapping(Vec::new(), sync.location.clone());
        edits.set("patches", Node::sequence(patches.cloned().collect(), sync.location.clone()));
        let mut around = match heddle_kustomize::transform(made.clone(), &edits) {
            Ok(patched) if patched.len() == made.len() => {
                objects(patched.into_iter().map(|object| object.node))
            }
            _ => objects(made),
        };
        let root = around.remove(around.iter().position(|object| object.id.is_kustomization())?);
        around.extend(objects([instance]));
        Some(Self { is_inferred: true, ..Self::declared(root, around, file, tree)? })
    }
}
