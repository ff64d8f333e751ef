//! What `heddle graph` draws for a graph or a constraints file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use heddle_report::diagram::{Diagram, Edge, Emphasis, Node};
use heddle_solver::{Graph, Resource, ResourceId};

/// Whether the file is the solver's, and not one that names a stack.
pub fn is_solver_file(file: &Path) -> bool {
    let Ok(text) = super::solve::read_text(file) else { return false };
    let Ok(documents) = heddle_yaml::parse(&text, "") else {
        return text.lines().any(|line| line.starts_with("constraints:"));
    };
    documents.first().is_some_and(|top| {
        let is_id = |(key, _): (&str, _)| key.parse::<ResourceId>().is_ok();
        top.get("constraints").or(top.get("heddle")).is_some()
            || top.get("resources").is_some_and(|it| it.entries().any(is_id))
    })
}

pub fn diagram(graph: &Graph) -> Diagram {
    let view = graph.architecture();
    let mut diagram = Diagram::new("Architecture");
    let holders: BTreeSet<_> = view.nodes.values().filter_map(|node| node.parent).collect();
    let ends: BTreeSet<_> =
        view.edges.keys().flat_map(|(source, target)| [*source, *target]).collect();
    let depth = |id| std::iter::successors(Some(id), |id| view.nodes[id].parent).count();
    let mut outermost_first: Vec<_> = holders.iter().copied().collect();
    outermost_first.sort_by_key(|id| depth(*id));
    let mut groups = BTreeMap::new();
    for id in outermost_first {
        let node = &view.nodes[id];
        let label = format!("{} ({})", id.name(), node.resource.kind.title);
        groups.insert(id, diagram.add_group(label, node.parent.map(|parent| groups[parent])));
    }
    let mut boxes = BTreeMap::new();
    // An arrow cannot end at a group, so a container with arrows is a box inside its group too.
    for (id, node) in
        view.nodes.iter().filter(|(id, _)| !holders.contains(*id) || ends.contains(*id))
    {
        let group = groups.get(id).or_else(|| groups.get(node.parent?)).copied();
        let emphasis = if node.resource.imported { Emphasis::Muted } else { Emphasis::Normal };
        let (label, sub_label) = labels(graph, node.resource);
        boxes.insert(*id, diagram.add_node(Node { label, sub_label, emphasis, group }));
    }
    for ((source, target), edge) in &view.edges {
        let label = edge.access.as_deref().map(String::from);
        diagram.add_edge(Edge {
            dashed: label.as_deref() == Some("readonly"),
            label,
            ..Edge::new(boxes[source], boxes[target])
        });
    }
    diagram
}

fn labels(graph: &Graph, resource: &Resource) -> (String, String) {
    let imported = if resource.imported { ", imported" } else { "" };
    let method = resource.get("Method").resource().and_then(|id| graph.resources.get(id));
    let label = match method {
        Some(method) => format!("{} {}", method.get("HttpMethod"), resource.get("Route")),
        None => resource.id.name().to_owned(),
    };
    (label, format!("{}{imported}", resource.kind.title))
}
