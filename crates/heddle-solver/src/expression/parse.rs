use heddle_yaml::Node;

use super::{Expr, Function};
use crate::Value;
use crate::fields::{self, Fields, Read, error};

type Parsed = Result<Expr, String>;
const MAX_LENGTH: usize = 600;

/// A field that is always an expression, such as `if`.
pub fn expression(node: &Node) -> Read<Expr> {
    whole(fields::text(node)?).map_err(|summary| error(node, summary))
}

/// YAML in which `=expression` is a value, and `${expression}` is part of a text.
pub fn template(node: &Node) -> Read<Expr> {
    if let Some(items) = node.as_sequence() {
        return items.iter().map(template).collect::<Read<_>>().map(Expr::List).map(folded);
    }
    if node.as_mapping().is_none() {
        return match Value::from_scalar(node) {
            Value::Text(text) => interpolated(&text).map_err(|summary| error(node, summary)),
            other => Ok(Expr::Literal(other)),
        };
    }
    if let Some(condition) = node.get("$if") {
        let fields = Fields::new(node, "`$if`", &["$if", "$then", "$else"])?;
        let otherwise = fields.optional("$else", template)?.unwrap_or(Expr::Literal(Value::Null));
        let then = template(fields.required("$then")?)?;
        return Ok(Expr::If(Box::new([expression(condition)?, then, otherwise])));
    }
    if let Some(items) = node.get("$each") {
        let body = Fields::new(node, "`$each`", &["$each", "$do"])?.required("$do")?;
        return Ok(Expr::Each(Box::new([expression(items)?, template(body)?])));
    }
    if let Some((name, argument)) = node.entries().next()
        && let Some(name) = name.strip_prefix('$').filter(|name| !name.starts_with('{'))
    {
        Fields::new(node, "a call", &[&format!("${name}")])?;
        return call(name, vec![template(argument)?]).map_err(|summary| error(node, summary));
    }
    let entries = node.entries().map(|(key, value)| {
        Ok((interpolated(key).map_err(|summary| error(value, summary))?, template(value)?))
    });
    entries.collect::<Read<_>>().map(Expr::Map).map(folded)
}

/// Constants are built once, and shared by every resource.
fn folded(expr: Expr) -> Expr {
    struct Empty;
    impl super::World for Empty {
        fn field(&self, _: &crate::ResourceId, _: &str) -> Value {
            Value::Null
        }
    }
    if expr.children().iter().all(|child| matches!(child, Expr::Literal(_))) {
        return Expr::Literal(expr.evaluate(&super::Scope::default(), &Empty));
    }
    expr
}

fn interpolated(text: &str) -> Parsed {
    if let Some(source) = text.strip_prefix('=') {
        return whole(source);
    }
    let (mut parts, mut rest) = (Vec::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        let mut parser = Parser::new(after)?;
        parts.extend([Expr::Literal(before.into()), parser.or()?]);
        parser.expect("}")?;
        rest = parser.rest;
    }
    parts.push(Expr::Literal(rest.into()));
    Ok(if parts.len() == 1 { parts.remove(0) } else { Expr::Concat(parts) })
}

fn whole(source: &str) -> Parsed {
    let mut parser = Parser::new(source)?;
    let expr = parser.or()?;
    match parser.rest.trim() {
        "" => Ok(expr),
        rest => Err(format!("cannot read `{rest}` in an expression")),
    }
}

fn call(name: &str, arguments: Vec<Expr>) -> Parsed {
    if name == "if" {
        let parts = arguments.try_into().map_err(|_| "`if` takes three arguments")?;
        return Ok(Expr::If(Box::new(parts)));
    }
    let function = Function::named(name).ok_or_else(|| format!("unknown function `{name}`"))?;
    if !function.takes.contains(&arguments.len()) {
        return Err(format!("`{name}` does not take {} arguments", arguments.len()));
    }
    Ok(Expr::Call(function, arguments))
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    /// The limit on length is one on nesting too.
    fn new(source: &'a str) -> Result<Self, String> {
        if source.len() > MAX_LENGTH {
            return Err(format!("an expression may have at most {MAX_LENGTH} characters"));
        }
        Ok(Self { rest: source })
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token) {
            Ok(())
        } else {
            Err(format!("expected `{token}` before `{}`", self.rest))
        }
    }

    fn word(&mut self) -> &'a str {
        let rest = self.rest.trim_start();
        let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len());
        self.rest = &rest[end..];
        &rest[..end]
    }

    fn or(&mut self) -> Parsed {
        let left = self.and()?;
        Ok(if self.eat("or ") { Expr::Or(Box::new(left), Box::new(self.or()?)) } else { left })
    }

    fn and(&mut self) -> Parsed {
        let left = self.comparison()?;
        Ok(if self.eat("and ") { Expr::And(Box::new(left), Box::new(self.and()?)) } else { left })
    }

    fn comparison(&mut self) -> Parsed {
        if self.eat("not ") {
            return call("not", vec![self.comparison()?]);
        }
        let left = self.sum()?;
        match ["==", "!=", "<=", ">", "in "].into_iter().find(|operator| self.eat(operator)) {
            Some(operator) => call(operator.trim_end(), vec![left, self.sum()?]),
            None => Ok(left),
        }
    }

    fn sum(&mut self) -> Parsed {
        let left = self.product()?;
        if self.eat("+") { call("+", vec![left, self.sum()?]) } else { Ok(left) }
    }

    fn product(&mut self) -> Parsed {
        let left = self.postfix()?;
        if self.eat("*") { call("*", vec![left, self.product()?]) } else { Ok(left) }
    }

    fn postfix(&mut self) -> Parsed {
        let mut expr = self.atom()?;
        loop {
            expr = if self.eat(".") {
                Expr::Field(Box::new(expr), self.word().into())
            } else if self.eat("#") {
                Expr::Attribute(Box::new(expr), self.word().into())
            } else if self.eat("[") {
                let index = self.or()?;
                self.expect("]")?;
                Expr::Index(Box::new(expr), Box::new(index))
            } else {
                return Ok(expr);
            };
        }
    }

    fn atom(&mut self) -> Parsed {
        if self.eat("'") {
            let (text, rest) = self.rest.split_once('\'').ok_or("a quote is not closed")?;
            self.rest = rest;
            return Ok(Expr::Literal(text.into()));
        }
        if self.eat("[") {
            return self.arguments("]").map(Expr::List).map(folded);
        }
        if self.eat("(") {
            let inner = self.or()?;
            return self.expect(")").map(|()| inner);
        }
        match self.word() {
            "" => Err(format!("expected a value before `{}`", self.rest)),
            "null" => Ok(Expr::Literal(Value::Null)),
            word @ ("true" | "false") => Ok(Expr::Literal(Value::Bool(word == "true"))),
            name if self.eat("(") => call(name, self.arguments(")")?),
            word => {
                Ok(Value::number(word).map_or_else(|| Expr::Variable(word.into()), Expr::Literal))
            }
        }
    }

    fn arguments(&mut self, close: &str) -> Result<Vec<Expr>, String> {
        let mut arguments = Vec::new();
        while !self.eat(close) {
            if !arguments.is_empty() {
                self.expect(",")?;
            }
            arguments.push(self.or()?);
        }
        Ok(arguments)
    }
}
