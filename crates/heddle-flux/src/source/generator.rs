//! ExternalArtifacts that an ArtifactGenerator assembles.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use heddle_source::{Diagnostic, Tree};
use heddle_yaml::{Dialect, Node};
use regex::Regex;

use super::{Search, identity};
use crate::artifact::{Artifact, Assembly};
use crate::build::Unbuilt;
use crate::object::{Object, ObjectId, SOURCE_GROUP};

/// For each directory that a `pathPattern` matches, its placeholders and their values.
pub type Captures = Vec<Vec<(String, String)>>;

fn filled(template: &str, captures: &[(String, String)]) -> String {
    captures.iter().fold(template.to_owned(), |text, (name, value)| text.replace(name, value))
}

/// Splits `@alias/path`.
fn aliased(text: &str) -> Option<(&str, &str)> {
    text.strip_prefix('@')?.split_once('/')
}

fn captures(pattern: &str, source: &Artifact) -> Captures {
    let (mut expression, mut names) = ("^".to_owned(), Vec::new());
    for (index, part) in pattern.trim_matches('/').split(['{', '}']).enumerate() {
        if index % 2 == 0 {
            expression.push_str(&regex::escape(part));
        } else {
            expression.push_str("([^/]+)");
            names.push(format!("{{{part}}}"));
        }
    }
    let Ok(expression) = Regex::new(&(expression + "/")) else { return Vec::new() };
    let matches = source.files().iter().filter_map(|file| expression.captures(file.as_str()));
    let mut found: Captures = matches
        .map(|values| {
            names
                .iter()
                .cloned()
                .zip(values.iter().skip(1).flatten().map(|value| value.as_str().to_owned()))
                .collect()
        })
        .collect();
    found.dedup();
    found
}

impl Search<'_> {
    pub(super) fn generated(&mut self, id: &ObjectId) -> Result<Arc<Artifact>, Unbuilt> {
        let generators = self.index.of_kind("source.extensions.fluxcd.io", "ArtifactGenerator");
        for held in generators.filter(|held| held.object.id.namespace == id.namespace) {
            let generator = &*held.object;
            for captures in self.captures(generator).iter() {
                let is_wanted = |artifact: &&Node| {
                    filled(artifact.text_at(&["name"]).unwrap_or_default(), captures).to_lowercase()
                        == id.name
                };
                if let Some(artifact) = generator.spec_items(&["artifacts"]).iter().find(is_wanted)
                {
                    self.found.definitions.push(held.clone());
                    return self.assembled(generator, artifact, captures);
                }
            }
        }
        Err(Unbuilt::OutOfReach(format!(
            "No ArtifactGenerator in this repository makes its source, {id}."
        )))
    }

    fn aliased_source(
        &mut self,
        generator: &Object,
        alias: &str,
        at: &Node,
    ) -> Result<Arc<Artifact>, Unbuilt> {
        let sources = generator.spec_items(&["sources"]);
        let source = sources
            .iter()
            .find(|source| source.text_at(&["alias"]) == Some(alias))
            .ok_or_else(|| {
                Diagnostic::error(format!("no source has the alias `{alias}`"))
                    .at(at.location.clone())
                    .help("Add it under `spec.sources`.")
            })?;
        self.part(&generator.id.referent(SOURCE_GROUP, source))
    }

    fn captures(&mut self, generator: &Object) -> Rc<Captures> {
        let Some(pattern) = generator.spec(&["pathPattern"]) else {
            return Rc::new(vec![Vec::new()]);
        };
        let Some((alias, path)) = pattern.text().and_then(aliased) else { return Rc::default() };
        let Ok(source) = self.aliased_source(generator, alias, pattern) else {
            return Rc::default();
        };
        let key = (path.to_owned(), Arc::as_ptr(&source) as usize);
        self.sources
            .generators
            .borrow_mut()
            .entry(key)
            .or_insert_with(|| Rc::new(captures(path, &source)))
            .clone()
    }

    fn assembled(
        &mut self,
        generator: &Object,
        artifact: &Node,
        captures: &[(String, String)],
    ) -> Result<Arc<Artifact>, Unbuilt> {
        let (mut steps, mut sources) = (Vec::new(), BTreeMap::new());
        for step in artifact.get("copy").map_or(&[][..], Node::items) {
            let [from, to] = ["from", "to"]
                .map(|key| filled(step.text_at(&[key]).unwrap_or_default(), captures));
            let (Some((alias, from)), Some(("artifact", to))) = (aliased(&from), aliased(&to))
            else {
                return Err(Diagnostic::error("a `copy` step is not valid")
                    .at(step.location.clone())
                    .help("Write `from: \"@ALIAS/PATH\"` and `to: \"@artifact/PATH\"`.")
                    .into());
            };
            if !sources.contains_key(alias) {
                sources.insert(alias.to_owned(), self.aliased_source(generator, alias, step)?);
            }
            steps.push((sources[alias].clone(), from.to_owned(), to.to_owned(), step));
        }
        let describe = |(source, from, to, step): &(Arc<Artifact>, String, String, &Node)| {
            format!(
                "{} {from} {to} {}\n",
                identity(&Ok(source.clone())),
                step.to_json(Dialect::Resource)
            )
        };
        self.sources.cached(steps.iter().map(describe).collect(), || {
            let mut assembly = Assembly::default();
            let problems = steps
                .iter()
                .filter_map(|(source, from, to, step)| assembly.copy(source, from, to, step).err());
            match problems.collect::<Vec<_>>() {
                problems if problems.is_empty() => Ok(assembly.finish()),
                problems => Err(Unbuilt::Failed(problems)),
            }
        })
    }
}
