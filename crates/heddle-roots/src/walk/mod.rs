//! Goes through the code of one stack, in each instance of each local module, for what it reads.

mod calls;
pub mod inputs;
mod mentions;
mod scope;

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use calls::{Frame, Repetition};
use heddle_engines::{Input, Via, Write};
use heddle_hcl::syntax::{Body, Expr};
use heddle_hcl::{Budget, Val};
use heddle_source::{Diagnostic, Location, RepoPath};
use inputs::Inputs;
use mentions::Mention;
use scope::{Bindings, Site};

use crate::address::argument;
use crate::backend::{Arguments, arguments_of};
use crate::draft::Draft;
use crate::finder::Survey;
use crate::module::Item;

/// Arguments that hold references or prose, and never a path.
const NOT_PATHS: &[&str] =
    &["count", "depends_on", "description", "for_each", "provider", "providers"];

/// One instance of a `terraform_remote_state` or `tfe_outputs` block.
#[derive(Clone)]
pub struct RawRead {
    pub location: Location,
    pub backend: Val,
    pub config: Val,
    pub workspace: Val,
}

#[derive(Clone, Default)]
pub struct Found {
    pub inputs: Vec<Input>,
    pub reads: Vec<RawRead>,
    pub writes: Vec<Write>,
    pub modules: BTreeSet<RepoPath>,
    pub has_remote_modules: bool,
    pub has_providers: bool,
    pub has_tofu_files: bool,
    pub diagnostics: BTreeSet<Diagnostic>,
}

pub struct Walk<'a> {
    survey: &'a Survey<'a>,
    draft: &'a Draft,
    budget: Budget,
    top: Rc<Frame>,
    /// Once the budget is spent: one frame for all further calls of a module.
    blind: RefCell<HashMap<RepoPath, Rc<Frame>>>,
    inputs: Inputs<'a>,
    found: RefCell<Found>,
}

impl<'a> Walk<'a> {
    pub fn new(survey: &'a Survey<'a>, draft: &'a Draft) -> Self {
        Self {
            survey,
            draft,
            budget: Budget::default(),
            top: Frame::top(draft.module.clone()),
            blind: RefCell::default(),
            inputs: Inputs::new(survey, draft.directory()),
            found: RefCell::default(),
        }
    }

    /// The arguments of a block of the root.
    pub fn arguments(&self, item: &Item) -> Arguments {
        arguments_of(&item.block.body, &|it| self.site(&self.top, &item.file).value(it, &[]))
    }

    /// `state` is the file in which the stack keeps its state, if it is a local one.
    pub fn run(self, state: Option<&str>) -> Found {
        // Reads go first, so that it is not they that go short if the budget runs out.
        let mut frames = vec![self.top.clone()];
        let mut next = 0;
        while let Some(frame) = frames.get(next).cloned() {
            next += 1;
            self.find_reads(&frame);
            self.find_writes(&frame);
            for &call in frame.module.calls.values() {
                let children = self.children(&frame, call);
                frames.extend(children.frames().filter(|child| child.first_visit()).cloned());
            }
        }
        frames.iter().for_each(|frame| self.find_inputs(frame));
        let mut found = self.found.into_inner();
        found.inputs = self.inputs.finish(state);
        found
    }

    fn site<'s>(&'s self, frame: &'s Rc<Frame>, file: &'s RepoPath) -> Site<'s> {
        Site { walk: self, frame, file }
    }

    fn report(&self, problem: Diagnostic) {
        self.found.borrow_mut().diagnostics.insert(problem);
    }

    fn find_reads(&self, frame: &Rc<Frame>) {
        for item in frame.module.items.iter().filter(|_| frame.is_live) {
            let nested = item.block.body.blocks_of("data").filter(|_| &*item.block.kind == "check");
            for block in nested.chain([&item.block]).filter(|block| &*block.kind == "data") {
                if !is_read(block.label(0)) {
                    continue;
                }
                let site = self.site(frame, &item.file);
                for bindings in Repetition::of(&site, &block.body).bindings() {
                    let mut all = arguments_of(&block.body, &|it| site.value(it, &bindings));
                    let mut take = |name: &str| all.remove(name).unwrap_or(Val::Null);
                    let (backend, config, workspace) = match block.label(0) {
                        "tfe_outputs" => {
                            let config =
                                Val::map(["organization", "workspace"].map(|it| (it, take(it))));
                            ("tfe_outputs".into(), config, Val::Null)
                        }
                        _ => (take("backend"), take("config"), take("workspace")),
                    };
                    let location = Location::new(&item.file, block.line);
                    self.found.borrow_mut().reads.push(RawRead {
                        location,
                        backend,
                        config,
                        workspace,
                    });
                }
            }
        }
    }

    /// The ConfigMaps and Secrets whose names the code settles.
    fn find_writes(&self, frame: &Rc<Frame>) {
        for item in frame.module.items_of("resource").filter(|_| frame.is_live) {
            let Some(kind) = Write::kind_of(item.block.label(0)) else { continue };
            let site = self.site(frame, &item.file);
            for bindings in Repetition::of(&site, &item.block.body).bindings() {
                let mut all = arguments_of(&item.block.body, &|it| site.value(it, &bindings));
                let metadata = all.remove("metadata").unwrap_or_default();
                let text = |value: Val| value.as_str().map(str::to_owned);
                let write = text(argument(&metadata, "name", Val::Null)).map(|name| Write {
                    stack: self.draft.instance.id.clone(),
                    kind,
                    namespace: text(argument(&metadata, "namespace", "default")),
                    name,
                    location: item.location(),
                });
                self.found.borrow_mut().writes.extend(write);
            }
        }
    }

    fn find_inputs(&self, frame: &Rc<Frame>) {
        let module = &frame.module;
        let is_new = self.inputs.add_module(module, &frame.via);
        if is_new {
            let mut found = self.found.borrow_mut();
            found.diagnostics.extend(module.diagnostics.iter().cloned());
            found.has_providers |= module.has_providers();
            found.has_tofu_files |= module.has_tofu_files;
            found.modules.extend((!Rc::ptr_eq(frame, &self.top)).then(|| module.directory.clone()));
        }
        for name in module.locals.keys() {
            self.lookup(frame, "local", name);
        }
        for (index, item) in module.items.iter().enumerate() {
            let block = &item.block;
            let names_files = match &*block.kind {
                "locals" | "moved" | "removed" => continue,
                "data" => !is_read(block.label(0)),
                "module" => self.children(frame, index).is_remote(),
                "resource" | "ephemeral" | "provider" | "action" | "check" => true,
                _ => false,
            };
            let repetition = Repetition::of(&self.site(frame, &item.file), &block.body);
            let mut instances = repetition.bindings();
            if instances.is_empty() || self.budget.is_spent() {
                instances = Repetition::Unknown.bindings();
            }
            let visit = Visit { walk: self, frame, item, names_files };
            visit.body(&block.body, None, &instances);
        }
    }
}

fn is_read(data_source: &str) -> bool {
    matches!(data_source, "terraform_remote_state" | "tfe_outputs")
}

fn varies(expression: &Expr, bindings: &Bindings) -> bool {
    let is_bound = |name: &Arc<str>| bindings.iter().any(|(bound, _)| bound == name);
    expression.any(&|part| matches!(part, Expr::Name(name) if is_bound(name)))
}

/// The evaluation of one top-level block.
struct Visit<'v> {
    walk: &'v Walk<'v>,
    frame: &'v Rc<Frame>,
    item: &'v Item,
    /// Its strings go to a provider or a downloaded module, which may take them for paths.
    names_files: bool,
}

impl Visit<'_> {
    /// `within` is the kind of the nested block that `body` belongs to or lies in.
    fn body(&self, body: &Body, within: Option<&str>, instances: &[Bindings]) {
        let block = &self.item.block;
        let site_of =
            |name: &str| self.walk.site(self.frame, self.item.file_of(within.unwrap_or(name)));
        let working_directory = (body.value("working_dir"))
            .map(|it| site_of("working_dir").value(it, &instances[0]))
            .unwrap_or_default();
        for attribute in &body.attributes {
            let (name, site) = (&*attribute.name, site_of(&attribute.name));
            let is_path = self.names_files
                && !NOT_PATHS.contains(&name)
                && (within.is_some() || &*block.kind != "module" || name != "source");
            if !is_path && !attribute.value.any(&|part| matches!(part, Expr::Call(_))) {
                continue;
            }
            let is_output = matches!(name, "output_path" | "output_file")
                || name == "filename"
                    && &*block.kind == "resource"
                    && block.label(0).starts_with("local_");
            let via = || {
                let labels = block.labels.join(".");
                self.frame
                    .via
                    .then(format!("`{name}` of {labels} at {}:{}", site.file, attribute.line))
            };
            let mention = Mention {
                module: &self.frame.module.directory,
                working_directory: working_directory.as_str(),
                via: &via as &dyn Fn() -> Via,
            };
            let count = if varies(&attribute.value, &instances[0]) { instances.len() } else { 1 };
            for bindings in &instances[..count] {
                let value = site.value(&attribute.value, bindings);
                if is_output {
                    self.walk.inputs.add_written(&value);
                } else if is_path && (value.weight() < 32 || !self.walk.budget.is_spent()) {
                    self.walk.budget.spend(value.weight());
                    self.walk.inputs.scan(&mention, name, &value);
                }
            }
        }
        for nested in &body.blocks {
            let within = Some(within.unwrap_or(&nested.kind));
            if &*nested.kind != "dynamic" {
                self.body(&nested.body, within, instances);
                continue;
            }
            let name: Arc<str> = match nested.body.value("iterator") {
                Some(Expr::Name(name)) => name.clone(),
                _ => nested.label(0).into(),
            };
            let expand = |outer: &Bindings| {
                let collection =
                    nested.body.value("for_each").map(|it| site_of("dynamic").value(it, outer));
                let entries = collection.filter(|_| !self.walk.budget.is_spent());
                let entries =
                    entries.and_then(|it| it.entries().ok()?).filter(|all| !all.is_empty());
                let bind = |(key, value)| {
                    self.walk.budget.spend(8);
                    let entry = (name.clone(), Val::map([("key", key), ("value", value)]));
                    outer.iter().cloned().chain([entry]).collect::<Bindings>()
                };
                entries
                    .unwrap_or_else(|| vec![Default::default()])
                    .into_iter()
                    .map(bind)
                    .collect::<Vec<_>>()
            };
            let inner: Vec<_> = instances.iter().flat_map(expand).collect();
            nested.body.blocks.iter().for_each(|content| self.body(&content.body, within, &inner));
        }
    }
}
