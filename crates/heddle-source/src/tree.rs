use std::borrow::Cow;
use std::io::{self, ErrorKind};

use crate::{Diagnostic, Location, RepoPath};

/// The largest file that is parsed as source.
pub const MAX_TEXT_BYTES: u64 = 64 << 20;
const MAX_LINKS: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum EntryKind {
    File,
    Directory,
    Symlink,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub name: String,
    pub kind: EntryKind,
}

/// A read-only tree of files. These methods take paths that pass through no symbolic link;
/// `resolve` and `read_text` follow links.
pub trait Tree: Send + Sync {
    fn kind(&self, path: &RepoPath) -> Option<EntryKind>;

    /// The entries of a directory, sorted by name. On disk, git-ignored ones are included.
    fn list(&self, directory: &RepoPath) -> io::Result<Vec<Entry>>;

    /// At most `limit` bytes of a file.
    fn read_up_to(&self, file: &RepoPath, limit: u64) -> io::Result<Vec<u8>>;

    fn link_target(&self, link: &RepoPath) -> io::Result<String>;

    fn is_executable(&self, file: &RepoPath) -> bool;

    /// Every file and link that git does not ignore, sorted.
    fn files(&self) -> &[RepoPath];

    /// The same for what lies in submodules, each of which is one path in [`Tree::files`].
    fn submodule_files(&self) -> &[RepoPath] {
        &[]
    }

    /// What a [`Location`] calls this path. A tree that rearranges another gives the name there.
    fn origin(&self, path: &RepoPath) -> String {
        path.to_string()
    }

    /// For a tree made from the working tree, the sorted paths at which the two differ.
    fn differences(&self) -> Option<&[RepoPath]> {
        None
    }
}

/// Where a path leads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resolved {
    pub path: RepoPath,
    /// `None` if nothing is there. Never a link.
    pub kind: Option<EntryKind>,
    /// The links that were followed on the way.
    pub links: Vec<RepoPath>,
}

impl dyn Tree + '_ {
    pub fn read(&self, file: &RepoPath) -> io::Result<Vec<u8>> {
        self.read_up_to(file, u64::MAX)
    }

    /// Whether `path` is one of [`Tree::files`].
    pub fn has_file(&self, path: &RepoPath) -> bool {
        self.files().binary_search(path).is_ok()
    }

    /// Follows `relative` from the link-free directory `from`, as the operating system would.
    /// Fails if it leaves the tree or loops.
    pub fn resolve(&self, from: &RepoPath, relative: &str) -> io::Result<Resolved> {
        let outside = || io::Error::new(ErrorKind::InvalidInput, "it leads outside the repository");
        if relative.starts_with('/') {
            return Err(outside());
        }
        let mut pending: Vec<_> = relative.rsplit('/').map(Cow::Borrowed).collect();
        let (mut path, mut kind, mut links) = (from.clone(), None, Vec::new());
        while let Some(part) = pending.pop() {
            let next = path.join(&part).ok_or_else(outside)?;
            kind = self.kind(&next);
            if kind != Some(EntryKind::Symlink) {
                path = next;
                continue;
            }
            let target = self.link_target(&next)?;
            if target.starts_with('/') {
                return Err(outside());
            }
            if links.len() == MAX_LINKS {
                return Err(io::Error::new(ErrorKind::InvalidInput, "its symbolic links loop"));
            }
            links.push(next);
            pending.extend(target.rsplit('/').map(|part| Cow::Owned(part.to_owned())));
        }
        Ok(Resolved { path, kind, links })
    }

    /// A UTF-8 file without its byte order mark. If the file itself is a link, it is followed.
    pub fn read_text(&self, file: &RepoPath) -> Result<String, Diagnostic> {
        let problem =
            |summary: String| Diagnostic::error(summary).at(Location::new(self.origin(file), 0));
        let mut bytes = self
            .resolve(&file.parent().unwrap_or_default(), file.file_name())
            .and_then(|found| self.read_up_to(&found.path, MAX_TEXT_BYTES + 1))
            .map_err(|error| problem(format!("cannot read {file}: {error}")))?;
        if bytes.len() as u64 > MAX_TEXT_BYTES {
            let summary = format!("{file} is larger than {} MiB", MAX_TEXT_BYTES >> 20);
            return Err(problem(summary).help("Split it into smaller files."));
        }
        if bytes.starts_with("\u{feff}".as_bytes()) {
            bytes.drain(..3);
        }
        String::from_utf8(bytes)
            .map_err(|_| problem(format!("{file} is not UTF-8 text")).help("Save it as UTF-8."))
    }
}

pub(crate) fn not_found() -> io::Error {
    io::Error::new(ErrorKind::NotFound, "no such file or directory")
}
