use std::collections::BTreeSet;

use heddle_source::Location;
use heddle_yaml::{Entry, Node, Scalar, Style};

use crate::resource::Resource;
use crate::shape::Settings;

/// What [`Object::masked`] shows in place of a secret.
pub const MASK: &str = "(secret)";
/// What shows in place of a hash suffix, if a secret could be guessed from it.
pub const HASH_MASK: &str = "(hash)";

/// A rendered object. Each of its nodes stands at the line that set it last.
#[derive(Clone, Debug)]
pub struct Object {
    /// To be read in [`heddle_yaml::Dialect::Resource`].
    pub node: Node,
    /// The name before the hash suffix, if a generator added one.
    pub unhashed_name: Option<String>,
    /// The `resources` and `components` entries that brought it in, innermost first.
    pub listed_at: Vec<Location>,
    pub removals: Vec<Removal>,
    trail: Trail,
}

/// A field, or an item of a list, that a patch removed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Removal {
    /// The keys that lead to the field or list, without positions in lists.
    pub keys: Vec<String>,
    pub by: Location,
}

/// What is known of an object's values beyond their own locations.
#[derive(Clone, Debug, Default)]
pub struct Trail {
    /// A value that stands at the first location was also shaped by the second.
    causes: BTreeSet<(Location, Location)>,
    /// Where the values stand that were copied out of a Secret.
    secrets: BTreeSet<Location>,
    pub removals: Vec<Removal>,
}

impl Trail {
    pub fn add_cause(&mut self, value: &Location, cause: &Location) {
        if value != cause {
            self.causes.insert((value.clone(), cause.clone()));
        }
    }

    /// Notes that the value at `value` keeps part of the one that stood at `earlier`.
    pub fn inherit(&mut self, value: &Location, earlier: &Location) {
        self.causes(earlier).iter().for_each(|cause| self.add_cause(value, cause));
    }

    pub fn add_secret(&mut self, value: &Node) {
        self.secrets.insert(value.location.clone());
        let values = value.entries().map(|(_, value)| value);
        value.items().iter().chain(values).for_each(|inner| self.add_secret(inner));
    }

    pub fn causes(&self, value: &Location) -> Vec<Location> {
        let edges = self.causes.range((value.clone(), Location::new("", 0))..);
        let causes = edges.take_while(|(from, _)| from == value).map(|(_, cause)| cause);
        [value].into_iter().chain(causes).cloned().collect()
    }

    /// Whether `value`, or any part of it, was copied out of a Secret.
    pub fn is_secret(&self, value: &Node) -> bool {
        let mut inner = value.items().iter().chain(value.entries().map(|(_, value)| value));
        match value.as_scalar() {
            _ if self.secrets.is_empty() => false,
            Some(_) => self.causes(&value.location).iter().any(|at| self.secrets.contains(at)),
            None => inner.any(|inner| self.is_secret(inner)),
        }
    }
}

impl Object {
    pub fn new(node: Node) -> Self {
        Resource::new(node).into()
    }

    /// The lines that made `field`, a node of this object, what it is; its own comes first.
    pub fn causes(&self, field: &Node) -> Vec<Location> {
        self.trail.causes(&field.location)
    }

    /// Whether a replacement or var copied any part of `field` out of a Secret.
    pub fn is_secret(&self, field: &Node) -> bool {
        self.trail.is_secret(field)
    }

    /// The suffix that a generator gave its name.
    pub fn hash(&self) -> Option<&str> {
        let name = self.node.text_at(&["metadata", "name"])?;
        name.strip_prefix(self.unhashed_name.as_ref()?)?.strip_prefix('-')
    }

    /// The object with [`MASK`] for the values of Secrets (also of those that it embeds or
    /// patches), for what was copied out of them, and for SOPS ciphertext.
    pub fn masked(&self) -> Node {
        let mut node = self.node.clone();
        self.mask(&mut node);
        node
    }

    fn mask(&self, node: &mut Node) {
        if let Some(text) = node.text() {
            if holds_secret(text) || self.trail.is_secret(node) {
                hide(node);
            }
            return;
        }
        // Most parts hide nothing, and stay shared.
        if !self.may_hide(node) {
            return;
        }
        let data = (node.str("kind") == "Secret").then(|| node.get_mut("data")).flatten();
        for entry in data.and_then(Node::as_mapping_mut).into_iter().flatten() {
            if is_stray_line(entry) {
                entry.key = Scalar::new(MASK, Style::Text);
            }
        }
        for keys in secret_fields(node) {
            node.at_mut(keys).into_iter().for_each(hide);
        }
        node.as_sequence_mut().into_iter().flatten().for_each(|item| self.mask(item));
        node.as_mapping_mut().into_iter().flatten().for_each(|entry| self.mask(&mut entry.value));
    }

    fn may_hide(&self, node: &Node) -> bool {
        match node.as_scalar() {
            Some(scalar) => holds_secret(&scalar.text) || self.trail.is_secret(node),
            None => {
                let mut inner = node.items().iter().chain(node.entries().map(|(_, value)| value));
                !secret_fields(node).is_empty() || inner.any(|inner| self.may_hide(inner))
            }
        }
    }
}

/// Each object [masked](Object::masked), and with [`HASH_MASK`] for every hash of a secret.
pub fn masked(objects: &[Object]) -> Vec<Node> {
    let mut nodes: Vec<_> = objects.iter().map(Object::masked).collect();
    let hashes: Vec<_> = secret_hashes(objects).collect();
    for node in nodes.iter_mut().filter(|_| !hashes.is_empty()) {
        node.walk_mut(&mut |part| {
            if let Some(text) = part.text().filter(|it| hashes.iter().any(|hash| it.contains(hash)))
            {
                *part = Node::string(without_hashes(text, &hashes), part.location.clone());
            }
        });
    }
    nodes
}

pub fn secret_hashes(objects: &[Object]) -> impl Iterator<Item = &str> {
    objects.iter().filter_map(|object| object.hash().filter(|_| object.may_hide(&object.node)))
}

pub fn without_hashes(text: &str, hashes: &[&str]) -> String {
    hashes.iter().fold(text.to_owned(), |text, hash| text.replace(hash, HASH_MASK))
}

/// An env file makes a key of each further line of a value, such as a private key. This tells such
/// an entry of a Secret's `data`: it holds no more than base64's padding, and its key is no name.
pub fn is_stray_line(Entry { key, value }: &Entry) -> bool {
    const LONGEST_WITH_DIGITS: usize = 15;
    let is_word = |word: &str| {
        let is_short = word.len() <= LONGEST_WITH_DIGITS;
        word.bytes().all(|byte| byte.is_ascii_alphabetic() || is_short && byte.is_ascii_digit())
    };
    matches!(value.text(), Some("" | "PQ==")) && !key.text.split(['-', '_', '.']).all(is_word)
}

/// Whether this is a patch and its target, and may set the values of a Secret.
fn patches_secret(node: &Node) -> bool {
    let Some(target) = node.get("target") else { return false };
    let patch = node.str("patch");
    patch.contains("/stringData")
        || match target.text_at(&["kind"]) {
            Some(kind) => {
                kind.split('|').any(|kind| kind.trim_matches(['(', ')', '^', '$']) == "Secret")
            }
            None => patch.contains("/data"),
        }
}

fn secret_fields(node: &Node) -> &'static [&'static [&'static str]] {
    if node.str("kind") == "Secret" {
        &[&["data"], &["stringData"], &["sops"]]
    } else if patches_secret(node) {
        &[&["patch"]]
    } else if node.at(&["sops", "mac"]).is_some() {
        &[&["sops"]]
    } else {
        &[]
    }
}

/// Whether text is SOPS ciphertext, or spells out a Secret with values in YAML or JSON.
fn holds_secret(text: &str) -> bool {
    let follows = |before: &str, key: &str| {
        before
            .trim_end_matches([' ', '"', '\''])
            .strip_suffix(':')
            .is_some_and(|before| before.trim_end_matches([' ', '"', '\'']).ends_with(key))
    };
    let is_kind = |(start, word): (usize, &str)| {
        follows(&text[..start], "kind")
            && !text[start + word.len()..].starts_with(char::is_alphanumeric)
    };
    let has_values = || {
        ["data:", "data\"", "stringData"]
            .iter()
            .any(|key| text.match_indices(key).any(|(start, _)| !text[..start].ends_with("meta")))
    };
    text.contains("ENC[AES256_GCM,")
        || text.contains("Secret") && text.match_indices("Secret").any(is_kind) && has_values()
}

fn hide(node: &mut Node) {
    node.walk_mut(&mut |node| {
        if node.text().is_some() {
            *node = Node::string(MASK, node.location.clone());
        }
    });
}

impl From<Resource> for Object {
    fn from(resource: Resource) -> Self {
        let Resource { node, unhashed_name, listed_at, editor, .. } = resource;
        let mut trail = editor.trail;
        Self {
            node,
            unhashed_name,
            listed_at,
            removals: std::mem::take(&mut trail.removals),
            trail,
        }
    }
}
