//! One unit at work, in a private copy of its own or for an apply in the checkout.
//!
//! Terragrunt does all that is its own: includes, sources, generated files, roles and hooks.
//! Each engine command that it then asks for comes back through the relay, and is carried out
//! as for any root.

mod cache;
mod checkout;
mod copy;
mod dependencies;
mod launch;
mod messages;
mod serve;
mod sharing;
mod wave;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

pub use checkout::LockFile;
pub use dependencies::AppliedOutputs;
use heddle_engines::config::Launch;
use heddle_engines::{Failure, Job, Outputs, Progress, Scratch, Seat};
use heddle_model::Secrets;
use heddle_source::{RepoPath, locked};
pub use serve::{Step, Turn};

use crate::unit::{Catalog, Unit};
use crate::{Terragrunt, failure};

/// The unit that a job is about.
#[derive(Clone)]
pub struct Task<'a> {
    pub engine: &'a Terragrunt,
    pub job: &'a Job<'a>,
    pub unit: Arc<Unit>,
    pub catalog: &'a Catalog,
    /// The real plan is being made, for this unit or for one that reads it.
    pub is_real: bool,
    /// The units that wait for its outputs.
    pub readers: Vec<RepoPath>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Check,
    ReadState,
    Preview,
    Apply,
}

pub struct Run<'a> {
    pub task: Task<'a>,
    pub purpose: Purpose,
    pub scratch: Scratch,
    pub in_copy: bool,
    launch: Launch,
    /// What it has been handed, and what it has derived from that.
    secrets: Secrets,
    /// The outputs of each unit that it depends on.
    supplied: RefCell<BTreeMap<RepoPath, Result<Arc<Outputs>, Failure>>>,
    /// Those that Terragrunt has asked for.
    pub asked_for: RefCell<BTreeSet<RepoPath>>,
    /// Where the engine runs, once Terragrunt has shown it.
    directory: RefCell<Option<RepoPath>>,
    /// In the checkout, the units whose outputs its present run has fetched, for whichever reader.
    fetched: RefCell<BTreeSet<RepoPath>>,
    /// In its present run, Terragrunt has come to the engine for this unit.
    has_started: Cell<bool>,
}

/// States are read on the side, as they come to be needed.
fn seat_for<'a>(task: &Task<'a>, purpose: Purpose) -> Option<&'a Seat> {
    task.job.seat.filter(|_| matches!(purpose, Purpose::Preview | Purpose::Apply))
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        self.task.engine.context.secrets.add_from(&self.task.job.stack.id, &self.secrets);
    }
}

impl<'a> Run<'a> {
    /// A copy that `is_wide` holds the whole repository.
    pub fn new(task: &Task<'a>, purpose: Purpose, is_wide: bool) -> Result<Self, Failure> {
        let settings = task.job.settings;
        // Terragrunt finds the copies of a batch side by side.
        let beside = seat_for(task, purpose).map(Seat::directory).transpose().map_err(failure)?;
        let mut run = Self {
            task: task.clone(),
            purpose,
            scratch: Scratch::within(beside, &task.engine.context.checkout).map_err(failure)?,
            in_copy: purpose != Purpose::Apply || task.job.removed,
            launch: match purpose {
                Purpose::Apply => settings.for_apply(),
                // The wrapper is there to get credentials.
                Purpose::Check => Launch { wrapper: None, ..settings.for_plan() },
                _ => settings.for_plan(),
            },
            secrets: Secrets::default(),
            supplied: RefCell::default(),
            asked_for: RefCell::default(),
            directory: RefCell::default(),
            fetched: RefCell::default(),
            has_started: Cell::default(),
        };
        if run.in_copy {
            run.copy(is_wide || task.unit.roams).map_err(failure)?;
        }
        run.generate()?;
        // Only now is a downloaded unit's code known.
        if run.unit().origin.is_some() && run.task.batch_key() != task.batch_key() {
            run.seat().inspect(|seat| seat.leave());
        }
        Ok(run)
    }

    fn seat(&self) -> Option<&'a Seat> {
        seat_for(&self.task, self.purpose)
    }

    pub fn unit(&self) -> &Unit {
        &self.task.unit
    }

    /// Where this run has a path of the repository.
    pub fn place(&self, path: &RepoPath) -> PathBuf {
        let real = path.under(&self.task.engine.context.checkout);
        let real = if path.is_root() { self.task.engine.context.checkout.clone() } else { real };
        if self.in_copy { self.scratch.mirror(&real) } else { real }
    }

    fn say(&self, doing: &str) {
        (self.task.job.progress)(Progress::Doing(doing));
    }

    /// Has Terragrunt generate a unit that a stack file makes, and reads what came of it.
    fn generate(&mut self) -> Result<(), Failure> {
        let (engine, Some(origin)) = (self.task.engine, &self.unit().origin) else { return Ok(()) };
        // In the checkout, other units of the stack may be running in what is generated.
        let mut done = (!self.in_copy).then(|| locked(&engine.generated));
        if !done.as_ref().is_some_and(|done| done.contains(&origin.generator)) {
            self.say("generating its stack");
            let words = ["stack", "generate", "--no-filters-file"];
            self.succeed(&origin.generator, &words)?;
            done.iter_mut().for_each(|done| done.extend([origin.generator.clone()]));
        }
        drop(done);
        let (finder, top) = (engine.terraform.finder(), self.place(&RepoPath::root()));
        let unit = crate::discover::generated(finder, &top, &engine.context.env, self.unit());
        self.task.unit = Arc::new(unit.map_err(failure)?);
        Ok(())
    }
}
