//! Replacements copy a field of one object into fields of others.

use heddle_yaml::{Dialect, Node, Scalar, Style, Typed, Value};

use super::embedded;
use crate::edit::Editor;
use crate::fields::{Kinds, expect_scalar};
use crate::files::Place;
use crate::language::REPLACEMENT;
use crate::layer::{Layer, Run};
use crate::path::{Copied, Path};
use crate::resource::{Id, Resource, group_and_version, or_default};
use crate::select::Selector;
use crate::shape::{Mode, Settings};
use crate::{Result, problem};

impl Run<'_> {
    pub(super) fn replacements(
        &mut self,
        place: &Place,
        entries: &[Node],
        layer: &mut Layer,
    ) -> Result<()> {
        for entry in entries {
            let Some(path) = entry.given("path") else {
                replace(entry, &mut layer.resources)?;
                continue;
            };
            if entry.get("source").or(entry.given("targets")).is_some() {
                let summary = "a replacement with `path` cannot have `source` or `targets`";
                return Err(problem(&entry.location, summary, "Make them two entries."));
            }
            let file = self.text(place, path)?.settings()?;
            for replacement in file.as_sequence().unwrap_or(std::slice::from_ref(&file)) {
                replace(&REPLACEMENT.read(replacement, Mode::Lenient)?, &mut layer.resources)?;
            }
        }
        Ok(())
    }
}

/// Here the current namespace counts as it is written, even if it is empty.
fn ids(resource: &Resource) -> impl Iterator<Item = Id<'_>> {
    let (group, version) = group_and_version(resource.node.str("apiVersion"));
    let (name, kind, namespace) = (resource.name(), resource.kind(), resource.namespace());
    resource.earlier_ids().chain([Id { name, kind, namespace, group, version }])
}

fn replace(replacement: &Node, resources: &mut [Resource]) -> Result<()> {
    let value = match (
        replacement.get("source"),
        replacement.get("sourceValue"),
        replacement.given("targets"),
    ) {
        (Some(source), None, Some(_)) => read_source(source, resources)?,
        (None, Some(value), Some(_)) => Copied {
            node: Node::plain(value.raw(), value.location.clone()),
            causes: Vec::new(),
            is_secret: false,
        },
        _ => {
            let summary = "a replacement needs `targets`, and either `source` or `sourceValue`";
            return Err(problem(&replacement.location, summary, "Add what is missing."));
        }
    };
    for target in replacement.list("targets") {
        let missing = || {
            problem(
                &target.location,
                "this target has no `select`",
                "Say which objects it changes.",
            )
        };
        let select = Selector::new(target.get("select").ok_or_else(missing)?)?;
        let rejects =
            target.list("reject").iter().map(Selector::new).collect::<Result<Vec<_>>>()?;
        let paths = match target.list("fieldPaths") {
            [] => vec![Path::read(None, target)?],
            paths => {
                paths.iter().map(|path| Path::read(Some(path), target)).collect::<Result<_>>()?
            }
        };
        for resource in resources.iter_mut() {
            if is_selected(resource, &select, &rejects)? {
                paths
                    .iter()
                    .try_for_each(|path| write(&value, path, target.get("options"), resource))?;
            }
        }
    }
    Ok(())
}

/// A `reject` that gives both an id and labels rejects on either.
fn is_selected(resource: &Resource, select: &Selector, rejects: &[Selector]) -> Result<bool> {
    if !select.matches_metadata(resource)? || !ids(resource).any(|id| select.matches_id(id)) {
        return Ok(false);
    }
    for reject in rejects {
        if reject.tests_metadata() && reject.matches_metadata(resource)?
            || reject.tests_id() && ids(resource).any(|id| reject.matches_id(id))
        {
            return Ok(false);
        }
    }
    Ok(true)
}

fn delimiter(options: Option<&Node>) -> Option<(&str, i64)> {
    Some((options?.given("delimiter")?.raw(), options?.number("index")))
}

fn read_source(source: &Node, resources: &[Resource]) -> Result<Copied> {
    let (kinds, name, namespace) =
        (Kinds::read(source), source.str("name"), source.str("namespace"));
    let is_wanted = |id: Id| {
        (name.is_empty() || name == id.name)
            && (namespace.is_empty() || namespace == or_default(id.namespace))
            && kinds.include_id(id)
    };
    let mut found = resources.iter().filter(|resource| ids(resource).any(is_wanted));
    let resource = match (found.next(), found.next()) {
        (Some(resource), None) => resource,
        (Some(first), Some(second)) => {
            let summary = format!("this source could mean {first} or {second}");
            return Err(problem(&source.location, summary, "Narrow it to one object."));
        }
        _ => {
            return Err(problem(
                &source.location,
                "no object matches this source",
                "Check its kind, name and namespace.",
            ));
        }
    };
    let path = Path::read(source.given("fieldPath"), source)?;
    let has_value = |node: &&Node| {
        node.text().is_some() || !node.items().is_empty() || node.entries().next().is_some()
    };
    let node =
        path.get(&resource.node).filter(has_value).ok_or_else(|| path.missing_in(resource))?;
    let mut value = Copied::new(resource, &path, node);
    value.causes.push(path.at.clone());
    if let Some((delimiter, index)) = delimiter(source.get("options")) {
        let part = usize::try_from(index)
            .ok()
            .and_then(|index| expect_scalar(node).ok()?.split(delimiter).nth(index));
        let summary = format!("the value at {} has no part {index}", node.location);
        let part = part
            .ok_or_else(|| problem(&source.location, summary, "Check `delimiter` and `index`."))?;
        let style = node.as_scalar().map_or(Style::Text, |scalar| {
            if is_string(scalar) { Style::Text } else { scalar.style }
        });
        value.node = Node::scalar(Scalar::new(part, style), node.location.clone());
    }
    // A copy is not linked to the labels that it was made from.
    value.node.walk_mut(&mut |node| {
        if let Value::Scalar(scalar) = &mut node.value {
            scalar.text = String::from(&*scalar.text).into();
        }
    });
    Ok(value)
}

fn write(
    value: &Copied,
    path: &Path,
    options: Option<&Node>,
    resource: &mut Resource,
) -> Result<()> {
    let blank = options.filter(|it| it.flag("create")).map(|_| match value.node.as_scalar() {
        Some(_) => Node::scalar(Scalar::new("", Style::Untagged), path.at.clone()),
        None => Node::mapping(Vec::new(), path.at.clone()),
    });
    let Resource { node, editor, .. } = resource;
    let count = match path.split_at_scalar(node) {
        // kustomize writes into a copy of the null, and drops the copy.
        Some((text, _)) if text.is_null() && !text.raw().is_empty() && blank.is_some() => 1,
        Some((text, rest)) => {
            let (new, count) = embedded::edit(text, |document| {
                rest.visit(document, blank.as_ref(), &mut |field| {
                    set(field, value, None, &rest, &mut Editor::default())
                })
            })?;
            editor.admit_bytes(new.len().saturating_sub(text.raw().len()), &path.at)?;
            let here = text.location.clone();
            value.record(editor, &here, &path.at);
            editor.assign(text, &new, Style::Text, &here);
            count
        }
        None => path.visit(node, blank.as_ref(), &mut |field| {
            set(field, value, delimiter(options), path, editor)
        })?,
    };
    editor.commit(node);
    if count == 0 { Err(path.missing_in(resource)) } else { Ok(()) }
}

fn is_string(scalar: &Scalar) -> bool {
    matches!(scalar.typed(Dialect::Resource), Typed::String(_))
}

/// A scalar takes only the text of the value, and keeps its own type.
fn set(
    field: &mut Node,
    value: &Copied,
    delimiter: Option<(&str, i64)>,
    path: &Path,
    editor: &mut Editor,
) -> Result<()> {
    let at = &value.node.location;
    editor.admit(&value.node, path.steps.len(), &path.at)?;
    value.record(editor, at, &path.at);
    let mut text = value.node.raw().to_owned();
    if let Some((delimiter, index)) = delimiter {
        let mut parts: Vec<_> = expect_scalar(field)?.split(delimiter).collect();
        match usize::try_from(index) {
            Err(_) => parts.insert(0, &text),
            Ok(index) if index >= parts.len() => parts.push(&text),
            Ok(index) => parts[index] = &text,
        }
        text = parts.join(delimiter);
        editor.trail.inherit(at, &field.location);
    }
    let Some(old) = field.as_scalar() else {
        *field = value.node.clone();
        return Ok(());
    };

    let is_annotation = path.steps.starts_with(&["metadata".into(), "annotations".into()]);
    let style = match old.style {
        Style::Untagged => Style::Untagged,
        _ if is_string(old) || is_annotation => Style::Text,
        _ => Style::Plain,
    };
    let expected = match (old.typed(Dialect::Resource), Typed::of_plain(&text, Dialect::Resource)) {
        _ if style == Style::Untagged || is_string(old) => None,
        (Typed::Null, Typed::Null) | (Typed::Bool(_), Typed::Bool(_)) => None,
        (Typed::Int(_) | Typed::Float(_), Typed::Int(_) | Typed::Float(_))
            if old.text.contains('.') =>
        {
            None
        }
        (Typed::Int(_) | Typed::Float(_), Typed::Int(_)) if !text.contains('.') => None,
        (Typed::Null, _) => Some("null"),
        (Typed::Bool(_), _) => Some("true or false"),
        _ => Some("a number"),
    };
    let failure = expected.map(|expected| {
        let summary =
            format!("{} must stay {expected}, and the value at {at} is not", path.steps.join("."));
        problem(&path.at, summary, format!("Make the value at {} a quoted string.", field.location))
    });
    editor.assign(field, &text, style, at);
    match failure {
        // Annotations become text in the end, so only a JSON patch before then trips over it.
        Some(failure) if is_annotation => editor.note_mistyped(field, failure),
        Some(failure) => return Err(failure),
        None => {}
    }
    Ok(())
}
