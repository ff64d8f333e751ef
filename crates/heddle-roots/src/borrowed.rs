//! A module that another tool runs as a root, with that tool's variables and backend.

use std::collections::BTreeSet;
use std::sync::Arc;

use heddle_engines::config::StackSettings;
use heddle_engines::{Input, Write};
use heddle_hcl::Val;
use heddle_hcl::syntax::Block;
use heddle_model::{LooseRead, StackId};
use heddle_source::{Diagnostic, RepoPath};

use crate::address::{DEFAULT_WORKSPACE, Locator};
use crate::draft::Draft;
use crate::finder::Survey;
use crate::instances::Instance;
use crate::module::Module;
use crate::shapes::to_value;
use crate::walk::Walk;
use crate::{Root, StateRead, backend, binary};

pub struct Borrower<'a> {
    pub id: StackId,
    pub settings: &'a StackSettings,
    /// Where its pins and its lock file are looked for.
    pub home: &'a RepoPath,
    pub module: &'a RepoPath,
    /// Where the engine runs, and so where the path of a local state starts.
    pub runs_in: &'a RepoPath,
    /// Blocks that are added to the module, each with its file.
    pub additions: Vec<(RepoPath, Arc<Block>)>,
    /// A map of values for the variables, which any other source overrides.
    pub values: Val,
    /// Absolute paths.
    pub var_files: Vec<String>,
    /// Its type and arguments, if they are not just those in the module.
    pub backend: Option<(String, Val)>,
    pub binary: Option<&'a str>,
}

pub struct Borrowed {
    pub root: Root,
    pub state: Option<String>,
    /// No read is matched to a stack yet.
    pub reads: Vec<LooseRead>,
    pub writes: Vec<Write>,
    pub inputs: Vec<Input>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Survey<'_> {
    pub fn borrow(&self, borrower: Borrower) -> Borrowed {
        let Borrower { id, settings, home, module, runs_in, additions, .. } = borrower;
        let env = self.environment(settings);
        let mut instance = Instance::plain(id, settings.clone(), env.clone());
        instance.var_files = borrower.var_files;
        let mut draft = Draft::new(self, module, instance);
        if !additions.is_empty() {
            let mut whole = Module::load(&self.sources, module, true);
            additions.iter().for_each(|(file, block)| whole.add(file, block));
            draft.module = Arc::new(whole);
        }
        for name in draft.module.variables.keys() {
            let given = match borrower.values.fields() {
                Some(fields) => fields.get(name).cloned(),
                None => Some(Val::Unknown),
            };
            given.map(|value| draft.values.entry(name.to_string()).or_insert(value));
        }

        let written = draft.module.backend.as_ref().map(|it| Walk::new(self, &draft).arguments(it));
        let (kind, given) = borrower.backend.unzip();
        let kind = kind.or(draft.module.backend_kind().map(str::to_owned));
        let mut config = written.unwrap_or_default();
        let given = given.unwrap_or(Val::Null);
        let pairs = given.fields().into_iter().flatten();
        config.extend(pairs.map(|(key, value)| (key.to_string(), value.clone())));
        let config = if given.is_open() { Val::Unknown } else { Val::map(config) };
        let address = |backend: &str, config: &Val, workspace: &Val| {
            let (config, checkout) =
                (&backend::completed(backend, config, &env), self.sources.checkout);
            let workspace = match workspace {
                Val::Null => &DEFAULT_WORKSPACE.into(),
                set => set,
            };
            Locator { backend, config, directory: runs_in, checkout }.address(workspace)
        };
        let own = address(kind.as_deref().unwrap_or("local"), &config, &draft.workspace());
        let found =
            Walk::new(self, &draft).run(own.name.as_str().filter(|_| own.scheme == "local"));

        let mut root = Root {
            binary: binary::choose(&self.sources, home, borrower.binary, ".terraform"),
            workspace: draft.root.workspace,
            backend: kind,
            has_providers: found.has_providers,
            has_remote_modules: found.has_remote_modules,
            variables: draft.module.variables.keys().cloned().collect(),
            modules: found.modules.into_iter().collect(),
            ..Root::default()
        };
        let mut reads = BTreeSet::new();
        for read in found.reads {
            let backend = read.backend.as_str().unwrap_or("*");
            let target = address(backend, &read.config, &read.workspace).describe();
            let location = read.location;
            reads.insert(LooseRead { location: location.clone(), target, candidates: Vec::new() });
            let [backend, config, workspace] =
                [&read.backend, &read.config, &read.workspace].map(to_value);
            root.state_reads.push(StateRead { location, backend, config, workspace, stack: None });
        }
        Borrowed {
            root,
            state: own.exact(),
            reads: reads.into_iter().collect(),
            writes: found.writes,
            inputs: found.inputs.into_iter().chain(draft.inputs).collect(),
            diagnostics: found.diagnostics.into_iter().chain(draft.instance.diagnostics).collect(),
        }
    }
}
