//! What the expressions of one module instance refer to.

use std::rc::Rc;
use std::sync::Arc;

use heddle_engines::Via;
use heddle_hcl::syntax::{Call, Expr, Step};
use heddle_hcl::{Budget, Evaluated, Evaluator, Invalid, Scope, Shape, Val};
use heddle_source::{Diagnostic, EntryKind, Location, RepoPath, Resolved};

use super::Walk;
use super::calls::{Caller, Frame};
use super::mentions::Mention;
use crate::instances::toml_string;
use crate::variables;

pub(super) type Bindings = Vec<(Arc<str>, Val)>;

/// One file of one module instance.
pub(super) struct Site<'s> {
    pub walk: &'s Walk<'s>,
    pub frame: &'s Rc<Frame>,
    pub file: &'s RepoPath,
}

impl Walk<'_> {
    pub(super) fn lookup(&self, frame: &Rc<Frame>, kind: &str, name: &str) -> Val {
        let kind = match (kind, name) {
            ("path", "module") => return frame.path.as_str().into(),
            ("path", "root") => return ".".into(),
            ("path", "cwd") => {
                return self.draft.directory().under(self.survey.sources.checkout).to_str().into();
            }
            ("terraform" | "tofu", "workspace") => return self.draft.workspace(),
            ("var", _) => "var",
            ("local", _) => "local",
            ("module", _) => "module",
            _ => return Val::Unknown,
        };
        let key = (kind, Arc::from(name));
        if let Some(known) = frame.values.borrow().get(&key) {
            return known.clone();
        }
        frame.values.borrow_mut().insert(key.clone(), Val::Unknown);
        let value = match kind {
            "var" => self.variable(frame, name),
            "local" => (frame.module.local(name))
                .map(|(item, local)| self.site(frame, &item.file).value(&local.value, &[])),
            _ => (frame.module.calls.get(name))
                .map(|&call| self.children(frame, call).value(|child| self.outputs(child))),
        }
        .unwrap_or_default();
        frame.values.borrow_mut().insert(key, value.clone());
        value
    }

    fn variable(&self, frame: &Rc<Frame>, name: &str) -> Option<Val> {
        let given = match &frame.caller {
            Caller::User => self.draft.values.get(name).cloned(),
            Caller::Any => return None,
            Caller::Block { frame, item, bindings } => {
                let caller = frame.upgrade()?;
                let call = &caller.module.items[*item];
                let site = self.site(&caller, call.file_of(name));
                call.block.body.value(name).map(|argument| site.value(argument, bindings))
            }
        };
        self.budget.spend(given.as_ref().map_or(0, Val::weight));
        Some(variables::settle(frame.module.variable(name)?, given))
    }

    fn outputs(&self, frame: &Rc<Frame>) -> Val {
        if !frame.module.diagnostics.is_empty() {
            return Val::Unknown;
        }
        Val::map(frame.module.items_of("output").map(|output| {
            let site = self.site(frame, output.file_of("value"));
            let value = output.block.body.value("value").filter(|_| !output.is_secret());
            (output.block.label(0), value.map(|value| site.value(value, &[])).into())
        }))
    }
}

impl Site<'_> {
    pub fn value(&self, expression: &Expr, bindings: &[(Arc<str>, Val)]) -> Val {
        Evaluator::new(self, bindings).estimate(expression)
    }

    fn via(&self, call: &Call) -> Via {
        self.frame.via.then(format!("{}() at {}:{}", call.name, self.file, call.line))
    }

    /// Makes an input of each file that `path` can be. Returns the file if there is just one.
    fn watch(&self, call: &Call, path: &Val) -> Option<Resolved> {
        let shapes = path.shapes();
        if *path == Val::Null || path.is_open() && names_own_output(call) {
            return None;
        }
        if shapes.iter().all(Shape::is_any) {
            self.warn_of_unknown_path(call);
        }
        let via = || self.via(call);
        let found = shapes.iter().map(|shape| self.walk.inputs.add_path(shape, &via));
        found.fold(None, |_, last| last).filter(|_| !path.is_open())
    }

    fn scan_lost(&self, value: &Val, via: &dyn Fn() -> Via) {
        let mention =
            Mention { module: &self.frame.module.directory, working_directory: None, via };
        self.walk.inputs.scan_lost(&mention, value);
    }

    fn warn_of_unknown_path(&self, call: &Call) {
        let instance = &self.walk.draft.instance;
        if self.frame.is_live && instance.settings.watch.is_empty() {
            self.walk.report(
                Diagnostic::warning(format!("cannot tell what {}() reads", call.name))
                    .at(Location::new(self.file, call.line))
                    .detail(format!("Any file in {} is taken to be it.", self.walk.draft.directory()))
                    .help(format!(
                        "If it is elsewhere in the repository, add it to `watch` under [stack.{}] in heddle.toml.",
                        toml_string(&self.walk.draft.directory().to_string())
                    )),
            );
        }
    }
}

/// Whether the path is one that a resource of the stack writes or has been given.
fn names_own_output(call: &Call) -> bool {
    let Some(Expr::Traversal(path)) = call.arguments.first() else { return false };
    let is_resource =
        matches!(&path.0, Expr::Name(kind) if &**kind == "data" || kind.contains('_'));
    let is_path = |name: &str| matches!(name, "output_path" | "filename");
    is_resource && matches!(path.1.last(), Some(Step::Attribute(name)) if is_path(name))
}

impl Scope for Site<'_> {
    fn budget(&self) -> &Budget {
        &self.walk.budget
    }

    fn lookup(&self, kind: &str, name: &str) -> Val {
        self.walk.lookup(self.frame, kind, name)
    }

    fn read(&self, call: &Call, path: &Val, wanted: bool) -> Evaluated {
        match self.watch(call, path) {
            Some(Resolved { kind: None, .. }) => Err(Invalid),
            Some(found) if wanted => Ok(self.walk.survey.sources.value(&found.path)),
            _ => Ok(Val::Unknown),
        }
    }

    fn exists(&self, call: &Call, path: &Val) -> Val {
        self.watch(call, path).map(|found| found.kind == Some(EntryKind::File)).into()
    }

    fn file_set(&self, call: &Call, directory: &Val, pattern: &Val) -> Val {
        if *directory == Val::Unknown {
            self.warn_of_unknown_path(call);
        }
        let found = self.walk.inputs.add_file_set(directory, pattern, &|| self.via(call));
        self.walk.budget.spend(found.weight());
        found
    }

    fn lost(&self, call: &Call, value: &Val) {
        self.scan_lost(value, &|| self.via(call));
    }

    fn may_be_chosen(&self, value: &Val) {
        let step = || format!("a path in {} that a plan may choose", self.file);
        self.scan_lost(value, &|| self.frame.via.then(step()));
    }

    fn template(&self, text: &str) -> Option<Arc<Expr>> {
        self.walk.survey.sources.parsed.template(text)
    }
}
