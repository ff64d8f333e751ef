//! An object during a build, and the names that it has had.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use heddle_source::{Diagnostic, Location};
use heddle_yaml::{Entry, Node};
use indexmap::IndexMap;

use crate::edit::{Editor, new_string};
use crate::schema::Schema;
use crate::shape::Settings;
use crate::{Result, problem, try_all};

/// Stands for the namespace of an object that can have none. Selectors can match this text.
const NO_NAMESPACE: &str = "_non_namespaceable_";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Id<'a> {
    pub name: &'a str,
    pub kind: &'a str,
    /// The namespace that it lands in: never empty.
    pub namespace: &'a str,
    pub group: &'a str,
    pub version: &'a str,
}

impl Id<'_> {
    pub fn is_cluster_scoped(&self) -> bool {
        self.namespace == NO_NAMESPACE
    }
}

pub fn or_default(namespace: &str) -> &str {
    if namespace.is_empty() { "default" } else { namespace }
}

pub fn group_and_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

#[derive(Clone, Debug)]
struct EarlierId {
    kind: Arc<str>,
    name: Arc<str>,
    namespace: Arc<str>,
}

/// kustomize keeps this in the object's annotations, so whatever replaces those erases it.
#[derive(Clone, Debug, Default)]
pub struct History {
    ids: Vec<EarlierId>,
    pub prefixes: Vec<Arc<str>>,
    pub suffixes: Vec<Arc<str>>,
    pub is_generated: bool,
    pub needs_hash: bool,
}

impl History {
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty() && !self.is_generated
    }
}

#[derive(Clone, Debug)]
pub struct Resource {
    pub node: Node,
    pub history: History,
    pub editor: Editor,
    pub unhashed_name: Option<String>,
    pub listed_at: Vec<Location>,
    /// The names of the `vars` that read this object.
    pub vars: Vec<String>,
    /// Roughly how large it was when it was read or generated.
    pub bytes: usize,
}

impl Resource {
    pub fn new(node: Node) -> Self {
        Self {
            bytes: size(&node),
            node,
            history: History::default(),
            editor: Editor::default(),
            unhashed_name: None,
            listed_at: Vec::new(),
            vars: Vec::new(),
        }
    }

    pub fn kind(&self) -> &str {
        self.node.str("kind")
    }

    pub fn metadata(&self, field: &str) -> Option<&Node> {
        self.node.at(&["metadata", field])
    }

    pub fn name(&self) -> &str {
        self.metadata("name").and_then(Node::text).unwrap_or_default()
    }

    /// As written: it may be empty.
    pub fn namespace(&self) -> &str {
        self.metadata("namespace").and_then(Node::text).unwrap_or_default()
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        Some(self.metadata("annotations")?.get(key)?.raw())
    }

    pub fn id(&self, schema: &Schema) -> Id<'_> {
        let (api_version, kind) = (self.node.str("apiVersion"), self.kind());
        let (group, version) = group_and_version(api_version);
        let namespace = match schema.is_cluster_scoped(api_version, kind) {
            true => NO_NAMESPACE,
            false => or_default(self.namespace()),
        };
        Id { name: self.name(), kind, namespace, group, version }
    }

    /// Oldest first.
    pub fn earlier_ids(&self) -> impl Iterator<Item = Id<'_>> {
        self.history.ids.iter().map(|EarlierId { kind, name, namespace }| {
            let (group, version) = group_and_version(self.node.str("apiVersion"));
            Id { name, kind, namespace, group, version }
        })
    }

    pub fn ids(&self, schema: &Schema) -> impl Iterator<Item = Id<'_>> {
        self.earlier_ids().chain([self.id(schema)])
    }

    pub fn original_id(&self, schema: &Schema) -> Id<'_> {
        self.earlier_ids().next().unwrap_or_else(|| self.id(schema))
    }

    /// kustomize keeps earlier ids with commas between them, and crashes if one holds a comma.
    pub fn check_history(&self) -> Result<()> {
        if !self.earlier_ids().any(|id| id.name.contains(',') || id.namespace.contains(',')) {
            return Ok(());
        }
        let summary = format!("kustomize cannot rename or patch {self}");
        Err(problem(&self.node.location, summary, "Remove the comma from its name or namespace."))
    }

    pub fn was_named(&self, name: &str) -> bool {
        self.name() == name || self.history.ids.iter().any(|id| &*id.name == name)
    }

    /// Call before a change that references and patches must still find the object after.
    pub fn remember_id(&mut self, schema: &Schema) {
        let Id { name, kind, namespace, .. } = self.id(schema);
        let id = EarlierId { kind: kind.into(), name: name.into(), namespace: namespace.into() };
        self.history.ids.push(id);
        if self.metadata("annotations").is_some_and(Node::is_null) {
            stringify(&mut self.node, "annotations");
        }
    }
}

fn size(node: &Node) -> usize {
    let entries = node.entries().map(|(key, value)| key.len() + size(value));
    1 + node.raw().len() + node.items().iter().map(size).chain(entries).sum::<usize>()
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |field| match self.metadata(field) {
            Some(value) if self.editor.trail.is_secret(value) => crate::MASK,
            value => value.and_then(Node::text).unwrap_or_default(),
        };
        match shown("namespace") {
            "" => write!(f, "{}/{}", self.kind(), shown("name")),
            namespace => write!(f, "{}/{namespace}/{}", self.kind(), shown("name")),
        }
    }
}

/// The positions of the objects that have or had `id`.
pub fn find(resources: &[Resource], id: Id, schema: &Schema) -> Vec<usize> {
    let has_id =
        |found: &Resource| found.was_named(id.name) && found.ids(schema).any(|it| it == id);
    (0..resources.len()).filter(|&index| has_id(&resources[index])).collect()
}

/// `cause` is the setting that made the objects collide, if one did.
pub fn check_unique(
    resources: &[Resource],
    schema: &Schema,
    cause: Option<&Location>,
) -> Result<()> {
    let mut seen = HashMap::with_capacity(resources.len());
    try_all(resources, |resource| {
        let Some(first) = seen.insert(resource.id(schema), resource) else { return Ok(()) };
        let place = |resource: &Resource| match resource.listed_at.last() {
            Some(entry) => format!("{} (through {entry})", resource.node.location),
            None => resource.node.location.to_string(),
        };
        Err(Diagnostic::error(format!("there are two of {resource}"))
            .at(cause.unwrap_or(&resource.node.location).clone())
            .detail(format!("One comes from {}, the other from {}.", place(first), place(resource)))
            .help("Remove or rename one of them.")
            .into())
    })
}

/// Makes every label or annotation the text that it was written as, and drops an empty set.
pub fn stringify(object: &mut Node, field: &str) {
    let Some(pairs) = object.at(&["metadata", field]) else { return };
    let text = |value: &Node| Node::scalar(new_string(value.raw()), value.location.clone());
    let last_of_each: IndexMap<_, _> =
        pairs.as_mapping().unwrap_or_default().iter().map(|it| (&it.key.text, it)).collect();
    let entries: Vec<_> = last_of_each
        .values()
        .map(|it| Entry { key: it.key.clone(), value: text(&it.value) })
        .collect();
    let location = pairs.location.clone();
    if !entries.is_empty() {
        object.set_at(&["metadata", field], Node::mapping(entries, location));
    } else if let Some(metadata) = object.get_mut("metadata") {
        metadata.remove(field);
    }
}
