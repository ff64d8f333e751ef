use std::collections::BTreeMap;
use std::sync::Arc;

use super::Unit;
use crate::object::{Object, ObjectId};

/// An object, and the Kustomization that applies it.
#[derive(Clone)]
pub struct Held {
    pub object: Arc<Object>,
    /// `None` if it is put in the cluster some other way.
    pub holder: Option<ObjectId>,
}

/// The objects of one cluster.
#[derive(Clone, Default)]
pub struct Index(BTreeMap<ObjectId, (Held, Vec<ObjectId>)>);

impl Index {
    pub fn get(&self, id: &ObjectId) -> Option<&Held> {
        self.0.get(id).map(|(held, _)| held)
    }

    /// Every Kustomization that applies an object.
    pub fn holders(&self, id: &ObjectId) -> &[ObjectId] {
        self.0.get(id).map_or(&[], |(_, holders)| holders)
    }

    pub fn add(&mut self, objects: &[Arc<Object>], holder: Option<&ObjectId>) {
        for object in objects {
            let held = Held { object: object.clone(), holder: holder.cloned() };
            let entry =
                self.0.entry(object.id.clone()).or_insert_with(|| (held.clone(), Vec::new()));
            entry.0 = held;
            entry.1.extend(holder.cloned());
        }
    }

    /// Objects that go to another cluster take the place of none in this one.
    pub fn add_output(&mut self, unit: &Unit) {
        let holder = &unit.definition().id;
        if unit.remote().is_none() {
            return self.add(&unit.last_known, Some(holder));
        }
        for object in &unit.last_known {
            let held = Held { object: object.clone(), holder: Some(holder.clone()) };
            self.0.entry(object.id.clone()).or_insert((held, Vec::new())).1.push(holder.clone());
        }
    }

    pub fn of_kind<'a>(&'a self, group: &'a str, kind: &'a str) -> impl Iterator<Item = &'a Held> {
        let from_kind = self.0.range(ObjectId::new("", kind, "", "")..);
        from_kind
            .take_while(move |(id, _)| id.kind == kind)
            .filter(move |(id, _)| id.group == group)
            .map(|(_, (held, _))| held)
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.0.values().map(|(held, _)| &*held.object)
    }
}
