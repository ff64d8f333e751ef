use std::collections::BTreeMap;
use std::fmt;

use serde_json::{Number, Value as Json};

use crate::{AttributePath, Step};

/// A value in a plan. It cannot be serialised, and a secret part does not print.
#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    String(String),
    List(Vec<Value>),
    Map(BTreeMap<String, Value>),
    /// Not known until something is applied.
    Unknown,
    Secret(Box<Value>),
}

static NULL: Value = Value::Null;

impl Value {
    /// This value without its outer secret marks.
    pub fn unmarked(&self) -> &Self {
        match self {
            Self::Secret(inner) => inner.unmarked(),
            other => other,
        }
    }

    /// Marks this value as secret. There is nothing to hide in a null.
    pub fn hide(&mut self) {
        if !matches!(self, Self::Null | Self::Secret(_)) {
            *self = Self::Secret(Box::new(std::mem::take(self)));
        }
    }

    /// Makes this value unknown. If it held a secret, it stays marked.
    pub fn forget(&mut self) {
        if std::mem::replace(self, Self::Unknown).has_secret() {
            self.hide();
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.unmarked(), Self::Null)
    }

    pub fn as_str(&self) -> Option<&str> {
        match self.unmarked() {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// Whether `test` holds for this value or any part of it.
    pub fn any(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::List(items) => items.iter().any(|item| item.any(test)),
                Self::Map(fields) => fields.values().any(|field| field.any(test)),
                Self::Secret(inner) => inner.any(test),
                _ => false,
            }
    }

    pub fn has_unknown(&self) -> bool {
        self.any(&|part| matches!(part, Self::Unknown))
    }

    pub fn has_secret(&self) -> bool {
        self.any(&|part| matches!(part, Self::Secret(_)))
    }

    /// The direct parts of a list, map or secret.
    pub fn parts_mut(&mut self) -> Vec<&mut Self> {
        match self {
            Self::List(items) => items.iter_mut().collect(),
            Self::Map(fields) => fields.values_mut().collect(),
            Self::Secret(inner) => vec![inner],
            _ => Vec::new(),
        }
    }

    /// The part at `step`, looking through secret marks. A missing part is null, and a part of
    /// an unknown is unknown.
    pub fn get(&self, step: &Step) -> &Self {
        match (self.unmarked(), step) {
            (Self::Map(fields), Step::Key(key)) => fields.get(key).unwrap_or(&NULL),
            (Self::List(items), Step::Index(index)) => items.get(*index).unwrap_or(&NULL),
            (unknown @ Self::Unknown, _) => unknown,
            _ => &NULL,
        }
    }

    pub fn field(&self, key: &str) -> &Self {
        self.get(&Step::Key(key.to_owned()))
    }

    pub fn at(&self, path: &AttributePath) -> &Self {
        path.steps().iter().fold(self, Self::get)
    }

    /// The part at `steps`, if it exists.
    pub fn at_mut(&mut self, steps: &[Step]) -> Option<&mut Self> {
        let Some((step, rest)) = steps.split_first() else { return Some(self) };
        match (self, step) {
            (Self::Secret(inner), _) => inner.at_mut(steps),
            (Self::Map(fields), Step::Key(key)) => fields.get_mut(key)?.at_mut(rest),
            (Self::List(items), Step::Index(index)) => items.get_mut(*index)?.at_mut(rest),
            _ => None,
        }
    }

    /// Plain JSON with secrets in clear and null for each unknown.
    pub fn expose(&self) -> Json {
        match self {
            Self::Null | Self::Unknown => Json::Null,
            Self::Bool(flag) => Json::Bool(*flag),
            Self::Number(number) => Json::Number(number.clone()),
            Self::String(text) => Json::String(text.clone()),
            Self::List(items) => items.iter().map(Self::expose).collect(),
            Self::Map(fields) => {
                fields.iter().map(|(key, field)| (key.clone(), field.expose())).collect()
            }
            Self::Secret(inner) => inner.expose(),
        }
    }
}

/// Secret marks make no difference.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self.unmarked(), other.unmarked()) {
            (Self::Null, Self::Null) | (Self::Unknown, Self::Unknown) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Number(a), Self::Number(b)) => a == b,
            (Self::String(a), Self::String(b)) => a == b,
            (Self::List(a), Self::List(b)) => a == b,
            (Self::Map(a), Self::Map(b)) => a == b,
            _ => false,
        }
    }
}

impl From<&Json> for Value {
    fn from(json: &Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => Self::Bool(*flag),
            Json::Number(number) => Self::Number(number.clone()),
            Json::String(text) => Self::String(text.clone()),
            Json::Array(items) => Self::List(items.iter().map(Self::from).collect()),
            Json::Object(fields) => {
                Self::Map(fields.iter().map(|(key, field)| (key.clone(), field.into())).collect())
            }
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown => f.write_str("(unknown)"),
            Self::Secret(_) => f.write_str(crate::MASK),
            Self::List(items) => f.debug_list().entries(items).finish(),
            Self::Map(fields) => f.debug_map().entries(fields).finish(),
            scalar => write!(f, "{}", scalar.expose()),
        }
    }
}
