use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use heddle_source::{Diagnostic, ListedTree, Location, RepoPath, Tree, locked};
use heddle_yaml::Node;

use crate::files::{Found, Place};
use crate::language::{lenient, read_kustomization};
use crate::layer::{Built, Layer, Run};
use crate::remote::Fetcher;
use crate::resource::Resource;
use crate::{Build, Failure, Object, Options, Remotes, Result};

/// Results that are worked out once, however many threads ask.
pub(crate) struct Memo<K, V>(Mutex<HashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Clone + Eq + Hash, V: Clone> Memo<K, V> {
    fn cells(&self) -> MutexGuard<'_, HashMap<K, Arc<OnceLock<V>>>> {
        locked(&self.0)
    }

    pub fn get(&self, key: &K, work: impl FnOnce() -> V) -> V {
        let cell = self.cells().entry(key.clone()).or_default().clone();
        cell.get_or_init(work).clone()
    }

    pub fn peek(&self, key: &K) -> Option<V> {
        self.cells().get(key)?.get().cloned()
    }
}

/// Builds directories of one tree. Threads can share it; a file is parsed once, and a base is
/// built once for all that use it afterwards.
pub struct Builder {
    root: Place,
    pub(crate) options: Options,
    pub(crate) fetcher: Fetcher,
    pub(crate) objects: Memo<Place, Result<Arc<[Node]>>>,
    pub(crate) kustomizations: Memo<Place, Result<Node>>,
    /// Nobody waits for a base that another thread is building: in a cycle, both would.
    pub(crate) bases: Memo<Place, Arc<Built>>,
}

impl Builder {
    pub fn new(tree: Arc<dyn Tree>, options: Options) -> Self {
        Self {
            root: Place::root(tree, None),
            fetcher: Fetcher::new(options.remotes.clone()),
            options,
            objects: Memo::default(),
            kustomizations: Memo::default(),
            bases: Memo::default(),
        }
    }

    /// What `kustomize build directory` gives.
    pub fn build(&self, directory: &RepoPath) -> Build {
        self.run(directory, None)
    }

    /// Builds as if `kustomization` were the file in `directory`, which need not have one.
    pub fn build_with(&self, directory: &RepoPath, kustomization: &Node) -> Build {
        self.run(directory, Some(kustomization))
    }

    /// The kustomization file in `directory`, if it has one, after [`lenient`].
    pub fn kustomization(&self, directory: &RepoPath) -> Result<Option<Node>, Diagnostic> {
        let mut run = Run::new(self);
        let file = top_place(&mut run, directory).and_then(|place| {
            let Some((_, file)) = run.kustomization_file(&place)? else { return Ok(None) };
            let text = run.read_text(&file, &Location::new(file.name(), 0))?;
            Ok(Some(lenient(text.settings()?)))
        });
        file.map_err(|failure| failure.diagnostics()[0].clone())
    }

    fn run(&self, directory: &RepoPath, kustomization: Option<&Node>) -> Build {
        let (mut run, mut layer) = (Run::new(self), Layer::default());
        let objects = top_place(&mut run, directory).and_then(|place| {
            let kustomization = kustomization.map(read_kustomization).transpose()?;
            let frame = run.top_frame(place, kustomization)?;
            run.apply(&frame, &mut layer)?;
            run.finish(&frame.file, &mut layer)
        });
        let deleted = layer.deleted.into_iter().map(Object::from).collect();
        Build { objects, deleted, reads: run.reads.into_iter().collect() }
    }
}

fn top_place(run: &mut Run, directory: &RepoPath) -> Result<Place> {
    let at = Location::new(directory, 0);
    match run.locate(&run.builder.root, &directory.to_string(), &at)? {
        Found::Directory(place) => Ok(place),
        _ => Err(crate::problem(
            &at,
            format!("{directory} is not a directory"),
            "Name the directory that holds the kustomization.",
        )),
    }
}

/// Builds `objects` as the resources of `kustomization`, which can name no files. Their order is
/// kept. This is what a Helm post-renderer does.
pub fn transform(objects: Vec<Node>, kustomization: &Node) -> Result<Vec<Object>, Failure> {
    let tree = Arc::new(ListedTree::default());
    let builder = Builder::new(tree, Options::controller(Remotes::Refused));
    let mut kustomization = kustomization.clone();
    let location = kustomization.location.clone();
    kustomization.get_or_insert("resources", || Node::sequence(Vec::new(), location));
    let (mut run, mut layer) = (Run::new(&builder), Layer::default());
    layer.resources = crate::documents::flatten(objects)?.into_iter().map(Resource::new).collect();
    let frame = run.top_frame(builder.root.clone(), Some(read_kustomization(&kustomization)?))?;
    run.apply(&frame, &mut layer)?;
    run.finish(&frame.file, &mut layer)
}
