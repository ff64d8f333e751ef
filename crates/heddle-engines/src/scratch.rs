//! The private directory of one job, and in it the copy that a preview runs on.
//!
//! The copy repeats the checkout's absolute path below a prefix, so relative paths lead to the
//! same places, and taking the prefix off any path gives the real one.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use fs_err as fs;
use heddle_model::Value;
use heddle_source::{EntryKind, RepoPath, Tree};

use crate::Files;

const NEVER_COPIED: [&str; 3] = [".git", ".terraform", ".terragrunt-cache"];

/// Removed when dropped. It holds plans and states, so only its owner can enter it.
pub struct Scratch {
    _guard: tempfile::TempDir,
    top: PathBuf,
    prefix: String,
    checkout: PathBuf,
    copied: BTreeSet<RepoPath>,
}

impl Scratch {
    pub fn new(checkout: &Path) -> io::Result<Self> {
        let private = std::fs::Permissions::from_mode(0o700);
        let guard = tempfile::Builder::new().prefix("heddle-").permissions(private).tempdir()?;
        let top = guard.path().canonicalize()?;
        let prefix = top.join("copy").to_string_lossy().into_owned();
        Ok(Self {
            _guard: guard,
            top,
            prefix,
            checkout: checkout.to_owned(),
            copied: BTreeSet::new(),
        })
    }

    /// A place for a file of heddle's own.
    pub fn private(&self, name: &str) -> PathBuf {
        self.top.join(name)
    }

    /// Where the copy has the absolute path `real`.
    pub fn mirror(&self, real: &Path) -> PathBuf {
        PathBuf::from(format!("{}{}", self.prefix, real.display()))
    }

    pub fn real_text(&self, text: &str) -> String {
        text.replace(&self.prefix, "")
    }

    pub fn to_real(&self, value: &mut Value) {
        replace_path(value, &self.prefix, "");
    }

    /// A state as it would be had it been applied from the copy. Otherwise each
    /// `abspath(path.module)` would look like a change.
    pub fn relocated(&self, state: &str) -> String {
        let checkout = self.checkout.to_string_lossy();
        replace_in_text(state, &checkout, &format!("{}{checkout}", self.prefix))
    }

    /// Writes a file in the scratch directory, never through a link that leads out of it.
    pub fn write(&self, file: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
        self.make_room(file)?;
        fs::write(file, content)
    }

    fn make_room(&self, path: &Path) -> io::Result<()> {
        let directory = path.parent().unwrap_or(path);
        let existing = directory.ancestors().find_map(|above| above.canonicalize().ok());
        if !existing.is_some_and(|existing| existing.starts_with(&self.top)) {
            let real = self.real_text(&path.to_string_lossy());
            return Err(io::Error::other(format!("{real} lies outside the repository")));
        }
        let _ = std::fs::remove_file(path);
        fs::create_dir_all(directory)
    }

    /// Copies a state file, which may lie outside the checkout. Says whether that was new.
    pub fn copy_state(&self, real: &Path) -> io::Result<bool> {
        let copy = self.mirror(real);
        let Ok(state) = fs::read_to_string(real) else { return Ok(false) };
        let was_there = copy.exists();
        if !was_there || copy.canonicalize()?.starts_with(&self.top) {
            self.write(&copy, self.relocated(&state))?;
        }
        Ok(!was_there)
    }

    /// Copies the matching files, git-ignored ones too.
    pub fn copy_files(&mut self, tree: &dyn Tree, files: &Files) -> io::Result<()> {
        match files {
            Files::One(path) | Files::Below(path) => self.copy(tree, path, &|_, _| true),
            Files::In(..) => self.copy(tree, &files.anchor(), &|path, _| files.contains(path)),
            Files::Matching(_) => self.copy(tree, &files.anchor(), &|path, kind| {
                kind != EntryKind::File || files.contains(path)
            }),
        }
    }

    /// Copies a directory, leaving out the directories in it that git ignores.
    pub fn copy_directory(&mut self, tree: &dyn Tree, directory: &RepoPath) -> io::Result<()> {
        fs::create_dir_all(self.mirror(&directory.under(&self.checkout)))?;
        self.copy(tree, directory, &|path, kind| {
            kind != EntryKind::Directory || !path.below(tree.files()).is_empty()
        })
    }

    /// Links to all that lies beside the checkout and beside each directory above it.
    pub fn link_surroundings(&self) -> io::Result<()> {
        for directory in self.checkout.ancestors().skip(1) {
            for entry in std::fs::read_dir(directory).into_iter().flatten().flatten() {
                let link = self.mirror(&entry.path());
                if link.symlink_metadata().is_err() {
                    symlink(entry.path(), link)?;
                }
            }
        }
        Ok(())
    }

    fn copy(
        &mut self,
        tree: &dyn Tree,
        start: &RepoPath,
        wanted: &dyn Fn(&RepoPath, EntryKind) -> bool,
    ) -> io::Result<()> {
        let mut pending = Vec::from_iter(tree.kind(start).map(|kind| (start.clone(), kind)));
        while let Some((path, kind)) = pending.pop() {
            let real = path.under(&self.checkout);
            let copy = self.mirror(&real);
            let named = |error: io::Error| {
                io::Error::new(error.kind(), format!("cannot copy {path}: {error}"))
            };
            match kind {
                EntryKind::Directory => {
                    let entries = tree.list(&path).map_err(named)?.into_iter();
                    let entries = entries.filter(|entry| !NEVER_COPIED.contains(&&*entry.name));
                    let entries = entries.map(|entry| (path.child(&entry.name), entry.kind));
                    pending.extend(entries.filter(|(path, kind)| wanted(path, *kind)));
                    fs::create_dir_all(&copy)?;
                }
                _ if !self.copied.insert(path.clone()) => {}
                EntryKind::File => {
                    self.write(&copy, tree.read(&path).map_err(named)?)?;
                    if tree.is_executable(&path) {
                        fs::set_permissions(&copy, std::fs::Permissions::from_mode(0o700))?;
                    }
                }
                EntryKind::Symlink => {
                    self.make_room(&copy)?;
                    match tree.resolve(&path.parent().unwrap_or_default(), path.file_name()) {
                        Ok(found) => {
                            symlink(self.mirror(&found.path.under(&self.checkout)), &copy)?;
                            self.copy(tree, &found.path, &|_, _| true)?;
                        }
                        Err(_) => symlink(&real, &copy)?,
                    }
                }
            }
        }
        Ok(())
    }
}

/// Replaces the directory `from` wherever it starts a path in `value`.
pub fn replace_path(value: &mut Value, from: &str, to: &str) {
    match value {
        Value::String(text) if text.contains(from) => *text = replace_in_text(text, from, to),
        _ => value.parts_mut().into_iter().for_each(|part| replace_path(part, from, to)),
    }
}

fn replace_in_text(text: &str, from: &str, to: &str) -> String {
    let is_name = |character: char| character.is_alphanumeric() || "-_.".contains(character);
    let (mut replaced, mut end) = (String::new(), 0);
    for (start, _) in text.match_indices(from) {
        if !text[..start].ends_with(is_name) && !text[start + from.len()..].starts_with(is_name) {
            replaced += &text[end..start];
            replaced += to;
            end = start + from.len();
        }
    }
    replaced + &text[end..]
}
