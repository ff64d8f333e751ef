//! `ValueAddTransformer` puts a value, by default the directory's name, into fields.

use heddle_yaml::{Node, Style};

use super::metadata::Namespace;
use crate::fields::{self, expect_scalar};
use crate::files::Place;
use crate::language::BUILTIN;
use crate::layer::Run;
use crate::path::Path;
use crate::resource::Resource;
use crate::select::Selector;
use crate::shape::{Mode, Settings};
use crate::{Result, problem};

impl Run<'_> {
    pub(super) fn add_value(
        &mut self,
        place: &Place,
        settings: &Node,
        resources: &mut [Resource],
    ) -> Result<()> {
        let at = &settings.get("value").unwrap_or(settings).location;
        let value = Some(settings.str("value").trim())
            .filter(|it| !it.is_empty())
            .unwrap_or(place.path.file_name());
        let mut targets = settings.list("targets").to_vec();
        if let Some(path) = settings.given("targetFilePath") {
            let file = BUILTIN.read(&self.text(place, path)?.settings()?, Mode::Lenient)?;
            targets.extend_from_slice(file.list("targets"));
        }
        let is_valid = |target: &Node| {
            target.given("fieldPath").is_some() && target.number("filePathPosition") >= 0
        };
        if value.is_empty() || targets.is_empty() || !targets.iter().all(is_valid) {
            let help = "Give it a `value`, and `targets` that each have a `fieldPath`.";
            return Err(problem(&settings.location, "invalid ValueAddTransformer", help));
        }
        for target in &targets {
            let everything = Node::mapping(Vec::new(), at.clone());
            let selector = Selector::new(target.get("selector").unwrap_or(&everything))?;
            let steps = fields::split(target.str("fieldPath"), '/').into_iter().map(String::from);
            let path = Path {
                steps: steps.take(heddle_yaml::MAX_DEPTH).collect(),
                at: target.location.clone(),
            };
            for index in selector.select(resources, &self.schema)? {
                let resource = &mut resources[index];
                if target.str("fieldPath") == "metadata/namespace" {
                    Namespace::new(&Node::string(value, at.clone()), &[])
                        .apply_to(resource, &self.schema)?;
                    continue;
                }
                let Resource { node, editor, .. } = resource;
                path.visit(node, Some(&Node::plain("", at.clone())), &mut |field| {
                    let text = inserted(
                        expect_scalar(field)?,
                        target.number("filePathPosition") as usize,
                        value,
                    );
                    editor.amend(field, &text, Style::Untagged, at);
                    Ok(())
                })?;
                editor.commit(node);
            }
        }
        Ok(())
    }
}

/// `value` as part number `position` of a file path, counting from 1; for 0, `value` alone.
fn inserted(path: &str, position: usize, value: &str) -> String {
    let Some(index) = position.checked_sub(1) else { return value.into() };
    let mut parts: Vec<_> = path.split('/').filter(|part| !part.is_empty()).collect();
    parts.insert(index.min(parts.len()), value);
    format!("{}{}", if path.starts_with('/') { "/" } else { "" }, parts.join("/"))
}
