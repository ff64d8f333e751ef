use crate::{Step, Value};

/// What a change set has in place of the checkout's absolute path.
pub const CHECKOUT: &str = "<checkout>";

/// `value`, with each text that differs from its counterpart only in naming another checkout
/// replaced by that counterpart.
pub(super) fn relocated(value: &Value, other: &Value) -> Value {
    match value {
        Value::String(text) if other.as_str().is_some_and(|other| is_elsewhere(text, other)) => {
            other.clone()
        }
        Value::List(items) => Value::List(
            (items.iter().enumerate())
                .map(|(index, item)| relocated(item, other.get(&Step::Index(index))))
                .collect(),
        ),
        Value::Map(fields) => Value::Map(
            (fields.iter())
                .map(|(key, field)| (key.clone(), relocated(field, other.field(key))))
                .collect(),
        ),
        Value::Secret(inner) => Value::Secret(Box::new(relocated(inner, other))),
        _ => value.clone(),
    }
}

fn is_elsewhere(text: &str, here: &str) -> bool {
    let Some(start) = here.find(CHECKOUT) else { return false };
    let mentions = here.matches(CHECKOUT).count();
    let length = text.len().saturating_sub(here.len() - mentions * CHECKOUT.len()) / mentions;
    text.get(start..start + length)
        .is_some_and(|place| place.starts_with('/') && here.replace(CHECKOUT, place) == text)
}
