//! The variables of one Kustomization, as far as the repository tells them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use heddle_source::{Diagnostic, Location};
use heddle_yaml::Node;

use super::expression::Lookup;
use super::marks::Derivation;
use crate::cluster::{Held, Index};
use crate::object::{Object, ObjectId, flag};
use crate::secrecy::has_secret_name;
use crate::words::listed;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Content {
    Text(Arc<str>),
    Ciphertext(Arc<str>),
    /// It comes, if at all, from the sources named here, which are not in the repository.
    InCluster(Arc<str>),
    /// It is known only once another stack is applied.
    Pending,
}

pub struct Variable {
    pub name: String,
    pub content: Content,
    pub secret: bool,
    pub location: Location,
    /// Set if the value was itself substituted.
    pub derivation: Option<Arc<Derivation>>,
}

impl Content {
    pub fn text(value: &str) -> Self {
        Self::Text(value.replace('\n', "").into())
    }
}

impl Variable {
    fn new(name: &str, content: Content, entry: &Node, holder: &Object) -> Arc<Self> {
        // What cannot be decrypted stays `${NAME}`, which gives nothing away.
        let secret = !matches!(content, Content::Ciphertext(_))
            && (holder.is_secret() || holder.marks.is_secret(entry));
        let derivation = holder.marks.of(entry).filter(|mark| !mark.template.is_empty()).cloned();
        Self::with(name, content, secret, entry.location.clone(), derivation)
    }

    /// One that no manifest sets.
    pub fn outside(name: &str, content: Content, secret: bool, location: Location) -> Arc<Self> {
        Self::with(name, content, secret, location, None)
    }

    fn with(
        name: &str,
        content: Content,
        secret: bool,
        location: Location,
        derivation: Option<Arc<Derivation>>,
    ) -> Arc<Self> {
        let secret =
            secret || matches!(&content, Content::Text(text) if has_secret_name(name, None, text));
        Arc::new(Self { name: name.to_owned(), content, secret, location, derivation })
    }

    pub fn unread(&self) -> BTreeSet<(String, Content)> {
        match (&self.content, &self.derivation) {
            (Content::Text(_), Some(derivation)) => derivation.unread.clone(),
            (Content::Text(_), None) => BTreeSet::new(),
            (content, _) => [(self.name.clone(), content.clone())].into(),
        }
    }

    pub fn same_value(&self, other: &Self) -> bool {
        self.content == other.content && self.unread() == other.unread()
    }
}

impl PartialEq for Variable {
    fn eq(&self, other: &Self) -> bool {
        self.same_value(other) && self.secret == other.secret && self.location == other.location
    }
}

#[derive(Default, PartialEq)]
pub struct Variables {
    known: BTreeMap<String, Arc<Variable>>,
    /// The entries of `substituteFrom` that the repository does not hold.
    pub absent: Vec<(ObjectId, Location)>,
    /// The names that no absent source can override.
    settled: BTreeSet<String>,
    /// A source of which not even the keys are known until its writer is applied.
    open: Option<Location>,
}

impl Variables {
    /// Also returns the sources that were found. `given` stands in for what cannot be read.
    pub fn resolve(
        definition: &Object,
        index: &Index,
        given: &[Arc<Variable>],
    ) -> (Self, Vec<Held>) {
        let (mut variables, mut sources) = (Self::default(), Vec::new());
        for reference in definition.spec_items(&["postBuild", "substituteFrom"]) {
            let namespace = definition.id.namespace.clone();
            let id = ObjectId { namespace, ..definition.id.referent("", reference) };
            match index.get(&id).or_else(|| index.get(&sealed(&id)?)) {
                Some(held) => {
                    variables.read(&held.object);
                    sources.push(held.clone());
                }
                None => {
                    variables.settled.clear();
                    variables.absent.push((id, reference.location.clone()));
                }
            }
        }
        for variable in given {
            if variables.lacks(&variable.name) {
                variables.settle(variable.clone());
            }
        }
        for (name, entry) in
            definition.spec(&["postBuild", "substitute"]).iter().flat_map(|map| map.entries())
        {
            variables.settle(Variable::new(
                name,
                Content::text(entry.text().unwrap_or_default()),
                entry,
                definition,
            ));
        }
        if !variables.is_empty() {
            // What the parent could not substitute is still written `${NAME}` in the patches.
            let unread = definition.marks.variables();
            for variable in unread.filter(|found| !matches!(found.content, Content::Text(_))) {
                variables.known.entry(variable.name.clone()).or_insert_with(|| variable.clone());
            }
        }
        (variables, sources)
    }

    /// Whether the cluster may have a value for this name that the repository does not tell.
    pub fn lacks(&self, name: &str) -> bool {
        matches!(self.known.get(name).map(|known| &known.content), Some(Content::Ciphertext(_)))
            || !self.absent.is_empty() && !self.settled.contains(name)
    }

    fn read(&mut self, source: &Object) {
        if source.pending.is_open {
            // It may override any of them.
            self.known.clear();
            self.open = Some(source.node.location.clone());
        }
        for (name, entry) in source.data() {
            let content = match source.readable(entry) {
                _ if source.pending.has(name) => Content::Pending,
                Some(value) => Content::text(&value),
                None => ciphertext(entry),
            };
            self.settle(Variable::new(name, content, entry, source));
        }
        for (name, entry) in source.spec(&["encryptedData"]).iter().flat_map(|map| map.entries()) {
            self.settle(Variable::new(name, ciphertext(entry), entry, source));
        }
    }

    fn settle(&mut self, variable: Arc<Variable>) {
        self.settled.insert(variable.name.clone());
        self.known.insert(variable.name.clone(), variable);
    }

    pub fn is_empty(&self) -> bool {
        self.known.is_empty() && self.absent.is_empty() && self.open.is_none()
    }

    pub fn same_values(&self, other: &Self) -> bool {
        self.names().eq(other.names())
            && self.known.values().zip(other.known.values()).all(|(a, b)| a.same_value(b))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.known.keys().map(String::as_str)
    }

    pub fn lookup(&self, name: &str) -> Lookup<'_> {
        match self.known.get(name).map(|variable| &variable.content) {
            Some(Content::Text(value)) => Lookup::Set(value),
            Some(Content::Ciphertext(_) | Content::Pending) => Lookup::Hidden,
            None if self.open.is_some() => Lookup::Hidden,
            None if self.absent.is_empty() => Lookup::Unset,
            _ => Lookup::Uncertain,
        }
    }

    pub fn get(&self, name: &str) -> Option<Arc<Variable>> {
        self.known.get(name).cloned().or_else(|| {
            let (content, at) = match &self.open {
                Some(at) => (Content::Pending, at),
                None => (Content::InCluster(self.absent_names().into()), &self.absent.last()?.1),
            };
            Some(Variable::outside(name, content, false, at.clone()))
        })
    }

    fn absent_names(&self) -> String {
        listed(self.absent.iter().map(|(id, _)| format!("{} {}", id.kind, id.name)))
    }

    /// Flux refuses a name that is not an identifier, used or not.
    pub fn problems(&self) -> Vec<Diagnostic> {
        let is_identifier = |name: &str| {
            name.starts_with(|first: char| !first.is_ascii_digit())
                && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        };
        (self.known.values().filter(|variable| !is_identifier(&variable.name)))
            .map(|variable| {
                Diagnostic::error(format!("`{}` is not a valid variable name", variable.name))
                    .at(variable.location.clone())
                    .help("Use letters, digits and underscores, and do not start with a digit.")
            })
            .collect()
    }

    /// Says which of the variables that `objects` use are known only in the cluster.
    pub fn notes(&self, objects: &[Arc<Object>]) -> Vec<String> {
        let (mut open, mut encrypted) = (BTreeSet::new(), BTreeSet::new());
        for variable in objects.iter().flat_map(|object| object.marks.variables()) {
            if !self.absent.is_empty() && !self.settled.contains(&variable.name) {
                open.insert(variable.name.clone());
            } else if matches!(variable.content, Content::Ciphertext(_)) {
                encrypted.insert(variable.name.clone());
            }
        }
        let mut notes = Vec::new();
        if !open.is_empty() {
            let verb = if self.absent.len() == 1 { "is" } else { "are" };
            notes.push(format!(
                "{} {verb} not in the repository, so the cluster may set or override {}.",
                self.absent_names(),
                listed(open)
            ));
        }
        if !encrypted.is_empty() {
            notes.push(format!("Only the cluster can decrypt {}.", listed(encrypted)));
        }
        notes
    }

    /// The sources that must exist for Flux to substitute at all.
    pub fn is_required(definition: &Object, id: &ObjectId) -> bool {
        definition.spec_items(&["postBuild", "substituteFrom"]).iter().any(|reference| {
            definition.id.referent("", reference) == *id && !flag(reference, "optional")
        })
    }
}

fn ciphertext(entry: &Node) -> Content {
    Content::Ciphertext(entry.text().unwrap_or_default().into())
}

/// The SealedSecret that would make this Secret.
fn sealed(id: &ObjectId) -> Option<ObjectId> {
    let sealed = ObjectId::new("bitnami.com", "SealedSecret", &id.namespace, &id.name);
    (id.kind == "Secret").then_some(sealed)
}
