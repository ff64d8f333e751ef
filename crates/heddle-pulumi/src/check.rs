//! What can be checked without credentials: the config, and that the program's packages install.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use heddle_engines::config::Launch;
use heddle_engines::{Failure, Finished, Job, Progress, Scratch, failure};
use heddle_model::Value;
use heddle_source::{Diagnostic, Location, RepoPath, in_words, locked};
use serde_json::Value as Json;

use crate::backend::Private;
use crate::cli::Cli;
use crate::discover::{Detail, Name};
use crate::messages::tail;
use crate::state::State;
use crate::values::{items, text};
use crate::{Pulumi, copy, schema};

/// What installing each project gave, by directory and binary. Its stacks share the work.
#[derive(Default)]
pub struct Installs(Mutex<BTreeMap<(RepoPath, Option<String>), Installed>>);

type Installed = Arc<OnceLock<Failure>>;

pub fn check(engine: &Pulumi, job: &Job) -> Vec<Diagnostic> {
    let Detail { project, stack, .. } = Detail::of(job.stack);
    if !project.errors.is_empty() {
        return Vec::new();
    }
    let mut found = schema::check_project(project, job.tree);
    let is_loadable = found.is_empty();
    if let Some(stack) = stack
        && let Ok(document) = project.stack_document(job.tree, stack)
    {
        found.extend(schema::check_stack(project, stack, &document, job.settings));
    }
    if is_loadable {
        let key = (project.directory.clone(), job.settings.binary.clone());
        let mut installs = locked(&engine.installs.0);
        let result = installs.entry(key).or_default().clone();
        drop(installs);
        found.extend_from_slice(
            result.get_or_init(|| install(engine, job).err().unwrap_or_default()),
        );
    }
    found
}

/// Installing runs other people's scripts, so they get only what it takes to find programs and
/// registries.
fn is_harmless(variable: &str) -> bool {
    regex!(
        r"(?ix)^(?:
            PATH | HOME | USER | TMPDIR | LANG | LC_\w+ | XDG_\w+_HOME | (?:HTTPS?|ALL|NO)_PROXY
          | SSL_CERT_(?:FILE|DIR) | NODE_EXTRA_CA_CERTS | REQUESTS_CA_BUNDLE | PIP_CERT
          | NPM_CONFIG_(?:REGISTRY|CACHE|CAFILE) | (?:PIP|UV)_(?:INDEX_URL|CACHE_DIR)
          | GO(?:PATH|ROOT|PROXY|PRIVATE|SUMDB|NOSUMDB|FLAGS|CACHE|MODCACHE|TOOLCHAIN)
          | JAVA_HOME | DOTNET_ROOT | PYENV_(?:ROOT|VERSION) | (?:ASDF|MISE)_DATA_DIR | VOLTA_HOME
          | PULUMI_HOME | PULUMI_DISABLE_\w+ | PULUMI_IGNORE_AMBIENT_PLUGINS
        )$"
    )
    .is_match(variable)
}

fn install(engine: &Pulumi, job: &Job) -> Result<(), Failure> {
    let (context, project) = (&*engine.context, &Detail::of(job.stack).project);
    (job.progress)(Progress::Doing("installing"));
    let mut scratch = Scratch::new(&context.checkout).map_err(failure)?;
    let mut env = context.env.clone();
    env.extend(job.settings.for_plan().env);
    env.retain(|name, _| is_harmless(name));
    env.extend(copy::VARIABLES.map(|(name, value)| (name.to_owned(), value.to_owned())));
    let directory = scratch.mirror(&project.directory.under(&context.checkout));
    let binary = job.settings.binary.as_deref();
    let cli = Cli::new(context, binary, env, Launch::default(), directory).map_err(failure)?;
    copy::inputs(&mut scratch, job, &context.checkout).map_err(failure)?;
    let (private, name) = (Private(&scratch), Name::new(&project.name, "check"));
    private.put(&name, &State::of_outputs(&name, &Value::Null)).map_err(failure)?;
    let cli = cli.on_backend(&private.url());

    let problem = |command: &str, printed: &str| {
        let stacks = in_project(job);
        failure(
            Diagnostic::error(format!(
                "`pulumi {command}` fails for project {}{stacks}",
                project.name
            ))
            .at(Location::new(&project.file, 0))
            .detail(tail(&scratch.portable(printed))),
        )
    };
    let run = |arguments: &[&str]| -> Result<Finished, Failure> {
        let finished = cli.run(&mut cli.command(arguments))?;
        match finished.succeeded() {
            true => Ok(finished),
            false => Err(problem(arguments[0], &format!("{}{}", finished.stdout, finished.stderr))),
        }
    };
    run(&["install"])?;
    let about = run(&["about", "--json", "--stack", &name.stack])?;
    let about: Json =
        serde_json::from_str(&about.stdout).map_err(|it| problem("about", &it.to_string()))?;
    match items(&about["errors"]) {
        [] => Ok(()),
        errors => Err(problem("about", &errors.iter().map(text).collect::<Vec<_>>().join("\n"))),
    }
}

/// Such as ` (stacks dev and prod)`.
fn in_project(job: &Job) -> String {
    match &Detail::of(job.stack).siblings[..] {
        [] => String::new(),
        [only] => format!(" (stack {only})"),
        several => format!(" (stacks {})", in_words(several, 5)),
    }
}
