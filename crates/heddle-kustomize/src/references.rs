//! Fields that name another object follow it through renames.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use heddle_source::{Diagnostic, Location};
use heddle_yaml::{Node, Style};

use crate::edit::Editor;
use crate::fields::Kinds;
use crate::layer::Layer;
use crate::resource::{Id, Resource};
use crate::schema::Schema;
use crate::shape::Settings;
use crate::{Result, problem};

/// An object as it stood before any reference was updated.
struct Known<'a> {
    resource: &'a Resource,
    id: Id<'a>,
    original: Id<'a>,
}

struct Index<'a> {
    by_earlier_name: HashMap<&'a str, Vec<&'a Known<'a>>>,
    by_original_namespace: HashMap<&'a str, Vec<&'a Known<'a>>>,
}

/// One object's references to one kind.
struct Search<'a> {
    index: &'a Index<'a>,
    referrer: &'a Known<'a>,
    target: &'a Kinds,
    is_role_ref: bool,
}

pub fn update(layer: &mut Layer, schema: &Schema) -> Result<()> {
    let before = layer.resources.clone();
    let known: Vec<_> = (before.iter())
        .map(|resource| Known {
            resource,
            id: resource.id(schema),
            original: resource.original_id(schema),
        })
        .collect();
    let mut index =
        Index { by_earlier_name: HashMap::new(), by_original_namespace: HashMap::new() };
    for object in &known {
        let names: HashSet<_> = object.resource.earlier_ids().map(|id| id.name).collect();
        names
            .into_iter()
            .for_each(|name| index.by_earlier_name.entry(name).or_default().push(object));
        index.by_original_namespace.entry(object.original.namespace).or_default().push(object);
    }
    for (resource, referrer) in layer.resources.iter_mut().zip(&known) {
        for (target, specs) in &layer.config.references {
            for spec in specs.iter().filter(|spec| spec.kinds.include_id(referrer.original)) {
                let is_role_ref = spec.path.ends_with("roleRef/name");
                let search = Search { index: &index, referrer, target, is_role_ref };
                spec.visit(resource, None, &mut |field, editor| match field.as_sequence_mut() {
                    Some(items) => {
                        items.iter_mut().try_for_each(|item| search.update(item, editor))
                    }
                    None => search.update(field, editor),
                })?;
            }
        }
    }
    Ok(())
}

impl<'a> Search<'a> {
    fn update(&self, field: &mut Node, editor: &mut Editor) -> Result<()> {
        if field.is_null() {
            return Ok(());
        }
        if field.as_scalar().is_some() {
            if let Some(found) = self.find(field, None, false)? {
                follow(field, found, "name", editor);
            }
            return Ok(());
        }
        let Some(name) = field.get("name") else {
            return Err(problem(
                &field.location,
                "this reference has no `name`",
                "Add the name of the object.",
            ));
        };
        let Some(found) = self.find(name, field.get("namespace").map(Node::raw), true)? else {
            return Ok(());
        };
        for key in ["name", "namespace"] {
            if found.metadata(key).and_then(Node::text).is_some_and(|text| !text.is_empty()) {
                let location = field.location.clone();
                follow(field.get_or_insert(key, || Node::plain("", location)), found, key, editor);
            }
        }
        Ok(())
    }

    /// Whether the referrer can refer to `object` at all. A binding reaches the namespaces of its
    /// service accounts.
    fn reaches(&self, object: &Known) -> bool {
        let Known { resource, id, .. } = self.referrer;
        let is_subject = |subject: &Node| {
            subject.str("kind") == "ServiceAccount"
                && subject.text_at(&["namespace"]) == Some(object.resource.namespace())
        };
        self.is_near(object)
            || id.kind == "RoleBinding" && resource.node.list("subjects").iter().any(is_subject)
    }

    fn is_near(&self, object: &Known) -> bool {
        let id = self.referrer.id;
        id.is_cluster_scoped()
            || object.id.is_cluster_scoped()
            || id.namespace == object.id.namespace
    }

    fn candidates(&self, name: &str, namespace: Option<&str>) -> Vec<&'a Resource> {
        let was = |object: &Known, kinds: &Kinds| {
            object.resource.earlier_ids().any(|id| kinds.include_id(id))
        };
        let role =
            self.referrer.resource.node.get("roleRef").filter(|_| self.is_role_ref).and_then(
                |role| {
                    let [group, kind] = ["apiGroup", "kind"]
                        .map(|key| role.get(key).map(|it| it.raw().to_owned().into()));
                    Some(Kinds { group: group?, kind: kind?, ..Kinds::default() })
                },
            );
        // A namespace means the one that objects started in, if any did.
        let started_there = namespace
            .and_then(|namespace| self.index.by_original_namespace.get(namespace))
            .is_some_and(|objects| objects.iter().any(|object| self.reaches(object)));
        (self.index.by_earlier_name.get(name).into_iter().flatten())
            .filter(|object| {
                let id = if started_there { object.original } else { object.id };
                namespace.is_none_or(|namespace| namespace == id.namespace)
                    && (self.is_near(object)
                        || object.id.kind == "ServiceAccount" && self.reaches(object))
                    && was(object, self.target)
                    && role.as_ref().is_none_or(|role| was(object, role))
            })
            .map(|object| object.resource)
            .collect()
    }

    fn find(
        &self,
        name: &Node,
        namespace: Option<&str>,
        sets_namespace: bool,
    ) -> Result<Option<&'a Resource>> {
        let mut found = self.candidates(name.raw(), namespace);
        let own = &self.referrer.resource.history;
        for none_fits_all in [true, false] {
            let agree = |a: &[Arc<str>], b: &[Arc<str>]| match a.is_empty() || b.is_empty() {
                true => none_fits_all || a.len() == b.len(),
                false => a.ends_with(b) || b.ends_with(a),
            };
            if found.len() > 1 {
                found.retain(|it| {
                    agree(&it.history.prefixes, &own.prefixes)
                        && agree(&it.history.suffixes, &own.suffixes)
                });
            }
        }
        let differ = |a: &Resource, b: &Resource| {
            a.name() != b.name() || sets_namespace && a.namespace() != b.namespace()
        };
        if found.iter().any(|other| differ(found[0], other)) {
            return Err(ambiguous(&name.location, &found).into());
        }
        Ok(found.first().copied())
    }
}

fn ambiguous(at: &Location, candidates: &[&Resource]) -> Diagnostic {
    let names: Vec<_> = candidates.iter().map(ToString::to_string).collect();
    Diagnostic::error("this name could refer to several objects")
        .at(at.clone())
        .detail(format!("These all had it: {}.", names.join(", ")))
        .help("Use the final name of one of them.")
}

/// The reference stays at its own line, and gains the lines that renamed its object.
fn follow(field: &mut Node, object: &Resource, key: &str, editor: &mut Editor) {
    let Some(new) = object.metadata(key).filter(|new| new.raw() != field.raw()) else { return };
    let here = field.location.clone();
    editor.assign(field, new.raw(), Style::Untagged, &here);
    for cause in object.editor.trail.causes(&new.location) {
        editor.trail.add_cause(&here, &cause);
    }
    if object.editor.trail.is_secret(new) {
        editor.trail.add_secret(field);
    }
}
