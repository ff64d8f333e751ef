//! A stack's planned outputs, and why each one moves. Whether it moves is read from the preview;
//! values are matched only to word the reason.

use std::collections::BTreeSet;

use heddle_engines::{Job, Upstream};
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
            _ if before != after => (Action::Update, Some(reason(session, run, resources, name))),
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

fn reason(session: &Session, run: &Run, resources: &[Proposal], name: &str) -> String {
    let (job, after) = (session.job, run.outputs.field(name));
    let stored = Stored::of(&session.state);
    let is_changed = |urn: &str| {
        let address = session.address(urn);
        resources.iter().any(|it| it.change.address == address && !it.after.is_null())
    };
    let shown = |urn: &str| name_in(&session.address(urn)).to_owned();
    if after.has_unknown() {
        let applied = session.state.outputs();
        let changed = session.state.managed().filter(|it| is_changed(text(&it["urn"])));
        let mut holders = changed.filter_map(|it| {
            Some((holder(&it["outputs"], &it["id"], applied.field(name))?, text(&it["urn"])))
        });
        if let Some((key, urn)) = holders.next() {
            return format!("its old value is the `{key}` of {}, which changes", shown(urn));
        }
        return match unsettled_upstreams(job) {
            Some(ids) => format!("it is not known until {ids} and this stack are applied"),
            None => "it is not known until this stack is applied".to_owned(),
        };
    }
    if session.exported(&object(after)).values().any(|it| it.value.has_secret()) {
        return "it holds a secret, and its new value differs from the one in the state".to_owned();
    }
    for upstream in &job.upstreams {
        if let Some((name, _)) = upstream.outputs.iter().find(|(_, it)| it.value == *after) {
            return format!("its new value is that of the output `{name}` of {}", upstream.id);
        }
    }
    let holders = (run.resources.as_object().into_iter().flatten())
        .filter(|(_, plan)| ![STACK_TYPE, REFERENCE_TYPE].contains(&text(&plan["goal"]["type"])))
        .filter_map(|(urn, plan)| {
            let id = stored.current(urn).map_or(&Json::Null, |it| &it["id"]);
            Some((holder(&plan["state"], id, after)?, urn))
        });
    match holders.map(|(key, urn)| (!is_changed(urn), urn, key)).min() {
        Some((stays, urn, key)) => {
            let fate = if stays { "does not change" } else { "changes" };
            format!("its new value is the `{key}` of {}, which {fate}", shown(urn))
        }
        None => "the program computes another value for it".to_owned(),
    }
}

/// The property of a resource that has this value.
fn holder(outputs: &Json, id: &Json, value: &Value) -> Option<String> {
    let (outputs, id) = (values::read(outputs), values::read(id));
    let mut properties = fields(&outputs).map(|(key, it)| (key.as_str(), it)).chain([("id", &id)]);
    properties.find(|(_, it)| *it == value).map(|(key, _)| key.to_owned())
}

/// The upstreams with an output that is not known yet, in words.
pub fn unsettled_upstreams(job: &Job) -> Option<String> {
    let has_unknown = |it: &&Upstream| it.outputs.values().any(|it| it.value.has_unknown());
    let ids: Vec<_> = job.upstreams.iter().filter(has_unknown).map(|it| &it.id).collect();
    (!ids.is_empty()).then(|| in_words(ids, 5))
}
