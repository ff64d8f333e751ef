//! The ConfigMaps and Secrets that one stack puts in a cluster, for another kind to read there.

use heddle_model::{Action, StackId, Step, Value};
use heddle_source::Location;

use crate::Plan;

#[derive(Clone, Debug)]
pub struct Write {
    pub stack: StackId,
    /// `ConfigMap` or `Secret`.
    pub kind: &'static str,
    /// `None` if the code does not settle it.
    pub namespace: Option<String>,
    pub name: String,
    pub location: Location,
}

impl Write {
    /// The kind that a resource type of Terraform's Kubernetes provider writes.
    pub fn kind_of(resource_type: &str) -> Option<&'static str> {
        match resource_type.trim_end_matches("_v1") {
            "kubernetes_config_map" => Some("ConfigMap"),
            "kubernetes_secret" => Some("Secret"),
            _ => None,
        }
    }

    /// Its `data` before and after a plan of its stack, on each side that has it in `namespace`.
    pub fn data(&self, namespace: &str, plan: &Plan) -> [Option<Value>; 2] {
        let steady = plan.steady.iter().map(|(address, value)| (address, [value, value]));
        let changed = plan.changes.iter().filter(|it| it.change.action != Action::Read).map(|it| {
            let after = if it.change.action == Action::Forget { &it.before } else { &it.after };
            (&it.change.address, [&it.before, after])
        });
        let resources: Vec<_> = (steady.chain(changed))
            .filter(|(address, _)| {
                address.split('.').any(|it| Self::kind_of(it) == Some(self.kind))
            })
            .collect();
        let is_it = |resource: &&Value| {
            let metadata = resource.field("metadata").get(&Step::Index(0));
            let placed = metadata.field("namespace");
            metadata.field("name").as_str() == Some(&self.name)
                && (placed.has_unknown() || placed.as_str() == Some(namespace))
        };
        [0, 1].map(|side| resources.iter().map(|(_, sides)| sides[side]).find(is_it).and_then(data))
    }
}

/// `None` if part of it is write-only or binary, and so no plan has it as text.
fn data(resource: &Value) -> Option<Value> {
    let is_set = |name| match resource.field(name).unmarked() {
        Value::Null => false,
        Value::Number(revision) => revision.as_u64() != Some(0),
        Value::Map(entries) => !entries.is_empty(),
        _ => true,
    };
    let is_partial = ["data_wo_revision", "binary_data_wo_revision"].into_iter().any(is_set)
        || resource.field("type").as_str().is_some() && is_set("binary_data");
    (!is_partial).then(|| resource.field("data").clone())
}
