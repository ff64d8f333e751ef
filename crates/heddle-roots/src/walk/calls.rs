//! Module calls, and the instances that `count` and `for_each` make of a block.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;

use heddle_engines::Via;
use heddle_hcl::syntax::Body;
use heddle_hcl::{Val, clean_path};
use heddle_source::{Diagnostic, EntryKind, Location, RepoPath, did_you_mean};
use rustc_hash::FxHashMap;

use super::Walk;
use super::scope::{Bindings, Site};
use crate::module::{Item, Module, is_local_source};

/// More instances of one block are taken as an unknown number.
const MAX_INSTANCES: usize = 2000;
const MAX_MODULE_DEPTH: usize = 500;
const FRAME_COST: usize = 100;

/// One instance of a module.
pub(super) struct Frame {
    pub module: Arc<Module>,
    /// What `path.module` is.
    pub path: String,
    pub via: Via,
    pub caller: Caller,
    /// False under a call with no instances, whose code is loaded but never run.
    pub is_live: bool,
    /// Variables, local values and module results by kind and name. One that is being evaluated
    /// is unknown, which ends a cycle.
    pub values: RefCell<FxHashMap<(&'static str, Arc<str>), Val>>,
    children: RefCell<FxHashMap<usize, Rc<Children>>>,
    is_visited: Cell<bool>,
}

pub(super) enum Caller {
    /// It is the root.
    User,
    Block {
        frame: Weak<Frame>,
        item: usize,
        bindings: Bindings,
    },
    /// It stands for any call, so its variables are unknown.
    Any,
}

impl Frame {
    fn new(module: Arc<Module>, path: String, via: Via, caller: Caller, is_live: bool) -> Rc<Self> {
        let (values, children, is_visited) = Default::default();
        Rc::new(Self { module, path, via, caller, is_live, values, children, is_visited })
    }

    pub fn top(module: Arc<Module>) -> Rc<Self> {
        Self::new(module, ".".into(), Via::default(), Caller::User, true)
    }

    pub fn first_visit(&self) -> bool {
        !self.is_visited.replace(true)
    }

    /// This frame, then each one above it.
    fn chain(self: &Rc<Self>) -> impl Iterator<Item = Rc<Self>> {
        std::iter::successors(Some(self.clone()), |below| match &below.caller {
            Caller::Block { frame, .. } => frame.upgrade(),
            _ => None,
        })
    }
}

#[derive(Default)]
pub(super) enum Repetition {
    Once,
    Count(usize),
    Each(Vec<(Val, Val)>),
    #[default]
    Unknown,
}

impl Repetition {
    pub fn of(site: &Site, body: &Body) -> Self {
        let known = match (body.value("count"), body.value("for_each")) {
            (None, None) => return Self::Once,
            (Some(count), _) => (site.value(count, &[]).to_number().ok().flatten())
                .filter(|count| (0.0..=MAX_INSTANCES as f64).contains(count))
                .map(|count| Self::Count(count as usize)),
            (_, Some(each)) => match site.value(each, &[]) {
                Val::List(items) => Some(items.iter().map(|it| (it.clone(), it.clone())).collect()),
                other => other.entries().ok().flatten(),
            }
            .filter(|entries: &Vec<_>| entries.len() <= MAX_INSTANCES)
            .map(Self::Each),
        };
        let is_affordable = |it: &Self| it.len() <= 1 || !site.walk.budget.is_spent();
        let repetition = known.filter(is_affordable).unwrap_or_default();
        site.walk.budget.spend(repetition.len() * 8);
        repetition
    }

    fn len(&self) -> usize {
        match self {
            Self::Once | Self::Unknown => 1,
            Self::Count(count) => *count,
            Self::Each(entries) => entries.len(),
        }
    }

    /// `count` or `each` for every instance. An unknown number of instances is one.
    pub fn bindings(&self) -> Vec<Bindings> {
        let count = |index: usize| vec![("count".into(), Val::map([("index", index.into())]))];
        let each = |(key, value): &(Val, Val)| {
            vec![("each".into(), Val::map([("key", key.clone()), ("value", value.clone())]))]
        };
        match self {
            Self::Once | Self::Unknown => vec![Vec::new()],
            Self::Count(total) => (0..*total).map(count).collect(),
            Self::Each(entries) => entries.iter().map(each).collect(),
        }
    }
}

/// What one `module` block calls.
#[derive(Default)]
pub(super) struct Children {
    repetition: Repetition,
    /// Empty unless the module is a local one. A call with no instances has one that is not live.
    frames: Vec<Rc<Frame>>,
}

impl Children {
    pub fn frames(&self) -> impl Iterator<Item = &Rc<Frame>> {
        self.frames.iter()
    }

    pub fn is_remote(&self) -> bool {
        self.frames.is_empty()
    }

    /// What `module.NAME` is, given the outputs of one instance.
    pub fn value(&self, outputs: impl Fn(&Rc<Frame>) -> Val) -> Val {
        let mut instances = self.frames.iter().take(self.repetition.len()).map(outputs);
        match &self.repetition {
            _ if self.is_remote() => Val::Unknown,
            Repetition::Unknown => Val::Unknown,
            Repetition::Once => instances.next().into(),
            Repetition::Count(_) => Val::list(instances),
            Repetition::Each(entries) => {
                let keys: Option<Vec<_>> = entries.iter().map(|(key, _)| key.as_str()).collect();
                keys.map(|keys| Val::map(keys.into_iter().zip(instances))).into()
            }
        }
    }
}

impl Walk<'_> {
    pub(super) fn children(&self, frame: &Rc<Frame>, call: usize) -> Rc<Children> {
        if let Some(known) = frame.children.borrow().get(&call) {
            return known.clone();
        }
        // Found by a `count` that refers to its own module.
        frame.children.borrow_mut().insert(call, Rc::default());
        let children = Rc::new(self.expand(frame, call).unwrap_or_default());
        frame.children.borrow_mut().insert(call, children.clone());
        children
    }

    fn expand(&self, frame: &Rc<Frame>, call: usize) -> Option<Children> {
        let item = &frame.module.items[call];
        let site = self.site(frame, item.file_of("source"));
        let source = item.block.body.attribute("source")?;
        let at = Location::new(site.file, source.line);
        let via =
            frame.via.then(format!("module {:?} at {}", item.block.label(0), item.location()));
        let text = self.local_source(item, &site.value(&source.value, &[]), &at)?;
        let module = self.load(frame, &text, &via, at)?;
        let path = clean_path(&format!("{}/{text}", frame.path));

        if self.budget.is_spent() {
            let mut blind = self.blind.borrow_mut();
            let new = || Frame::new(module.clone(), path, via, Caller::Any, true);
            let shared = blind.entry(module.directory.clone()).or_insert_with(new);
            return Some(Children {
                repetition: Repetition::Unknown,
                frames: vec![shared.clone()],
            });
        }
        let repetition = Repetition::of(&site, &item.block.body);
        let mut instances = repetition.bindings();
        let is_live = frame.is_live && !instances.is_empty();
        instances.resize(instances.len().max(1), Vec::new());
        self.budget.spend(instances.len() * (FRAME_COST + module.items.len()));
        let child = |bindings| {
            let caller = Caller::Block { frame: Rc::downgrade(frame), item: call, bindings };
            Frame::new(module.clone(), path.clone(), via.clone(), caller, is_live)
        };
        Some(Children { repetition, frames: instances.into_iter().map(child).collect() })
    }

    fn local_source(&self, item: &Item, source: &Val, at: &Location) -> Option<String> {
        if let Some(local) = source.as_str().filter(|text| is_local_source(text)) {
            return Some(local.replace('\\', "/"));
        }
        self.found.borrow_mut().has_remote_modules = true;
        let may_be_local = |start: &str| start.is_empty() || start.starts_with('.');
        if source.is_open() && source.shapes().iter().any(|shape| may_be_local(shape.prefix())) {
            let summary = format!("cannot tell the source of module {:?}", item.block.label(0));
            self.report(
                Diagnostic::error(summary)
                    .at(at.clone())
                    .detail("It depends on a value that is not known before `init`.")
                    .help("Give its variables a value, in a var file or as TF_VAR_ variables."),
            );
        }
        None
    }

    fn load(
        &self,
        frame: &Rc<Frame>,
        source: &str,
        via: &Via,
        at: Location,
    ) -> Option<Arc<Module>> {
        let sources = &self.survey.sources;
        let Some(found) = sources.resolve(&frame.module.directory, source) else {
            self.found.borrow_mut().has_remote_modules = true;
            self.report(
                Diagnostic::warning(format!("the module {source} is outside the repository"))
                    .at(at)
                    .detail("A change to it selects nothing, and what it reads is not known.")
                    .help("Move it into the repository, or call it by a versioned source."),
            );
            return None;
        };
        self.inputs.add_links(&found, &|| via.clone());
        let module = sources.module(&found.path, !self.draft.root.binary.is_terraform());
        let problem = if found.kind != Some(EntryKind::Directory) {
            self.inputs.add_module(&module, via);
            Diagnostic::error(format!("the module directory {} does not exist", found.path))
                .help(self.suggestion(&found.path).unwrap_or("Correct the `source`.".into()))
        } else if frame.chain().any(|above| above.module.directory == found.path) {
            Diagnostic::error(format!("the module {} calls itself", found.path))
                .help("Remove this call, or the one that leads to it.")
        } else if frame.chain().count() > MAX_MODULE_DEPTH {
            Diagnostic::error(format!("modules are nested more than {MAX_MODULE_DEPTH} deep"))
                .help("Call the inner modules from further up.")
        } else {
            return Some(module);
        };
        self.report(problem.at(at));
        None
    }

    fn suggestion(&self, missing: &RepoPath) -> Option<String> {
        let beside = self.survey.sources.entries(&missing.parent()?);
        let directories = beside.iter().filter(|entry| entry.kind == EntryKind::Directory);
        did_you_mean(missing.file_name(), directories.map(|entry| entry.name.as_str()))
    }
}
