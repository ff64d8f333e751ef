//! Reads HCL and evaluates it with unknowns. Runs no engine.

mod budget;
mod convert;
mod eval;
mod files;
mod functions;
mod json;
mod operators;
mod parse;
mod shape;
pub mod syntax;
mod value;

pub use budget::Budget;
pub use convert::convert;
pub use eval::{Evaluator, Scope, constant};
pub use files::{CONFIG_ENDINGS, config_files, is_override};
pub use functions::clean_path;
pub use hcl_edit;
pub use json::json_to_native;
pub use parse::{parse, parse_expression};
pub use shape::Shape;
pub use value::{Evaluated, Invalid, Val};
