//! One stack before its code is walked: its program, variables and state.

use std::collections::BTreeMap;
use std::sync::Arc;

use heddle_engines::{Files, Input, Via};
use heddle_hcl::{Val, constant};
use heddle_source::{Diagnostic, Location, RepoPath};

use crate::address::{Address, DEFAULT_WORKSPACE, Locator, argument, identifying_keys};
use crate::backend::{self, Arguments};
use crate::finder::Survey;
use crate::instances::{Instance, toml_string};
use crate::module::Module;
use crate::shapes::to_value;
use crate::variables::{self, Values};
use crate::walk::Walk;
use crate::{Root, arguments, binary};

pub struct Draft {
    pub instance: Instance,
    pub module: Arc<Module>,
    pub root: Root,
    pub values: Values,
    /// The backend's arguments from every source, the environment included.
    pub config: Val,
    /// It cannot run in the default workspace, and nothing says which it has.
    pub lacks_workspace: bool,
    pub inputs: Vec<Input>,
}

impl Draft {
    pub fn new(survey: &Survey, directory: &RepoPath, instance: Instance) -> Self {
        let (declared, data) =
            (instance.settings.binary.as_deref(), backend::data_directory(&instance.env));
        let binary = binary::choose(&survey.sources, directory, declared, data);
        let module = survey.sources.module(directory, !binary.is_terraform());
        let root = Root {
            binary,
            workspace: instance.workspace.as_deref().unwrap_or(DEFAULT_WORKSPACE).to_owned(),
            var_files: instance.var_files.clone(),
            variables: module.variables.keys().cloned().collect(),
            var_file_question: instance.question.clone(),
            backend: module.backend_kind().map(str::to_owned),
            ..Root::default()
        };
        let mut draft = Self {
            instance,
            module,
            root,
            values: BTreeMap::new(),
            config: Val::Null,
            lacks_workspace: false,
            inputs: Vec::new(),
        };
        draft.watch_own_files(survey);
        draft.gather_values(survey);
        draft.gather_backend(survey);
        draft
    }

    pub fn directory(&self) -> &RepoPath {
        &self.module.directory
    }

    pub fn locator<'a>(&'a self, survey: &'a Survey) -> Locator<'a> {
        Locator {
            backend: self.module.backend_kind().unwrap_or("local"),
            config: &self.config,
            directory: self.directory(),
            checkout: survey.sources.checkout,
        }
    }

    pub fn address(&self, survey: &Survey) -> Address {
        match self.lacks_workspace {
            true => self.locator(survey).in_other_workspace(),
            false => self.locator(survey).address(&self.root.workspace.as_str().into()),
        }
    }

    /// The name that a `cloud` block gives its one workspace.
    fn hosted_name(&self) -> Option<Val> {
        let name = argument(&argument(&self.config, "workspaces", Val::Null), "name", "");
        (name.as_str() != Some("")).then_some(name)
    }

    /// What `terraform.workspace` is.
    pub fn workspace(&self) -> Val {
        match self.hosted_name().filter(|_| self.module.backend_kind() == Some("cloud")) {
            _ if self.lacks_workspace => Val::Unknown,
            name => name.unwrap_or_else(|| self.root.workspace.as_str().into()),
        }
    }

    fn watch(&mut self, survey: &Survey, path: &str, step: &str) {
        let Some(found) = survey.sources.resolve(self.directory(), path) else { return };
        let via = Via::default().then(step);
        for file in found.links.into_iter().chain([found.path]) {
            self.inputs.push(Input { files: Files::One(file), via: via.clone() });
        }
    }

    fn watch_own_files(&mut self, survey: &Survey) {
        if survey.sources.has(self.directory(), binary::LOCK_FILE) {
            self.watch(survey, binary::LOCK_FILE, "its provider versions");
        }
        let pin = self.root.binary.source.clone().filter(binary::is_pin);
        let program = self.instance.settings.binary.as_deref().filter(|it| it.contains('/'));
        for (file, step) in
            [(pin, "its version pin"), (program.and_then(RepoPath::new), "its program")]
        {
            let Some(file) = file else { continue };
            let up = "../".repeat(self.directory().ancestors().count() - 1);
            self.watch(survey, &format!("{up}{file}"), step);
        }
        for file in std::mem::take(&mut self.instance.doubtful) {
            self.watch(survey, &file.path, "a var file that may be its own");
            self.instance.doubtful.push(file);
        }
    }

    fn arguments(&mut self, command: &str) -> Vec<String> {
        arguments::cli_arguments(&self.instance.env, command).unwrap_or_else(|problem| {
            self.instance.diagnostics.push(problem);
            Vec::new()
        })
    }

    /// Reads a var file or a backend file, which becomes an input.
    fn read(&mut self, survey: &Survey, path: &str, what: &str) -> Values {
        self.watch(survey, path, &format!("its {what}"));
        let file = survey.sources.named_file(self.directory(), path);
        let text = match file.resolved {
            Some(found) if found.kind.is_none() => {
                Err(Diagnostic::error(format!("the {what} {} does not exist", file.name)).help(
                    format!(
                        "Create it, or correct its path, which starts at {}.",
                        self.directory()
                    ),
                ))
            }
            _ => file.text,
        };
        text.and_then(|text| variables::parse_file(survey.sources.parsed, &file.name, &text))
            .unwrap_or_else(|problem| {
                self.instance.diagnostics.push(problem);
                Values::new()
            })
    }

    /// A later source wins, as in the engine.
    fn gather_values(&mut self, survey: &Survey) {
        let module = self.module.clone();
        let from_text = |name: &str, text: &str| {
            Some((name.to_owned(), variables::from_text(module.variable(name)?, text)))
        };
        let env = self.instance.env.iter();
        let mut values: Values =
            env.filter_map(|(name, text)| from_text(name.strip_prefix("TF_VAR_")?, text)).collect();
        for file in variables::automatic_files(&survey.sources, self.directory()) {
            values.extend(self.read(survey, &file, "var file"));
        }
        for (option, value) in arguments::options(&self.arguments("plan"), &["var", "var-file"]) {
            match option {
                "var" => values.extend(value.split_once('=').and_then(|it| from_text(it.0, it.1))),
                _ => values.extend(self.read(survey, value, "var file")),
            }
        }
        for file in self.root.var_files.clone() {
            values.extend(self.read(survey, &file, "var file"));
        }
        let doubtful = self.instance.doubtful.iter().flat_map(|file| &file.names);
        let open = doubtful.chain(self.instance.settings.inputs.keys());
        values.extend(open.map(|name| (name.clone(), Val::Unknown)));
        self.values = values;
    }

    fn gather_backend(&mut self, survey: &Survey) {
        let module = self.module.clone();
        let (Some(item), Some(kind)) = (&module.backend, module.backend_kind()) else {
            if !self.instance.backend_files.is_empty() || !self.instance.settings.backend.is_empty()
            {
                let summary =
                    format!("{} has backend settings but no backend block", self.instance.id);
                let help = "Add a block such as `terraform { backend \"s3\" {} }`, without which \
                            the engine ignores them.";
                self.instance.diagnostics.push(Diagnostic::error(summary).help(help));
            }
            return;
        };
        let mut config = Walk::new(survey, self).arguments(item);
        let pairs =
            self.instance.settings.backend.iter().map(|(key, value)| format!("{key}={value}"));
        self.root.backend_arguments =
            self.instance.backend_files.iter().cloned().chain(pairs).collect();
        let from_environment = self.arguments("init");
        let mut given = arguments::values(&from_environment, "backend-config");
        let own = self.root.backend_arguments.clone();
        given.extend(own.iter().map(String::as_str));
        for argument in given.iter().filter(|argument| !argument.is_empty()) {
            match argument.split_once('=') {
                Some((key, value)) => {
                    drop(config.insert(key.trim().to_owned(), pair_value(key, value)))
                }
                None => config.extend(self.read(survey, argument, "backend file")),
            }
        }
        if given.is_empty() {
            self.add_recorded(survey, kind, item.location(), &mut config);
        }
        self.root.backend_config =
            config.iter().map(|(key, it)| (key.clone(), to_value(it))).collect();
        self.config = backend::completed(kind, &Val::map(config), &self.instance.env);
        let is_hosted = matches!(kind, "cloud" | "remote");
        self.lacks_workspace =
            is_hosted && self.instance.workspace.is_none() && self.hosted_name().is_none();
    }

    /// Fills in what the code leaves out with what `init` was given by hand.
    fn add_recorded(&mut self, survey: &Survey, kind: &str, at: Location, config: &mut Arguments) {
        let recorded =
            backend::recorded(&survey.sources, self.directory(), &self.instance.env, kind);
        let Some(mut recorded) = recorded.filter(|_| kind != "cloud") else { return };
        let mut keys = identifying_keys(kind).iter().chain(&["path"]);
        let text = |from: &Arguments, key: &str| from.get(key)?.as_str().map(str::to_owned);
        let differs = |key: &&&str| {
            text(config, key)
                .zip(text(&recorded, key))
                .is_some_and(|(a, b)| a != b && !a.is_empty())
        };
        if let Some(key) = keys.find(differs) {
            let warning = Diagnostic::warning(format!(
                "`init` last ran with another `{key}` than the code has"
            ))
            .at(at)
            .detail("heddle uses the state that the code names.")
            .help(format!(
                "If the other one is right, set `backend.{key}` under [stack.{}] in heddle.toml.",
                toml_string(self.instance.id.as_str())
            ));
            self.instance.diagnostics.push(warning);
            return;
        }
        recorded.retain(|key, _| config.get(key).is_none_or(|set| set.as_str() == Some("")));
        self.root.backend_is_recorded = !recorded.is_empty();
        config.extend(recorded);
    }

    /// What is missing from its address. `seen` are workspaces of it that other stacks read.
    pub fn address_problem(&self, address: &Address, seen: &[String]) -> Option<Diagnostic> {
        let (id, at) = (&self.instance.id, self.module.backend.as_ref()?.location());
        let section = format!("[stack.{}]", toml_string(id.as_str()));
        if self.lacks_workspace {
            let names: Vec<_> = seen.iter().map(|name| toml_string(name)).collect();
            let names = if names.is_empty() { "\"NAME\"".to_owned() } else { names.join(", ") };
            let detail = match self.module.backend_kind() {
                Some("s3") => {
                    "Other roots have the same state in the default workspace, so it lives under its `workspace_key_prefix`."
                }
                _ => "Its backend matches several workspaces and has no default one.",
            };
            let problem = Diagnostic::error("cannot tell which workspaces a root has");
            return Some(problem.at(at).detail(detail).help(format!(
                "Select one with TF_WORKSPACE, or list them all in heddle.toml:\n\n{section}\nworkspaces = [{names}]"
            )));
        }
        let keys = identifying_keys(self.module.backend_kind()?).iter();
        let missing = keys.filter(|key| !matches!(**key, "prefix" | "schema_name" | "workspaces"));
        let missing: String = (missing
            .filter(|key| argument(&self.config, key, Val::Null) == Val::Null))
        .map(|key| format!("\nbackend.{key} = \"…\""))
        .collect();
        (!missing.is_empty()).then(|| {
            Diagnostic::warning("a backend is incomplete")
                .at(at)
                .detail(format!("The state of {id} is known only as {}.", address.describe()))
                .help(format!(
                    "Put a `.tfbackend` file beside it, run `init` there once, or add this to heddle.toml:\n\n{section}{missing}"
                ))
        })
    }
}

/// `-backend-config=key=value` takes text, except for the one nested argument of an address.
fn pair_value(key: &str, text: &str) -> Val {
    match heddle_hcl::syntax::Expr::parse(text) {
        Ok(parsed) if key == "workspaces" => constant(&parsed),
        _ => text.into(),
    }
}
