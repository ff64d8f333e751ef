use std::collections::{BTreeMap, BTreeSet};

use heddle_model::StackSummary;

use super::{Diagram, Edge, Emphasis, Node};

/// Arrows run from a stack to those that come after it. A stack that a changed file reaches
/// stands out, and an upstream that is not among `stacks` is muted.
pub fn of_stacks(stacks: &[StackSummary]) -> Diagram {
    let mut diagram = Diagram::new("Stacks");
    let mut nodes = BTreeMap::new();
    for stack in stacks {
        let (emphasis, state) = if stack.removed {
            (Emphasis::Danger, ", removed")
        } else if stack.reasons.iter().any(|reason| reason.file.is_some()) {
            (Emphasis::Strong, ", changed")
        } else {
            (Emphasis::Normal, "")
        };
        let sub_label = format!("{}, wave {}{state}", stack.kind, stack.wave);
        let node = Node { label: stack.id.to_string(), sub_label, emphasis, group: None };
        nodes.insert(&stack.id, diagram.add_node(node));
    }
    for stack in stacks {
        let reads = stack.reads.iter().map(|read| (&read.stack, None));
        let after = stack.after.iter().map(|first| (first, Some("then")));
        let candidates = stack.loose_reads.iter().flat_map(|read| &read.candidates);
        let mut drawn = BTreeSet::from([&stack.id]);
        for (upstream, label) in reads.chain(after).chain(candidates.map(|id| (id, Some("maybe"))))
        {
            if !drawn.insert(upstream) {
                continue;
            }
            let from = *nodes.entry(upstream).or_insert_with(|| {
                let label = upstream.to_string();
                diagram.add_node(Node { label, emphasis: Emphasis::Muted, ..Node::default() })
            });
            let (to, dashed) = (nodes[&stack.id], label.is_some());
            diagram.add_edge(Edge { from, to, label: label.map(str::to_owned), dashed });
        }
    }
    diagram
}
