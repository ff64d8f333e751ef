//! Flux Kustomizations as stacks. Each is rendered as kustomize-controller would render it, at the
//! base and the head of a change, and the two are compared. Nothing here talks to a cluster.

mod artifact;
mod build;
mod cluster;
mod diff;
mod engine;
mod helm;
mod needs;
mod object;
mod preview;
mod removal;
mod secrecy;
mod source;
mod stacks;
mod substitute;
mod supply;
mod words;

pub use engine::{Flux, Rendered};
