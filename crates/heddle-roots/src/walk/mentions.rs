//! Strings that name a file without a function reading it: a script in a command, a directory
//! to be zipped, a chart. Providers have no common way to say so, hence whatever exists counts.

use heddle_hcl::{Shape, Val};
use heddle_source::{EntryKind, RepoPath};

use super::inputs::{Inputs, LazyVia, Pattern, is_documentation};
use crate::shapes::{GAP, from_gaps, with_gaps};

const MAX_PATH_BYTES: usize = 1024;
const COMMANDS: &[&str] =
    &["args", "command", "commands", "inline", "interpreter", "program", "script"];
/// Arguments that take a whole directory, whatever else it holds.
const PACKAGES: &[&str] = &["chart", "context", "source_dir", "source_directory", "source_path"];
const PATH_WORDS: &[&str] =
    &["chart", "context", "dir", "file", "folder", "path", "repository", "source"];
/// Under these, a word such as `test` that is also a directory's name is that by chance.
const NAME_ENDINGS: &[&str] = &["env", "environment", "id", "name", "stage", "type"];
/// In a command, what follows one of these is written rather than read.
const WRITERS: &[&str] = &[">", "-o", "--output", "mkdir", "rm", "tee", "touch"];

/// Where a string stands.
pub struct Mention<'a> {
    pub module: &'a RepoPath,
    /// Where a command runs, from the root.
    pub working_directory: Option<&'a str>,
    pub via: LazyVia<'a>,
}

impl Inputs<'_> {
    /// Looks for paths in the value of the argument `name`.
    pub(super) fn scan(&self, mention: &Mention, name: &str, value: &Val) {
        match value {
            Val::List(items) | Val::Set(items) => {
                items.iter().for_each(|it| self.scan(mention, name, it))
            }
            Val::Map(fields) => fields.iter().for_each(|(key, it)| self.scan(mention, key, it)),
            Val::String(text) => self.scan_text(mention, name, text),
            Val::Partial(shapes) => {
                shapes.iter().for_each(|it| self.scan_text(mention, name, &with_gaps(it)))
            }
            _ => {}
        }
    }

    /// Looks in a value whose use is not known. Only what is plainly a path counts.
    pub(super) fn scan_lost(&self, mention: &Mention, value: &Val) {
        match value {
            Val::List(items) | Val::Set(items) => {
                items.iter().for_each(|it| self.scan_lost(mention, it))
            }
            Val::Map(fields) => fields.values().for_each(|field| self.scan_lost(mention, field)),
            Val::String(text) if text.contains('/') => self.candidate(mention, "", text),
            Val::Partial(shapes) => (shapes.iter().filter(|shape| shape.prefix().contains('/')))
                .for_each(|shape| self.candidate(mention, "", &with_gaps(shape))),
            _ => {}
        }
    }

    fn scan_text(&self, mention: &Mention, name: &str, text: &str) {
        self.candidate(mention, name, text);
        if text.len() <= MAX_PATH_BYTES && text.contains('*') && text.contains('/') {
            self.candidate(mention, name, &glob_as_gaps(text));
        }
        if !COMMANDS.contains(&name) && !name.ends_with("_command") && !name.ends_with("_cmd") {
            return;
        }
        let mut directory = mention.working_directory.map(str::to_owned);
        for command in text.split(['\n', ';', '|', '&']) {
            let spaced = glob_as_gaps(&command.replace('>', " > "));
            let is_separator = |next: char| next.is_whitespace() || "\"'`()<=,@".contains(next);
            let words: Vec<_> =
                spaced.split(is_separator).filter(|word| !word.is_empty()).collect();
            let here = Mention { working_directory: directory.as_deref(), ..*mention };
            let mut is_written = false;
            for word in &words {
                if WRITERS.contains(word) || is_written && word.starts_with('-') {
                    is_written = true;
                } else if !std::mem::take(&mut is_written) {
                    self.candidate(&here, "command", word);
                    // A directory that is mounted, as in `-v ../src:/src`.
                    if let Some((mounted, _)) = word.split_once(":/") {
                        self.candidate(&here, "command", mounted);
                    }
                }
            }
            let quoted = command.split(['"', '\'']).skip(1).step_by(2);
            quoted
                .filter(|text| text.contains(' '))
                .for_each(|it| self.candidate(&here, "command", it));
            if let ["cd", target] = words[..] {
                let from = directory.as_deref().filter(|_| !target.starts_with('/'));
                directory = Some(from.map_or(target.to_owned(), |from| format!("{from}/{target}")));
            }
        }
    }

    fn candidate(&self, mention: &Mention, name: &str, text: &str) {
        let text = text.strip_prefix("file://").or(text.strip_prefix("fileb://")).unwrap_or(text);
        if text.is_empty() || text.len() > MAX_PATH_BYTES || text.contains('\n') {
            return;
        }
        if let Some(directory) = mention.working_directory.filter(|_| !text.starts_with('/')) {
            self.try_from(self.root, mention, name, &format!("{directory}/{text}"));
        }
        if !self.try_from(self.root, mention, name, text) && mention.module != self.root {
            self.try_from(mention.module, mention, name, text);
        }
    }

    /// Returns whether something is there.
    fn try_from(&self, start: &RepoPath, mention: &Mention, name: &str, text: &str) -> bool {
        let (sources, layout) = (&self.survey.sources, &self.survey.layout);
        let first = text.split('/').next().unwrap_or_default();
        if !matches!(first, "" | "." | "..") && !sources.has(start, first) {
            return false;
        }
        let is_path = PATH_WORDS.iter().any(|word| name.contains(word)) && name != "working_dir";
        let shape = from_gaps(text);
        if shape.as_literal().is_none() {
            let pattern = self.in_repository(&shape).filter(|_| start == self.root);
            let is_telling = |Pattern { anchor, rest }: &Pattern| {
                let is_specific = is_path
                    || !rest.suffix().is_empty()
                    || !layout.holds_configuration(&anchor.path);
                anchor.kind.is_some() && !shape.prefix().is_empty() && is_specific
            };
            return pattern
                .filter(is_telling)
                .inspect(|it| self.add_pattern(it, mention.via))
                .is_some();
        }
        let Some(found) = sources.resolve(start, text) else { return false };
        let is_plain_word = !text.contains('/');
        match found.kind {
            None => return false,
            Some(EntryKind::Directory) if PACKAGES.contains(&name) => {
                self.add_directory(&found, mention.via)
            }
            Some(EntryKind::Directory) if layout.holds_configuration(&found.path) => {}
            Some(EntryKind::Directory) if is_path || name == "command" && !is_plain_word => {
                self.add_directory(&found, mention.via);
            }
            Some(EntryKind::Directory) if is_plain_word && is_name(name) => {}
            Some(EntryKind::Directory) => {
                self.add_pattern(&Pattern { anchor: found, rest: Shape::any() }, mention.via);
            }
            Some(_)
                if is_plain_word
                    && is_documentation(text)
                    && !matches!(name, "source" | "filename") => {}
            Some(_) => self.add_file(&found, mention.via),
        }
        true
    }
}

fn glob_as_gaps(text: &str) -> String {
    text.replace("**/", GAP).replace('*', GAP)
}

fn is_name(argument: &str) -> bool {
    let last_word = argument.rsplit(['_', '-']).next().unwrap_or_default();
    NAME_ENDINGS.iter().any(|ending| ending.eq_ignore_ascii_case(last_word))
}
