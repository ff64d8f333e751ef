//! Runs one preview and reads what it found.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::Command;

use heddle_engines::{Failure, Plan, failure, replace_path};
use heddle_model::fit::CHECKOUT;
use heddle_model::{Code, Proposal, Value};
use heddle_source::{Diagnostic, in_words};
use serde_json::Value as Json;

use crate::backend::Private;
use crate::cli::Cli;
use crate::discover::Name;
use crate::events::{Events, name_in};
use crate::session::Session;
use crate::state::{self, State};
use crate::values::{self, fields, text};
use crate::{PROVIDER_PREFIX, REFERENCE_TYPE, changes, outputs};

/// The outputs that other stacks will have, marked as Pulumi marks them.
pub type Planned = BTreeMap<Name, Value>;

/// Previews one stack, as often as needed.
pub struct Planner<'a> {
    pub session: Session<'a>,
    pub planned: Planned,
    config: Option<PathBuf>,
    /// The stacks that the private backend has been asked for.
    served: BTreeSet<Name>,
    /// The stacks that the program has read, or tried to.
    pub read: BTreeSet<Name>,
}

/// What one preview found.
#[derive(Default)]
pub struct Run {
    pub changes: Vec<Proposal>,
    /// With a mark wherever Pulumi hid something.
    pub outputs: Value,
    /// With only the marks that the state would have.
    pub exact_outputs: Value,
    pub events: Events,
    /// `resourcePlans` of the saved plan.
    pub resources: Json,
}

impl<'a> Planner<'a> {
    pub fn new(session: Session<'a>) -> Self {
        let (planned, served, read) = Default::default();
        Self { session, planned, config: None, served, read }
    }

    pub fn plan_file(&self) -> PathBuf {
        self.session.scratch.private("plan.json")
    }

    /// Chooses the backend and writes the config.
    pub fn set_up(&mut self) -> Result<(), Failure> {
        let session = &mut self.session;
        let state = session.state.0.to_string();
        // In a copy, each path in the state that leads into the checkout would look like a change.
        let needs_private =
            !session.state.exists() || !self.planned.is_empty() || session.as_seen(&state) != state;
        if session.backend.is_self_managed() && needs_private {
            let own = State(serde_json::from_str(&session.as_seen(&state)).unwrap_or_default());
            let private = Private(&session.scratch);
            private.put(&session.name(), &own).map_err(failure)?;
            session.private = Some(session.real.on_backend(&private.url()));
            self.served.insert(session.name());
            for name in self.planned.keys().cloned().chain(own.references()).collect::<Vec<_>>() {
                self.serve(&name)?;
            }
        } else if !session.state.exists() {
            let (stack, directory) = (&session.stack, &session.job.stack.path);
            return Err(failure(
                Diagnostic::error(format!("{} has no stack `{stack}`", session.backend.url))
                    .detail("A preview needs one there, and planning creates nothing.")
                    .help(format!("Run `pulumi stack init {stack}` in {directory}.")),
            ));
        }
        self.session.learn_secret_config()?;
        self.config = self.session.write_config()?;
        Ok(())
    }

    /// Gives the private backend another stack's outputs. Says whether it gained a stack.
    fn serve(&mut self, name: &Name) -> Result<bool, Failure> {
        if !self.served.insert(name.clone()) {
            return Ok(false);
        }
        let (session, planned) = (&mut self.session, self.planned.get(name));
        let mut outputs = planned.cloned();
        if planned.is_none_or(Value::has_secret) {
            let in_clear = session.export(&name.in_full(), true);
            let is_readable = in_clear.is_ok();
            let state = in_clear.or_else(|_| session.export(&name.in_full(), false))?;
            outputs = outputs.or_else(|| state.exists().then(|| state.outputs()));
            // As the real reference will.
            if let Some(Value::Map(outputs)) = outputs.as_mut().filter(|_| !is_readable) {
                outputs.retain(|_, output| !output.has_secret());
                let Name { project, stack } = name;
                let note = format!("It cannot decrypt the secret outputs of {project}/{stack}.");
                session.notes.push(note);
            }
        }
        let Some(outputs) = outputs else { return Ok(false) };
        let state = session.as_seen(&State::of_outputs(name, &outputs).0.to_string());
        let state = State(serde_json::from_str(&state).unwrap_or_default());
        Private(&session.scratch).put(name, &state).map_err(failure)?;
        Ok(true)
    }

    fn serve_those_read(&mut self) -> Result<bool, Failure> {
        let mut has_gained = false;
        if self.session.private.is_some() {
            for name in self.read.clone() {
                has_gained |= self.serve(&name)?;
            }
        }
        Ok(has_gained)
    }

    /// An error may quote another stack's secret, and a failed preview saves no plan that marks it.
    fn learn_secrets_read(&self, events: &Events) {
        let references = events.steps().filter(|step| step["type"] == REFERENCE_TYPE);
        for name in references.filter_map(|step| step["new"]["inputs"]["name"].as_str()) {
            // What cannot be decrypted here, the program did not get either.
            let _ = self.session.export(name, true);
        }
    }

    /// `verb` with all that the preview and the apply have in common. heddle's own options come
    /// last, so that they win.
    pub fn command(&self, cli: &Cli, verb: &str) -> Command {
        let options = &self.session.job.options;
        let mut command = cli.command(&[verb]);
        command.args(&options.arguments);
        command.args(options.targets.iter().map(|urn| format!("--target={urn}")));
        command.args(options.replace.iter().map(|urn| format!("--replace={urn}")));
        command.args(["--json", "--stack", &self.session.stack]);
        command
            .args(self.config.iter().flat_map(|file| ["--config-file".as_ref(), file.as_os_str()]));
        command
    }

    pub fn run(&mut self) -> Result<Run, Failure> {
        let (destroy, file) = (self.session.job.destroy, self.plan_file());
        let events = loop {
            self.session.say("previewing");
            let _ = std::fs::remove_file(&file);
            let (cli, verb) = (self.session.cli(), if destroy { "destroy" } else { "preview" });
            let mut command = self.command(cli, verb);
            match destroy {
                // Pulumi would remove the stack even after a preview.
                true => command.args(["--preview-only", "--remove=false"]),
                // The events hide secrets even so; only the private file has them.
                false => command.arg("--show-secrets").arg("--save-plan").arg(&file),
            };
            let finished = cli.run(&mut command)?;
            let events = Events::of(&finished);
            self.read.extend(events.steps().filter_map(|step| state::referred_to(&step["new"])));
            // A program may carry on without a stack that it could not read.
            if self.serve_those_read()? {
                continue;
            }
            if !finished.succeeded() || !events.are_complete(true) {
                self.learn_secrets_read(&events);
                return Err(self.session.errors(verb, &finished));
            }
            break events;
        };
        let mut saved = Json::Null;
        if !destroy {
            let bytes = fs_err::read(&file).map_err(failure)?;
            saved = serde_json::from_slice(&bytes)
                .map_err(|error| failure(std::io::Error::from(error)))?;
        }
        let (session, resources) = (&self.session, saved["resourcePlans"].clone());
        session.secrets.add_marked(&values::read(&resources));
        let (outputs, exact_outputs) = outputs::planned(session, &events, &resources);
        let changes = changes::read(session, &events, &resources);
        Ok(Run { changes, outputs, exact_outputs, events, resources })
    }

    /// The plan as other parts of heddle take it.
    pub fn finish(&mut self, mut run: Run) -> Plan {
        let warnings = self.session.warnings(&run.events);
        self.session.notes.extend(warnings);
        let unfinished: Vec<_> = self.session.state.unfinished().map(name_in).collect();
        if !unfinished.is_empty() {
            let note = format!(
                "An earlier update was cut short while it worked on {}, which may exist without \
                 Pulumi knowing. `pulumi refresh` settles that.",
                in_words(unfinished, 5)
            );
            self.session.notes.push(note);
        }
        let session = &self.session;
        session.scratch.to_real(&mut run.outputs);
        let mut changes = std::mem::take(&mut run.changes);
        let moved = outputs::changes(session, &run, &changes);
        changes.extend(moved);
        let mut steady = changes::steady(session);
        changes.iter().for_each(|proposal| drop(steady.remove(&proposal.change.address)));

        let checkout = &session.engine.context.checkout;
        let sides = changes.iter_mut().flat_map(|it| [&mut it.before, &mut it.after]);
        for value in sides.chain(steady.values_mut()) {
            values::tidy(value);
            session.scratch.to_real(value);
            replace_path(value, &checkout.to_string_lossy(), CHECKOUT);
        }
        let code = Code {
            providers: providers(session, &run.resources),
            state: session.name().address(Some(&session.backend.address(checkout))),
            // A destroy that has finished leaves nothing to tell the state by.
            lineage: if session.job.destroy { "" } else { session.state.birth() }.to_owned(),
            ..Code::default()
        };
        let outputs = session.exported(&run.outputs);
        Plan { changes, steady, outputs, code: Some(code), ..Plan::default() }
    }
}

/// The versions that the program asks for.
fn providers(session: &Session, resources: &Json) -> BTreeMap<String, String> {
    let mut versions = BTreeMap::<_, BTreeSet<_>>::new();
    let stored = changes::Stored::of(&session.state);
    for (urn, plan) in resources.as_object().into_iter().flatten() {
        let Some(name) = text(&plan["goal"]["type"]).strip_prefix(PROVIDER_PREFIX) else {
            continue;
        };
        let inputs = changes::planned_inputs(&stored.inputs(urn), plan);
        let version =
            fields(&inputs).find(|(key, _)| *key == "version").and_then(|it| it.1.as_str());
        if let Some(version) = version {
            versions.entry(name.to_owned()).or_default().insert(version.to_owned());
        }
    }
    versions.into_iter().map(|(name, all)| (name, Vec::from_iter(all).join(", "))).collect()
}
