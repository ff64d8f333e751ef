//! What goes into a render, and what comes out.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use heddle_source::{Location, RepoPath};

use super::{Controller, Unbuilt};
use crate::artifact::Artifact;
use crate::object::{Object, ObjectId};
use crate::source::clamped;
use crate::substitute::Variables;

/// All that a render depends on.
pub struct Recipe {
    pub definition: Arc<Object>,
    pub artifact: Result<Arc<Artifact>, Unbuilt>,
    pub variables: Variables,
    pub controller: Controller,
    /// The definition is a guess, as the real one is made outside the repository.
    pub is_inferred: bool,
}

impl Recipe {
    pub fn path(&self) -> RepoPath {
        clamped(self.definition.spec_text(&["path"]).unwrap_or_default())
    }

    pub fn path_location(&self) -> Location {
        self.definition.spec(&["path"]).unwrap_or(&self.definition.node).location.clone()
    }

    pub fn is_same_but_for_files(&self, other: &Self) -> bool {
        let (a, b) = (&self.definition, &other.definition);
        (Arc::ptr_eq(a, b)
            || a.node.same_value(&b.node)
                && a.node.location == b.node.location
                && a.marks.unread() == b.marks.unread())
            && (&self.variables, self.controller, self.is_inferred)
                == (&other.variables, other.controller, other.is_inferred)
    }
}

impl PartialEq for Recipe {
    fn eq(&self, other: &Self) -> bool {
        self.is_same_but_for_files(other)
            && self.artifact.as_ref().map(Arc::as_ptr) == other.artifact.as_ref().map(Arc::as_ptr)
    }
}

/// What a build learns beside its objects.
#[derive(Default)]
pub struct Trace {
    /// The objects that a patch deleted, and the patch.
    pub deleted: HashMap<ObjectId, Location>,
    /// The files of the repository that it read.
    pub files: BTreeSet<RepoPath>,
    /// The files and directories of the artifact that it read or looked for.
    pub reads: BTreeSet<RepoPath>,
}

pub struct Render {
    pub recipe: Recipe,
    pub objects: Result<Vec<Arc<Object>>, Unbuilt>,
    pub trace: Arc<Trace>,
}

impl Render {
    /// None, if it is not built.
    pub fn built(&self) -> &[Arc<Object>] {
        self.objects.as_deref().unwrap_or_default()
    }
}
