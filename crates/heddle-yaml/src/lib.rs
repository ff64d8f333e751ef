//! YAML that remembers where each value was written, typed and printed as Kubernetes tools do.

mod emit;
mod go_syntax;
mod json;
mod key_order;
mod node;
mod parse;
mod scalar;

pub use emit::{emit, emit_documents, looks_like_syntax, needs_quotes};
pub use node::{Entry, Node, Value};
pub use parse::{
    MAX_ALIAS_BYTES, MAX_DEPTH, ParseOptions, Repeats, parse, parse_as_go, parse_with,
};
pub use scalar::{Dialect, Scalar, Style, Typed};
