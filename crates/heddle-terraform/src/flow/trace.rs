//! Follows values through locals, variables, module calls and outputs, without evaluating them.

use std::collections::BTreeMap;

use heddle_hcl::hcl_edit::Spanned;
use heddle_hcl::hcl_edit::expr::{
    Expression, FuncCall, ObjectKey, Traversal, TraversalOperator as Operator,
};
use heddle_hcl::hcl_edit::structure::Body;
use heddle_hcl::hcl_edit::template::ForDirective;
use heddle_hcl::hcl_edit::visit::{self, Visit};

use super::reach::Reach;
use crate::modules::{Definition, Modules, child_key};
use crate::state::BlockName;

/// What reaches each named thing: `var.x`, `local.x`, `module.x`, `output.x`, a resource.
pub type Table = BTreeMap<BlockName, Reach>;

/// Stands in a table for the result of `plantimestamp()`.
pub fn plan_time() -> BlockName {
    BlockName { module: String::new(), name: "plantimestamp()".to_owned() }
}

/// No module has this key.
const LITERALS: &str = "\"";
/// A shorter text stands only for the literal that it is the whole of.
const SHORTEST_IN_LITERAL: usize = 4;

/// Stands in a table for each literal that holds `text`.
pub fn literal(text: &str) -> BlockName {
    BlockName { module: LITERALS.to_owned(), name: text.to_owned() }
}

/// Completes `table`, which starts with the sources. With `through_data`, what a data source
/// returns depends on its arguments.
pub fn spread(modules: &Modules, mut table: Table, through_data: bool) -> Table {
    loop {
        let mut has_grown = false;
        for (key, module) in &modules.all {
            let scope = Scope::new(&table, key);
            let here = |name: String| BlockName { module: key.clone(), name };
            let mut found = Vec::new();
            for (_, block) in module.definition("locals").into_iter().flat_map(|it| it.0) {
                let locals = block.body.attributes();
                found.extend(
                    locals.map(|it| {
                        (here(format!("local.{}", it.key.as_str())), scope.of(&it.value))
                    }),
                );
            }
            for (name, variable) in module.definitions("var.") {
                let default = variable.attribute("default").map(|it| scope.of(&it.1.value));
                found.extend(default.map(|reach| (here(format!("var.{name}")), reach)));
            }
            for (name, output) in module.definitions("output.") {
                found.push((
                    here(format!("output.{name}")),
                    scope.definition(&output).field("value"),
                ));
            }
            for (name, data) in module.definitions("data.").filter(|_| through_data) {
                found.push((here(format!("data.{name}")), scope.definition(&data).blurred()));
            }
            for (name, call) in module.definitions("module.") {
                let (child, arguments) = (child_key(key, name), scope.definition(&call));
                let Some(called) = modules.all.get(&child) else { continue };
                let there = |name: String| BlockName { module: child.clone(), name };
                let variables = called.definitions("var.");
                found.extend(
                    variables.map(|(it, _)| (there(format!("var.{it}")), arguments.field(it))),
                );
                let outputs = Reach::union(called.definitions("output.").filter_map(|(it, _)| {
                    Some(table.get(&there(format!("output.{it}")))?.clone().in_field(it))
                }));
                let outputs = if call.is_repeated() { outputs.in_any() } else { outputs };
                found.push((here(format!("module.{name}")), outputs));
            }
            for (name, reach) in found.into_iter().filter(|(_, reach)| !reach.is_none()) {
                let known = table.entry(name).or_default();
                let grown = known.clone().with(reach);
                has_grown |= grown != *known;
                *known = grown;
            }
        }
        if !has_grown {
            return table;
        }
    }
}

#[derive(Clone)]
pub struct Scope<'a> {
    table: &'a Table,
    module: &'a str,
    /// `each`, and the variables of `for` expressions and dynamic blocks.
    bound: BTreeMap<String, Reach>,
}

impl<'a> Scope<'a> {
    pub fn new(table: &'a Table, module: &'a str) -> Self {
        Self { table, module, bound: BTreeMap::new() }
    }

    fn with(&self, name: &str, reach: Reach) -> Self {
        let mut scope = self.clone();
        scope.bound.insert(name.to_owned(), reach);
        scope
    }

    /// The scope in which `name` is an entry, with `key` and `value`, of `collection`.
    fn iterating(&self, name: &str, collection: Option<&Expression>) -> Self {
        let item = collection.map(|it| self.of(it).item()).unwrap_or_default();
        // A set's keys are its values.
        let key = Reach::whole(item == Reach::whole(true));
        self.with(name, item.in_field("value").with(key.in_field("key")))
    }

    /// What reaches each argument of a block.
    pub fn definition(&self, definition: &Definition) -> Reach {
        let scope = self.iterating("each", definition.attribute("for_each").map(|it| &it.1.value));
        Reach::union(definition.0.iter().map(|(_, block)| scope.body(&block.body)))
    }

    fn body(&self, body: &Body) -> Reach {
        let attributes = body.attributes().filter(|it| !it.has_key("depends_on"));
        let attributes = attributes.map(|it| self.of(&it.value).in_field(it.key.as_str()));
        let blocks = body.blocks().map(|block| {
            let (name, inner) = match block.labels.first().filter(|_| block.has_ident("dynamic")) {
                None => (block.ident.as_str(), self.body(&block.body)),
                Some(label) => {
                    let value = |name| block.body.get_attribute(name).map(|it| &it.value);
                    let iterator = value("iterator").and_then(Expression::as_variable);
                    let scope = self.iterating(
                        iterator.map_or(label.as_str(), |it| it.as_str()),
                        value("for_each"),
                    );
                    let contents = block.body.get_blocks("content").map(|it| scope.body(&it.body));
                    (label.as_str(), Reach::union(contents))
                }
            };
            // Only the provider knows whether such a block is one object or a list of them.
            inner.clone().with(inner.in_any()).in_field(name)
        });
        Reach::union(attributes.chain(blocks))
    }

    fn of(&self, expression: &Expression) -> Reach {
        match expression {
            Expression::Variable(name) => {
                self.bound.get(name.as_str()).cloned().unwrap_or_default()
            }
            Expression::String(text) => self.literal(text),
            Expression::Number(number) => self.literal(&number.value().to_string()),
            Expression::Traversal(traversal) => self.traversal(traversal),
            Expression::Parenthesis(inner) => self.of(inner.inner()),
            Expression::FuncCall(call) => self.call(call),
            Expression::Array(items) => Reach::union(items.iter().map(|it| self.of(it))).in_any(),
            Expression::Object(fields) => Reach::union(fields.iter().map(|(key, value)| {
                let value = self.of(value.expr());
                match key {
                    ObjectKey::Ident(name) => value.in_field(name.as_str()),
                    ObjectKey::Expression(key) => self.under(key, value),
                }
            })),
            Expression::Conditional(it) => self
                .of(&it.cond_expr)
                .blurred()
                .with(self.of(&it.true_expr))
                .with(self.of(&it.false_expr)),
            Expression::ForExpr(it) => {
                let collection = self.of(&it.intro.collection_expr);
                let mut scope = self.with(it.intro.value_var.as_str(), collection.item());
                if let Some(key) = &it.intro.key_var {
                    scope =
                        scope.with(key.as_str(), Reach::whole(collection == Reach::whole(true)));
                }
                let value = scope.of(&it.value_expr);
                let value = if it.grouping { value.in_any() } else { value };
                it.key_expr
                    .as_ref()
                    .map_or_else(|| value.clone().in_any(), |key| scope.under(key, value.clone()))
            }
            other => {
                let mut operands = Operands { scope: self.clone(), reach: Reach::default() };
                visit::visit_expr(&mut operands, other);
                operands.reach
            }
        }
    }

    fn literal(&self, text: &str) -> Reach {
        let all = self.table.range(literal("")..).map(|(key, _)| key);
        let mut parts = all.take_while(|key| key.module == LITERALS).map(|key| key.name.as_str());
        Reach::whole(
            parts.any(|it| text == it || it.len() >= SHORTEST_IN_LITERAL && text.contains(it)),
        )
    }

    /// A map that has `value` under `key`.
    fn under(&self, key: &Expression, value: Reach) -> Reach {
        match key.as_str() {
            Some(key) => value.in_field(key),
            None => value.in_any().with(self.of(key).blurred()),
        }
    }

    fn index(&self, collection: &Reach, key: &Expression) -> Reach {
        key.as_str().map_or_else(
            || collection.item().with(self.of(key).blurred()),
            |it| collection.field(it),
        )
    }

    fn traversal(&self, traversal: &Traversal) -> Reach {
        let mut operators = traversal.operators.iter().map(|operator| operator.value());
        let root =
            traversal.expr.as_variable().filter(|name| !self.bound.contains_key(name.as_str()));
        let mut reach = match root {
            None => self.of(&traversal.expr),
            Some(root) => {
                let mut name = root.as_str().to_owned();
                for operator in operators.by_ref().take(if name == "data" { 2 } else { 1 }) {
                    if let Operator::GetAttr(part) = operator {
                        name = format!("{name}.{}", part.as_str());
                    }
                }
                let name = BlockName { module: self.module.to_owned(), name };
                self.table.get(&name).cloned().unwrap_or_default()
            }
        };
        let mut is_splat = false;
        for operator in operators {
            reach = match operator {
                Operator::GetAttr(name) => reach.field(name.as_str()),
                Operator::Index(key) => self.index(&reach, key),
                Operator::LegacyIndex(_) => reach.item(),
                // A splat also takes a single value for a list of one.
                Operator::AttrSplat(_) | Operator::FullSplat(_) => {
                    is_splat = true;
                    reach.item().with(reach)
                }
            };
        }
        if is_splat { reach.blurred() } else { reach }
    }

    fn call(&self, call: &FuncCall) -> Reach {
        let arguments: Vec<_> = call.args.iter().collect();
        let all = Reach::union(arguments.iter().map(|argument| self.of(argument)));
        match (call.name.name.as_str(), &arguments[..]) {
            _ if call.args.expand_final() => all.blurred(),
            ("lookup", [map, key, rest @ ..]) => {
                self.index(&self.of(map), key).with(Reach::union(rest.iter().map(|it| self.of(it))))
            }
            ("plantimestamp", _) => self.table.get(&plan_time()).cloned().unwrap_or_default(),
            // A set's items are its keys too.
            ("toset", _) if all.item().is_whole() => all.blurred(),
            ("element" | "one", [list, ..]) => self.of(list).item(),
            ("values", _) => all.item().in_any(),
            ("keys" | "length", _) => Reach::whole(all == Reach::whole(true)),
            (
                "merge" | "concat" | "try" | "coalesce" | "coalescelist" | "compact" | "distinct"
                | "tolist" | "toset" | "tomap" | "sensitive" | "nonsensitive",
                _,
            ) => all,
            _ => all.blurred(),
        }
    }
}

/// All that reaches any operand of an operator or a template.
struct Operands<'a> {
    scope: Scope<'a>,
    reach: Reach,
}

impl Visit for Operands<'_> {
    fn visit_expr(&mut self, expression: &Expression) {
        self.reach = self.scope.of(expression).blurred().with(self.reach.clone());
    }

    fn visit_literal(&mut self, text: &Spanned<String>) {
        self.reach = self.scope.literal(text).with(self.reach.clone());
    }

    /// The library's own walk leaves the collection out.
    fn visit_for_directive(&mut self, directive: &ForDirective) {
        self.visit_expr(&directive.for_expr.collection_expr);
        visit::visit_for_directive(self, directive);
    }
}
