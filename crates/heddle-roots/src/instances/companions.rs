//! The backend files and named var files that lie beside a root, and what their names say.

use std::collections::{BTreeSet, HashMap};

use heddle_source::{EntryKind, RepoPath, Tree};

use crate::address::{DEFAULT_WORKSPACE, identifying_keys};
use crate::classify::{Layout, is_in_cache};
use crate::module::Module;
use crate::sources::Sources;
use crate::variables::{Values, is_automatic, parse_file};

const MAX_DEPTH: usize = 3;
/// One is enough to ask the user, and a few make the question clear.
const MAX_STRAYS: usize = 16;

/// Words in a path that say what kind of file it is, rather than what it is for.
#[rustfmt::skip]
const NOISE: &[&str] = &[
    "auto", "azurerm", "backend", "backends", "conf", "config", "configs", "consul", "env",
    "environment", "environments", "envs", "gcs", "hcl", "inputs", "json", "s3", "terraform", "tf",
    "tfbackend", "tfvars", "values", "var", "variables", "vars", "workspaces",
];
const SHARED: &[&str] = &["common", "global", "shared"];
const SAMPLES: &[&str] =
    &["example", "examples", "sample", "samples", "template", "templates", "fixtures", "tests"];

#[derive(Clone)]
pub struct Companion {
    /// From the root's directory.
    pub path: String,
    /// The words that name an environment. None for a file that all environments share.
    pub words: Vec<String>,
    /// The names that it sets.
    pub names: Vec<String>,
}

#[derive(Default)]
pub struct Companions {
    pub backends: Vec<Companion>,
    pub variables: Vec<Companion>,
}

/// `envs/prod/backend.hcl`, `backend-prod.conf` and `prod.s3.tfbackend` all give `prod`.
fn words(path: &str) -> Vec<String> {
    words_keeping(path, &[])
}

/// The words of a name, such as `shared`, that usually mean every environment but here mean one.
pub fn shared_words(name: &str) -> Vec<String> {
    let parts = name.split(['/', '.', '-', '_']).map(str::to_lowercase);
    parts.filter(|word| SHARED.contains(&word.as_str())).collect()
}

/// As [`words`], where the shared words in `kept` name an environment.
pub fn words_keeping(path: &str, kept: &[String]) -> Vec<String> {
    let is_noise = |word: &str| NOISE.contains(&word.to_lowercase().as_str());
    let trim = |mut word: &'_ str| {
        while let Some((_, rest)) = word.split_once(['-', '_']).filter(|it| is_noise(it.0)) {
            word = rest;
        }
        while let Some((rest, _)) = word.rsplit_once(['-', '_']).filter(|it| is_noise(it.1)) {
            word = rest;
        }
        word.to_owned()
    };
    let telling = |word: &String| {
        let lower = word.to_lowercase();
        !word.is_empty() && !is_noise(word) && (!SHARED.contains(&&*lower) || kept.contains(&lower))
    };
    let mut words: Vec<_> = path.split(['/', '.']).map(trim).filter(telling).collect();
    words.dedup();
    words
}

fn is_var_file(name: &str) -> bool {
    name.ends_with(".tfvars") || name.ends_with(".tfvars.json")
}

fn is_sample(path: &str) -> bool {
    path.split(['/', '.', '-', '_']).any(|word| SAMPLES.contains(&word))
}

fn read(sources: &Sources, directory: &RepoPath, path: &str) -> Option<Values> {
    parse_file(sources.parsed, path, &sources.optional_text(directory, path)?).ok()
}

impl Companions {
    pub fn find(sources: &Sources, layout: &Layout, module: &Module) -> Self {
        let mut paths = Vec::new();
        list(sources, layout, &module.directory, "", &mut paths);
        let mut found = Self::default();
        for path in paths {
            let lower = path.to_lowercase();
            let is_backend = lower.ends_with(".tfbackend") || lower.ends_with(".backend");
            let is_variables = is_var_file(&lower);
            let may_be_backend = module.backend.is_some()
                && [".hcl", ".conf", ".config"].iter().any(|ending| lower.ends_with(ending));
            if !(is_backend || is_variables || may_be_backend) || is_sample(&lower) {
                continue;
            }
            let names =
                read(sources, &module.directory, &path).map(|it| Vec::from_iter(it.into_keys()));
            let sets = |test: &dyn Fn(&str) -> bool| names.iter().flatten().any(|name| test(name));
            let says_backend = lower.contains("backend");
            let is_backend = module.backend.as_ref().is_some_and(|backend| {
                let keys = identifying_keys(module.backend_kind().unwrap_or_default());
                let is_open =
                    |key: &str| keys.contains(&key) && backend.block.body.value(key).is_none();
                is_backend
                    || says_backend && sets(&|key| key == "path" || keys.contains(&key))
                    || !is_variables && sets(&is_open)
            });
            // A file that does not parse may set anything.
            let is_variables =
                is_variables && (names.is_none() || sets(&|it| module.variables.contains_key(it)));
            let companion =
                Companion { words: words(&path), path, names: names.unwrap_or_default() };
            if is_backend {
                found.backends.push(companion);
            } else if is_variables {
                found.variables.push(companion);
            }
        }
        found.name_whole_backends(sources, module);
        found
    }

    /// A backend file whose name says nothing is part of every state's settings, unless each
    /// other one replaces all that it says of the address. Then it is a state of its own.
    fn name_whole_backends(&mut self, sources: &Sources, module: &Module) {
        let keys = identifying_keys(module.backend_kind().unwrap_or_default());
        let address_of = |file: &Companion| -> BTreeSet<String> {
            let names = file.names.iter().filter(|it| *it == "path" || keys.contains(&it.as_str()));
            names.cloned().collect()
        };
        let addresses: Vec<_> = self.backends.iter().map(address_of).collect();
        let stated: Vec<_> = addresses.iter().filter(|keys| !keys.is_empty()).collect();
        let has_named = self.backends.iter().any(|file| !file.words.is_empty());
        for (file, own) in self.backends.iter_mut().zip(&addresses) {
            if !file.words.is_empty() || stated.len() < 2 || stated.iter().any(|it| *it != own) {
                continue;
            }
            file.words = words_keeping(&file.path, &shared_words(&file.path));
            // An ignored one is a copy that a script made of another.
            let path = module.directory.join(&file.path).unwrap_or_default();
            if file.words.is_empty() && has_named && <dyn Tree>::has_file(sources, &path) {
                file.words.push(DEFAULT_WORKSPACE.to_owned());
            }
        }
    }
}

fn list(
    sources: &Sources,
    layout: &Layout,
    directory: &RepoPath,
    prefix: &str,
    all: &mut Vec<String>,
) {
    for entry in sources.entries(directory).iter().filter(|entry| !entry.name.starts_with('.')) {
        let path = format!("{prefix}{}", entry.name);
        let below = match entry.kind {
            EntryKind::File => None,
            EntryKind::Directory => Some(directory.child(&entry.name)),
            EntryKind::Symlink => (sources.resolve(directory, &entry.name))
                .and_then(|found| (found.kind == Some(EntryKind::Directory)).then_some(found.path)),
        };
        let Some(below) = below else {
            all.extend((!prefix.is_empty() || !is_automatic(&entry.name)).then_some(path));
            continue;
        };
        // An ignored directory is a build's output, unless its name says otherwise.
        let is_kept = !below.below(sources.files()).is_empty() || words(&entry.name).is_empty();
        let is_near = prefix.matches('/').count() < MAX_DEPTH;
        if is_kept && is_near && !layout.is_configuration(&below) && !is_in_cache(&below) {
            list(sources, layout, &below, &format!("{path}/"), all);
        }
    }
}

/// The var files that lie outside every root and module, by the last word of their name.
pub struct Strays(HashMap<String, Vec<RepoPath>>);

impl Strays {
    pub fn new(sources: &Sources, layout: &Layout) -> Self {
        let mut by_word: HashMap<_, Vec<_>> = HashMap::new();
        for file in sources.files().iter().filter(|file| is_var_file(file.file_name())) {
            let is_owned = file.ancestors().any(|above| layout.is_configuration(&above));
            if !is_owned && !is_sample(file.as_str()) && !is_in_cache(file) {
                let word = words(file.as_str()).pop().unwrap_or_default().to_lowercase();
                by_word.entry(word).or_default().push(file.clone());
            }
        }
        Self(by_word)
    }

    /// Those that bear one of these words and set a variable of the module.
    pub fn named(&self, sources: &Sources, module: &Module, wanted: &[String]) -> Vec<Companion> {
        let files = wanted.iter().filter_map(|word| self.0.get(&word.to_lowercase())).flatten();
        let companion = |file: &RepoPath| {
            let mut above = module.directory.ancestors().enumerate();
            let (up, rest) = above.find_map(|(up, it)| Some((up, file.strip_prefix(&it)?)))?;
            let path = format!("{}{rest}", "../".repeat(up));
            let names = Vec::from_iter(read(sources, &module.directory, &path)?.into_keys());
            let is_used = names.iter().any(|name| module.variables.contains_key(name.as_str()));
            is_used.then(|| Companion { words: words(rest), path, names })
        };
        files.take(MAX_STRAYS).filter_map(companion).collect()
    }
}
