//! The stacks of one root: one for each backend file, workspace and declared instance.

mod companions;
mod pairing;

use std::collections::BTreeMap;
use std::ops::Bound;

pub use companions::{Companion, Companions, Strays};
use heddle_engines::config::StackSettings;
use heddle_hcl::clean_path;
use heddle_model::StackId;
use heddle_source::{Diagnostic, RepoPath};

use crate::finder::Survey;
use crate::module::Module;
use crate::{Env, arguments, backend};

pub struct Instance {
    pub id: StackId,
    name: Option<String>,
    pub settings: StackSettings,
    pub env: Env,
    /// `None` if nothing chooses one.
    pub workspace: Option<String>,
    pub backend_files: Vec<String>,
    pub var_files: Vec<String>,
    /// Var files that may or may not be meant for it.
    pub doubtful: Vec<Companion>,
    /// The error about them, if a `-var-file` on the command line would settle it.
    pub question: Option<Diagnostic>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Instance {
    /// One with no var files or backend files of its own.
    pub fn plain(id: StackId, settings: StackSettings, env: Env) -> Self {
        let workspace = settings.workspace.clone().or_else(|| env.get("TF_WORKSPACE").cloned());
        let (name, backend_files, var_files, doubtful, question, diagnostics) = Default::default();
        Self {
            id,
            name,
            settings,
            env,
            workspace,
            backend_files,
            var_files,
            doubtful,
            question,
            diagnostics,
        }
    }
}

/// The sections of `heddle.toml` that name a directory or an instance exactly.
pub struct Declared<'a>(BTreeMap<&'a str, &'a StackSettings>);

impl<'a> Declared<'a> {
    pub fn new(config: &'a heddle_engines::config::Config) -> Self {
        let exact = config.sections.iter().filter(|section| !section.is_pattern());
        Self(exact.map(|section| (section.name.as_str(), &section.settings)).collect())
    }

    pub fn names(&self, directory: &RepoPath) -> bool {
        self.0.contains_key(directory.to_string().as_str())
            || self.instances(directory).iter().any(|(_, settings)| defines_a_state(settings))
    }

    fn instances(&self, directory: &RepoPath) -> Vec<(&'a str, &'a StackSettings)> {
        let prefix = format!("{directory}:");
        let from_here = self.0.range::<str, _>((Bound::Included(&*prefix), Bound::Unbounded));
        from_here.map_while(|(id, settings)| Some((id.strip_prefix(&prefix)?, *settings))).collect()
    }
}

/// A section that says none of this only adds to a stack, so a slip in its name makes none.
fn defines_a_state(settings: &StackSettings) -> bool {
    settings.workspace.is_some()
        || settings.backend_files.is_some()
        || settings.var_files.is_some()
        || !settings.backend.is_empty()
        || settings.env.keys().any(|name| backend::is_relevant(name))
}

pub fn toml_string(text: &str) -> String {
    toml::Value::from(text).to_string()
}

#[derive(Clone, Default)]
struct Outline {
    name: Option<String>,
    workspace: Option<String>,
    backend_file: Option<String>,
}

pub fn of(survey: &Survey, module: &Module) -> Vec<Instance> {
    let directory = &module.directory;
    let companions = Companions::find(&survey.sources, &survey.layout, module);
    let (shared, own): (Vec<_>, Vec<_>) =
        companions.backends.iter().partition(|it| it.words.is_empty());
    let mut instances = Vec::new();
    for outline in outlines(survey, directory, &own) {
        let id = StackId::new(directory, outline.name.as_deref());
        let mut settings = survey.config.settings(&id, directory);
        let lists = [&mut settings.var_files, &mut settings.backend_files].into_iter().flatten();
        for text in
            lists.flatten().chain(settings.backend.values_mut()).chain(&mut settings.workspace)
        {
            *text = text.replace("{instance}", outline.name.as_deref().unwrap_or("default"));
        }
        let env = survey.environment(&settings);
        let found = shared.iter().map(|file| file.path.clone()).chain(outline.backend_file);
        instances.push(Instance {
            workspace: (outline.workspace.or(settings.workspace.clone()))
                .or_else(|| backend::selected_workspace(&survey.sources, directory, &env)),
            backend_files: settings.backend_files.clone().unwrap_or_else(|| found.collect()),
            var_files: settings.var_files.clone().unwrap_or_default(),
            doubtful: Vec::new(),
            question: None,
            diagnostics: Vec::new(),
            name: outline.name,
            id,
            settings,
            env,
        });
    }
    pairing::pair(survey, module, &companions.variables, &mut instances);
    instances
}

fn outlines(survey: &Survey, directory: &RepoPath, files: &[&Companion]) -> Vec<Outline> {
    let settings = survey.config.settings(&StackId::new(directory, None), directory);
    let declared = survey.declared.instances(directory);
    let init = arguments::cli_arguments(&survey.environment(&settings), "init").unwrap_or_default();
    let is_among =
        |file: &Companion, paths: &[&str]| paths.iter().any(|it| clean_path(it) == file.path);
    let is_chosen = settings
        .backend_files
        .as_ref()
        .is_some_and(|all| !all.iter().any(|it| it.contains("{instance}")))
        || files.iter().any(|file| is_among(file, &arguments::values(&init, "backend-config")));
    let files = if is_chosen { &[] } else { files };

    let labels: Vec<_> = files.iter().map(|file| file.words.join(".")).collect();
    let mut outlines = Vec::new();
    for (file, label) in files.iter().zip(&labels) {
        let is_taken = declared.iter().any(|(name, section)| {
            let paths = Vec::from_iter(section.backend_files.iter().flatten().map(String::as_str));
            name != label && is_among(file, &paths)
        });
        let is_unique = labels.iter().filter(|other| *other == label).count() == 1;
        let name = if is_unique { label.clone() } else { file.path.replace('/', ".") };
        let is_named = files.len() > 1 || declared.iter().any(|(declared, _)| *declared == name);
        let backend_file = Some(file.path.clone());
        let outline = Outline { name: is_named.then_some(name), workspace: None, backend_file };
        outlines.extend((!is_taken).then_some(outline));
    }
    if files.is_empty() {
        outlines.push(Outline::default());
    }

    let in_workspaces = |outline: Outline| {
        let id = StackId::new(directory, outline.name.as_deref());
        let workspaces = survey.config.settings(&id, directory).workspaces.unwrap_or_default();
        let each = workspaces.into_iter().map(|workspace| Outline {
            name: Some(
                outline.name.as_ref().map_or(workspace.clone(), |it| format!("{it}.{workspace}")),
            ),
            workspace: Some(workspace),
            backend_file: outline.backend_file.clone(),
        });
        Some(each.collect::<Vec<_>>())
            .filter(|each| !each.is_empty())
            .unwrap_or_else(|| vec![outline])
    };
    let mut outlines: Vec<_> = outlines.into_iter().flat_map(in_workspaces).collect();

    let only_file = (files.len() == 1).then(|| files[0].path.clone());
    for (name, section) in declared.into_iter().filter(|(_, section)| defines_a_state(section)) {
        match outlines.iter_mut().find(|outline| outline.name.as_deref() == Some(name)) {
            Some(found) if section.workspace.is_some() => found.workspace = None,
            Some(_) => {}
            None if labels.iter().any(|label| label == name) && section.backend_files.is_none() => {
            }
            None => {
                outlines.retain(|outline| outline.name.is_some());
                let (name, backend_file) = (Some(name.to_owned()), only_file.clone());
                outlines.push(Outline { name, workspace: None, backend_file });
            }
        }
    }
    outlines.sort_by(|a, b| a.name.cmp(&b.name));
    outlines.dedup_by(|a, b| a.name == b.name);
    outlines
}
