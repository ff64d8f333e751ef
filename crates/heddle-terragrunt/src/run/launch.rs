//! Starts `terragrunt`, and the engine for the commands that heddle only passes on.

use std::process::Command;

use heddle_engines::{Failure, Finished, locate, locate_wrapper};
use heddle_roots::Binary;
use heddle_source::{Diagnostic, RepoPath, locked};

use super::{Purpose, Run};
use crate::relay::{Reply, Request};
use crate::{Env, Terragrunt, failure};

/// Starts of the settings that would change which units run, where, or what comes back.
const OVERRULED: [&str; 18] = [
    "ALL",
    "CONFIG",
    "DEPENDENCY_FETCH",
    "DOWNLOAD",
    "EXCLUDE",
    "FAIL_FAST",
    "FETCH_DEPENDENCY",
    "FILTER",
    "GRAPH",
    "INCLUDE",
    "JSON_OUT_DIR",
    "LOG_",
    "NO_AUTO_INIT",
    "OUT_DIR",
    "PROVIDER_CACHE",
    "QUEUE_",
    "REPORT_",
    "WORKING_DIR",
];
const SETTLED: [(&str, &str); 9] = [
    ("TG_NON_INTERACTIVE", "true"),
    ("TG_NO_COLOR", "true"),
    ("TG_NO_TIPS", "true"),
    ("TG_LOG_FORMAT", "json"),
    ("TG_LOG_LEVEL", "error"),
    ("TG_LOG_SHOW_ABS_PATHS", "true"),
    ("TG_NO_DEPENDENCY_FETCH_OUTPUT_FROM_STATE", "true"),
    ("CHECKPOINT_DISABLE", "1"),
    ("GIT_OPTIONAL_LOCKS", "0"),
];

impl Run<'_> {
    /// The environment that Terragrunt starts with.
    pub(super) fn env(&self) -> Env {
        let mut env = self.task.engine.context.env.clone();
        env.extend(self.launch.env.clone());
        env.retain(|name, _| {
            let setting = name.strip_prefix("TG_").or(name.strip_prefix("TERRAGRUNT_"));
            let setting = setting.unwrap_or_default();
            // Only an apply may create the bucket.
            let creates = setting == "BACKEND_BOOTSTRAP" && self.purpose != Purpose::Apply;
            !OVERRULED.iter().any(|it| setting.starts_with(it)) && !creates && name != "TF_DATA_DIR"
        });
        let workspace = self.task.job.settings.workspace.clone();
        env.extend(workspace.map(|name| ("TF_WORKSPACE".to_owned(), name)));
        env.extend(SETTLED.map(|(name, value)| (name.to_owned(), value.to_owned())));
        env
    }

    /// The command, and how many of its words are a wrapper.
    pub(super) fn command(&self, directory: &RepoPath) -> Result<(Command, usize), Failure> {
        let (env, checkout) = (self.env(), &self.task.engine.context.checkout);
        let program = locate("terragrunt", &env, checkout).ok_or_else(|| {
            failure(
                Diagnostic::error("cannot find `terragrunt`")
                    .help("Install Terragrunt 1.0 or later (https://docs.terragrunt.com) on PATH."),
            )
        })?;
        let wrapper =
            locate_wrapper(self.launch.wrapper.clone(), &env, checkout).map_err(failure)?;
        let mut words = wrapper.iter().map(Into::into).chain([program.clone()]);
        let mut command = Command::new(words.next().unwrap_or(program));
        let directory = self.place(directory);
        command.args(words).current_dir(&directory).env_clear().envs(env).env("PWD", directory);
        Ok((command, wrapper.len()))
    }

    /// Runs a command of Terragrunt that starts no engine.
    pub fn ask(&self, directory: &RepoPath, words: &[&str]) -> Result<Finished, Failure> {
        let (mut command, wrapper) = self.command(directory)?;
        let processes = &self.task.engine.context.processes;
        processes.run_wrapped(command.args(words), wrapper, None).map_err(unstarted)
    }

    pub(super) fn succeed(&self, directory: &RepoPath, words: &[&str]) -> Result<(), Failure> {
        let finished = self.ask(directory, words)?;
        if finished.succeeded() { Ok(()) } else { Err(self.errors(&finished, None)) }
    }
}

impl Terragrunt {
    pub(super) fn pass_on(&self, request: &Request, binary: &Binary) -> Result<Reply, Failure> {
        let program = self.terraform.program(binary, &request.env);
        let mut command = Command::new(program.map_err(failure)?);
        command.args(&request.arguments).current_dir(&request.directory);
        let finished = self.context.processes.run(command.env_clear().envs(&request.env));
        let finished = finished.map_err(failure)?;
        let status = finished.code.and_then(|code| code.try_into().ok()).unwrap_or(1);
        Ok(Reply { status, stdout: finished.stdout, stderr: finished.stderr })
    }

    pub(super) fn version(&self, request: &Request, binary: &Binary) -> Result<Reply, Failure> {
        let key = (binary.name.clone(), binary.version.clone(), request.env.get("PATH").cloned());
        if let Some(known) = locked(&self.versions).get(&key) {
            return Ok(known.clone());
        }
        let reply = self.pass_on(request, binary)?;
        locked(&self.versions).extend((reply.status == 0).then(|| (key, reply.clone())));
        Ok(reply)
    }
}

pub(super) fn unstarted(error: std::io::Error) -> Failure {
    failure(Diagnostic::error(format!("cannot run terragrunt: {error}")))
}
