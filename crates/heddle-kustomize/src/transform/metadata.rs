//! Namespaces, name prefixes and suffixes, labels, annotations and replica counts.

use heddle_yaml::{Entry, Node, Scalar, Style};

use crate::edit::{Editor, new_string};
use crate::fields::{FieldSpec, expect_scalar};
use crate::resource::{Resource, check_unique};
use crate::schema::Schema;
use crate::shape::Settings;
use crate::{Result, problem};

pub struct Namespace<'a> {
    name: &'a Node,
    specs: &'a [FieldSpec],
    unset_only: bool,
    /// The field and value that pick the subjects of role bindings to move.
    subjects: Option<(&'static str, &'static str)>,
}

impl<'a> Namespace<'a> {
    pub fn new(name: &'a Node, specs: &'a [FieldSpec]) -> Self {
        Self { name, specs, unset_only: false, subjects: Some(("name", "default")) }
    }

    pub fn configured(self, settings: &Node) -> Result<Self> {
        let subjects = match settings.str("setRoleBindingSubjects") {
            "" | "defaultOnly" => self.subjects,
            "allServiceAccounts" => Some(("kind", "ServiceAccount")),
            "none" => None,
            _ => {
                let help = "Use defaultOnly, allServiceAccounts or none.";
                return Err(problem(&settings.location, "invalid `setRoleBindingSubjects`", help));
            }
        };
        Ok(Self { unset_only: settings.flag("unsetOnly"), subjects, ..self })
    }

    pub fn apply(&self, resources: &mut [Resource], schema: &Schema) -> Result<()> {
        if self.name.raw().is_empty() {
            return Ok(());
        }
        for resource in &mut *resources {
            resource.remember_id(schema);
            self.apply_to(resource, schema)?;
        }
        check_unique(resources, schema, Some(&self.name.location))
    }

    pub fn apply_to(&self, resource: &mut Resource, schema: &Schema) -> Result<()> {
        let blank = Node::plain("", self.name.location.clone());
        let mut write = |field: &mut Node, editor: &mut Editor| {
            if expect_scalar(field)?.is_empty() || field.is_null() || !self.unset_only {
                editor.assign(field, self.name.raw(), Style::Text, &self.name.location);
            }
            Ok(())
        };
        if !resource.id(schema).is_cluster_scoped() {
            FieldSpec::new("metadata/namespace", true).visit(resource, Some(&blank), &mut write)?;
        }
        let is_binding = |kind: &str| matches!(kind, "RoleBinding" | "ClusterRoleBinding");
        if let Some((key, value)) = self.subjects.filter(|_| is_binding(resource.kind())) {
            let subjects = resource.node.get_mut("subjects").and_then(Node::as_sequence_mut);
            for subject in subjects.into_iter().flatten().filter(|it| it.str(key) == value) {
                write(subject.get_or_insert("namespace", || blank.clone()), &mut resource.editor)?;
            }
        }
        for spec in self.specs {
            let is_handled = match &*spec.path {
                "metadata/namespace" => true,
                "metadata/name" => resource.node.str("apiVersion") != "v1",
                path => path == "subjects/namespace" && is_binding(&spec.kinds.kind),
            };
            if !is_handled {
                spec.apply(resource, Some(&blank), &mut write)?;
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub enum Affix {
    Prefix,
    Suffix,
}

impl Affix {
    pub fn apply(
        self,
        text: &Node,
        specs: &[FieldSpec],
        resources: &mut [Resource],
        schema: &Schema,
    ) -> Result<()> {
        let blank = Node::plain("", text.location.clone());
        for resource in resources {
            let id = resource.original_id(schema);
            if matches!(
                (id.group, id.kind),
                (_, "CustomResourceDefinition" | "Namespace")
                    | ("apiregistration.k8s.io", "APIService")
            ) {
                continue;
            }
            for spec in specs.iter().filter(|spec| spec.kinds.include_id(id)).collect::<Vec<_>>() {
                if &*spec.path == "metadata/name" && !text.raw().is_empty() {
                    resource.remember_id(schema);
                    match self {
                        Self::Prefix => resource.history.prefixes.push(text.raw().into()),
                        Self::Suffix => resource.history.suffixes.push(text.raw().into()),
                    }
                }
                spec.apply(resource, Some(&blank), &mut |field, editor| {
                    let name = match self {
                        Self::Prefix => [text.raw(), expect_scalar(field)?],
                        Self::Suffix => [expect_scalar(field)?, text.raw()],
                    };
                    editor.amend(field, &name.concat(), Style::Untagged, &text.location);
                    Ok(())
                })?;
            }
        }
        Ok(())
    }
}

/// Adds labels or annotations.
pub fn add_pairs(
    pairs: Option<&Node>,
    specs: &[FieldSpec],
    resources: &mut [Resource],
) -> Result<()> {
    let Some(pairs) = pairs.filter(|pairs| pairs.entries().next().is_some()) else { return Ok(()) };
    let blank = Node::mapping(Vec::new(), pairs.location.clone());
    for resource in resources {
        let mut added: Vec<_> =
            pairs.entries().map(|(key, value)| (key, value, new_string(value.raw()), 0)).collect();
        for spec in specs {
            spec.apply(resource, Some(&blank), &mut |field, editor| {
                if field.is_null() {
                    return Ok(());
                }
                for (key, value, scalar, places) in &mut added {
                    if let Some(old) = field.get_mut(key) {
                        editor.assign(old, value.raw(), Style::Text, &value.location);
                    } else if let Some(entries) = field.as_mapping_mut() {
                        let value = Node::scalar(scalar.clone(), value.location.clone());
                        entries.push(Entry { key: Scalar::new(*key, Style::Plain), value });
                        *places += 1;
                    } else {
                        let summary = format!("cannot add `{key}` to {}", spec.path);
                        return Err(problem(&field.location, summary, "Make this a mapping."));
                    }
                }
                Ok(())
            })?;
        }
        for (_, _, scalar, _) in added.iter().filter(|(.., places)| *places > 1) {
            resource.editor.link(scalar);
        }
    }
    Ok(())
}

pub fn set_replicas(
    replica: &Node,
    specs: &[FieldSpec],
    resources: &mut [Resource],
    schema: &Schema,
) -> Result<()> {
    let (name, count) = (replica.str("name"), replica.number("count").to_string());
    let at = &replica.get("count").unwrap_or(replica).location;
    let mut is_found = false;
    for resource in resources.iter_mut().filter(|resource| resource.was_named(name)) {
        for spec in specs {
            if resource.ids(schema).any(|id| id.name == name && spec.kinds.include_id(id)) {
                is_found = true;
                spec.apply(resource, Some(&Node::plain("", at.clone())), &mut |field, editor| {
                    expect_scalar(field)?;
                    editor.assign(field, &count, Style::Plain, at);
                    Ok(())
                })?;
            }
        }
    }
    let help = "Check the name. Other kinds need a `replicas` entry under `configurations`.";
    let missing = || problem(&replica.location, format!("no workload is named `{name}`"), help);
    is_found.then_some(()).ok_or_else(missing)
}
