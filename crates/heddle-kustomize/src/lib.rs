//! kustomize 5.8 over a source tree, with the line that set every field. Knows nothing of Flux.
//!
//! Where kustomize surprises, this crate follows it: the render must be the one that is applied.

mod builder;
mod config;
mod crds;
mod documents;
mod edit;
mod fields;
mod files;
mod finish;
mod generate;
mod hash;
mod label_selector;
mod language;
mod layer;
mod object;
mod order;
mod origin;
mod path;
mod pattern;
mod references;
mod remote;
mod resource;
mod schema;
mod select;
mod shape;
mod table;
mod transform;
mod vars;

use std::collections::BTreeSet;
use std::path::PathBuf;

use heddle_source::{Diagnostic, Location, RepoPath};

pub use builder::{Builder, transform};
pub use language::lenient;
pub use object::{HASH_MASK, MASK, Object, Removal, is_stray_line, masked};

/// The names that make a directory a kustomization.
pub const KUSTOMIZATION_FILES: [&str; 3] =
    ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// Whether kustomize knows that objects of this kind have no namespace. It knows the kinds of
/// Kubernetes 1.21.
pub fn is_cluster_scoped(api_version: &str, kind: &str) -> bool {
    schema::Schema::default().is_cluster_scoped(api_version, kind)
}

/// What differs between the programs that embed kustomize.
#[derive(Clone, Debug)]
pub struct Options {
    /// Whether a kustomization may only read files in or below its own directory.
    pub restrict_to_directory: bool,
    /// Whether objects are sorted by kind and name when there are no `sortOptions`.
    pub sort: bool,
    /// Whether the top file's `openapi` adds to the built-in schema, rather than replacing it.
    pub extend_openapi: bool,
    /// The value of the label that `buildMetadata: [managedByLabel]` adds, if it is known.
    pub managed_by: Option<&'static str>,
    pub remotes: Remotes,
}

impl Options {
    /// As `kustomize build`.
    pub fn cli(remotes: Remotes) -> Self {
        let managed_by = Some("kustomize-v5.8.1");
        Self { restrict_to_directory: true, sort: true, extend_openapi: false, managed_by, remotes }
    }

    /// As a controller that builds a whole artifact.
    pub fn controller(remotes: Remotes) -> Self {
        let managed_by = None;
        Self {
            restrict_to_directory: false,
            sort: false,
            extend_openapi: true,
            managed_by,
            remotes,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Remotes {
    /// A URL is an error.
    Refused,
    /// Git repositories are fetched into `directory`. Offline, only a base that is pinned to a
    /// commit already there is rendered.
    Cached { directory: PathBuf, offline: bool },
}

#[derive(Clone, Debug)]
pub struct Build {
    pub objects: Result<Vec<Object>, Failure>,
    /// Objects that a patch deleted. Each stands at the location of that patch.
    pub deleted: Vec<Object>,
    /// Every file, link and directory that was read or looked for, even if the build failed.
    pub reads: BTreeSet<RepoPath>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// At least one problem.
    Invalid(Vec<Diagnostic>),
    /// The build needs the network, and is offline.
    NotRendered(Diagnostic),
}

impl Failure {
    pub fn diagnostics(&self) -> &[Diagnostic] {
        match self {
            Self::Invalid(problems) => problems,
            Self::NotRendered(reason) => std::slice::from_ref(reason),
        }
    }
}

impl From<Diagnostic> for Failure {
    fn from(problem: Diagnostic) -> Self {
        Self::Invalid(vec![problem])
    }
}

type Result<T, E = Failure> = std::result::Result<T, E>;

fn problem(at: &Location, summary: impl Into<String>, help: impl Into<String>) -> Failure {
    Diagnostic::error(summary).at(at.clone()).help(help).into()
}

/// Runs `task` on every item, and fails with the problems of all of them.
fn try_all<T>(
    items: impl IntoIterator<Item = T>,
    mut task: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let mut problems = Vec::new();
    for item in items {
        match task(item) {
            Ok(()) => {}
            Err(Failure::Invalid(more)) => problems.extend(more),
            Err(not_rendered) if problems.is_empty() => return Err(not_rendered),
            Err(_) => {}
        }
    }
    if problems.is_empty() { Ok(()) } else { Err(Failure::Invalid(problems)) }
}
