//! What Terragrunt leaves in the checkout, and shares there between units.

use std::path::PathBuf;
use std::sync::MutexGuard;

use heddle_source::RepoPath;

use super::Run;
use crate::locked;
use crate::unit::LOCK_FILE;

/// A unit's lock file, which is put back as it was. Terragrunt overwrites it after each `init`.
pub struct LockFile(PathBuf, Option<Vec<u8>>);

impl Drop for LockFile {
    fn drop(&mut self) {
        let _ = match &self.1 {
            content if std::fs::read(&self.0).ok() == *content => Ok(()),
            Some(content) => std::fs::write(&self.0, content),
            None => std::fs::remove_file(&self.0),
        };
    }
}

/// To read a unit that has no `remote_state` block, Terragrunt works in that unit's cache. Only
/// one reader at a time may.
pub struct Visit<'a> {
    pub lock_files: Vec<LockFile>,
    _turn: MutexGuard<'a, ()>,
}

impl Run<'_> {
    pub fn lock_file(&self, unit: &RepoPath) -> LockFile {
        let file = self.place(&unit.child(LOCK_FILE));
        LockFile(file.clone(), std::fs::read(file).ok())
    }

    pub(super) fn visit(&self) -> Option<Visit<'_>> {
        let is_entered = |target: &Option<RepoPath>| {
            let unit = target.as_ref().and_then(|target| self.task.catalog.get(target));
            unit.is_none_or(|unit| !unit.has_remote_state)
        };
        let enters = self.unit().dependencies.iter().any(|it| is_entered(&it.target));
        (enters && !self.in_copy)
            .then(|| Visit { lock_files: Vec::new(), _turn: locked(&self.task.engine.visits) })
    }
}
