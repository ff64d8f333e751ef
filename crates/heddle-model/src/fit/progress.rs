//! What a new plan shows of how much of the approved one has been carried out.

use super::pattern::{self, Side, mismatches};
use crate::{Action, AttributePath, Change, Proposal, Step, Value};

/// Whether the object is as `approved` leaves it, although `fresh` would change it again. That
/// is how an object whose values change on every plan looks once it has been applied.
pub(super) fn looks_done(approved: &Change, fresh: &Proposal) -> bool {
    let [before, after] =
        [Side::Before, Side::After].map(|side| pattern::of(approved, side, &fresh.before));
    let is_no_stronger = match fresh.change.action {
        Action::Update => true,
        Action::Replace => matches!(approved.action, Action::Create | Action::Replace),
        _ => false,
    };
    is_no_stronger
        && !fresh.tainted
        && !mismatches(&before, &fresh.before).is_empty()
        && mismatches(&after, &fresh.before).is_empty()
}

/// Whether an effect that the reviewer saw has come about. A changed unknown is no proof: an
/// apply of other code changes it too.
pub(super) fn took_effect(approved: &Change, fresh: Option<&Proposal>) -> bool {
    let Some(fresh) = fresh else { return approved.action != Action::Read };
    let is_seen = |it: &crate::Attribute| !it.unknown && !it.secret;
    looks_done(approved, fresh)
        && (approved.action == Action::Create || approved.attributes.iter().any(is_seen))
}

/// An approved change may be absent because it is done, but not because it is no longer wanted.
/// `now` is the object at its address.
pub(super) fn left_undone(approved: &Change, now: Option<&Value>) -> Option<String> {
    let action = approved.action;
    let is_undone = match action {
        Action::Read => false,
        // An output that turns out null does not exist.
        Action::Create | Action::Update if approved.is_output() => false,
        Action::Delete | Action::Forget => now.is_some() && approved.deposed.is_none(),
        _ => now.is_none(),
    };
    if is_undone {
        return Some(format!("would no longer {action} it as approved"));
    }
    let now = now.filter(|_| matches!(action, Action::Update | Action::Replace))?;
    let undone = approved.attributes.iter().find(|attribute| {
        let sides = attribute.before.as_ref().zip(attribute.after.as_ref());
        let path = attribute.path.parse::<AttributePath>().ok();
        let path = path.filter(|path| path.steps().iter().all(|it| matches!(it, Step::Key(_))));
        let decides = action == Action::Update || attribute.forces_replacement;
        decides
            && sides.zip(path).is_some_and(|((before, _), path)| *now.at(&path) == before.into())
    })?;
    Some(format!("{} would no longer change as approved", undone.path))
}

/// If `fresh` does the work of `approved` or what is left of it: whether it acts on the object
/// that the reviewer saw.
pub(super) fn continues(approved: &Change, fresh: &Proposal) -> Option<bool> {
    use Action::{Create, Delete, Import, Move, Replace, Update};
    match (approved.action, fresh.change.action) {
        (Replace, Delete) if fresh.change.deposed.is_some() => Some(true),
        _ if approved.deposed != fresh.change.deposed => None,
        (Create | Replace, Create) => Some(false),
        (Create | Replace, Replace) if fresh.tainted => Some(false),
        (Replace, Update) | (Replace | Update, Import | Move) => Some(true),
        (approved, fresh) => (approved == fresh).then_some(true),
    }
}

/// Whether the object that `approved` replaces has already given way to the one in `fresh`.
pub fn is_replaced(approved: &Change, fresh: &Proposal) -> bool {
    let id = approved.attributes.iter().find(|attribute| attribute.path == "id");
    approved.action == Action::Replace
        && !fresh.tainted
        && fresh.change.deposed.is_none()
        && id
            .and_then(|id| id.before.as_ref())
            .is_some_and(|id| *fresh.before.field("id") != id.into())
}
