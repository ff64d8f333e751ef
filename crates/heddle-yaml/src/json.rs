use heddle_source::Location;
use serde_json::{Number, Value as Json};

use crate::{Dialect, Entry, Node, Typed, Value};

impl Node {
    /// Keys keep their order. Infinity and NaN, which JSON lacks, become strings.
    pub fn to_json(&self, dialect: Dialect) -> Json {
        match &self.value {
            Value::Scalar(scalar) => {
                let typed = scalar.typed(dialect);
                let number = |number: Option<Number>| {
                    number.map_or_else(|| typed.to_string().into(), Json::Number)
                };
                match &typed {
                    Typed::Null => Json::Null,
                    Typed::Bool(value) => Json::Bool(*value),
                    Typed::Int(value) => number(Number::from_i128(*value)),
                    Typed::Float(value) => number(Number::from_f64(*value)),
                    Typed::String(text) => Json::String(text.to_string()),
                }
            }
            Value::Sequence(items) => items.iter().map(|item| item.to_json(dialect)).collect(),
            Value::Mapping(entries) => (entries.iter())
                .map(|entry| (entry.key.typed(dialect).to_string(), entry.value.to_json(dialect)))
                .collect(),
        }
    }

    /// A tree with every node at `location`.
    pub fn from_json(json: &Json, location: &Location) -> Self {
        let here = location.clone();
        match json {
            Json::String(text) => Self::string(text.as_str(), here),
            Json::Array(items) => Self::sequence(
                items.iter().map(|item| Self::from_json(item, location)).collect(),
                here,
            ),
            Json::Object(entries) => {
                let entries = (entries.iter())
                    .map(|(key, value)| Entry::new(key.as_str(), Self::from_json(value, location)));
                Self::mapping(entries.collect(), here)
            }
            other => Self::plain(other.to_string(), here),
        }
    }
}
