//! Values as HCL expressions.

use heddle_model::Value;
use serde_json::Value as Json;

/// Unknown at plan time and of any type, without adding a resource.
pub const UNKNOWN_DEFINITION: &str = "heddle_unknown = jsondecode(timestamp())";
const UNKNOWN: &str = "local.heddle_unknown";

/// Text that stays text.
pub fn string(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' | '$' | '%' => quoted += &format!("\\u{:04x}", character as u32),
            _ if character.is_control() => quoted += &format!("\\u{:04x}", character as u32),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

/// `value_type` is as a state writes it.
pub fn value(value: &Value, value_type: Option<&Json>) -> String {
    let value_type = value_type.unwrap_or(&Json::Null);
    let collection = value_type[0].as_str().unwrap_or_default();
    let part = |part: &Value, own_type: &Json| {
        let is_uniform = matches!(collection, "list" | "set" | "map");
        self::value(part, Some(if is_uniform { &value_type[1] } else { own_type }))
    };
    // Converting a collection whose items have no type yet would make all of it unknown.
    let converted = |literal: String, allowed: &[&str]| match allowed.contains(&collection)
        && value_type[1] == "string"
        && is_flat(value)
    {
        true => format!("to{collection}({literal})"),
        false => literal,
    };
    match value.unmarked() {
        Value::Unknown => match value_type.as_str() {
            Some(name @ ("string" | "number" | "bool")) => format!("to{name}({UNKNOWN})"),
            _ => UNKNOWN.to_owned(),
        },
        // An unknown item leaves the order and the size of a set open.
        Value::List(_) if collection == "set" && value.has_unknown() => UNKNOWN.to_owned(),
        Value::List(items) if collection == "set" && value_type[1] != "string" => {
            let items: Vec<_> = items.iter().map(|it| part(it, &Json::Null)).collect();
            format!("toset([{}])", items.join(", "))
        }
        Value::String(text) => string(text),
        Value::List(items) => {
            let items = items.iter().enumerate().map(|(index, it)| part(it, &value_type[1][index]));
            converted(format!("[{}]", items.collect::<Vec<_>>().join(", ")), &["list", "set"])
        }
        Value::Map(fields) => {
            let field = |(key, it): (&String, _)| {
                format!("{} = {}", string(key), part(it, &value_type[1][key]))
            };
            converted(
                format!("{{ {} }}", fields.iter().map(field).collect::<Vec<_>>().join(", ")),
                &["map"],
            )
        }
        scalar => scalar.expose().to_string(),
    }
}

/// A partly unknown `value` as a variable of the type `declared` has it. What a conversion
/// could alter is left unknown.
pub fn as_variable(value: &Value, declared: &str) -> String {
    let declared: String = declared.split_whitespace().collect();
    let (collection, item) = declared.split_once('(').unwrap_or((&declared, ""));
    let mut value = value.unmarked().clone();
    match (collection, &value) {
        ("any", _) => return self::value(&value, None),
        ("list", Value::List(_)) | ("map", Value::Map(_)) => {}
        _ => return self::value(&Value::Unknown, Some(&collection.into())),
    }
    let item = item.strip_suffix(')').unwrap_or(item);
    for part in value.parts_mut() {
        if item != "string" || part.as_str().is_none() {
            *part = Value::Unknown;
        }
    }
    self::value(&value, Some(&serde_json::json!([collection, item])))
}

fn is_flat(value: &Value) -> bool {
    let is_text = |part: &Value| matches!(part.unmarked(), Value::String(_) | Value::Unknown);
    match value.unmarked() {
        Value::List(items) => items.iter().all(is_text),
        Value::Map(fields) => fields.values().all(is_text),
        _ => false,
    }
}
