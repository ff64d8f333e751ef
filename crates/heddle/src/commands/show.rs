use std::path::{Path, PathBuf};

use heddle_model::ChangeSet;
use heddle_source::Diagnostic;

use crate::exit::{Exit, Outcome};
use crate::options::Format;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// Change sets saved with `heddle plan --out`
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: Args) -> Outcome {
    let mut sets = Vec::new();
    for file in &args.files {
        let Some(set) = load(file)? else { return Ok(Exit::Refused) };
        sets.push(set);
    }
    args.format.print(&ChangeSet::join(sets)?)?;
    Ok(Exit::Done)
}

/// `None`, with the reason printed, if the file was edited after it was saved.
pub fn load(file: &Path) -> Result<Option<ChangeSet>, Diagnostic> {
    let name = file.display().to_string();
    let text = std::fs::read_to_string(file).map_err(|error| {
        Diagnostic::error(format!("cannot read {name}: {error}"))
            .help("Save a change set with `heddle plan --out FILE`.")
    })?;
    let (set, is_intact) = ChangeSet::from_json(&name, &text)?;
    if !is_intact {
        terminal::report(&[Diagnostic::error(format!("{name} was edited after it was planned"))
            .detail("Its content does not have the digest that it states.")
            .help("Plan again.")]);
    }
    Ok(is_intact.then_some(set))
}
