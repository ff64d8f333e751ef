use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use crate::tree::not_found;
use crate::{Entry, EntryKind, ListedTree, RepoPath, Tree};

/// The working tree with a change undone. Only changed files come from git, so it is as quick
/// as the disk, and git-ignored files look the same on both sides of the change.
pub struct BaseTree {
    head: Arc<dyn Tree>,
    /// The changed files as they were.
    before: ListedTree,
    changed: Vec<RepoPath>,
    files: Vec<RepoPath>,
}

impl BaseTree {
    /// `changed` lists every path added, edited or deleted; `before` holds those that existed.
    pub fn new(head: Arc<dyn Tree>, before: ListedTree, mut changed: Vec<RepoPath>) -> Self {
        changed.sort();
        changed.dedup();
        let kept = head.files().iter().filter(|path| changed.binary_search(path).is_err());
        let mut files: Vec<_> = kept.chain(before.files()).cloned().collect();
        files.sort();
        Self { head, before, changed, files }
    }

    /// Every path that differs between the two sides, sorted. A submodule is one path.
    pub fn changed(&self) -> &[RepoPath] {
        &self.changed
    }

    /// Those of the changed paths that are, or were, submodules.
    pub fn changed_submodules(&self) -> Vec<&RepoPath> {
        let is_one = |path: &&RepoPath| match self.head.kind(path) {
            Some(kind) => kind == EntryKind::Directory,
            None => self.before.kind(path).is_none(),
        };
        self.changed.iter().filter(is_one).collect()
    }

    fn side(&self, path: &RepoPath) -> &dyn Tree {
        if self.changed.binary_search(path).is_ok() { &self.before } else { &*self.head }
    }
}

impl Tree for BaseTree {
    fn kind(&self, path: &RepoPath) -> Option<EntryKind> {
        self.before.kind(path).or_else(|| match self.head.kind(path)? {
            EntryKind::Directory => {
                let is_new =
                    !path.below(&self.changed).is_empty() && path.below(&self.files).is_empty();
                (!is_new).then_some(EntryKind::Directory)
            }
            kind => self.changed.binary_search(path).is_err().then_some(kind),
        })
    }

    fn list(&self, directory: &RepoPath) -> io::Result<Vec<Entry>> {
        if directory.below(&self.changed).is_empty() {
            return self.head.list(directory);
        }
        if self.kind(directory) != Some(EntryKind::Directory) {
            return Err(not_found());
        }
        let sides = [self.head.list(directory), self.before.list(directory)];
        let entries: BTreeMap<_, _> = (sides.into_iter().flatten().flatten())
            .filter_map(|entry| {
                Some((entry.name.clone(), self.kind(&directory.child(&entry.name))?))
            })
            .collect();
        Ok(entries.into_iter().map(|(name, kind)| Entry { name, kind }).collect())
    }

    fn read_up_to(&self, file: &RepoPath, limit: u64) -> io::Result<Vec<u8>> {
        self.side(file).read_up_to(file, limit)
    }

    fn link_target(&self, link: &RepoPath) -> io::Result<String> {
        self.side(link).link_target(link)
    }

    fn is_executable(&self, file: &RepoPath) -> bool {
        self.side(file).is_executable(file)
    }

    fn files(&self) -> &[RepoPath] {
        &self.files
    }

    fn submodule_files(&self) -> &[RepoPath] {
        self.head.submodule_files()
    }

    fn differences(&self) -> Option<&[RepoPath]> {
        Some(&self.changed)
    }
}
