//! Formatting and validation, on a private copy and without a backend.

use heddle_engines::config::Launch;
use heddle_engines::{Failure, Job};
use heddle_source::Diagnostic;

use crate::Terraform;
use crate::session::Session;

/// The wrapper is there to get credentials, which no check needs.
fn session<'a>(engine: &'a Terraform, job: &'a Job) -> Result<Session<'a>, Failure> {
    Session::in_copy(engine, job, Launch { wrapper: None, ..job.settings.for_plan() })
}

pub fn check(engine: &Terraform, job: &Job) -> Result<Vec<Diagnostic>, Failure> {
    let session = session(engine, job)?;
    let mut found = misformatted(&session)?;
    found.extend(validate(&session).unwrap_or_else(|errors| errors));
    Ok(found)
}

pub fn is_valid(engine: &Terraform, job: &Job) -> bool {
    session(engine, job).and_then(|session| validate(&session)).is_ok()
}

/// The warnings, if there is no error.
fn validate(session: &Session) -> Result<Vec<Diagnostic>, Failure> {
    session.say("validating");
    let _ = std::fs::remove_file(session.data_directory().join(crate::session::BACKEND_RECORD));
    session.succeeded("init", session.cli.init(&["-backend=false"], false)?)?;
    let finished = session.cli.run(&mut session.cli.with_variables(&["validate", "-no-color"])?)?;
    let mut warnings = session.diagnostics(&session.succeeded("validate", finished)?.stdout);
    for warning in &mut warnings {
        warning
            .detail
            .truncate(warning.detail.find("\n\nSuccess!").unwrap_or(warning.detail.len()));
    }
    Ok(warnings)
}

fn misformatted(session: &Session) -> Result<Vec<Diagnostic>, Failure> {
    let (checkout, tree) = (&session.engine.context.checkout, session.job.tree);
    let mut command = session.cli.command(&["fmt", "-no-color", "-check", "."]);
    command.args(session.root.modules.iter().map(|it| session.scratch.mirror(&it.under(checkout))));
    let program = session.cli.program.file_name().unwrap_or_default().display();
    // What cannot be parsed is reported by validation.
    let listed = session.cli.run(&mut command)?.stdout;
    let locations = listed.lines().map(|file| session.locate(file, 0));
    let in_git = locations
        .filter(|at| heddle_source::RepoPath::new(&at.file).is_some_and(|it| tree.has_file(&it)));
    Ok(in_git
        .map(|at| {
            let help = format!("Run `{program} fmt {}`.", at.file);
            Diagnostic::error("the file is not formatted").at(at).help(help)
        })
        .collect())
}
