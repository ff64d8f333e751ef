//! Prints values as Klotho does: block style, four spaces to a level.

use std::fmt::Write;

use crate::Value;
use crate::value::parse_ref;

/// A top-level mapping. An entry whose value is empty is left bare.
pub fn section(out: &mut String, name: &str, entries: impl Iterator<Item = (String, Value)>) {
    let mut entries = entries.peekable();
    let _ = writeln!(out, "{name}:{}", if entries.peek().is_none() { " {}" } else { "" });
    for (key, value) in entries {
        indent(out, 4);
        entry(out, &key, if value.is_true() { &value } else { &Value::Null }, 4);
    }
}

fn indent(out: &mut String, depth: usize) {
    out.extend(std::iter::repeat_n(' ', depth));
}

/// A call, and text that would be read as a ref, are written as maps.
fn as_written(value: &Value) -> Option<Value> {
    match value {
        Value::Call(..) => Some(value.spelled_out()),
        Value::Text(text) if parse_ref(text).is_some() => {
            Some(Value::map([("$text", value.clone())]))
        }
        _ => None,
    }
}

fn entry(out: &mut String, key: &str, value: &Value, depth: usize) {
    text(out, key);
    out.push(':');
    let special = as_written(value).filter(|_| key != "$text");
    match special.as_ref().unwrap_or(value) {
        Value::Null => out.push('\n'),
        collection if collection.is_collection() && collection.is_true() => {
            out.push('\n');
            indent(out, depth + 4);
            block(out, collection, depth + 4);
        }
        other => {
            out.push(' ');
            scalar(out, other);
        }
    }
}

/// Starts where the output stands; later lines start at `depth`.
fn block(out: &mut String, value: &Value, depth: usize) {
    match value {
        Value::Map(entries) if !entries.is_empty() => {
            for (position, (key, value)) in entries.iter().enumerate() {
                indent(out, if position == 0 { 0 } else { depth });
                entry(out, key, value, depth);
            }
        }
        Value::List(items) if !items.is_empty() => {
            for (position, item) in items.iter().enumerate() {
                indent(out, if position == 0 { 0 } else { depth });
                out.push_str("- ");
                block(out, as_written(item).as_ref().unwrap_or(item), depth + 2);
            }
        }
        other => scalar(out, other),
    }
}

fn scalar(out: &mut String, value: &Value) {
    match value {
        Value::Text(content) => text(out, content),
        Value::Id(_) | Value::Ref(..) => text(out, &value.to_string()),
        other => drop(write!(out, "{other}")),
    }
    out.push('\n');
}

fn text(out: &mut String, text: &str) {
    let is_printable = |c: char| c.is_ascii_graphic() || c == ' ' || c.is_alphanumeric();
    if text.chars().all(is_printable)
        && !heddle_yaml::needs_quotes(text)
        && !matches!(text, "<<" | "=")
    {
        return out.push_str(text);
    }
    out.push('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => out.extend(['\\', character]),
            '\n' => out.push_str("\\n"),
            _ if is_printable(character) => out.push(character),
            _ => drop(write!(out, "\\U{:08X}", u32::from(character))),
        }
    }
    out.push('"');
}
