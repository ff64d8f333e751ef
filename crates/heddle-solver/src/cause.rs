use std::fmt;
use std::sync::Arc;

use heddle_source::Location;

use crate::{ResourceId, Text};

/// Why something is in the graph: a chain of rules that ends at a line of the user's.
#[derive(Clone, Debug)]
pub struct Cause(Arc<Link>);

#[derive(Debug)]
struct Link {
    subject: ResourceId,
    /// What the subject does, such as "runs under a role of its own".
    phrase: Text,
    location: Location,
    parent: Option<Cause>,
}

impl Cause {
    pub(crate) fn asked(
        subject: &ResourceId,
        phrase: impl Into<Text>,
        location: &Location,
    ) -> Self {
        let (subject, location) = (subject.clone(), location.clone());
        Self(Arc::new(Link { subject, phrase: phrase.into(), location, parent: None }))
    }

    pub(crate) fn leading_to(&self, subject: &ResourceId, phrase: &Text) -> Self {
        Self(Arc::new(Link {
            subject: subject.clone(),
            phrase: phrase.clone(),
            location: self.location().clone(),
            parent: Some(self.clone()),
        }))
    }

    /// The user's line at the end of the chain.
    pub fn location(&self) -> &Location {
        &self.0.location
    }

    /// This cause, then what caused it, and so on.
    pub fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |cause| cause.0.parent.as_ref())
    }

    /// The constraint at the end of the chain.
    pub fn root(&self) -> &Self {
        self.chain().last().unwrap_or(self)
    }

    /// One line of a message: the constraint, and where it stands.
    pub(crate) fn cited(&self) -> String {
        format!("{}: {}", self.location(), self.root())
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.0.subject, self.0.phrase)
    }
}
