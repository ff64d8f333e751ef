//! The annotations that `buildMetadata` asks for.

use heddle_source::Location;
use heddle_yaml::Node;

use crate::remote::Base;
use crate::resource::{Resource, stringify};
use crate::shape::Settings;

pub const ORIGIN: &str = "config.kubernetes.io/origin";
pub const TRANSFORMATIONS: &str = "alpha.config.kubernetes.io/transformations";

/// A path as seen from the top kustomization, or in a remote base.
#[derive(Clone, Default)]
pub struct Origin {
    path: String,
    repository: String,
    revision: String,
}

fn lines(indent: &str, fields: &[(&str, &str)]) -> String {
    let line = |(key, value): &(&str, &str)| {
        let value = heddle_yaml::emit(&Node::string(*value, Location::new("", 0)));
        format!("{indent}{key}: {}\n", value.trim_end().replace("\n  ", " "))
    };
    fields.iter().filter(|(_, value)| !value.is_empty()).map(line).collect()
}

impl Origin {
    /// What the origin annotation of `resource` says.
    pub fn of(resource: &Resource) -> Option<Self> {
        let note = heddle_yaml::parse(resource.annotation(ORIGIN)?, "").ok()?.pop()?;
        let [path, repository, revision] = ["path", "repo", "ref"].map(|key| note.str(key).into());
        Some(Self { path, repository, revision })
    }

    pub fn join(&self, entry: &str) -> Self {
        if let Some(Base { repository, path, revision }) = Base::parse(entry) {
            return Self { path, repository, revision };
        }
        let mut parts: Vec<_> = self.path.split_terminator('/').collect();
        for part in entry.split('/').filter(|part| !matches!(*part, "" | ".")) {
            match parts.last() {
                Some(&last) if part == ".." && last != ".." => drop(parts.pop()),
                _ => parts.push(part),
            }
        }
        Self { path: parts.join("/"), ..self.clone() }
    }

    /// The annotation of an object that was read from this file.
    pub fn of_file(&self) -> String {
        lines("", &[("path", &self.path), ("repo", &self.repository), ("ref", &self.revision)])
    }

    /// The annotation for a generator or transformer that this file configures.
    pub fn of_step(&self, kind: &str, plugin: Option<&Resource>) -> String {
        let (name, namespace) = plugin.map(|it| (it.name(), it.namespace())).unwrap_or_default();
        let file =
            [("repo", &*self.repository), ("ref", &self.revision), ("configuredIn", &self.path)];
        let step =
            [("apiVersion", "builtin"), ("kind", kind), ("name", name), ("namespace", namespace)];
        format!("{}configuredBy:\n{}", lines("", &file), lines("  ", &step))
    }
}

pub fn annotate(resource: &mut Resource, key: &str, text: &str, by: &Location) {
    resource.node.set_at(&["metadata", "annotations", key], Node::string(text, by.clone()));
}

pub fn record_transformation(resource: &mut Resource, step: &str, by: &Location) {
    stringify(&mut resource.node, "annotations");
    if resource.annotation(ORIGIN).is_none() {
        return annotate(resource, ORIGIN, step, by);
    }
    let earlier = resource.annotation(TRANSFORMATIONS).unwrap_or_default();
    let text = format!("{earlier}- {}\n", step.trim_end().replace('\n', "\n  "));
    annotate(resource, TRANSFORMATIONS, &text, by);
}
