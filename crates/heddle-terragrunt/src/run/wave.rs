//! One run of Terragrunt for one unit or several. Each engine command that it asks for is handed
//! to the thread of the unit that it is about, and at the end each gets its row of the report.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, mpsc};

use heddle_engines::{Failure, Finished, Slot};
use heddle_roots::Binary;
use heddle_source::{RepoPath, locked};
use serde::Deserialize;

use super::cache::{cache_owner, has_component};
use super::checkout::LockFile;
use super::launch::unstarted;
use super::messages::take_warnings;
use crate::relay::{Relay, Reply, Request};
use crate::{Terragrunt, failure};

/// What Terragrunt calls a unit's plan below `--out-dir`.
pub const PLAN_FILE: &str = "tfplan.tfplan";

/// A unit that takes part.
pub struct Member {
    pub path: RepoPath,
    /// Where it is in this run.
    pub directory: PathBuf,
    /// The top of its private copy. No other unit has files there.
    pub copy: Option<PathBuf>,
    /// The names of its part of a cache.
    pub hashes: [String; 2],
    pub reads: Vec<RepoPath>,
    /// Terragrunt works in the cache of a unit that it reads.
    pub visits: bool,
    /// The plan that is to be applied.
    pub plan: Option<PathBuf>,
    pub calls: mpsc::Sender<Call>,
}

pub enum Call {
    /// Of a command that is `for_all`, it is not known which unit needs it.
    Ask {
        request: Request,
        for_all: bool,
        reply: mpsc::Sender<Reply>,
    },
    /// Terragrunt has asked for this unit's outputs.
    Fetched(RepoPath),
    Fail(Failure),
    End(Result<Ending, Failure>),
}

pub struct Ending {
    /// `None` if other units took part, as what was printed may be theirs.
    pub finished: Option<Finished>,
    pub row: Option<Row>,
    /// Terragrunt's warnings, about any unit, that it has taken mocks after an error.
    pub fallbacks: Vec<String>,
}

/// A row of the run report.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Row {
    name: String,
    pub result: String,
    pub cause: Option<String>,
}

pub struct Wave<'a> {
    pub engine: &'a Terragrunt,
    pub binary: &'a Binary,
    pub members: Vec<Member>,
    /// The engine's command line.
    pub words: &'a [&'a str],
    /// `None` runs the one member outside the queue, where no `exclude` block holds it back.
    pub parallelism: Option<usize>,
}

struct Underway {
    /// The members that have not come to the engine yet.
    unstarted: BTreeSet<usize>,
    /// While Terragrunt works in other units' caches: their lock files, and the right to do so.
    visit: Option<(Vec<LockFile>, Slot)>,
}

/// A filter has no way to quote these.
pub fn is_filter_syntax(character: char) -> bool {
    "*?[]{}\\!|=^,".contains(character) || character.is_control()
}

impl Wave<'_> {
    /// `command` starts Terragrunt, after `wrapper` words.
    pub fn run(self, command: Command, wrapper: usize, visit: Option<Slot>) {
        let mut ended = self.finish(command, wrapper, visit).map(|(mut finished, rows)| {
            let mut fallbacks = take_warnings(&mut finished.stderr);
            fallbacks.retain(|warning| warning.contains(", fallback to mock outputs"));
            ((self.members.len() == 1).then_some(finished), rows, fallbacks)
        });
        let top = self.top();
        for member in &self.members {
            let name = match member.below(top) {
                below if below.as_os_str().is_empty() => {
                    top.file_name().unwrap_or_default().as_ref()
                }
                below => below,
            };
            let ending = ended.as_mut().map(|(finished, rows, fallbacks)| Ending {
                finished: finished.take(),
                row: rows.iter().find(|row| Path::new(&row.name) == name).cloned(),
                fallbacks: fallbacks.clone(),
            });
            let _ = member.calls.send(Call::End(ending.map_err(|errors| errors.clone())));
        }
    }

    /// Where Terragrunt looks for units. The report's name for a unit there could be that of one
    /// below it, so several units are all below it.
    fn top(&self) -> &Path {
        let [first, others @ ..] = &self.members[..] else { unreachable!("no run is empty") };
        let holds = |above: &Path, it: &Member| {
            it.directory.parent().is_some_and(|it| it.starts_with(above))
        };
        let mut candidates = first.directory.ancestors().skip(usize::from(!others.is_empty()));
        let found = candidates.find(|above| others.iter().all(|it| holds(above, it)));
        found.unwrap_or(&first.directory)
    }

    fn finish(
        &self,
        mut command: Command,
        wrapper: usize,
        visit: Option<Slot>,
    ) -> Result<(Finished, Vec<Row>), Failure> {
        let relay = Relay::new(&self.engine.heddle).map_err(failure)?;
        let report = relay.private("report.json");
        command.args(["run", "--tf-path"]).arg(relay.program()).env("TG_LOG_LEVEL", "warn");
        if let Some(parallelism) = self.parallelism {
            command.args(["--all", "--no-filters-file", "--no-stack-generate"]);
            command.args(["--parallelism", &parallelism.to_string(), "--report-file"]).arg(&report);
            self.select(&mut command, &relay.private("plans")).map_err(failure)?;
        }
        command.arg("--").args(self.words);
        let underway = Mutex::new(Underway {
            unstarted: (0..self.members.len()).collect(),
            visit: visit.map(|slot| (Vec::new(), slot)),
        });
        let run = || self.engine.context.processes.run_wrapped(&mut command, wrapper, None);
        let finished = relay.serve(run, |request| self.answer(request, &underway));
        let rows = std::fs::read(report).ok().and_then(|text| serde_json::from_slice(&text).ok());
        Ok((finished.map_err(unstarted)?, rows.unwrap_or_default()))
    }

    /// Names the members, and puts their plans where Terragrunt expects them.
    fn select(&self, command: &mut Command, plans: &Path) -> std::io::Result<()> {
        let top = self.top();
        if self.members.len() > 1 {
            command.arg("--working-dir").arg(top);
        }
        for member in &self.members {
            // Only the way to a copy can have such characters, and it holds nothing else.
            let filter = match member.below(top).to_string_lossy().replace(is_filter_syntax, "?") {
                below if below.is_empty() => "{.}".to_owned(),
                below => format!("{{./{below}}}"),
            };
            command.args(["--filter", &filter]);
            if let Some(plan) = &member.plan {
                let directory = plans.join(member.below(top));
                fs_err::create_dir_all(&directory)?;
                symlink(plan, directory.join(PLAN_FILE))?;
            }
        }
        if plans.exists() {
            command.arg("--out-dir").arg(plans);
        }
        Ok(())
    }

    fn answer(&self, request: Request, underway: &Mutex<Underway>) -> Reply {
        let passed_on = match request.arguments.first().map(String::as_str) {
            _ if request.env.contains_key("TG_CTX_HOOK_NAME") => Terragrunt::pass_on,
            Some("-version") => Terragrunt::version,
            _ => {
                let (reply, replied) = mpsc::channel();
                match self.addressee(&request, &mut locked(underway)) {
                    Some((member, for_all)) => {
                        drop(member.calls.send(Call::Ask { request, for_all, reply }))
                    }
                    None => drop(reply),
                }
                return replied.recv().unwrap_or(Reply::FAILED);
            }
        };
        passed_on(self.engine, &request, self.binary).unwrap_or_else(|errors| {
            // Several units would each run again alone, and meet the errors then.
            if let [only] = &self.members[..] {
                let _ = only.calls.send(Call::Fail(errors));
            }
            Reply::FAILED
        })
    }

    /// The member that is to answer, and whether it does so for all.
    fn addressee(&self, request: &Request, underway: &mut Underway) -> Option<(&Member, bool)> {
        let (checkout, directory) = (&self.engine.context.checkout, &request.directory);
        let owner = cache_owner(checkout, directory);
        let is_own = |it: &Member| match &it.copy {
            _ if has_component(directory, &it.hashes) => true,
            Some(copy) => directory.starts_with(copy),
            None => owner.as_ref() == Some(&it.path),
        };
        if let Some(index) = self.members.iter().position(is_own) {
            underway.unstarted.remove(&index);
            if !underway.unstarted.iter().any(|index| self.members[*index].visits) {
                underway.visit = None;
            }
            return Some((&self.members[index], false));
        }
        match (request.arguments.first().map(String::as_str), &owner, &mut underway.visit) {
            (Some("init"), Some(owner), Some((lock_files, _))) => {
                lock_files.insert(0, LockFile::of(&owner.under(checkout)));
            }
            (Some("output"), Some(owner), _) => {
                for member in &self.members {
                    let _ = member.calls.send(Call::Fetched(owner.clone()));
                }
            }
            _ => {}
        }
        if let [only] = &self.members[..] {
            return Some((only, false));
        }
        // A member that has started may be busy for long.
        let idle = || underway.unstarted.iter().map(|index| &self.members[*index]);
        let reader = idle().find(|it| owner.as_ref().is_some_and(|unit| it.reads.contains(unit)));
        Some((reader.or(idle().next()).filter(|it| it.copy.is_none())?, true))
    }
}

impl Row {
    /// It says how the unit ended, and if it failed, why.
    pub fn is_conclusive(&self) -> bool {
        matches!((&*self.result, &self.cause), ("succeeded" | "excluded", _) | ("failed", Some(_)))
    }
}

impl Member {
    fn below(&self, top: &Path) -> &Path {
        self.directory.strip_prefix(top).unwrap_or(&self.directory)
    }
}
