//! Every write to a property passes through here, and is recorded with its cause.

use std::mem::take;
use std::sync::Arc;

use heddle_source::Diagnostic;

use super::{At, Run, Solver};
use crate::catalog::{Leaf, Properties, Property, Repeat};
use crate::expression::{Expr, Scope};
use crate::graph::Write;
use crate::intent::{Setting, conflict};
use crate::value::NULL;
use crate::{Cause, PropertyOperator, PropertyPath, Segment, Value};

impl<'a> Solver<'a> {
    pub(super) fn value(&self, at: At, path: &PropertyPath) -> &Value {
        self.resources[at].properties.at(&path.0)
    }

    /// False where a list lacks the item that the path leads through.
    pub(super) fn put(&mut self, at: At, path: &PropertyPath, value: Value, cause: &Cause) -> bool {
        let resource = &mut self.resources[at];
        let Some(slot) = resource.properties.at_mut(&path.0) else { return false };
        *slot = value.clone();
        resource.writes.push(Write {
            path: path.clone(),
            value,
            adds: false,
            cause: cause.clone(),
        });
        true
    }

    /// The last write that gave `path` a value. None did, for a default.
    pub(super) fn cause_of(&self, at: At, path: &PropertyPath) -> Option<&Cause> {
        let mut writes = self.resources[at].writes.iter();
        let covers = |it: &&Write| !self.part_of(at, &it.path, &it.value, it.adds, path).is_null();
        writes.rfind(covers).map(|write| &write.cause)
    }

    pub(super) fn is_given(&self, at: At, path: &PropertyPath) -> bool {
        self.given_at(at, path).any(|value| !value.is_null())
    }

    /// What each of the user's settings says of `path`.
    fn given_at<'s>(&'s self, at: At, path: &'s PropertyPath) -> impl Iterator<Item = &'s Value> {
        let given =
            self.states[at].given.iter().filter(|it| it.operator != PropertyOperator::Remove);
        given.map(move |it| {
            self.part_of(at, &it.path, &it.value, it.operator == PropertyOperator::Add, path)
        })
    }

    /// What a write of `value` to `written` put at `path`. Items that were added to a list are
    /// found by their contents, as their positions are not their own.
    fn part_of<'v>(
        &self,
        at: At,
        written: &PropertyPath,
        value: &'v Value,
        adds: bool,
        path: &PropertyPath,
    ) -> &'v Value {
        match path.0.strip_prefix(&written.0[..]) {
            None => &NULL,
            Some([Segment::Index(_), rest @ ..]) if adds => {
                let item = self.resources[at].properties.at(&path.0[..=written.0.len()]);
                value
                    .items()
                    .iter()
                    .find(|added| includes(item, added))
                    .map_or(&NULL, |it| it.at(rest))
            }
            Some(rest) => value.at(rest),
        }
    }

    pub(super) fn apply_equals(&mut self, at: At) {
        let given = self.states[at].given.clone();
        for setting in given.into_iter().filter(|it| it.operator == PropertyOperator::Equals) {
            self.open_default_lists(at, &setting.path);
            self.apply_or_defer(at, setting);
        }
    }

    /// Lets `ContainerDefinitions[0].Image` be set before the defaults that depend on it.
    fn open_default_lists(&mut self, at: At, path: &PropertyPath) {
        for end in (1..path.0.len()).filter(|end| matches!(path.0[*end], Segment::Index(_))) {
            let default =
                self.states[at].kind.property_at(&path.0[..end]).and_then(|it| it.default.as_ref());
            if let Some(default) = default
                && let Some(slot @ Value::Null) =
                    self.resources[at].properties.at_mut(&path.0[..end])
            {
                *slot = match default {
                    Expr::Literal(default) => default.clone(),
                    _ => Value::list([Value::Map(Arc::default())]),
                };
            }
        }
    }

    fn apply_or_defer(&mut self, at: At, setting: Setting) {
        if !self.has_items_for(at, &setting.path)
            || !self.put(at, &setting.path, setting.value.clone(), &setting.origin.cause)
        {
            self.states[at].late.push(setting);
        }
    }

    pub(super) fn has_items_for(&self, at: At, path: &PropertyPath) -> bool {
        let last_item = path.0.iter().rposition(|segment| matches!(segment, Segment::Index(_)));
        last_item.is_none_or(|end| !self.resources[at].properties.at(&path.0[..=end]).is_null())
    }

    /// Defaults, then the user's `add` and `remove`. It runs before the rules and again after.
    pub(super) fn apply_the_rest(&mut self, at: At) {
        self.fill_defaults(at);
        let edits =
            self.states[at].given.iter().filter(|it| it.operator != PropertyOperator::Equals);
        let edits: Vec<_> = edits.cloned().collect();
        let late = take(&mut self.states[at].late);
        if edits.is_empty() && late.is_empty() {
            return;
        }
        edits.iter().for_each(|edit| self.apply_edit(at, edit));
        late.into_iter().for_each(|setting| self.apply_or_defer(at, setting));
        self.fill_defaults(at);
    }

    fn apply_edit(&mut self, at: At, edit: &Setting) {
        if !self.has_items_for(at, &edit.path) {
            return;
        }
        let key = self.states[at].kind.property_at(&edit.path.0).and_then(|it| it.key.as_ref());
        let old = self.value(at, &edit.path);
        let adds = edit.operator == PropertyOperator::Add;
        let new = if let Value::Map(_) = edit.value {
            let kept = old.entries().filter(|(key, value)| adds || edit.value.get(key) != *value);
            let added = edit.value.entries().filter(|_| adds);
            Value::map(kept.chain(added).map(|(key, value)| (key.clone(), value.clone())))
        } else {
            let items = edit.value.items();
            let is_replaced =
                |it: &Value, by: &Value| key.is_some_and(|key| it.get(key) == by.get(key));
            let stays = |it: &&Value| match adds {
                true => !items.iter().any(|by| is_replaced(it, by) && !includes(it, by)),
                false => !items.iter().any(|gone| includes(it, gone)),
            };
            let added = items
                .iter()
                .filter(|it| adds && !old.items().iter().any(|there| includes(there, it)));
            Value::list(old.items().iter().filter(stays).chain(added).cloned())
        };
        let is_unchanged = new == *old || old.is_null() && !new.is_true();
        let resource = &mut self.resources[at];
        if !is_unchanged && let Some(slot) = resource.properties.at_mut(&edit.path.0) {
            *slot = new;
            let (path, value, cause) =
                (edit.path.clone(), edit.value.clone(), edit.origin.cause.clone());
            resource.writes.push(Write { path, value, adds: true, cause });
        }
    }

    fn fill_defaults(&mut self, at: At) {
        if !self.resources[at].imported {
            self.fill(at, &self.states[at].kind.properties, &mut Vec::new());
        }
    }

    fn fill(&mut self, at: At, fields: &'a Properties, path: &mut Vec<Segment>) {
        let matters =
            |it: &Property| it.default.is_some() || it.keep.is_some() || it.fields().is_some();
        for (name, property) in fields.iter().filter(|(_, property)| matters(property)) {
            let here = self.resources[at].properties.at(path);
            let default = here.get(name).is_null().then(|| self.default(at, name, property, here));
            path.push(Segment::Key(name.clone()));
            if let Some(default) = default.filter(|default| !default.is_null())
                && let Some(slot) = self.resources[at].properties.at_mut(path)
            {
                *slot = default;
            }
            match (property.fields(), self.resources[at].properties.at(path)) {
                (Some(inner), Value::Map(_)) if property.repeat == Repeat::One => {
                    self.fill(at, inner, path)
                }
                (Some(inner), Value::List(items)) => {
                    for index in 0..items.len() {
                        path.push(Segment::Index(index));
                        self.fill(at, inner, path);
                        path.pop();
                    }
                }
                _ => {}
            }
            path.pop();
        }
    }

    fn default(&self, at: At, name: &str, property: &Property, here: &Value) -> Value {
        let default = property.default.as_ref().map(|default| match default {
            Expr::Literal(default) => default.clone(),
            computed => {
                let value =
                    computed.evaluate(&Scope::of(self.id(at)).with("here", here.clone()), self);
                property.coerce(&value, name).unwrap_or_default()
            }
        });
        // Where a resource is placed carries over when it is placed, which not all are.
        let can_carry = !matches!(property.leaf, Leaf::Resource) && default != Some(Value::Null);
        let kept = property.keep.as_ref().filter(|_| can_carry).and_then(|unchanged| {
            let previous = self.previous(at)?;
            let holds = unchanged.iter().all(|other| previous.get(other) == here.get(other));
            Some(previous.get(name).clone()).filter(|kept| holds && !kept.is_null())
        });
        kept.or(default).unwrap_or_default()
    }

    pub(super) fn add_global_tag(&mut self, at: At) {
        let resource = &mut self.resources[at];
        let Some(tag) = &self.intent.tag else { return };
        if resource.imported || !resource.kind.has("Tags") {
            return;
        }
        for (key, value) in [("GLOBAL_KLOTHO_TAG", &**tag), ("RESOURCE_NAME", resource.id.name())] {
            let path = [Segment::Key("Tags".into()), Segment::Key(key.into())];
            if let Some(slot @ Value::Null) = resource.properties.at_mut(&path) {
                *slot = value.into();
            }
        }
    }

    fn may_change(&mut self, at: At, path: &PropertyPath, run: &Run) -> bool {
        let is_internal =
            || self.states[at].kind.properties.get(path.property()).is_some_and(|it| it.internal);
        let may = !self.resources[at].imported || is_internal();
        if !may {
            let (id, property) = (self.id(at), path.property());
            let error = Diagnostic::error(format!("the imported `{id}` cannot be changed"))
                .detail(format!("Its `{property}` would be, as {}.", run.cause.root()))
                .help("Let heddle make it, or wire the two up where it is managed.");
            self.fail(error, run);
        }
        may
    }

    /// A rule's write. It replaces a default, and gives way to the user.
    pub(super) fn set(
        &mut self,
        at: At,
        path: &PropertyPath,
        value: Value,
        clash: Option<String>,
        run: &Run,
    ) {
        let old = self.value(at, path);
        if value.is_null() || clash.is_none() && (*old == value || self.is_given(at, path)) {
            return;
        }
        if let Some(summary) = clash.filter(|_| !old.is_null())
            && let Some(first) = self.cause_of(at, path)
        {
            if !includes(old, &value) {
                self.fail(conflict(summary, first, &run.cause), run);
            }
        } else if self.may_change(at, path, run) {
            self.put(at, path, value, &run.cause);
        }
    }

    /// A rule's contribution to a list or a map.
    pub(super) fn add(&mut self, at: At, path: &PropertyPath, value: Value, run: &Run) {
        if !value.is_true() || !self.may_change(at, path, run) {
            return;
        }
        let property = self.states[at].kind.property_at(&path.0);
        if property.is_some_and(|it| it.repeat == Repeat::Map) {
            for (key, entry) in value.entries() {
                let place = path.then(Segment::Key(key.clone()));
                match self.value(at, &place) {
                    Value::Null => drop(self.put(at, &place, entry.clone(), &run.cause)),
                    old if old == entry || self.is_given(at, &place) => {}
                    _ => self.given_twice(at, &place, key, self.cause_of(at, &place).cloned(), run),
                }
            }
            return;
        }
        for item in value.items() {
            let key = property.and_then(|it| it.key.as_ref());
            let is_rival =
                |other: &Value| key.map_or(other == item, |key| other.get(key) == item.get(key));
            let is_the_users = self.given_at(at, path).flat_map(Value::items).any(is_rival);
            if is_the_users || !self.added.insert((at, path.clone(), item.clone())) {
                continue;
            }
            let mut writes = self.resources[at].writes.iter();
            if let Some(key) = key
                && let Some(rival) = writes.find(|it| it.path == *path && is_rival(&it.value))
            {
                self.given_twice(
                    at,
                    path,
                    &item.get(key).to_string(),
                    Some(rival.cause.clone()),
                    run,
                );
                continue;
            }
            let resource = &mut self.resources[at];
            match resource.properties.at_mut(&path.0) {
                Some(Value::List(items)) => Arc::make_mut(items).push(item.clone()),
                Some(slot) => *slot = Value::list([item.clone()]),
                None => continue,
            }
            resource.writes.push(Write {
                path: path.clone(),
                value: item.clone(),
                adds: true,
                cause: run.cause.clone(),
            });
        }
    }

    fn given_twice(
        &mut self,
        at: At,
        path: &PropertyPath,
        key: &str,
        first: Option<Cause>,
        run: &Run,
    ) {
        let summary =
            format!("`{key}` in `{}` of `{}` would have two values", path.property(), self.id(at));
        let error = conflict(summary, first.as_ref().unwrap_or(&run.cause), &run.cause);
        self.fail(error.help("Rename one of the two resources, or remove one connection."), run);
    }
}

/// Whether `whole` is `part`, perhaps with defaults and contributions added.
pub(super) fn includes(whole: &Value, part: &Value) -> bool {
    match part {
        Value::Map(entries) => entries.iter().all(|(key, value)| includes(whole.get(key), value)),
        Value::List(items) => {
            let in_place =
                items.iter().zip(whole.items()).filter(|(part, whole)| includes(whole, part));
            in_place.count() == items.len()
        }
        _ => whole == part,
    }
}
