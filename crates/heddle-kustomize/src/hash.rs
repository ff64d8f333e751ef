//! The suffix that a generated ConfigMap or Secret gets from its contents.

use heddle_yaml::{Dialect, Node, Style};
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use crate::resource::Resource;
use crate::schema::Schema;
use crate::shape::Settings;
use crate::{Result, documents, problem};

pub fn add_suffixes(resources: &mut [Resource], schema: &Schema) -> Result<()> {
    for resource in resources.iter_mut().filter(|resource| resource.history.needs_hash) {
        let name = format!("{}-{}", resource.name(), suffix(&resource.node)?);
        resource.remember_id(schema);
        resource.unhashed_name = Some(resource.name().into());
        if let Some(field) = resource.node.at_mut(&["metadata", "name"]) {
            let location = field.location.clone();
            resource.editor.assign(field, &name, Style::Text, &location);
        }
    }
    Ok(())
}

fn suffix(object: &Node) -> Result<String> {
    let field = |name| -> Result<Json> {
        Ok(match object.get(name) {
            Some(field) if field.as_scalar().is_none() => {
                documents::settled(field)?.to_json(Dialect::Resource)
            }
            field => field.map_or("", Node::raw).into(),
        })
    };
    let mut hashed = json!({"kind": object.str("kind"), "name": "", "data": field("data")?});
    let optional = match object.str("kind") {
        "ConfigMap" => "binaryData",
        "Secret" => {
            hashed["type"] = field("type")?;
            "stringData"
        }
        kind => {
            let summary = format!("a hash suffix for a {kind} is not supported");
            return Err(problem(&object.location, summary, "Set `disableNameSuffixHash`."));
        }
    };
    if let values @ Json::Object(_) = field(optional)? {
        hashed[optional] = values;
    }
    let digits = hex::encode(&Sha256::digest(go_json(hashed, false))[..5]);
    // These digits become consonants, so that no suffix spells a word.
    Ok(digits
        .chars()
        .map(|digit| "013ae".find(digit).map_or(digit, |at| b"ghkmt"[at].into()))
        .collect())
}

/// JSON as Go writes it: keys sorted, and HTML's special characters escaped.
pub fn go_json(mut value: Json, indented: bool) -> String {
    value.sort_all_objects();
    let text = if indented { format!("{value:#}") } else { value.to_string() };
    ['<', '>', '&', '\u{2028}', '\u{2029}']
        .into_iter()
        .fold(text, |text, special| text.replace(special, &format!("\\u{:04x}", special as u32)))
}
