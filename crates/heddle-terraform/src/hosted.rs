//! The engine at work in a directory that another tool has laid out, with that tool's
//! environment. Each call stands alone, as the tool runs its own steps in between.

use std::collections::BTreeMap;
use std::path::PathBuf;

use heddle_engines::config::Launch;
use heddle_engines::{Deployed, Failure, Job, Outputs, Plan, Prepared, Preview, Scratch, Stack};
use heddle_model::{Secrets, Value};
use heddle_roots::Root;
use heddle_source::{DiskTree, RepoPath};
use serde_json::Value as Json;

use crate::apply::{RealPlan, create_workspace};
use crate::cli::WORKSPACE;
use crate::session::{BACKEND_RECORD, Session, lacks_workspace};
use crate::{DATA_DIRECTORY, Terraform, failure, link, preview};

pub struct Hosted<'a> {
    pub engine: &'a Terraform,
    pub job: &'a Job<'a>,
    /// What discovery knows. What `init` has recorded overrides it.
    pub root: &'a Root,
    pub scratch: &'a Scratch,
    pub in_copy: bool,
    /// Where the engine runs, in the checkout or in the copy.
    pub directory: RepoPath,
    /// All of it, with the tool's arguments in `TF_CLI_ARGS_*`.
    pub env: BTreeMap<String, String>,
    /// The variables that the tool sets whose values have unknown or secret parts.
    pub marked: BTreeMap<String, Value>,
    /// The secrets that the tool has been handed.
    pub secrets: &'a Secrets,
    /// The secrets that it has written into the code, and the names of data files that hold one.
    pub secret_literals: Vec<String>,
}

/// A real plan, in the scratch directory.
pub struct SavedPlan {
    pub file: PathBuf,
    repeat_variables: bool,
}

impl Hosted<'_> {
    /// The directory in which the engine runs.
    fn place(&self, path: &RepoPath) -> PathBuf {
        let real = path.under(&self.engine.context.checkout);
        if self.in_copy { self.scratch.mirror(&real) } else { real }
    }

    fn root(&self) -> Root {
        let data = self.place(&self.directory).join(DATA_DIRECTORY);
        let selected = || std::fs::read_to_string(data.join("environment")).ok();
        let workspace = self.env.get(WORKSPACE).cloned().or_else(selected);
        let mut root = Root {
            workspace: workspace.map_or("default".to_owned(), |name| name.trim().to_owned()),
            // Keeps `init` from dropping a backend that the tool's cache has recorded.
            backend_is_recorded: true,
            ..self.root.clone()
        };
        let record = std::fs::read(data.join(BACKEND_RECORD)).unwrap_or_default();
        let backend = &serde_json::from_slice::<Json>(&record).unwrap_or_default()["backend"];
        let mut config = Value::from(&backend["config"]);
        self.scratch.to_real(&mut config);
        if let (Some(kind), Value::Map(config)) = (backend["type"].as_str(), config) {
            (root.backend, root.backend_config) = (Some(kind.to_owned()), config);
        }
        root
    }

    fn with_session<T>(
        &self,
        work: impl FnOnce(Session) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let stand_in = self.place(&self.directory).join(link::backend_override());
        let stack = Stack {
            path: self.directory.clone(),
            state: self.job.stack.state.clone().filter(|_| stand_in.exists()),
            detail: std::sync::Arc::new(self.root()),
            ..self.job.stack.clone()
        };
        let tree = DiskTree::new(self.place(&RepoPath::root()));
        let with_variables =
            |variables| Job { stack: &stack, tree: &tree, variables, ..self.job.clone() };
        // Only declared inputs are written to a file, which would override all other sources.
        let declared = with_variables(self.job.variables.clone());
        let all = self.marked.clone().into_iter().chain(self.job.variables.clone());
        let all = with_variables(all.collect());

        let launch = Launch { env: self.env.clone(), wrapper: None };
        let scratch = self.scratch.clone();
        let mut session =
            Session::with_scratch(self.engine, &declared, launch, scratch, self.in_copy)?;
        session.job = &all;
        session.is_initialised = true;
        session.secret_literals.clone_from(&self.secret_literals);
        let users = &self.engine.context.env;
        session.cli.env.retain(|name, _| self.env.contains_key(name) || !users.contains_key(name));
        session.secrets.add_all(self.secrets);
        self.marked.values().for_each(|value| session.secrets.add_marked(value));
        session.hold_to_pin()?;
        work(session)
    }

    fn copy_state(&self, session: &Session) -> Result<(), Failure> {
        let copied = session.local_state().map(|file| self.scratch.copy_state(&file));
        copied.transpose().map(drop).map_err(failure)
    }

    /// A workspace that does not exist is created only if the stack is about to be applied.
    pub fn init(&self, to_apply: bool) -> Result<(), Failure> {
        self.with_session(|mut session| match session.init_again() {
            Err(errors) if lacks_workspace(&errors) && to_apply => create_workspace(&mut session),
            Err(errors) if lacks_workspace(&errors) => session.use_private_state(""),
            other => other,
        })
    }

    pub fn preview(&self) -> Result<Preview, Failure> {
        self.with_session(|session| {
            self.copy_state(&session)?;
            Ok(preview::preview(session, false))
        })
    }

    pub fn state(&self) -> Result<(Outputs, Deployed), Failure> {
        self.with_session(|mut session| {
            self.copy_state(&session)?;
            let state = session.state()?;
            Ok((session.applied_outputs(&state)?, session.deployed(&state)))
        })
    }

    pub fn plan(&self) -> Result<(Plan, SavedPlan), Failure> {
        self.with_session(|mut session| {
            if self.in_copy {
                RealPlan::use_real_state(&mut session)?;
            }
            let RealPlan { plan, file, repeat_variables, .. } = RealPlan::of(session, None)?;
            Ok((plan, SavedPlan { file, repeat_variables }))
        })
    }

    pub fn apply(&self, saved: &SavedPlan) -> Result<(), Failure> {
        self.with_session(|session| {
            let (file, repeat_variables) = (saved.file.clone(), saved.repeat_variables);
            let plan = Plan::default();
            Box::new(RealPlan { session, plan, file, repeat_variables, _loan: None }).apply()
        })
    }
}
