//! What Terragrunt leaves in the checkout, and shares there between units.

use std::path::{Path, PathBuf};

use heddle_engines::Slot;
use heddle_source::RepoPath;

use super::Run;
use crate::unit::LOCK_FILE;

/// A unit's lock file, which is put back as it was. Terragrunt overwrites it after each `init`.
pub struct LockFile(PathBuf, Option<Vec<u8>>);

impl LockFile {
    pub fn of(unit: &Path) -> Self {
        let file = unit.join(LOCK_FILE);
        Self(file.clone(), std::fs::read(file).ok())
    }
}

impl Drop for LockFile {
    fn drop(&mut self) {
        let _ = match &self.1 {
            content if std::fs::read(&self.0).ok() == *content => Ok(()),
            Some(content) => std::fs::write(&self.0, content),
            None => std::fs::remove_file(&self.0),
        };
    }
}

impl Run<'_> {
    /// To read a unit that has no `remote_state` block, Terragrunt works in that unit's cache.
    pub(super) fn visits(&self) -> bool {
        let is_entered = |target: &Option<RepoPath>| {
            let unit = target.as_ref().and_then(|target| self.task.catalog.get(target));
            unit.is_none_or(|unit| !unit.has_remote_state)
        };
        !self.in_copy && self.unit().dependencies.iter().any(|it| is_entered(&it.target))
    }

    /// Only one Terragrunt at a time may visit. Its units may need this job's slot to get on.
    pub(super) fn wait_to_visit(&self) -> Slot {
        let wait = || self.task.engine.visits.take();
        self.task.job.seat.map_or_else(wait, |seat| seat.idle(wait))
    }
}
