//! Turns changes made by hand to a solved graph into constraints, so that none is lost.

use std::collections::HashSet;

use heddle_source::Location;

use super::{Intent, Setting, Source};
use crate::catalog::{Repeat, ResourceType};
use crate::{
    Ask, Constraint, EdgeOperator, Graph, Presence, Problem, PropertyOperator, PropertyPath,
    ResourceId, Segment, Value,
};

impl Intent {
    pub(super) fn take_hand_edits(&mut self, file: &Source) -> Result<(), Vec<Problem>> {
        let solved = self.solve()?;
        let mut edits = Vec::new();
        for listed in &file.resources {
            let at = |location: &Location| {
                let location = location.clone();
                move |ask| Constraint { ask, location: location.clone() }
            };
            let before = solved.resources.get(&listed.id);
            if before.is_none() {
                let presence = if listed.imported { Presence::Import } else { Presence::Add };
                edits.push(at(&listed.location)(Ask::present(presence, &listed.id)));
            }
            let Some(kind) = self.catalog.get(listed.id.kind()) else { continue };
            let settings = self.settings.get(&self.key(&listed.id)).map_or(&[][..], Vec::as_slice);
            let difference =
                Difference { kind, id: &listed.id, imported: listed.imported, settings };
            for (name, value, location) in &listed.properties {
                let path = PropertyPath::of(name);
                let typed =
                    kind.settable(&path, listed.imported).and_then(|it| it.coerce(value, name));
                let typed = typed.map_err(|error| vec![error.at(location.clone()).into()])?;
                let old = before.map(|it| it.get(name).clone()).unwrap_or_default();
                edits.extend(difference.between(path, &old, &typed).into_iter().map(at(location)));
            }
            for (name, old) in before.iter().flat_map(|it| it.visible_properties()) {
                if !listed.properties.iter().any(|(listed, ..)| listed == name) {
                    let asks = difference.between(PropertyPath::of(name), old, &Value::Null);
                    edits.extend(asks.into_iter().map(at(&listed.location)));
                }
            }
        }
        edits.extend(removed_or_rewired(&solved, file));
        self.outputs.clear();
        edits.extend(file.outputs.iter().cloned());
        self.apply_as(&edits, true)
    }
}

fn removed_or_rewired(solved: &Graph, file: &Source) -> Vec<Constraint> {
    let listed: HashSet<_> = file.resources.iter().map(|it| &it.id).collect();
    let edges: HashSet<_> = file.edges.iter().map(|it| (&it.source, &it.target)).collect();
    let is_gone = |id: &ResourceId| {
        solved.resources.get(id).is_some_and(|it| it.requested) && !listed.contains(id)
    };
    let mut edits = Vec::new();
    for resource in solved.resources.values().filter(|it| is_gone(&it.id)) {
        let ask = Ask::present(Presence::MustNotExist, &resource.id);
        edits.push(Constraint { ask, location: resource.causes[0].location().clone() });
    }
    for connection in &solved.connections {
        let (source, target) = (connection.source.clone(), connection.target.clone());
        let last_link = (connection.hops.last().unwrap_or(&source), &target);
        if !edges.contains(&last_link) && !is_gone(&source) && !is_gone(&target) {
            let ask = Ask::Edge { operator: EdgeOperator::Remove, source, target, access: None };
            edits.push(Constraint { ask, location: connection.cause.location().clone() });
        }
    }
    for edge in file.edges.iter().filter(|it| !is_gone(&it.source) && !is_gone(&it.target)) {
        let before = solved.edges.get(&(edge.source.clone(), edge.target.clone()));
        if before.is_none_or(|access| edge.access.is_some() && *access != edge.access) {
            let ask = Ask::connect(&edge.source, &edge.target, edge.access.as_deref());
            edits.push(Constraint { ask, location: edge.location.clone() });
        }
    }
    edits
}

struct Difference<'a> {
    kind: &'a ResourceType,
    id: &'a ResourceId,
    imported: bool,
    settings: &'a [Setting],
}

impl Difference<'_> {
    /// The smallest edits, so that what connections contributed stays theirs.
    fn between(&self, path: PropertyPath, old: &Value, new: &Value) -> Vec<Ask> {
        let Some(property) = self.kind.settable(&path, self.imported).ok().filter(|_| old != new)
        else {
            return Vec::new();
        };
        let ask = |operator, value| Ask::Property {
            operator,
            target: self.id.clone(),
            path: path.clone(),
            value,
        };
        // An item that a connection contributed has no position that lasts.
        let is_set_whole =
            |it: &Setting| it.operator == PropertyOperator::Equals && path.is_within(&it.path);
        let keeps_positions = property.default.is_some() || self.settings.iter().any(is_set_whole);
        let (added, removed) = match property.repeat {
            _ if old.is_null() => return vec![ask(PropertyOperator::Equals, new.clone())],
            Repeat::List
                if keeps_positions
                    && property.fields().is_some()
                    && old.items().len() == new.items().len() =>
            {
                let pairs = old.items().iter().zip(new.items()).enumerate();
                return pairs
                    .flat_map(|(index, (old, new))| {
                        self.between(path.then(Segment::Index(index)), old, new)
                    })
                    .collect();
            }
            Repeat::List => {
                let only = |this: &Value, that: &Value| {
                    Value::list(
                        this.items().iter().filter(|item| !that.items().contains(item)).cloned(),
                    )
                };
                (only(new, old), only(old, new))
            }
            Repeat::Map => {
                let only = |this: &Value, that: &Value| {
                    let entries = this.entries().filter(|(key, value)| that.get(key) != *value);
                    Value::map(entries.map(|(key, value)| (key.clone(), value.clone())))
                };
                (only(new, old), only(old, new))
            }
            Repeat::One if property.fields().is_some() => {
                let keys = property.fields().into_iter().flat_map(|fields| fields.keys());
                let inner = |key: &crate::Text| {
                    self.between(path.then(Segment::Key(key.clone())), old.get(key), new.get(key))
                };
                return keys.flat_map(inner).collect();
            }
            Repeat::One if new.is_null() => {
                return vec![ask(PropertyOperator::Remove, Value::Null)];
            }
            Repeat::One => return vec![ask(PropertyOperator::Equals, new.clone())],
        };
        let edits = [(PropertyOperator::Remove, removed), (PropertyOperator::Add, added)];
        edits
            .into_iter()
            .filter(|(_, value)| value.is_true())
            .map(|(operator, value)| ask(operator, value))
            .collect()
    }
}
