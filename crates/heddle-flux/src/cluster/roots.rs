//! Finding the clusters of a repository. Only their roots are taken from files: every other
//! Kustomization is found in rendered output.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use heddle_engines::Side;
use heddle_source::{Diagnostic, EntryKind, MAX_TEXT_BYTES, RepoPath, Tree};
use heddle_yaml::{Node, parse};
use regex::bytes::Regex;

use super::seed::Seed;
use super::{Cluster, Survey};
use crate::build::{Unbuilt, is_yaml};
use crate::object::Object;
use crate::secrecy::shown_id;
use crate::source::clamped;

const SYNC_FILE: &str = "gotk-sync.yaml";
/// Directories under `clusters` that hold what clusters share.
const SHARED: [&str; 7] =
    ["base", "bases", "common", "shared", "components", "template", "templates"];

/// The files that may define a Kustomization or a FluxInstance.
#[derive(Default)]
pub struct Mentions(BTreeSet<RepoPath>);

impl Mentions {
    /// With those of the head, only the files that differ from it are read.
    pub fn find(tree: &dyn Tree, head: Option<&Self>) -> Self {
        let (mut found, unread) = match head.zip(tree.differences()) {
            Some((head, changed)) => (
                head.0
                    .iter()
                    .filter(|file| changed.binary_search(file).is_err())
                    .cloned()
                    .collect(),
                changed,
            ),
            None => (BTreeSet::new(), tree.files()),
        };
        let mut unread = unread.iter().filter(|file| is_yaml(file)).peekable();
        if unread.peek().is_some() {
            let sign = Regex::new(
                r"(?-u)kustomize\.toolkit\.fluxcd\.io/v|FluxInstance|flux-instance|flux-operator",
            )
            .expect("the pattern is valid");
            let mentions = |file: &&RepoPath| {
                tree.kind(file) == Some(EntryKind::File)
                    && (file.file_name() == SYNC_FILE
                        || tree
                            .read_up_to(file, MAX_TEXT_BYTES)
                            .is_ok_and(|bytes| sign.is_match(&bytes)))
            };
            found.extend(unread.filter(mentions).cloned());
        }
        Self(found)
    }
}

fn documents(tree: &dyn Tree, file: &RepoPath) -> Result<Vec<Node>, Diagnostic> {
    parse(&tree.read_text(file)?, file.as_str())
}

/// The objects of a file, as `kubectl apply` would place them, and apart its Kustomizations.
fn objects(documents: &[Node]) -> (Vec<Arc<Object>>, Vec<Arc<Object>>) {
    let placed = documents.iter().cloned().map(|mut node| {
        if node.get("metadata").is_some() && node.text_at(&["metadata", "namespace"]).is_none() {
            node.set_at(&["metadata", "namespace"], Node::string("default", node.location.clone()));
        }
        let mut object = Object::new(node);
        crate::build::normalise(&mut object);
        Arc::new(object)
    });
    placed.partition(|object| object.id.is_kustomization() && object.spec(&["sourceRef"]).is_some())
}

struct Finder<'a> {
    survey: &'a Survey<'a>,
    tree: &'a dyn Tree,
    files: Vec<&'a RepoPath>,
    clusters: Vec<Cluster>,
    /// The files that the clusters so far have read or started from.
    covered: BTreeSet<RepoPath>,
    problems: Vec<Diagnostic>,
}

/// The surest signs of a cluster are followed first, and a file that a cluster has read is no sign
/// of another.
pub fn clusters(survey: &Survey, mentions: &Mentions) -> (Vec<Cluster>, Vec<Diagnostic>) {
    let Side { tree, config } = survey.side;
    let files = mentions.0.iter().filter(|file| !config.excludes(file)).collect();
    let mut finder = Finder {
        survey,
        tree: &**tree,
        files,
        clusters: Vec::new(),
        covered: BTreeSet::new(),
        problems: Vec::new(),
    };
    finder.installed();
    finder.configured();
    finder.conventional();
    finder.remaining();
    finder.warn_of_hidden();
    finder.follow_redirected();
    finder.clusters.sort_by(|a, b| a.directory.cmp(&b.directory));
    (finder.clusters, finder.problems)
}

impl Finder<'_> {
    fn has(&self, directory: &RepoPath) -> bool {
        self.clusters.iter().any(|cluster| cluster.directory == *directory)
    }

    fn keep(&mut self, cluster: Cluster) {
        self.covered.extend(cluster.files().into_iter().cloned());
        self.clusters.push(cluster);
    }

    fn add(&mut self, seed: Seed) {
        if !self.has(&seed.directory) {
            self.keep(self.survey.render(&seed));
        }
    }

    /// By `flux bootstrap`, or by flux-operator.
    fn installed(&mut self) {
        let mut seeds = Vec::new();
        for &file in &self.files {
            if file.file_name() == SYNC_FILE {
                let (roots, around) = objects(&documents(self.tree, file).unwrap_or_default());
                let declared = roots
                    .into_iter()
                    .next()
                    .and_then(|root| Seed::declared(root, around, file, self.tree));
                let seed = declared.or_else(|| Some(Seed::bootstrapped(file.ancestors().nth(2)?)));
                seeds.extend(seed.map(|seed| (seed, file)));
                self.covered.insert(file.clone());
            } else if let Ok(text) = self.tree.read_text(file)
                && text.contains("sync:")
            {
                let documents = parse(&text, file.as_str()).unwrap_or_default();
                let found = documents.iter().filter_map(|it| Seed::operated(it, file, self.tree));
                seeds.extend(found.map(|seed| (seed, file)));
            }
        }
        seeds.sort_by_key(|(seed, _)| seed.is_inferred);
        for (seed, file) in seeds {
            let directory = seed.directory.clone();
            self.add(seed);
            self.covered.insert(file.clone());
            for cluster in self.clusters.iter_mut().filter(|it| it.directory == directory) {
                cluster.declared_in.push(file.clone());
            }
        }
    }

    /// A root that the change points at another directory still runs in the same cluster, and
    /// prunes what that directory lacks. So at the base the cluster goes by its new directory.
    fn follow_redirected(&mut self) {
        for position in 0..self.clusters.len() {
            let old = &self.clusters[position];
            let is_declared_alike =
                |other: &&Cluster| other.declared_in.iter().any(|it| old.declared_in.contains(it));
            let directories = |clusters: &[Cluster]| -> BTreeSet<_> {
                clusters.iter().filter(is_declared_alike).map(|it| it.directory.clone()).collect()
            };
            let (then, now) = (directories(&self.clusters), directories(self.survey.head));
            match now.difference(&then).next().filter(|_| !now.contains(&old.directory)) {
                Some(new) if self.has(new) => self.clusters[position].joins = Some(new.clone()),
                Some(new) => self.clusters[position].directory = new.clone(),
                None => {}
            }
        }
    }

    fn configured(&mut self) {
        for directory in self.survey.side.config.flux.cluster.keys() {
            self.add(Seed::bootstrapped(directory.get_ref().clone()));
        }
    }

    /// The directories under one called `clusters` whose output has a Kustomization.
    fn conventional(&mut self) {
        if self.files.is_empty() {
            return;
        }
        let mut directories = BTreeSet::new();
        for file in self
            .tree
            .files()
            .iter()
            .filter(|file| file.as_str().contains("clusters/") && is_yaml(file))
        {
            let mut below =
                file.as_str().split('/').skip_while(|part| *part != "clusters").skip(1).peekable();
            let is_plain = below.peek().is_some() && below.clone().count() > 1;
            if is_plain && !below.any(|part| SHARED.contains(&part) || part.starts_with(['_', '.']))
            {
                directories.extend(file.parent());
            }
        }
        let mut tried: Vec<RepoPath> = Vec::new();
        for directory in directories {
            let overlaps =
                |other: &RepoPath| directory.starts_with(other) || other.starts_with(&directory);
            if tried
                .iter()
                .chain(self.clusters.iter().map(|cluster| &cluster.directory))
                .any(overlaps)
                || self.survey.side.config.excludes(&directory)
                || directory.below(self.tree.files()).iter().any(|file| self.covered.contains(file))
            {
                continue;
            }
            let cluster = self.survey.render(&Seed::bootstrapped(directory.clone()));
            let is_broken = cluster.units.values().any(|unit| unit.render.objects.is_err());
            if cluster.units.len() > 1
                || is_broken && self.files.iter().any(|file| file.starts_with(&directory))
            {
                self.keep(cluster);
            }
            tried.push(directory);
        }
    }

    /// Whether a file is in use, or lies switched off in a directory that a Kustomization applies.
    fn is_accounted_for(&self, file: &RepoPath) -> bool {
        let mut units = self.clusters.iter().flat_map(|cluster| cluster.units.values());
        self.covered.contains(file)
            || units.any(|unit| {
                let path = unit.render.recipe.path();
                unit.render.recipe.artifact.is_ok() && !path.is_root() && file.starts_with(&path)
            })
    }

    /// Kustomizations that no cluster so far reaches. Beside known clusters, only one that applies
    /// its own file is a root.
    fn remaining(&mut self) {
        let known = self.clusters.len();
        let mut units = self.clusters.iter().flat_map(|cluster| cluster.units.values());
        // What a broken Kustomization would have reached cannot be told.
        if units.any(|unit| matches!(unit.render.objects, Err(Unbuilt::Failed(_)))) {
            return;
        }
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for &file in self.files.iter().filter(|file| !self.is_accounted_for(file)) {
            groups
                .entry((file.as_str().matches('/').count(), file.parent().unwrap_or_default()))
                .or_default()
                .push(file);
        }
        let mut unreached = Vec::new();
        for ((_, directory), mut files) in groups {
            files.retain(|file| !self.is_accounted_for(file));
            let roots = self.written(&files);
            let Some((first, _)) = roots.first() else { continue };
            let around = || self.beside(&directory);
            let applies_itself = roots.iter().find(|(root, file)| {
                let path = clamped(root.spec_text(&["path"]).unwrap_or_default());
                !path.is_root() && file.starts_with(&path)
            });
            match applies_itself
                .and_then(|(root, file)| Seed::declared(root.clone(), around(), file, self.tree))
            {
                Some(seed) if self.defines_itself(&seed) => self.add(seed),
                _ if known > 0 => unreached.push(first.node.location.clone()),
                _ => self.add(Seed::loose(
                    directory.clone(),
                    roots.iter().map(|(root, _)| root.clone()).collect(),
                    around(),
                )),
            }
        }
        self.drop_nested(known);
        let is_put_away = |file: &str| file.split('/').any(|part| part.starts_with('.'));
        unreached.retain(|at| !self.covered.contains(&*at.file) && !is_put_away(&at.file));
        if let Some(first) = unreached.first() {
            let others = match unreached.len() - 1 {
                0 => String::new(),
                1 => ", nor those of 1 other directory".to_owned(),
                count => format!(", nor those of {count} other directories"),
            };
            self.problems.push(
                Diagnostic::warning(format!("no cluster applies this Flux Kustomization{others}"))
                    .at(first.clone())
                    .help("If one does, name the directory that it syncs as `[flux.cluster.\"DIRECTORY\"]` in heddle.toml. Otherwise `exclude` it there."),
            );
        }
    }

    /// A change to what a broken Kustomization's children apply would select nothing.
    fn warn_of_hidden(&mut self) {
        for unit in self.clusters.iter().flat_map(|cluster| cluster.units.values()) {
            let Err(failed @ Unbuilt::Failed(_)) = &unit.render.objects else { continue };
            let (path, read) = (unit.render.recipe.path(), &unit.render.trace.files);
            if self.files.iter().any(|file| file.starts_with(&path) || read.contains(*file)) {
                let name = shown_id(unit.definition());
                self.problems.push(
                    Diagnostic::warning(format!("the Kustomizations below {name} are not found"))
                        .at(unit.definition().node.location.clone())
                        .detail(format!("It does not build. {}", failed.reason()))
                        .help("`heddle check --all` shows its errors."),
                );
            }
        }
    }

    fn defines_itself(&self, seed: &Seed) -> bool {
        let cluster = self.survey.render(seed);
        let root = &seed.roots[0].id;
        cluster.index.get(root).is_some()
            || cluster.units.get(root).is_some_and(|unit| unit.render.objects.is_err())
    }

    /// The Kustomizations that these files declare.
    fn written<'a>(&mut self, files: &[&'a RepoPath]) -> Vec<(Arc<Object>, &'a RepoPath)> {
        let mut found = Vec::new();
        for &file in files {
            match documents(self.tree, file) {
                Ok(documents) => {
                    found.extend(objects(&documents).0.into_iter().map(|root| (root, file)))
                }
                Err(error) => {
                    let text = self.tree.read_text(file).unwrap_or_default();
                    if text.contains("sourceRef") && !text.contains("{{") {
                        self.problems.push(Diagnostic {
                            severity: heddle_source::Severity::Warning,
                            ..error
                        });
                    }
                }
            }
        }
        found
    }

    /// The other objects in a directory's files.
    fn beside(&self, directory: &RepoPath) -> Vec<Arc<Object>> {
        let files = directory.below(self.tree.files()).iter();
        let files = files.filter(|file| is_yaml(file) && file.parent().as_ref() == Some(directory));
        files.flat_map(|file| objects(&documents(self.tree, file).unwrap_or_default()).1).collect()
    }

    /// Drops each guessed cluster that one found later turned out to apply.
    fn drop_nested(&mut self, known: usize) {
        let mut position = known;
        while let Some(cluster) = self.clusters.get(position) {
            let roots = cluster.units.values().filter(|unit| unit.parent.is_none());
            let files: Vec<_> = roots
                .filter_map(|unit| RepoPath::new(&unit.definition().node.location.file))
                .collect();
            let applies = |later: &Cluster| {
                files.iter().any(|file| {
                    later.units.values().any(|unit| unit.render.trace.files.contains(file))
                })
            };
            if self.clusters[position + 1..].iter().any(applies) {
                self.clusters.remove(position);
            } else {
                position += 1;
            }
        }
    }
}
