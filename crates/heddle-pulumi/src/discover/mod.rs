//! Finds projects, their stacks, and the stacks that those refer to.

mod expression;
mod inputs;
mod misnamed;
mod names;
mod packages;
mod project;
mod references;

use std::collections::BTreeSet;
use std::sync::Arc;

use heddle_engines::config::{self, Config};
use heddle_engines::{Context, Discovery, Files, Input, Side, Stack, Via};
use heddle_model::{Kind, StackId};
use heddle_source::{Diagnostic, Location, RepoPath, Tree};
use heddle_yaml::Node;
pub use names::{Known, Name, Names};
use project::PROJECT_FILES;
pub use project::{Project, descendants, is_valid_name};
pub use references::outputs_used;

use crate::backend;

/// [`Stack::detail`] of a Pulumi stack.
pub struct Detail {
    pub project: Arc<Project>,
    /// As `--stack` takes it. `None` if only the backend can tell.
    pub stack: Option<String>,
    /// The files of a program that is not YAML.
    pub sources: Arc<Vec<RepoPath>>,
    /// The directories that are inputs as a whole.
    pub directories: Vec<RepoPath>,
    /// Its code has a `StackReference`.
    pub has_references: bool,
    /// The names of all the project's stacks.
    pub siblings: Arc<Vec<String>>,
    pub names: Arc<Names>,
}

impl Detail {
    pub fn of(stack: &Stack) -> &Self {
        stack.detail.downcast_ref().expect("this engine found the stack")
    }
}

pub fn discover(context: &Context, side: &Side) -> Discovery {
    let (tree, config) = (&*side.tree, &*side.config);
    let mut directories = BTreeSet::new();
    let projects: Vec<_> = (tree.files().iter())
        .filter(|file| PROJECT_FILES.contains(&file.file_name()))
        .filter(|file| !file.as_str().split('/').any(|part| part == "node_modules"))
        .filter(|file| directories.insert(file.parent().unwrap_or_default()))
        .filter(|file| !config.excludes(&file.parent().unwrap_or_default()))
        .map(|file| Project::load(tree, file))
        .filter(|project| !project.is_template())
        // Without a runtime or stacks it is the program of a project above it.
        .filter(|project| {
            !project.runtime.is_empty()
                || project.document.is_null()
                || !project.stacks_with_files(tree).is_empty()
        })
        .map(|project| (stacks_of(&project, tree, config), Arc::new(project)))
        .collect();
    let known = projects.iter().flat_map(|(stacks, project)| {
        stacks.iter().map(|(id, stack)| {
            let launch = config.settings(id, &project.directory).for_plan();
            Known {
                id: id.clone(),
                project: project.name.clone(),
                stack: stack.as_deref().map(|it| Name::new(&project.name, it).stack),
                backend: backend::declared(context, project, &launch),
            }
        })
    });
    let names = Arc::new(Names::new(known.collect()));

    let (finder, mut discovery) = (inputs::Finder::new(tree, &directories), Discovery::default());
    discovery.diagnostics.extend(misnamed::projects(tree, config));
    for (stacks, project) in projects {
        discovery.diagnostics.extend(misnamed::stack_files(tree, &project));
        let program = finder.program(&project);
        let sources = Arc::new(program.sources.iter().map(|(file, _)| file.clone()).collect());
        let calls = references::in_sources(&program.sources);
        let siblings = Arc::new(Vec::from_iter(stacks.iter().filter_map(|it| it.1.clone())));
        for (id, name) in stacks {
            let (mut inputs, mut diagnostics) = (program.inputs.clone(), project.errors.clone());
            let mut document = Node::null(Location::new(&project.file, 0));
            if let Some(name) = &name {
                let files = inputs::through_links(tree, &project.stack_file(name));
                let input = |file| Input { files: Files::One(file), via: Via::default() };
                inputs.extend(files.map(input));
                match validated(name).and_then(|()| project.stack_document(tree, name)) {
                    Ok(read) => document = read,
                    Err(error) => diagnostics.push(error),
                }
            }
            let configured = finder.configured(&project, &document);
            inputs.extend(configured.inputs);
            let mut stack = Stack {
                state: names.state(&id),
                id,
                kind: Kind::Pulumi,
                path: project.directory.clone(),
                reads: Vec::new(),
                loose_reads: Vec::new(),
                after: Vec::new(),
                inputs,
                diagnostics,
                detail: Arc::new(Detail {
                    project: project.clone(),
                    stack: name.clone(),
                    sources: Arc::clone(&sources),
                    directories: [&program.directories[..], &configured.directories].concat(),
                    has_references: references::are_any(&project, &calls),
                    siblings: siblings.clone(),
                    names: names.clone(),
                }),
            };
            let settings = config.settings(&stack.id, &stack.path);
            let scope = expression::Scope {
                project: &project,
                stack: name.as_deref(),
                document: &document,
                settings: &settings,
            };
            references::link(&mut stack, &scope, &calls, &names);
            discovery.stacks.push(stack);
        }
    }
    discovery
}

/// A project with no stack file and none declared is one stack, as yet without a name.
fn stacks_of(
    project: &Project,
    tree: &dyn Tree,
    config: &Config,
) -> Vec<(StackId, Option<String>)> {
    let directory = &project.directory;
    let plain = StackId::new(directory, None);
    let declared = config.settings(&plain, directory).stacks;
    if declared.as_ref().is_some_and(Vec::is_empty) {
        return Vec::new();
    }
    let names = BTreeSet::from_iter(declared.unwrap_or_else(|| project.stacks_with_files(tree)));
    if names.is_empty() {
        return vec![(plain, None)];
    }
    let with_id = |name: &String| {
        let full = StackId::new(directory, Some(&Name::new(&project.name, name).stack));
        let is_spelled_out = config.sections.iter().any(|it| it.name.as_str() == full.as_str());
        (if names.len() > 1 || is_spelled_out { full } else { plain.clone() }, Some(name.clone()))
    };
    names.iter().map(with_id).collect()
}

fn validated(stack: &str) -> Result<(), Diagnostic> {
    if stack.split('/').count() <= 2 && stack.split('/').all(is_valid_name) {
        return Ok(());
    }
    Err(Diagnostic::error(format!("`{stack}` is not the name of a Pulumi stack"))
        .at(Location::new(config::FILE, 0))
        .help("In `stacks`, write NAME or ORGANIZATION/NAME."))
}
