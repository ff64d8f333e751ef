//! The values that a root's variables are given, and the files that give them.

use std::collections::BTreeMap;

use heddle_hcl::syntax::Expr;
use heddle_hcl::{Val, constant};
use heddle_source::{Diagnostic, EntryKind, Location, RepoPath};

use crate::module::Item;
use crate::sources::{Parsed, Sources};

pub type Values = BTreeMap<String, Val>;

const DEFAULT_FILES: [&str; 2] = ["terraform.tfvars", "terraform.tfvars.json"];

pub fn is_automatic(name: &str) -> bool {
    DEFAULT_FILES.contains(&name)
        || name.ends_with(".auto.tfvars")
        || name.ends_with(".auto.tfvars.json")
}

/// The var files that the engine loads by itself, in its order.
pub fn automatic_files(sources: &Sources, root: &RepoPath) -> Vec<String> {
    let entries = sources.entries(root);
    let files = entries.iter().filter(|entry| entry.kind != EntryKind::Directory);
    let mut names: Vec<_> =
        files.filter(|entry| is_automatic(&entry.name)).map(|entry| entry.name.clone()).collect();
    names.sort_by_key(|name| !DEFAULT_FILES.contains(&name.as_str()));
    names
}

pub fn parse_file(parsed: &Parsed, name: &str, text: &str) -> Result<Values, Diagnostic> {
    if !name.ends_with(".json") {
        return Ok(crate::backend::arguments_of(&*parsed.body(name, text)?, &constant));
    }
    let invalid = |line: usize, detail: String| {
        Diagnostic::error("invalid JSON")
            .at(Location::new(name, line as u32))
            .detail(detail)
            .help("Make the file one JSON object, with a property for each value.")
    };
    match serde_json::from_str(text) {
        Ok(serde_json::Value::Object(fields)) => {
            Ok(fields.iter().map(|(name, value)| (name.clone(), value.into())).collect())
        }
        Ok(_) => Err(invalid(1, "The file does not hold an object.".into())),
        Err(error) => Err(invalid(error.line(), format!("The parser says: {error}."))),
    }
}

/// The value of `TF_VAR_name=text` or `-var name=text`.
pub fn from_text(variable: &Item, text: &str) -> Val {
    match variable.block.body.value("type") {
        None => text.into(),
        Some(Expr::Name(name)) if matches!(&**name, "string" | "number" | "bool") => text.into(),
        Some(_) => Expr::parse(text).map_or(Val::Unknown, |parsed| constant(&parsed)),
    }
}

/// What `var.name` is when it is given this value, or none. A secret is unknown, so that nothing
/// found by evaluation can hold one.
pub fn settle(variable: &Item, given: Option<Val>) -> Val {
    if variable.is_secret() {
        return Val::Unknown;
    }
    let body = &variable.block.body;
    let rejects_null = || body.value("nullable").is_some() && !variable.is_set("nullable");
    let given = given.filter(|value| *value != Val::Null || !rejects_null());
    let value = given.or_else(|| body.value("default").map(constant)).unwrap_or_default();
    body.value("type").map(|wanted| heddle_hcl::convert(&value, wanted)).unwrap_or(value)
}
