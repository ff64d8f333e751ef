//! The variables that `extra_arguments` set from a secret.

use std::collections::BTreeMap;

use heddle_hcl::Val;
use heddle_model::Value;

use crate::Env;
use crate::inputs::{Inputs, VARIABLE, is_secret};
use crate::unit::Unit;

/// They are found in the code, as a run that only reads the state is not given them. `words` and
/// `env` are those of the engine.
pub fn secret_variables(
    unit: &Unit,
    inputs: &Inputs,
    words: &[String],
    env: &Env,
) -> BTreeMap<String, Value> {
    // `None` can be any variable.
    let mut names = Vec::new();
    for layer in &unit.layers {
        let blocks = layer.body.blocks_of("terraform");
        for block in blocks.flat_map(|it| it.body.blocks_of("extra_arguments")) {
            let estimate = |name| {
                let tainted = block.body.value(name).filter(|it| inputs.takes_a_secret(it));
                tainted.map(|it| inputs.estimate(layer, it, is_secret)).filter(|it| !it.is_known())
            };
            names.extend(estimate("env_vars").iter().flat_map(in_environment));
            names.extend(estimate("arguments").iter().flat_map(in_arguments));
        }
    }
    let from_env = env.iter().filter_map(|(name, it)| Some((name.strip_prefix(VARIABLE)?, &**it)));
    let from_words = words.iter().enumerate().filter_map(|(index, word)| {
        let follows_option = index > 0 && words[index - 1] == "-var";
        word.strip_prefix("-var=").or(follows_option.then_some(word))?.split_once('=')
    });
    let declared = unit.root.variables.iter().map(|name| &**name);
    let unset = declared.chain(names.iter().flatten().map(String::as_str)).map(|name| (name, ""));
    let is_named = |name: &str| names.iter().any(|it| it.as_ref().is_none_or(|it| it == name));
    let secret = unset.chain(from_env).chain(from_words).filter(|(name, _)| is_named(name));
    secret.map(|(name, text)| (name.to_owned(), Value::Secret(Box::new(text.into())))).collect()
}

fn in_environment(estimate: &Val) -> Vec<Option<String>> {
    let Some(fields) = estimate.fields() else { return vec![None] };
    let open = fields.iter().filter(|(_, value)| !value.is_known());
    open.filter_map(|(name, _)| Some(Some(name.strip_prefix(VARIABLE)?.to_owned()))).collect()
}

fn in_arguments(estimate: &Val) -> Vec<Option<String>> {
    let Some(words) = estimate.items() else { return vec![None] };
    let shapes = words.iter().filter(|word| !word.is_known()).flat_map(Val::shapes);
    let starts = shapes.map(|shape| shape.pieces().first().cloned().unwrap_or_default());
    let name = |start: String| {
        let setting = start.strip_prefix("-var=").unwrap_or(&start);
        (!setting.starts_with('-')).then(|| setting.split_once('=').map(|it| it.0.to_owned()))
    };
    starts.filter_map(name).collect()
}
