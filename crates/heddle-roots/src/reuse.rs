//! The walks of the head, which stand in for those of the base where a change cannot alter them.

use std::sync::Arc;

use heddle_hcl::Val;
use heddle_model::StackId;
use heddle_source::{EntryKind, RepoPath, Tree};
use rustc_hash::FxHashMap;

use crate::classify::Layout;
use crate::draft::Draft;
use crate::variables::Values;
use crate::walk::Found;

/// All that a walk depends on, files aside.
#[derive(PartialEq)]
pub struct Start {
    values: Values,
    workspace: Val,
    is_terraform: bool,
    state: Option<String>,
}

impl Start {
    pub fn of(draft: &Draft, state: Option<&str>) -> Self {
        Self {
            values: draft.values.clone(),
            workspace: draft.workspace(),
            is_terraform: draft.root.binary.is_terraform(),
            state: state.map(str::to_owned),
        }
    }
}

pub struct Walks {
    pub tree: Arc<dyn Tree>,
    /// Those that hold configuration.
    pub directories: Vec<RepoPath>,
    pub stacks: FxHashMap<StackId, (Start, Found)>,
}

impl Walks {
    /// A walk has as inputs the files that it met, but keeps no record of paths that it tried in
    /// vain. So it tells nothing of a base that has a file, link or root which the head lacks.
    pub fn apply_to(&self, base: &dyn Tree, layout: &Layout) -> bool {
        let is_edited_or_added = |path: &RepoPath| {
            self.tree.kind(path) == Some(EntryKind::File)
                && matches!(base.kind(path), None | Some(EntryKind::File))
        };
        self.directories == layout.directories
            && base.differences().is_some_and(|changed| changed.iter().all(is_edited_or_added))
    }

    pub fn untouched(&self, id: &StackId, start: &Start, changed: &[RepoPath]) -> Option<Found> {
        let (_, found) = self.stacks.get(id).filter(|(earlier, _)| earlier == start)?;
        let is_touched = found.inputs.iter().any(|it| it.files.among(changed).next().is_some());
        (!is_touched).then(|| found.clone())
    }
}
