//! What the reviewer saw of an object, as a value in which an unknown stands for anything.

use std::collections::BTreeSet;

use crate::{Action, Attribute, AttributePath, Change, Step, Value};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Before,
    After,
}

/// What `change` does not mention is as in `current` if the object stays, and null otherwise.
pub(super) fn of(change: &Change, side: Side, current: &Value) -> Value {
    let mut pattern = match change.action {
        Action::Update | Action::Import | Action::Move => current.clone(),
        _ => Value::Null,
    };
    let changed = change.attributes.iter().map(|attribute| (attribute, side));
    for (attribute, side) in changed.chain(change.kept.iter().map(|kept| (kept, Side::After))) {
        if let Ok(path) = attribute.path.parse::<AttributePath>() {
            set(&mut pattern, path.steps(), expected(attribute, side));
        }
    }
    pattern
}

fn expected(attribute: &Attribute, side: Side) -> Value {
    let (shown, is_withheld) = match side {
        Side::Before => (&attribute.before, attribute.secret && !attribute.added),
        Side::After => {
            (&attribute.after, attribute.unknown || attribute.secret && !attribute.removed)
        }
    };
    match shown {
        _ if is_withheld => Value::Unknown,
        Some(value) => value.into(),
        None => Value::Null,
    }
}

fn set(target: &mut Value, steps: &[Step], value: Value) {
    let Some((step, rest)) = steps.split_first() else { return *target = value };
    match (&mut *target, step) {
        (Value::Secret(inner), _) => set(inner, steps, value),
        (Value::Map(fields), Step::Key(key)) => {
            set(fields.entry(key.clone()).or_default(), rest, value)
        }
        (Value::List(items), Step::Index(index)) => {
            // A change set lists items in order, so a far index is not one that heddle wrote.
            let index = (*index).min(items.len() + 1024);
            items.resize(items.len().max(index + 1), Value::Null);
            set(&mut items[index], rest, value);
        }
        _ => {
            *target = match step {
                Step::Key(_) => Value::Map(Default::default()),
                Step::Index(_) => Value::List(Vec::new()),
            };
            set(target, steps, value);
        }
    }
}

/// The places where `value` is not as `pattern` says.
pub(super) fn mismatches(pattern: &Value, value: &Value) -> Vec<AttributePath> {
    let mut found = Vec::new();
    compare(pattern, value, &AttributePath::default(), false, &mut found);
    found
}

/// In a `half_known` block, providers write what is unset now as null and now as a zero value.
fn compare(
    pattern: &Value,
    value: &Value,
    path: &AttributePath,
    half_known: bool,
    found: &mut Vec<AttributePath>,
) {
    let steps: BTreeSet<_> = match (pattern.unmarked(), value.unmarked()) {
        (Value::Unknown, _) => return,
        (Value::Map(a), Value::Map(b)) => {
            a.keys().chain(b.keys()).cloned().map(Step::Key).collect()
        }
        (Value::Map(a), Value::Null) => a.keys().cloned().map(Step::Key).collect(),
        (Value::List(a), Value::List(b)) if pattern.has_unknown() && is_reordered(a, b) => return,
        (Value::List(a), Value::List(b)) => (0..a.len().max(b.len())).map(Step::Index).collect(),
        (a, b) if a == b || is_blank(a, half_known) && is_blank(b, half_known) => return,
        _ => return found.push(path.clone()),
    };
    for step in steps {
        let (part, is_item) = (pattern.get(&step), matches!(step, Step::Index(_)));
        let half_known = half_known || is_item && part.has_unknown();
        compare(part, value.get(&step), &path.then(step.clone()), half_known, found);
    }
}

fn is_blank(value: &Value, zero_too: bool) -> bool {
    match value.unmarked() {
        Value::Null => true,
        Value::List(items) => items.iter().all(|item| is_blank(item, false)),
        Value::Map(fields) => fields.values().all(|field| is_blank(field, false)),
        Value::String(text) => zero_too && text.is_empty(),
        Value::Number(number) => zero_too && number.as_f64() == Some(0.0),
        Value::Bool(flag) => zero_too && !flag,
        _ => false,
    }
}

/// A set is sorted by value, so filling in an unknown may move an item or merge two. The known
/// items keep their order.
fn is_reordered(patterns: &[Value], items: &[Value]) -> bool {
    let fits = |pattern: &Value, item: &Value| {
        let mut found = Vec::new();
        compare(pattern, item, &AttributePath::default(), pattern.has_unknown(), &mut found);
        found.is_empty()
    };
    let patterns: Vec<_> = patterns.iter().filter(|pattern| !is_blank(pattern, false)).collect();
    if items.len() == patterns.len() && patterns.iter().zip(items).all(|(a, b)| fits(a, b)) {
        return true;
    }
    let mut rest = items.iter();
    items.len() <= patterns.len()
        && items.iter().all(|item| patterns.iter().any(|pattern| fits(pattern, item)))
        && patterns.iter().all(|pattern| match pattern.has_unknown() {
            true => items.iter().any(|item| fits(pattern, item)),
            false => rest.any(|item| fits(pattern, item)),
        })
}
