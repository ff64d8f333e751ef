//! The changes of an app: who gains or loses what, then each construct with its objects.

use std::collections::{BTreeMap, BTreeSet};

use heddle_model::{Action, Change};

use crate::line::{Line, Sign, Tone, indented, packed};
use crate::outline::grouped;
use crate::{attributes, change};

pub fn blocks(changes: &[&Change]) -> Vec<Vec<Line>> {
    let mut groups = grouped(changes.iter().map(|&change| (&change.construct, change)));
    groups.sort_by_key(|group| (group[0].construct.is_none(), group[0].causes.first()));
    [permissions(changes)].into_iter().chain(groups.iter().map(|it| construct(it))).collect()
}

fn permissions(changes: &[&Change]) -> Vec<Line> {
    let mut pairs = BTreeMap::<_, [BTreeSet<&String>; 2]>::new();
    for permission in changes.iter().flat_map(|change| &change.permissions) {
        let [gains, loses] = pairs.entry((&permission.who, &permission.on)).or_default();
        gains.extend(&permission.gains);
        loses.extend(&permission.loses);
    }
    let mut lines = Vec::new();
    for ((who, on), [gains, loses]) in pairs {
        for (sign, verb, access) in
            [(Sign::Add, " gains on ", gains), (Sign::Remove, " loses on ", loses)]
        {
            let start = (Line::signed(sign).with(Tone::Strong, who).with(sign.tone(), verb))
                .with(Tone::Strong, on)
                .with(Tone::Plain, ": ");
            if !access.is_empty() {
                lines.extend(packed(
                    start,
                    Tone::Plain,
                    &Vec::from_iter(access.into_iter().cloned()),
                ));
            }
        }
    }
    let title = (!lines.is_empty()).then(|| Line::of(Tone::Strong, "Permissions"));
    title.into_iter().chain(indented(lines, 1)).collect()
}

/// The program says what a new construct is, so objects that only come or go get a line each.
fn construct(changes: &[&Change]) -> Vec<Line> {
    let Some(name) = &changes[0].construct else {
        return changes.iter().copied().flat_map(change::object).collect();
    };
    let causes = changes.iter().map(|change| &change.causes).find(|causes| !causes.is_empty());
    let causes = causes.map_or(&[][..], Vec::as_slice);
    let object = |&change: &&Change| {
        let mut shown = change.clone();
        shown.causes.retain(|cause| !causes.contains(cause));
        // The report starts with these.
        shown.warnings.clear();
        if matches!(change.action, Action::Create | Action::Delete | Action::Read) {
            shown.attributes.clear();
        }
        change::object(&shown)
    };
    let title = Line::of(Tone::Strong, name).then(attributes::causes(causes));
    [title]
        .into_iter()
        .chain(indented(changes.iter().flat_map(object).collect::<Vec<_>>(), 1))
        .collect()
}
