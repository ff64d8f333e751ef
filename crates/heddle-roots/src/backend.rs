//! A backend's configuration, gathered from every place that `init` takes it from.

use std::collections::BTreeMap;

use heddle_hcl::Val;
use heddle_hcl::syntax::{Body, Expr};
use heddle_model::Value;
use heddle_source::RepoPath;

use crate::Env;
use crate::address::LOCAL_STATE;
use crate::sources::Sources;

pub type Arguments = BTreeMap<String, Val>;

/// The variables that stand in for an argument that is part of an address.
const FROM_ENVIRONMENT: &[(&str, &str, &str)] = &[
    ("cloud", "hostname", "TF_CLOUD_HOSTNAME"),
    ("cloud", "organization", "TF_CLOUD_ORGANIZATION"),
    ("consul", "address", "CONSUL_HTTP_ADDR"),
    ("http", "address", "TF_HTTP_ADDRESS"),
    ("kubernetes", "config_context", "KUBE_CTX"),
    ("kubernetes", "host", "KUBE_HOST"),
    ("kubernetes", "namespace", "KUBE_NAMESPACE"),
    ("pg", "conn_str", "PG_CONN_STR"),
    ("pg", "schema_name", "PG_SCHEMA_NAME"),
    ("tfe_outputs", "hostname", "TFE_HOSTNAME"),
    ("tfe_outputs", "organization", "TFE_ORGANIZATION"),
];

/// Whether discovery has any use for this environment variable.
pub fn is_relevant(variable: &str) -> bool {
    variable.starts_with("TF_") || FROM_ENVIRONMENT.iter().any(|(.., name)| *name == variable)
}

fn defaults<'a>(backend: &'a str, env: &'a Env) -> impl Iterator<Item = (&'static str, &'a str)> {
    (FROM_ENVIRONMENT.iter().filter(move |(kind, ..)| *kind == backend))
        .filter_map(|(_, key, name)| Some((*key, env.get(*name)?.as_str())))
        .filter(|(_, value)| !value.is_empty())
}

/// `config` with what the backend would take from `env`, such as `PG_CONN_STR`.
pub fn with_environment(backend: &str, config: &Value, env: &Env) -> Value {
    let mut fields = match config.unmarked() {
        Value::Map(fields) => fields.clone(),
        Value::Null => BTreeMap::new(),
        other => return other.clone(),
    };
    for (key, value) in defaults(backend, env).filter(|(key, _)| config.field(key).is_null()) {
        fields.insert(key.to_owned(), value.into());
    }
    Value::Map(fields)
}

/// As [`with_environment`], for a configuration that is partly known.
pub fn completed(backend: &str, config: &Val, env: &Env) -> Val {
    if config.is_open() {
        return Val::Unknown;
    }
    let set = config.fields().into_iter().flatten().filter(|(_, value)| **value != Val::Null);
    let defaults = defaults(backend, env).map(|(key, value)| (key.into(), value.into()));
    Val::map(defaults.chain(set.map(|(key, value)| (key.clone(), value.clone()))))
}

/// A block's attributes, and its nested blocks as objects.
pub fn arguments_of(body: &Body, evaluate: &dyn Fn(&Expr) -> Val) -> Arguments {
    let attributes = body.attributes.iter().map(|it| (it.name.to_string(), evaluate(&it.value)));
    let nested = |block: &Body| Val::map(arguments_of(block, evaluate));
    attributes.chain(body.blocks.iter().map(|it| (it.kind.to_string(), nested(&it.body)))).collect()
}

/// Where `init` keeps its files, from the root's directory.
pub fn data_directory(env: &Env) -> &str {
    env.get("TF_DATA_DIR").map(String::as_str).filter(|it| !it.is_empty()).unwrap_or(".terraform")
}

fn data_file(sources: &Sources, root: &RepoPath, env: &Env, name: &str) -> Option<String> {
    let data = data_directory(env);
    match sources.resolve(root, data) {
        Some(found) => found.kind.and_then(|_| sources.optional_text(&found.path, name)),
        None => sources.named_file(root, &format!("{data}/{name}")).text.ok(),
    }
}

/// The workspace that the engine would use by hand, unless that is just the default.
pub fn selected_workspace(sources: &Sources, root: &RepoPath, env: &Env) -> Option<String> {
    let from_file = || Some(data_file(sources, root, env, "environment")?.trim().to_owned());
    let from_env = env.get("TF_WORKSPACE").filter(|name| !name.is_empty()).cloned();
    from_env.or_else(|| from_file().filter(|name| !matches!(name.as_str(), "" | "default")))
}

/// The arguments that `init` last ran with, if that was for this kind of backend.
pub fn recorded(sources: &Sources, root: &RepoPath, env: &Env, kind: &str) -> Option<Arguments> {
    let text = data_file(sources, root, env, LOCAL_STATE)?;
    let record: serde_json::Value = serde_json::from_str(&text).ok()?;
    let config =
        record["backend"]["config"].as_object().filter(|_| record["backend"]["type"] == kind);
    let set = config?.iter().filter(|(_, value)| !value.is_null());
    Some(set.map(|(key, value)| (key.clone(), value.into())).collect())
}
