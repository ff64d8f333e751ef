//! Strategic merge patches. `merge_lists` has the rules for lists that merge by key.

use std::collections::HashMap;
use std::sync::Arc;

use heddle_source::Location;
use heddle_yaml::{Dialect, Entry, Node, Style, Typed, Value};

use crate::edit::{Editor, new_string};
use crate::resource::{History, Resource};
use crate::schema::{Schema, Type};
use crate::shape::Settings;
use crate::{Removal, Result, problem};

pub const DIRECTIVE: &str = "$patch";

/// What a patch may change of an object's identity.
#[derive(Clone, Copy, Default)]
pub struct Allowed {
    pub name: bool,
    pub kind: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Directive {
    Merge,
    Replace,
    Delete,
}

impl Directive {
    pub fn of(mapping: &Node) -> Result<Self> {
        let Some(value) = mapping.get(DIRECTIVE) else { return Ok(Self::Merge) };
        match value.raw() {
            "merge" => Ok(Self::Merge),
            "replace" => Ok(Self::Replace),
            "delete" => Ok(Self::Delete),
            _ => Err(problem(
                &value.location,
                "unknown `$patch` directive",
                "Use merge, replace or delete.",
            )),
        }
    }
}

/// Says whether the object survives.
pub fn apply(
    patch: &Node,
    allowed: Allowed,
    resource: &mut Resource,
    schema: &Schema,
) -> Result<bool> {
    if allowed.name || allowed.kind {
        resource.remember_id(schema);
    }
    let before = resource.node.clone();
    let mut merger =
        Merger { schema, editor: &mut resource.editor, keys: Vec::new(), is_adding: false };
    let merged = merger.merge(Some(before.clone()), Some(patch), None)?;
    let Some(mut node) = merged.filter(|node| node.entries().next().is_some()) else {
        return Ok(false);
    };
    resource.editor.commit(&mut node);
    let identity: [(&[&str], bool); 4] = [
        (&["apiVersion"], false),
        (&["kind"], allowed.kind),
        (&["metadata", "name"], allowed.name),
        (&["metadata", "namespace"], false),
    ];
    for (keys, _) in identity.into_iter().filter(|(_, may_change)| !may_change) {
        match (before.at(keys).filter(|old| old.text().is_some_and(|it| !it.is_empty())), keys) {
            (Some(old), _) => node.set_at(keys, old.clone()),
            (None, [parents @ .., key]) => drop(node.at_mut(parents).and_then(|it| it.remove(key))),
            _ => {}
        }
    }
    resource.node = node;
    let replaces = |keys| {
        patch
            .at(keys)
            .is_some_and(|it| it.is_null() || matches!(it.str(DIRECTIVE), "replace" | "delete"))
    };
    if replaces(&[]) || replaces(&["metadata"]) || replaces(&["metadata", "annotations"]) {
        resource.history = History::default();
    }
    Ok(true)
}

pub struct Merger<'a> {
    schema: &'a Schema,
    editor: &'a mut Editor,
    /// The way to the value being merged.
    keys: Vec<Arc<str>>,
    /// Whether this is inside a part that the patch adds, where directives apply to the patch itself.
    pub is_adding: bool,
}

impl<'a> Merger<'a> {
    pub fn record_removal(&mut self, by: &Location) {
        let keys = self.keys.iter().map(ToString::to_string).collect();
        self.editor.trail.removals.push(Removal { keys, by: by.clone() });
    }

    /// `None` if the field goes. Parts that the patch leaves out are visited too: they lose their
    /// valueless keys, and their merged lists lose repeated items.
    pub fn merge(
        &mut self,
        old: Option<Node>,
        patch: Option<&Node>,
        known: Option<Type<'a>>,
    ) -> Result<Option<Node>> {
        if let Some(patch) = patch.filter(|patch| patch.is_null()) {
            if old.is_some() {
                self.record_removal(&patch.location);
            }
            return Ok(None);
        }
        let (old, was_null) = match old {
            Some(old) if old.as_scalar().is_some_and(|it| it.style == Style::Untagged) => {
                (Some(old), false)
            }
            Some(old) if old.is_null() && patch.is_none() => {
                return Ok(Some(old).filter(|it| !it.raw().is_empty()));
            }
            Some(old) if old.is_null() => (None, true),
            old => (old, false),
        };
        if let (Some(old), Some(patch)) = (&old, patch)
            && std::mem::discriminant(&old.value) != std::mem::discriminant(&patch.value)
        {
            let summary = format!(
                "the patch has {} for {}, which is {}",
                describe(patch),
                self.keys.join("."),
                describe(old)
            );
            return Err(problem(
                &patch.location,
                summary,
                format!("Compare it with {}.", old.location),
            ));
        }
        let Some(either) = old.as_ref().or(patch) else { return Ok(None) };
        match (&either.value, known.and_then(Type::merge_keys)) {
            (Value::Scalar(_), _) => Ok(self.scalar(old, patch, was_null)),
            (Value::Mapping(_), _) => {
                let known = known
                    .or_else(|| old.iter().chain(patch).find_map(|it| self.schema.type_of(it)));
                self.mapping(old, patch, known)
            }
            (Value::Sequence(_), Some(keys)) => {
                self.list(old, patch, keys, known.and_then(Type::items))
            }
            (Value::Sequence(_), None) => Ok(patch.cloned().or(old)),
        }
    }

    fn scalar(&mut self, old: Option<Node>, patch: Option<&Node>, was_null: bool) -> Option<Node> {
        if let (Some(mut old), Some(patch)) = (old.clone(), patch) {
            self.editor.assign(&mut old, patch.raw(), patch.as_scalar()?.style, &patch.location);
            return Some(old);
        }
        let mut node = old.or_else(|| patch.cloned())?;
        if let Value::Scalar(scalar) = &mut node.value {
            let is_unquoted_string = match scalar.style {
                Style::Plain => {
                    scalar.text.len() <= 3
                        && matches!(scalar.typed(Dialect::Resource), Typed::String(_))
                }
                style => matches!(style, Style::Text | Style::Untagged),
            };
            if was_null && scalar.style != Style::Plain {
                scalar.style = Style::Text;
            } else if is_unquoted_string && !was_null {
                // From here on, `on` counts as quoted, and a number that a replacement created is text.
                if new_string(&scalar.text).style == Style::DoubleQuoted {
                    scalar.style = Style::DoubleQuoted;
                }
            }
        }
        Some(node)
    }

    fn mapping(
        &mut self,
        old: Option<Node>,
        patch: Option<&Node>,
        known: Option<Type<'a>>,
    ) -> Result<Option<Node>> {
        let directive = match patch.map_or(Ok(Directive::Merge), Directive::of) {
            Err(_) if old.is_none() && !self.is_adding => Directive::Merge,
            directive => directive?,
        };
        if let Some(patch) = patch.filter(|_| directive != Directive::Merge && old.is_some()) {
            self.record_removal(&patch.get(DIRECTIVE).unwrap_or(patch).location);
        }
        let adds = old.is_none() || directive == Directive::Replace;
        let mut node = match (directive, old, patch) {
            (Directive::Delete, ..) | (_, None, None) => return Ok(None),
            (Directive::Merge, Some(old), _) | (_, Some(old), None) => old,
            (_, _, Some(patch)) => {
                Node { flow: patch.flow, ..Node::mapping(Vec::new(), patch.location.clone()) }
            }
        };
        if let Some(patch) = patch.filter(|_| node.entries().next().is_none()) {
            node.flow = patch.flow;
        }
        let is_directive = |entry: &Entry| {
            &*entry.key.text == DIRECTIVE && matches!(entry.value.raw(), "merge" | "replace")
        };
        let changes = patch
            .and_then(Node::as_mapping)
            .unwrap_or_default()
            .iter()
            .filter(|it| !is_directive(it));
        let mut unused: HashMap<_, _> =
            changes.clone().rev().map(|entry| (&*entry.key.text, &entry.value)).collect();

        let entries = node.as_mapping_mut().expect("both sides are mappings");
        let mut fields: Vec<_> = (entries.drain(..))
            .map(|Entry { key, value }| (unused.remove(&*key.text), key, Some(value)))
            .collect();
        let added = changes.filter(|entry| unused.contains_key(&*entry.key.text));
        fields.extend(added.map(|entry| (Some(&entry.value), entry.key.clone(), None)));
        if patch.is_some() {
            // Of two writes to one linked label, the later in key order wins.
            fields.sort_by(|a, b| a.1.text.cmp(&b.1.text));
        }
        let was_adding = self.is_adding;
        self.is_adding |= adds;
        for (change, key, old) in fields {
            self.keys.push(key.text.clone());
            let value = self.merge(old, change, known.and_then(|it| it.field(&key.text)))?;
            self.keys.pop();
            entries.extend(value.map(|value| Entry { key, value }));
        }
        self.is_adding = was_adding;
        Ok(Some(node))
    }
}

fn describe(node: &Node) -> &'static str {
    match node.value {
        Value::Scalar(_) => "a single value",
        Value::Sequence(_) => "a list",
        Value::Mapping(_) => "a mapping",
    }
}
