//! The stacks of one side of a change, with what `heddle.toml` adds to them.

use std::collections::BTreeMap;
use std::sync::Arc;

use heddle_engines::config::{self, StackSettings};
use heddle_engines::{Engine, Files, Input, Side, Stack, Via};
use heddle_model::{Read, StackId};
use heddle_source::{Diagnostic, Glob, Location, RepoPath, did_you_mean, in_words};

#[derive(Clone)]
pub(crate) struct Node {
    /// With the declared reads, order and watched files added.
    pub stack: Stack,
    pub settings: StackSettings,
    pub engine: Arc<dyn Engine>,
    /// It exists at the base only.
    pub removed: bool,
}

pub(crate) struct Inventory {
    pub side: Side,
    pub nodes: BTreeMap<StackId, Node>,
    /// Problems that belong to no one stack.
    pub diagnostics: Vec<Diagnostic>,
    /// Mistakes in `heddle.toml`.
    pub misdeclared: Vec<Diagnostic>,
}

impl Inventory {
    pub fn discover(engines: &[Arc<dyn Engine>], side: Side) -> Self {
        let discoveries: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> =
                engines.iter().map(|engine| scope.spawn(|| engine.discover(&side))).collect();
            threads.into_iter().map(crate::schedule::joined).collect()
        });
        let (mut nodes, mut diagnostics) = (BTreeMap::new(), Vec::new());
        let writes = discoveries.iter().flat_map(|discovery| {
            let is_kept = |id: &StackId| {
                let mut stacks = discovery.stacks.iter();
                stacks.any(|stack| stack.id == *id && !side.config.excludes(&stack.path))
            };
            discovery.writes.iter().filter(move |write| is_kept(&write.stack))
        });
        let writes: Vec<_> = writes.cloned().collect();
        for (engine, mut discovery) in engines.iter().zip(discoveries) {
            engine.link(&mut discovery, &writes);
            diagnostics.extend(discovery.diagnostics);
            for stack in discovery.stacks {
                if side.config.excludes(&stack.path) {
                    continue;
                }
                let settings = side.config.settings(&stack.id, &stack.path);
                let node = Node { stack, settings, engine: engine.clone(), removed: false };
                if let Some(twin) = nodes.insert(node.stack.id.clone(), node) {
                    let summary = format!("two stacks have the id {}", twin.stack.id);
                    diagnostics.push(Diagnostic::error(summary).help("Rename one of them."));
                }
            }
        }
        crate::across::link_states(&mut nodes);
        let mut inventory = Self { side, nodes, diagnostics, misdeclared: Vec::new() };
        inventory.add_declarations();
        inventory.check_watched();
        inventory.refuse_shared_states();
        inventory
    }

    /// A suggestion for a name that no stack has.
    pub fn suggest(&self, name: &str) -> String {
        did_you_mean(name, self.nodes.keys().map(StackId::as_str))
            .unwrap_or_else(|| "`heddle list` shows the stacks.".to_owned())
    }

    /// The stack with this id, or the stacks of this directory.
    fn named(&self, name: &StackId) -> Vec<StackId> {
        if self.nodes.contains_key(name) {
            return vec![name.clone()];
        }
        let prefix = format!("{name}:");
        let later = self.nodes.range(StackId::from(&*prefix)..).map(|(id, _)| id);
        later.take_while(|id| id.as_str().starts_with(&prefix)).cloned().collect()
    }

    fn add_declarations(&mut self) {
        let config = self.side.config.clone();
        let mut named = BTreeMap::new();
        for section in &config.sections {
            let settings = &section.settings;
            for name in settings.after.iter().chain(settings.inputs.values().map(|it| &it.from)) {
                let stacks = self.named(name);
                let is_read = settings.inputs.values().any(|input| input.from == *name);
                let problem = match &stacks[..] {
                    [] => {
                        Some((format!("there is no stack `{name}`"), self.suggest(name.as_str())))
                    }
                    [first, _, ..] if is_read => Some((
                        format!("`{name}` holds several stacks"),
                        format!("Name one of them, such as `{first}`."),
                    )),
                    _ => None,
                };
                self.misdeclared.extend(problem.map(|(summary, help)| {
                    Diagnostic::error(summary).at(section.location.clone()).help(help)
                }));
                named.insert(name, (stacks, &section.location));
            }
        }
        let watched = Via::default().then(format!("`watch` in {}", config::FILE));
        for Node { stack, settings, .. } in self.nodes.values_mut() {
            for input in settings.inputs.values_mut() {
                let (stacks, location) = &named[&input.from];
                if let Some(from) = stacks.first() {
                    input.from = from.clone();
                    stack
                        .reads
                        .push(Read { stack: from.clone(), location: Some((*location).clone()) });
                }
            }
            stack.after.extend(settings.after.iter().flat_map(|name| named[name].0.clone()));
            let files = settings.watch.iter().flat_map(watched_files);
            stack.inputs.extend(files.map(|files| Input { files, via: watched.clone() }));
            stack.reads.sort();
            stack.reads.dedup_by(|a, b| a.stack == b.stack);
            stack.reads.retain(|read| read.stack != stack.id);
            stack.after.sort();
            stack.after.dedup();
            stack.after.retain(|id| *id != stack.id);
        }
    }

    /// A pattern that matches nothing would let changes pass unseen.
    fn check_watched(&mut self) {
        let Side { tree, config } = &self.side;
        for section in &config.sections {
            for pattern in &section.settings.watch {
                let text = pattern.as_str();
                let problem = |problem: Diagnostic| {
                    let help = "Write it as a path from the root of the repository.";
                    problem.at(section.location.clone()).help(help)
                };
                let has_match = |files: &Files| {
                    let is_among = |all| files.among(all).next().is_some();
                    is_among(tree.files()) || is_among(tree.submodule_files())
                };
                if text.starts_with('/') || text.split('/').any(|part| part == "..") {
                    let summary = format!("`watch` cannot follow `{text}`");
                    self.misdeclared.push(problem(Diagnostic::error(summary)));
                } else if !watched_files(pattern).iter().any(has_match) {
                    let summary = format!("`watch` matches no file with `{text}`");
                    self.diagnostics.push(problem(Diagnostic::warning(summary)));
                }
            }
        }
    }

    fn refuse_shared_states(&mut self) {
        let mut by_state = BTreeMap::<String, Vec<StackId>>::new();
        for Node { stack, .. } in self.nodes.values() {
            if let Some(state) = &stack.state {
                by_state.entry(state.clone()).or_default().push(stack.id.clone());
            }
        }
        for (state, ids) in by_state.into_iter().filter(|(_, ids)| ids.len() > 1) {
            let error = Diagnostic::error(format!("{} share one state", in_words(&ids, 5)))
                .at(Location::new(&self.nodes[&ids[0]].stack.path, 0))
                .detail(format!("Each would destroy what the other keeps in {state}."))
                .help("Give each its own state, or `exclude` all but one in heddle.toml.");
            for id in &ids {
                let node = self.nodes.get_mut(id);
                node.into_iter().for_each(|node| node.stack.diagnostics.push(error.clone()));
            }
            self.diagnostics.push(error);
        }
    }
}

/// A pattern that names a directory watches all that is in it.
fn watched_files(pattern: &Glob) -> Vec<Files> {
    if pattern.literal_prefix() == pattern.as_str() {
        return RepoPath::new(pattern.as_str()).map(Files::Below).into_iter().collect();
    }
    let within = Glob::new(&format!("{}/**", pattern.as_str()));
    [pattern.clone()].into_iter().chain(within).map(Files::Matching).collect()
}
