use std::cmp::Ordering;
use std::collections::HashMap;
use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::str::FromStr;
use std::sync::Arc;

use sha2::{Digest, Sha256};

pub const MAX_NAME_LENGTH: usize = 200;

/// `provider:type:name` or `provider:type:namespace:name`. Without a name it selects a whole type.
#[derive(Clone)]
pub struct ResourceId(Arc<Parts>);

/// Solving is mostly looking ids up, so each compares as one string and is hashed once.
struct Parts {
    /// The type, the namespace and the name, joined by a character that sorts before all others.
    text: Box<str>,
    kind_end: usize,
    namespace_end: usize,
    hash: u64,
}

impl ResourceId {
    /// `kind` is the provider and the type, such as `aws:vpc`.
    pub fn new(kind: &str, namespace: &str, name: &str) -> Self {
        let text = [kind, namespace, name].join("\0").into_boxed_str();
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(&text);
        let (kind_end, namespace_end) = (kind.len(), kind.len() + 1 + namespace.len());
        Self(Arc::new(Parts { text, kind_end, namespace_end, hash }))
    }

    pub fn kind(&self) -> &str {
        &self.0.text[..self.0.kind_end]
    }

    pub fn provider(&self) -> &str {
        self.kind().split_once(':').map_or("", |(provider, _)| provider)
    }

    /// The type without its provider.
    pub fn short_kind(&self) -> &str {
        self.kind().split_once(':').map_or("", |(_, kind)| kind)
    }

    pub fn namespace(&self) -> &str {
        &self.0.text[self.0.kind_end + 1..self.0.namespace_end]
    }

    pub fn name(&self) -> &str {
        &self.0.text[self.0.namespace_end + 1..]
    }

    pub fn is_selector(&self) -> bool {
        self.name().is_empty()
    }

    pub fn named(&self, name: &str) -> Self {
        Self::new(self.kind(), self.namespace(), name)
    }

    pub fn within(&self, namespace: &str) -> Self {
        if namespace.is_empty() && self.namespace().is_empty() {
            return self.clone();
        }
        Self::new(self.kind(), namespace, self.name())
    }

    /// Whether `other` is this resource, or of the type that this selects.
    pub fn selects(&self, other: &Self) -> bool {
        let either_lacks_one = self.namespace().is_empty() || other.namespace().is_empty();
        self.kind() == other.kind()
            && (self.is_selector() || self.name() == other.name())
            && (either_lacks_one || self.namespace() == other.namespace())
    }
}

impl PartialEq for ResourceId {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0.hash == other.0.hash && self.0.text == other.0.text
    }
}

impl Eq for ResourceId {}

impl PartialOrd for ResourceId {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for ResourceId {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.text.cmp(&other.0.text)
    }
}

impl Hash for ResourceId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

pub fn fits_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_./-[]".contains(character)
}

impl FromStr for ResourceId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (provider, kind, namespace, name) = match text.splitn(4, ':').collect::<Vec<_>>()[..] {
            [provider, kind] => (provider, kind, "", ""),
            [provider, kind, name] => (provider, kind, "", name),
            [provider, kind, namespace, name] => (provider, kind, namespace, name),
            _ => return Err("An id has the form `provider:type:name`.".into()),
        };
        let is_word = |part: &str| {
            !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        if !is_word(provider) || !is_word(kind) {
            return Err("An id has the form `provider:type:name`.".into());
        }
        if !namespace.chars().all(fits_name) || !name.chars().all(|c| fits_name(c) || c == ':') {
            return Err("A name may hold only letters, digits and `_ . / - [ ]`.".into());
        }
        if name.len().max(namespace.len()) > MAX_NAME_LENGTH {
            return Err(format!("A name may have at most {MAX_NAME_LENGTH} characters."));
        }
        Ok(Self::new(&text[..provider.len() + 1 + kind.len()], namespace, name))
    }
}

impl fmt::Display for ResourceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind())?;
        if !self.namespace().is_empty() || self.name().contains(':') {
            write!(f, ":{}", self.namespace())?;
        }
        if self.is_selector() { Ok(()) } else { write!(f, ":{}", self.name()) }
    }
}

impl fmt::Debug for ResourceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Eight hex digits that tell shortened names apart.
pub fn short_digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..4])
}

/// Finds ids as people write them: the namespace may be left out where that leaves one match.
#[derive(Clone, Debug)]
pub(crate) struct IdMap<T> {
    values: HashMap<ResourceId, T>,
    namespaced: HashMap<ResourceId, Vec<ResourceId>>,
}

impl<T> Default for IdMap<T> {
    fn default() -> Self {
        Self { values: HashMap::new(), namespaced: HashMap::new() }
    }
}

impl<T> IdMap<T> {
    pub fn insert(&mut self, id: ResourceId, value: T) {
        if self.values.insert(id.clone(), value).is_none() && !id.namespace().is_empty() {
            self.namespaced.entry(id.within("")).or_default().push(id);
        }
    }

    pub fn remove(&mut self, id: &ResourceId) -> Option<T> {
        if let Some(ids) = self.namespaced.get_mut(&id.within("")) {
            ids.retain(|other| other != id);
        }
        self.values.remove(id)
    }

    pub fn exact(&self, id: &ResourceId) -> Option<&T> {
        self.values.get(id)
    }

    pub fn find(&self, id: &ResourceId) -> Option<(&ResourceId, &T)> {
        self.values.get_key_value(id).or_else(|| {
            if !id.namespace().is_empty() {
                return self.values.get_key_value(&id.within(""));
            }
            match &self.namespaced.get(id)?[..] {
                [only] => self.values.get_key_value(only),
                _ => None,
            }
        })
    }

    pub fn get(&self, id: &ResourceId) -> Option<&T> {
        self.find(id).map(|(_, value)| value)
    }

    /// Sorted by id.
    pub fn entries(&self) -> Vec<(&ResourceId, &T)> {
        let mut entries: Vec<_> = self.values.iter().collect();
        entries.sort_by_key(|(id, _)| *id);
        entries
    }
}

impl<T> FromIterator<(ResourceId, T)> for IdMap<T> {
    fn from_iter<I: IntoIterator<Item = (ResourceId, T)>>(entries: I) -> Self {
        let mut map = Self::default();
        entries.into_iter().for_each(|(id, value)| map.insert(id, value));
        map
    }
}
