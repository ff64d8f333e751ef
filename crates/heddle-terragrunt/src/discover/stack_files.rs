//! The units that a `terragrunt.stack.hcl` generates, worked out without generating them.

use heddle_engines::Via;
use heddle_hcl::Val;
use heddle_roots::Survey;
use heddle_source::{Diagnostic, EntryKind, RepoPath};

use super::config::{Block, Findings, Reading};
use super::places::{Mount, Places};
use crate::Env;
use crate::unit::{Origin, STACK_FILE};

const GENERATED: &str = ".terragrunt-stack";
/// Past this, a stack contains itself.
const MAX_MOUNTS: usize = 20_000;
const MAX_NESTING: usize = 16;

#[derive(Default)]
pub struct Generated {
    pub units: Vec<RepoPath>,
    pub diagnostics: Vec<Diagnostic>,
}

/// Adds to `places` all that the stack file in `generator` makes, at any depth.
pub fn expand(survey: &Survey, places: &mut Places, env: &Env, generator: &RepoPath) -> Generated {
    let mut generated = Generated::default();
    let mut pending = vec![(generator.clone(), Findings::default(), 0)];
    while let Some((directory, above, depth)) = pending.pop() {
        let reading = Reading::new(survey, places, env, &directory);
        let via = Via::default().then("its stack file");
        let config = reading.load(&directory.child(STACK_FILE), &via);
        let mut findings = reading.finish();
        findings.inputs.extend(above.inputs);
        findings.decrypts |= above.decrypts;
        generated.diagnostics.extend(std::mem::take(&mut findings.diagnostics));
        let blocks = config.iter().flat_map(|config| &config.top.blocks);
        for block in blocks.filter(|block| matches!(&*block.kind, "unit" | "stack")) {
            let left_out = |summary: &str, help: &str| {
                Diagnostic::error(summary).at(block.at.clone()).help(format!(
                    "{help}, or add {generator} to `exclude` in heddle.toml and run it by hand."
                ))
            };
            let Some(target) = target(&directory, block) else {
                let summary = "cannot tell where Terragrunt generates this";
                generated.diagnostics.push(left_out(summary, "Make `path` a constant"));
                continue;
            };
            let template = template(places, &directory, block.value("source"));
            if &*block.kind == "unit" {
                generated.units.push(target.clone());
            } else if template.is_none() {
                let summary = "cannot list the units of a stack that is not in the repository";
                generated.diagnostics.push(left_out(summary, "Give it a local `source`"));
            } else if depth == MAX_NESTING || places.mounts.len() > MAX_MOUNTS {
                let problem = left_out("a stack contains itself", "Correct its `source`");
                generated.diagnostics.push(problem);
                return Generated { units: Vec::new(), ..generated };
            } else {
                pending.push((target.clone(), findings.clone(), depth + 1));
            }
            let origin = Origin { generator: generator.clone(), block: block.at.clone(), template };
            let values = block.value("values").clone();
            places.mounts.insert(target, Mount { origin, values, findings: findings.clone() });
        }
    }
    generated
}

fn target(directory: &RepoPath, block: &Block) -> Option<RepoPath> {
    let within = match block.value("no_dot_terragrunt_stack") {
        Val::Bool(true) => directory.clone(),
        Val::Bool(false) | Val::Null => directory.child(GENERATED),
        _ => return None,
    };
    within.join(block.value("path").as_str()?)
}

fn template(places: &Places, directory: &RepoPath, source: &Val) -> Option<RepoPath> {
    let found = places.resolve(&places.find(directory, source.as_str()?)?)?;
    (found.kind == Some(EntryKind::Directory)).then_some(found.path)
}
