//! A unit's part in a run of Terragrunt: its answers to the engine commands that are asked for.

use std::path::Path;
use std::sync::{Arc, mpsc};

use heddle_engines::{Failure, Files, Finished, Input, Seat};
use heddle_model::Value;
use heddle_source::{Diagnostic, RepoPath};
use heddle_terraform::Hosted;

use super::wave::{Call, Ending, Member, PLAN_FILE, Row, Wave};
use super::{Purpose, Run};
use crate::arguments::secret_variables;
use crate::failure;
use crate::generated::{GeneratedSecrets, Search};
use crate::inputs::Inputs;
use crate::relay::{Reply, Request};
use crate::unit::{UNIT_FILE, Unit};

/// What Terragrunt is run for. Units come to these in this order.
#[derive(Clone, Copy)]
pub enum Step<'a> {
    Output,
    Init,
    Plan,
    Apply(&'a Path),
}

/// The moment at which Terragrunt would start the engine for the unit.
pub struct Turn<'a> {
    pub hosted: Hosted<'a>,
    /// Where its arguments have the plan written, for a hook to read.
    pub plan_file: Option<String>,
}

impl Run<'_> {
    /// Has Terragrunt run the step, with the other units of the batch if there are any, and does
    /// `work` in the engine's place. Returns `None` if an `exclude` block keeps it from running.
    pub fn drive<T>(
        &self,
        step: Step,
        work: impl FnOnce(Turn) -> Result<T, Failure>,
    ) -> Result<Option<T>, Failure> {
        self.require_outputs()?;
        let (mut work, mut done) = (Some(work), None);
        let mut work_once = |turn: Turn| {
            let work = work.take().ok_or_else(|| {
                let error = Diagnostic::error("a hook failed, and heddle does not retry a unit");
                failure(error.at(self.unit().location()))
            })?;
            work(turn).map(|result| done = Some(result))
        };
        let mut ending = self.take_part(step, self.seat(), &mut work_once);
        let is_interrupted = || self.task.engine.context.processes.is_interrupted();
        // One unit can stop Terragrunt from starting any, and why a unit did not start is only
        // in the log, which is that of all.
        if let Ok(Ending { finished: None, row, .. }) = &ending
            && !row.as_ref().is_some_and(Row::is_conclusive)
            && !self.has_started.get()
            && !is_interrupted()
        {
            ending = self.take_part(step, None, &mut work_once);
        }
        if matches!(step, Step::Apply(_)) && work.is_some() {
            self.seat().inspect(|seat| seat.miss_turn());
        }
        if is_interrupted() && work.is_some() {
            return Err(Vec::new());
        }
        let Ending { finished, row, fallbacks } = ending?;
        self.require_no_fallback(&fallbacks).map_err(|it| self.placed(it))?;
        let silence = || Finished { code: Some(0), stdout: String::new(), stderr: String::new() };
        let finished = finished.unwrap_or_else(silence);
        match (row.as_ref().map(|row| row.result.as_str()), done) {
            (Some("excluded"), None) => Ok(None),
            (Some("succeeded"), Some(done)) if finished.succeeded() => Ok(Some(done)),
            (_, Some(done)) if self.purpose == Purpose::ReadState && finished.succeeded() => {
                Ok(Some(done))
            }
            _ if is_interrupted() => Err(Vec::new()),
            _ => Err(self.errors(&finished, row.and_then(|row| row.cause).as_deref())),
        }
    }

    /// Answers Terragrunt until it ends. Without a `seat`, the run is this unit's alone.
    fn take_part(
        &self,
        step: Step,
        seat: Option<&Seat>,
        work: &mut dyn FnMut(Turn) -> Result<(), Failure>,
    ) -> Result<Ending, Failure> {
        let (engine, job) = (self.task.engine, self.task.job);
        let (stage, words): (u8, &[&str]) = match step {
            Step::Output => (0, &["output"]),
            Step::Init => (1, &["init"]),
            Step::Plan if job.destroy => (2, &["plan", "-destroy"]),
            Step::Plan => (2, &["plan"]),
            Step::Apply(_) => (3, &["apply"]),
        };
        let (command, wrapper) = self.command(self.unit().path())?;
        self.has_started.set(false);
        self.fetched.take();
        let (calls, called) = mpsc::channel();
        let member = self.member(step, calls);
        self.say("starting Terragrunt");
        let members = match seat {
            Some(seat) => seat.meet(stage, member),
            None => Some(vec![member]),
        };
        // A run of one keeps its slot, so that `--jobs` also limits how many of those there are.
        let shared = seat.filter(|_| members.as_ref().is_none_or(|all| all.len() > 1));
        std::thread::scope(|scope| {
            if let Some(members) = members {
                let visit = members.iter().any(|it| it.visits).then(|| self.wait_to_visit());
                let parallelism =
                    (self.purpose != Purpose::ReadState).then(|| job.seat.map_or(1, Seat::jobs));
                let binary = &self.unit().root.binary;
                let wave = Wave { engine, binary, members, words, parallelism };
                scope.spawn(move || wave.run(command, wrapper, visit));
            }
            // Moved here to go first on a panic, so that Terragrunt is not left waiting.
            let (called, mut errors) = (called, None);
            loop {
                let call = shared.map_or_else(|| called.recv(), |seat| seat.idle(|| called.recv()));
                match call.expect("a run tells each member that it has ended") {
                    Call::Ask { request, for_all, reply } => {
                        let answer = self.reply(request, words[0], work).unwrap_or_else(|found| {
                            errors = errors.take().or((!for_all).then_some(found));
                            Reply::FAILED
                        });
                        let _ = reply.send(answer);
                    }
                    Call::Fetched(unit) => drop(self.fetched.borrow_mut().insert(unit)),
                    Call::Fail(found) => errors = errors.or(Some(found)),
                    Call::End(ending) => return errors.map_or(ending, |it| Err(self.placed(it))),
                }
            }
        })
    }

    fn member(&self, step: Step, calls: mpsc::Sender<Call>) -> Member {
        Member {
            path: self.unit().path().clone(),
            directory: self.place(self.unit().path()),
            copy: self.in_copy.then(|| self.scratch.private("")),
            hashes: self.unit_hashes(),
            reads: self.read_dependencies().map(|(_, target)| target.clone()).collect(),
            visits: self.visits(),
            plan: if let Step::Apply(plan) = step { Some(plan.to_owned()) } else { None },
            calls,
        }
    }

    fn reply(
        &self,
        request: Request,
        wanted: &str,
        work: &mut dyn FnMut(Turn) -> Result<(), Failure>,
    ) -> Result<Reply, Failure> {
        let command = request.arguments.first().map_or("", String::as_str);
        let Some(owner) = self.owner(&request.directory) else {
            return Err(failure(
                Diagnostic::error("Terragrunt reads a unit that heddle cannot place")
                    .at(self.unit().location())
                    .help("Keep its dependencies, and their `download_dir`, in the repository."),
            ));
        };
        if owner != *self.unit().path() {
            return self.reply_for_other(&request, &owner);
        }
        self.has_started.set(true);
        if self.task.engine.context.processes.is_interrupted() {
            return Err(Vec::new());
        }
        if matches!(command, "plan" | "apply") {
            self.require_real_outputs()?;
        }
        match command {
            _ if command == wanted => work(self.turn(request)?)?,
            // The plan that is about to be applied was made here a moment ago.
            "init" if wanted == "apply" => {}
            "init" => self.turn(request)?.hosted.init(self.purpose == Purpose::Apply)?,
            _ => return self.task.engine.pass_on(&request, &self.unit().root.binary),
        }
        Ok(Reply::default())
    }

    fn reply_for_other(&self, request: &Request, unit: &RepoPath) -> Result<Reply, Failure> {
        // In a directory with the unit's code, its hooks run, and may expect a real `init`.
        let has_hooks =
            |unit: &&Arc<Unit>| unit.roams && request.directory.join(UNIT_FILE).exists();
        match (
            request.arguments.first().map(String::as_str),
            self.task.catalog.get(unit).filter(has_hooks),
        ) {
            (Some("output"), _) => Ok(Reply { stdout: self.answer(unit)?, ..Reply::default() }),
            (Some("init"), Some(unit)) => self.task.engine.pass_on(request, &unit.root.binary),
            _ => Ok(Reply::default()),
        }
    }

    fn turn(&self, request: Request) -> Result<Turn<'_>, Failure> {
        let Request { directory, arguments, mut env } = request;
        let directory = self.settle(&directory)?;
        self.directory.replace(Some(directory.clone()));
        let inputs = self.inputs();
        let generated = self.generated_secrets(&inputs, &directory)?;
        for text in &generated.texts {
            // As a field, a plain word is hidden in this unit alone.
            self.secrets.add(&Value::Map([(String::new(), text.as_str().into())].into()));
        }
        let passed = secret_variables(self.unit(), &inputs, &arguments, &env);
        let mut marked = inputs.marked(&mut env, &self.env());
        for (name, value) in generated.variables.into_iter().chain(passed) {
            if !marked.get(&name).is_some_and(Value::has_unknown) {
                marked.insert(name, value);
            }
        }
        marked.values().for_each(|value| self.secrets.add_marked(value));

        let is_heddles = |word: &str| {
            word.ends_with(PLAN_FILE) && arguments[0] == "apply"
                || word == "-destroy" && self.task.job.destroy
        };
        let options = arguments.iter().skip(1).filter(|it| !is_heddles(it));
        let options = shlex::try_join(options.map(String::as_str)).unwrap_or_default();
        let given = env.entry(format!("TF_CLI_ARGS_{}", arguments[0])).or_default();
        *given = format!("{given} {options}");
        let mut out = arguments.iter().skip_while(|word| !word.starts_with("-out"));
        let plan_file =
            out.next().and_then(|it| it.strip_prefix("-out=").or(out.next().map(String::as_str)));
        let hosted = Hosted {
            engine: &self.task.engine.terraform,
            job: self.task.job,
            root: &self.unit().root,
            scratch: &self.scratch,
            in_copy: self.in_copy,
            directory,
            env,
            marked,
            secrets: &self.secrets,
            secret_literals: generated.texts.into_iter().chain(generated.data_files).collect(),
        };
        Ok(Turn { hosted, plan_file: plan_file.map(str::to_owned) })
    }

    fn generated_secrets(
        &self,
        inputs: &Inputs,
        directory: &RepoPath,
    ) -> Result<GeneratedSecrets, Failure> {
        let job = self.task.job;
        let read = |input: &Input| match &input.files {
            Files::One(file) => job.tree.read_text(file).ok(),
            _ => None,
        };
        let search = Search {
            unit: self.unit(),
            inputs,
            directory: &self.place(directory),
            real_text: &|text| self.scratch.real_text(text),
            sources: &|| job.stack.inputs.iter().filter_map(read).collect(),
        };
        search.run()
    }
}
