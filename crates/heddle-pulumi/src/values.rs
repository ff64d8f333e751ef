//! Values as Pulumi writes them in states, plans and events.

use std::collections::BTreeMap;

use heddle_model::{Step, Value};
use serde_json::{Value as Json, json};

const UNKNOWN: &str = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";
/// The key that says which special kind of value an object is.
const SIGNATURE: &str = "4dabf18193072939515e22adb298388d";
const SECRET: &str = "1b47061264138c4ac30d75fd1eb44270";
/// What events have in place of a secret, even in the middle of a text.
const BLINDED: &str = "[secret]";
/// Providers' own bookkeeping.
const INTERNAL_KEYS: [&str; 4] = ["__defaults", "__internal", "__meta", SIGNATURE];

/// A secret that is not in clear becomes a secret unknown.
pub fn read(json: &Json) -> Value {
    match json {
        Json::String(text) if text == UNKNOWN => Value::Unknown,
        Json::Array(items) => Value::List(items.iter().map(read).collect()),
        Json::Object(_) if json[SIGNATURE] == SECRET => {
            let clear = json["plaintext"].as_str().and_then(|text| serde_json::from_str(text).ok());
            Value::Secret(Box::new(clear.as_ref().map_or(Value::Unknown, read)))
        }
        Json::Object(fields) => {
            Value::Map(fields.iter().map(|(key, field)| (key.clone(), read(field))).collect())
        }
        scalar => scalar.into(),
    }
}

/// With secrets in clear, and still marked.
pub fn write(value: &Value) -> Json {
    match value {
        Value::Unknown => UNKNOWN.into(),
        Value::Secret(inner) => json!({SIGNATURE: SECRET, "plaintext": write(inner).to_string()}),
        Value::List(items) => items.iter().map(write).collect(),
        Value::Map(fields) => fields.iter().map(|(key, it)| (key.clone(), write(it))).collect(),
        scalar => scalar.expose(),
    }
}

/// A value from an event, with each blinded part taken from `exact` and marked secret.
pub fn unblinded(json: &Json, exact: &Value) -> Value {
    let mut value = read(json);
    fill(&mut value, exact);
    value
}

fn fill(value: &mut Value, exact: &Value) {
    match value {
        Value::Map(fields) if is_asset(fields) && exact.has_secret() => value.hide(),
        Value::List(items) => (items.iter_mut().enumerate())
            .for_each(|(index, item)| fill(item, exact.get(&Step::Index(index)))),
        Value::Map(fields) => fields.iter_mut().for_each(|(key, it)| fill(it, exact.field(key))),
        Value::String(text) if !text.contains(BLINDED) || exact.as_str() == Some(text) => {}
        Value::String(_) | Value::Secret(_) => {
            *value = exact.unmarked().clone();
            value.hide();
        }
        _ => {}
    }
}

/// The hash of an asset or archive stands for its content, which events leave out.
fn is_asset(fields: &BTreeMap<String, Value>) -> bool {
    fields.contains_key(SIGNATURE) && fields.contains_key("hash")
}

/// Leaves out what would only be noise to a reviewer.
pub fn tidy(value: &mut Value) {
    if let Value::Map(fields) = value {
        if is_asset(fields) {
            fields.remove("text");
        }
        fields.retain(|key, _| !INTERNAL_KEYS.contains(&key.as_str()));
    }
    value.parts_mut().into_iter().for_each(tidy);
}

/// Makes unknown each part in which `other` differs.
pub fn keep_common(value: &mut Value, other: &Value) {
    match (&mut *value, other.unmarked()) {
        (Value::Secret(inner), _) => keep_common(inner, other),
        (Value::List(items), Value::List(others)) if items.len() == others.len() => {
            items.iter_mut().zip(others).for_each(|(item, other)| keep_common(item, other));
        }
        (Value::Map(fields), Value::Map(others)) if fields.keys().eq(others.keys()) => {
            fields.values_mut().zip(others.values()).for_each(|(it, other)| keep_common(it, other));
        }
        (value, other) if value != other => *value = Value::Unknown,
        _ => {}
    }
}

pub fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let fields = if let Value::Map(fields) = value.unmarked() { Some(fields) } else { None };
    fields.into_iter().flatten()
}

pub fn items(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}
