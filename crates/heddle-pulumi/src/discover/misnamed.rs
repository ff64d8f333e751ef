//! Files that are meant for Pulumi, and that it passes over because of their names.

use heddle_engines::config::Config;
use heddle_source::{Diagnostic, Location, RepoPath, Tree};

use super::project::{PROJECT_FILES, Project};

pub fn projects(tree: &dyn Tree, config: &Config) -> Vec<Diagnostic> {
    let misnamed = tree.files().iter().filter_map(|file| {
        let name = file.file_name();
        let right =
            PROJECT_FILES.iter().find(|it| it.eq_ignore_ascii_case(name) && **it != name)?;
        // Workflows are often called pulumi.yml.
        let is_project = !Project::load(tree, file).runtime.is_empty();
        (is_project && !config.excludes(&file.parent()?)).then(|| warning(file, right))
    });
    misnamed.collect()
}

pub fn stack_files(tree: &dyn Tree, project: &Project) -> Vec<Diagnostic> {
    let entries = tree.list(&project.config_directory).unwrap_or_default();
    let misnamed = entries.iter().filter_map(|entry| {
        let stack = regex!(r"(?i)^pulumi\.(.+)\.(?:ya?ml|json)$").captures(&entry.name)?;
        let (file, right) =
            (project.config_directory.child(&entry.name), project.stack_file(&stack[1]));
        (file != right && tree.kind(&right).is_none()).then(|| warning(&file, right.file_name()))
    });
    misnamed.collect()
}

fn warning(file: &RepoPath, right: &str) -> Diagnostic {
    Diagnostic::warning("Pulumi does not read a file of this name")
        .at(Location::new(file, 0))
        .help(format!("Rename it to {right}."))
}
