//! What the user asks for, built up by applying constraints as edits.

mod adopt;
mod edges;
mod hand_edits;
mod history;
mod load;
mod nodes;
mod settings;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use heddle_source::Diagnostic;
pub use load::Source;

use crate::fields::unknown;
use crate::id::IdMap;
use crate::{
    Ask, Catalog, Cause, Constraint, History, Presence, Problem, PropertyOperator, PropertyPath,
    ResourceId, Text, Value,
};

#[derive(Clone, Debug)]
pub struct Intent {
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) nodes: IdMap<Node>,
    pub(crate) settings: BTreeMap<ResourceId, Vec<Setting>>,
    /// One end of a global edge is a selector.
    pub(crate) connections: BTreeMap<(ResourceId, ResourceId), Wanted>,
    pub(crate) outputs: BTreeMap<Text, Output>,
    /// What this run removed or forbade.
    pub(crate) absent: Vec<Absent>,
    /// The properties of each resource in the previous graph.
    pub(crate) previous: IdMap<Value>,
    /// What the resources of a remembered graph were once called.
    histories: HashMap<ResourceId, History>,
    /// Whether this run edits the previous graph, where others only remember it.
    pub(crate) continues: bool,
    pub(crate) warnings: Vec<Diagnostic>,
    /// Klotho's global tag.
    pub tag: Option<Text>,
    /// Counts calls of `apply`. Within one, two answers conflict; a later one replaces an earlier.
    batch: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    /// `MustExist`, `MayExist` or `Import`.
    pub presence: Presence,
    pub history: History,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub cause: Cause,
    batch: u32,
    /// It comes from an input graph, so it lapses with what it is about.
    pub inherited: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Setting {
    pub operator: PropertyOperator,
    pub path: PropertyPath,
    pub value: Value,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub(crate) struct Wanted {
    pub access: Option<Text>,
    pub through: Vec<(ResourceId, Cause)>,
    pub avoiding: Vec<(ResourceId, Cause)>,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub(crate) struct Output {
    pub value: Value,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub(crate) struct Absent {
    pub id: ResourceId,
    /// The target, for an edge.
    pub target: Option<ResourceId>,
    /// It must not come back, where `remove` only takes it away once.
    pub forbidden: bool,
    pub cause: Cause,
}

/// One call of `apply`.
struct Batch<'a> {
    intent: &'a mut Intent,
    inherited: bool,
    /// What became of each resource that was there before: its new id, or `None` if it went.
    fates: IdMap<Option<ResourceId>>,
    /// The resources that go when the key does, worked out on the first removal.
    dependents: Option<HashMap<ResourceId, Vec<ResourceId>>>,
    /// Who takes each secret variable, worked out on the first secret that is written out.
    secret_users: Option<HashMap<Value, ResourceId>>,
    /// The names that resources have had. The value is the id that bears the stem.
    former_names: HashMap<ResourceId, ResourceId>,
    /// The history of each resource that is still to be added.
    histories: HashMap<ResourceId, History>,
}

impl Intent {
    pub fn new(catalog: Arc<Catalog>) -> Self {
        Self {
            catalog,
            nodes: IdMap::default(),
            settings: BTreeMap::new(),
            connections: BTreeMap::new(),
            outputs: BTreeMap::new(),
            absent: Vec::new(),
            previous: IdMap::default(),
            histories: HashMap::new(),
            continues: false,
            warnings: Vec::new(),
            tag: None,
            batch: 0,
        }
    }

    /// Applies resources first, in order; then edges; then every `equals`; then the rest.
    pub fn apply(&mut self, constraints: &[Constraint]) -> Result<(), Vec<Problem>> {
        self.apply_as(constraints, false)
    }

    fn apply_as(
        &mut self,
        constraints: &[Constraint],
        inherited: bool,
    ) -> Result<(), Vec<Problem>> {
        self.batch += 1;
        let mut batch = Batch::new(self, inherited);
        batch.read_histories(constraints);
        let mut errors = each(constraints, |constraint| batch.change_resource(constraint));
        batch.settle_fates();
        errors.extend(batch.check_histories());
        if errors.is_empty() {
            errors.extend(each(constraints, |constraint| batch.change_edge(constraint)));
            errors.extend(each(constraints, |constraint| batch.change_hop(constraint)));
            let sets = |it: &&Constraint| {
                matches!(it.ask, Ask::Property { operator: PropertyOperator::Equals, .. })
            };
            let values =
                constraints.iter().filter(sets).chain(constraints.iter().filter(|it| !sets(it)));
            errors.extend(each(values, |constraint| batch.change_value(constraint)));
        }
        errors.sort();
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    /// The id under which a resource is known. One that the solver will make stays as written.
    pub(crate) fn key(&self, id: &ResourceId) -> ResourceId {
        if let Some((key, _)) = self.nodes.find(id) {
            return key.clone();
        }
        let tidy = self.tidied(id);
        self.nodes.find(&tidy).map_or(id, |(key, _)| key).clone()
    }

    /// The id with the name that Klotho would give it.
    fn tidied(&self, id: &ResourceId) -> ResourceId {
        let Some(kind) = self.catalog.get(id.kind()) else { return id.clone() };
        let container = kind.container_kind().and_then(|container| self.catalog.get(container));
        let namespace = container.and_then(|container| {
            let as_written = ResourceId::new(&container.kind, "", id.namespace());
            container
                .naming
                .for_id(id.namespace())
                .filter(|_| self.nodes.get(&as_written).is_none())
        });
        let name = kind.naming.for_id(id.name());
        ResourceId::new(
            id.kind(),
            namespace.as_deref().unwrap_or(id.namespace()),
            name.as_deref().unwrap_or(id.name()),
        )
    }
}

fn each<'a>(
    constraints: impl IntoIterator<Item = &'a Constraint>,
    mut apply: impl FnMut(&Constraint) -> Result<(), Diagnostic>,
) -> Vec<Problem> {
    let failures = constraints.into_iter().filter_map(|constraint| {
        Some(apply(constraint).err()?.at(constraint.location.clone()).into())
    });
    failures.collect()
}

impl Batch<'_> {
    fn origin(
        &self,
        subject: &ResourceId,
        phrase: impl Into<Text>,
        constraint: &Constraint,
    ) -> Origin {
        let cause = Cause::asked(subject, phrase, &constraint.location);
        Origin { cause, batch: self.intent.batch, inherited: self.inherited }
    }

    fn is_current(&self, origin: &Origin) -> bool {
        origin.batch == self.intent.batch
    }

    /// A constraint may still name a resource by the id that it had before this batch.
    fn resolve(&self, id: &ResourceId) -> ResourceId {
        let key = self.intent.key(id);
        match self.fates.get(&key) {
            Some(Some(renamed)) if self.intent.nodes.get(&key).is_none() => renamed.clone(),
            _ => key,
        }
    }

    fn change_value(&mut self, constraint: &Constraint) -> Result<(), Diagnostic> {
        match &constraint.ask {
            Ask::Property { operator, target, path, value } => {
                self.change_property(*operator, target, path, value, constraint)
            }
            Ask::Output { name, value } => self.change_output(name, value, constraint),
            _ => Ok(()),
        }
    }
}

pub(crate) fn conflict(summary: String, first: &Cause, second: &Cause) -> Diagnostic {
    Diagnostic::error(summary)
        .at(second.location().clone())
        .detail(format!("{}\n{}", first.cited(), second.cited()))
        .help("Remove or change one of the two.")
}

/// Suggests the closest of `known`.
pub(crate) fn no_such_resource<'a>(
    id: &ResourceId,
    known: impl Iterator<Item = &'a ResourceId>,
) -> Diagnostic {
    let (same_type, others): (Vec<_>, Vec<_>) = known.partition(|it| it.kind() == id.kind());
    let namesakes = same_type.iter().chain(&others).filter(|it| it.name() == id.name());
    let namesakes: Vec<_> = namesakes.take(5).map(|it| format!("`{it}`")).collect();
    let help = match heddle_source::closest(id.name(), same_type.iter().map(|it| it.name())) {
        _ if !namesakes.is_empty() => format!("Did you mean {}?", namesakes.join(" or ")),
        Some(name) => format!("Did you mean `{}`?", id.named(name)),
        None => "Add it with `scope: application` and `operator: add`.".into(),
    };
    unknown("resource", &id.to_string(), []).help(help)
}
