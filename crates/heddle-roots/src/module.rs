//! The configuration in one directory, with its override files applied.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use heddle_hcl::syntax::{Attribute, Block, Body, Expr};
use heddle_hcl::{Val, config_files, constant, is_override};
use heddle_source::{Diagnostic, EntryKind, Location, RepoPath, Resolved};

use crate::sources::{Sources, read_outside};

/// The index of each item, by its kind and labels.
type ByLabels = HashMap<(Box<str>, Box<[Arc<str>]>), usize>;

#[derive(Default)]
pub struct Module {
    pub directory: RepoPath,
    /// The files that the engine loads.
    pub files: Vec<RepoPath>,
    /// Those of them that are links, with where they lead.
    pub links: Vec<(RepoPath, Resolved)>,
    pub has_tofu_files: bool,
    /// The top-level blocks.
    pub items: Vec<Item>,
    /// Indices into `items`, by name.
    pub variables: BTreeMap<Arc<str>, usize>,
    pub calls: BTreeMap<Arc<str>, usize>,
    /// The index of the item, and of the attribute in it.
    pub locals: BTreeMap<Arc<str>, (usize, usize)>,
    /// The `backend` or `cloud` block.
    pub backend: Option<Item>,
    pub diagnostics: Vec<Diagnostic>,
}

pub struct Item {
    pub file: RepoPath,
    pub block: Arc<Block>,
    /// The attributes and kinds of block that an override file sets, with that file.
    overridden: Vec<(Box<str>, RepoPath)>,
}

impl Item {
    fn new(file: &RepoPath, block: &Arc<Block>) -> Self {
        Self { file: file.clone(), block: block.clone(), overridden: Vec::new() }
    }

    pub fn location(&self) -> Location {
        Location::new(&self.file, self.block.line)
    }

    /// The file that sets the attribute, or the nested blocks, called `name`.
    pub fn file_of(&self, name: &str) -> &RepoPath {
        self.overridden.iter().rfind(|(it, _)| &**it == name).map_or(&self.file, |(_, file)| file)
    }

    pub fn is_set(&self, flag: &str) -> bool {
        self.block.body.value(flag).is_some_and(|it| constant(it).to_bool() != Ok(Some(false)))
    }

    /// Whether this variable or output must not be shown.
    pub fn is_secret(&self) -> bool {
        self.is_set("sensitive") || self.is_set("ephemeral")
    }

    fn override_with(&mut self, file: &RepoPath, other: &Body) {
        let kind_of = |block: &Block| -> Box<str> {
            if &*block.kind == "dynamic" { block.label(0).into() } else { block.kind.clone() }
        };
        let kinds: Vec<_> = other.blocks.iter().map(|block| kind_of(block)).collect();
        let body = &mut Arc::make_mut(&mut self.block).body;
        body.attributes.retain(|attribute| other.attribute(&attribute.name).is_none());
        body.attributes.extend_from_slice(&other.attributes);
        body.blocks.retain(|block| !kinds.contains(&kind_of(block)));
        body.blocks.extend_from_slice(&other.blocks);
        let names = other.attributes.iter().map(|attribute| Box::from(&*attribute.name));
        let blocks = other.blocks.iter().map(|block| block.kind.clone());
        self.overridden.extend(names.chain(blocks).map(|name| (name, file.clone())));
    }
}

impl Module {
    pub fn load(sources: &Sources, directory: &RepoPath, tofu: bool) -> Self {
        let entries = sources.entries(directory);
        let files = entries.iter().filter(|entry| entry.kind != EntryKind::Directory);
        let mut module = Self { directory: directory.clone(), ..Self::default() };
        let mut overridable = None;
        for name in config_files(files.map(|entry| entry.name.as_str()), tofu) {
            let file = directory.child(name);
            module.has_tofu_files |= name.ends_with(".tofu") || name.ends_with(".tofu.json");
            let text = match sources.resolve(directory, name) {
                Some(found) => {
                    module.links.extend((!found.links.is_empty()).then(|| (file.clone(), found)));
                    sources.read_text(&file)
                }
                None => read_outside(&file.under(sources.checkout), file.as_str()),
            };
            match text.and_then(|text| sources.parsed.body(file.as_str(), &text)) {
                Ok(body) if is_override(name) => {
                    let known = overridable.get_or_insert_with(|| module.by_labels());
                    module.apply_override(&file, &body, known);
                }
                Ok(body) => body.blocks.iter().for_each(|block| module.add(&file, block)),
                Err(problem) => module.diagnostics.push(problem),
            }
            module.files.push(file);
        }
        module
    }

    fn by_labels(&self) -> ByLabels {
        let blocks = self.items.iter().map(|item| &item.block).zip(0..);
        blocks
            .filter(|(block, _)| !block.labels.is_empty() && &*block.kind != "provider")
            .map(|(block, index)| ((block.kind.clone(), block.labels.clone()), index))
            .collect()
    }

    fn apply_override(&mut self, file: &RepoPath, body: &Body, known: &ByLabels) {
        for block in &body.blocks {
            match known.get(&(block.kind.clone(), block.labels.clone())) {
                Some(&index) => self.items[index].override_with(file, &block.body),
                None => self.add(file, block),
            }
        }
    }

    /// A later local value or backend replaces an earlier one, as an override does.
    pub fn add(&mut self, file: &RepoPath, block: &Arc<Block>) {
        let index = self.items.len();
        match &*block.kind {
            "variable" => drop(self.variables.insert(block.label(0).into(), index)),
            "module" => drop(self.calls.insert(block.label(0).into(), index)),
            "locals" => {
                let named = block.body.attributes.iter().zip(0..);
                self.locals.extend(named.map(|(local, at)| (local.name.clone(), (index, at))));
            }
            "terraform" => {
                let nested = block.body.blocks.iter();
                if let Some(found) =
                    nested.rev().find(|it| matches!(&*it.kind, "backend" | "cloud"))
                {
                    self.backend = Some(Item::new(file, found));
                }
            }
            _ => {}
        }
        self.items.push(Item::new(file, block));
    }

    pub fn items_of<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Item> {
        self.items.iter().filter(move |item| &*item.block.kind == kind)
    }

    pub fn local(&self, name: &str) -> Option<(&Item, &Attribute)> {
        let &(item, attribute) = self.locals.get(name)?;
        Some((&self.items[item], &self.items[item].block.body.attributes[attribute]))
    }

    pub fn variable(&self, name: &str) -> Option<&Item> {
        Some(&self.items[*self.variables.get(name)?])
    }

    /// `cloud` for a cloud block.
    pub fn backend_kind(&self) -> Option<&str> {
        let block = &self.backend.as_ref()?.block;
        Some(if &*block.kind == "cloud" { "cloud" } else { block.label(0) })
    }

    /// The entries of `required_providers`.
    pub fn required_providers(&self) -> impl Iterator<Item = &Attribute> {
        (self.items_of("terraform"))
            .flat_map(|item| item.block.body.blocks_of("required_providers"))
            .flat_map(|block| &block.body.attributes)
    }

    /// Whether it needs a provider other than the built-in one.
    pub fn has_providers(&self) -> bool {
        let uses_one = |block: &Block| {
            matches!(&*block.kind, "resource" | "data" | "ephemeral" | "provider")
                && block.label(0).split('_').next() != Some("terraform")
        };
        let in_check = |item: &Item| item.block.body.blocks_of("data").any(|it| uses_one(it));
        self.items.iter().any(|item| uses_one(&item.block))
            || self.items_of("check").any(in_check)
            || self.required_providers().any(|required| &*required.name != "terraform")
    }

    /// The sources of its calls that are local paths and need no variable.
    pub fn literal_local_sources(&self) -> impl Iterator<Item = Arc<str>> {
        let sources = self.items_of("module").filter_map(|call| call.block.body.value("source"));
        sources.filter_map(|source| match source {
            Expr::Literal(Val::String(text)) if is_local_source(text) => Some(text.clone()),
            _ => None,
        })
    }
}

pub fn is_local_source(source: &str) -> bool {
    matches!(source, "." | "..")
        || ["./", "../", ".\\", "..\\"].iter().any(|start| source.starts_with(start))
}
