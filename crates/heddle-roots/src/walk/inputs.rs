//! The files that a stack's code reads, from the paths that it builds.

use std::cell::RefCell;
use std::sync::Arc;

use heddle_engines::{Files, Input, Via};
use heddle_hcl::{CONFIG_ENDINGS, Shape, Val};
use heddle_source::{EntryKind, Glob, RepoPath, Resolved, Tree};
use rustc_hash::FxHashSet;

use crate::address::LOCAL_STATE;
use crate::binary::LOCK_FILE;
use crate::classify::{is_config_file, is_in_cache};
use crate::finder::Survey;
use crate::module::Module;
use crate::shapes::{GAP, clean, from_gaps, with_gaps};
use crate::sources::Sources;

const GLOB_SYNTAX: [char; 6] = ['*', '?', '[', ']', '{', '}'];

pub type LazyVia<'a> = &'a dyn Fn() -> Via;

pub struct Inputs<'a> {
    pub survey: &'a Survey<'a>,
    /// The directory that the engine runs in, where relative paths start.
    pub root: &'a RepoPath,
    all: RefCell<Vec<Input>>,
    seen: RefCell<FxHashSet<Key>>,
    /// Files that the stack itself writes.
    written: RefCell<Vec<Shape>>,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    One(RepoPath),
    In(RepoPath),
    Below(RepoPath),
    Matching(String),
    /// A shape whose matches have been added.
    Shape(Shape),
}

pub fn is_documentation(name: &str) -> bool {
    let name = name.to_lowercase();
    let stem = name.split('.').next().unwrap_or_default();
    name.ends_with(".md") || matches!(stem, "readme" | "license" | "changelog" | "codeowners")
}

/// What the engine keeps beside the code.
fn is_bookkeeping(path: &RepoPath) -> bool {
    path.as_str()
        .split('/')
        .any(|name| matches!(name, ".terraform" | ".git") || name.contains(".tfstate"))
}

impl<'a> Inputs<'a> {
    pub fn new(survey: &'a Survey<'a>, root: &'a RepoPath) -> Self {
        let (all, seen, written) = Default::default();
        Self { survey, root, all, seen, written }
    }

    fn sources(&self) -> &Sources<'a> {
        &self.survey.sources
    }

    /// The first reason for an input is the one that is kept. Returns whether this was it.
    fn add(&self, files: Files, via: LazyVia) -> bool {
        let is_new = self.seen.borrow_mut().insert(match &files {
            Files::One(path) => Key::One(path.clone()),
            Files::In(path, _) => Key::In(path.clone()),
            Files::Below(path) => Key::Below(path.clone()),
            Files::Matching(glob) => Key::Matching(glob.as_str().to_owned()),
        });
        self.all.borrow_mut().extend(is_new.then(|| Input { files, via: via() }));
        is_new
    }

    pub fn add_links(&self, found: &Resolved, via: LazyVia) {
        for link in &found.links {
            self.add(Files::One(link.clone()), via);
        }
    }

    pub fn add_file(&self, found: &Resolved, via: LazyVia) {
        self.add_links(found, via);
        self.add(Files::One(found.path.clone()), via);
    }

    /// Returns whether the module is new to this stack.
    pub fn add_module(&self, module: &Module, via: &Via) -> bool {
        for (link, target) in &module.links {
            let via = || via.then(format!("the link {link}"));
            let beyond = target.links.iter().filter(|other| *other != link).chain([&target.path]);
            for file in beyond {
                self.add(Files::One(file.clone()), &via);
            }
        }
        self.add(Files::In(module.directory.clone(), CONFIG_ENDINGS), &|| via.clone())
    }

    /// Adds a directory, and what the links in it lead to.
    pub fn add_directory(&self, found: &Resolved, via: LazyVia) {
        self.add_links(found, via);
        if !self.add(Files::Below(found.path.clone()), via) {
            return;
        }
        let files = self.sources().files_below(&found.path);
        for link in files.filter(|file| self.sources().kind(file) == Some(EntryKind::Symlink)) {
            match self.sources().resolve(&RepoPath::root(), link.as_str()) {
                Some(target) if target.kind == Some(EntryKind::Directory) => {
                    self.add_directory(&target, via)
                }
                Some(target) => self.add_file(&target, via),
                None => {}
            }
        }
    }

    /// Adds all that a path from the root can be. Returns where it leads, if it is wholly known
    /// and stays in the repository.
    pub fn add_path(&self, path: &Shape, via: LazyVia) -> Option<Resolved> {
        let Some(literal) = path.as_literal() else {
            self.add_pattern(&self.in_repository(path)?, via);
            return None;
        };
        let found =
            self.sources().resolve(self.root, literal).filter(|_| !literal.starts_with('~'))?;
        self.add_file(&found, via);
        Some(found)
    }

    /// The same shape from the top of the repository, with links in its known start followed.
    pub fn in_repository(&self, path: &Shape) -> Option<Pattern> {
        let text = clean(&with_gaps(path));
        let start = &text[..text.find(GAP).unwrap_or(text.len())];
        let (directory, rest) = text.split_at(start.rfind('/').map_or(0, |slash| slash + 1));
        // An unknown start may lead anywhere, so a name that follows it is looked for everywhere.
        let is_anywhere = start.is_empty() && rest.contains('/') && !rest.ends_with(GAP);
        let from = if is_anywhere { &RepoPath::root() } else { self.root };
        let anchor = self.sources().resolve(from, directory).filter(|_| !start.starts_with('~'))?;
        Some(Pattern { anchor, rest: from_gaps(rest) })
    }

    pub fn add_pattern(&self, Pattern { anchor, rest }: &Pattern, via: LazyVia) {
        self.add_links(anchor, via);
        let whole = rest.with_prefix(anchor.path.child(rest.prefix()).as_str());
        if !self.seen.borrow_mut().insert(Key::Shape(whole.clone())) {
            return;
        }
        // An unknown start may be the top of the repository itself.
        let text = with_gaps(&whole);
        if let Some(from_top) = text.strip_prefix(GAP).and_then(|it| it.strip_prefix('/')) {
            self.add_pattern(&Pattern { anchor: anchor.clone(), rest: from_gaps(from_top) }, via);
        }
        let is_open_ended = rest.suffix().is_empty();
        let files = self.sources().files_below(&anchor.path);
        for file in files.filter(|file| whole.matches(file.as_str()) && !is_in_cache(file)) {
            // With no ending to go by, a glob would take in the README and the code beside it. The
            // files of both sides of a change are as good.
            let name = file.file_name();
            let is_beside_code = || {
                self.survey.layout.holds_configuration(&file.parent().unwrap_or_default())
                    || name.to_lowercase().starts_with("readme")
            };
            let is_prose = is_documentation(name) && is_beside_code();
            let is_code = is_config_file(name) || name.contains(".tfvars") || name == LOCK_FILE;
            let is_data = !is_prose && !is_code;
            if is_open_ended && is_data
                || !is_open_ended && self.sources().kind(file) == Some(EntryKind::Symlink)
            {
                let found = self.sources().resolve(&RepoPath::root(), file.as_str());
                found.inspect(|found| self.add_file(found, via));
            }
        }
        if is_open_ended {
            return;
        }
        // In turn, each unknown part may be several directories.
        let pieces: Vec<_> = whole.pieces().iter().map(|piece| Glob::escape(piece)).collect();
        for deep in 0..pieces.len() {
            let pattern = match deep {
                0 => pieces.join("*"),
                _ => format!("{}*/**/*{}", pieces[..deep].join("*"), pieces[deep..].join("*")),
            };
            if let Ok(glob) = Glob::new(&pattern) {
                self.add(Files::Matching(glob), via);
            }
        }
    }

    /// Adds what `fileset` looks for, and returns what it finds.
    pub fn add_file_set(&self, directory: &Val, pattern: &Val, via: LazyVia) -> Val {
        if let (Some(directory), Some(pattern)) = (directory.as_str(), pattern.as_str()) {
            return self.known_file_set(directory, pattern, via).into();
        }
        let directory = if directory.as_str() == Some("") { ".".into() } else { directory.clone() };
        for shape in
            Val::concat(&[directory, "/".into(), pattern.clone()]).unwrap_or_default().shapes()
        {
            let text = with_gaps(&shape);
            let text = match text.find(GLOB_SYNTAX).zip(text.rfind(GLOB_SYNTAX)) {
                Some((first, last)) => format!("{}{GAP}{}", &text[..first], &text[last + 1..]),
                None => text,
            };
            // An unknown directory with no name after it is taken to be in the root's own.
            self.add_path(&from_gaps(&text.replace(&format!("{GAP}/{GAP}"), GAP)), via);
        }
        Val::Unknown
    }

    fn known_file_set(&self, directory: &str, pattern: &str, via: LazyVia) -> Option<Val> {
        let pattern = heddle_hcl::clean_path(pattern.trim_start_matches('/'));
        let plain = &pattern[..pattern.find(GLOB_SYNTAX).unwrap_or(pattern.len())];
        let (lead, rest) = pattern.split_at(plain.rfind('/').map_or(0, |slash| slash + 1));
        let start =
            if directory.is_empty() { lead.to_owned() } else { format!("{directory}/{lead}") };
        let anchor = self.sources().resolve(self.root, &start)?;
        self.add_links(&anchor, via);
        let escaped = Glob::escape(anchor.path.as_str());
        let glob = Glob::new(format!("{escaped}/{rest}").trim_start_matches('/')).ok()?;
        let files = self.sources().file_sets.get((anchor.path.clone(), rest.to_owned()), || {
            let depth = if rest.contains("**") { usize::MAX } else { rest.matches('/').count() };
            let mut files = Vec::new();
            let is_complete = self.list(&anchor.path, depth, &mut files);
            files.retain(|file| glob.matches(file.as_str()));
            is_complete.then(|| Arc::from(files))
        });
        let Some(files) = files else {
            self.add_directory(&anchor, via);
            return None;
        };
        let takes_in_state = glob.matches(self.root.child(LOCAL_STATE).as_str());
        if takes_in_state || self.add(Files::Matching(glob), via) {
            let is_link = |file: &&RepoPath| self.sources().kind(file) == Some(EntryKind::Symlink);
            let apart = files.iter().filter(|file| takes_in_state || is_link(file));
            let targets =
                apart.filter_map(|file| self.sources().resolve(&RepoPath::root(), file.as_str()));
            targets.for_each(|found| self.add_file(&found, via));
        }
        let names = files.iter().filter_map(|file| file.strip_prefix(&anchor.path));
        Some(Val::set(names.map(|name| format!("{lead}{name}").into()).collect()))
    }

    /// Lists files, ignored ones too. Returns false if a linked directory was in the way.
    fn list(&self, directory: &RepoPath, depth: usize, files: &mut Vec<RepoPath>) -> bool {
        let is_directory = |found: Resolved| found.kind == Some(EntryKind::Directory);
        self.sources().entries(directory).iter().all(|entry| {
            let path = directory.child(&entry.name);
            match entry.kind {
                _ if is_bookkeeping(&path) => true,
                EntryKind::Directory => depth == 0 || self.list(&path, depth - 1, files),
                EntryKind::Symlink
                    if self.sources().resolve(directory, &entry.name).is_some_and(is_directory) =>
                {
                    depth == 0
                }
                _ => {
                    files.push(path);
                    true
                }
            }
        })
    }

    pub fn add_written(&self, path: &Val) {
        for shape in path.shapes() {
            let Some(Pattern { anchor, rest }) = self.in_repository(&shape) else { continue };
            // Without a known end to its name, it could be any file that the stack reads.
            if !rest.suffix().is_empty() && !shape.prefix().is_empty() {
                let whole = rest.with_prefix(anchor.path.child(rest.prefix()).as_str());
                self.written.borrow_mut().push(whole);
            }
        }
    }

    /// All inputs, less the files that running the stack changes.
    pub fn finish(self, state: Option<&str>) -> Vec<Input> {
        let mut written = self.written.take();
        // A pattern that is written may also fit sources, such as `*.json`; only names are sure.
        written.retain(|shape| shape.as_literal().is_some() || shape.suffix().ends_with(".zip"));
        written.extend(
            state
                .into_iter()
                .flat_map(|it| [it.to_owned(), format!("{it}.backup")])
                .map(Shape::literal),
        );
        let mut kept = Vec::new();
        for Input { files, via } in self.all.take() {
            self.without(files, &written, &mut |files| {
                kept.push(Input { files, via: via.clone() })
            });
        }
        kept
    }

    fn without(&self, files: Files, written: &[Shape], keep: &mut dyn FnMut(Files)) {
        match &files {
            Files::One(path) | Files::Below(path) if is_bookkeeping(path) => {}
            Files::One(path) if written.iter().any(|shape| shape.matches(path.as_str())) => {}
            Files::Below(directory) => {
                let inside = directory.child("");
                let holds_output =
                    written.iter().any(|shape| shape.prefix().starts_with(inside.as_str()));
                if !holds_output && !self.survey.layout.holds_configuration(directory) {
                    return keep(files);
                }
                for entry in self.sources().entries(directory).iter() {
                    let part =
                        if entry.kind == EntryKind::Directory { Files::Below } else { Files::One };
                    self.without(part(directory.child(&entry.name)), written, keep);
                }
            }
            _ => keep(files),
        }
    }
}

/// A partly known path, split after its last known directory.
pub struct Pattern {
    pub anchor: Resolved,
    pub rest: Shape,
}
