//! What Pulumi calls stacks, and which stacks of the repository those names stand for.

use std::collections::BTreeMap;

use heddle_model::StackId;
use heddle_source::Glob;

/// A stack within one backend. In a name read from code, `*` stands for what is not settled.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    pub project: String,
    pub stack: String,
}

impl Name {
    /// From `STACK`, `ORGANIZATION/STACK` or `ORGANIZATION/PROJECT/STACK`, as written in `project`.
    pub fn new(project: &str, written: &str) -> Self {
        let parts: Vec<_> = written.split('/').collect();
        let stack = parts[parts.len() - 1];
        // What is not settled may hold slashes.
        let (project, stack) = match parts[..] {
            [.., _, project, _] => (project, stack),
            [_] if stack.contains('*') => ("*", &stack[stack.rfind('*').unwrap_or(0)..]),
            [first, _] if first.contains('*') && !stack.contains('*') => {
                (&first[first.rfind('*').unwrap_or(0)..], stack)
            }
            [_, _] if written.contains('*') => ("*", "*"),
            _ => (project, stack),
        };
        Self { project: project.to_owned(), stack: stack.to_owned() }
    }

    pub fn is_settled(&self) -> bool {
        !self.project.contains('*') && !self.stack.contains('*')
    }

    /// As a self-managed backend takes it.
    pub fn in_full(&self) -> String {
        format!("organization/{}/{}", self.project, self.stack)
    }

    /// As [`heddle_engines::Stack::state`].
    pub fn address(&self, backend: Option<&str>) -> String {
        let place = backend.map(|backend| format!(" at {backend}")).unwrap_or_default();
        format!("pulumi:{}/{}{place}", self.project, self.stack)
    }
}

pub struct Known {
    pub id: StackId,
    pub project: String,
    /// `None` if only the backend can tell.
    pub stack: Option<String>,
    /// `None` if it is whichever the user is logged in to.
    pub backend: Option<String>,
}

/// The Pulumi stacks of a repository.
pub struct Names {
    by_id: BTreeMap<StackId, Known>,
    by_project: BTreeMap<String, Vec<StackId>>,
}

impl Names {
    pub fn new(known: Vec<Known>) -> Self {
        let mut by_project = BTreeMap::<_, Vec<_>>::new();
        for stack in &known {
            by_project.entry(stack.project.clone()).or_default().push(stack.id.clone());
        }
        Self { by_id: known.into_iter().map(|it| (it.id.clone(), it)).collect(), by_project }
    }

    /// A stack without a name has an address only if no other could be taken for it.
    pub fn state(&self, id: &StackId) -> Option<String> {
        let Known { project, stack, backend, .. } = &self.by_id[id];
        let only = || (self.by_project[project].len() == 1).then(|| "*".to_owned());
        let name = Name { project: project.clone(), stack: stack.clone().or_else(only)? };
        (!project.is_empty()).then(|| name.address(backend.as_deref()))
    }

    /// The stacks that `reader` may mean by `name`, itself included.
    pub fn matching(&self, reader: &StackId, name: &Name) -> Vec<&Known> {
        let pattern = |text: &str| {
            Glob::new(&text.split('*').map(Glob::escape).collect::<Vec<_>>().join("*")).ok()
        };
        let Some((project, stack)) = pattern(&name.project).zip(pattern(&name.stack)) else {
            return Vec::new();
        };
        let backend = &self.by_id[reader].backend;
        let mut found: Vec<_> = (self.by_project.iter())
            .filter(|(name, _)| project.matches(name))
            .flat_map(|(_, ids)| ids.iter().map(|id| &self.by_id[id]))
            .filter(|it| it.stack.as_ref().is_none_or(|name| stack.matches(name)))
            .filter(|it| it.backend == *backend || it.backend.is_none() || backend.is_none())
            .collect();
        if name.is_settled() && found.iter().any(|it| it.backend == *backend) {
            found.retain(|it| it.backend == *backend);
        }
        found
    }

    /// The address of what `reader` calls `name`, in the repository or not.
    pub fn address(&self, reader: &StackId, name: &Name) -> String {
        let known = match self.matching(reader, name)[..] {
            [only] => self.state(&only.id),
            _ => None,
        };
        known.unwrap_or_else(|| name.address(self.by_id[reader].backend.as_deref()))
    }
}
