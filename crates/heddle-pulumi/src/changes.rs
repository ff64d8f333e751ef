//! From the steps of a preview to proposals. An object's value is its inputs and its id.

use std::collections::BTreeMap;

use heddle_model::{Action, AttributePath, Change, Masker, Proposal, Step, Value};
use heddle_source::in_words;
use serde_json::Value as Json;

use crate::events::Events;
use crate::session::Session;
use crate::state::{State, is_root};
use crate::values::{self, fields, items, text};

/// The attribute for options that a state records. No property has a hyphen in its name.
const OPTIONS: &str = "resource-options";
const RECORDED_OPTIONS: [&str; 2] = ["protect", "retainOnDelete"];

/// The resources of a state by URN. Those left over from a replacement share theirs.
pub struct Stored<'a>(BTreeMap<&'a str, Vec<&'a Json>>);

impl<'a> Stored<'a> {
    pub fn of(state: &'a State) -> Self {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        state.resources().for_each(|it| all.entry(text(&it["urn"])).or_default().push(it));
        Self(all)
    }

    pub fn current(&self, urn: &str) -> Option<&'a Json> {
        self.0.get(urn)?.iter().copied().find(|it| it["delete"] != true)
    }

    pub fn inputs(&self, urn: &str) -> Value {
        self.current(urn).map_or(Value::Null, |it| values::read(&it["inputs"]))
    }

    /// The leftover that a step's `old` is, if it is one.
    fn leftover(&self, old: &Json) -> Option<&'a Json> {
        let is_it = |it: &&Json| it["delete"] == true && text(&it["id"]) == text(&old["id"]);
        self.0.get(text(&old["urn"]))?.iter().copied().find(is_it).filter(|_| old["delete"] == true)
    }
}

/// The inputs that an entry of a saved plan leads to, with secrets in clear.
pub fn planned_inputs(before: &Value, plan: &Json) -> Value {
    let diff = &plan["goal"]["inputDiff"];
    let [adds, updates] = ["adds", "updates"].map(|part| values::read(&diff[part]));
    let kept =
        fields(before).filter(|(key, _)| !items(&diff["deletes"]).iter().any(|it| it == *key));
    let all = kept.chain(fields(&adds)).chain(fields(&updates));
    Value::Map(all.map(|(key, value)| (key.clone(), value.clone())).collect())
}

pub fn read(session: &Session, events: &Events, plans: &Json) -> Vec<Proposal> {
    let (stored, masker) = (Stored::of(&session.state), session.secrets.masker());
    let mut by_urn = BTreeMap::<_, Vec<_>>::new();
    events.steps().for_each(|step| by_urn.entry(text(&step["urn"])).or_default().push(step));
    let mut proposals = Vec::new();
    for (urn, steps) in by_urn {
        let first_at = |op: &str| steps.iter().position(|step| step["op"] == op);
        let is_replaced = first_at("replace").is_some();
        let mut found = Vec::new();
        for &step in &steps {
            let (old, new) = (&step["old"], &step["new"]);
            let leftover = stored.leftover(old);
            let hidden =
                newly_secret(stored.current(urn).filter(|_| step["op"] == "same"), &plans[urn]);
            let action = action(step, is_replaced, leftover.is_some());
            let Some(action) = action.or(hidden.is_some().then_some(Action::Update)) else {
                continue;
            };
            let mut change = Change::new(session.address(urn), action);
            change.notes.extend(hidden);
            change.causes.extend(session.place_of(urn).filter(|_| !new.is_null()));
            change.deposed = leftover.map(|it| masker.text(text(&it["id"])));
            if !old.is_null() && !new.is_null() && old["urn"] != new["urn"] {
                change.moved_from = Some(session.address(text(&old["urn"])));
            }
            let importing = steps.iter().find(|it| text(&it["op"]).starts_with("import"));
            change.import_id = importing.map(|it| text(&it["new"]["id"]).to_owned());
            if action == Action::Replace {
                let deletion = first_at("delete-replaced");
                if old["retainOnDelete"] == true {
                    change.notes.push("the old one is forgotten, not destroyed".to_owned());
                } else if deletion.is_some() && deletion < first_at("create-replacement") {
                    change.notes.push("the old one is deleted first".to_owned());
                }
            }

            let known = leftover.or(stored.current(text(&old["urn"])));
            let exact = known.map_or(Value::Null, |it| values::read(&it["inputs"]));
            let (old_id, is_new) = (values::read(&old["id"]), action == Action::Create);
            let before = if is_new {
                Value::Null
            } else {
                object(old, exact.clone(), old_id.clone(), &masker)
            };
            let id = match (&change.import_id, action) {
                (Some(id), _) => id.as_str().into(),
                (None, Action::Create | Action::Replace) => Value::Unknown,
                _ => old_id,
            };
            let after = object(new, planned_inputs(&exact, &plans[urn]), id, &masker);
            found.push(explained(Proposal::new(change, before, after), step));
        }
        found.sort_by(|a, b| a.change.deposed.cmp(&b.change.deposed));
        proposals.extend(found);
    }
    proposals
}

/// `None` if the step changes nothing, or is a part of another.
fn action(step: &Json, is_replaced: bool, is_leftover: bool) -> Option<Action> {
    let (old, new) = (&step["old"], &step["new"]);
    let removal = if old["retainOnDelete"] == true { Action::Forget } else { Action::Delete };
    Some(match text(&step["op"]) {
        "same" if old.is_null() || is_root(new) => return None,
        "same" if options(old) != options(new) => Action::Update,
        "same" if old["urn"] != new["urn"] => Action::Move,
        "same" | "read" | "refresh" | "diff" | "discard" | "discard-replaced" => return None,
        "replace" if old["external"] == true && new["external"] == true => return None,
        "replace" => Action::Replace,
        "delete-replaced" if is_leftover => removal,
        "create-replacement" | "delete-replaced" | "import-replacement" | "read-replacement"
            if is_replaced =>
        {
            return None;
        }
        "create" | "create-replacement" => Action::Create,
        "delete" | "delete-replaced" => removal,
        "remove-pending-replace" => Action::Forget,
        "import" | "import-replacement" => Action::Import,
        _ => Action::Update,
    })
}

/// Says which outputs `additionalSecretOutputs` newly encrypts, which only an update does.
fn newly_secret(stored: Option<&Json>, plan: &Json) -> Option<String> {
    let stored = stored?;
    let names = items(&plan["goal"]["additionalSecretOutputs"]).iter();
    let names = names.filter(|it| !items(&stored["additionalSecretOutputs"]).contains(it));
    let is_plain = |name: &&str| {
        let value = values::read(&stored["outputs"][name]);
        !value.is_null() && !value.has_secret()
    };
    let names: Vec<_> = names.map(text).filter(is_plain).collect();
    (!names.is_empty()).then(|| format!("the state will keep {} secret", in_words(names, 5)))
}

fn options(resource: &Json) -> BTreeMap<String, Value> {
    let set = RECORDED_OPTIONS.into_iter().filter(|option| resource[option] == true);
    set.map(|option| (option.to_owned(), Value::Bool(true))).collect()
}

fn object(resource: &Json, mut exact_inputs: Value, id: Value, masker: &Masker) -> Value {
    masker.hide_within(&mut exact_inputs);
    let mut object = match values::unblinded(&resource["inputs"], &exact_inputs) {
        Value::Map(inputs) => inputs,
        _ => BTreeMap::new(),
    };
    if resource["custom"] == true {
        object.insert("id".to_owned(), id);
    }
    let options = options(resource);
    if !options.is_empty() {
        object.insert(OPTIONS.to_owned(), Value::Map(options));
    }
    if object.is_empty() { Value::Null } else { Value::Map(object) }
}

fn explained(mut proposal: Proposal, step: &Json) -> Proposal {
    let path = |key: &Json| {
        let whole = || AttributePath::from_iter([Step::Key(text(key).to_owned())]);
        text(key).parse().unwrap_or_else(|_| whole())
    };
    proposal.forces = items(&step["keys"]).iter().map(path).collect();
    proposal.tainted = step["old"]["taint"] == true;
    let Proposal { change, before, after, tainted, .. } = &mut proposal;
    let (op, diffs) = (text(&step["op"]), items(&step["diffs"]));
    if *tainted {
        change.notes.push("it is tainted".to_owned());
    } else if change.action == Action::Update && !["same", "update"].contains(&op) {
        change.notes.push(format!("Pulumi calls this step `{op}`"));
    } else if change.action == Action::Update && before == after && op != "same" {
        change.notes.push(match diffs.iter().map(text).collect::<Vec<_>>().join(", ") {
            names if names.is_empty() => "no input changes; its provider asks for it".to_owned(),
            names => format!("no input changes value; its provider finds a difference in {names}"),
        });
    }
    proposal
}

/// Every object of the state, by address.
pub fn steady(session: &Session) -> BTreeMap<String, Value> {
    let masker = session.secrets.masker();
    let current = session.state.resources().filter(|it| it["delete"] != true);
    let resources = current.map(|it| {
        let value = object(it, values::read(&it["inputs"]), values::read(&it["id"]), &masker);
        (session.address(text(&it["urn"])), value)
    });
    let outputs = session.state.outputs();
    let outputs =
        fields(&outputs).map(|(name, it)| (format!("output.{name}"), crate::outputs::object(it)));
    resources.chain(outputs).collect()
}
