use std::collections::HashMap;
use std::sync::Arc;

use heddle_source::Location;

use crate::{Dialect, Scalar, Style, Typed};

/// A value and the place that set it. A mapping's value stands at the line of its key, and an
/// alias at the line of its anchor. Clones share their contents until one is changed.
#[derive(Clone, Debug)]
pub struct Node {
    pub value: Value,
    pub location: Location,
    /// Whether this collection was written in brackets or braces.
    pub flow: bool,
}

#[derive(Clone, Debug)]
pub enum Value {
    Scalar(Scalar),
    Sequence(Arc<Vec<Node>>),
    /// In the order written. Keys are unique, unless the parser was told to keep repeats.
    Mapping(Arc<Vec<Entry>>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Scalar,
    pub value: Node,
}

impl Entry {
    pub fn new(key: impl Into<Arc<str>>, value: Node) -> Self {
        Self { key: Scalar::new(key, Style::Text), value }
    }
}

impl Node {
    pub fn scalar(scalar: Scalar, location: Location) -> Self {
        Self { value: Value::Scalar(scalar), location, flow: false }
    }

    /// A string, whatever it looks like.
    pub fn string(text: impl Into<Arc<str>>, location: Location) -> Self {
        Self::scalar(Scalar::new(text, Style::Text), location)
    }

    /// An unquoted scalar, whose text decides its type.
    pub fn plain(text: impl Into<Arc<str>>, location: Location) -> Self {
        Self::scalar(Scalar::new(text, Style::Plain), location)
    }

    pub fn null(location: Location) -> Self {
        Self::plain("null", location)
    }

    pub fn sequence(items: Vec<Node>, location: Location) -> Self {
        Self { value: Value::Sequence(Arc::new(items)), location, flow: false }
    }

    pub fn mapping(entries: Vec<Entry>, location: Location) -> Self {
        Self { value: Value::Mapping(Arc::new(entries)), location, flow: false }
    }

    pub fn as_scalar(&self) -> Option<&Scalar> {
        match &self.value {
            Value::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    pub fn as_sequence(&self) -> Option<&[Node]> {
        match &self.value {
            Value::Sequence(items) => Some(items),
            _ => None,
        }
    }

    pub fn as_mapping(&self) -> Option<&[Entry]> {
        match &self.value {
            Value::Mapping(entries) => Some(entries),
            _ => None,
        }
    }

    pub fn as_sequence_mut(&mut self) -> Option<&mut Vec<Node>> {
        match &mut self.value {
            Value::Sequence(items) => Some(Arc::make_mut(items)),
            _ => None,
        }
    }

    pub fn as_mapping_mut(&mut self) -> Option<&mut Vec<Entry>> {
        match &mut self.value {
            Value::Mapping(entries) => Some(Arc::make_mut(entries)),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        self.as_scalar().is_some_and(Scalar::is_null)
    }

    /// The text of any scalar but null, as written: `1.10` gives "1.10".
    pub fn text(&self) -> Option<&str> {
        self.as_scalar().filter(|scalar| !scalar.is_null()).map(|scalar| &*scalar.text)
    }

    pub fn typed(&self, dialect: Dialect) -> Option<Typed<'_>> {
        self.as_scalar().map(|scalar| scalar.typed(dialect))
    }

    /// The items of a sequence; none for anything else.
    pub fn items(&self) -> &[Node] {
        self.as_sequence().unwrap_or_default()
    }

    /// The keys and values of a mapping; none for anything else.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Node)> {
        self.as_mapping().unwrap_or_default().iter().map(|entry| (&*entry.key.text, &entry.value))
    }

    fn position(&self, key: &str) -> Option<usize> {
        self.as_mapping()?.iter().position(|entry| &*entry.key.text == key)
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        let index = self.position(key)?;
        Some(&mut self.as_mapping_mut()?[index].value)
    }

    /// Follows keys through nested mappings.
    pub fn at(&self, keys: &[&str]) -> Option<&Node> {
        keys.iter().try_fold(self, |node, key| node.get(key))
    }

    pub fn at_mut(&mut self, keys: &[&str]) -> Option<&mut Node> {
        keys.iter().try_fold(self, |node, key| node.get_mut(key))
    }

    pub fn text_at(&self, keys: &[&str]) -> Option<&str> {
        self.at(keys)?.text()
    }

    /// The value of `key`, added if it is absent. A node that is no mapping becomes one.
    pub fn get_or_insert(&mut self, key: &str, value: impl FnOnce() -> Node) -> &mut Node {
        let position = self.position(key);
        if self.as_mapping().is_none() {
            self.value = Value::Mapping(Arc::default());
        }
        let entries = self.as_mapping_mut().expect("it was just made a mapping");
        let index = position.unwrap_or_else(|| {
            entries.push(Entry::new(key, value()));
            entries.len() - 1
        });
        &mut entries[index].value
    }

    /// Replaces or adds a key. A node that is no mapping becomes one.
    pub fn set(&mut self, key: &str, value: Node) {
        self.set_at(&[key], value);
    }

    /// Like [`Node::set`], creating the mappings on the way at the location of `value`.
    pub fn set_at(&mut self, keys: &[&str], value: Node) {
        let empty = || Self::mapping(Vec::new(), value.location.clone());
        let slot = keys.iter().fold(self, |node, key| node.get_or_insert(key, empty));
        *slot = value;
    }

    pub fn remove(&mut self, key: &str) -> Option<Node> {
        let index = self.position(key)?;
        Some(self.as_mapping_mut()?.remove(index).value)
    }

    /// Calls `visit` on this node, then on all that it then holds.
    pub fn walk_mut(&mut self, visit: &mut dyn FnMut(&mut Node)) {
        visit(self);
        match &mut self.value {
            Value::Scalar(_) => {}
            Value::Sequence(items) => {
                Arc::make_mut(items).iter_mut().for_each(|item| item.walk_mut(visit));
            }
            Value::Mapping(entries) => {
                Arc::make_mut(entries).iter_mut().for_each(|entry| entry.value.walk_mut(visit));
            }
        }
    }

    /// The same value, with every part of it placed at `location`.
    pub fn relocated(mut self, location: &Location) -> Self {
        self.walk_mut(&mut |node| node.location = location.clone());
        self
    }

    /// The value that `dialect` reads, written so that every dialect reads it alike: strings and
    /// keys are [`Style::Text`], and other scalars have their canonical spelling.
    pub fn normalized(mut self, dialect: Dialect) -> Self {
        self.walk_mut(&mut |node| {
            node.flow = false;
            if let Value::Scalar(scalar) = &mut node.value {
                *scalar = scalar.normalized(dialect);
            }
            for entry in node.as_mapping_mut().into_iter().flatten() {
                entry.key = Scalar::new(entry.key.normalized(dialect).text, Style::Text);
            }
        });
        self
    }

    /// Whether both mean the same as resources, whatever their key order, spelling and location.
    pub fn same_value(&self, other: &Node) -> bool {
        match (&self.value, &other.value) {
            (Value::Scalar(a), Value::Scalar(b)) => {
                a == b || a.typed(Dialect::Resource) == b.typed(Dialect::Resource)
            }
            (Value::Sequence(a), Value::Sequence(b)) => {
                Arc::ptr_eq(a, b)
                    || a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.same_value(b))
            }
            (Value::Mapping(a), Value::Mapping(b)) => {
                Arc::ptr_eq(a, b) || a.len() == b.len() && same_entries(a, b)
            }
            _ => false,
        }
    }
}

fn same_entries(a: &[Entry], b: &[Entry]) -> bool {
    if a.iter().zip(b).all(|(a, b)| a.key.text == b.key.text) {
        return a.iter().zip(b).all(|(a, b)| a.value.same_value(&b.value));
    }
    let b: HashMap<_, _> = b.iter().map(|entry| (&entry.key.text, &entry.value)).collect();
    a.iter().all(|a| b.get(&a.key.text).is_some_and(|b| a.value.same_value(b)))
}
