//! Decides where everything in a diagram goes.

use graphlay::{Effort, GraphBuilder, LayoutOptions, Point, Rect, Size};
use unicode_width::UnicodeWidthStr;

use super::{Diagram, GroupId, Node, columns};
use crate::escape::visible;

/// Labels are set in a monospaced font, so that their width is known without measuring.
pub const LABEL_SIZE: f64 = 13.0;
pub const SMALL_SIZE: f64 = 11.0;
const GLYPH_WIDTH: f64 = 0.61;

/// The most boxes and edge segments that are laid out in layers, whose cost grows steeply.
const LAYERED_LIMIT: usize = 700;
/// Above this many, less is done to untangle the edges.
const CAREFUL_LIMIT: usize = 200;

/// Indexed like the diagram's own lists.
pub struct Layout {
    /// Empty if groups are not drawn.
    pub groups: Vec<Rect>,
    pub nodes: Vec<Rect>,
    pub edges: Vec<Route>,
}

pub struct Route {
    pub points: Vec<Point>,
    pub label: Option<Point>,
}

pub fn text_width(text: &str, size: f64) -> f64 {
    (visible(text).width() as f64 * size * GLYPH_WIDTH).ceil()
}

pub fn node_size(node: &Node) -> Size {
    let text = text_width(&node.label, LABEL_SIZE).max(text_width(&node.sub_label, SMALL_SIZE));
    Size::new(text + 28.0, if node.sub_label.is_empty() { 34.0 } else { 48.0 })
}

pub fn label_size(label: &str) -> Size {
    Size::new(text_width(label, SMALL_SIZE) + 8.0, 16.0)
}

pub fn of(diagram: &Diagram) -> Layout {
    let waves = columns::waves(diagram);
    let spans =
        diagram.edges.iter().map(|edge| waves[edge.from.0].abs_diff(waves[edge.to.0]).max(1));
    let size = diagram.groups.len() + diagram.nodes.len() + spans.sum::<usize>();
    let effort = if size <= CAREFUL_LIMIT { Effort::Balanced } else { Effort::Fast };
    (size <= LAYERED_LIMIT)
        .then(|| layered(diagram, effort))
        .flatten()
        .unwrap_or_else(|| columns::layout(diagram, &waves))
}

fn layered(diagram: &Diagram, effort: Effort) -> Option<Layout> {
    let id = |index: usize| graphlay::NodeId(index as u32);
    let boxed = |size, group: Option<GroupId>| graphlay::Node {
        size,
        parent: group.map(|group| id(group.0)),
        ..graphlay::Node::default()
    };
    let mut graph = GraphBuilder::new();
    for group in &diagram.groups {
        let size = Size::new(text_width(&group.label, SMALL_SIZE) + 28.0, 34.0);
        graph.add_node(boxed(size, group.parent));
    }
    for node in &diagram.nodes {
        graph.add_node(boxed(node_size(node), node.group));
    }
    let first_node = diagram.groups.len();
    for edge in &diagram.edges {
        graph.add_edge(graphlay::Edge {
            label_size: edge.label.as_deref().map(label_size),
            ..graphlay::Edge::new(id(first_node + edge.from.0), id(first_node + edge.to.0))
        });
    }
    let mut options = LayoutOptions { effort, ..LayoutOptions::layered_default() };
    options.spacing.node_gap = 22.0;
    options.spacing.dummy_gap = 16.0;
    options.spacing.isolated_gap = 22.0;
    options.spacing.isolated_max_columns = 4;
    options.spacing.compound_padding = 16.0;
    options.spacing.compound_header = 16.0;
    let drawing = graphlay::layout(&graph.build(), &options).ok()?;

    let mut groups: Vec<_> =
        drawing.nodes.iter().map(|node| Rect::from_center(node.center, node.size)).collect();
    let nodes = groups.split_off(first_node);
    let edges = (drawing.edges.into_iter())
        .map(|route| Route { points: route.points, label: route.label_anchor });
    let edges: Vec<_> = edges.collect();
    // A picture that lacks an edge would mislead.
    edges.iter().all(|route| route.points.len() > 1).then_some(Layout { groups, nodes, edges })
}
