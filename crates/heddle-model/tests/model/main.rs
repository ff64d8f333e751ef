//! Examples and seeded properties of the model.

mod change_set;
mod fit;
mod secrets;

use fastrand::Rng;
use heddle_model::{AttributePath, Step, Value};
use serde_json::Value as Json;

const KEYS: [&str; 7] = ["id", "name", "a.b", "", "tags", "x[0]", "é \"q\""];

/// The text `?` stands for an unknown.
fn value(json: Json) -> Value {
    fn mark(value: &mut Value) {
        if value.as_str() == Some("?") {
            *value = Value::Unknown;
        }
        value.parts_mut().into_iter().for_each(mark);
    }
    let mut value = Value::from(&json);
    mark(&mut value);
    value
}

fn any_object(rng: &mut Rng, depth: usize) -> Value {
    let field = |rng: &mut Rng| (KEYS[rng.usize(..KEYS.len())].to_owned(), any_value(rng, depth));
    Value::Map((0..rng.usize(1..5)).map(|_| field(rng)).collect())
}

fn any_value(rng: &mut Rng, depth: usize) -> Value {
    match rng.u8(..if depth == 0 { 3 } else { 5 }) {
        0 => Value::Bool(rng.bool()),
        1 => Value::Number(rng.u8(..4).into()),
        2 => Value::String(format!("text{}", rng.u8(..4))),
        3 => Value::List((0..rng.usize(1..4)).map(|_| any_value(rng, depth - 1)).collect()),
        _ => any_object(rng, depth - 1),
    }
}

fn any_leaf<'a>(rng: &mut Rng, value: &'a mut Value) -> &'a mut Value {
    match value.parts_mut().len() {
        0 => value,
        count => {
            let part = value.parts_mut().swap_remove(rng.usize(..count));
            any_leaf(rng, part)
        }
    }
}

#[test]
fn an_attribute_path_reads_back_as_it_prints() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..2000 {
        let path: AttributePath = (0..rng.usize(..5))
            .map(|_| match rng.choice(KEYS).filter(|_| rng.bool()) {
                Some(key) => Step::Key(key.to_owned()),
                None => Step::Index(rng.usize(..20)),
            })
            .collect();
        assert_eq!(path.to_string().parse(), Ok(path));
    }
}
