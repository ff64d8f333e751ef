//! What the stacks planned before a Kustomization hand to it.

use std::sync::Arc;

use heddle_engines::config::{self, DeclaredInput};
use heddle_engines::{Job, Stack};
use heddle_model::{Value, hide_by_name};
use heddle_source::Location;
use heddle_yaml::Node;
use serde_json::json;

use super::links::Link;
use crate::engine::Fleet;
use crate::object::{Object, encoded};
use crate::substitute::{Content, Variable};

/// On one side of a change.
#[derive(Default)]
pub struct Supply {
    pub objects: Vec<Arc<Object>>,
    /// Its declared `inputs`.
    pub variables: Vec<Arc<Variable>>,
}

impl Supply {
    /// Before and after. `base` is the Kustomization at the base, with the fleet there.
    pub fn of(job: &Job, links: &[Link], base: Option<(&Stack, &Fleet)>) -> [Self; 2] {
        let mut sides = <[Self; 2]>::default();
        for link in links {
            let Some(plan) = job.plans.get(&link.write.stack) else { continue };
            for (side, data) in sides.iter_mut().zip(link.write.data(&link.object.namespace, plan))
            {
                side.objects.extend(data.map(|data| Arc::new(written(link, &data))));
            }
        }
        let former = base.map(|(stack, fleet)| fleet.side.config.settings(&stack.id, &stack.path));
        for (name, input) in &job.settings.inputs {
            let Some(after) = job.variables.get(name) else { continue };
            let read = job.stack.reads.iter().find(|read| read.stack == input.from);
            let at = read.and_then(|read| read.location.clone());
            let at = at.unwrap_or_else(|| Location::new(config::FILE, 0));
            let old_input = former.as_ref().and_then(|settings| settings.inputs.get(name));
            let before =
                old_input.filter(|old| is_same(old, input)).and(applied(job, input, after));
            for (side, value) in sides.iter_mut().zip([before, Some(after)]) {
                side.variables.extend(value.map(|value| variable(name, input, value, &at)));
            }
        }
        sides
    }

    pub fn is_empty(&self) -> bool {
        self.objects.is_empty() && self.variables.is_empty()
    }
}

/// `written` may name just the directory of the stack that `resolved` has the id of.
fn is_same(written: &DeclaredInput, resolved: &DeclaredInput) -> bool {
    let rest = resolved.from.as_str().strip_prefix(written.from.as_str());
    written.output == resolved.output
        && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(':'))
}

/// What an output was before this run, if it existed.
fn applied<'a>(job: &Job<'a>, input: &DeclaredInput, after: &'a Value) -> Option<&'a Value> {
    let address = format!("output.{}", input.output);
    let mut changes = job.plans.get(&input.from).into_iter().flat_map(|plan| &plan.changes);
    match changes.find(|proposal| proposal.change.address == address) {
        Some(proposal) => Some(proposal.before.field("value")).filter(|value| !value.is_null()),
        None => Some(after),
    }
}

/// Anything but a string is written as JSON.
fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.expose().to_string(), str::to_owned)
}

fn variable(name: &str, input: &DeclaredInput, value: &Value, at: &Location) -> Arc<Variable> {
    let mut named = Value::Map([(input.output.clone(), value.clone())].into());
    hide_by_name(&mut named);
    let content = if value.has_unknown() { Content::Pending } else { Content::text(&text(value)) };
    Variable::outside(name, content, named.has_secret(), at.clone())
}

fn written(Link { object: id, write, .. }: &Link, data: &Value) -> Object {
    let metadata = json!({"name": id.name, "namespace": id.namespace});
    let head = json!({"apiVersion": "v1", "kind": id.kind, "metadata": metadata});
    let mut object = Object::new(Node::from_json(&head, &write.location));
    object.pending.is_open = matches!(data.unmarked(), Value::Unknown);
    let Value::Map(entries) = data.unmarked() else { return object };
    for (key, value) in entries.iter().filter(|(_, value)| !value.is_null()) {
        let content = if object.is_secret() { encoded(&text(value)) } else { text(value) };
        let entry = Node::string(content, write.location.clone());
        if value.has_unknown() {
            object.pending.keys.insert(key.clone());
        } else if value.has_secret() || matches!(data, Value::Secret(_)) {
            object.marks.hide(&entry);
        }
        object.node.set_at(&["data", key], entry);
    }
    object
}
