//! One rendered Kubernetes object, and what is known about where its values came from.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use heddle_source::RepoPath;
use heddle_yaml::{Dialect, Node, Typed};

use crate::substitute::Marks;

pub const KUSTOMIZE_GROUP: &str = "kustomize.toolkit.fluxcd.io";
pub const SOURCE_GROUP: &str = "source.toolkit.fluxcd.io";
pub const HELM_GROUP: &str = "helm.toolkit.fluxcd.io";
pub const OPERATOR_GROUP: &str = "fluxcd.controlplane.io";

/// Common kinds without a namespace that kustomize does not know, and so gives one.
const CLUSTER_SCOPED: [(&str, &str); 11] = [
    ("admissionregistration.k8s.io", "MutatingAdmissionPolicy"),
    ("admissionregistration.k8s.io", "MutatingAdmissionPolicyBinding"),
    ("admissionregistration.k8s.io", "ValidatingAdmissionPolicy"),
    ("admissionregistration.k8s.io", "ValidatingAdmissionPolicyBinding"),
    ("cert-manager.io", "ClusterIssuer"),
    ("external-secrets.io", "ClusterExternalSecret"),
    ("external-secrets.io", "ClusterSecretStore"),
    ("gateway.networking.k8s.io", "GatewayClass"),
    ("kyverno.io", "ClusterPolicy"),
    ("resource.k8s.io", "DeviceClass"),
    ("snapshot.storage.k8s.io", "VolumeSnapshotClass"),
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub group: String,
}

impl ObjectId {
    pub fn new(group: &str, kind: &str, namespace: &str, name: &str) -> Self {
        let [group, kind, namespace, name] = [group, kind, namespace, name].map(str::to_owned);
        Self { kind, namespace, name, group }
    }

    pub fn of(node: &Node) -> Self {
        let text = |keys: &[&str]| node.text_at(keys).unwrap_or_default();
        let (version, kind) = (text(&["apiVersion"]), text(&["kind"]));
        let group = version.split_once('/').map_or("", |(group, _)| group);
        // The API server drops the namespace of such an object.
        let namespace =
            if is_cluster_scoped(version, kind) { "" } else { text(&["metadata", "namespace"]) };
        Self::new(group, kind, namespace, text(&["metadata", "name"]))
    }

    /// What a `{kind, name, namespace}` reference in this object points at.
    pub fn referent(&self, group: &str, reference: &Node) -> Self {
        let text = |key| reference.text_at(&[key]);
        Self::new(
            group,
            text("kind").unwrap_or(&self.kind),
            text("namespace").unwrap_or(&self.namespace),
            text("name").unwrap_or_default(),
        )
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && self.group == group
    }

    pub fn is_kustomization(&self) -> bool {
        self.is(KUSTOMIZE_GROUP, "Kustomization")
    }

    /// `namespace/name`, or the name alone.
    pub fn qualified_name(&self) -> String {
        match self.namespace.as_str() {
            "" => self.name.clone(),
            namespace => format!("{namespace}/{}", self.name),
        }
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.qualified_name())
    }
}

#[derive(Clone)]
pub struct Object {
    pub id: ObjectId,
    pub node: Node,
    /// Its name ends in a generator's hash.
    pub hashed: bool,
    /// A secret could be guessed from that hash.
    pub has_secret_hash: bool,
    /// SOPS encrypted it, or the input of its generator.
    pub encrypted: bool,
    /// It is from the `crds` directory of a chart, which Helm never deletes from.
    pub is_permanent: bool,
    /// As kustomize left it, which knows the lines that shaped it.
    pub built: heddle_kustomize::Object,
    pub marks: Marks,
    pub pending: Pending,
}

/// The entries of a ConfigMap or Secret that are known only once its writer is applied.
#[derive(Clone, Default)]
pub struct Pending {
    pub keys: BTreeSet<String>,
    /// Not even its keys are known.
    pub is_open: bool,
}

impl Pending {
    pub fn has(&self, key: &str) -> bool {
        self.is_open || self.keys.contains(key)
    }
}

impl From<heddle_kustomize::Object> for Object {
    fn from(built: heddle_kustomize::Object) -> Self {
        Self {
            id: ObjectId::of(&built.node),
            node: built.node.clone(),
            hashed: built.unhashed_name.is_some(),
            has_secret_hash: false,
            encrypted: false,
            is_permanent: false,
            built,
            marks: Marks::default(),
            pending: Pending::default(),
        }
    }
}

impl Object {
    pub fn new(node: Node) -> Self {
        heddle_kustomize::Object::new(node).into()
    }

    /// Marks what a kustomize replacement copied out of a Secret.
    pub fn hide_copied_secrets(&mut self) {
        if self.built.is_secret(&self.node) {
            let copied = leaves(&self.node).into_iter().filter(|leaf| self.built.is_secret(leaf));
            copied.for_each(|leaf| self.marks.hide(leaf));
        }
    }

    pub fn spec(&self, keys: &[&str]) -> Option<&Node> {
        self.node.get("spec")?.at(keys).filter(|node| !node.is_null())
    }

    pub fn spec_text(&self, keys: &[&str]) -> Option<&str> {
        self.spec(keys)?.text()
    }

    pub fn spec_items(&self, keys: &[&str]) -> &[Node] {
        self.spec(keys).map_or(&[], Node::items)
    }

    pub fn spec_flag(&self, key: &str) -> bool {
        self.node.get("spec").is_some_and(|spec| flag(spec, key))
    }

    /// Whether a label or annotation such as `kustomize.toolkit.fluxcd.io/prune` has this value.
    pub fn directs(&self, directive: &str, value: &str) -> bool {
        let key = format!("{KUSTOMIZE_GROUP}/{directive}");
        ["labels", "annotations"].iter().any(|place| {
            let found = self.node.text_at(&["metadata", place, &key]);
            found.is_some_and(|found| found.eq_ignore_ascii_case(value))
        })
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.node.text_at(&["metadata", "annotations", key])
    }

    pub fn is_secret(&self) -> bool {
        self.id.is("", "Secret")
    }

    /// The name without a generator's hash.
    pub fn stem(&self) -> &str {
        let name = &self.id.name;
        name.rsplit_once('-').filter(|_| self.hashed).map_or(name, |(stem, _)| stem)
    }

    /// The entries of a ConfigMap or Secret.
    pub fn data(&self) -> impl Iterator<Item = (&str, &Node)> {
        self.node.get("data").into_iter().flat_map(Node::entries)
    }

    /// What an entry of [`Object::data`] holds, unless it is encrypted.
    pub fn readable(&self, entry: &Node) -> Option<String> {
        let text = entry.text().unwrap_or_default();
        let text = if self.is_secret() { decoded(text)? } else { text.to_owned() };
        (!is_ciphertext(&text)).then_some(text)
    }

    /// The files that had a part in making it.
    pub fn files(&self) -> BTreeSet<RepoPath> {
        let mut names: BTreeSet<&Arc<str>> = BTreeSet::new();
        visit(&self.node, &mut |node| names.extend([&node.location.file]));
        names.extend(self.built.listed_at.iter().map(|location| &location.file));
        names.extend(self.built.removals.iter().map(|removal| &removal.by.file));
        names.extend(self.marks.variables().map(|variable| &variable.location.file));
        names.into_iter().filter_map(|name| RepoPath::new(name)).collect()
    }
}

pub fn is_cluster_scoped(api_version: &str, kind: &str) -> bool {
    api_version.split_once('/').is_some_and(|(group, _)| CLUSTER_SCOPED.contains(&(group, kind)))
        || heddle_kustomize::is_cluster_scoped(api_version, kind)
}

pub fn flag(node: &Node, key: &str) -> bool {
    node.text_at(&[key]).is_some_and(|text| text.eq_ignore_ascii_case("true"))
}

pub fn is_number_or_flag(node: &Node) -> bool {
    matches!(node.typed(Dialect::Resource), Some(Typed::Int(_) | Typed::Float(_) | Typed::Bool(_)))
}

pub fn is_ciphertext(text: &str) -> bool {
    text.contains("ENC[AES256_GCM,")
}

/// In clear or in base64.
pub fn holds_ciphertext(text: &str) -> bool {
    is_ciphertext(text) || decoded(text).is_some_and(|text| is_ciphertext(&text))
}

pub fn decoded(base64: &str) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(base64.replace(['\n', '\r'], "")).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn encoded(text: &str) -> String {
    BASE64_STANDARD.encode(text)
}

/// Calls `visitor` on a node and on all that it holds.
pub fn visit<'a>(node: &'a Node, visitor: &mut dyn FnMut(&'a Node)) {
    visitor(node);
    node.items().iter().for_each(|item| visit(item, visitor));
    node.entries().for_each(|(_, value)| visit(value, visitor));
}

/// The scalars of a node, in order.
pub fn leaves(node: &Node) -> Vec<&Node> {
    let mut found = Vec::new();
    visit(node, &mut |part| found.extend(part.as_scalar().map(|_| part)));
    found
}

/// Merges as Helm does: mappings key by key, and anything else whole.
pub fn merge(target: &mut Node, overrides: &Node) {
    for (key, value) in overrides.entries() {
        match target.get_mut(key) {
            Some(old) if old.as_mapping().is_some() && value.as_mapping().is_some() => {
                merge(old, value);
            }
            _ => target.set(key, value.clone()),
        }
    }
}
