//! Renders change sets, results and graphs. What it is given holds no secret.
//!
//! `outline` decides what a plan report says and in which order. `section`, `change` and `diff`
//! turn its parts into `Line`s, which `text` and `markdown` print.

mod attributes;
mod change;
mod constructs;
pub mod diagram;
mod diff;
mod escape;
mod line;
pub mod markdown;
mod outline;
mod section;
pub mod text;
mod wording;
