//! From the values that a program gives to those that a definition's templates see.

use std::collections::BTreeMap;

use heddle_solver::Value;
use heddle_source::{Diagnostic, did_you_mean};
use indexmap::IndexMap;

use super::definition::{Input, InputKind};
use super::template::{Scope, scalar};
use super::{Expander, Variable, keyword};
use crate::program::Given;

impl Expander<'_> {
    pub(super) fn value(&mut self, given: &Given) -> Result<Value, Diagnostic> {
        let mut all = |items: &[Given]| -> Result<Vec<_>, _> {
            items.iter().map(|item| self.value(item)).collect()
        };
        Ok(match given {
            Given::Scalar(json) => scalar(json),
            Given::List(items) => Value::list(all(items)?),
            Given::Join(parts) => Value::concat(all(parts)?),
            Given::Map(fields) => {
                let field = |(key, it): (&String, _)| Ok((key.clone(), self.value(it)?));
                Value::map(fields.iter().map(field).collect::<Result<Vec<_>, Diagnostic>>()?)
            }
            Given::Construct(name) => self.instance(name)?.main(),
            Given::Output { construct, name } => self.instance(construct)?.output(name)?,
            Given::Input { name, path } => {
                let steps = path.iter().map(|step| scalar(step).to_string());
                let words = Vec::from_iter([name.clone()].into_iter().chain(steps));
                let variable = Variable::Input { name: name.clone(), path: path.clone() };
                Value::input(&self.result.variable(&words.join("_"), variable, &self.at))
            }
        })
    }

    /// Checks the inputs of `owner`, and adds them to `scope`.
    pub(super) fn take_inputs(
        &mut self,
        owner: &str,
        declared: &IndexMap<String, Input>,
        given: &BTreeMap<&str, &Given>,
        scope: &mut Scope,
    ) -> Result<(), Diagnostic> {
        if let Some(unknown) = given.keys().find(|name| !declared.contains_key(**name)) {
            let (unknown, known) =
                (keyword(unknown), Vec::from_iter(declared.keys().map(|it| keyword(it))));
            let help =
                did_you_mean(&unknown, known.iter().map(String::as_str)).unwrap_or_else(|| {
                    format!(
                        "It takes {}.",
                        if known.is_empty() { "none".into() } else { known.join(", ") }
                    )
                });
            return Err(Diagnostic::error(format!("{owner} takes no `{unknown}`")).help(help));
        }
        for (name, input) in declared {
            let problem =
                |what: String| Diagnostic::error(format!("`{}` of {owner} {what}", keyword(name)));
            let is_given = |other: &&String| given.contains_key(other.as_str());
            let value = match given.get(name.as_str()) {
                None if input.required => return Err(problem("is required".to_owned())),
                None => scope.fill(&input.default).map_err(Diagnostic::error)?,
                Some(given) => {
                    if let Some(other) = input.requires.iter().find(|other| !is_given(other)) {
                        return Err(problem(format!("needs `{}` too", keyword(other))));
                    } else if let Some(other) = input.excludes.iter().find(is_given) {
                        return Err(problem(format!("cannot go with `{}`", keyword(other))));
                    }
                    let value = match given {
                        Given::Construct(other) if input.kind == InputKind::Construct => {
                            self.instance(other)?.scope.as_value()
                        }
                        _ if input.kind == InputKind::Construct => {
                            return Err(problem("must be a construct".to_owned()));
                        }
                        given => self.value(given)?,
                    };
                    input.check(&value).map_err(problem)?;
                    value
                }
            };
            let value = match input.kind {
                _ if value.is_null() => value,
                InputKind::Secret => {
                    let construct = scope.get("name").cloned().unwrap_or_default();
                    self.result.concealed(
                        &value,
                        &format!("{construct}_{}", keyword(name)),
                        &self.at,
                    )
                }
                InputKind::Pairs => Value::list(value.entries().map(|(name, value)| {
                    Value::map([("Name", Value::Text(name.clone())), ("Value", value.clone())])
                })),
                InputKind::Files => self.packer.site_files(&value.to_string())?,
                _ => value,
            };
            scope.set(name, value);
        }
        Ok(())
    }
}

impl Input {
    fn check(&self, value: &Value) -> Result<(), String> {
        use InputKind::*;
        let is_unknown = matches!(value, Value::Ref(..) | Value::Call(..));
        let (size, unit) = match (self.kind, value) {
            (Text | Secret | Integer | Flag, _) if is_unknown => return Ok(()),
            (Map | Pairs | Construct, Value::Map(_)) | (Flag, Value::Bool(_)) => return Ok(()),
            (Integer, Value::Int(number)) => (*number, ""),
            (Text | Secret | Path | Files, Value::Text(text)) => {
                (text.chars().count() as i64, " characters long")
            }
            (List, Value::List(items)) => (items.len() as i64, " long"),
            _ if is_unknown => return Err("must be known before anything is deployed".to_owned()),
            (Text | Secret, _) => return Err("must be text".to_owned()),
            (Path | Files, _) => return Err("must be a path".to_owned()),
            (Integer, _) => return Err("must be a whole number".to_owned()),
            (Flag, _) => return Err("must be True or False".to_owned()),
            (List, _) => return Err("must be a list".to_owned()),
            (Map | Pairs | Construct, _) => return Err("must be a dict".to_owned()),
        };
        match (self.min.filter(|min| size < *min), self.max.filter(|max| size > *max)) {
            (Some(min), _) => Err(format!("must be at least {min}{unit}")),
            (_, Some(max)) => Err(format!("must be at most {max}{unit}")),
            _ => Ok(()),
        }
    }
}
