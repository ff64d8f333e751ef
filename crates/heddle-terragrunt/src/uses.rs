//! Which outputs of its dependencies an expression uses.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::sync::Arc;

use heddle_hcl::Val;
use heddle_hcl::syntax::{self, Body, Expr};
use heddle_model::{Step, Value};

const DEPENDENCY: &str = "dependency";

/// `dependency.NAME.outputs`, and as much of the rest as is written out.
pub struct Use {
    /// `None` if it can be any dependency.
    pub name: Option<Arc<str>>,
    pub path: Vec<Step>,
}

impl Use {
    pub fn is_of(&self, name: Option<&Arc<str>>) -> bool {
        self.name.is_none() || self.name.as_ref() == name
    }

    /// Whether `test` holds for a part of `outputs` that it takes, or passes through.
    pub fn meets(&self, outputs: &Value, test: fn(&Value) -> bool) -> bool {
        let mut part = outputs;
        for step in &self.path {
            if test(part) {
                return true;
            }
            part = part.get(step);
        }
        part.any(&test)
    }
}

fn literal(step: &syntax::Step) -> Option<Step> {
    match step {
        syntax::Step::Attribute(name) | syntax::Step::Index(Expr::Literal(Val::String(name))) => {
            Some(Step::Key(name.to_string()))
        }
        syntax::Step::Index(Expr::Literal(Val::Number(index))) => {
            Some(Step::Index(*index as usize))
        }
        _ => None,
    }
}

fn is_name(expression: &Expr, wanted: &str) -> bool {
    matches!(expression, Expr::Name(name) if &**name == wanted)
}

pub fn uses(expression: &Expr) -> Vec<Use> {
    uses_given(expression, &|_| None)
}

/// Leaves out the result that a conditional does not take, where `holds` settles its condition.
pub fn uses_given(expression: &Expr, holds: &dyn Fn(&Expr) -> Option<bool>) -> Vec<Use> {
    let untaken = RefCell::new(HashSet::new());
    let (found, unexplained) = (RefCell::new(Vec::new()), Cell::new(0));
    expression.any(&|part| {
        if untaken.borrow().contains(&std::ptr::from_ref(part)) {
            return false;
        }
        if let Expr::Conditional(parts) = part
            && let Some(holds) = holds(&parts[0])
        {
            parts[1 + usize::from(holds)].any(&|inner| {
                untaken.borrow_mut().insert(std::ptr::from_ref(inner));
                false
            });
        }
        unexplained.update(|count| count + i32::from(is_name(part, DEPENDENCY)));
        let Expr::Traversal(traversal) = part else { return false };
        let steps: Vec<_> = traversal.1.iter().map_while(literal).collect();
        let has = |key: &str| steps.contains(&Step::Key(key.to_owned()));
        match &steps[..] {
            [Step::Key(name), rest @ ..] if is_name(&traversal.0, DEPENDENCY) => {
                unexplained.update(|count| count - 1);
                if rest.first().is_none_or(|step| *step == Step::Key("outputs".into())) {
                    let path = rest.iter().skip(1).cloned().collect();
                    found.borrow_mut().push(Use { name: Some(name.as_str().into()), path });
                }
            }
            // Another file's dependencies, or what that file made of them.
            _ if has(DEPENDENCY) || has("inputs") && is_name(&traversal.0, "include") => {
                found.borrow_mut().push(Use { name: None, path: Vec::new() });
            }
            _ => {}
        }
        false
    });
    let mut found = found.into_inner();
    found.extend((unexplained.get() > 0).then_some(Use { name: None, path: Vec::new() }));
    found
}

/// Every attribute of a body, at any depth.
pub fn attributes(body: &Body) -> Vec<&syntax::Attribute> {
    let nested = body.blocks.iter().flat_map(|block| attributes(&block.body));
    body.attributes.iter().chain(nested).collect()
}

pub fn mentions(body: &Body, name: &str) -> bool {
    attributes(body).iter().any(|attribute| attribute.value.any(&|part| is_name(part, name)))
}
