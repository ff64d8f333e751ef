//! Application constraints: adding, renaming and removing resources.

use std::collections::{BTreeMap, HashMap};
use std::mem::take;

use heddle_source::Diagnostic;

use super::{Absent, Batch, Intent, Node, conflict, no_such_resource};
use crate::catalog::View;
use crate::id::IdMap;
use crate::{Ask, Cause, Constraint, Presence, ResourceId, Value};

impl<'a> Batch<'a> {
    pub(super) fn new(intent: &'a mut Intent, inherited: bool) -> Self {
        Self {
            intent,
            inherited,
            fates: IdMap::default(),
            dependents: None,
            secret_users: None,
            former_names: HashMap::new(),
            histories: HashMap::new(),
        }
    }

    pub(super) fn change_resource(&mut self, constraint: &Constraint) -> Result<(), Diagnostic> {
        match &constraint.ask {
            Ask::Resource { operator, id, .. } => {
                self.check(id)?;
                match operator {
                    Presence::Remove | Presence::MustNotExist => {
                        self.remove(*operator, id, constraint)
                    }
                    _ => self.add(*operator, id, constraint),
                }
            }
            Ask::Replace { id, replacement } => {
                self.check(id).and_then(|()| self.check(replacement))?;
                self.replace(id, replacement, constraint)
            }
            _ => Ok(()),
        }
    }

    fn check(&self, id: &ResourceId) -> Result<(), Diagnostic> {
        if id.is_selector() {
            return Err(Diagnostic::error(format!("`{id}` lacks a name"))
                .help("An id has the form `provider:type:name`."));
        }
        self.intent.catalog.type_of(id).map(drop)
    }

    fn add(
        &mut self,
        operator: Presence,
        id: &ResourceId,
        constraint: &Constraint,
    ) -> Result<(), Diagnostic> {
        let imports = operator == Presence::Import;
        if imports && self.intent.catalog.type_of(id)?.lookup.is_none() {
            return Err(Diagnostic::error(format!("{} cannot be imported", id.kind())));
        }
        let id = self.added_id(id);
        let origin =
            self.origin(&id, if imports { "is imported" } else { "is asked for" }, constraint);
        let mut absent =
            self.intent.absent.iter().filter(|it| it.target.is_none() && it.id.selects(&id));
        if let Some(absent) = absent.find(|it| it.forbidden) {
            return Err(conflict(
                format!("`{id}` must both exist and not exist"),
                &absent.cause,
                &origin.cause,
            ));
        }
        self.intent.absent.retain(|it| it.target.is_some() || !it.id.selects(&id));
        let presence = if operator == Presence::Add { Presence::MustExist } else { operator };
        let node = match self.intent.nodes.exact(&id) {
            Some(node) if matches!(operator, Presence::Add | Presence::Import) => {
                return Err(conflict(
                    format!("`{id}` exists already"),
                    &node.origin.cause,
                    &origin.cause,
                )
                .help("Use `must_exist` to accept a resource that is there."));
            }
            Some(node) if node.presence != Presence::MayExist && self.is_current(&node.origin) => {
                return Ok(());
            }
            Some(node) if node.presence != Presence::MayExist => Node { origin, ..node.clone() },
            Some(node) => Node { presence, origin, ..node.clone() },
            None => Node { presence, origin, history: self.first_history(&id) },
        };
        self.insert(id, node);
        Ok(())
    }

    pub(super) fn added_id(&self, id: &ResourceId) -> ResourceId {
        let known = self.intent.key(id);
        let exists = self.intent.nodes.exact(&known).is_some();
        if exists || self.inherited { known } else { self.intent.tidied(id) }
    }

    fn insert(&mut self, id: ResourceId, node: Node) {
        self.claim_names(&id, &node.history);
        self.intent.nodes.insert(id, node);
    }

    fn existing(&self, id: &ResourceId) -> Result<ResourceId, Diagnostic> {
        let key = self.intent.key(id);
        let made =
            || self.intent.previous.find(&key).filter(|(id, _)| self.fates.get(id).is_none());
        let found =
            self.intent.nodes.find(&key).map(|(id, _)| id).or_else(|| made().map(|(id, _)| id));
        found.cloned().ok_or_else(|| {
            let (nodes, previous) = (self.intent.nodes.entries(), self.intent.previous.entries());
            let mut known: Vec<_> =
                nodes.iter().map(|it| it.0).chain(previous.iter().map(|it| it.0)).collect();
            known.retain(|it| self.fates.get(it).is_none());
            no_such_resource(id, known.into_iter())
        })
    }

    fn remove(
        &mut self,
        operator: Presence,
        id: &ResourceId,
        constraint: &Constraint,
    ) -> Result<(), Diagnostic> {
        let forbidden = operator == Presence::MustNotExist;
        let cause = self
            .origin(id, if forbidden { "must not exist" } else { "is removed" }, constraint)
            .cause;
        let found = match self.existing(id) {
            Err(_) if forbidden => None,
            found => Some(found?),
        };
        if let Some(node) = found.as_ref().and_then(|id| self.intent.nodes.exact(id))
            && forbidden
            && self.is_current(&node.origin)
        {
            return Err(conflict(
                format!("`{id}` must both exist and not exist"),
                &node.origin.cause,
                &cause,
            ));
        }
        if let Some(found) = &found {
            self.cascade(found, &cause);
        }
        self.intent.absent.push(Absent {
            id: found.unwrap_or_else(|| id.clone()),
            target: None,
            forbidden,
            cause,
        });
        Ok(())
    }

    fn cascade(&mut self, first: &ResourceId, cause: &Cause) {
        let mut dependents = self.dependents.take().unwrap_or_else(|| self.intent.dependents());
        let (mut queue, mut taken) = (vec![self.earlier_id(first)], Vec::new());
        while let Some(earlier) = queue.pop() {
            let id =
                self.fates.exact(&earlier).cloned().flatten().unwrap_or_else(|| earlier.clone());
            let removed = self.intent.nodes.remove(&id);
            if id != *first && removed.is_some_and(|node| node.presence != Presence::MayExist) {
                taken.push(id.to_string());
            }
            // Short of losing its VPC or its container, a database or a workload finds a new place.
            let goes_too = |other: &ResourceId| {
                self.intent.catalog.get(other.kind()).is_some_and(|kind| {
                    first.kind() == "aws:vpc"
                        || matches!(kind.view, View::Small | View::Hidden)
                        || kind.container_kind() == Some(id.kind())
                })
            };
            queue.extend(dependents.remove(&earlier).into_iter().flatten().filter(goes_too));
            self.fates.insert(earlier, None);
        }
        self.dependents = Some(dependents);
        if !taken.is_empty() {
            taken.sort();
            let summary = format!("removing `{first}` also removes what is placed in it");
            self.intent.warnings.push(
                Diagnostic::warning(summary).at(cause.location().clone()).detail(taken.join("\n")),
            );
        }
    }

    /// The id that a resource had before this batch.
    fn earlier_id(&self, id: &ResourceId) -> ResourceId {
        let renamed = self.intent.nodes.exact(id).is_none_or(|node| self.is_current(&node.origin));
        let fates = if renamed { self.fates.entries() } else { Vec::new() };
        fates
            .into_iter()
            .find(|(_, fate)| fate.as_ref() == Some(id))
            .map_or(id, |(earlier, _)| earlier)
            .clone()
    }

    fn replace(
        &mut self,
        id: &ResourceId,
        replacement: &ResourceId,
        constraint: &Constraint,
    ) -> Result<(), Diagnostic> {
        let old = self.existing(id)?;
        let mut new = self.intent.tidied(replacement);
        if new.kind() == old.kind() && new.namespace().is_empty() {
            new = new.within(old.namespace());
        }
        let origin = self.origin(&new, format!("replaces {old}"), constraint);
        if let Some(other) = self.intent.nodes.get(&new) {
            return Err(conflict(
                format!("`{new}` exists already"),
                &other.origin.cause,
                &origin.cause,
            ));
        }
        let earlier = self.earlier_id(&old);
        let Some(node) = self.intent.nodes.remove(&old) else {
            return Err(Diagnostic::error(format!(
                "`{old}` is made by the solver, and cannot be replaced"
            ))
            .help("Ask for it by name first, with `operator: must_exist`."));
        };
        let node = if new.kind() == old.kind() {
            Node { history: self.renamed(&node.history, &old, &new), origin, ..node }
        } else {
            Node { presence: Presence::MustExist, history: self.unclaimed(&new), origin }
        };
        self.insert(new.clone(), node);
        if self.fates.exact(&earlier).is_none_or(|fate| fate.as_ref() == Some(&old)) {
            self.fates.insert(earlier, Some(new));
        }
        Ok(())
    }

    /// Carries the renames and removals through everything that was there before.
    pub(super) fn settle_fates(&mut self) {
        if self.fates.entries().is_empty() {
            return;
        }
        let catalog = self.intent.catalog.clone();
        let rehoused = |id: &ResourceId| {
            let container = catalog.get(id.kind()).and_then(|kind| kind.container_kind());
            match container
                .and_then(|kind| self.fates.get(&ResourceId::new(kind, "", id.namespace())))
            {
                Some(Some(renamed)) if !id.namespace().is_empty() => id.within(renamed.name()),
                _ => id.clone(),
            }
        };
        let fate = |id: &ResourceId| match self.fates.get(id) {
            Some(fate) => fate.as_ref().map(rehoused),
            None => Some(rehoused(id)),
        };
        let same_type = |id: &ResourceId| fate(id).filter(|new| new.kind() == id.kind());
        let intent = &mut *self.intent;
        intent.nodes = intent
            .nodes
            .entries()
            .into_iter()
            .map(|(id, node)| (rehoused(id), node.clone()))
            .collect();
        let previous = intent.previous.entries().into_iter();
        intent.previous =
            previous.filter_map(|(id, it)| Some((same_type(id)?, it.rewritten(&fate)))).collect();
        for (target, mut settings) in take(&mut intent.settings) {
            settings.retain_mut(|setting| {
                let held_something = setting.value.is_true();
                setting.value = setting.value.rewritten(&fate);
                setting.value.is_true() || !held_something
            });
            intent.settings.extend(same_type(&target).map(|target| (target, settings)));
        }
        for ((source, target), mut wanted) in take(&mut intent.connections) {
            for hops in [&mut wanted.through, &mut wanted.avoiding] {
                *hops = take(hops)
                    .into_iter()
                    .filter_map(|(hop, cause)| Some((fate(&hop)?, cause)))
                    .collect();
            }
            intent.connections.extend(fate(&source).zip(fate(&target)).map(|ends| (ends, wanted)));
        }
        intent.outputs.retain(|_, output| {
            output.value = output.value.rewritten(&fate);
            !output.value.is_null()
        });
    }
}

impl Intent {
    /// For each resource, those that are placed in it.
    fn dependents(&self) -> HashMap<ResourceId, Vec<ResourceId>> {
        let mut values: BTreeMap<ResourceId, Vec<(&str, &Value)>> = BTreeMap::new();
        for (id, properties) in self.previous.entries() {
            values
                .entry(self.key(id))
                .or_default()
                .extend(properties.entries().map(|(k, v)| (&**k, v)));
        }
        for (id, settings) in &self.settings {
            values
                .entry(id.clone())
                .or_default()
                .extend(settings.iter().map(|it| (it.path.property(), &it.value)));
        }
        let mut dependents: HashMap<_, Vec<_>> = HashMap::new();
        for (id, values) in values {
            let Some(kind) = self.catalog.get(id.kind()) else { continue };
            let placed = values
                .iter()
                .filter(|(name, _)| kind.properties.get(*name).is_some_and(|it| it.placed));
            for place in placed.flat_map(|(_, value)| value.references()) {
                dependents.entry(self.key(place)).or_default().push(id.clone());
            }
        }
        dependents
    }
}
