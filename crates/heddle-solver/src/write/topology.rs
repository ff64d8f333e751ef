use std::collections::{BTreeSet, HashMap, HashSet};

use super::yaml;
use crate::catalog::View;
use crate::{Graph, ResourceId, Value};

fn key(id: &ResourceId) -> String {
    let key = match (id.provider(), id.namespace()) {
        ("aws", "") => format!("{}/{}", id.short_kind(), id.name()),
        (_, "") => format!("{}/{}", id.kind(), id.name()),
        (_, namespace) => format!("{}:{namespace}/{}", id.kind(), id.name()),
    };
    key.to_ascii_lowercase()
}

fn ids(ids: &[&ResourceId]) -> Value {
    Value::list(ids.iter().map(|id| Value::Id((*id).clone())))
}

fn entry<const N: usize>(fields: [(&str, Value); N]) -> Value {
    Value::map(fields.into_iter().filter(|(_, value)| value.is_true()))
}

/// Names that differ only in case would share a key, so the later ones are left out.
fn document(entries: impl Iterator<Item = (String, Value)>) -> String {
    let mut text = "provider: aws\n".to_owned();
    let mut seen = HashSet::new();
    yaml::section(&mut text, "resources", entries.filter(|(key, _)| seen.insert(key.clone())));
    text
}

pub fn dataflow(graph: &Graph) -> String {
    let view = graph.architecture();
    let nodes = view.nodes.iter().map(|(id, node)| {
        let tag = if node.resource.kind.view == View::Parent { "parent" } else { "big" };
        let parent = node.parent.map_or(Value::Null, |parent| key(parent).into());
        (
            key(id),
            entry([("tag", tag.into()), ("parent", parent), ("children", ids(&node.children))]),
        )
    });
    let edges = view.edges.iter().map(|((source, target), edge)| {
        (format!("{} -> {}", key(source), key(target)), entry([("path", ids(&edge.path))]))
    });
    document(nodes.chain(edges))
}

/// Each resource, and each that must exist before it.
pub fn deployment(graph: &Graph) -> String {
    let deployed = || graph.resources.values().filter(|it| !it.kind.lower.is_empty());
    let keys: HashMap<_, _> = deployed().map(|it| (&it.id, key(&it.id))).collect();
    let entries = deployed().flat_map(|resource| {
        let own = &keys[&resource.id];
        let values = resource.visible_properties().filter(|_| !resource.imported);
        let needs = values.flat_map(|(_, value)| value.references()).filter_map(|id| keys.get(id));
        let needs: BTreeSet<_> = needs.filter(|other| *other != own).collect();
        let edges = needs.into_iter().map(move |other| [own, " -> ", other].concat());
        [own.clone()].into_iter().chain(edges).map(|key| (key, Value::Null))
    });
    document(entries)
}
