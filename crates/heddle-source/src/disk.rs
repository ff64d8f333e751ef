use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::git::Git;
use crate::{Entry, EntryKind, RepoPath, Tree};

/// A directory on disk. Its errors name no path: callers add the repository's own.
pub struct DiskTree {
    root: PathBuf,
    files: OnceLock<Vec<RepoPath>>,
    submodules: Vec<RepoPath>,
    submodule_files: OnceLock<Vec<RepoPath>>,
}

impl DiskTree {
    /// Lists files, when first asked, by walking `root` and honouring `.gitignore`.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        let (files, submodules, submodule_files) = Default::default();
        Self { root: root.into(), files, submodules, submodule_files }
    }

    pub(crate) fn with_files(
        root: PathBuf,
        files: Vec<RepoPath>,
        submodules: Vec<RepoPath>,
    ) -> Self {
        Self { root, files: files.into(), submodules, submodule_files: OnceLock::new() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    fn files_in(&self, submodule: &RepoPath) -> Vec<RepoPath> {
        let root = submodule.under(&self.root);
        let listed = root.join(".git").exists().then(|| Git::at(&root).working_tree().ok());
        let inner = listed.flatten().map_or_else(|| Self::new(root), |(tree, _)| tree);
        let files = inner.files().iter().chain(inner.submodule_files());
        files.filter_map(|file| submodule.join(file.as_str())).collect()
    }

    fn walk(&self) -> Vec<RepoPath> {
        let mut files: Vec<_> = ignore::WalkBuilder::new(&self.root)
            .standard_filters(false)
            .git_ignore(true)
            .require_git(false)
            .filter_entry(|entry| entry.file_name() != ".git")
            .build()
            .flatten()
            .filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()))
            .filter_map(|entry| {
                RepoPath::new(entry.path().strip_prefix(&self.root).ok()?.to_str()?)
            })
            .collect();
        files.sort();
        files
    }
}

/// Sockets, pipes and devices are not part of a tree: reading one could block for ever.
fn kind_of(file_type: fs::FileType) -> Option<EntryKind> {
    if file_type.is_symlink() {
        Some(EntryKind::Symlink)
    } else if file_type.is_dir() {
        Some(EntryKind::Directory)
    } else {
        file_type.is_file().then_some(EntryKind::File)
    }
}

impl Tree for DiskTree {
    fn kind(&self, path: &RepoPath) -> Option<EntryKind> {
        kind_of(fs::symlink_metadata(path.under(&self.root)).ok()?.file_type())
    }

    fn list(&self, directory: &RepoPath) -> io::Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(directory.under(&self.root))? {
            let entry = entry?;
            if let (Some(kind), Ok(name)) =
                (kind_of(entry.file_type()?), entry.file_name().into_string())
            {
                entries.push(Entry { name, kind });
            }
        }
        entries.sort();
        Ok(entries)
    }

    fn read_up_to(&self, file: &RepoPath, limit: u64) -> io::Result<Vec<u8>> {
        let file = fs::File::open(file.under(&self.root))?;
        let mut bytes = Vec::with_capacity(file.metadata()?.len().min(limit) as usize + 1);
        file.take(limit).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn link_target(&self, link: &RepoPath) -> io::Result<String> {
        let target = fs::read_link(link.under(&self.root))?;
        // An absolute link back into the tree is still part of the tree.
        Ok(match target.strip_prefix(&self.root) {
            Ok(inside) => {
                let up = "../".repeat(link.as_str().matches('/').count());
                format!("{up}{}", inside.display())
            }
            Err(_) => target.display().to_string(),
        })
    }

    fn is_executable(&self, file: &RepoPath) -> bool {
        fs::metadata(file.under(&self.root))
            .is_ok_and(|meta| meta.permissions().mode() & 0o100 != 0)
    }

    fn files(&self) -> &[RepoPath] {
        self.files.get_or_init(|| self.walk())
    }

    fn submodule_files(&self) -> &[RepoPath] {
        self.submodule_files.get_or_init(|| {
            let mut files: Vec<_> =
                self.submodules.iter().flat_map(|it| self.files_in(it)).collect();
            files.sort();
            files
        })
    }

    fn origin(&self, path: &RepoPath) -> String {
        if self.root.parent().is_none() { format!("/{path}") } else { path.to_string() }
    }
}
