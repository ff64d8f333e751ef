use std::collections::BTreeMap;
use std::sync::Arc;

use crate::catalog::ResourceType;
use crate::expression::World;
use crate::{Ask, Cause, History, Problem, PropertyPath, ResourceId, Text, Value};

/// A solved graph.
#[derive(Debug)]
pub struct Graph {
    pub resources: BTreeMap<ResourceId, Resource>,
    /// What talks to or uses what, with its `connection_type`.
    pub edges: BTreeMap<(ResourceId, ResourceId), Option<Text>>,
    /// The connections that the user asked for.
    pub connections: Vec<Connection>,
    pub outputs: BTreeMap<Text, Value>,
    /// Warnings, and invalid properties.
    pub problems: Vec<Problem>,
    /// The fewest constraints that give this graph.
    pub intent: Vec<Ask>,
    pub tag: Option<Text>,
}

#[derive(Debug)]
pub struct Resource {
    pub id: ResourceId,
    pub kind: Arc<ResourceType>,
    /// A map. It includes the properties that the catalog marks as internal.
    pub properties: Value,
    pub imported: bool,
    /// Whether the user asked for it by name.
    pub requested: bool,
    pub history: History,
    /// The resource that it was made for, unless it is shared or requested.
    pub owner: Option<ResourceId>,
    /// Why it exists. The first cause made it; the others need it too.
    pub causes: Vec<Cause>,
    pub(crate) writes: Vec<Write>,
}

/// Who put a value in a property. What no write covers is a default.
#[derive(Debug)]
pub(crate) struct Write {
    pub path: PropertyPath,
    pub value: Value,
    pub adds: bool,
    pub cause: Cause,
}

#[derive(Clone, Debug)]
pub struct Connection {
    pub source: ResourceId,
    pub target: ResourceId,
    pub access: Option<Text>,
    /// The resources that carry it, in order.
    pub hops: Vec<ResourceId>,
    pub cause: Cause,
}

/// One statement of a role's policies.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Grant {
    pub role: ResourceId,
    pub actions: Vec<String>,
    /// The resources of the graph that the statement names.
    pub resources: Vec<ResourceId>,
}

impl History {
    pub(crate) fn stem<'a>(&'a self, id: &'a ResourceId) -> &'a str {
        self.stem.as_ref().or(self.formerly.first()).map_or(id.name(), |stem| stem)
    }
}

impl Resource {
    /// The name that no rename changes.
    pub fn stem(&self) -> &str {
        self.history.stem(&self.id)
    }

    pub fn get(&self, property: &str) -> &Value {
        self.properties.get(property)
    }

    /// Without the internal ones.
    pub fn visible_properties(&self) -> impl Iterator<Item = (&Text, &Value)> {
        let is_internal =
            |name: &Text| self.kind.properties.get(name).is_some_and(|it| it.internal);
        self.properties
            .entries()
            .filter(move |(name, value)| !value.is_null() && !is_internal(name))
    }

    /// The resource that gives it its namespace.
    pub fn container(&self) -> Option<&ResourceId> {
        self.get(self.kind.container.as_ref()?).resource()
    }

    pub(crate) fn field(&self, name: &str) -> Value {
        match name {
            "name" => self.stem().into(),
            "type" => self.id.short_kind().into(),
            "imported" => Value::Bool(self.imported),
            _ => self.get(name).clone(),
        }
    }
}

impl Graph {
    /// Whether every property is valid.
    pub fn is_deployable(&self) -> bool {
        !self.problems.iter().any(|problem| problem.diagnostic.is_error())
    }

    /// The id may lack its namespace.
    pub fn find(&self, id: &ResourceId) -> Option<&Resource> {
        self.resources.get(id).or_else(|| {
            let mut matches = self.resources.values().filter(|it| id.selects(&it.id));
            matches.next().filter(|_| matches.next().is_none())
        })
    }

    /// Everything that the graph's roles are allowed inline.
    pub fn grants(&self) -> Vec<Grant> {
        let mut grants = Vec::new();
        for role in self.resources.values() {
            let policies = role.get("InlinePolicies").items().iter();
            let statements =
                policies.flat_map(|policy| policy.get("Policy").get("Statement").items());
            for statement in statements.filter(|it| it.get("Effect").as_text() != Some("Deny")) {
                let mut resources: Vec<_> =
                    statement.get("Resource").references().into_iter().cloned().collect();
                resources.dedup();
                let actions =
                    statement.get("Action").items().iter().map(Value::to_string).collect();
                grants.push(Grant { role: role.id.clone(), actions, resources });
            }
        }
        grants
    }
}

impl World for Graph {
    fn field(&self, id: &ResourceId, name: &str) -> Value {
        self.resources.get(id).map(|resource| resource.field(name)).unwrap_or_default()
    }
}
