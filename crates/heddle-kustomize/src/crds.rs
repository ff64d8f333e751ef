//! The field specs that the OpenAPI definitions under `crds` imply.

use heddle_yaml::Node;

use crate::config::Config;
use crate::fields::{FieldSpec, Kinds};
use crate::shape::Settings;
use crate::{Result, problem};

const MAX_FIELDS: usize = 100_000;
const MAX_NESTING: usize = 50;
const SECTIONS: [(&str, &str); 3] = [
    ("x-kubernetes-annotation", "commonAnnotations"),
    ("x-kubernetes-label-selector", "commonLabels"),
    ("x-kubernetes-identity", "namePrefix"),
];

fn properties(definition: &Node) -> Option<&Node> {
    let field = |(key, value): (&str, _)| key.eq_ignore_ascii_case("schema").then_some(value);
    definition.entries().find_map(field).and_then(|schema: &Node| schema.get("properties"))
}

pub fn config(file: &Node) -> Result<Config> {
    let is_definition = |(_, value): (_, &Node)| value.as_mapping().is_some() || value.is_null();
    if file.as_mapping().is_none() || !file.entries().all(is_definition) {
        let summary = "`crds` takes OpenAPI definitions by type name";
        let help = "List a CustomResourceDefinition under `resources` instead.";
        return Err(problem(&file.location, summary, help));
    }
    let is_object = |fields: &&Node| {
        ["apiVersion", "kind", "metadata"].iter().all(|key| fields.get(key).is_some())
    };
    let mut pending: Vec<_> = (file.entries())
        .filter_map(|(name, definition)| {
            let kind = name.rsplit('.').next()?;
            Some((kind, Vec::new(), properties(definition).filter(is_object)?))
        })
        .collect();
    let (mut config, mut visited) = (Config::default(), 0);
    while let Some((kind, prefix, fields)) = pending.pop() {
        for (name, field) in fields.entries() {
            visited += 1;
            if visited > MAX_FIELDS || prefix.len() > MAX_NESTING {
                let summary = "these definitions refer to each other without end";
                return Err(problem(&field.location, summary, "Remove the circular `$ref`."));
            }
            let path = [prefix.as_slice(), &[name]].concat();
            add_field(&mut config, kind, &path.join("/"), field);
            if let Some(inner) = file.get(field.str("$ref")).and_then(properties) {
                pending.push((kind, path, inner));
            }
        }
    }
    Ok(config)
}

fn add_field(config: &mut Config, kind: &str, path: &str, field: &Node) {
    let of_kind = |kind: &str| Kinds { kind: kind.to_owned().into(), ..Kinds::default() };
    let spec = |path: &str| FieldSpec { kinds: of_kind(kind), ..FieldSpec::new(path, false) };
    for (extension, section) in SECTIONS {
        if field.text_at(&[extension]).is_some() {
            config.section_mut(section).push(spec(path));
        }
    }
    let reference = |part| field.text_at(&[&format!("x-kubernetes-object-ref-{part}")]);
    if let (Some(version), Some(kind)) = (reference("api-version"), reference("kind")) {
        let target = Kinds { version: version.to_owned().into(), ..of_kind(kind) };
        let key = reference("name-key").unwrap_or("name");
        config.references_to(target).push(spec(&format!("{path}/{key}")));
    }
}
