use std::any::Any;
use std::sync::Arc;

use heddle_model::{Kind, LooseRead, Read, StackId};
use heddle_source::{Diagnostic, Glob, RepoPath};

use crate::Write;

/// What an engine finds in one tree.
#[derive(Default)]
pub struct Discovery {
    pub stacks: Vec<Stack>,
    /// Problems that belong to no one stack.
    pub diagnostics: Vec<Diagnostic>,
    pub writes: Vec<Write>,
}

#[derive(Clone)]
pub struct Stack {
    pub id: StackId,
    pub kind: Kind,
    pub path: RepoPath,
    /// Where its state is kept, if that is wholly known, in one spelling on every machine and
    /// without credentials. A stack that keeps this address is the same stack, wherever it moves.
    pub state: Option<String>,
    /// Reads of other stacks; a read of its own state is left out.
    pub reads: Vec<Read>,
    pub loose_reads: Vec<LooseRead>,
    /// Stacks that go first although nothing is read from them.
    pub after: Vec<StackId>,
    /// A change to any of these selects the stack.
    pub inputs: Vec<Input>,
    /// With an error here the stack is still listed and selected, but its plan fails.
    pub diagnostics: Vec<Diagnostic>,
    /// The engine's own description of the stack.
    pub detail: Arc<dyn Any + Send + Sync>,
}

#[derive(Clone, Debug)]
pub struct Input {
    pub files: Files,
    pub via: Via,
}

/// Files that need not exist: adding one is a change too. Paths pass through no link; a link
/// that was followed is an input of its own.
#[derive(Clone, Debug, PartialEq)]
pub enum Files {
    One(RepoPath),
    /// Those directly in a directory whose names have one of these endings.
    In(RepoPath, &'static [&'static str]),
    /// All in a directory, at any depth.
    Below(RepoPath),
    /// A pattern from the root of the repository.
    Matching(Glob),
}

impl Files {
    /// The deepest path that every match is or lies below.
    pub fn anchor(&self) -> RepoPath {
        match self {
            Self::One(path) | Self::In(path, _) | Self::Below(path) => path.clone(),
            Self::Matching(glob) => {
                let directory = glob.literal_prefix().rsplit_once('/').map_or("", |split| split.0);
                RepoPath::new(directory).unwrap_or_default()
            }
        }
    }

    pub fn contains(&self, file: &RepoPath) -> bool {
        match self {
            Self::One(path) => file == path,
            Self::In(directory, endings) => file.strip_prefix(directory).is_some_and(|name| {
                !name.contains('/') && endings.iter().any(|ending| name.ends_with(ending))
            }),
            Self::Below(directory) => file.starts_with(directory),
            Self::Matching(glob) => glob.matches(file.as_str()),
        }
    }

    /// The matches among a sorted list of files.
    pub fn among<'a>(&'a self, sorted: &'a [RepoPath]) -> impl Iterator<Item = &'a RepoPath> {
        let anchor = self.anchor();
        let itself = sorted.binary_search(&anchor).ok().map(|index| &sorted[index]);
        itself.into_iter().chain(anchor.below(sorted)).filter(|file| self.contains(file))
    }
}

/// How an input reaches its stack, as steps such as `module "vpc" at prod/main.tf:3`. Inputs
/// share the steps that they have in common.
#[derive(Clone, Debug, Default)]
pub struct Via(Option<Arc<(Box<str>, Via)>>);

impl Via {
    /// One step further from the stack.
    pub fn then(&self, step: impl Into<Box<str>>) -> Self {
        Self(Some(Arc::new((step.into(), self.clone()))))
    }

    /// The steps, starting at the file.
    pub fn steps(&self) -> Vec<String> {
        let links = std::iter::successors(self.0.as_deref(), |(_, rest)| rest.0.as_deref());
        links.map(|(step, _)| step.to_string()).collect()
    }
}
