//! Shows how one value becomes another. Only parts that stay the same are ever left out.

mod document;
mod lines;
mod sequence;

use serde_json::Value as Json;

use crate::line::{Line, Sign, Tone};

const TINY: usize = 24;

#[derive(Clone, Copy)]
pub enum Side<'a> {
    Known(&'a Json),
    /// What stands for a secret or unknown value.
    Withheld(&'static str),
}

pub enum Shown {
    /// It goes on the line of the attribute's name.
    Inline(Line),
    Block {
        remark: Option<&'static str>,
        lines: Vec<Line>,
    },
}

/// `room` is the width that is left on the line of the attribute's name.
pub fn values(before: Option<Side>, after: Option<Side>, room: usize) -> Shown {
    match (before, after) {
        (Some(Side::Known(old)), Some(Side::Known(new))) => known(old, new, room),
        (Some(old), Some(new)) => replaced(old, new, room, None),
        (Some(old), None) => alone(Sign::Remove, old, room),
        (None, Some(new)) => alone(Sign::Add, new, room),
        (None, None) => Shown::Inline(Line::of(Tone::Plain, "null")),
    }
}

fn known(old: &Json, new: &Json, room: usize) -> Shown {
    let block = |remark, lines| Shown::Block { remark, lines };
    match (old, new) {
        (Json::String(old_text), Json::String(new_text)) => {
            if let (Some(old), Some(new)) = (document::parse(old_text), document::parse(new_text)) {
                if old != new {
                    return block(Some("JSON"), document::changed(&old, &new));
                } else if document::compact(old_text) == document::compact(new_text) {
                    return block(Some("JSON, only whitespace changes"), Vec::new());
                }
                let remark = "the same JSON, written differently";
                return block(Some(remark), lines::changed(old_text, new_text));
            }
            let solid = |text: &str| text.replace(char::is_whitespace, "");
            let remark = (solid(old_text) == solid(new_text)).then_some("only whitespace changes");
            if old_text.contains('\n') || new_text.contains('\n') {
                return block(remark, lines::changed(old_text, new_text));
            }
            replaced(Side::Known(old), Side::Known(new), room, remark)
        }
        (Json::Array(_), Json::Array(_)) if is_tiny(old) && is_tiny(new) => {
            replaced(Side::Known(old), Side::Known(new), room, None)
        }
        (Json::Array(old_items), Json::Array(new_items)) => {
            let moved = sequence::is_reordering(old_items, new_items);
            block(moved.then_some("only the order changes"), document::changed(old, new))
        }
        (Json::Object(_), Json::Object(_)) => block(None, document::changed(old, new)),
        _ => replaced(Side::Known(old), Side::Known(new), room, None),
    }
}

/// A short list with no items to line up.
fn is_tiny(list: &Json) -> bool {
    list.get(1).is_none() && !list[0].is_object() && document::inline(list, TINY).is_some()
}

fn alone(sign: Sign, side: Side, room: usize) -> Shown {
    let value = match side {
        Side::Withheld(text) => return Shown::Inline(Line::of(Tone::Unknown, text)),
        Side::Known(value) => value,
    };
    if let Some(text) = value.as_str() {
        if let Some(parsed) = document::parse(text) {
            return Shown::Block { remark: Some("JSON"), lines: document::whole(sign, &parsed) };
        } else if text.contains('\n') {
            return Shown::Block { remark: None, lines: lines::whole(sign, text) };
        }
    }
    match document::inline(value, room) {
        Some(text) => Shown::Inline(Line::of(sign.tone(), text)),
        None => Shown::Block { remark: None, lines: document::whole(sign, value) },
    }
}

/// Two values with no parts to compare.
fn replaced(old: Side, new: Side, room: usize, remark: Option<&'static str>) -> Shown {
    let is_withheld = matches!(new, Side::Withheld(_));
    let shown = match (alone(Sign::Remove, old, room), alone(Sign::Add, new, room)) {
        (Shown::Inline(old), Shown::Inline(new))
            if is_withheld || old.width() + new.width() + 3 <= room =>
        {
            let remark = remark.map(|remark| format!(" ({remark})")).unwrap_or_default();
            let line = old.with(Tone::Faint, " → ").then(new);
            return Shown::Inline(line.with(Tone::Faint, remark));
        }
        (Shown::Inline(old), Shown::Inline(new)) => {
            return Shown::Block { remark, lines: contrasted(&old.text(), &new.text()) };
        }
        (old, new) => [(Sign::Remove, old), (Sign::Add, new)],
    };
    let lines = shown.into_iter().flat_map(|(sign, shown)| match shown {
        Shown::Inline(value) => vec![gutter(sign).then(value)],
        Shown::Block { lines, .. } => lines,
    });
    Shown::Block { remark, lines: lines.collect() }
}

/// One value above the other, with the stretch in which they differ marked.
fn contrasted(old: &str, new: &str) -> Vec<Line> {
    fn shared(pairs: impl Iterator<Item = (char, char)>) -> usize {
        pairs.take_while(|(old, new)| old == new).map(|(same, _)| same.len_utf8()).sum()
    }
    let start = shared(old.chars().zip(new.chars()));
    let end = shared(old[start..].chars().rev().zip(new[start..].chars().rev()));
    let marked = |sign: Sign, tone, text: &str| {
        let (part, rest) = text[start..].split_at(text.len() - start - end);
        row(sign, &text[..start]).with(tone, part).with(sign.tone(), rest)
    };
    vec![marked(Sign::Remove, Tone::RemovedPart, old), marked(Sign::Add, Tone::AddedPart, new)]
}

/// The bar keeps a value's own `-` and `+` apart from the signs of the diff.
fn gutter(sign: Sign) -> Line {
    Line::signed(sign).with(Tone::Faint, "│ ")
}

fn row(sign: Sign, text: impl AsRef<str>) -> Line {
    gutter(sign).with(sign.tone(), text)
}
