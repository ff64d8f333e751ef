//! The fit rule: whether a plan made at apply time stays within the approved one.

mod location;
mod pattern;

use std::collections::{BTreeMap, BTreeSet};

pub use location::CHECKOUT;
use pattern::{Side, mismatches};

use crate::proposal::hidden;
use crate::{Action, AttributePath, Change, Code, Masker, Proposal, Step, Value};

/// How `fresh` differs from the approved code in its modules, providers and state.
pub fn setup_differences(approved: &Code, fresh: &Code) -> Vec<String> {
    let mut found = Vec::new();
    for (name, ..) in differing(&approved.modules, &fresh.modules) {
        found.push(format!("the downloaded module {name} is not the one that was planned"));
    }
    for (name, old, new) in differing(&approved.providers, &fresh.providers) {
        let [old, new] = [old, new].map(|version| version.unwrap_or("absent"));
        found.push(format!("provider {name} is {new}, but was {old} in the plan"));
    }
    if approved.state != fresh.state {
        found.push(format!("the state is {}, but was {} in the plan", fresh.state, approved.state));
    }
    found
}

pub fn file_differences(
    approved: &BTreeMap<String, String>,
    fresh: &BTreeMap<String, String>,
) -> Vec<String> {
    let describe = |(file, old, new): (&str, Option<&str>, Option<&str>)| match (old, new) {
        (None, _) => format!("{file} was added after the plan"),
        (_, None) => format!("{file} was deleted after the plan"),
        _ => format!("{file} was edited after the plan"),
    };
    differing(approved, fresh).map(describe).collect()
}

fn differing<'a>(
    old: &'a BTreeMap<String, String>,
    new: &'a BTreeMap<String, String>,
) -> impl Iterator<Item = (&'a str, Option<&'a str>, Option<&'a str>)> {
    let names: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    (names.into_iter())
        .map(|name| (&**name, old.get(name).map(|it| &**it), new.get(name).map(|it| &**it)))
        .filter(|(_, old, new)| old != new)
}

/// A new plan beside the approved one.
pub struct Comparison<'a> {
    pub approved: &'a [Change],
    pub fresh: &'a [Proposal],
    /// The objects that the new plan leaves as they are.
    pub steady: &'a BTreeMap<String, Value>,
    /// Stacks that come first in the same change set have made changes.
    pub follows_changes: bool,
    /// `ADDRESS.ATTRIBUTE` for each value that may be anything.
    pub volatile: &'a [String],
    pub masker: &'a Masker,
}

impl Comparison<'_> {
    /// Each way in which the new plan goes beyond the approved one, without secrets.
    pub fn differences(&self) -> Vec<String> {
        let mut by_address = BTreeMap::<&str, Vec<&Change>>::new();
        for change in self.approved {
            by_address.entry(&change.address).or_default().push(change);
        }
        let addresses: Vec<_> =
            self.fresh.iter().map(|fresh| self.masker.address(&fresh.change.address)).collect();
        let planned: BTreeSet<_> = addresses.iter().map(String::as_str).collect();
        let absent: Vec<_> =
            self.approved.iter().filter(|change| !planned.contains(&*change.address)).collect();
        let underway = self.follows_changes || !absent.is_empty();

        let mut found = Vec::new();
        for (fresh, address) in self.fresh.iter().zip(&addresses) {
            let approved = by_address.get(address.as_str()).map_or(&[][..], Vec::as_slice);
            let problems = self.beyond(approved, fresh, underway);
            found.extend(problems.iter().map(|problem| format!("{address}: {problem}")));
        }
        found.extend(absent.into_iter().filter_map(|change| self.left_undone(change)));
        found
    }

    /// Whether every object that the new plan would change is already as approved. That is how
    /// a stack whose values change on every plan looks once it has been applied.
    pub fn is_spent(&self) -> bool {
        let approved: BTreeMap<_, _> =
            self.approved.iter().map(|change| (change.address.as_str(), change)).collect();
        self.fresh.iter().filter(|fresh| fresh.change.action != Action::Read).all(|fresh| {
            let change = approved.get(self.masker.address(&fresh.change.address).as_str());
            change.is_some_and(|change| {
                let [before, after] = [Side::Before, Side::After]
                    .map(|side| pattern::of(change, side, &fresh.before));
                matches!(fresh.change.action, Action::Update | Action::Replace)
                    && !fresh.tainted
                    && !mismatches(&before, &fresh.before).is_empty()
                    && mismatches(&after, &fresh.before).is_empty()
            })
        })
    }

    /// Several approved changes share an address if objects are deposed or keys are secret.
    fn beyond(&self, approved: &[&Change], fresh: &Proposal, underway: bool) -> Vec<String> {
        let action = fresh.change.action;
        let before = location::relocated(&fresh.before, &fresh.after);
        let only_relocated = action == Action::Update
            && before != fresh.before
            && mismatches(&fresh.after, &before).is_empty();
        if action == Action::Read || only_relocated {
            return Vec::new();
        }
        let attempts = approved.iter().filter_map(|change| {
            let existed = continues(change, fresh)?;
            let mut problems = self.bookkeeping(change, &fresh.change);
            if existed {
                problems.extend(self.altered(change, fresh, &before, underway));
            }
            if !matches!(action, Action::Delete | Action::Forget) {
                problems.extend(self.other_result(change, fresh, &before));
            }
            Some(problems)
        });
        attempts.min_by_key(Vec::len).unwrap_or_else(|| {
            let what = if fresh.change.deposed.is_some() { " a deposed object" } else { "" };
            vec![match approved.first() {
                Some(change) => format!("would {action}{what}; {} was approved", change.action),
                None => format!("would {action}{what}; no change was approved"),
            }]
        })
    }

    fn bookkeeping(&self, approved: &Change, fresh: &Change) -> Vec<String> {
        let moved = fresh.moved_from.as_ref().map(|address| self.masker.address(address));
        let imported = fresh.import_id.as_ref().map(|id| self.masker.text(id));
        [("move from", moved, &approved.moved_from), ("import", imported, &approved.import_id)]
            .into_iter()
            .filter(|(_, fresh, approved)| fresh != *approved)
            .filter_map(|(verb, fresh, _)| {
                Some(format!("would {verb} {}, which was not approved", fresh?))
            })
            .collect()
    }

    /// Values that the reviewer saw as the present ones, and that are now something else.
    fn altered(
        &self,
        approved: &Change,
        fresh: &Proposal,
        before: &Value,
        underway: bool,
    ) -> Vec<String> {
        let seen = location::relocated(&pattern::of(approved, Side::Before, before), before);
        let before = &location::relocated(before, &seen);
        let result = pattern::of(approved, Side::After, before);
        let volatile = fresh.paths_among(self.volatile);
        let is_excused = |path: &AttributePath| {
            if volatile.iter().any(|volatile| path.steps().starts_with(volatile.steps())) {
                return true;
            }
            let (now, planned) = (before.at(path), result.at(path));
            let no_value_planned = planned.is_null() || planned.has_unknown();
            if no_value_planned && is_timestamp(now) && is_timestamp(seen.at(path)) {
                return true;
            }
            match approved.action {
                // Taking other things apart changes what a doomed object reports of them.
                Action::Delete | Action::Replace | Action::Forget => {
                    underway && no_value_planned && path.steps() != [Step::Key("id".into())]
                }
                _ if planned.has_unknown() => fresh.after.at(path).has_unknown() && underway,
                _ => mismatches(planned, now).is_empty(),
            }
        };
        let paths = mismatches(&seen, before).into_iter().filter(|path| !is_excused(path));
        self.describe(paths, before, &seen, |now, seen| {
            format!("is now {now}; the plan saw {seen}")
        })
    }

    fn other_result(&self, approved: &Change, fresh: &Proposal, before: &Value) -> Vec<String> {
        let result = pattern::of(approved, Side::After, before);
        // An object that need not be replaced after all keeps what a new one would lack.
        let is_kept = |path: &AttributePath| {
            approved.action == Action::Replace
                && !matches!(fresh.change.action, Action::Replace | Action::Create)
                && result.at(path).is_null()
                && before.at(path) == fresh.after.at(path)
        };
        let paths = mismatches(&result, &fresh.after).into_iter().filter(|path| !is_kept(path));
        self.describe(paths, &fresh.after, &result, |new, approved| {
            format!("would be {new}; {approved} was approved")
        })
    }

    /// An approved update may be absent because it is done, but not because it is no longer wanted.
    fn left_undone(&self, approved: &Change) -> Option<String> {
        let now =
            self.steady.get(&approved.address).filter(|_| approved.action == Action::Update)?;
        let undone = approved.attributes.iter().find(|attribute| {
            let sides = attribute.before.as_ref().zip(attribute.after.as_ref());
            let path = attribute.path.parse::<AttributePath>().ok();
            let path = path.filter(|path| path.steps().iter().all(|it| matches!(it, Step::Key(_))));
            sides.zip(path).is_some_and(|((before, _), path)| *now.at(&path) == before.into())
        })?;
        Some(format!("{}: {} would no longer change as approved", approved.address, undone.path))
    }

    fn describe(
        &self,
        paths: impl Iterator<Item = AttributePath>,
        fresh: &Value,
        approved: &Value,
        phrase: impl Fn(String, String) -> String,
    ) -> Vec<String> {
        let mut paths = paths.peekable();
        if paths.peek().is_none() {
            return Vec::new();
        }
        let [fresh, approved] = [fresh, approved].map(|value| hidden(value, self.masker));
        let line = |path: AttributePath| {
            // What lies within a secret is not shown, and nor are its keys.
            let steps = path.steps();
            let prefix = |length| steps[..length].iter().cloned().collect::<AttributePath>();
            let is_hidden = |path: &AttributePath| {
                [&fresh, &approved].iter().any(|side| matches!(side.at(path), Value::Secret(_)))
            };
            match (1..=steps.len()).map(prefix).find(is_hidden) {
                Some(secret) => format!("{secret} holds a secret that was not approved"),
                None => {
                    let [new, old] =
                        [&fresh, &approved].map(|side| format!("{:?}", side.at(&path)));
                    format!("{path} {}", phrase(new, old))
                }
            }
        };
        paths.map(line).collect()
    }
}

/// If `fresh` does the work of `approved` or what is left of it: whether it acts on the object
/// that the reviewer saw.
fn continues(approved: &Change, fresh: &Proposal) -> Option<bool> {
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

/// A time that the object reports, such as a database's latest restore point, moves by itself.
fn is_timestamp(value: &Value) -> bool {
    let shape = value.as_str().and_then(|text| text.get(..19)).unwrap_or_default();
    shape.replace(|character: char| character.is_ascii_digit(), "0") == "0000-00-00T00:00:00"
}
