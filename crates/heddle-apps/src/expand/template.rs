//! Fills in the `${...}` of a definition. What depends on an unset input is left out.

use std::collections::BTreeMap;

use heddle_solver::Value;
use serde_json::Value as Json;

/// The names that a template can use.
#[derive(Clone, Default)]
pub struct Scope(BTreeMap<String, Value>);

impl Scope {
    pub fn set(&mut self, name: &str, value: Value) {
        self.0.insert(name.to_owned(), value);
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name)
    }

    /// What another construct's templates see of this one.
    pub fn as_value(&self) -> Value {
        Value::map(self.0.iter().map(|(name, value)| (name.as_str(), value.clone())))
    }

    /// A scope for each item of a list, or just this one if there is no list to go through.
    pub fn each(&self, list: Option<&Json>) -> Result<Vec<Self>, String> {
        let Some(list) = list else { return Ok(vec![self.clone()]) };
        let scope = |(item, index): (&Value, i64)| {
            let mut scope = self.clone();
            scope.set("item", item.clone());
            scope.set("index", Value::Int(index));
            scope
        };
        Ok(self.fill(list)?.items().iter().zip(0..).map(scope).collect())
    }

    pub fn fill(&self, template: &Json) -> Result<Value, String> {
        Ok(match template {
            Json::String(text) => self.interpolate(text)?,
            Json::Array(items) => {
                let items: Result<Vec<_>, _> = items.iter().map(|item| self.fill(item)).collect();
                Value::list(items?.into_iter().filter(|item| !item.is_null()))
            }
            Json::Object(fields) => {
                let mut filled = Vec::new();
                for (key, field) in fields {
                    filled.push((self.interpolate(key)?.to_string(), self.fill(field)?));
                }
                Value::map(filled.into_iter().filter(|(_, field)| !field.is_null()))
            }
            other => scalar(other),
        })
    }

    /// A text that is one `${...}` and no more has that value, whatever its type.
    fn interpolate(&self, text: &str) -> Result<Value, String> {
        let (mut parts, mut rest) = (Vec::new(), text);
        while let Some((before, after)) = rest.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                parts.push(format!("{before}${{").into());
                rest = after;
                continue;
            }
            let (expression, end) =
                after.split_once('}').ok_or_else(|| format!("`{text}` lacks a `}}`"))?;
            let value = self.first_set(expression)?;
            if parts.is_empty() && before.is_empty() && end.is_empty() {
                return Ok(value);
            }
            parts.extend([before.into(), value]);
            rest = end;
        }
        Ok(Value::concat(parts.into_iter().chain([rest.into()])))
    }

    /// `a | b` is `a` if that is set, and otherwise `b`. `a & b` is `b` if `a` is set.
    fn first_set(&self, expression: &str) -> Result<Value, String> {
        let mut first = None;
        for choice in expression.split('|') {
            let all: Result<Vec<_>, _> =
                choice.split('&').map(|it| self.look_up(it.trim())).collect();
            first = first.or(Some(all?).filter(|all| !all.iter().any(Value::is_null)));
        }
        Ok(first.and_then(|mut all| all.pop()).unwrap_or_default())
    }

    fn look_up(&self, expression: &str) -> Result<Value, String> {
        let (path, attribute) = match expression.split_once('#') {
            Some((path, attribute)) => (path, Some(attribute)),
            None => (expression, None),
        };
        let mut steps = path.split('.');
        let first = steps.next().unwrap_or_default();
        let start = self.0.get(first).ok_or_else(|| {
            let names = Vec::from_iter(self.0.keys().map(String::as_str)).join(", ");
            format!("`${{{expression}}}` names none of: {names}")
        })?;
        match (steps.fold(start, Value::get), attribute) {
            (Value::Id(id), Some(attribute)) => Ok(Value::Ref(id.clone(), attribute.into())),
            (value, None) | (value @ Value::Null, _) => Ok(value.clone()),
            _ => Err(format!("`{path}` in `${{{expression}}}` is not a resource")),
        }
    }
}

pub fn scalar(json: &Json) -> Value {
    match json {
        Json::Bool(flag) => Value::Bool(*flag),
        Json::String(text) => text.as_str().into(),
        Json::Number(number) => {
            number.as_i64().map_or_else(|| Value::Decimal(number.to_string().into()), Value::Int)
        }
        _ => Value::Null,
    }
}
