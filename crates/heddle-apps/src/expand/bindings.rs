//! What a binding between two constructs asks of the solver.

use std::collections::BTreeMap;

use heddle_solver::{Ask, PropertyOperator, Value};
use heddle_source::{Diagnostic, in_words};

use super::definition::{Edge, Rule};
use super::template::Scope;
use super::{Expander, Instance, resource};
use crate::program::Binding;

const READ_WRITE: &str = "readwrite";

impl Expander<'_> {
    pub(super) fn bind(&mut self, source: &Instance, binding: &Binding) -> Result<(), Diagnostic> {
        let target = self.instance(&binding.to)?;
        let (plain, is_open) =
            (Rule::default(), source.definition.is_open() || target.definition.is_open());
        let rule = source.definition.rule_for(&target.definition).or(is_open.then_some(&plain));
        let rule = rule.ok_or_else(|| impossible(source, &target))?;

        let mut given = BTreeMap::from_iter(binding.inputs.iter().map(|(name, it)| (&**name, it)));
        let mut take = |name| given.remove(name).map(|it| self.value(it)).transpose();
        let access = match (take("Access")?, take("ReadOnly")?) {
            (Some(_), Some(_)) => {
                return Err(Diagnostic::error("`Access` cannot go with `ReadOnly`"));
            }
            (Some(level @ Value::Text(_)), _) => level,
            (_, Some(Value::Bool(true))) => "readonly".into(),
            (_, Some(Value::Bool(false))) => READ_WRITE.into(),
            (None, None) => Value::Null,
            _ => return Err(Diagnostic::error("`Access` is a word, and `ReadOnly` True or False")),
        };
        let mut scope = source.scope.clone();
        scope.set("to", target.scope.as_value());
        scope.set("Access", access);
        let owner = format!("the binding of `{}` to `{}`", source.name, target.name);
        self.take_inputs(&owner, &rule.inputs, &given, &mut scope)?;

        let direct =
            [Edge { from: "${main}".into(), to: "${to.main}".into(), access: "${Access}".into() }];
        for mut scope in scope.each(rule.each.as_ref()).map_err(Diagnostic::error)? {
            self.declare(&rule.resources, &mut scope, &source.label, &owner)?;
            self.connect(rule.edges.as_deref().unwrap_or(&direct), &scope)?;
            for addition in &rule.add {
                let fill = |template| scope.fill(template).map_err(Diagnostic::error);
                if let Some(target) = resource(&fill(&addition.to)?)? {
                    let path = addition.property.parse().map_err(Diagnostic::error)?;
                    let (operator, value) = (PropertyOperator::Add, fill(&addition.value)?);
                    self.ask(Ask::Property { operator, target, path, value });
                }
            }
        }
        Ok(())
    }

    /// An edge with an end that was not made is left out.
    pub(super) fn connect(&mut self, edges: &[Edge], scope: &Scope) -> Result<(), Diagnostic> {
        let fill = |template| scope.fill(template).map_err(Diagnostic::error);
        for edge in edges {
            let ends = resource(&fill(&edge.from)?)?.zip(resource(&fill(&edge.to)?)?);
            let Some((from, to)) = ends else { continue };
            let offers = self.catalog.get(to.kind()).and_then(|kind| kind.offers.as_ref());
            // A type may have its own word for writing, such as a queue's `send`, which is its default.
            let has_read_write = offers.is_some_and(|it| it.access.contains_key(READ_WRITE));
            let access = fill(&edge.access)?;
            let access = access.as_text().filter(|level| *level != READ_WRITE || has_read_write);
            self.ask(Ask::connect(&from, &to, access));
        }
        Ok(())
    }
}

fn impossible(source: &Instance, target: &Instance) -> Diagnostic {
    let mut possible = Vec::from_iter(source.definition.bindings.iter().flat_map(|rule| &rule.to));
    possible.sort();
    let kind = source.definition.name();
    let help = match () {
        _ if target.definition.rule_for(&source.definition).is_some() => {
            format!(
                "It works the other way round: `{}` can be bound to `{}`.",
                target.name, source.name
            )
        }
        _ if possible.is_empty() => format!("{kind} binds to nothing."),
        _ => format!("{kind} binds to {}.", in_words(possible, usize::MAX)),
    };
    Diagnostic::error(format!("{} cannot be bound to {}", source.label, target.label)).help(help)
}
