//! JSON or YAML inside a string, which a replacement's path can continue into.

use heddle_yaml::{Dialect, Node, Scalar, Style, Typed, Value};

use crate::hash::go_json;
use crate::shape::Settings;
use crate::{Result, problem};

/// The text of `field` after `change` has been applied to the document in it.
pub fn edit(
    field: &Node,
    change: impl FnOnce(&mut Node) -> Result<usize>,
) -> Result<(String, usize)> {
    let text = field.raw();
    let parsed =
        heddle_yaml::parse(text, &field.location.file).ok().and_then(|it| it.into_iter().next());
    let Some(mut document) = parsed.map(|document| document.relocated(&field.location)) else {
        let summary = "a replacement's path goes into this value, which is not JSON or YAML";
        return Err(problem(
            &field.location,
            summary,
            "Correct the path, or make the value a mapping.",
        ));
    };
    let is_json = text.trim_start().starts_with(['{', '[']);
    let is_printable = is_json || marks(text) == marks_in(&document);
    let count = change(&mut document)?;
    if is_json {
        let is_indented = text.contains('\n') && text.contains("  ");
        return Ok((go_json(document.to_json(Dialect::Resource), is_indented), count));
    }
    let mut out = String::new();
    if !is_printable || print(&document, 0, false, &mut out).is_none() {
        let summary = "a replacement inside YAML text with comments, anchors, tags or folded strings is not supported";
        return Err(problem(
            &field.location,
            summary,
            "Remove those from the text, or write it as JSON.",
        ));
    }
    Ok((out.trim().into(), count))
}

/// Where these stand outside values, they are comments, anchors and tags.
fn marks(text: &str) -> usize {
    text.matches(['#', '&', '!']).count()
}

fn marks_in(node: &Node) -> usize {
    let entries = node.entries().map(|(key, value)| marks(key) + marks_in(value));
    marks(node.raw()) + node.items().iter().map(marks_in).chain(entries).sum::<usize>()
}

/// Prints in the order and with the quotes and brackets that were written.
fn print(node: &Node, indent: usize, in_flow: bool, out: &mut String) -> Option<()> {
    let flow = in_flow || is_flow(node);
    let separate = |index, out: &mut String| match index {
        0 => {}
        _ if flow => out.push_str(", "),
        _ => new_line(indent, out),
    };
    match &node.value {
        Value::Scalar(scalar) => return print_scalar(scalar, indent, in_flow, out),
        Value::Sequence(items) => {
            out.extend(flow.then_some('['));
            for (index, item) in items.iter().enumerate() {
                separate(index, out);
                out.push_str(if flow {
                    ""
                } else if is_nothing(item) {
                    "-"
                } else {
                    "- "
                });
                print(item, indent + 2, flow, out)?;
            }
            out.extend(flow.then_some(']'));
        }
        Value::Mapping(entries) => {
            out.extend(flow.then_some('{'));
            for (index, entry) in entries.iter().enumerate() {
                separate(index, out);
                print_scalar(&entry.key, indent, flow, out)?;
                out.push(':');
                let inner = if entry.value.as_sequence().is_some() { indent } else { indent + 2 };
                if !flow && entry.value.as_scalar().is_none() && !is_flow(&entry.value) {
                    new_line(inner, out);
                } else if flow || !is_nothing(&entry.value) {
                    out.push(' ');
                }
                print(&entry.value, inner, flow, out)?;
            }
            out.extend(flow.then_some('}'));
        }
    }
    Some(())
}

fn is_flow(node: &Node) -> bool {
    node.flow || node.items().is_empty() && node.entries().next().is_none()
}

fn is_nothing(node: &Node) -> bool {
    node.is_null() && node.raw().is_empty()
}

fn new_line(indent: usize, out: &mut String) {
    out.extend((!out.ends_with('\n')).then_some('\n'));
    out.push_str(&" ".repeat(indent));
}

fn print_scalar(scalar: &Scalar, indent: usize, in_flow: bool, out: &mut String) -> Option<()> {
    let text = &*scalar.text;
    let is_unprintable = |it: char| it != '\n' && it.is_control() || it > '\u{fffd}';
    let is_block =
        scalar.style == Style::Literal || text.contains('\n') && !crate::edit::is_quoted(scalar);
    if scalar.style == Style::Folded || text.contains(is_unprintable) {
        return None;
    }
    let is_string = matches!(
        Typed::of_plain(text, Dialect::Resource),
        Typed::String(std::borrow::Cow::Borrowed(_))
    );
    let is_syntax = heddle_yaml::looks_like_syntax(text)
        || in_flow && (text.is_empty() || text.contains([',', '?', '[', ']', '{', '}', ':']));
    if is_block {
        if in_flow
            || text.is_empty()
            || text.starts_with([' ', '\n'])
            || text.ends_with("\n\n")
            || text.ends_with(' ')
            || text.contains(" \n")
        {
            return None;
        }
        out.push_str(if text.ends_with('\n') { "|" } else { "|-" });
        for line in text.split('\n') {
            out.extend(["\n", &" ".repeat(if line.is_empty() { 0 } else { indent }), line]);
        }
    } else if scalar.style == Style::DoubleQuoted || scalar.style == Style::Text && !is_string {
        out.push_str(&serde_json::Value::from(text).to_string());
    } else if scalar.style == Style::SingleQuoted || is_syntax {
        out.extend(["'", &Some(text).filter(|it| !it.contains('\n'))?.replace('\'', "''"), "'"]);
    } else {
        out.push_str(text);
    }
    Some(())
}
