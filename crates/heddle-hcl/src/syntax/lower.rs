use std::sync::Arc;

use hcl_edit::Span;
use hcl_edit::expr::{Expression, FuncCall, ObjectKey, TraversalOperator};
use hcl_edit::structure::{self, Structure};
use hcl_edit::template::{Directive, Element, Strip, Template};
use heddle_source::LineIndex;

use super::{Attribute, Block, Body, Call, Expr, For, Step};
use crate::Val;

/// Splats nest the steps that follow them, and the parser sets no limit on those.
const MAX_SPLATS: usize = 32;

pub(super) struct Lowering<'a> {
    text: &'a str,
    lines: LineIndex,
}

fn text(literal: &str) -> Expr {
    Expr::Literal(literal.into())
}

impl<'a> Lowering<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, lines: LineIndex::new(text) }
    }

    fn line(&self, item: &dyn Span) -> u32 {
        item.span().map_or(0, |span| self.lines.line(span.start))
    }

    pub fn body(&self, body: &structure::Body) -> Body {
        let mut lowered = Body::default();
        for item in body {
            match item {
                Structure::Attribute(attribute) => lowered.attributes.push(Attribute {
                    name: attribute.key.as_str().into(),
                    line: self.line(attribute),
                    value: self.expression(&attribute.value),
                }),
                Structure::Block(block) => lowered.blocks.push(Arc::new(Block {
                    kind: block.ident.as_str().into(),
                    labels: block.labels.iter().map(|label| label.as_str().into()).collect(),
                    line: self.line(block),
                    body: self.body(&block.body),
                })),
            }
        }
        lowered.attributes.shrink_to_fit();
        lowered.blocks.shrink_to_fit();
        lowered
    }

    pub fn expression(&self, expression: &Expression) -> Expr {
        let lower = |inner| self.expression(inner);
        match expression {
            Expression::Null(_) => Expr::Literal(Val::Null),
            Expression::Bool(flag) => Expr::Literal(Val::Bool(**flag)),
            Expression::Number(number) => Expr::Literal(number.as_f64().map(Val::number).into()),
            Expression::String(literal) => text(literal),
            Expression::Array(items) => Expr::Tuple(items.iter().map(lower).collect()),
            Expression::Object(fields) => Expr::Object(
                fields.iter().map(|(key, field)| (self.key(key), lower(field.expr()))).collect(),
            ),
            Expression::StringTemplate(template) => self.whole_template(template, false),
            Expression::HeredocTemplate(heredoc) => self.whole_template(&heredoc.template, true),
            Expression::Parenthesis(inner) => lower(inner.inner()),
            Expression::Variable(name) => Expr::Name(name.as_str().into()),
            Expression::Conditional(choice) => Expr::Conditional(Box::new(
                [&choice.cond_expr, &choice.true_expr, &choice.false_expr].map(lower),
            )),
            Expression::FuncCall(call) => self.call(call),
            Expression::Traversal(traversal) => {
                let operators: Vec<_> = traversal.operators.iter().map(|step| &**step).collect();
                Expr::Traversal(Box::new((lower(&traversal.expr), self.steps(&operators, 0))))
            }
            Expression::UnaryOp(unary) => Expr::Unary(*unary.operator, lower(&unary.expr).into()),
            Expression::BinaryOp(binary) => Expr::Binary(
                *binary.operator,
                Box::new([&binary.lhs_expr, &binary.rhs_expr].map(lower)),
            ),
            Expression::ForExpr(each) => Expr::For(Box::new(For {
                key_name: each.intro.key_var.as_ref().map(|name| name.as_str().into()),
                value_name: each.intro.value_var.as_str().into(),
                collection: lower(&each.intro.collection_expr),
                key: each.key_expr.as_ref().map(lower),
                value: lower(&each.value_expr),
                groups: each.grouping,
                condition: each.cond.as_ref().map(|condition| lower(&condition.expr)),
            })),
        }
    }

    /// An identifier is read again from the text, as it may stand in for a repeated key.
    fn key(&self, key: &ObjectKey) -> Expr {
        let name = match key {
            ObjectKey::Expression(Expression::Null(_)) => return text("null"),
            ObjectKey::Expression(computed) => return self.expression(computed),
            ObjectKey::Ident(name) => name,
        };
        match name.span().and_then(|span| self.text.get(span)) {
            Some(written) if hcl_edit::Ident::try_new(written).is_ok() => text(written),
            Some(written) => Expr::parse(written).unwrap_or(Expr::Literal(Val::Unknown)),
            None => text(name),
        }
    }

    fn call(&self, call: &FuncCall) -> Expr {
        let path = call.name.namespace.iter().chain([&call.name.name]).map(|part| part.as_str());
        let name = path.collect::<Vec<_>>().join("::");
        Expr::Call(Box::new(Call {
            name: name.strip_prefix("core::").unwrap_or(&name).into(),
            arguments: call.args.iter().map(|argument| self.expression(argument)).collect(),
            expands_last: call.args.expand_final(),
            line: self.line(call),
        }))
    }

    fn steps(&self, mut operators: &[&TraversalOperator], splats: usize) -> Box<[Step]> {
        use TraversalOperator::{AttrSplat, FullSplat, GetAttr, Index, LegacyIndex};
        let mut steps = Vec::with_capacity(operators.len());
        while let Some((operator, rest)) = operators.split_first() {
            let is_dotted =
                |next: &&&TraversalOperator| matches!(next, GetAttr(_) | LegacyIndex(_));
            let nested = match operator {
                FullSplat(_) => rest.len(),
                AttrSplat(_) => rest.iter().take_while(is_dotted).count(),
                _ => 0,
            };
            steps.push(match operator {
                GetAttr(name) => Step::Attribute(name.as_str().into()),
                Index(key) => Step::Index(self.expression(key)),
                LegacyIndex(index) => Step::Index(Expr::Literal(Val::number(**index as f64))),
                _ if splats == MAX_SPLATS => Step::Index(Expr::Literal(Val::Unknown)),
                _ => Step::Splat(self.steps(&rest[..nested], splats + 1)),
            });
            operators = &rest[nested..];
        }
        steps.into()
    }

    /// A template that is one interpolation has that value, whatever its type.
    pub fn whole_template(&self, template: &Template, by_line: bool) -> Expr {
        match template.as_single_element() {
            Some(Element::Interpolation(only)) => self.expression(&only.expr),
            _ => self.template(template, [Strip::None; 2], by_line),
        }
    }

    /// `around` holds the strip markers of the tags before and after it. Outside quotes a marker
    /// acts `by_line`: on the nearest line only.
    fn template(&self, template: &Template, around: [Strip; 2], by_line: bool) -> Expr {
        let elements: Vec<_> = template.iter().collect();
        let markers = |index: usize| elements.get(index).map(|element| outer_markers(element));
        let part = |(index, element): (usize, &&Element)| match element {
            Element::Literal(literal) => {
                let before = index.checked_sub(1).and_then(markers).map_or(around[0], |m| m[1]);
                let after = markers(index + 1).map_or(around[1], |m| m[0]);
                text(&stripped(literal, before.strip_end(), after.strip_start(), by_line))
            }
            Element::Interpolation(inner) => self.expression(&inner.expr),
            Element::Directive(directive) => self.directive(directive, by_line),
        };
        Expr::Template(elements.iter().enumerate().map(part).collect())
    }

    fn directive(&self, directive: &Directive, by_line: bool) -> Expr {
        match directive {
            Directive::If(choice) => {
                let (start, end) = (&choice.if_expr, choice.endif_expr.strip);
                let middle = choice.else_expr.as_ref().map_or(end, |otherwise| otherwise.strip);
                let otherwise = choice.else_expr.as_ref().map_or(text(""), |otherwise| {
                    self.template(&otherwise.template, [middle, end], by_line)
                });
                let then = self.template(&start.template, [start.strip, middle], by_line);
                Expr::Conditional(Box::new([self.expression(&start.cond_expr), then, otherwise]))
            }
            Directive::For(each) => {
                let (start, end) = (&each.for_expr, each.endfor_expr.strip);
                let items = Expr::For(Box::new(For {
                    key_name: start.key_var.as_ref().map(|name| name.as_str().into()),
                    value_name: start.value_var.as_str().into(),
                    collection: self.expression(&start.collection_expr),
                    key: None,
                    value: self.template(&start.template, [start.strip, end], by_line),
                    groups: false,
                    condition: None,
                }));
                let arguments = [text(""), items].into();
                Expr::Call(
                    Call { name: "join".into(), arguments, expands_last: false, line: 0 }.into(),
                )
            }
        }
    }
}

/// The markers of an element's first and last tag.
fn outer_markers(element: &Element) -> [Strip; 2] {
    match element {
        Element::Literal(_) => [Strip::None; 2],
        Element::Interpolation(inner) => [inner.strip; 2],
        Element::Directive(directive) => match &**directive {
            Directive::If(choice) => [choice.if_expr.strip, choice.endif_expr.strip],
            Directive::For(each) => [each.for_expr.strip, each.endfor_expr.strip],
        },
    }
}

fn stripped(literal: &str, start: bool, end: bool, by_line: bool) -> String {
    let mut lines: Vec<_> = literal.split_inclusive(|next| by_line && next == '\n').collect();
    if let Some(first) = lines.first_mut().filter(|_| start) {
        *first = first.trim_start();
    }
    if let Some(last) = lines.last_mut().filter(|_| end) {
        *last = last.trim_end();
    }
    lines.concat()
}
