//! `vars`: `$(NAME)` in certain fields becomes a field of another object.

use std::collections::HashMap;

use heddle_yaml::{Dialect, Node, Scalar, Style, Typed};

use crate::edit::Editor;
use crate::layer::Layer;
use crate::path::{Copied, Path};
use crate::resource::{Id, group_and_version};
use crate::schema::Schema;
use crate::shape::Settings;
use crate::{Result, problem, try_all};

pub fn declare(var: Node, vars: &mut Vec<Node>) -> Result<()> {
    if let Some(first) = vars.iter().find(|known| known.str("name") == var.str("name")) {
        let summary = format!("the var {} is declared twice", var.str("name"));
        return Err(problem(
            &var.location,
            summary,
            format!("Rename this one or the one at {}.", first.location),
        ));
    }
    vars.push(var);
    Ok(())
}

/// Ties each var to its object now, while the object has the name that the var knows.
pub fn bind(vars: &[Node], layer: &mut Layer, schema: &Schema) -> Result<()> {
    try_all(vars, |var| {
        let object = var.get("objref").unwrap_or(var);
        let (group, version) = match group_and_version(object.str("apiVersion")) {
            ("", "") => (object.str("group"), object.str("version")),
            ("", version) => (object.str("group"), version),
            both => both,
        };
        let [name, kind, namespace] = ["name", "kind", "namespace"].map(|key| object.str(key));
        let is_wanted = |id: Id| {
            let namespace = if namespace.is_empty() { id.namespace } else { namespace };
            id == Id { name, kind, namespace, group, version }
        };
        let mut found = layer
            .resources
            .iter_mut()
            .filter(|it| it.was_named(name) && it.ids(schema).any(is_wanted));
        match (found.next(), found.next()) {
            (Some(first), Some(second)) => {
                let summary = format!("this var could mean {first} or {second}");
                return Err(problem(&var.location, summary, "Add `namespace` to `objref`."));
            }
            (Some(resource), None) => resource.vars.push(var.str("name").into()),
            _ => {}
        }
        declare(var.clone(), &mut layer.vars)
    })
}

struct Value<'a> {
    copied: Copied,
    declaration: &'a Node,
}

pub fn substitute(layer: &mut Layer) -> Result<()> {
    let mut values = HashMap::new();
    try_all(&layer.vars, |var| {
        let name = var.str("name");
        let Some(source) = layer.resources.iter().find(|it| it.vars.iter().any(|var| var == name))
        else {
            let summary = format!("the var {name} names an object that is not in the build");
            return Err(problem(
                &var.location,
                summary,
                "Check the apiVersion, kind and name under `objref`.",
            ));
        };
        let mut path = Path::read(var.get("fieldref").and_then(|it| it.given("fieldPath")), var)?;
        path.steps =
            path.steps.iter().flat_map(|step| split_index(step)).map(String::from).collect();
        let node = path.get(&source.node).ok_or_else(|| path.missing_in(source))?;
        values.insert(
            name,
            Value {
                copied: Copied::new(source, &path, &source.editor.as_meant(node)),
                declaration: var,
            },
        );
        Ok(())
    })?;
    if values.is_empty() {
        return Ok(());
    }
    for resource in &mut layer.resources {
        for spec in layer.config.section("varReference") {
            spec.apply(resource, None, &mut |field, editor| {
                if let Some(item) = field.items().iter().find(|item| !is_string(item)) {
                    let summary = "with `vars`, this list may hold only strings";
                    return Err(problem(&item.location, summary, "Put the value in quotes."));
                }
                expand(field, &values, editor)?;
                field
                    .as_sequence_mut()
                    .into_iter()
                    .flatten()
                    .try_for_each(|item| expand(item, &values, editor))?;
                field
                    .as_mapping_mut()
                    .into_iter()
                    .flatten()
                    .try_for_each(|entry| expand(&mut entry.value, &values, editor))
            })?;
        }
    }
    Ok(())
}

/// In a var's path, `ports[0]` is two steps.
fn split_index(step: &str) -> Vec<&str> {
    let parts = step.strip_suffix(']').and_then(|step| step.rsplit_once('['));
    parts
        .filter(|(_, index)| index.parse::<usize>().is_ok())
        .map_or(vec![step], |parts| vec![parts.0, parts.1])
}

fn is_string(node: &Node) -> bool {
    node.as_scalar().is_some_and(|scalar| scalar.style == Style::Untagged)
        || matches!(
            node.typed(Dialect::Resource),
            Some(Typed::String(std::borrow::Cow::Borrowed(_)))
        )
}

/// A var reads a number as a decimal, so `010` is ten, and prints it as Go does.
fn spelled(source: &Node, typed: Typed) -> Result<String> {
    match (&typed, source.raw().parse::<i64>(), source.raw().parse::<f64>()) {
        (Typed::Bool(_), ..) => Ok(typed.to_string()),
        (_, Ok(whole), _) => Ok(whole.to_string()),
        (_, _, Ok(0.0)) => Ok("0".into()),
        (_, _, Ok(number)) => Ok(Typed::Float(number).to_string()),
        _ => Err(problem(&source.location, "a var cannot read this number", "Use decimal digits.")),
    }
}

fn expand(field: &mut Node, values: &HashMap<&str, Value>, editor: &mut Editor) -> Result<()> {
    let is_untagged = field.as_scalar().is_some_and(|scalar| scalar.style == Style::Untagged);
    let may_use_vars = is_string(field) && field.raw().contains('$');
    if !is_untagged && !may_use_vars {
        return Ok(());
    }
    let (mut text, mut style, mut rest) = (String::new(), Style::Text, field.raw());
    while let Some((before, after)) = rest.split_once('$') {
        text.push_str(before);
        let Some((name, after)) = after.strip_prefix('(').and_then(|it| it.split_once(')')) else {
            text.push('$');
            rest = after.strip_prefix('$').unwrap_or(after);
            continue;
        };
        rest = after;
        let Some(value) = values.get(name).filter(|value| value.copied.node.as_scalar().is_some())
        else {
            text.extend(["$(", name, ")"]);
            continue;
        };
        let source = &value.copied.node;
        editor.admit(source, 0, &value.declaration.location)?;
        value.copied.record(editor, &field.location, &value.declaration.location);
        match source.typed(Dialect::Resource) {
            Some(typed @ (Typed::Bool(_) | Typed::Int(_) | Typed::Float(_)))
                if !is_string(source) =>
            {
                text.push_str(&spelled(source, typed)?);
                if field.raw().len() == name.len() + "$()".len() {
                    style = Style::Plain;
                }
            }
            _ => text.push_str(source.raw()),
        }
    }
    text.push_str(rest);
    let expanded = Node::scalar(Scalar::new(text, style), field.location.clone());
    editor.overwrite(field, expanded);
    Ok(())
}
