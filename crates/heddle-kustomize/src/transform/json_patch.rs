//! JSON patches (RFC 6902), with kustomize's departures from it.

use heddle_yaml::{Dialect, Node, Scalar, Style, Typed, Value};

use crate::documents::{Text, through_json};
use crate::resource::{Resource, stringify};
use crate::shape::Settings;
use crate::{Failure, Removal, Result, problem};

pub fn read(text: &Text) -> Result<Vec<Node>> {
    if text.content.starts_with('[')
        && serde_json::from_str::<serde::de::IgnoredAny>(&text.content).is_err()
    {
        let summary = "a patch that starts with `[` must be strict JSON";
        return Err(problem(
            text.start(),
            summary,
            "Quote every key and string, or write a YAML list.",
        ));
    }
    let operations = text.json_or_settings()?.normalized(Dialect::Yaml11);
    match operations.as_sequence() {
        Some(items) if items.iter().all(|item| item.as_mapping().is_some()) => Ok(items.to_vec()),
        _ => Err(problem(
            &operations.location,
            "a JSON patch must be a list of operations",
            "Start each with `- op:`.",
        )),
    }
}

pub fn apply(operations: &[Node], resource: &mut Resource) -> Result<()> {
    if !resource.history.is_empty() && resource.metadata("annotations").is_none_or(Node::is_null) {
        let empty = Node::mapping(Vec::new(), resource.node.location.clone());
        resource.node.set_at(&["metadata", "annotations"], empty);
    }
    resource.editor.check_types(&resource.node)?;
    resource.node = through_json(&resource.node, |_| Style::Text)?;
    resource.editor.forget_hidden_state();
    for operation in operations {
        run(operation, resource)?;
    }
    resource.node.walk_mut(&mut |node| {
        if let Value::Scalar(scalar) = &mut node.value {
            reread(scalar);
        }
    });
    stringify(&mut resource.node, "annotations");
    Ok(())
}

/// The patched object is read back with every number a float, and printed with fresh quoting.
fn reread(scalar: &mut Scalar) {
    match scalar.typed(Dialect::Resource) {
        Typed::Int(value) if value.abs() >= 1_000_000 => {
            scalar.text = Typed::Float(value as f64).to_string().into()
        }
        Typed::String(_) if heddle_yaml::needs_quotes(&scalar.text) => {
            scalar.style = Style::DoubleQuoted
        }
        _ => {}
    }
}

fn pointer(operation: &Node, field: &str) -> Result<Vec<String>> {
    let missing =
        || problem(&operation.location, format!("this operation has no `{field}`"), "Add it.");
    let text = operation.text_at(&[field]).ok_or_else(missing)?;
    Ok(text.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~")).collect())
}

/// The position that `step` names among `count` places. A negative one counts from the end.
fn position(step: &str, count: usize) -> Option<usize> {
    let index: isize = step.parse().ok()?;
    let index = if index < 0 { count.checked_add_signed(index)? } else { index as usize };
    (index < count).then_some(index)
}

fn child<'n>(node: &'n mut Node, step: &str) -> Option<&'n mut Node> {
    match node.as_sequence().map(<[_]>::len) {
        Some(count) => node.as_sequence_mut()?.get_mut(position(step, count)?),
        None => node.get_mut(step),
    }
}

/// The collection that holds the value at `path`, and the last step.
fn parent<'n, 'p>(root: &'n mut Node, path: &'p [String]) -> Option<(&'n mut Node, &'p str)> {
    let (last, steps) = path.split_last()?;
    let node = steps.iter().try_fold(root, |node, step| child(node, step))?;
    node.as_scalar().is_none().then_some((node, last))
}

/// A missing key reads as null.
fn get(root: &mut Node, path: &[String]) -> Option<Node> {
    if path.is_empty() {
        return Some(root.clone());
    }
    let (parent, last) = parent(root, path)?;
    let missing = parent.as_mapping().map(|_| Node::null(parent.location.clone()));
    child(parent, last).cloned().or(missing)
}

fn remove(root: &mut Node, path: &[String]) -> Option<Node> {
    let (parent, last) = parent(root, path)?;
    match parent.as_sequence_mut() {
        Some(items) => Some(items.remove(position(last, items.len())?)),
        None => parent.remove(last),
    }
}

/// Replacing a missing key adds it.
fn put(root: &mut Node, path: &[String], value: Node, inserts: bool) -> Option<()> {
    if path.is_empty() && !inserts && value.as_mapping().is_some() {
        *root = value;
        return Some(());
    }
    let (parent, last) = parent(root, path)?;
    match parent.as_sequence_mut() {
        None => parent.set(last, value),
        Some(items) if inserts && last == "-" => items.push(value),
        Some(items) if inserts => items.insert(position(last, items.len() + 1)?, value),
        Some(items) => {
            let index = position(last, items.len())?;
            items[index] = value;
        }
    }
    Some(())
}

fn run(operation: &Node, resource: &mut Resource) -> Result<()> {
    let (at, path) = (&operation.location, pointer(operation, "path")?);
    let mut value = operation.get("value").cloned().unwrap_or_else(|| Node::null(at.clone()));
    let absent = |field, resource: &Resource| -> Failure {
        let summary = format!(
            "cannot {} {}: {resource} has no such place",
            operation.str("op"),
            operation.str(field)
        );
        problem(at, summary, "Check the path. Everything before its last step must exist.")
    };
    let note_removal = |resource: &mut Resource, path: &[String]| {
        let keys = path.iter().filter(|step| step.parse::<isize>().is_err()).cloned().collect();
        resource.editor.trail.removals.push(Removal { keys, by: at.clone() });
    };
    match operation.str("op") {
        "add" | "replace" => {}
        "remove" => {
            remove(&mut resource.node, &path).ok_or_else(|| absent("path", resource))?;
            note_removal(resource, &path);
            return Ok(());
        }
        "test" => {
            let found = get(&mut resource.node, &path).ok_or_else(|| absent("path", resource))?;
            let summary = format!("the test of {} fails for {resource}", operation.str("path"));
            let failed = || problem(at, summary, "Update the patch to the object's present value.");
            return found.same_value(&value).then_some(()).ok_or_else(failed);
        }
        op @ ("move" | "copy") => {
            let from = pointer(operation, "from")?;
            let take = if op == "move" { remove } else { get };
            value = take(&mut resource.node, &from)
                .filter(|_| !from.is_empty())
                .ok_or_else(|| absent("from", resource))?;
            resource.editor.trail.add_cause(&value.location, at);
            if resource.kind() == "Secret" && matches!(&*from[0], "data" | "stringData") {
                resource.editor.trail.add_secret(&value);
            }
            if op == "move" {
                note_removal(resource, &from);
            }
        }
        _ => {
            return Err(problem(
                at,
                "unknown `op`",
                "Use add, remove, replace, move, copy or test.",
            ));
        }
    }
    resource.editor.admit(&value, path.len(), at)?;
    put(&mut resource.node, &path, value, operation.str("op") != "replace")
        .ok_or_else(|| absent("path", resource))
}
