//! One run of Terragrunt, and heddle's answers to the engine commands that it asks for.

use std::process::Command;
use std::sync::Arc;

use heddle_engines::{Failure, Files, Input};
use heddle_model::Value;
use heddle_source::{Diagnostic, RepoPath};
use heddle_terraform::Hosted;
use serde::Deserialize;

use super::checkout::Visit;
use super::launch::unstarted;
use super::{Purpose, Run};
use crate::generated::{GeneratedSecrets, Search};
use crate::inputs::Inputs;
use crate::relay::{Relay, Reply, Request};
use crate::unit::{UNIT_FILE, Unit};
use crate::{failure, locked};

/// Selects the unit in the working directory, and no other.
const JUST_THIS_UNIT: [&str; 5] =
    ["--all", "--filter", "{.}", "--no-filters-file", "--no-stack-generate"];

/// The moment at which Terragrunt would start the engine for the unit.
pub struct Turn<'a> {
    pub hosted: Hosted<'a>,
    /// Where its arguments have the plan written, for a hook to read.
    pub plan_file: Option<String>,
}

/// A row of the run report.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Row {
    result: String,
    cause: Option<String>,
}

impl Run<'_> {
    /// Runs Terragrunt with an engine's command line, and does `work` in the engine's place.
    /// Returns `None` if an `exclude` block keeps the unit from running.
    pub fn drive<T>(
        &self,
        words: &[&str],
        work: impl FnOnce(Turn) -> Result<T, Failure>,
    ) -> Result<Option<T>, Failure> {
        self.say("starting Terragrunt");
        let engine = self.task.engine;
        let relay = Relay::new(&engine.heddle).map_err(failure)?;
        let report = self.scratch.private("report.json");
        let _ = std::fs::remove_file(&report);
        let (mut command, wrapper) = self.command(self.unit().path())?;
        command.args(["run", "--tf-path"]).arg(relay.program());
        // The outputs of an excluded unit can still be read.
        let is_queued = self.purpose != Purpose::ReadState;
        if is_queued {
            command.args(JUST_THIS_UNIT).arg("--report-file").arg(&report);
        }
        command.arg("--").args(words);

        let (mut work, mut done, mut errors) = (Some(work), None, None);
        let processes = &engine.context.processes;
        let run = || processes.run_wrapped(&mut command, wrapper, None);
        let mut visit = self.visit();
        let finished = relay.serve(run, |request| {
            let reply = self.reply(request, words[0], &mut visit, &mut |turn| {
                let work = work.take().ok_or_else(|| {
                    let error =
                        Diagnostic::error("a hook failed, and heddle does not retry a unit");
                    failure(error.at(self.unit().location()))
                })?;
                work(turn).map(|result| done = Some(result))
            });
            reply.unwrap_or_else(|found| {
                errors.get_or_insert(found);
                Reply { status: 1, ..Reply::default() }
            })
        });
        drop(visit);
        if let Some(errors) = errors {
            return Err(self.placed(errors));
        }
        let finished = finished.map_err(unstarted)?;
        let rows = std::fs::read(report).ok().and_then(|text| serde_json::from_slice(&text).ok());
        let rows: Vec<Row> = rows.unwrap_or_default();
        match (&rows[..], done) {
            ([row], None) if row.result == "excluded" => Ok(None),
            ([row], Some(done)) if row.result == "succeeded" && finished.succeeded() => {
                Ok(Some(done))
            }
            (_, Some(done)) if !is_queued && finished.succeeded() => Ok(Some(done)),
            _ if processes.is_interrupted() => Err(Vec::new()),
            (rows, _) => {
                Err(self.errors(&finished, rows.first().and_then(|it| it.cause.as_deref())))
            }
        }
    }

    fn reply(
        &self,
        request: Request,
        wanted: &str,
        visit: &mut Option<Visit>,
        work: &mut dyn FnMut(Turn) -> Result<(), Failure>,
    ) -> Result<Reply, Failure> {
        let command = request.arguments.first().map_or("", String::as_str);
        if request.env.contains_key("TG_CTX_HOOK_NAME") {
            return self.pass_on(&request, self.unit());
        }
        if command == "-version" {
            return self.version(&request);
        }
        let Some(owner) = self.owner(&request.directory) else {
            return Err(failure(
                Diagnostic::error("Terragrunt reads a unit that heddle cannot place")
                    .at(self.unit().location())
                    .help("Keep its dependencies, and their `download_dir`, in the repository."),
            ));
        };
        if owner != *self.unit().path() {
            let entered = visit.iter_mut().filter(|_| command == "init");
            entered.for_each(|visit| visit.lock_files.insert(0, self.lock_file(&owner)));
            return self.reply_for_other(&request, &owner);
        }
        *visit = None;
        if command == "plan" {
            self.require_real_outputs()?;
        }
        match command {
            _ if command == wanted => work(self.turn(request)?)?,
            // The plan that is about to be applied was made here a moment ago.
            "init" if wanted == "apply" => {}
            "init" => self.turn(request)?.hosted.init(self.purpose == Purpose::Apply)?,
            _ => return self.pass_on(&request, self.unit()),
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
            (Some("init"), Some(unit)) => self.pass_on(request, unit),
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
        let mut marked = inputs.marked(&mut env, &self.env());
        for (name, value) in generated.variables {
            if !marked.get(&name).is_some_and(Value::has_unknown) {
                marked.insert(name, value);
            }
        }
        marked.values().for_each(|value| self.secrets.add_marked(value));

        let plan_file = self.scratch.private("plan").display().to_string();
        let is_heddles =
            |word: &str| word == plan_file || word == "-destroy" && self.task.job.destroy;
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

    fn pass_on(&self, request: &Request, unit: &Unit) -> Result<Reply, Failure> {
        let engine = self.task.engine;
        let program = engine.terraform.program(&unit.root.binary, &request.env);
        let mut command = Command::new(program.map_err(failure)?);
        command.args(&request.arguments).current_dir(&request.directory);
        let finished = engine.context.processes.run(command.env_clear().envs(&request.env));
        let finished = finished.map_err(failure)?;
        let status = finished.code.and_then(|code| code.try_into().ok()).unwrap_or(1);
        Ok(Reply { status, stdout: finished.stdout, stderr: finished.stderr })
    }

    fn version(&self, request: &Request) -> Result<Reply, Failure> {
        let binary = &self.unit().root.binary;
        let key = (binary.name.clone(), binary.version.clone(), request.env.get("PATH").cloned());
        if let Some(known) = locked(&self.task.engine.versions).get(&key) {
            return Ok(known.clone());
        }
        let reply = self.pass_on(request, self.unit())?;
        locked(&self.task.engine.versions)
            .extend((reply.status == 0).then(|| (key, reply.clone())));
        Ok(reply)
    }
}
