//! Reads YAML mappings strictly: a key that nothing reads is an error.

use std::str::FromStr;

use heddle_source::{Diagnostic, did_you_mean};
use heddle_yaml::Node;

use crate::{Text, Value};

pub type Read<T> = Result<T, Diagnostic>;

#[derive(Clone, Copy)]
pub struct Fields<'a> {
    pub node: &'a Node,
    what: &'a str,
}

impl<'a> Fields<'a> {
    /// `what` names the mapping in messages, such as "an edge constraint".
    pub fn new(node: &'a Node, what: &'a str, known: &[&str]) -> Read<Self> {
        for (key, value) in mapping(node, what)? {
            if !known.contains(&key) {
                return Err(unknown(&format!("key in {what}"), key, known.iter().copied())
                    .at(value.location.clone()));
            }
        }
        Ok(Self { node, what })
    }

    pub fn get(&self, key: &str) -> Option<&'a Node> {
        self.node.get(key).filter(|node| !node.is_null())
    }

    pub fn required(&self, key: &str) -> Read<&'a Node> {
        self.get(key).ok_or_else(|| error(self.node, format!("{} needs `{key}`", self.what)))
    }

    pub fn optional<T>(
        &self,
        key: &str,
        read: impl FnOnce(&'a Node) -> Read<T>,
    ) -> Read<Option<T>> {
        self.get(key).map(read).transpose()
    }

    pub fn text(&self, key: &str) -> Read<Option<Text>> {
        self.optional(key, |node| text(node).map(Text::from))
    }

    pub fn flag(&self, key: &str) -> Read<bool> {
        Ok(self.optional(key, flag)?.unwrap_or_default())
    }

    pub fn number(&self, key: &str) -> Read<Option<i64>> {
        self.optional(key, |node| {
            Value::from_scalar(node).as_int().ok_or_else(|| error(node, "expected a whole number"))
        })
    }

    pub fn list<T>(&self, key: &str, read: impl FnMut(&'a Node) -> Read<T>) -> Read<Vec<T>> {
        self.get(key).map_or(Ok(&[][..]), sequence)?.iter().map(read).collect()
    }

    pub fn texts(&self, key: &str) -> Read<Vec<Text>> {
        self.list(key, |node| text(node).map(Text::from))
    }

    pub fn table<T, C: FromIterator<(Text, T)>>(
        &self,
        key: &str,
        mut read: impl FnMut(&'a str, &'a Node) -> Read<T>,
    ) -> Read<C> {
        let entries = self.get(key).map(|node| mapping(node, key)).transpose()?;
        entries
            .into_iter()
            .flatten()
            .map(|(key, node)| Ok((key.into(), read(key, node)?)))
            .collect()
    }
}

pub fn error(node: &Node, summary: impl Into<String>) -> Diagnostic {
    Diagnostic::error(summary).at(node.location.clone())
}

/// Suggests the closest of `known`, or lists them where they are few.
pub fn unknown<'a>(what: &str, word: &str, known: impl IntoIterator<Item = &'a str>) -> Diagnostic {
    let known: Vec<_> = known.into_iter().collect();
    let lower = word.to_lowercase();
    let longer = || {
        let holds = |name: &&&str| lower.len() > 2 && name.to_lowercase().contains(&lower);
        known.iter().find(holds).map(|name| format!("Did you mean `{name}`?"))
    };
    let listed =
        || (1..=30).contains(&known.len()).then(|| format!("Use one of: {}.", known.join(", ")));
    let help = did_you_mean(word, known.iter().copied()).or_else(longer).or_else(listed);
    Diagnostic::error(format!("unknown {what}: `{word}`")).help(help.unwrap_or_default())
}

pub fn mapping<'a>(
    node: &'a Node,
    what: &str,
) -> Read<impl Iterator<Item = (&'a str, &'a Node)> + use<'a>> {
    if node.as_mapping().is_none() && !node.is_null() {
        return Err(error(node, format!("{what} must be a mapping of keys to values")));
    }
    Ok(node.entries())
}

pub fn sequence(node: &Node) -> Read<&[Node]> {
    node.as_sequence().ok_or_else(|| error(node, "expected a list"))
}

pub fn text(node: &Node) -> Read<&str> {
    node.text().ok_or_else(|| error(node, "expected text"))
}

pub fn flag(node: &Node) -> Read<bool> {
    match Value::from_scalar(node) {
        Value::Bool(value) => Ok(value),
        _ => Err(error(node, "expected true or false")),
    }
}

pub fn parse_at<T: FromStr<Err = String>>(written: &str, node: &Node) -> Read<T> {
    written
        .parse()
        .map_err(|help: String| error(node, format!("cannot read `{written}`")).help(help))
}

pub fn parsed<T: FromStr<Err = String>>(node: &Node) -> Read<T> {
    parse_at(text(node)?, node)
}

/// The value whose name `node` holds.
pub fn choice<T: Copy>(node: &Node, what: &str, choices: &[(&str, T)]) -> Read<T> {
    let word = text(node)?;
    let found = choices.iter().find(|(name, _)| *name == word).map(|(_, value)| *value);
    found.ok_or_else(|| {
        unknown(what, word, choices.iter().map(|(name, _)| *name)).at(node.location.clone())
    })
}
