//! `up` and `down`: plan, show, ask, apply.

use heddle_model::{Applied, ChangeSet, StackResult, Status};
use heddle_run::{Selection, Workspace};
use heddle_source::Diagnostic;

use super::{apply, plan};
use crate::exit::{Error, Exit, Outcome};
use crate::options::{Format, Passed, Running, Stacks};
use crate::{setup, terminal};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    stacks: Stacks,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Show the plan and stop
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Leave out the stacks that read the named ones (`down` always does)
    #[arg(long, requires = "paths")]
    only: bool,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    passed: Passed,
}

enum Round {
    /// Nothing was applied.
    Stopped(Exit),
    Applied(Vec<StackResult>),
}

pub fn up(args: Args) -> Outcome {
    if lacks_approver(&args) {
        return Ok(Exit::Refused);
    }
    let (workspace, mut selection) = plan::select(&args.stacks, args.only, &args.running)?;
    let mut exit = if setup::report_problems(&workspace) { Exit::Failed } else { Exit::Done };
    loop {
        let set = setup::run(&workspace, &args.running, |runner| {
            runner.plan(&selection, &args.passed.options())
        })?;
        if plan::has_failed(&workspace, &set) {
            exit = Exit::Failed;
        }
        let mut results = match round(&workspace, &set, &args)? {
            Round::Stopped(stop) => return Ok(worse(exit, stop)),
            Round::Applied(results) => results,
        };
        // The next round plans what was deferred, and what waited for that.
        let mut later = Vec::new();
        for (stack, result) in set.stacks.iter().zip(&results) {
            let waits =
                matches!(&result.applied, Applied::HeldBack(blocker) if later.contains(blocker));
            let is_ready = |id| {
                later.contains(id)
                    || results.iter().any(|it| it.id == *id && it.applied.is_settled())
            };
            if (stack.status == Status::Deferred || waits) && stack.waits_for.iter().all(is_ready) {
                later.push(stack.id.clone());
            }
        }
        if !results.iter().any(|result| matches!(result.applied, Applied::Done(_))) {
            later.clear();
        }
        results.retain(|result| !later.contains(&result.id));
        exit = worse(exit, apply::conclude(&results)?);
        if later.is_empty() || workspace.context.processes.is_interrupted() {
            return Ok(if later.is_empty() { exit } else { Exit::Failed });
        }
        selection.retain(|id| later.contains(id));
        terminal::say("\nPlanning the stacks that were deferred.");
    }
}

pub fn down(args: Args) -> Outcome {
    if args.stacks.paths.is_empty() && !args.stacks.all {
        let help = "Give their directories or ids, or `--all`.";
        return Err(Diagnostic::error("name the stacks to destroy").help(help).into());
    }
    if lacks_approver(&args) {
        return Ok(Exit::Refused);
    }
    let (workspace, selection) = setup::select(&args.running, &args.stacks.changed_by_default())?;
    let selection: Selection = workspace.destroyable(selection, &args.stacks.paths)?;
    let options = args.passed.options();
    let set = match setup::run(&workspace, &args.running, |runner| {
        runner.plan_destroy(&selection, &options)
    })? {
        Ok(set) => set,
        Err(objections) => {
            terminal::report(&objections);
            return Ok(Exit::Refused);
        }
    };
    let exit = if plan::has_failed(&workspace, &set) { Exit::Failed } else { Exit::Done };
    Ok(worse(
        exit,
        match round(&workspace, &set, &args)? {
            Round::Stopped(stop) => stop,
            Round::Applied(results) => apply::conclude(&results)?,
        },
    ))
}

fn lacks_approver(args: &Args) -> bool {
    let lacks = !args.yes && !args.dry_run && !terminal::can_ask();
    if lacks {
        terminal::report(&[Diagnostic::error("there is no terminal to ask for approval on")
            .help("Pass `--yes` to go ahead without a question, or `-n` to see the plan only.")]);
    }
    lacks
}

fn round(workspace: &Workspace, set: &ChangeSet, args: &Args) -> Result<Round, Error> {
    Format::Text.print(set)?;
    let count =
        set.stacks.iter().filter(|it| it.status == Status::Changed && it.code.is_some()).count();
    if args.dry_run || workspace.context.processes.is_interrupted() {
        return Ok(Round::Stopped(Exit::Done));
    }
    if count == 0 {
        return Ok(Round::Stopped(if set.has(Status::Deferred) {
            Exit::Refused
        } else {
            Exit::Done
        }));
    }
    let verb = if set.destroy { "Destroy" } else { "Apply these changes to" };
    let question = format!("\n{verb} {count} stack{}?", if count == 1 { "" } else { "s" });
    if !args.yes && !terminal::confirm(&question)? {
        terminal::say("Not approved, so nothing more was applied.");
        return Ok(Round::Stopped(Exit::Refused));
    }
    let options = args.passed.options();
    setup::run(workspace, &args.running, |runner| runner.apply(set, None, &options))
        .map(Round::Applied)
}

/// A failure outweighs a refusal.
fn worse(a: Exit, b: Exit) -> Exit {
    if [a, b].contains(&Exit::Failed) { Exit::Failed } else { a.max(b) }
}
