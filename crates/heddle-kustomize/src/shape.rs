//! Checking settings against the fields that they may have, and reading them afterwards.

use heddle_source::{Diagnostic, did_you_mean};
use heddle_yaml::{Dialect, Entry, Node, Style, Typed};

use crate::{Failure, Result};

pub type Fields = &'static [(&'static str, Shape)];

pub enum Shape {
    Any,
    Text,
    Flag,
    Number,
    List(&'static Shape),
    /// Any keys, with text values.
    Texts,
    /// The fields of all these groups, in any letter case.
    Record(&'static [Fields]),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Strict,
    /// Unknown fields are dropped, and numbers and booleans pass as text.
    Lenient,
}

impl Shape {
    /// `node`, read as YAML 1.1, with field names in their usual case and null fields removed.
    pub fn read(&self, node: &Node, mode: Mode) -> Result<Node> {
        let mut problems = Vec::new();
        let node = self.conform(node, "the file", mode, &mut problems);
        if problems.is_empty() { Ok(node) } else { Err(Failure::Invalid(problems)) }
    }

    /// What does not fit is reported and kept as it is.
    pub fn conform(
        &self,
        node: &Node,
        name: &str,
        mode: Mode,
        problems: &mut Vec<Diagnostic>,
    ) -> Node {
        let here = || node.location.clone();
        let expected = match (self, node.typed(Dialect::Yaml11)) {
            (Self::Any, _) => return node.clone(),
            (Self::Text, Some(Typed::Null)) => return Node::string("", here()),
            (_, Some(Typed::Null)) => return Node::mapping(Vec::new(), here()),
            (Self::Text, Some(Typed::String(text))) => {
                let is_plain = node.as_scalar().is_some_and(|scalar| scalar.style == Style::Plain);
                return if is_plain { Node::string(text, here()) } else { node.clone() };
            }
            (Self::Text, Some(other)) if mode == Mode::Lenient => {
                return Node::string(other.to_string(), here());
            }
            (Self::Flag, Some(value @ Typed::Bool(_)))
            | (Self::Number, Some(value @ Typed::Int(_))) => {
                return Node::plain(value.to_string(), here());
            }
            (Self::List(shape), None) if node.as_sequence().is_some() => {
                let name = format!("an item of {name}");
                let items =
                    node.items().iter().map(|item| shape.conform(item, &name, mode, problems));
                return Node::sequence(items.collect(), here());
            }
            (Self::Texts, None) if node.as_mapping().is_some() => {
                let entries = node.as_mapping().unwrap_or_default().iter().map(|entry| {
                    let key = entry.key.typed(Dialect::Yaml11).to_string();
                    let value =
                        Self::Text.conform(&entry.value, &format!("`{key}`"), mode, problems);
                    Entry::new(key, value)
                });
                return Node::mapping(entries.collect(), here());
            }
            (Self::Record(groups), None) if node.as_mapping().is_some() => {
                return record(groups, node, mode, problems);
            }
            (Self::Text, _) => "text",
            (Self::Flag, _) => "true or false",
            (Self::Number, _) => "a whole number",
            (Self::List(_), _) => "a list",
            (Self::Texts | Self::Record(_), _) => "a mapping",
        };
        let help = if expected == "text" { "Put it in quotes." } else { "" };
        problems
            .push(Diagnostic::error(format!("{name} must be {expected}")).at(here()).help(help));
        node.clone()
    }
}

fn record(groups: &[Fields], node: &Node, mode: Mode, problems: &mut Vec<Diagnostic>) -> Node {
    let fields = || groups.iter().copied().flatten();
    let mut record = Node::mapping(Vec::new(), node.location.clone());
    for (key, value) in node.entries() {
        match fields().find(|(name, _)| name.eq_ignore_ascii_case(key)) {
            Some(_) if value.is_null() => {}
            Some((name, shape)) => {
                record.set(name, shape.conform(value, &format!("`{name}`"), mode, problems));
            }
            None if mode == Mode::Lenient => {}
            None => {
                let help = did_you_mean(key, fields().map(|(name, _)| *name));
                problems.push(
                    Diagnostic::error(format!("unknown field `{key}`"))
                        .at(value.location.clone())
                        .help(
                            help.unwrap_or_else(|| "Remove it, or check its indentation.".into()),
                        ),
                );
            }
        }
    }
    record
}

/// Reads fields, taking an absent one as empty.
pub trait Settings {
    fn str(&self, key: &str) -> &str;
    fn list(&self, key: &str) -> &[Node];
    fn flag(&self, key: &str) -> bool;
    fn number(&self, key: &str) -> i64;
    /// A field that is neither absent nor empty.
    fn given(&self, key: &str) -> Option<&Node>;
    /// The text of a scalar as written, even if it means null.
    fn raw(&self) -> &str;
}

impl Settings for Node {
    fn str(&self, key: &str) -> &str {
        self.get(key).map_or("", Self::raw)
    }

    fn list(&self, key: &str) -> &[Node] {
        self.get(key).map_or(&[], Self::items)
    }

    fn flag(&self, key: &str) -> bool {
        self.str(key) == "true"
    }

    fn number(&self, key: &str) -> i64 {
        self.str(key).parse().unwrap_or_default()
    }

    fn given(&self, key: &str) -> Option<&Node> {
        self.get(key).filter(|value| {
            !value.raw().is_empty() || !value.items().is_empty() || value.entries().next().is_some()
        })
    }

    fn raw(&self) -> &str {
        self.as_scalar().map_or("", |scalar| &scalar.text)
    }
}
