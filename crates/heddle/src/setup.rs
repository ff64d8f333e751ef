//! From the process's surroundings to a workspace.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use heddle_engines::{Context, Engine};
use heddle_run::{Checkout, Request, Runner, Selection, Workspace};

use crate::exit::Error;
use crate::options::Running;
use crate::progress::Progress;
use crate::{signals, terminal};

/// Where CI systems name the branch that a pull request is to be merged into.
const TARGET_BRANCH_VARIABLES: [&str; 5] = [
    "GITHUB_BASE_REF",
    "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
    "BITBUCKET_PR_DESTINATION_BRANCH",
    "BUILDKITE_PULL_REQUEST_BASE_BRANCH",
    "CHANGE_TARGET",
];

fn engines(context: &Arc<Context>) -> Vec<Arc<dyn Engine>> {
    let terraform = Arc::new(heddle_terraform::Terraform::new(context.clone()));
    vec![
        terraform.clone(),
        Arc::new(heddle_terragrunt::Terragrunt::new(context.clone(), terraform)),
        Arc::new(heddle_pulumi::Pulumi::new(context.clone())),
        Arc::new(heddle_flux::Flux::new(context.clone())),
    ]
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// heddle's directory for downloads.
pub fn cache_directory() -> PathBuf {
    let home = || variable("HOME").map_or_else(std::env::temp_dir, PathBuf::from).join(".cache");
    variable("XDG_CACHE_HOME").map_or_else(home, PathBuf::from).join("heddle")
}

fn target_branch() -> Option<String> {
    TARGET_BRANCH_VARIABLES.into_iter().find_map(variable)
}

pub fn checkout() -> Result<Checkout, Error> {
    Ok(Checkout::around(&std::env::current_dir()?, target_branch())?)
}

pub fn workspace(running: &Running) -> Result<Workspace, Error> {
    let checkout = checkout()?;
    let env: BTreeMap<_, _> = std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
        .collect();
    let context = Arc::new(Context {
        checkout: checkout.root().to_owned(),
        env,
        cache: cache_directory(),
        target_branch: target_branch(),
        offline: running.offline,
        lock_timeout: running.lock_timeout.clone(),
        ..Context::default()
    });
    Ok(Workspace::open(checkout, context.clone(), engines(&context))?)
}

/// A workspace whose `heddle.toml` is sound, and the stacks asked for.
pub fn select(running: &Running, request: &Request) -> Result<(Workspace, Selection), Error> {
    let mut workspace = workspace(running)?;
    let selection = workspace.select(request)?;
    require_sound(&workspace)?;
    Ok((workspace, selection))
}

pub fn require_sound(workspace: &Workspace) -> Result<(), Error> {
    let mistakes = workspace.misdeclared();
    if mistakes.is_empty() { Ok(()) } else { Err(mistakes.into()) }
}

/// Prints the problems that belong to no one stack, and says whether one is an error.
pub fn report_problems(workspace: &Workspace) -> bool {
    terminal::report(workspace.diagnostics());
    workspace.diagnostics().iter().any(|diagnostic| diagnostic.is_error())
}

/// Does `work` with progress on show, and with Ctrl-C going to the engines.
pub fn run<T>(
    workspace: &Workspace,
    running: &Running,
    work: impl FnOnce(&Runner) -> T,
) -> Result<T, Error> {
    let progress = Progress::new(running.verbose);
    let jobs = running.jobs.map_or_else(heddle_run::default_jobs, usize::from);
    let observer = |id: &_, event: heddle_run::Event| progress.show(id, event);
    let runner = Runner::new(workspace, jobs, &observer);
    Ok(signals::forwarded(&workspace.context.processes, &|line| progress.say(line), || {
        work(&runner)
    })?)
}
