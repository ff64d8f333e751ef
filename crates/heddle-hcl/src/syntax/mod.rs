//! A compact syntax tree with line numbers. The parser's own tree keeps every space and comment,
//! and is too large to hold for a whole repository.

mod lower;

use std::sync::Arc;

pub use hcl_edit::expr::{BinaryOperator, UnaryOperator};
use heddle_source::Diagnostic;
use lower::Lowering;

use crate::Val;

#[derive(Clone, Debug, Default)]
pub struct Body {
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Arc<Block>>,
}

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Arc<str>,
    pub line: u32,
    pub value: Expr,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub kind: Box<str>,
    pub labels: Box<[Arc<str>]>,
    pub line: u32,
    pub body: Body,
}

#[derive(Clone, Debug)]
pub enum Expr {
    Literal(Val),
    /// The parts of a string. Directives are conditionals and calls of `join`.
    Template(Box<[Expr]>),
    Tuple(Box<[Expr]>),
    Object(Box<[(Expr, Expr)]>),
    Name(Arc<str>),
    Traversal(Box<(Expr, Box<[Step]>)>),
    Call(Box<Call>),
    /// The condition, then its two results.
    Conditional(Box<[Expr; 3]>),
    Unary(UnaryOperator, Box<Expr>),
    Binary(BinaryOperator, Box<[Expr; 2]>),
    For(Box<For>),
}

#[derive(Clone, Debug)]
pub enum Step {
    Attribute(Arc<str>),
    Index(Expr),
    /// The steps that apply to each item.
    Splat(Box<[Step]>),
}

#[derive(Clone, Debug)]
pub struct Call {
    pub name: Box<str>,
    pub arguments: Box<[Expr]>,
    pub expands_last: bool,
    pub line: u32,
}

#[derive(Clone, Debug)]
pub struct For {
    pub key_name: Option<Arc<str>>,
    pub value_name: Arc<str>,
    pub collection: Expr,
    pub key: Option<Expr>,
    pub value: Expr,
    pub groups: bool,
    pub condition: Option<Expr>,
}

impl Body {
    /// Reads a configuration file, as JSON if its name says so.
    pub fn parse(file: &str, text: &str) -> Result<Self, Diagnostic> {
        let converted;
        let mut text = text;
        if file.ends_with(".json") {
            converted = crate::json_to_native(file, text)?;
            text = &converted;
        }
        Ok(Lowering::new(text).body(&crate::parse(file, text)?))
    }

    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| &*attribute.name == name)
    }

    pub fn value(&self, name: &str) -> Option<&Expr> {
        self.attribute(name).map(|attribute| &attribute.value)
    }

    pub fn blocks_of<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Arc<Block>> {
        self.blocks.iter().filter(move |block| &*block.kind == kind)
    }
}

impl Block {
    /// Empty if there is no such label.
    pub fn label(&self, index: usize) -> &str {
        self.labels.get(index).map_or("", |label| label)
    }
}

impl Expr {
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let text = text.trim();
        Ok(Lowering::new(text).expression(&crate::parse_expression(text)?))
    }

    /// The contents of a template file.
    pub fn parse_template(text: &str) -> Option<Self> {
        let template = crate::parse::recovering(text, hcl_edit::parser::parse_template).ok()?;
        Some(Lowering::new(text).whole_template(&template, true))
    }

    /// Whether `test` holds for this expression or one inside it.
    pub fn any(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        fn in_steps(steps: &[Step], test: &dyn Fn(&Expr) -> bool) -> bool {
            steps.iter().any(|step| match step {
                Step::Attribute(_) => false,
                Step::Index(key) => key.any(test),
                Step::Splat(inner) => in_steps(inner, test),
            })
        }
        let among = |parts: &[Self]| parts.iter().any(|part| part.any(test));
        test(self)
            || match self {
                Self::Literal(_) | Self::Name(_) => false,
                Self::Template(parts) | Self::Tuple(parts) => among(parts),
                Self::Object(fields) => fields.iter().any(|(k, v)| k.any(test) || v.any(test)),
                Self::Traversal(traversal) => traversal.0.any(test) || in_steps(&traversal.1, test),
                Self::Call(call) => among(&call.arguments),
                Self::Conditional(parts) => among(&**parts),
                Self::Unary(_, operand) => operand.any(test),
                Self::Binary(_, operands) => among(&**operands),
                Self::For(each) => {
                    let optional = each.key.iter().chain(&each.condition);
                    optional.chain([&each.collection, &each.value]).any(|part| part.any(test))
                }
            }
    }
}
