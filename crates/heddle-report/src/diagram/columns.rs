//! The layout for large diagrams: a block of columns for each wave, and straight edges.

use graphlay::{Point, Rect};

use super::layout::{Layout, Route, node_size};
use super::{Diagram, Part};

const ROW_HEIGHT: f64 = 58.0;
const COLUMN_GAP: f64 = 24.0;
const WAVE_GAP: f64 = 160.0;

/// For each node, the length of the longest chain that leads to it. A cycle is cut at its first node.
pub fn waves(diagram: &Diagram) -> Vec<usize> {
    let size = diagram.nodes.len();
    let (mut targets, mut waiting) = (vec![Vec::new(); size], vec![0_usize; size]);
    for edge in &diagram.edges {
        targets[edge.from.0].push(edge.to.0);
        waiting[edge.to.0] += 1;
    }
    let (mut waves, mut placed) = (vec![0; size], vec![false; size]);
    let mut ready: Vec<_> = (0..size).filter(|&node| waiting[node] == 0).collect();
    let mut all = 0..size;
    while let Some(node) = ready.pop().or_else(|| all.next()) {
        if std::mem::replace(&mut placed[node], true) {
            continue;
        }
        for &target in targets[node].iter().filter(|&&target| !placed[target]) {
            waves[target] = waves[target].max(waves[node] + 1);
            waiting[target] -= 1;
            if waiting[target] == 0 {
                ready.push(target);
            }
        }
    }
    waves
}

/// Groups get no box, but their members stay next to each other.
pub fn layout(diagram: &Diagram, waves: &[usize]) -> Layout {
    let mut members = vec![Vec::new(); waves.iter().max().map_or(0, |last| last + 1)];
    for (_, part) in diagram.parts() {
        if let Part::Node(index, node) = part {
            members[waves[index]].push((index, node_size(node)));
        }
    }
    let rows = 40.max(2 * diagram.nodes.len().isqrt());
    let origin = Point::new(0.0, 0.0);
    let mut nodes = vec![Rect { min: origin, max: origin }; diagram.nodes.len()];
    let mut left = 0.0;
    for wave in &members {
        for column in wave.chunks(rows) {
            let width = column.iter().map(|(_, size)| size.width).fold(0.0, f64::max);
            for (row, (index, size)) in column.iter().enumerate() {
                let min = Point::new(left, row as f64 * ROW_HEIGHT);
                nodes[*index] = Rect { min, max: Point::new(left + width, min.y + size.height) };
            }
            left += width + COLUMN_GAP;
        }
        left += WAVE_GAP;
    }
    let edges = diagram.edges.iter().map(|edge| {
        let (from, to) = (nodes[edge.from.0], nodes[edge.to.0]);
        let ends = [Point::new(from.max.x, from.center().y), Point::new(to.min.x, to.center().y)];
        Route { points: ends.to_vec(), label: None }
    });
    Layout { groups: Vec::new(), edges: edges.collect(), nodes }
}
