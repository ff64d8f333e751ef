//! The private copy that a program is previewed or checked in.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::fs::symlink;
use std::path::Path;

use heddle_engines::{Files, Job, Scratch};
use heddle_source::EntryKind;

use crate::STATE_DIRECTORY;
use crate::discover::Detail;

/// These keep a program's tools from writing outside the copy.
pub const VARIABLES: [(&str, &str); 3] = [
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("POETRY_VIRTUALENVS_IN_PROJECT", "true"),
    ("PYTHONDONTWRITEBYTECODE", "1"),
];

/// The stack's inputs, and the files that lie directly in its directory.
pub fn inputs(scratch: &mut Scratch, job: &Job, checkout: &Path) -> io::Result<()> {
    let project = &Detail::of(job.stack).project;
    for directory in [&project.directory, &project.config_directory] {
        fs_err::create_dir_all(scratch.mirror(&directory.under(checkout)))?;
    }
    let entries = job.tree.list(&project.directory)?.into_iter();
    for entry in entries.filter(|entry| entry.kind == EntryKind::File) {
        scratch.copy_files(job.tree, &Files::One(project.directory.child(&entry.name)))?;
    }
    job.stack.inputs.iter().try_for_each(|input| scratch.copy_files(job.tree, &input.files))
}

/// Adds what git ignores beside the inputs. Installed packages are too many to copy, so they are
/// linked; build output is copied, as the program may write it again.
pub fn ignored(scratch: &mut Scratch, job: &Job, checkout: &Path) -> io::Result<()> {
    let (tree, Detail { project, directories, .. }) = (job.tree, Detail::of(job.stack));
    let anchors = job.stack.inputs.iter().map(|input| input.files.anchor());
    let directories: BTreeSet<_> = match project.is_yaml() {
        true => directories.iter().cloned().collect(),
        false => anchors.flat_map(|path| path.ancestors().skip(1)).collect(),
    };
    let chooses_uv = project.document.text_at(&["runtime", "options", "toolchain"]) == Some("uv");
    for directory in directories {
        let is_above = project.directory.starts_with(&directory) && directory != project.directory;
        for entry in tree.list(&directory).unwrap_or_default() {
            let path = directory.child(&entry.name);
            let (real, is_ignored) = (path.under(checkout), path.below(tree.files()).is_empty());
            let copy = scratch.mirror(&real);
            let is_internal = [".git", ".terraform", STATE_DIRECTORY].contains(&&*entry.name);
            if !is_ignored || is_internal || copy.symlink_metadata().is_ok() {
                continue;
            }
            let (is_npm, is_python) =
                (entry.name == "node_modules", real.join("pyvenv.cfg").exists());
            let uses_uv = chooses_uv || tree.kind(&directory.child("uv.lock")).is_some();
            if is_python && uses_uv {
                // Pulumi runs `uv sync`, which would point the user's environment at the copy.
            } else if is_npm && !project.main().starts_with(&directory) && !is_above {
                link_each_file(&real, &copy)?;
            } else if is_npm || is_python {
                fs_err::create_dir_all(scratch.mirror(&directory.under(checkout)))?;
                symlink(real, copy)?;
            } else if !is_above && !tree.has_file(&path) {
                scratch.copy_files(tree, &Files::Below(path))?;
            }
        }
    }
    Ok(())
}

/// For packages that may be shipped: an archive takes in a link to a file, not one to a directory.
fn link_each_file(real: &Path, copy: &Path) -> io::Result<()> {
    if !fs_err::symlink_metadata(real)?.is_dir() {
        return symlink(real, copy);
    }
    fs_err::create_dir_all(copy)?;
    fs_err::read_dir(real)?.try_for_each(|entry| {
        let name = entry?.file_name();
        link_each_file(&real.join(&name), &copy.join(&name))
    })
}

/// All that git knows of, for a program that uses a file which discovery could not see.
pub fn everything(scratch: &mut Scratch, job: &Job) -> io::Result<()> {
    for file in job.tree.files() {
        scratch.copy_files(job.tree, &Files::One(file.clone()))?;
    }
    scratch.link_surroundings()
}
