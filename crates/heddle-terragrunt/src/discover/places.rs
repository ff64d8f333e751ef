//! Paths as Terragrunt sees them, once every stack file has copied its units into place.

use std::collections::BTreeMap;

use heddle_hcl::{Val, clean_path};
use heddle_roots::{Survey, edit_shapes};
use heddle_source::{RepoPath, Resolved};

use super::config::Findings;
use crate::unit::Origin;

/// A directory that a stack file generates.
pub struct Mount {
    pub origin: Origin,
    pub values: Val,
    /// Those of the stack files that lead to it.
    pub findings: Findings,
}

pub struct Places<'a> {
    survey: &'a Survey<'a>,
    pub mounts: BTreeMap<RepoPath, Mount>,
}

impl<'a> Places<'a> {
    pub fn new(survey: &'a Survey<'a>) -> Self {
        Self { survey, mounts: BTreeMap::new() }
    }

    pub fn spell(&self, path: &RepoPath) -> String {
        clean_path(&path.under(self.survey.sources.checkout).to_string_lossy())
    }

    /// Where `path` leads by its text alone, if that is in the repository.
    pub fn find(&self, from: &RepoPath, path: &str) -> Option<RepoPath> {
        if !path.starts_with('/') {
            return from.join(path);
        }
        let path = std::path::PathBuf::from(clean_path(path));
        RepoPath::new(path.strip_prefix(self.survey.sources.checkout).ok()?.to_str()?)
    }

    /// The file in git that stands behind a generated one.
    pub fn written_at(&self, path: &RepoPath) -> RepoPath {
        let in_template = |above: RepoPath| {
            let template = self.mounts.get(&above)?.origin.template.as_ref()?;
            template.join(path.strip_prefix(&above).unwrap_or_default())
        };
        let found = (!self.mounts.is_empty()).then(|| path.ancestors().find_map(in_template));
        found.flatten().unwrap_or_else(|| path.clone())
    }

    pub fn resolve(&self, path: &RepoPath) -> Option<Resolved> {
        self.survey.sources.resolve(&RepoPath::root(), &self.written_at(path).to_string())
    }

    pub fn exists(&self, path: &RepoPath) -> bool {
        self.resolve(path).is_some_and(|found| found.kind.is_some())
    }

    /// As the absolute path of what is in git. One with an unknown start stays as it is.
    pub fn absolute(&self, from: &RepoPath, path: &Val) -> Val {
        edit_shapes(path, |text| match self.find(from, text) {
            Some(found) if !text.starts_with('\0') => self.spell(&self.written_at(&found)),
            _ => text.to_owned(),
        })
    }

    pub fn values(&self, directory: &RepoPath) -> Option<&Val> {
        self.mounts.get(directory).map(|mount| &mount.values)
    }
}

/// The path from one directory to another.
pub fn relative(from: &RepoPath, to: &RepoPath) -> String {
    let up = from.ancestors().take_while(|above| !to.starts_with(above)).count();
    let shared = from.ancestors().nth(up).unwrap_or_default();
    clean_path(&format!("{}{}", "../".repeat(up), to.strip_prefix(&shared).unwrap_or_default()))
}
