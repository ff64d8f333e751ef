//! `plantimestamp()` is known in each plan, and different in the next.

use std::cell::RefCell;
use std::collections::BTreeSet;

use heddle_model::{AttributePath, Value};

use super::reach::Reach;
use super::trace::{Table, plan_time, spread};
use super::{add_instances, arguments_reached};
use crate::modules::Modules;
use crate::plan_json::Shown;

/// Makes unknown each value that changes and is computed from the time of the plan.
pub fn unsettle_plan_time(modules: &Modules, shown: &mut Shown) {
    if !modules.mention(regex!(r"\bplantimestamp\s*\(")) {
        return;
    }
    let mut sources = Table::from([(plan_time(), Reach::whole(true))]);
    let arguments = loop {
        let arguments = arguments_reached(modules, &spread(modules, sources.clone(), true));
        let mut grown = sources.clone();
        for (block, _) in shown.changes.iter().filter(|(_, it)| !it.change.is_output()) {
            let reach = arguments.get(block).cloned().unwrap_or_default();
            add_instances(&mut grown, modules, block, reach);
        }
        if std::mem::replace(&mut sources, grown) == sources {
            break arguments;
        }
    };
    let timed = RefCell::new(BTreeSet::new());
    for (block, proposal) in &mut shown.changes {
        let paths = arguments.get(block).map(|reach| reach.paths(&proposal.after));
        for path in paths.into_iter().flatten() {
            if proposal.before.at(&path) != proposal.after.at(&path) {
                proposal.after.at(&path).any(&|part| {
                    timed.borrow_mut().extend(part.as_str().map(str::to_owned));
                    false
                });
                unsettle(&mut proposal.after, &path);
            }
        }
    }
    // Providers copy arguments, as from `tags` to `tags_all`.
    let timed = timed.into_inner();
    for (_, proposal) in &mut shown.changes {
        unsettle_copies(&mut proposal.after, &proposal.before, &timed);
        let name = proposal.change.address.strip_prefix("output.");
        let output = name.and_then(|name| shown.outputs.get_mut(name));
        if let Some(output) = output.filter(|_| proposal.after.has_unknown()) {
            let Value::Map(fields) = &proposal.after else { continue };
            output.value = fields.get("value").cloned().unwrap_or_default();
        }
    }
}

fn unsettle(value: &mut Value, path: &AttributePath) {
    value.at_mut(path.steps()).into_iter().for_each(Value::forget);
}

fn unsettle_copies(after: &mut Value, before: &Value, timed: &BTreeSet<String>) {
    let is_timed = |part: &Value| part.as_str().is_some_and(|text| timed.contains(text));
    for path in Reach::of(after, &is_timed).paths(after) {
        if is_timed(after.at(&path)) && after.at(&path) != before.at(&path) {
            unsettle(after, &path);
        }
    }
}
