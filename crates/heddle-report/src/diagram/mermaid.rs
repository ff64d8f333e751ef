use super::{Diagram, Emphasis, Part};
use crate::escape::visible;

impl Diagram {
    pub fn mermaid(&self) -> String {
        let mut lines = vec!["flowchart LR".to_owned()];
        for (depth, part) in self.parts() {
            let text = match part {
                Part::Open(index, group) => {
                    format!("subgraph g{index}[\"{}\"]", escaped(&group.label))
                }
                Part::Node(index, node) => {
                    let sub_label = match node.sub_label.as_str() {
                        "" => String::new(),
                        text => format!("<br>{}", escaped(text)),
                    };
                    let class = match node.emphasis {
                        Emphasis::Normal => String::new(),
                        marked => format!(":::{}", marked.name()),
                    };
                    format!("n{index}(\"{}{sub_label}\"){class}", escaped(&node.label))
                }
                Part::Close => "end".to_owned(),
            };
            lines.push("  ".repeat(depth) + &text);
        }
        for edge in &self.edges {
            let arrow = if edge.dashed { "-.->" } else { "-->" };
            let label: String =
                edge.label.iter().map(|l| format!("|\"{}\"|", escaped(l))).collect();
            lines.push(format!("  n{} {arrow}{label} n{}", edge.from.0, edge.to.0));
        }
        for emphasis in Emphasis::MARKED {
            if self.nodes.iter().any(|node| node.emphasis == emphasis) {
                let stroke = match emphasis {
                    Emphasis::Muted => "stroke-dasharray:4 3",
                    _ => "stroke-width:2px",
                };
                let (name, border) = (emphasis.name(), emphasis.border());
                lines.push(format!("  classDef {name} stroke:{border},{stroke}"));
            }
        }
        lines.join("\n") + "\n"
    }
}

/// A label may hold HTML and Markdown, so all but plain characters are written as entity codes.
fn escaped(text: &str) -> String {
    if text.is_empty() {
        return " ".to_owned();
    }
    let entity = |character: char| match character {
        '/' | '.' | ',' | '-' => character.to_string(),
        _ if character.is_ascii_punctuation() => format!("#{};", u32::from(character)),
        _ => character.to_string(),
    };
    visible(text).chars().map(entity).collect()
}
