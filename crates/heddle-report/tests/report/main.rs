mod diagram;
mod markdown;
mod plan;
mod summaries;
mod values;

use heddle_model::{
    Action, Attribute, Change, ChangeSet, Kind, Reason, StackPlan, StackSummary, Status,
};
use heddle_source::{Diagnostic, Location, RepoPath};
use serde_json::{Value as Json, json};

/// Text that would break out of a terminal, fence, table, label or element.
const AWKWARD: &str =
    "a\u{1b}[2J\r\u{7}\u{9b}\u{202e}\n```\n| `x` \\| </details><img src=x> @all \"&amp;\\";

fn plain(styled: &str) -> String {
    anstream::adapter::strip_str(styled).to_string()
}

/// A fixed digest keeps snapshots from changing with every detail of the model.
fn set(stacks: Vec<StackPlan>) -> ChangeSet {
    ChangeSet { digest: "sha256:1234".into(), ..ChangeSet::new(stacks, false) }
}

fn path(text: &str) -> RepoPath {
    RepoPath::new(text).unwrap()
}

fn stack(id: &str, status: Status) -> StackPlan {
    StackPlan::new(id.into(), Kind::Terraform, path(id), status)
}

fn changed(id: &str, changes: Vec<Change>) -> StackPlan {
    StackPlan { changes, ..stack(id, Status::Changed) }
}

fn because(file: &str) -> Vec<Reason> {
    vec![Reason { file: Some(path(file)), ..Reason::default() }]
}

/// `attributes` are written as in a saved change set.
fn change(action: Action, address: &str, attributes: Json) -> Change {
    let attributes: Vec<Attribute> = serde_json::from_value(attributes).unwrap();
    Change { attributes, ..Change::new(address, action) }
}

fn summary(id: &str, wave: usize) -> StackSummary {
    StackSummary {
        id: id.into(),
        kind: Kind::Terraform,
        path: RepoPath::root(),
        wave,
        state: None,
        reads: Vec::new(),
        loose_reads: Vec::new(),
        after: Vec::new(),
        reasons: Vec::new(),
        removed: false,
    }
}

/// A change set with `text` in every place that users can write to.
fn saying_everywhere(text: &str) -> ChangeSet {
    let place = Location::new(text, 1);
    let attributes = json!([
        {"path": text, "before": text, "after": [text, {text: text}], "forces_replacement": true},
        {"path": "document", "after": json!({text: text}).to_string(), "causes": [place]},
    ]);
    let texts = vec![text.to_owned()];
    let change = Change {
        deposed: Some(text.into()),
        moved_from: Some(text.into()),
        import_id: Some(text.into()),
        notes: texts.clone(),
        warnings: texts.clone(),
        ..change(Action::Replace, text, attributes)
    };
    let error = Diagnostic::error(text).at(place).detail(text).help(text);
    let failed = StackPlan {
        notes: texts.clone(),
        errors: vec![error],
        orphans: texts,
        reasons: because(text),
        ..stack(&format!("{text}2"), Status::Failed)
    };
    set(vec![changed(text, vec![change]), failed])
}
