use std::borrow::Borrow;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A normalised path inside a tree: relative, `/`-separated, without `.` or `..`.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct RepoPath(Arc<str>);

impl RepoPath {
    pub fn root() -> Self {
        Self::default()
    }

    /// `None` if the path is absolute or leaves the tree.
    pub fn new(path: &str) -> Option<Self> {
        Self::root().join(path)
    }

    /// Joins by text alone, without following links. `None` if `relative` is absolute or the
    /// result leaves the tree.
    pub fn join(&self, relative: &str) -> Option<Self> {
        if relative.starts_with('/') {
            return None;
        }
        let mut joined = String::with_capacity(self.0.len() + relative.len() + 1);
        joined.push_str(&self.0);
        for part in relative.split('/') {
            match part {
                "" | "." => {}
                ".." if joined.is_empty() => return None,
                ".." => joined.truncate(joined.rfind('/').unwrap_or(0)),
                name => {
                    if !joined.is_empty() {
                        joined.push('/');
                    }
                    joined.push_str(name);
                }
            }
        }
        Some(Self(joined.into()))
    }

    /// The entry called `name`, which must be one plain component, in this directory.
    pub fn child(&self, name: &str) -> Self {
        if self.is_root() { Self(name.into()) } else { Self([&*self.0, name].join("/").into()) }
    }

    /// The path as text: empty for the root, which displays as `.`.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn parent(&self) -> Option<Self> {
        let end = self.0.rfind('/').unwrap_or(0);
        (!self.is_root()).then(|| Self(self.0[..end].into()))
    }

    /// This path, then each directory above it, ending with the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), Self::parent)
    }

    pub fn file_name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// What follows `directory`, if this path is that directory or lies in it.
    pub fn strip_prefix(&self, directory: &Self) -> Option<&str> {
        match self.0.strip_prefix(directory.as_str())? {
            rest if rest.is_empty() || directory.is_root() => Some(rest),
            rest => rest.strip_prefix('/'),
        }
    }

    pub fn starts_with(&self, directory: &Self) -> bool {
        self.strip_prefix(directory).is_some()
    }

    /// Where this path is when the tree's root is at `root`.
    pub fn under(&self, root: &Path) -> PathBuf {
        if self.is_root() { root.to_owned() } else { root.join(self.as_str()) }
    }

    /// The part of a sorted list that lies strictly below this directory.
    pub fn below<'a>(&self, sorted: &'a [Self]) -> &'a [Self] {
        if self.is_root() {
            return sorted;
        }
        let prefix = [self.as_str(), "/"].concat();
        let rest = &sorted[sorted.partition_point(|path| path.as_str() < prefix.as_str())..];
        &rest[..rest.partition_point(|path| path.as_str().starts_with(&prefix))]
    }
}

impl Borrow<str> for RepoPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if self.is_root() { "." } else { &self.0 })
    }
}

impl fmt::Debug for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl TryFrom<String> for RepoPath {
    type Error = String;

    fn try_from(path: String) -> Result<Self, String> {
        Self::new(&path).ok_or_else(|| format!("`{path}` is not a path inside the repository"))
    }
}

impl From<RepoPath> for String {
    fn from(path: RepoPath) -> Self {
        path.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(text: &str) -> RepoPath {
        RepoPath::new(text).unwrap()
    }

    #[test]
    fn joining_normalises_and_stays_inside() {
        assert_eq!(path("a/b").join("../c/./d/"), Some(path("a/c/d")));
        assert_eq!(path("a").join(".."), Some(RepoPath::root()));
        assert_eq!(path("a").join("../.."), None);
        assert_eq!(path("a").join("/etc"), None);
    }

    #[test]
    fn a_prefix_is_whole_components() {
        assert!(!path("ab/c").starts_with(&path("a")));
        let sorted = ["a", "a-b/x", "a/x", "a/y/z", "ab"].map(path);
        assert_eq!(path("a").below(&sorted), ["a/x", "a/y/z"].map(path));
    }
}
