use std::collections::BTreeMap;

use heddle_model::{StackId, Value};
use heddle_source::{Diagnostic, Location, RepoPath};

/// What the engine needs to run one stack; it is that stack's `detail`.
#[derive(Clone, Debug, Default)]
pub struct Root {
    pub binary: Binary,
    /// `default` unless one is declared, set in the environment or selected in `.terraform`.
    pub workspace: String,
    /// To pass as `-var-file`, relative to the root's directory. Those that the engine loads by
    /// itself, or that `TF_CLI_ARGS*` names, are not among them.
    pub var_files: Vec<String>,
    /// The stack's error, if it is its directory's only one and its var files are in doubt.
    pub var_file_question: Option<Diagnostic>,
    /// The names of the variables that it declares.
    pub variables: Vec<std::sync::Arc<str>>,
    /// To pass to `init` as `-backend-config`: files, then `key=value` pairs.
    pub backend_arguments: Vec<String>,
    /// The backend's configuration comes from what `init` recorded in `.terraform`.
    pub backend_is_recorded: bool,
    /// The backend's type, `cloud` for a cloud block, and `None` where the code has neither.
    pub backend: Option<String>,
    /// The backend's configuration from every source, credentials included.
    pub backend_config: BTreeMap<String, Value>,
    /// The link-free directory of each local module that it calls, at any depth.
    pub modules: Vec<RepoPath>,
    /// It calls a module that `init` downloads.
    pub has_remote_modules: bool,
    /// It or a local module needs a provider other than the built-in one.
    pub has_providers: bool,
    /// Each instance of a `terraform_remote_state` or `tfe_outputs` block, in local modules too.
    pub state_reads: Vec<StateRead>,
}

/// What the repository says about which program runs a root.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Binary {
    /// `tofu`, `terraform`, or what `heddle.toml` names. `None` leaves it to `PATH`.
    pub name: Option<String>,
    /// The pinned version, if it is an exact one.
    pub version: Option<String>,
    /// The file that says so.
    pub source: Option<RepoPath>,
}

#[derive(Clone, Debug)]
pub struct StateRead {
    pub location: Location,
    /// The arguments of the block, with unknowns where the code does not settle them. A
    /// `tfe_outputs` block has the backend `tfe_outputs`.
    pub backend: Value,
    pub config: Value,
    /// Null if it is not set.
    pub workspace: Value,
    /// The one stack whose state this can be, which may be the reader itself.
    pub stack: Option<StackId>,
}
