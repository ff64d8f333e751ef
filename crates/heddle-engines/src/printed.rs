//! Reading what programs print.

use heddle_source::Diagnostic;

use crate::Failure;

const TAIL_LINES: usize = 30;

/// A pattern, compiled once.
#[macro_export]
macro_rules! regex {
    ($pattern:literal) => {{
        static COMPILED: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("the pattern is valid"));
        &*COMPILED
    }};
}

pub fn failure(error: impl Into<Diagnostic>) -> Failure {
    vec![error.into()]
}

/// The end of what a program printed, which is where it says why it failed.
pub fn tail(printed: &str) -> String {
    let lines: Vec<_> = printed.trim().lines().collect();
    lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n")
}
