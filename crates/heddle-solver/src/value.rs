use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use heddle_source::Diagnostic;
use heddle_yaml::{Dialect, Node, Typed};
use serde_json::Value as Json;

use crate::{ResourceId, Segment};

pub type Text = Arc<str>;
pub type Map = BTreeMap<Text, Value>;

/// The value of a property. Clones share their contents.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    /// A number with a fraction, as it was written.
    Decimal(Text),
    /// Always literal, whatever it looks like.
    Text(Text),
    Id(ResourceId),
    /// `id#Attribute`: known once the resource is deployed.
    Ref(ResourceId, Text),
    /// What generated code computes, such as [`Value::concat`] or [`Value::input`].
    Call(&'static str, Arc<Vec<Value>>),
    List(Arc<Vec<Value>>),
    Map(Arc<Map>),
}

pub(crate) static NULL: Value = Value::Null;
const RESERVED_VARIABLES: [&str; 8] =
    ["count", "depends_on", "for_each", "lifecycle", "locals", "providers", "source", "version"];
const PROVIDERS: [&str; 2] = ["aws:", "kubernetes:"];

impl Value {
    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::List(Arc::new(items.into_iter().collect()))
    }

    pub fn map<K: Into<Text>>(entries: impl IntoIterator<Item = (K, Self)>) -> Self {
        Self::Map(Arc::new(entries.into_iter().map(|(key, value)| (key.into(), value)).collect()))
    }

    /// A variable of the generated code, such as an output of another stack.
    pub fn input(name: &str) -> Self {
        Self::Call("input", Arc::new(vec![name.into()]))
    }

    /// A sensitive variable of the generated code.
    pub fn secret_input(name: &str) -> Self {
        Self::Call("secret_input", Arc::new(vec![name.into()]))
    }

    /// Joins text and values that are not known yet. With a null among them, it is null.
    pub fn concat(parts: impl IntoIterator<Item = Self>) -> Self {
        let (mut joined, mut literal) = (Vec::new(), String::new());
        for part in parts {
            let pieces = match &part {
                Self::Call("concat", inner) => inner,
                other => std::slice::from_ref(other),
            };
            for piece in pieces {
                match piece {
                    Self::Null => return Self::Null,
                    Self::Text(text) => literal.push_str(text),
                    Self::Ref(..) | Self::Call(..) => {
                        joined.extend((!literal.is_empty()).then(|| literal.as_str().into()));
                        literal.clear();
                        joined.push(piece.clone());
                    }
                    other => literal.push_str(&other.to_string()),
                }
            }
        }
        if joined.is_empty() {
            return literal.as_str().into();
        }
        joined.extend((!literal.is_empty()).then(|| literal.as_str().into()));
        Self::Call("concat", Arc::new(joined))
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// False for null, `false` and whatever is empty.
    pub fn is_true(&self) -> bool {
        match self {
            Self::Null | Self::Bool(false) => false,
            Self::Text(text) => !text.is_empty(),
            Self::List(items) => !items.is_empty(),
            Self::Map(entries) => !entries.is_empty(),
            _ => true,
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn as_int(&self) -> Option<i64> {
        if let Self::Int(number) = self { Some(*number) } else { None }
    }

    /// The resource that an id or a ref names.
    pub fn resource(&self) -> Option<&ResourceId> {
        if let Self::Id(id) | Self::Ref(id, _) = self { Some(id) } else { None }
    }

    /// The items of a list. Null has none, and any other value is its own only item.
    pub fn items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            Self::Null => &[],
            other => std::slice::from_ref(other),
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = (&Text, &Self)> {
        if let Self::Map(entries) = self { Some(entries.iter()) } else { None }
            .into_iter()
            .flatten()
    }

    /// Null where there is no such key.
    pub fn get(&self, key: &str) -> &Self {
        if let Self::Map(entries) = self { entries.get(key).unwrap_or(&NULL) } else { &NULL }
    }

    pub fn at(&self, path: &[Segment]) -> &Self {
        path.iter().fold(self, |value, segment| match (segment, value) {
            (Segment::Key(key), _) => value.get(key),
            (Segment::Index(index), Self::List(items)) => items.get(*index).unwrap_or(&NULL),
            _ => &NULL,
        })
    }

    /// Makes the maps on the way. `None` where a list lacks the element.
    pub(crate) fn at_mut(&mut self, path: &[Segment]) -> Option<&mut Self> {
        path.iter().try_fold(self, |value, segment| {
            if value.is_null() && matches!(segment, Segment::Key(_)) {
                *value = Self::Map(Arc::default());
            }
            match (segment, value) {
                (Segment::Key(key), Self::Map(entries)) => {
                    Some(Arc::make_mut(entries).entry(key.clone()).or_default())
                }
                (Segment::Index(index), Self::List(items)) => Arc::make_mut(items).get_mut(*index),
                _ => None,
            }
        })
    }

    /// Takes away the entry or item at `path`.
    pub(crate) fn unset(&mut self, path: &[Segment]) {
        let Some((last, above)) = path.split_last() else { return };
        match (last, self.at_mut(above)) {
            (Segment::Key(key), Some(Self::Map(entries))) => {
                drop(Arc::make_mut(entries).remove(key))
            }
            (Segment::Index(index), Some(Self::List(items))) if *index < items.len() => {
                Arc::make_mut(items).remove(*index);
            }
            _ => {}
        }
    }

    /// Calls `visit` on every id and ref inside.
    pub fn visit_references<'a>(&'a self, visit: &mut dyn FnMut(&'a ResourceId, &'a Self)) {
        match self {
            Self::Id(id) | Self::Ref(id, _) => visit(id, self),
            Self::Call(_, items) | Self::List(items) => {
                items.iter().for_each(|item| item.visit_references(visit));
            }
            Self::Map(entries) => entries.values().for_each(|item| item.visit_references(visit)),
            _ => {}
        }
    }

    pub fn references(&self) -> Vec<&ResourceId> {
        let mut found = Vec::new();
        self.visit_references(&mut |id, _| found.push(id));
        found
    }

    /// Replaces every id. One that `rename` maps to `None` goes, with the entry or list item that
    /// holds it.
    pub(crate) fn rewritten(&self, rename: &dyn Fn(&ResourceId) -> Option<ResourceId>) -> Self {
        let mut changes = false;
        self.visit_references(&mut |id, _| changes = changes || rename(id).as_ref() != Some(id));
        match self {
            _ if !changes => self.clone(),
            Self::Id(id) => rename(id).map_or(Self::Null, Self::Id),
            Self::Ref(id, name) => rename(id).map_or(Self::Null, |id| Self::Ref(id, name.clone())),
            Self::Call(name, items) if self.survives(rename) => {
                Self::Call(name, Arc::new(items.iter().map(|it| it.rewritten(rename)).collect()))
            }
            Self::List(items) => {
                // An item with lists of its own, such as a container, outlives what they hold.
                let holds_lists =
                    |item: &Self| item.entries().any(|(_, value)| value.is_list_of_maps());
                let kept = items.iter().filter(|item| holds_lists(item) || item.survives(rename));
                Self::list(kept.map(|item| item.rewritten(rename)))
            }
            Self::Map(entries) => {
                let each =
                    entries.iter().map(|(key, value)| (key.clone(), value.rewritten(rename)));
                Self::map(each.filter(|(_, value)| !value.is_null()))
            }
            _ => Self::Null,
        }
    }

    /// Whether it still says something when only the ids that `rename` keeps are left.
    fn survives(&self, rename: &dyn Fn(&ResourceId) -> Option<ResourceId>) -> bool {
        match self {
            Self::List(items) => items.is_empty() || items.iter().any(|it| it.survives(rename)),
            Self::Map(entries) => entries.values().all(|it| it.survives(rename)),
            other => other.references().into_iter().all(|id| rename(id).is_some()),
        }
    }

    fn is_list_of_maps(&self) -> bool {
        matches!(self, Self::List(items) if matches!(items.first(), Some(Self::Map(_))))
    }

    /// Reads YAML, in which `id#Attribute` is a ref, and `$concat`, `$input`, `$secret_input` and
    /// `$text` have their own meaning.
    pub fn from_yaml(node: &Node) -> Result<Self, Diagnostic> {
        if let Some(items) = node.as_sequence() {
            let items = items.iter().filter(|item| !item.is_null()).map(Self::from_yaml);
            return Ok(Self::List(Arc::new(items.collect::<Result<_, _>>()?)));
        }
        let Some(entries) = node.as_mapping() else {
            return Ok(match Self::from_scalar(node) {
                Self::Text(text) => parse_ref(&text).unwrap_or(Self::Text(text)),
                other => other,
            });
        };
        if let [only] = entries
            && let Some(value) = Self::from_special(&only.key.text, &only.value)?
        {
            return Ok(value);
        }
        let set = entries.iter().filter(|entry| !entry.value.is_null());
        let each = set.map(|entry| Ok((entry.key.text.clone(), Self::from_yaml(&entry.value)?)));
        Ok(Self::Map(Arc::new(each.collect::<Result<_, Diagnostic>>()?)))
    }

    fn from_special(key: &str, node: &Node) -> Result<Option<Self>, Diagnostic> {
        let wrong = |takes: &str| {
            Diagnostic::error(format!("`{key}` takes {takes}")).at(node.location.clone())
        };
        let name = || match node.text().filter(|name| is_identifier(name)) {
            Some(name) if RESERVED_VARIABLES.contains(&name) => {
                Err(wrong(&format!("another name than `{name}`, which Terraform reserves")))
            }
            name => name.ok_or_else(|| wrong("a name of letters, digits, `_` and `-`")),
        };
        Ok(Some(match key {
            "$text" => node.text().ok_or_else(|| wrong("text"))?.into(),
            "$input" => Self::input(name()?),
            "$secret_input" => Self::secret_input(name()?),
            "$concat" => match Self::from_yaml(node)? {
                Self::List(parts) if !parts.iter().any(Self::is_collection) => {
                    Self::concat(parts.iter().cloned())
                }
                _ => return Err(wrong("a list of text and refs")),
            },
            _ => return Ok(None),
        }))
    }

    pub fn is_collection(&self) -> bool {
        matches!(self, Self::List(_) | Self::Map(_))
    }

    /// A number that would not print as it was written, such as `0755`, stays text.
    pub(crate) fn from_scalar(node: &Node) -> Self {
        let Some(scalar) = node.as_scalar() else { return Self::Null };
        let text = &scalar.text;
        match scalar.typed(Dialect::Resource) {
            Typed::Null => Self::Null,
            Typed::Bool(value) => Self::Bool(value),
            Typed::String(_) => Self::Text(text.clone()),
            _ => Self::number(text).unwrap_or_else(|| Self::Text(text.clone())),
        }
    }

    pub(crate) fn number(text: &str) -> Option<Self> {
        let whole = |digits: &str| digits.parse::<i64>().ok().filter(|n| n.to_string() == digits);
        let Some((before, after)) = text.split_once('.') else { return whole(text).map(Self::Int) };
        let is_decimal = (before == "-0" || whole(before).is_some())
            && !after.is_empty()
            && after.bytes().all(|digit| digit.is_ascii_digit());
        is_decimal.then(|| Self::Decimal(text.into()))
    }

    /// The form that [`Value::from_yaml`] reads.
    pub fn to_json(&self) -> Json {
        match self {
            Self::Null => Json::Null,
            Self::Bool(value) => (*value).into(),
            Self::Int(number) => (*number).into(),
            Self::Decimal(text) => text.parse::<f64>().map_or(Json::Null, Json::from),
            Self::Text(text) => (**text).into(),
            Self::Id(_) | Self::Ref(..) => self.to_string().into(),
            Self::Call(..) => self.spelled_out().to_json(),
            Self::List(items) => items.iter().map(Self::to_json).collect(),
            Self::Map(entries) => {
                entries.iter().map(|(k, v)| (k.to_string(), v.to_json())).collect()
            }
        }
    }

    /// A call as the map that stands for it in YAML.
    pub(crate) fn spelled_out(&self) -> Self {
        let Self::Call(name, arguments) = self else { return self.clone() };
        let argument = match &arguments[..] {
            [only] if *name != "concat" => only.clone(),
            _ => Self::List(arguments.clone()),
        };
        Self::map([(format!("${name}"), argument)])
    }
}

pub(crate) fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}

pub(crate) fn parse_ref(text: &str) -> Option<Value> {
    if !PROVIDERS.iter().any(|provider| text.starts_with(provider)) {
        return None;
    }
    let (id, attribute) = text.split_once('#')?;
    let id = id.parse::<ResourceId>().ok().filter(|id| !id.is_selector())?;
    (!attribute.is_empty()).then(|| Value::Ref(id, attribute.into()))
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

/// Text prints bare, and collections as JSON.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) | Self::Decimal(text) => f.write_str(text),
            Self::Int(number) => number.fmt(f),
            Self::Id(id) => id.fmt(f),
            Self::Ref(id, attribute) => write!(f, "{id}#{attribute}"),
            other => other.to_json().fmt(f),
        }
    }
}
