use super::{Diagram, Emphasis, Part};
use crate::escape::visible;

impl Diagram {
    pub fn dot(&self) -> String {
        let mut lines = vec![
            format!("digraph \"{}\" {{", escaped(&self.title)),
            "  graph [rankdir=LR, fontname=Helvetica, labeljust=l, style=rounded]".to_owned(),
            "  node [shape=box, style=rounded, fontname=Helvetica]".to_owned(),
            "  edge [fontname=Helvetica, fontsize=10]".to_owned(),
        ];
        for (depth, part) in self.parts() {
            let text = match part {
                Part::Open(index, group) => {
                    format!("subgraph cluster_{index} {{ label=\"{}\"", escaped(&group.label))
                }
                Part::Node(index, node) => {
                    let gap = if node.sub_label.is_empty() { "" } else { "\\n" };
                    let (label, sub_label) = (escaped(&node.label), escaped(&node.sub_label));
                    format!("n{index} [label=\"{label}{gap}{sub_label}\"{}]", style(node.emphasis))
                }
                Part::Close => "}".to_owned(),
            };
            lines.push("  ".repeat(depth) + &text);
        }
        for edge in &self.edges {
            let label = edge.label.iter().map(|label| format!(" [label=\"{}\"]", escaped(label)));
            let dashed = if edge.dashed { " [style=dashed]" } else { "" };
            let label: String = label.collect();
            lines.push(format!("  n{} -> n{}{label}{dashed}", edge.from.0, edge.to.0));
        }
        lines.join("\n") + "\n}\n"
    }
}

fn style(emphasis: Emphasis) -> String {
    let border = emphasis.border();
    match emphasis {
        Emphasis::Normal => String::new(),
        Emphasis::Muted => {
            format!(", color=\"{border}\", fontcolor=\"{border}\", style=\"rounded,dashed\"")
        }
        Emphasis::Strong | Emphasis::Danger => format!(", color=\"{border}\", penwidth=2"),
    }
}

/// Graphviz reads entities in plain labels too.
fn escaped(text: &str) -> String {
    visible(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
