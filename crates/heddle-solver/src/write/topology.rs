use super::yaml;
use crate::catalog::View;
use crate::{Graph, ResourceId, Value};

fn key(id: &ResourceId) -> String {
    let key = match (id.provider(), id.namespace()) {
        ("aws", "") => format!("{}/{}", id.short_kind(), id.name()),
        (_, "") => format!("{}/{}", id.kind(), id.name()),
        (_, namespace) => format!("{}:{namespace}/{}", id.kind(), id.name()),
    };
    key.to_lowercase()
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
    let mut seen = std::collections::HashSet::new();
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
    let deploys =
        |id: &&ResourceId| graph.resources.get(id).is_some_and(|it| !it.kind.lower.is_empty());
    let entries = graph.resources.values().filter(|it| deploys(&&it.id)).flat_map(|resource| {
        let own = key(&resource.id);
        let mut needs: Vec<_> =
            resource.visible_properties().flat_map(|(_, value)| value.references()).collect();
        needs.sort();
        needs.dedup();
        let needs =
            needs.into_iter().filter(|id| deploys(id) && **id != resource.id && !resource.imported);
        let edges: Vec<_> = needs.map(|id| format!("{own} -> {}", key(id))).collect();
        [own].into_iter().chain(edges).map(|key| (key, Value::Null))
    });
    document(entries)
}
