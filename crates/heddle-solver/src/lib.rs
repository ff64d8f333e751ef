//! Completes a few constraints into a deployable graph of cloud resources, with reasons.
//!
//! ```
//! use heddle_solver::{Ask, Catalog, Constraint, Intent};
//! use heddle_source::Location;
//!
//! let function = "aws:lambda_function:thumbs".parse().unwrap();
//! let bucket = "aws:s3_bucket:media".parse().unwrap();
//! let asks = [Ask::add(&function), Ask::add(&bucket), Ask::connect(&function, &bucket, None)];
//! let constraints = asks.map(|ask| Constraint { ask, location: Location::new("infra.py", 3) });
//!
//! let mut intent = Intent::new(Catalog::builtin());
//! intent.apply(&constraints).unwrap();
//! let graph = intent.solve().unwrap();
//! assert!(graph.grants().iter().any(|grant| grant.resources.contains(&bucket)));
//! ```

pub mod catalog;
mod cause;
mod constraint;
mod explain;
pub mod expression;
mod fields;
mod graph;
mod id;
mod intent;
mod path;
mod problem;
mod solve;
mod value;
pub mod view;
pub mod write;

pub use catalog::Catalog;
pub use cause::Cause;
pub use constraint::{Ask, Constraint, EdgeOperator, History, Presence, PropertyOperator};
pub use graph::{Connection, Grant, Graph, Resource};
pub use id::{ResourceId, short_digest};
pub use intent::{Intent, Source};
pub use path::{PropertyPath, Segment};
pub use problem::{Code, Problem};
pub use value::{Map, Text, Value};
