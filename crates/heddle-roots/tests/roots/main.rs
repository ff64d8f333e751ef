//! Discovery on repositories held in memory.

mod inputs;
mod instances;
mod layouts;
mod limits;
mod reads;
mod states;

use std::sync::Arc;

use heddle_engines::config::Config;
use heddle_engines::{Context, Discovery, Side, Stack};
use heddle_roots::{Finder, Root};
use heddle_source::{ListedTree, RepoPath};

const RESOURCE: &str = "resource \"terraform_data\" \"x\" {}\n";

#[derive(Clone, Default)]
struct Repo {
    files: Vec<(String, String)>,
    env: Vec<(String, String)>,
}

fn repo() -> Repo {
    Repo::default()
}

impl Repo {
    /// A later file replaces an earlier one. `link -> target` is a symbolic link.
    fn file(mut self, path: &str, text: impl Into<String>) -> Self {
        self.files.push((path.to_owned(), text.into()));
        self
    }

    fn empty(self, paths: &[&str]) -> Self {
        paths.iter().fold(self, |repo, path| repo.file(path, ""))
    }

    fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.to_owned(), value.to_owned()));
        self
    }

    fn discover(&self) -> Found {
        let tree = Arc::new(ListedTree::from_files(self.files.clone()));
        let config = Arc::new(Config::load(&*tree).unwrap());
        let env = self.env.iter().cloned().collect();
        let context = Context { checkout: "/checkout".into(), env, ..Context::default() };
        Found(Finder::new(Arc::new(context)).discover(&Side { tree, config }))
    }
}

struct Found(Discovery);

fn spaced<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(" ")
}

impl Found {
    fn ids(&self) -> String {
        spaced(self.0.stacks.iter().map(|stack| &stack.id))
    }

    #[track_caller]
    fn stack(&self, id: &str) -> &Stack {
        let found = self.0.stacks.iter().find(|stack| stack.id.as_str() == id);
        found.unwrap_or_else(|| panic!("no {id} among {}", self.ids()))
    }

    #[track_caller]
    fn root(&self, id: &str) -> &Root {
        self.stack(id).detail.downcast_ref().unwrap()
    }

    #[track_caller]
    fn state(&self, id: &str) -> &str {
        self.stack(id).state.as_deref().unwrap_or("unknown")
    }

    /// The stacks that it reads, then each other read as `target?[candidates]`.
    #[track_caller]
    fn reads(&self, id: &str) -> String {
        let stack = self.stack(id);
        let loose = stack.loose_reads.iter();
        let loose = loose.map(|read| format!("{}?[{}]", read.target, spaced(&read.candidates)));
        spaced(stack.reads.iter().map(|read| read.stack.to_string()).chain(loose))
    }

    /// The stacks that have this file as an input.
    fn users(&self, file: &str) -> String {
        let file = RepoPath::new(file).unwrap();
        let uses = |stack: &&Stack| stack.inputs.iter().any(|input| input.files.contains(&file));
        spaced(self.0.stacks.iter().filter(uses).map(|stack| &stack.id))
    }

    fn problems(&self) -> String {
        let own = self.0.stacks.iter().flat_map(|stack| &stack.diagnostics);
        own.chain(&self.0.diagnostics).map(|problem| format!("{problem}\n")).collect()
    }

    #[track_caller]
    fn says(&self, text: &str) -> &Self {
        assert!(self.problems().contains(text), "no {text:?} in\n{}", self.problems());
        self
    }

    #[track_caller]
    fn is_clean(&self) -> &Self {
        assert_eq!(self.problems(), "");
        self
    }
}

/// In these builders, `;` separates arguments.
fn backend(kind: &str, arguments: &str) -> String {
    format!("terraform {{\n backend \"{kind}\" {{\n{}\n }}\n}}\n", arguments.replace(';', "\n"))
}

fn s3(key: &str) -> String {
    backend("s3", &format!("bucket = \"b\"; key = \"{key}\""))
}

fn read(kind: &str, config: &str, more: &str) -> String {
    let block = format!("backend = \"{kind}\"; config = {{;{config};}}; {more}").replace(';', "\n");
    format!("data \"terraform_remote_state\" \"it\" {{\n{block}\n}}\n")
}

fn read_s3(key: &str) -> String {
    read("s3", &format!("bucket = \"b\"; key = \"{key}\""), "")
}

fn call(source: &str, arguments: &str) -> String {
    format!("module \"m\" {{\n source = \"{source}\"\n{}\n}}\n", arguments.replace(';', "\n"))
}

fn using(expression: &str) -> String {
    format!("resource \"terraform_data\" \"x\" {{\n input = {expression}\n}}\n")
}
