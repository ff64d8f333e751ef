//! Finding the programs that engines start.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use heddle_source::Diagnostic;

/// A name with a slash is a path from the root of the repository.
pub fn locate(name: &str, env: &BTreeMap<String, String>, checkout: &Path) -> Option<PathBuf> {
    let is_program = |path: &PathBuf| {
        path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
    };
    if name.contains('/') {
        return Some(checkout.join(name)).filter(is_program);
    }
    let directories = std::env::split_paths(env.get("PATH")?);
    directories.filter_map(|it| std::path::absolute(it.join(name)).ok()).find(is_program)
}

/// The words of a wrapper, if there is one, with its program as an absolute path.
pub fn locate_wrapper(
    wrapper: Option<Vec<String>>,
    env: &BTreeMap<String, String>,
    checkout: &Path,
) -> Result<Vec<String>, Diagnostic> {
    let mut words = wrapper.unwrap_or_default();
    if let Some(first) = words.first_mut() {
        let found = locate(first, env, checkout).ok_or_else(|| {
            Diagnostic::error(format!("cannot find the wrapper `{first}`"))
                .help("Install it, or give its path from the root of the repository.")
        })?;
        *first = found.display().to_string();
    }
    Ok(words)
}
