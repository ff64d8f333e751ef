//! Which variables went into which values.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use heddle_source::Location;
use heddle_yaml::Node;

use super::variables::{Content, Variable};
use crate::object::leaves;

/// How one value came about.
#[derive(Clone, Default)]
pub struct Derivation {
    /// The text before substitution.
    pub template: Arc<str>,
    pub variables: Vec<Arc<Variable>>,
    /// What its expressions gave.
    pub results: Vec<String>,
    pub secret: bool,
    /// The variables behind it, at any remove, that cannot be read. If these differ, so may the
    /// value in the cluster, although its text here is the same.
    pub unread: BTreeSet<(String, Content)>,
}

impl Derivation {
    pub fn new(template: Arc<str>, variables: Vec<Arc<Variable>>, results: Vec<String>) -> Self {
        let secret = variables.iter().any(|variable| variable.secret);
        let unread = variables.iter().flat_map(|variable| variable.unread()).collect();
        Self { template, variables, results, secret, unread }
    }

    /// It is secret as a whole, rather than through variables that can be traced within it.
    pub fn is_opaque(&self) -> bool {
        self.secret && self.variables.is_empty()
    }

    /// The lines that make the value at `location` differ from what it was `before`.
    pub fn blame(&self, before: Option<&Self>, location: &Location) -> Vec<Location> {
        let mut causes = Vec::new();
        let earlier = before.map_or(&[][..], |before| &before.variables);
        let named = |among: &[Arc<Variable>], name: &str| {
            among.iter().find(|variable| variable.name == name).cloned()
        };
        for variable in &self.variables {
            let old = named(earlier, &variable.name);
            if old.as_ref().is_some_and(|old| old.same_value(variable)) {
                continue;
            }
            match &variable.derivation {
                Some(derivation) => causes.extend(derivation.blame(
                    old.as_ref().and_then(|old| old.derivation.as_deref()),
                    &variable.location,
                )),
                None => causes.push(variable.location.clone()),
            }
        }
        let same_template = before.is_some_and(|before| before.template == self.template);
        if same_template {
            let dropped = earlier.iter().filter(|old| named(&self.variables, &old.name).is_none());
            causes.extend(dropped.map(|old| old.location.clone()));
        }
        if !same_template || causes.is_empty() {
            causes.insert(0, location.clone());
        }
        causes
    }
}

/// The derived values of one object. A value is known by its place and text, which stay with it
/// when it is copied.
#[derive(Clone, Default)]
pub struct Marks(HashMap<(Location, Arc<str>), Arc<Derivation>>);

impl Marks {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn of(&self, node: &Node) -> Option<&Arc<Derivation>> {
        self.of_text(&node.location, &node.as_scalar()?.text)
    }

    /// A key is marked at the location of its value.
    pub fn of_text(&self, location: &Location, text: &Arc<str>) -> Option<&Arc<Derivation>> {
        if self.is_empty() { None } else { self.0.get(&(location.clone(), text.clone())) }
    }

    pub fn is_secret(&self, node: &Node) -> bool {
        self.of(node).is_some_and(|derivation| derivation.secret)
    }

    /// Whether part of `node` is known only once another stack is applied.
    pub fn is_pending(&self, node: &Node) -> bool {
        let marks = leaves(node).into_iter().filter_map(|leaf| self.of(leaf));
        marks.flat_map(|mark| &mark.unread).any(|(_, content)| *content == Content::Pending)
    }

    pub fn set_text(&mut self, location: &Location, text: &Arc<str>, mark: &Arc<Derivation>) {
        self.0.insert((location.clone(), text.clone()), mark.clone());
    }

    /// Marks every scalar of `node`.
    pub fn set(&mut self, node: &Node, mark: &Arc<Derivation>) {
        for leaf in leaves(node) {
            if let Some(scalar) = leaf.as_scalar() {
                self.set_text(&leaf.location, &scalar.text, mark);
            }
        }
    }

    pub fn hide(&mut self, node: &Node) {
        for leaf in leaves(node) {
            let known = self.of(leaf).map(|mark| Derivation::clone(mark)).unwrap_or_default();
            self.set(leaf, &Arc::new(Derivation { secret: true, ..known }));
        }
    }

    pub fn derivations(&self) -> impl Iterator<Item = &Arc<Derivation>> {
        self.0.values()
    }

    pub fn variables(&self) -> impl Iterator<Item = &Arc<Variable>> {
        self.derivations().flat_map(|derivation| &derivation.variables)
    }

    pub fn unread(&self) -> BTreeSet<&(String, Content)> {
        self.derivations().flat_map(|derivation| &derivation.unread).collect()
    }

    /// Follows values that a parent substituted into a definition, such as into a patch that it
    /// carries, to where they landed in `node`.
    pub fn inherit(&mut self, node: &Node, definition: &Marks) {
        if definition.is_empty() {
            return;
        }
        let mut sources: Vec<_> = definition.0.iter().collect();
        sources.sort_by_key(|(key, _)| *key);
        for leaf in leaves(node) {
            let Some(text) = leaf.text() else { continue };
            let landed = sources.iter().find(|((start, source), derivation)| {
                start.file == leaf.location.file
                    && (leaf.location.line.checked_sub(start.line))
                        .is_some_and(|below| below as usize <= source.matches('\n').count() + 1)
                    && (derivation.results.iter())
                        .any(|result| !result.is_empty() && text.contains(result))
            });
            if let Some((_, derivation)) = landed
                && (derivation.secret || self.of(leaf).is_none())
            {
                self.set(leaf, derivation);
            }
        }
    }
}
