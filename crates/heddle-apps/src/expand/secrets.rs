//! Keeps a password out of the generated code where the program has repeated it.

use heddle_solver::{Ask, Value};

use super::{Expansion, Variable};

const SHORTEST_IN_TEXT: usize = 8;
/// Elsewhere, a password such as `postgres` is more likely a word that happens to be the same.
const FREE_TEXT: [&str; 3] = ["Environment", "EnvironmentVariables", "Input"];

pub fn keep_out_of_text(expansion: &mut Expansion) {
    for (variable, (value, _)) in &expansion.variables {
        let Variable::Secret(secret) = value else { continue };
        let constraints = expansion.constraints.iter_mut().chain(&mut expansion.overrides);
        for constraint in constraints.filter(|_| secret.len() >= SHORTEST_IN_TEXT) {
            let (value, is_free) = match &mut constraint.ask {
                Ask::Output { value, .. } => (value, true),
                Ask::Property { path, value, .. } => {
                    (value, path.to_string().split(['.', '[']).any(|key| FREE_TEXT.contains(&key)))
                }
                _ => continue,
            };
            *value = without(value, is_free, secret, variable);
        }
    }
}

fn without(value: &Value, is_free: bool, secret: &str, variable: &str) -> Value {
    let within = |part| without(part, is_free, secret, variable);
    match value {
        Value::Text(text) if is_free && text.contains(secret) => {
            let parts =
                text.split(secret).flat_map(|it| [Value::secret_input(variable), it.into()]);
            Value::concat(parts.skip(1))
        }
        Value::Call("concat", parts) => Value::concat(parts.iter().map(within)),
        Value::List(items) => Value::list(items.iter().map(within)),
        Value::Map(_) => Value::map(value.entries().map(|(key, part)| {
            let is_free = is_free && &**key != "Name" || FREE_TEXT.contains(&&**key);
            (key.clone(), without(part, is_free, secret, variable))
        })),
        other => other.clone(),
    }
}
