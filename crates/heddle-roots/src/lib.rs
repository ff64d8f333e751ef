//! Finds Terraform and OpenTofu roots, their states, reads and inputs, by reading their code.
//! Runs nothing.

mod address;
mod arguments;
mod backend;
mod binary;
mod classify;
mod draft;
mod finder;
mod instances;
mod link;
mod module;
mod root;
mod sensitive;
mod shapes;
mod sources;
mod terragrunt;
mod variables;
mod walk;

pub use address::{local_state_file, state_address};
pub use arguments::cli_arguments;
pub use backend::with_environment;
pub use finder::Finder;
pub use root::{Binary, Root, StateRead};
pub use sensitive::sensitive_values;

type Env = std::collections::BTreeMap<String, String>;
