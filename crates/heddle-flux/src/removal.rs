//! What becomes of an object that a Kustomization no longer applies.

use crate::cluster::{Cluster, Unit};
use crate::object::Object;

/// Why Flux leaves an object in the cluster whatever its Kustomization says.
pub fn spared(object: &Object) -> Option<String> {
    let directives = [("prune", "disabled"), ("reconcile", "disabled"), ("ssa", "Ignore")];
    let (key, value) = directives.into_iter().find(|(key, value)| object.directs(key, value))?;
    Some(format!("Flux will not prune it: it is marked `{key}: {value}`."))
}

/// Why a Kustomization that still exists deletes nothing.
pub fn not_pruning(unit: &Unit) -> Option<String> {
    let definition = unit.definition();
    let why = match () {
        () if definition.spec_flag("suspend") => "is suspended",
        () if !definition.spec_flag("prune") => "does not have `prune: true`",
        () => return None,
    };
    Some(format!("Flux will not prune it: {} {why}.", definition.id))
}

pub enum Fate {
    /// Flux deletes its objects.
    Emptied,
    /// Its objects stay; the sentence says why.
    Left(String),
    /// It is missing only because a parent is not built.
    Undecided(String),
}

/// What happens to a Kustomization that only the base has.
pub fn fate(unit: &Unit, base: &Cluster, head: Option<&Cluster>) -> Fate {
    let Some(head) = head else {
        return Fate::Left(format!(
            "Flux will not prune it: with {} gone, Flux stops with an error and deletes nothing.",
            base.directory
        ));
    };
    // From this one upwards, each is deleted only if the one above deletes it.
    let mut left = None;
    let mut parents = base.ancestors(unit);
    let mut current = unit;
    loop {
        let (definition, parent) = (current.definition(), parents.next());
        let id = &definition.id;
        let deletes = match definition.spec_text(&["deletionPolicy"]).unwrap_or("MirrorPrune") {
            "MirrorPrune" => definition.spec_flag("prune"),
            policy => policy != "Orphan",
        };
        if !deletes || definition.spec_flag("suspend") {
            left.get_or_insert(format!(
                "Flux will not prune it: {id} is deleted without its objects."
            ));
        }
        let stays =
            format!("Flux will not prune it: {id} leaves the repository but stays in the cluster.");
        let Some(parent) = parent else { return Fate::Left(stays) };
        if spared(definition).is_some() {
            left = Some(stays.clone());
        }
        let Some(survivor) = head.units.get(&parent.definition().id) else {
            current = parent;
            continue;
        };
        return match (&survivor.render.objects, left) {
            (Err(_), _) => Fate::Undecided(format!(
                "It is defined by {}, which is not built.",
                parent.definition().id
            )),
            _ if not_pruning(survivor).is_some() => Fate::Left(stays),
            (_, Some(why)) => Fate::Left(why),
            (_, None) => Fate::Emptied,
        };
    }
}
