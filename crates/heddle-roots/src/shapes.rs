//! Between partly known values and the forms that other code takes.

use heddle_hcl::{Shape, Val};
use heddle_model::Value;

/// Stands for an unknown part, so that code for plain text can work on a shape.
pub const GAP: &str = "\0";

pub fn with_gaps(shape: &Shape) -> String {
    shape.pieces().join(GAP)
}

pub fn from_gaps(text: &str) -> Shape {
    let mut pieces = text.split(GAP);
    let mut shape = Shape::literal(pieces.next().unwrap_or_default());
    for piece in pieces {
        shape.append(&Shape::any());
        shape.append(&Shape::literal(piece));
    }
    shape
}

/// Applies `change` to each form that a string can take.
pub fn edit(text: &Val, change: impl Fn(&str) -> String) -> Val {
    Val::from_shapes(text.shapes().iter().map(|it| from_gaps(&change(&with_gaps(it)))).collect())
}

/// Normalises a path. An unknown part may be any number of directories, so `..` after one
/// leaves all before it unknown.
pub fn clean(path: &str) -> String {
    let after_gap = path.find(GAP).and_then(|gap| path[gap..].rsplit_once("/../"));
    match after_gap {
        Some((_, tail)) => heddle_hcl::clean_path(&format!("{GAP}/{tail}")),
        None => heddle_hcl::clean_path(path),
    }
}

pub fn to_value(value: &Val) -> Value {
    match value {
        Val::List(items) | Val::Set(items) => Value::List(items.iter().map(to_value).collect()),
        Val::Map(fields) => {
            Value::Map(fields.iter().map(|(key, it)| (key.to_string(), to_value(it))).collect())
        }
        scalar => scalar.to_json().map_or(Value::Unknown, |json| Value::from(&json)),
    }
}

pub fn from_value(value: &Value) -> Val {
    match value.unmarked() {
        Value::Unknown => Val::Unknown,
        Value::List(items) => Val::list(items.iter().map(from_value)),
        Value::Map(fields) => Val::map(fields.iter().map(|(key, it)| (&**key, from_value(it)))),
        scalar => Val::from(&scalar.expose()),
    }
}
