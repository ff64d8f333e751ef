//! A stack's planned outputs, and why each one moves. Whether it moves is read from the preview;
//! values are matched only to word the reason.

use std::collections::BTreeSet;

use heddle_model::{Action, Change, Proposal, Value};
use heddle_source::in_words;
use serde_json::Value as Json;

use crate::changes::Stored;
use crate::events::{Events, name_in};
use crate::plan::Run;
use crate::session::Session;
use crate::state::is_root;
use crate::values::{self, fields, text};
use crate::{REFERENCE_TYPE, STACK_TYPE};

/// The outputs with a mark wherever Pulumi hid something, and as the state would have them.
pub fn planned(session: &Session, events: &Events, plans: &Json) -> (Value, Value) {
    let root = events.steps().find(|step| is_root(&step["new"]) || is_root(&step["old"]));
    if root.is_some_and(|step| step["op"] == "delete") {
        return (Value::Null, Value::Null);
    }
    match (root, events.stack_outputs().filter(|_| !session.job.destroy)) {
        (Some(root), Some(outputs)) => {
            let exact = values::read(&plans[text(&root["urn"])]["state"]);
            (values::unblinded(outputs, &exact), exact)
        }
        _ => (session.state.outputs(), session.state.outputs()),
    }
}

pub fn object(value: &Value) -> Value {
    Value::Map([("value".to_owned(), value.clone())].into())
}

pub fn changes(session: &Session, run: &Run, resources: &[Proposal]) -> Vec<Proposal> {
    let (applied, project) = (session.state.outputs(), &session.detail.project);
    let names: BTreeSet<_> = fields(&applied).chain(fields(&run.outputs)).map(|it| it.0).collect();
    let proposal = |name: &String| {
        let (before, after) = (applied.field(name), run.outputs.field(name));
        let is_remarked = before.has_secret() != run.exact_outputs.field(name).has_secret();
        let (action, reason) = match (before.is_null(), after.is_null()) {
            (true, true) => return None,
            (true, false) => (Action::Create, None),
            (false, true) => (Action::Delete, None),
            _ if before != after => (Action::Update, Some(reason(session, run, resources, after))),
            _ if is_remarked => (Action::Update, Some("only its secrecy changes".to_owned())),
            _ => return None,
        };
        let mut change = Change::new(format!("output.{name}"), action);
        change.notes.extend(reason);
        change.causes.extend(project.definition("outputs", name).map(|it| it.location.clone()));
        Some(Proposal::new(change, object(before), object(after)))
    };
    names.into_iter().filter_map(proposal).collect()
}

fn reason(session: &Session, run: &Run, resources: &[Proposal], after: &Value) -> String {
    let job = session.job;
    let is_kept = |it: &&Proposal| !matches!(it.change.action, Action::Delete | Action::Forget);
    if after.has_unknown() {
        let upstreams = (job.upstreams.iter())
            .filter(|it| it.outputs.values().any(|output| output.value.has_unknown()));
        let own = resources.iter().filter(is_kept).map(|it| name_in(&it.change.address));
        let awaited: Vec<_> = upstreams.map(|it| it.id.as_str()).chain(own).collect();
        return match awaited.len() {
            0 => "the program does not tell it in a preview".to_owned(),
            _ => format!("it is known only after the changes to {}", in_words(awaited, 3)),
        };
    }
    if after.has_secret()
        || session.exported(&object(after)).values().any(|it| it.value.has_secret())
    {
        return "it holds a secret, and its new value differs from the one in the state".to_owned();
    }
    for upstream in &job.upstreams {
        if let Some((name, _)) = upstream.outputs.iter().find(|(_, it)| it.value == *after) {
            return format!("its new value is that of the output `{name}` of {}", upstream.id);
        }
    }
    let (stored, mut holders) = (Stored::of(&session.state), Vec::new());
    for (urn, plan) in run.resources.as_object().into_iter().flatten() {
        if [STACK_TYPE, REFERENCE_TYPE].contains(&text(&plan["goal"]["type"])) {
            continue;
        }
        let id = stored.current(urn).map_or(Value::Null, |it| values::read(&it["id"]));
        let outputs = values::read(&plan["state"]);
        let mut properties =
            fields(&outputs).map(|(key, it)| (key.as_str(), it)).chain([("id", &id)]);
        if let Some((key, _)) = properties.find(|(_, value)| *value == after) {
            holders.push((session.address(urn), key.to_owned()));
        }
    }
    let is_changed = |address: &str| resources.iter().any(|it| it.change.address == address);
    holders.sort_by_key(|(address, _)| (!is_changed(address), address.clone()));
    match holders.first() {
        Some((address, key)) => {
            let fate = if is_changed(address) { "changes" } else { "does not change" };
            format!("its new value is the `{key}` of {}, which {fate}", name_in(address))
        }
        None => "the program computes another value for it".to_owned(),
    }
}
