use heddle_source::Diagnostic;

use crate::StackId;

/// What an apply did with one stack. It holds no secret.
#[derive(Clone, Debug, PartialEq)]
pub struct StackResult {
    pub id: StackId,
    pub applied: Applied,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Applied {
    /// This many changes were made.
    Done(usize),
    /// It had no changes, or they were all made before.
    NothingToDo,
    /// It is not heddle's to apply; the sentence says whose it is.
    Elsewhere(String),
    /// The new plan does not fit the approved one, in these ways.
    Refused(Vec<String>),
    /// The change set has no plan for it; the sentence says why and how to get one.
    NotApproved(String),
    /// `started` says whether the engine had begun to make changes.
    Failed { errors: Vec<Diagnostic>, started: bool },
    /// Not started, because this stack that comes first was not applied.
    HeldBack(StackId),
    /// Stopped by the user; `started` says whether the engine had begun to make changes.
    Interrupted { started: bool },
}

impl Applied {
    /// Nothing is left for heddle to do, so the stacks that wait for it can go.
    pub fn is_settled(&self) -> bool {
        matches!(self, Self::Done(_) | Self::NothingToDo | Self::Elsewhere(_))
    }
}
