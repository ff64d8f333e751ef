//! Which Kustomizations of a cluster read which, and which wait for which. Never a circle.

use std::collections::{BTreeMap, BTreeSet};

use heddle_source::{Diagnostic, Location};

use crate::cluster::Cluster;
use crate::needs::dependencies;
use crate::object::ObjectId;
use crate::secrecy::shown_referent;

#[derive(Default)]
pub struct Links<'a> {
    pub reads: BTreeMap<&'a ObjectId, Location>,
    pub after: BTreeSet<&'a ObjectId>,
    /// Reads that would close a circle.
    unlinked: BTreeSet<&'a ObjectId>,
    pub warnings: Vec<Diagnostic>,
}

pub struct Edges<'a>(pub BTreeMap<&'a ObjectId, Links<'a>>);

impl<'a> Edges<'a> {
    pub fn of(cluster: &'a Cluster) -> Self {
        let mut edges = Self(cluster.units.keys().map(|id| (id, Links::default())).collect());
        let known = |id: &ObjectId| cluster.units.get_key_value(id).map(|(id, _)| id);
        for (id, unit) in &cluster.units {
            if let Some(parent) = unit.parent.as_ref().and_then(known) {
                edges.read(id, parent, &unit.definition().node.location);
            }
        }
        for (id, unit) in &cluster.units {
            for (dependency, at) in dependencies(unit.definition()) {
                let shown = || shown_referent(unit.definition(), &dependency);
                let warning = match known(&dependency) {
                    Some(dependency) if !edges.leads(dependency, id) => {
                        edges.links(id).after.insert(dependency);
                        continue;
                    }
                    Some(_) => Diagnostic::warning(format!(
                        "it depends on {}, which waits for it in turn",
                        shown()
                    ))
                    .help("Flux cannot start either from nothing; remove one of the two waits."),
                    None => Diagnostic::warning(format!(
                        "it depends on {}, which the repository does not define",
                        shown()
                    ))
                    .help("Flux applies nothing here until that exists and is ready."),
                };
                edges.links(id).warnings.push(warning.at(at.clone()));
            }
        }
        for (id, unit) in &cluster.units {
            for held in unit.uses().filter(|held| !cluster.is_within_family(unit, held)) {
                if let Some(holder) = held.holder.as_ref().and_then(known) {
                    edges.read(id, holder, &held.object.node.location);
                }
            }
        }
        edges
    }

    fn links(&mut self, id: &'a ObjectId) -> &mut Links<'a> {
        self.0.entry(id).or_default()
    }

    fn read(&mut self, reader: &'a ObjectId, upstream: &'a ObjectId, at: &Location) {
        if self.leads(upstream, reader) {
            self.links(reader).unlinked.insert(upstream);
        } else {
            self.links(reader).reads.entry(upstream).or_insert_with(|| at.clone());
        }
    }

    fn leads(&self, from: &'a ObjectId, to: &ObjectId) -> bool {
        self.reached(from, |links| links.reads.keys().chain(&links.after).copied().collect())
            .contains(to)
    }

    fn reached(
        &self,
        from: &'a ObjectId,
        next: impl Fn(&Links<'a>) -> Vec<&'a ObjectId>,
    ) -> BTreeSet<&'a ObjectId> {
        let (mut reached, mut pending) = (BTreeSet::new(), vec![from]);
        while let Some(id) = pending.pop() {
            if reached.insert(id) {
                pending.extend(next(&self.0[id]));
            }
        }
        reached
    }

    /// The Kustomizations that could change what `id` reads without an edge.
    pub fn unlinked(&self, id: &ObjectId) -> BTreeSet<&'a ObjectId> {
        let read = |links: &Links<'a>| links.reads.keys().chain(&links.unlinked).copied().collect();
        let behind = self.0[id].unlinked.iter().flat_map(|upstream| self.reached(upstream, read));
        behind.filter(|upstream| *upstream != id).collect()
    }
}
