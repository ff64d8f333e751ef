//! The attributes of a change: a row for each that tells something, and the rest packed.

use std::collections::HashMap;

use heddle_model::{Action, Attribute, MASK};
use heddle_source::Location;
use serde_json::Value as Json;

use crate::diff::{self, Shown, Side};
use crate::line::{Line, Sign, Tone, WIDTH, indented, packed};
use crate::wording::some_of;

/// A longer path does not push the other rows' values to the right.
const ALIGNED_PATH: usize = 36;

pub fn lines(action: Action, attributes: &[Attribute]) -> Vec<Line> {
    let mut attributes: Vec<_> = attributes.iter().collect();
    let repeats_tags = drop_repeated_tags(&mut attributes);
    let (mut rows, mut unknown, mut empty, mut unset) = (vec![], vec![], vec![], vec![]);
    for attribute in attributes {
        let path = &attribute.path;
        // In an update, even an empty value is the news.
        let is_quiet = action != Action::Update
            && !(attribute.secret || attribute.forces_replacement)
            && (action != Action::Replace || attribute.causes.is_empty());
        match (&attribute.before, &attribute.after) {
            (before, _)
                if is_quiet && attribute.unknown && before.as_ref().is_none_or(is_empty) =>
            {
                unknown.push(path.clone());
            }
            _ if !is_quiet || attribute.unknown => rows.push(attribute),
            (None, Some(after)) if is_empty(after) => empty.push(format!("{path} = {after}")),
            (Some(before), None) if is_zero(before) => unset.push(format!("{path} = {before}")),
            _ => rows.push(attribute),
        }
    }
    if action == Action::Replace {
        rows.sort_by_key(|row| (!row.forces_replacement, row.unknown));
    }
    let mut lines = table(&rows);
    if repeats_tags {
        lines.push(Line::signed(Sign::Same).with(Tone::Faint, "tags_all: as tags"));
    }
    for (sign, label, tone, items) in [
        (Sign::Add, "known after apply: ", Tone::Unknown, unknown),
        (Sign::Add, "empty: ", Tone::Faint, empty),
        (Sign::Remove, "empty or off: ", Tone::Faint, unset),
    ] {
        if !items.is_empty() {
            lines.extend(packed(Line::signed(sign).with(tone, label), Tone::Faint, &items));
        }
    }
    lines
}

fn is_empty(value: &Json) -> bool {
    match value {
        Json::String(text) => text.is_empty(),
        Json::Array(items) => items.is_empty(),
        Json::Object(fields) => fields.is_empty(),
        _ => false,
    }
}

/// What providers store for an attribute that was never set.
fn is_zero(value: &Json) -> bool {
    is_empty(value) || *value == false || *value == 0
}

/// The AWS provider repeats each change of `tags` in `tags_all`. Says whether it did so here.
fn drop_repeated_tags(attributes: &mut Vec<&Attribute>) -> bool {
    let under = |name: &str, attribute: &Attribute| {
        let rest = attribute.path.strip_prefix(name)?;
        (rest.is_empty() || rest.starts_with(['.', '['])).then(|| rest.to_owned())
    };
    let all_under = |name| -> HashMap<_, _> {
        attributes.iter().filter_map(|found| Some((under(name, found)?, *found))).collect()
    };
    let (tags, all) = (all_under("tags"), all_under("tags_all"));
    let is_repeated = |(rest, tag): (&String, &&Attribute)| {
        all.get(rest)
            .is_some_and(|twin| **twin == Attribute { path: twin.path.clone(), ..(*tag).clone() })
    };
    let repeats = !tags.is_empty() && tags.iter().all(is_repeated);
    if repeats {
        attributes
            .retain(|row| under("tags_all", row).is_none_or(|rest| !tags.contains_key(&rest)));
    }
    repeats
}

/// A row for each attribute, with the values in one column.
pub fn table(attributes: &[&Attribute]) -> Vec<Line> {
    let widths = attributes.iter().map(|attribute| Line::of(Tone::Plain, &attribute.path).width());
    let column = widths.filter(|width| *width <= ALIGNED_PATH).max().unwrap_or(0);
    attributes.iter().flat_map(|attribute| row(attribute, column)).collect()
}

fn row(attribute: &Attribute, column: usize) -> Vec<Line> {
    let (before, after) = sides(attribute);
    let sign = match (&before, &after) {
        (None, Some(_)) => Sign::Add,
        (Some(_), None) => Sign::Remove,
        _ => Sign::Change,
    };
    let name = Line::signed(sign).with(Tone::Plain, &attribute.path);
    let room = WIDTH.saturating_sub(name.width().max(column) + 3);
    let forces = if attribute.forces_replacement { "  # forces replacement" } else { "" };
    let remarks = Line::of(Tone::Danger, forces).then(causes(&attribute.causes));
    match diff::values(before, after, room) {
        Shown::Inline(value) => {
            vec![name.padded(column).with(Tone::Faint, " = ").then(value).then(remarks)]
        }
        Shown::Block { remark, lines } => {
            let remark = remark.map(|remark| format!(" ({remark})")).unwrap_or_default();
            let first = name.with(Tone::Faint, remark).then(remarks);
            [first].into_iter().chain(indented(lines, 1)).collect()
        }
    }
}

fn sides(attribute: &Attribute) -> (Option<Side<'_>>, Option<Side<'_>>) {
    if attribute.secret {
        let after = match (attribute.unknown, attribute.added) {
            (true, _) => "(secret, known after apply)",
            (false, true) => MASK,
            (false, false) => "(another secret)",
        };
        let before = (!attribute.added).then_some(Side::Withheld(MASK));
        return (before, (!attribute.removed).then_some(Side::Withheld(after)));
    }
    let after = match attribute.unknown {
        true => Some(Side::Withheld("(known after apply)")),
        false => attribute.after.as_ref().map(Side::Known),
    };
    (attribute.before.as_ref().map(Side::Known), after)
}

pub fn causes(locations: &[Location]) -> Line {
    match locations {
        [] => Line::default(),
        _ => Line::of(Tone::Faint, format!("  # {}", some_of(locations, 4))),
    }
}
