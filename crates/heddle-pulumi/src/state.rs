//! A stack's state, as `pulumi stack export` prints it.

use std::collections::BTreeSet;

use heddle_model::Value;
use serde_json::{Value as Json, json};

use crate::discover::Name;
use crate::values::{self, items, text};
use crate::{PROVIDER_PREFIX, REFERENCE_TYPE, STACK_TYPE};

/// The default is that of a stack that the backend does not have.
#[derive(Default)]
pub struct State(pub Json);

impl State {
    /// A state with nothing but outputs, for other stacks to read.
    pub fn of_outputs(name: &Name, outputs: &Value) -> Self {
        let Name { project, stack } = name;
        let urn = format!("urn:pulumi:{stack}::{project}::{STACK_TYPE}::{project}-{stack}");
        let root = json!({"urn": urn, "type": STACK_TYPE, "outputs": values::write(outputs)});
        Self(json!({"version": 3, "deployment": {"resources": [root]}}))
    }

    pub fn exists(&self) -> bool {
        !self.0.is_null()
    }

    pub fn resources(&self) -> impl Iterator<Item = &Json> {
        items(&self.0["deployment"]["resources"]).iter()
    }

    /// What exists outside the state because of this stack.
    pub fn managed(&self) -> impl Iterator<Item = &Json> {
        self.resources()
            .filter(|it| it["custom"] == true && it["external"] != true)
            .filter(|it| !text(&it["type"]).starts_with(PROVIDER_PREFIX))
    }

    pub fn outputs(&self) -> Value {
        let root = self.resources().find(|it| is_root(it));
        root.map_or(Value::Null, |root| values::read(&root["outputs"]))
    }

    /// When it was first applied, which tells it from another state of the same name.
    pub fn birth(&self) -> &str {
        self.resources().find(|it| is_root(it)).map_or("", |root| text(&root["created"]))
    }

    /// The stacks that it read when it was last applied.
    pub fn references(&self) -> BTreeSet<Name> {
        self.resources().filter_map(referred_to).collect()
    }

    /// What a run that was killed had started.
    pub fn unfinished(&self) -> impl Iterator<Item = &str> {
        let operations = items(&self.0["deployment"]["pending_operations"]).iter();
        operations.map(|operation| text(&operation["resource"]["urn"]))
    }

    /// As a self-managed backend stores it.
    pub fn checkpoint(&self, name: &Name) -> Json {
        let version = self.0["version"].as_u64().unwrap_or(3);
        let checkpoint = json!({"stack": name.in_full(), "latest": self.0["deployment"]});
        json!({"version": version, "features": self.0["features"], "checkpoint": checkpoint})
    }
}

pub fn is_root(resource: &Json) -> bool {
    resource["type"] == STACK_TYPE && text(&resource["parent"]).is_empty()
}

/// The stack that a resource of a state or an event refers to, if it is a `StackReference`.
pub fn referred_to(resource: &Json) -> Option<Name> {
    (resource["type"] == REFERENCE_TYPE).then_some(())?;
    let project = text(&resource["urn"]).split("::").nth(1)?;
    Some(Name::new(project, values::read(&resource["inputs"]["name"]).as_str()?))
}
