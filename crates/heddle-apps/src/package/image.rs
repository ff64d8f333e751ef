//! The context of an image: what Docker would send, copied so that the tag is true of it.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use heddle_model::sha256;
use heddle_source::{Diagnostic, Glob};

use super::files::{File, ignore_lines};

/// The rules of a `.dockerignore`, each with whether it is an exception.
pub struct DockerIgnore(Vec<(Glob, bool)>);

impl DockerIgnore {
    /// A file named after the Dockerfile goes before that of the context.
    pub fn read(context: &Path, dockerfile: &Path) -> Result<Self, Diagnostic> {
        let own = dockerfile.with_added_extension("dockerignore");
        let file = if own.is_file() { own } else { context.join(".dockerignore") };
        let mut rules = Vec::new();
        for line in ignore_lines(&file).iter().filter(|line| !line.starts_with('#')) {
            let (pattern, is_exception) = match line.trim().strip_prefix('!') {
                Some(pattern) => (pattern.trim(), true),
                None => (line.trim(), false),
            };
            // To Docker, braces are plain characters.
            let pattern = pattern.trim_start_matches('/').replace('{', "[{]").replace('}', "[}]");
            let glob = Glob::new(&pattern).map_err(|error| {
                Diagnostic::error(format!("a .dockerignore is not valid: {error}"))
            })?;
            rules.push((glob, is_exception));
        }
        Ok(Self(rules))
    }

    /// The last rule that matches the path, or a directory above it, decides.
    pub fn allows(&self, name: &str, is_directory: bool) -> bool {
        let matches = |glob: &Glob| {
            glob.matches(name) || name.match_indices('/').any(|(end, _)| glob.matches(&name[..end]))
        };
        let may_hold_exception = |(glob, is_exception): &(Glob, bool)| {
            let start = glob.literal_prefix();
            *is_exception && is_directory && (start.starts_with(name) || name.starts_with(start))
        };
        self.0.iter().rfind(|(glob, _)| matches(glob)).is_none_or(|rule| rule.1)
            || self.0.iter().any(may_hold_exception)
    }
}

/// Returns a line for each file, to digest. With `to`, the very bytes digested are copied there.
pub fn stage(files: &[File], to: Option<&Path>) -> io::Result<String> {
    let mut summary = String::new();
    for file in files {
        let bytes = fs_err::read(&file.path)?;
        let mode = if file.is_executable { 0o755 } else { 0o644 };
        summary += &format!("{:?} {mode:o} {}\n", file.name, sha256(&bytes));
        if let Some(copy) = to.map(|to| to.join(&file.name)) {
            super::write(&copy, &bytes)?;
            fs_err::set_permissions(copy, std::fs::Permissions::from_mode(mode))?;
        }
    }
    Ok(summary)
}
