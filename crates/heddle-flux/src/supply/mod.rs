//! Values that reach a Kustomization from stacks of other kinds. Discovery has none of them, so a
//! preview renders the Kustomization again once its upstreams are planned.

mod links;
mod values;

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use heddle_engines::{Context, Discovery, Files, Input, Job, Via, Write};
use heddle_model::Read;
use heddle_source::{RepoPath, locked};
pub use links::Link;
use values::Supply;

use crate::build::{Recipe, Renderer};
use crate::cluster::Unit;
use crate::engine::Detail;
use crate::object::ObjectId;
use crate::preview::Place;
use crate::source::Sources;
use crate::substitute::Variables;

/// Makes each Kustomization a reader of the stacks that write what it lacks. For the base,
/// `at_head` are the writes of the head.
pub fn link(discovery: &mut Discovery, writes: &[Write], at_head: Option<&[Write]>) {
    let mut doubts = BTreeSet::new();
    for stack in &mut discovery.stacks {
        let Ok(mut detail) = Detail::of(stack).cloned() else { continue };
        let mut found = Vec::new();
        for (object, wanted_at) in detail.unit().lacks() {
            match links::writer(&object, detail.cluster(), &detail.fleet, writes) {
                Ok(write) => {
                    found.extend(write.cloned().map(|write| Link { object, wanted_at, write }))
                }
                Err(doubt) => drop(doubts.insert(doubt)),
            }
        }
        for Link { object, wanted_at, write } in &found {
            stack
                .reads
                .push(Read { stack: write.stack.clone(), location: Some(wanted_at.clone()) });
            // The head has no edge for a write that is gone.
            let is_alike = |now: &Write| (&now.stack, &now.name) == (&write.stack, &write.name);
            if at_head.is_some_and(|now| !now.iter().any(is_alike)) {
                let via = Via::default().then(format!("wrote {object}, which it uses"));
                let file = RepoPath::new(&write.location.file).map(Files::One);
                stack.inputs.extend(file.map(|files| Input { files, via }));
            }
        }
        detail.links = found;
        stack.detail = Arc::new(detail);
    }
    discovery.diagnostics.extend(doubts);
}

/// What a reader must know of where a Kustomization's values come from.
pub fn notes(job: &Job, detail: &Detail) -> Vec<String> {
    let unplanned = detail.links.iter().filter(|link| !job.plans.contains_key(&link.write.stack));
    let mut notes: Vec<_> = unplanned
        .map(|Link { object, write, .. }| {
            format!("{} writes {object}. Plan both together to see its values.", write.stack)
        })
        .collect();
    let variables = &detail.unit().render.recipe.variables;
    for name in job.settings.inputs.keys().filter(|name| !variables.lacks(name)) {
        notes.push(format!(
            "`inputs.{name}` in heddle.toml has no effect, as no `substituteFrom` outside the repository could set {name}."
        ));
    }
    notes
}

/// Sentences on the objects that a stack wrote at the base, and none writes now.
pub fn losses(job: &Job, detail: &Detail) -> Vec<String> {
    let former = job.base.and_then(|base| Detail::of(base).ok());
    let is_lost = |old: &&Link| {
        detail.unit().lacks().any(|(object, _)| object == old.object)
            && !detail.links.iter().any(|link| link.object == old.object)
    };
    (former.iter().flat_map(|former| &former.links).filter(is_lost))
        .map(|Link { object, write, .. }| {
            format!("{} no longer writes {object}, which it uses.", write.stack)
        })
        .collect()
}

/// At the base and at the head.
type Sides = [Option<Arc<Unit>>; 2];

/// The Kustomizations that were rendered again, for those that use their output.
#[derive(Default)]
pub struct Remade(Mutex<HashMap<(RepoPath, ObjectId), Sides>>);

impl Remade {
    /// `None` on a side where nothing is supplied, directly or through another Kustomization.
    pub fn render(
        &self,
        context: &Context,
        job: &Job,
        detail: &Detail,
        places: [Option<Place>; 2],
    ) -> Sides {
        let all = || locked(&self.0);
        let key = |id: &ObjectId| (detail.cluster().directory.clone(), id.clone());
        // Only these are sure to have been previewed already.
        let ancestors = detail.cluster().ancestors(detail.unit()).map(|unit| &unit.definition().id);
        let upstreams = ancestors.chain(&detail.reads);
        let earlier: Vec<_> = upstreams.filter_map(|id| all().get(&key(id)).cloned()).collect();
        let base = job.base.zip(places[0].map(|place| place.fleet));
        let supplies = Supply::of(job, &detail.links, base);
        let sides = [0, 1].map(|side| {
            let earlier: Vec<_> = earlier.iter().filter_map(|it| it[side].as_deref()).collect();
            let is_supplied = !supplies[side].is_empty() || !earlier.is_empty();
            let place = places[side].filter(|_| is_supplied)?;
            remake(context, place, &supplies[side], &earlier).map(Arc::new)
        });
        all().insert(key(&detail.unit), sides.clone());
        sides
    }
}

fn remake(context: &Context, place: Place, supply: &Supply, earlier: &[&Unit]) -> Option<Unit> {
    let (cluster, unit) = place.cluster.zip(place.unit)?;
    let mut index = cluster.index.clone();
    let unheld = supply.objects.iter().filter(|object| index.get(&object.id).is_none());
    index.add(&unheld.cloned().collect::<Vec<_>>(), None);
    earlier.iter().for_each(|upstream| index.add_output(upstream));

    let old = &unit.render.recipe;
    let redefined = index.get(&old.definition.id).filter(|held| held.holder == unit.parent);
    let definition = redefined.map_or(&old.definition, |held| &held.object).clone();
    let given: Vec<_> = supply.variables.iter().chain(&cluster.given).cloned().collect();
    let (variables, variable_sources) = Variables::resolve(&definition, &index, &given);
    let recipe = Recipe { definition, variables, artifact: old.artifact.clone(), ..*old };
    let render = match recipe == *old {
        true => unit.render.clone(),
        false => Arc::new(Renderer::new(context, None).render(recipe, None)),
    };
    let mut unit = unit.with_render(render, variable_sources);
    index.add_output(&unit);
    unit.find_releases(&index, &Sources::new(&place.fleet.side, context), &cluster.home);
    Some(unit)
}
