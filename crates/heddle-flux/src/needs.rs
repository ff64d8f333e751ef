//! What a Kustomization waits for: its source and its `dependsOn`. Without one it applies nothing.

use heddle_source::Location;

use crate::cluster::{Cluster, Unit};
use crate::object::{KUSTOMIZE_GROUP, Object, ObjectId};
use crate::secrecy::{shown_id, shown_referent};
use crate::source::source_of;
use crate::words::listed;

pub fn dependencies(definition: &Object) -> impl Iterator<Item = (ObjectId, &Location)> {
    let references = definition.spec_items(&["dependsOn"]).iter();
    references
        .map(|reference| (definition.id.referent(KUSTOMIZE_GROUP, reference), &reference.location))
}

fn needs(definition: &Object) -> impl Iterator<Item = ObjectId> {
    dependencies(definition).map(|(id, _)| id).chain(source_of(definition))
}

fn waiting_for<'a>(id: &ObjectId, cluster: &'a Cluster) -> impl Iterator<Item = &'a Object> {
    cluster.units.values().map(Unit::definition).filter(|it| needs(it).any(|need| need == *id))
}

/// A warning, if an object is deleted that Kustomizations or releases still wait for.
pub fn stranded(deleted: &Object, head: &Cluster) -> Option<String> {
    let releases = head.units.values().flat_map(|unit| &unit.releases);
    let releases = releases.filter(|it| it.requires(&deleted.id)).map(|it| &*it.object);
    let waiting = waiting_for(&deleted.id, head).chain(releases);
    let names = listed(waiting.map(|it| shown_id(it).to_string()));
    (!names.is_empty()).then(|| format!("Without it, Flux stops applying {names}."))
}

/// A warning, if a Kustomization starts to wait for something that the repository never mentioned.
pub fn unmet(object: &Object, base: &Cluster, head: &Cluster) -> Option<String> {
    let is_unknown = |id: &ObjectId| {
        // An ExternalArtifact has no manifest, and a generator that lacks it is reported.
        id.kind != "ExternalArtifact"
            && *id != head.home.id
            && head.index.get(id).is_none()
            && !head.units.contains_key(id)
            && waiting_for(id, base).next().is_none()
    };
    let needs = object.id.is_kustomization().then(|| needs(object))?;
    let names = listed(needs.filter(is_unknown).map(|id| shown_referent(object, &id).to_string()));
    (!names.is_empty()).then(|| {
        format!("It waits for {names}, which the repository does not define. Until the cluster has that, Flux applies nothing for it.")
    })
}
