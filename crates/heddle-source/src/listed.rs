use std::io;
use std::sync::Arc;

use crate::git::Blobs;
use crate::tree::not_found;
use crate::{Entry, EntryKind, RepoPath, Tree};

pub(crate) enum Content {
    Bytes(Vec<u8>),
    Blob(Arc<Blobs>, String),
}

pub(crate) struct Leaf {
    pub kind: EntryKind,
    pub executable: bool,
    pub content: Content,
}

/// A tree given as a list of files: in memory, or of a git revision.
#[derive(Default)]
pub struct ListedTree {
    paths: Vec<RepoPath>,
    leaves: Vec<Leaf>,
}

impl ListedTree {
    /// A tree in memory. A path written `link -> target` is a symbolic link. Paths that leave
    /// the tree are dropped.
    pub fn from_files<P: AsRef<str>, B: Into<Vec<u8>>>(
        files: impl IntoIterator<Item = (P, B)>,
    ) -> Self {
        Self::from_leaves(files.into_iter().filter_map(|(path, bytes)| {
            let (path, kind, bytes) = match path.as_ref().split_once(" -> ") {
                Some((link, target)) => (link, EntryKind::Symlink, target.into()),
                None => (path.as_ref(), EntryKind::File, bytes.into()),
            };
            let leaf = Leaf { kind, executable: false, content: Content::Bytes(bytes) };
            Some((RepoPath::new(path)?, leaf))
        }))
    }

    pub(crate) fn from_leaves(leaves: impl Iterator<Item = (RepoPath, Leaf)>) -> Self {
        let sorted: std::collections::BTreeMap<_, _> = leaves.collect();
        let (paths, leaves) = sorted.into_iter().unzip();
        Self { paths, leaves }
    }

    fn leaf(&self, path: &RepoPath) -> Option<&Leaf> {
        self.paths.binary_search(path).ok().map(|index| &self.leaves[index])
    }
}

impl Tree for ListedTree {
    fn kind(&self, path: &RepoPath) -> Option<EntryKind> {
        let is_directory = || path.is_root() || !path.below(&self.paths).is_empty();
        self.leaf(path)
            .map(|leaf| leaf.kind)
            .or_else(|| is_directory().then_some(EntryKind::Directory))
    }

    fn list(&self, directory: &RepoPath) -> io::Result<Vec<Entry>> {
        if self.kind(directory) != Some(EntryKind::Directory) {
            return Err(not_found());
        }
        let mut entries = Vec::new();
        let mut rest = directory.below(&self.paths);
        while let Some(path) = rest.first() {
            let relative = path.strip_prefix(directory).unwrap_or_default();
            let (name, kind, count) = match relative.split_once('/') {
                Some((name, _)) => {
                    (name, EntryKind::Directory, directory.child(name).below(rest).len())
                }
                None => (relative, self.kind(path).unwrap_or(EntryKind::File), 1),
            };
            entries.push(Entry { name: name.to_owned(), kind });
            rest = &rest[count..];
        }
        entries.sort();
        Ok(entries)
    }

    fn read_up_to(&self, file: &RepoPath, limit: u64) -> io::Result<Vec<u8>> {
        match &self.leaf(file).ok_or_else(not_found)?.content {
            Content::Bytes(bytes) => Ok(bytes[..limit.min(bytes.len() as u64) as usize].to_vec()),
            Content::Blob(blobs, id) => blobs.read(id, limit),
        }
    }

    fn link_target(&self, link: &RepoPath) -> io::Result<String> {
        Ok(String::from_utf8_lossy(&self.read_up_to(link, 4096)?).into_owned())
    }

    fn is_executable(&self, file: &RepoPath) -> bool {
        self.leaf(file).is_some_and(|leaf| leaf.executable)
    }

    fn files(&self) -> &[RepoPath] {
        &self.paths
    }
}
