//! Terragrunt's own checks of a unit's files, on a private copy.

use heddle_engines::Failure;
use heddle_source::{Diagnostic, Location};
use serde_json::Value as Json;

use crate::run::{Purpose, Run, Task};

pub fn check(task: &Task) -> Result<Vec<Diagnostic>, Failure> {
    let run = Run::new(task, Purpose::Check, false)?;
    run.add_stand_ins()?;
    let (unit, mut found) = (run.unit(), Vec::new());
    for layer in &unit.layers {
        let file = run.place(&layer.file).display().to_string();
        let checked = run.ask(unit.path(), &["hcl", "fmt", "--check", "--file", &file])?;
        let at = run.written_at(Location::new(&layer.file, 0));
        if checked.stderr.contains("needs formatting") && at.line == 0 {
            let quoted = shlex::try_quote(&at.file).unwrap_or_default();
            let help = format!("Run `terragrunt hcl fmt --file {quoted}`.");
            found.push(Diagnostic::error("the file is not formatted").at(at).help(help));
        }
    }
    let words = ["hcl", "validate", "--json", "--no-filters-file", "--filter", "{.}"];
    let validated = run.ask(unit.path(), &words)?;
    let listed: Vec<Json> = serde_json::from_str(&validated.stdout).unwrap_or_default();
    if listed.is_empty() && !validated.succeeded() {
        found.extend(run.errors(&validated, None));
    }
    found.extend(listed.iter().filter(|it| !lacks_an_output(it)).map(|problem| {
        let text = |json: &Json| run.portable(json.as_str().unwrap_or_default());
        let (range, summary) = (&problem["range"], text(&problem["summary"]));
        let line = range["start"]["line"].as_u64().unwrap_or(0) as u32;
        let at = range["filename"].as_str().map(|file| run.locate(file, line));
        run.discreet(Diagnostic::error(summary).at(at).detail(text(&problem["detail"])))
    }));
    Ok(found)
}

/// Validation reads no state, so it has only the mocks to go by. heddle needs none.
fn lacks_an_output(problem: &Json) -> bool {
    problem["snippet"]["code"].as_str().is_some_and(|code| code.contains("dependency."))
}
