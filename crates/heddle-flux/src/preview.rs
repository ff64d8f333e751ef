//! What a change does to one Kustomization.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use heddle_engines::{Job, Outcome, Outputs, Plan, Preview};
use heddle_model::Action;
use heddle_source::{Location, RepoPath};

use crate::build::{Unbuilt, instance_settings};
use crate::cluster::{Cluster, Unit};
use crate::diff::{Difference, compare};
use crate::engine::Fleet;
use crate::helm::{Helm, Pair, Target};
use crate::needs::{stranded, unmet};
use crate::object::{Object, ObjectId};
use crate::removal::{Fate, fate, not_pruning, spared};
use crate::secrecy::shown_id;
use crate::source::clamped;
use crate::stacks::templated_paths;
use crate::substitute::Variables;
use crate::words::listed;

#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub fleet: &'a Fleet,
    pub cluster: Option<&'a Cluster>,
    pub unit: Option<&'a Unit>,
}

impl<'a> Place<'a> {
    pub fn of(fleet: &'a Fleet, directory: &RepoPath, id: &ObjectId) -> Self {
        let cluster = fleet.cluster(directory);
        Self { fleet, cluster, unit: cluster.and_then(|cluster| cluster.units.get(id)) }
    }

    pub fn with(self, remade: Option<&'a Unit>) -> Self {
        Self { unit: remade.or(self.unit), ..self }
    }

    fn objects(&self) -> &'a [Arc<Object>] {
        self.unit.map_or(&[], |unit| unit.render.built())
    }

    /// The other Kustomization that applies an object, and the object there.
    fn elsewhere(&self, object: &ObjectId, own: &Unit) -> Option<(&'a Unit, &'a Arc<Object>)> {
        let (cluster, id) = (self.cluster?, &own.definition().id);
        let holders = cluster.index.holders(object).iter().filter(|holder| *holder != id);
        let units = holders.filter_map(|holder| cluster.units.get(holder));
        units.filter(|unit| unit.remote() == own.remote()).find_map(|unit| {
            Some((unit, unit.render.built().iter().find(|found| found.id == *object)?))
        })
    }
}

pub struct Comparison<'a> {
    /// At the head or, if it is removed, at the base.
    pub unit: &'a Unit,
    pub base: Option<Place<'a>>,
    pub head: Place<'a>,
    /// Sentences on what other stacks no longer give it.
    pub losses: Vec<String>,
    pub helm: &'a Helm,
    pub job: &'a Job<'a>,
}

impl<'a> Comparison<'a> {
    fn base_unit(&self) -> Option<&'a Unit> {
        self.base?.unit
    }

    fn changed(&self) -> &[RepoPath] {
        self.base.and_then(|base| base.fleet.side.tree.differences()).unwrap_or_default()
    }

    pub fn preview(&self) -> Preview {
        let mut notes = Vec::new();
        let outcome = self.outcome(&mut notes);
        Preview { notes, ..outcome.into() }
    }

    fn outcome(&self, notes: &mut Vec<String>) -> Outcome {
        let current = Outcome::Current(Outputs::new());
        let (then, now) = (self.base_unit(), self.head.unit);
        // Why the objects that it drops stay in the cluster, if they do.
        let staying = match (then.zip(self.base.and_then(|base| base.cluster)), now) {
            (_, Some(unit)) => not_pruning(unit),
            (Some((unit, cluster)), None) => match fate(unit, cluster, self.head.cluster) {
                Fate::Emptied => None,
                Fate::Left(why) => Some(why),
                Fate::Undecided(why) if self.touches(unit) => return Outcome::Skipped(why),
                Fate::Undecided(_) => return current,
            },
            (None, None) => return current,
        };
        let unit = self.unit;
        if let Err(unbuilt) = &unit.render.objects {
            let is_as_before = now.zip(then).is_some_and(|(now, then)| is_same_failure(now, then));
            return match unbuilt {
                _ if is_as_before && self.job.only_a_reader => current,
                _ if now.is_none() => {
                    notes.push(format!(
                        "What it had applied cannot be listed. {}",
                        unbuilt.reason()
                    ));
                    notes.push(staying.unwrap_or_else(|| "Flux will delete all of it.".to_owned()));
                    Outcome::Planned(Box::default())
                }
                Unbuilt::OutOfReach(reason) => {
                    Outcome::Skipped(format!("It is not rendered. {reason}"))
                }
                Unbuilt::Failed(errors) => {
                    if then
                        .is_some_and(|then| matches!(then.render.objects, Err(Unbuilt::Failed(_))))
                    {
                        notes.push("It fails at the base too.".to_owned());
                    }
                    Outcome::Failed(errors.clone())
                }
            };
        }
        if let Some(provider) = self.broken_provider() {
            return Outcome::Skipped(format!(
                "It uses the output of {provider}, which is not built."
            ));
        }
        let mut differences = self.differences(staying.as_deref());
        let charts =
            self.helm.differences(&self.releases(&differences), self.changed(), self.job.progress);
        if !charts.errors.is_empty() {
            return Outcome::Failed(charts.errors);
        }
        for unseen in charts.unseen.into_iter().chain(self.reached_sets()) {
            match differences.iter_mut().find(|it| it.change.address == unseen.change.address) {
                Some(listed) => listed.change.warnings.extend(unseen.change.warnings),
                None => differences.push(unseen),
            }
        }
        differences.extend(charts.differences);
        let mut news = self.news();
        news.extend(charts.notes);
        let unseen = then.zip(now).map(|(then, now)| beyond_the_render(then, now));
        match unseen.unwrap_or_default() {
            unseen if differences.is_empty() && !unseen.is_empty() => {
                notes.extend(news);
                return Outcome::Skipped(unseen.join(" "));
            }
            unseen => news.extend(unseen),
        }
        if differences.is_empty() && news.is_empty() && self.job.only_a_reader {
            return current;
        }
        notes.extend(news);
        notes.extend(now.map(standing_notes).unwrap_or_default());
        let changes = differences.into_iter().map(Difference::into_proposal).collect();
        Outcome::Planned(Box::new(Plan { changes, ..Plan::default() }))
    }

    /// The ResourceSets whose Kustomizations may apply a changed file.
    fn reached_sets(&self) -> impl Iterator<Item = Difference> {
        self.head.unit.into_iter().flat_map(Unit::resource_sets).filter_map(|set| {
            let paths = templated_paths(set);
            let files = paths.iter().flat_map(|path| path.below(self.changed()));
            let causes: BTreeSet<_> = files.map(|file| Location::new(file, 0)).collect();
            let note = "A Kustomization that it makes may apply a changed file.";
            let mut reached = Difference::unseen(set, Vec::from_iter(causes));
            reached.change.notes.push(note.to_owned());
            (!reached.change.causes.is_empty()).then_some(reached)
        })
    }

    fn touches(&self, unit: &Unit) -> bool {
        self.changed().iter().any(|file| unit.render.trace.files.contains(file))
    }

    /// A Kustomization that gave this one something at the base, and now gives nothing.
    fn broken_provider(&self) -> Option<&ObjectId> {
        let (base, head) =
            (self.base?.cluster?, self.head.cluster.filter(|_| self.head.unit.is_some())?);
        let lost =
            self.base_unit()?.uses().filter(|held| head.index.get(&held.object.id).is_none());
        lost.filter_map(|held| held.holder.as_ref()).find(|holder| match head.units.get(holder) {
            Some(unit) => unit.render.objects.is_err(),
            None => base
                .units
                .get(holder)
                .is_some_and(|unit| matches!(fate(unit, base, Some(head)), Fate::Undecided(_))),
        })
    }

    /// Notes on what is different about the Kustomization, beyond its objects.
    fn news(&self) -> Vec<String> {
        let (Some(then), Some(now)) = (self.base_unit(), self.head.unit) else { return Vec::new() };
        let mut news = self.losses.clone();
        match &then.render.objects {
            Err(failed @ Unbuilt::Failed(_)) => news.push(format!(
                "It fails at the base only, so all its objects show as new. {}",
                failed.reason()
            )),
            Err(Unbuilt::OutOfReach(reason)) => news.push(format!(
                "It is not rendered at the base, so all its objects show as new. {reason}"
            )),
            Ok(_) => {}
        }
        for (id, _) in &now.render.recipe.variables.absent {
            if Variables::is_required(now.definition(), id)
                && then.variable_sources.iter().any(|held| held.object.id == *id)
            {
                news.push(format!("{id} has left the repository. Unless the cluster gets it some other way, Flux fails to build this Kustomization."));
            }
        }
        news
    }

    fn differences(&self, staying: Option<&str>) -> Vec<Difference> {
        let (after, mut before) =
            (self.head.objects(), self.base.map_or(&[][..], |base| base.objects()).to_vec());
        let had: HashSet<_> = before.iter().map(|object| object.id.clone()).collect();
        let arrivals = after.iter().filter(|object| !had.contains(&object.id));
        let taken_over: Vec<_> = arrivals
            .filter_map(|object| Some((object, self.base?.elsewhere(&object.id, self.unit)?)))
            .collect();
        before.extend(taken_over.iter().map(|(_, (_, earlier))| Arc::clone(earlier)));
        let mut differences = compare(&before, after, self.changed());
        for (object, (holder, _)) in taken_over {
            let position = differences
                .iter()
                .position(|found| found.after.as_ref().is_some_and(|after| after.id == object.id));
            let position = position.unwrap_or_else(|| {
                differences.extend(
                    compare(&[], std::slice::from_ref(object), self.changed()).into_iter().map(
                        |mut moved| {
                            (moved.change.action, moved.fields) = (Action::Move, Vec::new());
                            moved
                        },
                    ),
                );
                differences.len() - 1
            });
            differences[position]
                .change
                .notes
                .push(format!("{} applied it until now.", shown_id(holder.definition())));
        }
        for difference in &mut differences {
            match (difference.before.clone(), difference.after.clone()) {
                (Some(before), None) => self.removed(difference, &before, staying),
                (_, Some(after)) => self.applied(difference, &after, staying),
                (None, None) => {}
            }
        }
        differences
    }

    fn removed(&self, difference: &mut Difference, object: &Object, staying: Option<&str>) {
        if let Some(patch) =
            self.head.unit.and_then(|unit| unit.render.trace.deleted.get(&object.id))
        {
            difference.change.causes = vec![patch.clone()];
        }
        if self.head.unit.is_none() {
            difference.change.causes.push(self.unit.definition().node.location.clone());
        }
        let heir =
            self.head.elsewhere(&object.id, self.unit).map(|(unit, _)| shown_id(unit.definition()));
        match (spared(object).or(staying.map(str::to_owned)), heir) {
            (Some(_), Some(heir)) => difference.forget(format!("{heir} applies it from now on.")),
            (Some(why), None) => difference.forget(why),
            (None, heir) => {
                difference.delete();
                if object.id == self.unit.definition().id && heir.is_none() {
                    difference.change.warnings.push("It prunes itself, and Flux may then delete all that it applied, other Kustomizations and their objects too.".to_owned());
                }
                match heir {
                    Some(heir) => difference.change.warnings.insert(0, format!(
                        "It moves to {heir}, which is a race: if this Kustomization reconciles first, Flux deletes it and makes it anew. Mark it `kustomize.toolkit.fluxcd.io/prune: disabled` in an earlier change."
                    )),
                    None => {
                        difference.change.notes.push("Flux will prune it.".to_owned());
                        let warning = self.head.cluster.and_then(|head| stranded(object, head));
                        difference.change.warnings.extend(warning);
                    }
                }
            }
        }
    }

    fn applied(&self, difference: &mut Difference, object: &Object, staying: Option<&str>) {
        let is_new = difference.before.is_none();
        let skipped = [("reconcile", "disabled"), ("ssa", "Ignore"), ("ssa", "IfNotPresent")];
        let mut skipped =
            skipped.into_iter().filter(|(_, value)| !is_new || *value != "IfNotPresent");
        if let Some((key, value)) = skipped.find(|(key, value)| object.directs(key, value)) {
            return difference
                .change
                .notes
                .push(format!("Flux will not apply this: it is marked `{key}: {value}`."));
        }
        if let Some(before) = difference.before.as_ref().filter(|before| before.id != object.id) {
            let is_kept = staying.is_some() || spared(before).is_some();
            difference
                .change
                .notes
                .push(format!("Flux will {}prune the old one.", if is_kept { "not " } else { "" }));
        }
        if let Some((other, _)) = self.head.elsewhere(&object.id, self.unit) {
            difference
                .change
                .notes
                .push(format!("{} applies it too.", shown_id(other.definition())));
        }
        if let Some((base, head)) = self.base.and_then(|base| base.cluster).zip(self.head.cluster) {
            difference.change.warnings.extend(unmet(object, base, head));
        }
        difference.warn_of_non_strings();
        difference.warn_of_no_namespace();
        let fields = listed(difference.mark_immutable());
        let is_forced = object.directs("force", "enabled")
            || self.head.unit.is_some_and(|unit| unit.definition().spec_flag("force"));
        match () {
            () if fields.is_empty() => {}
            () if is_forced => difference.replace(format!("{fields} cannot be changed in place, so Flux deletes it and makes it anew.")),
            () => difference.refuse(format!("{fields} cannot be changed in place, so Flux will fail to apply this Kustomization. Give the object a new name, or mark it `kustomize.toolkit.fluxcd.io/force: enabled` to have it replaced.")),
        }
    }

    /// The releases to compare. One that is dropped but stays in the cluster uninstalls nothing.
    fn releases(&self, differences: &[Difference]) -> Vec<Pair<'a>> {
        let find = |place: Option<Place<'a>>, id: &ObjectId| {
            let (place, cluster) = (place?, place?.cluster?);
            let mut units =
                place.unit.into_iter().chain(place.elsewhere(id, self.unit).map(|(unit, _)| unit));
            let release = units
                .find_map(|unit| unit.releases.iter().find(|release| release.object.id == *id))?;
            Some(Target { release, cluster, settings: &place.fleet.side.config.flux })
        };
        let kept =
            self.head.unit.iter().flat_map(|unit| &unit.releases).map(|release| &release.object.id);
        let deleted =
            differences.iter().filter(|difference| difference.change.action == Action::Delete);
        let deleted = deleted
            .filter_map(|difference| Some(&difference.before.as_ref()?.id))
            .filter(|id| find(Some(self.head), id).is_none());
        let pairs = kept
            .chain(deleted)
            .map(|id| Pair { before: find(self.base, id), after: find(Some(self.head), id) });
        pairs.filter(|pair| pair.before.is_some() || pair.after.is_some()).collect()
    }
}

/// Sentences on how the cluster may change although both renders are the same.
fn beyond_the_render(then: &Unit, now: &Unit) -> Vec<String> {
    let mut sentences = Vec::new();
    if let (Some(old), Some(new)) = (&then.source.stands_for, &now.source.stands_for)
        && old != new
    {
        sentences.push(format!(
            "Its source moves from {old} to {new}, and what differs between those is not shown."
        ));
    }
    if let Some(resumed) = then.suspended().next().filter(|_| now.suspended().next().is_none()) {
        let subject = if resumed.id.is_kustomization() { "It" } else { "Its source" };
        sentences.push(format!(
            "{subject} is resumed, so Flux also applies what changed while it was suspended, which is not shown."
        ));
    }
    if now.parent.is_none()
        && now.render.recipe.path() == then.render.recipe.path()
        && let Some((_, new)) = synced(then).zip(synced(now)).filter(|(old, new)| old != new)
    {
        sentences.push(format!(
            "Its FluxInstance now syncs {new}, which heddle does not find here, so what Flux then applies and prunes is not shown."
        ));
    }
    if then.remote() != now.remote() {
        sentences.push(
            "Its `kubeConfig` changes. If that leads to another cluster, Flux creates all its objects there and leaves those in the old one."
                .to_owned(),
        );
    }
    sentences
}

/// The path that flux-operator is told to sync.
fn synced(unit: &Unit) -> Option<RepoPath> {
    let settings = instance_settings(&unit.installer.as_ref()?.object.node)?;
    settings.text_at(&["sync", "path"]).map(clamped)
}

fn is_same_failure(now: &Unit, then: &Unit) -> bool {
    let sources = now.source.definitions.iter().zip(&then.source.definitions);
    now.render.objects.as_ref().err() == then.render.objects.as_ref().err()
        && now.definition().node.same_value(&then.definition().node)
        && now.render.recipe.variables.same_values(&then.render.recipe.variables)
        && sources.into_iter().all(|(now, then)| now.object.node.same_value(&then.object.node))
}

/// What a reader must know of any render of this Kustomization.
pub fn standing_notes(unit: &Unit) -> Vec<String> {
    let mut notes = Vec::new();
    notes.extend(unit.suspended().next().map(|object| match object.id.is_kustomization() {
        true => "It is suspended, so Flux applies none of this until it is resumed.".to_owned(),
        false => format!("{} is suspended, so it fetches no change for now.", shown_id(object)),
    }));
    notes.extend(unit.remote().map(|id| format!("It applies to the cluster that {id} leads to.")));
    notes.extend(unit.notes.iter().chain(&unit.source.notes).cloned());
    notes.extend(unit.render.recipe.variables.notes(unit.render.built()));
    let sets = listed(unit.resource_sets().map(|set| shown_id(set).to_string()));
    if !sets.is_empty() {
        notes.push(format!(
            "heddle does not expand {sets}, so the objects made from there are not shown."
        ));
    }
    notes
}
