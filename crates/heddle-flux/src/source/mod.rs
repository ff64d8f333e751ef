//! From a `sourceRef` to the artifact that it stands for.

mod generator;
mod git;
mod oci;

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use heddle_engines::config::{self, FluxSource};
use heddle_engines::{Context, Side};
use heddle_source::git::Git;
use heddle_source::{Diagnostic, EntryKind, LineIndex, Location, RepoPath, Tree, did_you_mean};
use heddle_yaml::Node;

use crate::artifact::{Artifact, Assembly, Snapshot};
use crate::build::Unbuilt;
use crate::cluster::{Cluster, Held, Index};
use crate::object::{Object, ObjectId, SOURCE_GROUP};
use crate::words::listed;

/// How many sources may be made from one another.
const MAX_CHAIN: usize = 8;

#[derive(Clone)]
pub struct Source {
    pub artifact: Result<Arc<Artifact>, Unbuilt>,
    /// The objects that define it.
    pub definitions: Vec<Held>,
    /// Other files that say what it is.
    pub evidence: Vec<RepoPath>,
    pub notes: Vec<String>,
    /// It is this repository at another revision, or may be made from it. A change to the same
    /// path here selects its Kustomization, so that the report says why nothing follows.
    pub is_related: bool,
    /// The `url` and `ref` of the root's source, if the working tree stands in for it here.
    pub stands_for: Option<String>,
}

impl Source {
    /// Changes what its messages call it.
    pub fn rename(&mut self, id: &ObjectId, shown: &ObjectId) {
        let reason = match &mut self.artifact {
            Err(Unbuilt::OutOfReach(reason)) => Some(reason),
            _ => None,
        };
        for text in self.notes.iter_mut().chain(reason) {
            *text = text.replace(&id.to_string(), &shown.to_string());
        }
    }
}

/// The source that a cluster's root syncs from, which is this repository.
#[derive(Clone)]
pub struct Home {
    pub id: ObjectId,
    /// The part of the repository that it holds.
    pub directory: RepoPath,
    /// Some Kustomization other than the root uses it.
    pub is_used: bool,
}

/// What a source holds, before its own rules are applied.
struct Place {
    revision: Option<String>,
    directory: RepoPath,
}

impl Place {
    fn working_tree(directory: RepoPath) -> Self {
        Self { revision: None, directory }
    }
}

/// The sources of one side of a change. Equal sources share one artifact, across clusters too.
pub struct Sources<'a> {
    side: &'a Side,
    git: Git,
    target_branch: Option<&'a str>,
    remotes: OnceCell<Vec<String>>,
    pushes: OnceCell<Vec<oci::Push>>,
    git_answers: RefCell<HashMap<String, Option<String>>>,
    artifacts: RefCell<HashMap<String, Result<Arc<Artifact>, Unbuilt>>>,
    generators: RefCell<HashMap<(String, usize), Rc<generator::Captures>>>,
}

/// One look-up, and what it learns on the way.
struct Search<'a> {
    sources: &'a Sources<'a>,
    index: &'a Index,
    home: &'a Home,
    /// The path wanted from the source, which tells a source that nothing else identifies.
    wanted: &'a RepoPath,
    depth: usize,
    found: Source,
}

impl<'a> Sources<'a> {
    pub fn new(side: &'a Side, context: &'a Context) -> Self {
        Self {
            side,
            git: Git::at(&context.checkout),
            target_branch: context.target_branch.as_deref(),
            remotes: OnceCell::new(),
            pushes: OnceCell::new(),
            git_answers: RefCell::default(),
            artifacts: RefCell::default(),
            generators: RefCell::default(),
        }
    }

    pub fn resolve(&self, id: &ObjectId, wanted: &RepoPath, index: &Index, home: &Home) -> Source {
        let found = Source {
            artifact: Err(Unbuilt::OutOfReach(String::new())),
            definitions: Vec::new(),
            evidence: Vec::new(),
            notes: Vec::new(),
            is_related: false,
            stands_for: None,
        };
        let mut search = Search { sources: self, index, home, wanted, depth: 0, found };
        let artifact = search.artifact(id);
        Source { artifact, ..search.found }
    }

    /// The entries of `[flux.sources]` that name no source, and so would go unnoticed.
    pub fn unused_settings(&self, clusters: &[Cluster]) -> Vec<Diagnostic> {
        let mut names = BTreeSet::new();
        for cluster in clusters {
            let sources = cluster.index.objects().filter(|object| object.id.group == SOURCE_GROUP);
            names.extend(
                sources
                    .flat_map(|source| {
                        [
                            Some(setting_name(&source.id)),
                            source.spec_text(&["url"]).map(git::address),
                        ]
                    })
                    .flatten(),
            );
            names.extend(
                cluster
                    .units
                    .values()
                    .filter_map(|unit| source_of(unit.definition()))
                    .map(|id| setting_name(&id)),
            );
        }
        let unused = self.side.config.flux.sources.keys().filter(|key| {
            !names.contains(key.get_ref()) && !names.contains(&git::address(key.get_ref()))
        });
        let warning = |key: &str, offset| {
            Diagnostic::warning(format!(
                "no Flux source is called `{}`",
                key.rsplit('@').next().unwrap_or_default()
            ))
            .at(setting_location(&*self.side.tree, offset))
            .help(
                did_you_mean(key, names.iter().map(String::as_str)).unwrap_or_else(|| {
                    "Write `Kind/namespace/name`, or the source's URL.".to_owned()
                }),
            )
        };
        unused.map(|key| warning(key.get_ref(), key.span().start)).collect()
    }

    fn cached(
        &self,
        key: String,
        make: impl FnOnce() -> Result<Artifact, Unbuilt>,
    ) -> Result<Arc<Artifact>, Unbuilt> {
        self.artifacts.borrow_mut().entry(key).or_insert_with(|| make().map(Arc::new)).clone()
    }
}

/// Cached artifacts live as long as the cache, so an address identifies one.
fn identity(artifact: &Result<Arc<Artifact>, Unbuilt>) -> String {
    match artifact {
        Ok(artifact) => format!("{:p}", Arc::as_ptr(artifact)),
        Err(unbuilt) => format!("{unbuilt:?}"),
    }
}

/// Such as `tag v1 of host/team/fleet`.
fn followed(source: &Object) -> Option<String> {
    let address = git::address(source.spec_text(&["url"])?);
    let fields = source.spec(&["ref"]).into_iter().flat_map(Node::entries);
    let fields: BTreeSet<_> =
        fields.filter_map(|(key, value)| Some(format!("{key} {}", value.text()?))).collect();
    Some(if fields.is_empty() { address } else { format!("{} of {address}", listed(fields)) })
}

fn setting_name(id: &ObjectId) -> String {
    format!("{}/{}", id.kind, id.qualified_name())
}

/// The line of heddle.toml that holds a byte.
pub fn setting_location(tree: &dyn Tree, offset: usize) -> Location {
    let text = tree.read_text(&RepoPath::root().child(config::FILE)).unwrap_or_default();
    Location::new(config::FILE, LineIndex::new(&text).line(offset))
}

pub fn source_of(definition: &Object) -> Option<ObjectId> {
    Some(definition.id.referent(SOURCE_GROUP, definition.spec(&["sourceRef"])?))
}

/// A path as Flux reads it: it cannot climb out of its root.
pub fn clamped(path: &str) -> RepoPath {
    path.split('/').fold(RepoPath::root(), |path, part| path.join(part).unwrap_or(path))
}

impl Search<'_> {
    fn artifact(&mut self, id: &ObjectId) -> Result<Arc<Artifact>, Unbuilt> {
        if self.depth == MAX_CHAIN {
            return Err(Unbuilt::OutOfReach(format!(
                "{id} is made from itself, or from a chain of more than {MAX_CHAIN} sources."
            )));
        }
        let held = self.index.get(id).cloned();
        let object = held.as_ref().map(|held| &*held.object);
        self.found.definitions.extend(held.clone());
        let url = object.and_then(|object| object.spec_text(&["url"]));
        let place = match self.configured(id, url) {
            Some(FluxSource::Directory(directory)) => Place::working_tree(directory),
            Some(FluxSource::Elsewhere) => {
                return Err(Unbuilt::OutOfReach(format!(
                    "heddle.toml says that {id} is not this repository."
                )));
            }
            None if id.kind == "ExternalArtifact" => {
                return self.deeper(|search| search.generated(id));
            }
            None => self.place(id, object)?,
        };
        self.deeper(|search| search.fetched(&place, object))
    }

    fn deeper<T>(&mut self, search: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        let found = search(self);
        self.depth -= 1;
        found
    }

    fn configured(&self, id: &ObjectId, url: Option<&str>) -> Option<FluxSource> {
        let name = setting_name(id);
        let declared = &self.sources.side.config.flux.sources;
        let by = |test: &dyn Fn(&str) -> bool| declared.iter().find(|(key, _)| test(key.get_ref()));
        by(&|key| key == name)
            .or_else(|| by(&|key| url.is_some_and(|url| git::address(url) == git::address(key))))
            .map(|(_, source)| source.clone())
    }

    fn place(&mut self, id: &ObjectId, object: Option<&Object>) -> Result<Place, Unbuilt> {
        if *id == self.home.id {
            if let Some(pin) = object.filter(|_| id.kind == "GitRepository").and_then(git::pin) {
                self.found.notes.push(format!("{id} follows {pin}, so the cluster gets this change only once that includes it."));
            }
            self.found.stands_for = object.and_then(followed);
            return Ok(Place::working_tree(self.home.directory.clone()));
        }
        let found = match (id.kind.as_str(), object) {
            ("GitRepository", Some(object)) => self.git_place(object)?,
            ("OCIRepository", Some(object)) => self.oci_place(object)?,
            ("GitRepository", None) if self.assume_here(id) => {
                Some(Place::working_tree(RepoPath::root()))
            }
            _ => None,
        };
        let is_another_repository = id.kind == "GitRepository" && object.is_some();
        if found.is_none() && !is_another_repository && self.depth == 0 {
            self.found.is_related = self.has_wanted_path(&RepoPath::root());
        }
        found.ok_or_else(|| {
            let what = match object.and_then(|object| object.spec_text(&["url"]).or(object.spec_text(&["bucketName"]))) {
                Some(url) => format!("is {}, not this repository", git::address(url)),
                None => "is not defined in this repository".to_owned(),
            };
            Unbuilt::OutOfReach(format!("Its source, {id}, {what}. If it holds this repository's files, say so under `[flux.sources]` in heddle.toml."))
        })
    }

    /// Where nothing says which source is this repository, the one whose paths exist here is.
    fn assume_here(&mut self, id: &ObjectId) -> bool {
        let is_here =
            self.depth == 0 && !self.home.is_used && self.has_wanted_path(&RepoPath::root());
        if is_here {
            self.found.notes.push(format!("{id} is taken to be this repository, which has its path. If it is not, say so under `[flux.sources]` in heddle.toml."));
        }
        is_here
    }

    fn has_wanted_path(&self, within: &RepoPath) -> bool {
        let path = within.join(self.wanted.as_str()).filter(|_| !self.wanted.is_root());
        path.is_some_and(|path| self.sources.side.tree.kind(&path) == Some(EntryKind::Directory))
    }

    /// The artifact that source-controller makes of a place.
    fn fetched(
        &mut self,
        place: &Place,
        object: Option<&Object>,
    ) -> Result<Arc<Artifact>, Unbuilt> {
        let items = |key| object.map_or(&[][..], |object| object.spec_items(&[key]));
        let rules = object.and_then(|object| object.spec_text(&["ignore"])).unwrap_or_default();
        let has_submodules = object.is_some_and(|object| object.spec_flag("recurseSubmodules"));
        let sparse: Vec<_> =
            items("sparseCheckout").iter().filter_map(Node::text).map(clamped).collect();
        let mut included = Vec::new();
        for (owner, include) in object
            .iter()
            .flat_map(|object| items("include").iter().map(|include| (&object.id, include)))
        {
            let name = include.text_at(&["repository", "name"]).unwrap_or_default();
            let path = |key, default| clamped(include.text_at(&[key]).unwrap_or(default));
            let id = ObjectId::new(SOURCE_GROUP, "GitRepository", &owner.namespace, name);
            included.push((self.part(&id), path("fromPath", ""), path("toPath", name)));
        }
        let mounts: Vec<_> =
            included.iter().map(|(artifact, from, to)| (identity(artifact), from, to)).collect();
        let key = format!(
            "{:?}",
            (&place.revision, &place.directory, rules, has_submodules, &sparse, mounts)
        );
        self.sources.cached(key, || {
            let tree = match &place.revision {
                Some(revision) => Arc::new(self.sources.git.tree(revision)?),
                None => self.sources.side.tree.clone(),
            };
            let revision = place.revision.as_deref().map(|name| git::short(name).to_owned());
            let mut artifact =
                Artifact::of(&Arc::new(Snapshot { tree, revision }), &place.directory);
            if !sparse.is_empty() {
                artifact =
                    artifact.retaining(|path| sparse.iter().any(|kept| path.starts_with(kept)));
            }
            if !has_submodules && included.is_empty() {
                return Ok(artifact.filtered(rules));
            }
            let mut whole = Assembly::default();
            whole.mount(&artifact, &RepoPath::root(), &RepoPath::root());
            for path in if has_submodules { artifact.submodules() } else { Vec::new() } {
                whole.leave_gap(
                    path.clone(),
                    format!("It uses the submodule {path}, which is another repository."),
                );
            }
            for (artifact, from, to) in &included {
                whole.mount(&*artifact.clone()?, from, to);
            }
            Ok(whole.finish().filtered(rules))
        })
    }

    /// A source that another is made from. If it is out of reach, it is one large gap.
    fn part(&mut self, id: &ObjectId) -> Result<Arc<Artifact>, Unbuilt> {
        match self.artifact(id) {
            Err(Unbuilt::OutOfReach(reason)) => self.sources.cached(reason.clone(), || {
                let mut gap = Assembly::default();
                gap.leave_gap(RepoPath::root(), reason);
                Ok(gap.finish())
            }),
            other => other,
        }
    }
}
