use std::path::PathBuf;

use heddle_report::diagram::{self, Diagram};

use super::list;
use crate::exit::Outcome;
use crate::options::Stacks;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    stacks: Stacks,
    /// Only the stacks that the change reaches
    #[arg(long, conflicts_with = "all")]
    changed: bool,
    /// [default: by the ending of --out, or else mermaid]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Write to this file
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Fetch no remote kustomize base
    #[arg(long)]
    offline: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Svg,
    Mermaid,
    Dot,
}

pub fn run(args: Args) -> Outcome {
    let (stacks, problems, exit) =
        list::summarise(&args.stacks.all_by_default(args.changed), args.offline)?;
    let text = draw(&diagram::of_stacks(&stacks), &args);
    match &args.out {
        Some(file) => terminal::save(file, &text)?,
        None => terminal::print_data(&text)?,
    }
    terminal::report(&problems);
    Ok(exit)
}

fn draw(diagram: &Diagram, args: &Args) -> String {
    let ending = args.out.as_ref().and_then(|file| file.extension()?.to_str());
    let by_ending = ending.and_then(|ending| clap::ValueEnum::from_str(ending, true).ok());
    match args.format.or(by_ending).unwrap_or(Format::Mermaid) {
        Format::Svg => diagram.svg(),
        Format::Mermaid => diagram.mermaid(),
        Format::Dot => diagram.dot(),
    }
}
