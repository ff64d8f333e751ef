//! The private copy that Terragrunt runs in.

use std::io;

use heddle_engines::Files;
use heddle_source::RepoPath;

use super::Run;

/// What a version manager looks for, to choose the `terragrunt` that its shim starts.
const PIN_FILES: [&str; 4] = [".terragrunt-version", ".tool-versions", "mise.toml", ".mise.toml"];

pub(super) fn pin_files(unit: &RepoPath) -> impl Iterator<Item = RepoPath> {
    unit.ancestors().flat_map(|above| PIN_FILES.map(|it| above.child(it)))
}

impl Run<'_> {
    pub(super) fn copy(&mut self, is_wide: bool) -> io::Result<()> {
        let (job, unit) = (self.task.job, self.task.unit.clone());
        let (tree, top) = (job.tree, RepoPath::root());
        let module = unit.source.as_ref().map(|source| &source.module);
        let directories = [unit.home()].into_iter().chain(module).chain(&unit.root.modules);
        for directory in directories.chain(is_wide.then_some(&top)) {
            self.scratch.copy_directory(tree, directory)?;
        }
        let pins = pin_files(unit.path());
        for files in job.stack.inputs.iter().map(|it| it.files.clone()).chain(pins.map(Files::One))
        {
            self.scratch.copy_files(tree, &files)?;
        }
        if is_wide {
            self.scratch.link_surroundings()?;
        }
        // `get_repo_root` asks git.
        self.scratch.point_at_git()
    }
}
