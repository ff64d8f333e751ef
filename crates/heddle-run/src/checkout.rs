use std::path::{Path, PathBuf};
use std::sync::Arc;

use heddle_engines::config;
use heddle_source::git::Git;
use heddle_source::{BaseTree, Diagnostic, DiskTree, RepoPath};

/// The user's working tree.
pub struct Checkout {
    pub tree: Arc<DiskTree>,
    /// Where the command was typed.
    directory: PathBuf,
    git: Option<Git>,
    untracked: Vec<RepoPath>,
    /// The branch that a pull request is to be merged into.
    target_branch: Option<String>,
}

impl Checkout {
    /// The git repository around `directory`; without one, the nearest directory that has a
    /// `heddle.toml`, or else `directory` itself.
    pub fn around(directory: &Path, target_branch: Option<String>) -> Result<Self, Diagnostic> {
        let directory = directory.canonicalize()?;
        let git = Git::containing(&directory)?;
        let (tree, untracked) = match &git {
            Some(git) => git.working_tree()?,
            None => {
                let configured = directory.ancestors().find(|it| it.join(config::FILE).is_file());
                (DiskTree::new(configured.unwrap_or(&directory)), Vec::new())
            }
        };
        Ok(Self { tree: Arc::new(tree), directory, git, untracked, target_branch })
    }

    pub fn root(&self) -> &Path {
        self.tree.root()
    }

    /// A path as the user typed it, if it lies in the repository. It need not exist.
    pub fn locate(&self, typed: &str) -> Option<RepoPath> {
        let path = self.directory.join(typed);
        let real = path.canonicalize().unwrap_or(path);
        RepoPath::new(real.strip_prefix(self.root()).ok()?.to_str()?)
    }

    /// The tree at the merge base with `base`, or with the target or default branch.
    pub(crate) fn base(&self, base: Option<&str>) -> Result<BaseTree, Diagnostic> {
        let git = self.git.as_ref().ok_or_else(|| {
            Diagnostic::error("this is not a git repository, so heddle cannot tell what changed")
                .help("Name the stacks, or pass `--all`.")
        })?;
        let commit = git.merge_base(base, self.target_branch.as_deref())?;
        git.base_tree(&commit, self.tree.clone(), &self.untracked)
    }
}
