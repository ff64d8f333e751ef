//! `.terragrunt-filters`: the units that Terragrunt leaves out below a directory.

use heddle_source::{Diagnostic, Glob, Location, RepoPath};

pub const FILE: &str = ".terragrunt-filters";

pub struct Filters {
    directory: RepoPath,
    /// A unit matches a line if it matches each of its terms.
    lines: Vec<Vec<Term>>,
}

struct Term {
    is_negated: bool,
    is_name: bool,
    glob: Glob,
}

impl Term {
    fn parse(text: &str) -> Option<Self> {
        let bare = text.trim().trim_start_matches('!').trim();
        let (is_name, pattern) = match bare.split_once('=') {
            _ if bare.contains("...") || bare.starts_with(['[', '^']) => return None,
            Some(("name", name)) => (true, name),
            Some(("path", path)) => (false, path),
            Some(("type", "unit")) => (true, "*"),
            Some(_) => return None,
            None => match bare.strip_prefix('{').and_then(|it| it.strip_suffix('}')) {
                Some(path) => (false, path),
                None => (!bare.contains('/'), bare),
            },
        };
        let glob = Glob::new(pattern).ok()?;
        Some(Self { is_negated: text.trim().starts_with('!'), is_name, glob })
    }
}

impl Filters {
    /// A line that heddle cannot follow could bring back any unit, so then none is left out.
    pub fn parse(file: &RepoPath, text: &str) -> Result<Self, Diagnostic> {
        let lines = text.lines().map(str::trim).zip(1..);
        let lines = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
        let parse = |(line, number): (&str, u32)| {
            line.split('|').map(Term::parse).collect::<Option<_>>().ok_or_else(|| {
                Diagnostic::warning("heddle follows only filters by path and by name")
                    .at(Location::new(file, number))
                    .detail("It lists every unit, as if the file were not there.")
                    .help("To leave units out, add them to `exclude` in heddle.toml.")
            })
        };
        let directory = file.parent().unwrap_or_default();
        Ok(Self { directory, lines: lines.map(parse).collect::<Result<_, _>>()? })
    }

    /// Lines that start with `!` narrow the choice, and the others add up.
    pub fn keep(&self, unit: &RepoPath) -> bool {
        let Some(path) = unit.strip_prefix(&self.directory) else { return true };
        let matches = |line: &&Vec<Term>| {
            line.iter().all(|term| {
                let subject = if term.is_name { unit.file_name() } else { path };
                term.glob.matches(subject) != term.is_negated
            })
        };
        let (narrowing, adding): (Vec<_>, Vec<_>) =
            self.lines.iter().partition(|line| line[0].is_negated);
        narrowing.iter().all(matches) && (adding.is_empty() || adding.iter().any(matches))
    }
}
