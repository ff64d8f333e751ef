//! Carries unknowns and secrecy through `inputs`, though Terragrunt has neither.
//!
//! In the private copy, each input that is computed from an unknown output is replaced by what
//! can be worked out of it, with a marker for the rest. Terragrunt merges the inputs as ever,
//! and the markers are found again in the variables that it sets.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use heddle_hcl::hcl_edit::Span;
use heddle_hcl::hcl_edit::expr::{Expression, ObjectKey};
use heddle_hcl::syntax::Expr;
use heddle_hcl::{Budget, Evaluator, Scope, Val, constant};
use heddle_model::{Step, Value};
use heddle_roots::{from_value, to_value};
use heddle_source::Location;

use crate::Env;
use crate::discover::DECRYPT;
use crate::unit::{Layer, Unit};
use crate::uses::{attributes, uses};

const MARKER: &str = "heddle-unknown-until-applied";
pub const VARIABLE: &str = "TF_VAR_";

/// A unit's inputs, given the outputs of its dependencies.
pub struct Inputs<'a> {
    unit: &'a Unit,
    /// By the name of the `dependency` block, if heddle follows its uses.
    outputs: Vec<(Option<Arc<str>>, Value)>,
}

/// An expression that gives one input, a part of one, or with no path several.
struct Piece {
    path: Vec<Step>,
    span: Range<usize>,
    expression: Expr,
}

fn is_unknown(value: &Value) -> bool {
    matches!(value, Value::Unknown)
}

pub fn is_secret(value: &Value) -> bool {
    matches!(value, Value::Secret(_))
}

/// Replaces each part for which `test` holds.
fn replace_parts(value: &mut Value, test: &dyn Fn(&Value) -> bool, with: &Value) {
    match test(value) {
        true => *value = with.clone(),
        false => value.parts_mut().into_iter().for_each(|part| replace_parts(part, test, with)),
    }
}

pub fn with_markers(mut value: Value) -> Value {
    replace_parts(&mut value, &is_unknown, &MARKER.into());
    value
}

fn pieces(layer: &Layer) -> Vec<Piece> {
    fn split(
        text: &str,
        whole: &Expression,
        path: Vec<Step>,
        found: &mut Vec<Piece>,
    ) -> Option<()> {
        let name = |key: &ObjectKey| match key {
            ObjectKey::Ident(name) => Some(name.to_string()),
            ObjectKey::Expression(key) => key.as_str().map(str::to_owned),
        };
        match whole {
            Expression::Object(fields) if fields.iter().all(|(key, _)| name(key).is_some()) => {
                for (key, field) in fields.iter() {
                    let path = [&path[..], &[Step::Key(name(key)?)]].concat();
                    split(text, field.expr(), path, found)?;
                }
            }
            Expression::FuncCall(call)
                if path.is_empty()
                    && call.name.name.as_str() == "merge"
                    && !call.args.expand_final() =>
            {
                call.args.iter().try_for_each(|part| split(text, part, Vec::new(), found))?;
            }
            _ => {
                let span = whole.span()?;
                let expression = Expr::parse(&format!("(\n{}\n)", text.get(span.clone())?)).ok()?;
                found.push(Piece { path, span, expression });
            }
        }
        Some(())
    }
    let body = heddle_hcl::parse("", &layer.text).unwrap_or_default();
    let (Some(inputs), Some(lowered)) = (body.get_attribute("inputs"), layer.body.value("inputs"))
    else {
        return Vec::new();
    };
    let mut found = Vec::new();
    if split(&layer.text, &inputs.value, Vec::new(), &mut found).is_none() {
        let span = inputs.value.span().unwrap_or_default();
        return vec![Piece { path: Vec::new(), span, expression: lowered.clone() }];
    }
    found
}

impl<'a> Inputs<'a> {
    pub fn new(unit: &'a Unit, outputs: Vec<(Option<Arc<str>>, Value)>) -> Self {
        Self { unit, outputs }
    }

    fn meets(&self, expression: &Expr, test: fn(&Value) -> bool) -> bool {
        uses(expression).iter().any(|used| {
            let mut outputs = self.outputs.iter();
            outputs.any(|(name, outputs)| used.is_of(name.as_ref()) && used.meets(outputs, test))
        })
    }

    /// What can be worked out of an expression without the parts of outputs that are `withheld`.
    pub fn estimate(&self, layer: &Layer, expression: &Expr, withheld: fn(&Value) -> bool) -> Val {
        struct Bare(Budget);
        impl Scope for Bare {
            fn budget(&self) -> &Budget {
                &self.0
            }
        }
        let mut blocks = BTreeMap::new();
        for used in uses(expression) {
            let Some(name) = used.name else { return Val::Unknown };
            let named = self.outputs.iter().filter(|(it, _)| it.as_ref() == Some(&name));
            let mut outputs = match Vec::from_iter(named)[..] {
                [(_, only)] => only.clone(),
                _ => Value::Unknown,
            };
            replace_parts(&mut outputs, &withheld, &Value::Unknown);
            let fields = [("outputs", from_value(&outputs)), ("config_path", Val::Unknown)];
            blocks.insert(name, Val::map(fields));
        }
        let bindings = [&layer.bindings[..], &[("dependency".into(), Val::map(blocks))]].concat();
        Evaluator::new(&Bare(Budget::default()), &bindings).estimate(expression)
    }

    /// The first place outside `inputs` that needs an unknown output.
    pub fn needs_known(&self) -> Option<Location> {
        let unfollowed = self.outputs.iter().any(|(name, it)| name.is_none() && it.has_unknown());
        let indirect = self.unit.dependencies.iter().find(|it| unfollowed && it.name.is_none());
        let in_layer = |layer: &Layer| {
            let inputs = layer.body.attribute("inputs").map(std::ptr::from_ref);
            let mut others = attributes(&layer.body).into_iter();
            let found = others.find(|attribute| {
                inputs != Some(std::ptr::from_ref(attribute))
                    && self.meets(&attribute.value, is_unknown)
            });
            Some(Location::new(&layer.file, found?.line))
        };
        indirect
            .map(|it| it.location.clone())
            .or_else(|| self.unit.layers.iter().find_map(in_layer))
    }

    /// The text of a file with markers in its inputs, and every line where it was. Where not
    /// even the names of the inputs are known, they are left out and `is_whole` is cleared.
    pub fn rewritten(&self, layer: &Layer, is_whole: &mut bool) -> Option<String> {
        layer.body.value("inputs").filter(|inputs| self.meets(inputs, is_unknown))?;
        let mut text = layer.text.to_string();
        let mut pieces = pieces(layer);
        pieces.retain(|piece| self.meets(&piece.expression, is_unknown));
        for Piece { path, span, expression } in pieces.into_iter().rev() {
            let mut value = to_value(&self.estimate(layer, &expression, is_unknown));
            if path.is_empty() && !matches!(value, Value::Map(_)) {
                (*is_whole, value) = (false, Value::Map(BTreeMap::new()));
            }
            let literal = heddle_terraform::hcl_literal(&with_markers(value), None);
            let lines = "\n".repeat(text[span.clone()].matches('\n').count());
            text.replace_range(span, &format!("({literal}{lines})"));
        }
        Some(text)
    }

    /// The variables with unknown or secret parts among those that Terragrunt has set. The
    /// former are taken out of `env`.
    pub fn marked(&self, env: &mut Env, users: &Env) -> BTreeMap<String, Value> {
        let own = env.iter().filter(|(name, _)| !users.contains_key(*name));
        let parsed = own.filter_map(|(name, text)| {
            Some((name.strip_prefix(VARIABLE)?.to_owned(), parse(text)))
        });
        let mut all = Value::Map(parsed.collect());
        self.unsettle_merged(&mut all);
        self.hide_derived(&mut all);
        let Value::Map(mut marked) = all else { return BTreeMap::new() };
        marked.retain(|_, value| value.has_unknown() || value.has_secret());
        for (name, _) in marked.iter().filter(|(_, value)| value.has_unknown()) {
            env.remove(&format!("{VARIABLE}{name}"));
        }
        marked
    }

    /// A deep merge adds to a collection, but drops the marker that stood for it.
    fn unsettle_merged(&self, all: &mut Value) {
        let [own, included @ ..] = &self.unit.layers[..] else { return };
        let mut strategies =
            own.body.blocks_of("include").filter_map(|it| it.body.value("merge_strategy"));
        if !strategies.any(|it| !matches!(constant(it).as_str(), Some("shallow" | "no_merge"))) {
            return;
        }
        for layer in included {
            for piece in pieces(layer).iter().filter(|it| self.meets(&it.expression, is_unknown)) {
                let estimate = self.estimate(layer, &piece.expression, is_unknown);
                all.at_mut(&piece.path).into_iter().for_each(|value| unsettle(value, &estimate));
            }
        }
    }

    /// Hides what a secret goes into and cannot be worked out without it.
    fn hide_derived(&self, all: &mut Value) {
        if !self.unit.decrypts && !self.outputs.iter().any(|(_, it)| it.has_secret()) {
            return;
        }
        let (mut named, mut has_nameless) = (BTreeSet::new(), false);
        for layer in &self.unit.layers {
            for Piece { path, expression, .. } in pieces(layer) {
                let estimate = self.estimate(layer, &expression, is_secret);
                match (path.first(), estimate.fields()) {
                    (Some(Step::Key(name)), _) => drop(named.insert(name.clone())),
                    (_, fields) => {
                        named.extend(fields.into_iter().flatten().map(|it| it.0.to_string()))
                    }
                }
                if !self.takes_a_secret(&expression) {
                    continue;
                }
                match all.at_mut(&path) {
                    Some(_) if path.is_empty() && estimate.is_open() => has_nameless = true,
                    Some(value) => hide_open(value, &estimate),
                    None => {}
                }
            }
        }
        if let (Value::Map(variables), true) = (all, has_nameless) {
            let others = variables.iter_mut().filter(|(name, _)| !named.contains(*name));
            others.for_each(|(_, value)| value.hide());
        }
    }

    /// The strings and numbers in outputs and locals that are not secret.
    pub fn public_texts(&self) -> Vec<String> {
        fn collect(value: &Value, found: &mut Vec<String>) {
            match value {
                Value::String(text) => found.push(text.clone()),
                Value::Number(number) => found.push(number.to_string()),
                Value::List(items) => items.iter().for_each(|it| collect(it, found)),
                Value::Map(fields) => fields.values().for_each(|it| collect(it, found)),
                _ => {}
            }
        }
        let mut found = Vec::new();
        self.outputs.iter().for_each(|(_, outputs)| collect(outputs, &mut found));
        let bindings = self.unit.layers.iter().flat_map(|layer| &layer.bindings);
        bindings.for_each(|(_, value)| collect(&to_value(value), &mut found));
        found
    }

    pub fn use_a_secret(&self) -> bool {
        let mut all = self.unit.layers.iter().flat_map(|layer| attributes(&layer.body));
        all.any(|attribute| self.meets(&attribute.value, is_secret))
    }

    pub fn takes_a_secret(&self, expression: &Expr) -> bool {
        let may_be_decrypted = |part: &Expr| match part {
            Expr::Name(name) => matches!(&**name, "local" | "include" | "values"),
            Expr::Call(call) => matches!(&*call.name, DECRYPT | "read_terragrunt_config"),
            _ => false,
        };
        self.unit.decrypts && expression.any(&may_be_decrypted) || self.meets(expression, is_secret)
    }
}

/// Terragrunt passes a string as it is, and anything else as JSON with `${` escaped.
fn parse(text: &str) -> Value {
    let json =
        text.starts_with(['{', '[']).then(|| serde_json::from_str(&text.replace("$${", "${")).ok());
    let mut value =
        json.flatten().map_or_else(|| text.into(), |json: serde_json::Value| Value::from(&json));
    let is_marker = |part: &Value| part.as_str().is_some_and(|it| it.contains(MARKER));
    replace_parts(&mut value, &is_marker, &Value::Unknown);
    value
}

fn unsettle(value: &mut Value, estimate: &Val) {
    match (&mut *value, estimate) {
        (Value::Map(_) | Value::List(_), Val::Unknown) => *value = Value::Unknown,
        (Value::Map(fields), Val::Map(estimates)) => {
            for (key, estimate) in estimates.iter() {
                fields.get_mut(&**key).into_iter().for_each(|field| unsettle(field, estimate));
            }
        }
        _ => {}
    }
}

fn hide_open(value: &mut Value, estimate: &Val) {
    match (&mut *value, estimate) {
        _ if estimate.is_known() => {}
        (Value::Map(fields), Val::Map(estimates)) => {
            for (key, estimate) in estimates.iter() {
                fields.get_mut(&**key).into_iter().for_each(|field| hide_open(field, estimate));
            }
        }
        (Value::List(items), Val::List(estimates)) if items.len() == estimates.len() => {
            items.iter_mut().zip(estimates.iter()).for_each(|(item, it)| hide_open(item, it));
        }
        _ => value.hide(),
    }
}
