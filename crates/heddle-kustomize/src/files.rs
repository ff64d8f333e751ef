//! Finding and reading the files that a kustomization names.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use heddle_source::{Diagnostic, EntryKind, Location, MAX_TEXT_BYTES, RepoPath, Resolved, Tree};
use heddle_yaml::Node;

use crate::documents::Text;
use crate::layer::Run;
use crate::remote;
use crate::shape::Settings;
use crate::{KUSTOMIZATION_FILES, Result, problem};

/// A path in the repository, or in a remote base.
#[derive(Clone)]
pub struct Place {
    tree: Arc<dyn Tree>,
    /// The name of the repository and revision, if it is remote.
    remote: Option<Arc<str>>,
    pub path: RepoPath,
}

impl Place {
    pub fn root(tree: Arc<dyn Tree>, remote: Option<Arc<str>>) -> Self {
        Self { tree, remote, path: RepoPath::root() }
    }

    fn at(&self, path: RepoPath) -> Self {
        Self { path, ..self.clone() }
    }

    pub fn is_within(&self, directory: &Self) -> bool {
        self.path.starts_with(&directory.path) && self.remote == directory.remote
    }

    /// How locations and messages name it.
    pub fn name(&self) -> String {
        match &self.remote {
            Some(repository) => format!("{repository}//{}", self.path),
            None => self.tree.origin(&self.path),
        }
    }
}

impl PartialEq for Place {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path && self.remote == other.remote
    }
}

impl Eq for Place {}

impl Hash for Place {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.path, &self.remote).hash(state);
    }
}

/// What an entry of `resources` or `components` turns out to be.
pub enum Found {
    Directory(Place),
    File(Place),
    Download(Text),
}

impl Run<'_> {
    fn resolve(&mut self, from: &Place, relative: &str) -> std::io::Result<Resolved> {
        let resolved = from.tree.resolve(&from.path, relative);
        if from.remote.is_none() {
            match &resolved {
                Ok(found) => self.reads.extend(found.links.iter().chain([&found.path]).cloned()),
                Err(_) => self.reads.extend(from.path.join(relative).iter().flat_map(|path| {
                    path.ancestors().take_while(|above| !from.path.starts_with(above))
                })),
            }
        }
        resolved
    }

    /// The file or directory that `relative`, written at `at`, names.
    pub fn locate(&mut self, from: &Place, relative: &str, at: &Location) -> Result<Found> {
        if relative.is_empty() {
            return Err(problem(at, "this path is empty", "Remove the entry."));
        }
        let found = self.resolve(from, relative).map_err(|error| {
            problem(
                at,
                format!("cannot read {relative}: {error}"),
                "Use a relative path inside the repository.",
            )
        })?;
        let place = from.at(found.path);
        match found.kind {
            Some(EntryKind::Directory) => Ok(Found::Directory(place)),
            Some(_) => self.check_reach(from, &place, at).map(|()| Found::File(place)),
            None => {
                let siblings = place.tree.list(&place.path.parent().unwrap_or_default());
                let names = siblings.iter().flatten().map(|entry| entry.name.as_str());
                let help = heddle_source::did_you_mean(place.path.file_name(), names);
                let help = help.unwrap_or_else(|| "Create it, or remove this entry.".into());
                Err(problem(at, format!("{} does not exist", place.name()), help))
            }
        }
    }

    fn check_reach(&self, directory: &Place, file: &Place, at: &Location) -> Result<()> {
        let is_restricted =
            self.builder.options.restrict_to_directory || directory.remote.is_some();
        if !is_restricted || file.is_within(directory) {
            return Ok(());
        }
        Err(Diagnostic::error(format!("{} is outside {}", file.name(), directory.name()))
            .at(at.clone())
            .detail("kustomize reads only files in or below the directory of the kustomization.")
            .help("Move the file, or give its directory a kustomization and list that.")
            .into())
    }

    /// Like [`Run::locate`], for an entry that may be a URL.
    pub fn find(&mut self, from: &Place, entry: &Node) -> Result<Found> {
        let (text, at) = (entry.raw(), &entry.location);
        let base = remote::Base::parse(text);
        let is_local = |run: &mut Self| {
            run.resolve(from, text).is_ok_and(|found| found.kind == Some(EntryKind::File))
        };
        if remote::is_download(text) {
            match self.text(from, entry) {
                Ok(text) if base.is_none() || text.objects().is_ok() => {
                    return Ok(Found::Download(text));
                }
                Ok(text) if remote::names_a_file(entry.raw()) => return Ok(Found::Download(text)),
                Err(failure) if base.is_none() || remote::names_a_file(text) => {
                    return Err(failure);
                }
                _ => {}
            }
        }
        let Some(base) = base.filter(|_| !is_local(self)) else {
            return self.locate(from, text, at);
        };
        let root = self.builder.fetcher.checkout(&base, at)?;
        match self.locate(&root, &format!("./{}", base.path), at)? {
            Found::File(file) => {
                let help = "In a git repository, name a directory that has a kustomization.";
                Err(problem(at, format!("{} is a file", file.name()), help))
            }
            directory => Ok(directory),
        }
    }

    pub fn read(&self, file: &Place, at: &Location) -> Result<Vec<u8>> {
        match file.tree.read_up_to(&file.path, MAX_TEXT_BYTES + 1) {
            Ok(bytes) if bytes.len() as u64 <= MAX_TEXT_BYTES => Ok(bytes),
            Ok(_) => {
                let summary =
                    format!("{} is larger than {} MiB", file.name(), MAX_TEXT_BYTES >> 20);
                Err(problem(at, summary, "Split it into smaller files."))
            }
            Err(error) => Err(problem(at, format!("cannot read {}: {error}", file.name()), "")),
        }
    }

    pub fn read_text(&self, file: &Place, at: &Location) -> Result<Text> {
        decode(self.read(file, at)?, &file.name())
    }

    /// The contents and the name of the file or URL `relative`.
    pub fn bytes(
        &mut self,
        from: &Place,
        relative: &str,
        at: &Location,
    ) -> Result<(Vec<u8>, String)> {
        if remote::is_http(relative) {
            return Ok((self.builder.fetcher.download(relative, at)?, remote::shown(relative)));
        }
        match self.locate(from, relative, at)? {
            Found::File(file) => Ok((self.read(&file, at)?, file.name())),
            _ => Err(problem(at, format!("{relative} is a directory"), "Name a file here.")),
        }
    }

    pub fn text(&mut self, from: &Place, entry: &Node) -> Result<Text> {
        let (bytes, name) = self.bytes(from, entry.raw(), &entry.location)?;
        decode(bytes, &name)
    }

    /// The name of the kustomization file in `directory`, and where it leads.
    pub fn kustomization_file(
        &mut self,
        directory: &Place,
    ) -> Result<Option<(&'static str, Place)>> {
        let mut found = None;
        for name in KUSTOMIZATION_FILES {
            let resolved = self.resolve(directory, name).ok();
            let Some(file) = resolved.filter(|file| file.kind == Some(EntryKind::File)) else {
                continue;
            };
            let file = directory.at(file.path);
            let at = Location::new(file.name(), 0);
            self.check_reach(directory, &file, &at)?;
            if found.replace((name, file)).is_some() {
                let summary = format!("{} has more than one kustomization file", directory.name());
                return Err(problem(&at, summary, "Keep one of them."));
            }
        }
        Ok(found)
    }
}

fn decode(mut bytes: Vec<u8>, name: &str) -> Result<Text> {
    if bytes.starts_with("\u{feff}".as_bytes()) {
        bytes.drain(..3);
    }
    match String::from_utf8(bytes) {
        Ok(content) => Ok(Text::of_file(content, name)),
        Err(_) => Err(problem(
            &Location::new(name, 0),
            format!("{name} is not UTF-8 text"),
            "Save it as UTF-8.",
        )),
    }
}
