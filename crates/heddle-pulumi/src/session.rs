//! Pulumi at work on one stack in one directory: a private copy, or for an apply the real one.

use std::collections::BTreeSet;
use std::process::Command;

use heddle_engines::config::Launch;
use heddle_engines::{Failure, Finished, Job, Output, Outputs, Progress, Scratch, failure};
use heddle_model::{Secrets, Value};
use heddle_source::{Diagnostic, Location, in_words};
use serde_json::Value as Json;

use crate::backend::{self, Backend};
use crate::cli::Cli;
use crate::discover::{Detail, Name};
use crate::state::State;
use crate::values::{self, fields, items, text};
use crate::{Pulumi, copy};

const NO_SUCH_STACK: i32 = 6;

pub struct Session<'a> {
    pub engine: &'a Pulumi,
    pub job: &'a Job<'a>,
    pub detail: &'a Detail,
    pub scratch: Scratch,
    is_in_copy: bool,
    pub backend: Backend,
    /// Pulumi on the stack's backend.
    pub real: Cli<'a>,
    /// Pulumi on a private backend, once that stands in for the real one.
    pub private: Option<Cli<'a>>,
    /// As `--stack` takes it.
    pub stack: String,
    pub state: State,
    /// The secrets that this stack meets. What it derives from them must not depend on which
    /// other stacks happen to have finished.
    pub secrets: Secrets,
    pub notes: Vec<String>,
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.engine.context.secrets.add_all(&self.secrets);
    }
}

impl<'a> Session<'a> {
    pub fn for_reading(engine: &'a Pulumi, job: &'a Job<'a>) -> Result<Self, Failure> {
        Self::new(engine, job, job.settings.for_plan(), true)
    }

    /// A removed stack's code is only at the base, and so needs a copy.
    pub fn for_apply(engine: &'a Pulumi, job: &'a Job<'a>) -> Result<Self, Failure> {
        Self::new(engine, job, job.settings.for_apply(), job.removed)
    }

    fn new(
        engine: &'a Pulumi,
        job: &'a Job<'a>,
        launch: Launch,
        is_in_copy: bool,
    ) -> Result<Self, Failure> {
        let (context, detail) = (&*engine.context, Detail::of(job.stack));
        let mut scratch = Scratch::new(&context.checkout).map_err(failure)?;
        let real_directory = job.stack.path.under(&context.checkout);
        let mut env = context.env.clone();
        let mut directory = real_directory.clone();
        if is_in_copy {
            directory = scratch.mirror(&real_directory);
            env.extend(copy::VARIABLES.map(|(name, value)| (name.to_owned(), value.to_owned())));
        }
        let binary = job.settings.binary.as_deref();
        let mut real = Cli::new(context, binary, env, launch, directory).map_err(failure)?;
        if is_in_copy {
            copy::inputs(&mut scratch, job, &context.checkout).map_err(failure)?;
            copy::ignored(&mut scratch, job, &context.checkout).map_err(failure)?;
            if !detail.project.is_yaml() {
                scratch.point_at_git().map_err(failure)?;
            }
        }
        let given = real.env.get(backend::VARIABLE).map(String::as_str).filter(|it| !it.is_empty());
        let given = given.or(detail.project.document.text_at(&["backend", "url"]));
        let backend = Backend::new(given.unwrap_or_default(), &real_directory);
        if !backend.url.is_empty() {
            real.env.insert(backend::VARIABLE.to_owned(), backend.url.clone());
        }
        let mut session = Self {
            engine,
            job,
            detail,
            scratch,
            is_in_copy,
            backend,
            real,
            private: None,
            stack: detail.stack.clone().unwrap_or_default(),
            state: State::default(),
            secrets: Secrets::default(),
            notes: Vec::new(),
        };
        let outputs = job.upstreams.iter().flat_map(|upstream| upstream.outputs.values());
        let given = job.variables.values().chain(outputs.map(|output| &output.value));
        given.for_each(|value| session.secrets.add_marked(value));

        session.say("reading state");
        if session.backend.url.is_empty() || session.real.has_wrapper() {
            let user = session.json("whoami", &mut session.real.command(&["whoami", "--json"]))?;
            session.backend = Backend::new(text(&user["url"]), &real_directory);
            if session.backend.url != text(&user["url"]) {
                session.real = session.real.on_backend(&session.backend.url);
            }
        }
        if detail.stack.is_none() {
            session.stack = session.only_stack()?;
        }
        session.state = session.export(&session.stack, true)?;
        Ok(session)
    }

    fn only_stack(&mut self) -> Result<String, Failure> {
        let listed = match self.backend.is_unused() {
            true => Json::Null,
            false => self.json("stack ls", &mut self.real.command(&["stack", "ls", "--json"]))?,
        };
        let names: BTreeSet<_> = items(&listed).iter().map(|stack| text(&stack["name"])).collect();
        let project = &self.detail.project;
        if let (Some(only), 1) = (names.first(), names.len()) {
            self.notes.push(format!("It has no stack file; `{only}` is its one stack."));
            return Ok((*only).to_owned());
        }
        let found = if names.is_empty() { "none".to_owned() } else { in_words(&names, 5) };
        let example = if names.is_empty() { vec!["dev"] } else { Vec::from_iter(names) };
        Err(failure(
            Diagnostic::error(format!("cannot tell which stack of {} is meant", project.name))
                .at(Location::new(&project.file, 0))
                .detail(format!("The project has no stack file, and its backend has {found}."))
                .help(format!(
                    "Commit a {} for each stack, or put `stacks = {example:?}` under \
                     [stack.{:?}] in heddle.toml.",
                    project.stack_file("NAME").file_name(),
                    project.directory.to_string(),
                )),
        ))
    }

    pub fn name(&self) -> Name {
        Name::new(&self.detail.project.name, &self.stack)
    }

    pub fn say(&self, doing: &str) {
        (self.job.progress)(Progress::Doing(doing));
    }

    /// Pulumi on the backend that previews use.
    pub fn cli(&self) -> &Cli<'a> {
        self.private.as_ref().unwrap_or(&self.real)
    }

    pub fn on_stack(&self, arguments: &[&str]) -> Command {
        let mut command = self.cli().command(arguments);
        command.arg("--stack").arg(&self.stack);
        command
    }

    /// The state that the real backend has for a stack.
    pub fn export(&self, stack: &str, with_secrets: bool) -> Result<State, Failure> {
        if self.backend.is_unused() {
            return Ok(State::default());
        }
        let mut command = self.real.command(&["stack", "export", "--stack", stack]);
        self.read_export(self.real.run(command.args(with_secrets.then_some("--show-secrets")))?)
    }

    pub fn read_export(&self, finished: Finished) -> Result<State, Failure> {
        if finished.code == Some(NO_SUCH_STACK) || finished.stderr.contains("error: no stack named")
        {
            return Ok(State::default());
        }
        let state = State(self.parsed("stack export", finished)?);
        self.secrets.add_marked(&values::read(&state.0));
        Ok(state)
    }

    pub fn json(&self, name: &str, command: &mut Command) -> Result<Json, Failure> {
        self.parsed(name, self.cli().run(command)?)
    }

    fn parsed(&self, name: &str, finished: Finished) -> Result<Json, Failure> {
        serde_json::from_str(&self.succeeded(name, finished)?.stdout).map_err(|error| {
            failure(
                Diagnostic::error(format!("`pulumi {name}` did not print what heddle expects"))
                    .detail(format!("{error}."))
                    .help("A wrapper must print nothing of its own to standard output."),
            )
        })
    }

    pub fn succeeded(&self, name: &str, finished: Finished) -> Result<Finished, Failure> {
        let is_fine = finished.succeeded() && !regex!("(?m)^error: ").is_match(&finished.stderr);
        if is_fine { Ok(finished) } else { Err(self.errors(name, &finished)) }
    }

    /// Text with the checkout's paths as the program sees them.
    pub fn as_seen(&self, text: &str) -> String {
        if self.is_in_copy { self.scratch.relocated(text) } else { text.to_owned() }
    }

    /// Outputs for other stacks, with each part that holds a secret marked.
    pub fn exported(&self, outputs: &Value) -> Outputs {
        let mut outputs = outputs.clone();
        self.scratch.to_real(&mut outputs);
        self.secrets.masker().hide_within(&mut outputs);
        let present = fields(&outputs).filter(|(_, value)| !value.is_null());
        present
            .map(|(name, it)| (name.clone(), Output { value: it.clone(), value_type: None }))
            .collect()
    }

    pub fn addresses(&self, names: &BTreeSet<Name>) -> Vec<String> {
        names.iter().map(|name| self.detail.names.address(&self.job.stack.id, name)).collect()
    }

    /// A resource may be named after a secret.
    pub fn address(&self, urn: &str) -> String {
        let name = crate::events::name_in(urn);
        format!("{}{}", &urn[..urn.len() - name.len()], self.secrets.masker().text(name))
    }
}
