//! A cluster: its root Kustomizations and all that their output leads to.

mod index;
mod roots;
mod seed;
mod unit;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use heddle_engines::Side;
use heddle_engines::config::FluxVersion;
use heddle_source::{Diagnostic, RepoPath};
pub use index::{Held, Index};
pub use roots::{Mentions, clusters};
use seed::Seed;
pub use unit::Unit;

use crate::build::{Controller, Recipe, Renderer};
use crate::object::{Object, ObjectId, SOURCE_GROUP};
use crate::secrecy::shown_referent;
use crate::source::{Home, Sources, clamped, setting_location, source_of};
use crate::substitute::{Content, Variable, Variables};

const MAX_KUSTOMIZATIONS: usize = 10_000;
const MAX_NESTING: usize = 32;
const MAX_ROUNDS: usize = 16;

pub struct Cluster {
    /// What its root syncs.
    pub directory: RepoPath,
    /// The files that tell its root to sync that.
    declared_in: Vec<RepoPath>,
    /// At the base: the change points its root at the directory of this other cluster.
    pub joins: Option<RepoPath>,
    pub units: BTreeMap<ObjectId, Unit>,
    pub index: Index,
    pub home: Home,
    /// The variables in heddle.toml.
    pub given: Vec<Arc<Variable>>,
    pub problems: Vec<Diagnostic>,
}

/// What rendering needs of one side of a change.
pub struct Survey<'a> {
    pub side: &'a Side,
    pub sources: Sources<'a>,
    pub renderer: Renderer<'a>,
    /// When surveying the base, the clusters at the head.
    pub head: &'a [Cluster],
}

struct Rounds<'a> {
    survey: &'a Survey<'a>,
    seed: &'a Seed,
    version: Option<FluxVersion>,
    /// The roots, as the cluster's own output redefines them.
    roots: Vec<Held>,
    cluster: Cluster,
}

impl Survey<'_> {
    /// A Kustomization may use what any other makes, its own children too, so the whole tree is
    /// walked until nothing changes. A render whose recipe stands is kept.
    fn render(&self, seed: &Seed) -> Cluster {
        let settings = &self.side.config.flux;
        let own = settings
            .cluster
            .iter()
            .find(|(directory, _)| *directory.get_ref() == seed.directory)
            .map(|(_, own)| own);
        let mut given: BTreeMap<_, _> = settings.variables.iter().collect();
        given.extend(own.iter().flat_map(|own| &own.variables));
        let given = given.into_iter().map(|(name, value)| {
            let at = setting_location(&*self.side.tree, value.span().start);
            Variable::outside(name, Content::text(value.get_ref()), false, at)
        });
        let mut index = Index::default();
        index.add(&seed.around, None);
        let mut rounds = Rounds {
            survey: self,
            seed,
            version: own.and_then(|own| own.version).or(settings.version),
            roots: seed
                .roots
                .iter()
                .map(|root| Held { object: root.clone(), holder: None })
                .collect(),
            cluster: Cluster {
                directory: seed.directory.clone(),
                declared_in: Vec::new(),
                joins: None,
                units: BTreeMap::new(),
                index,
                home: seed.home.clone(),
                given: given.collect(),
                problems: Vec::new(),
            },
        };
        if !(0..MAX_ROUNDS).any(|_| rounds.round()) {
            rounds.cluster.problems.push(
                Diagnostic::error(format!("the Kustomizations of {} do not settle", seed.directory))
                    .at(seed.roots.first().map(|root| root.node.location.clone()))
                    .detail(format!("After {MAX_ROUNDS} renders they still change one another's definitions or variables."))
                    .help("Look for a variable or a Kustomization that is made from itself."),
            );
        }
        let Cluster { units, index, home, .. } = &mut rounds.cluster;
        units.values_mut().for_each(|unit| unit.find_releases(index, &self.sources, home));
        rounds.cluster
    }
}

impl Rounds<'_> {
    /// Returns whether there is no need for another.
    fn round(&mut self) -> bool {
        let mut previous = std::mem::take(&mut self.cluster.units);
        let mut queue: VecDeque<_> = self.roots.iter().map(|root| (root.clone(), 0)).collect();
        let (mut is_settled, mut fresh, mut queued) = (true, Index::default(), queue.len());
        fresh.add(&self.seed.around, None);
        while let Some((Held { object: definition, holder }, depth)) = queue.pop_front() {
            let id = definition.id.clone();
            if let Some(unit) = self.cluster.units.get_mut(&id) {
                if let Some(holder) =
                    holder.filter(|holder| *holder != id && unit.parent.as_ref() != Some(holder))
                {
                    unit.notes.push(format!(
                        "{holder} defines it too, and the two take turns to overwrite it."
                    ));
                }
                continue;
            }
            if depth == MAX_NESTING || queued > MAX_KUSTOMIZATIONS {
                self.cluster.problems.push(
                    Diagnostic::error(format!("Kustomizations nest more than {MAX_NESTING} deep, or number more than {MAX_KUSTOMIZATIONS}"))
                        .at(definition.node.location.clone())
                        .help("Look for one that applies its own directory under a new name."),
                );
                return true;
            }
            let old = previous.remove(&id);
            let kept = old.as_ref().map(|old| old.render.clone());
            let unit = self.unit(definition, holder.filter(|holder| *holder != id), old);
            is_settled &= kept.is_some_and(|kept| Arc::ptr_eq(&kept, &unit.render));
            self.cluster.index.add_output(&unit);
            fresh.add_output(&unit);
            let follows = unit.render.objects.is_ok() || !self.survey.head.is_empty();
            for child in
                unit.last_known.iter().filter(|object| follows && object.id.is_kustomization())
            {
                self.cluster.home.is_used |=
                    child.id != id && source_of(child).as_ref() == Some(&self.cluster.home.id);
                queue.push_back((
                    Held { object: child.clone(), holder: Some(id.clone()) },
                    depth + 1,
                ));
                queued += 1;
            }
            self.cluster.units.insert(id, unit);
        }
        for root in &mut self.roots {
            if let Some(redefined) = fresh.get(&root.object.id).filter(|held| held.holder.is_some())
            {
                *root = redefined.clone();
            }
        }
        if let [root] = &self.roots[..]
            && self.seed.has_one_root
        {
            self.cluster.home.id = source_of(&root.object).unwrap_or(self.cluster.home.id.clone());
        }
        self.cluster.index = fresh;
        is_settled && previous.is_empty()
    }

    fn unit(&self, definition: Arc<Object>, parent: Option<ObjectId>, old: Option<Unit>) -> Unit {
        let index = &self.cluster.index;
        let path = clamped(definition.spec_text(&["path"]).unwrap_or_default());
        let source_id = source_of(&definition)
            .unwrap_or_else(|| ObjectId::new(SOURCE_GROUP, "source", "", "(none)"));
        let mut source = self.survey.sources.resolve(&source_id, &path, index, &self.cluster.home);
        if !definition.marks.is_empty() {
            source.rename(&source_id, &shown_referent(&definition, &source_id));
        }
        if definition.spec(&["sourceRef", "name"]).is_none() {
            let error = Diagnostic::error(format!("{} has no `spec.sourceRef`", definition.id));
            source.artifact = Err(error
                .at(definition.node.location.clone())
                .help("Name its source by `kind` and `name`.")
                .into());
        }
        let (variables, variable_sources) =
            Variables::resolve(&definition, index, &self.cluster.given);
        let (controller, installer) =
            Controller::of(index, &self.seed.home.id.namespace, self.version);
        let is_inferred = self.seed.is_inferred && Arc::ptr_eq(&definition, &self.seed.roots[0]);
        let id = definition.id.clone();
        let recipe = Recipe {
            definition,
            artifact: source.artifact.clone(),
            variables,
            controller,
            is_inferred,
        };
        let mut heads = self.survey.head.iter();
        let head = heads.find(|cluster| cluster.directory == self.seed.directory);
        let at_head = head.and_then(|cluster| cluster.units.get(&id)).map(|unit| &*unit.render);
        let render = match &old {
            Some(old) if old.render.recipe == recipe => old.render.clone(),
            _ => Arc::new(self.survey.renderer.render(recipe, at_head)),
        };
        let last_known = match (&render.objects, old) {
            (Ok(objects), _) => objects.clone(),
            (Err(_), Some(old)) => old.last_known,
            // If it is broken at the base, its children at the head are the best guess at what ran.
            (Err(_), None) => at_head.map(|head| head.built().to_vec()).unwrap_or_default(),
        };
        Unit {
            parent,
            render,
            source,
            variable_sources,
            installer,
            releases: Vec::new(),
            notes: Vec::new(),
            last_known,
        }
    }
}

impl Cluster {
    /// The parents of a unit, nearest first.
    pub fn ancestors<'a>(&'a self, unit: &'a Unit) -> impl Iterator<Item = &'a Unit> {
        let parent = |unit: &&'a Unit| self.units.get(unit.parent.as_ref()?);
        std::iter::successors(Some(unit), parent).skip(1).take(MAX_NESTING)
    }

    /// Whether an object is applied by this unit or by one of its parents.
    pub fn is_within_family(&self, unit: &Unit, held: &Held) -> bool {
        let mut family = [unit].into_iter().chain(self.ancestors(unit));
        family.any(|member| held.holder.as_ref() == Some(&member.definition().id))
    }

    /// The files that its builds read.
    pub fn files(&self) -> BTreeSet<&RepoPath> {
        self.units.values().flat_map(|unit| &unit.render.trace.files).collect()
    }
}
