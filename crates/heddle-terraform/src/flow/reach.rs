use std::collections::BTreeMap;

use heddle_model::{AttributePath, Step, Value};

/// Deeper parts are not told apart, which keeps the analysis finite.
const MAX_DEPTH: usize = 8;

/// Which parts of a value something reaches.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reach {
    whole: bool,
    fields: BTreeMap<String, Reach>,
    /// What may hold for any item or field.
    any: Option<Box<Reach>>,
}

impl Reach {
    pub fn whole(whole: bool) -> Self {
        Self { whole, ..Self::default() }
    }

    pub fn is_whole(&self) -> bool {
        self.whole
    }

    pub fn is_none(&self) -> bool {
        !self.whole && self.fields.is_empty() && self.any.is_none()
    }

    /// The parts of `value` for which `test` holds.
    pub fn of(value: &Value, test: &dyn Fn(&Value) -> bool) -> Self {
        match value {
            _ if test(value) => Self::whole(true),
            Value::List(items) => Self::union(items.iter().map(|it| Self::of(it, test))).in_any(),
            Value::Map(fields) => {
                Self::union(fields.iter().map(|(key, it)| Self::of(it, test).in_field(key)))
            }
            _ => Self::default(),
        }
    }

    pub fn in_field(self, key: &str) -> Self {
        let fields = (!self.is_none()).then(|| (key.to_owned(), self.cut(MAX_DEPTH)));
        Self { fields: fields.into_iter().collect(), ..Self::default() }
    }

    pub fn in_any(self) -> Self {
        Self { any: (!self.is_none()).then(|| Box::new(self.cut(MAX_DEPTH))), ..Self::default() }
    }

    fn cut(self, depth: usize) -> Self {
        if depth == 0 {
            return self.blurred();
        }
        let fields = self.fields.into_iter().map(|(key, it)| (key, it.cut(depth - 1))).collect();
        Self { whole: self.whole, fields, any: self.any.map(|it| Box::new(it.cut(depth - 1))) }
    }

    /// What a value computed from all of this one is reached by.
    pub fn blurred(&self) -> Self {
        Self::whole(!self.is_none())
    }

    pub fn with(mut self, other: Self) -> Self {
        if self.whole || other.whole {
            return Self::whole(true);
        }
        for (key, field) in other.fields {
            let merged = self.fields.remove(&key).unwrap_or_default().with(field);
            self.fields.insert(key, merged);
        }
        if let Some(any) = other.any {
            self.any = Some(Box::new(self.any.unwrap_or_default().with(*any)));
        }
        self
    }

    pub fn union(all: impl IntoIterator<Item = Self>) -> Self {
        all.into_iter().fold(Self::default(), Self::with)
    }

    pub fn field(&self, key: &str) -> Self {
        let parts = self.fields.get(key).into_iter().chain(self.any.as_deref());
        Self::union(parts.cloned()).with(Self::whole(self.whole))
    }

    pub fn without(mut self, key: &str) -> Self {
        self.fields.remove(key);
        self
    }

    /// Of an item or field that the code does not name.
    pub fn item(&self) -> Self {
        let parts = self.fields.values().chain(self.any.as_deref());
        Self::union(parts.cloned()).with(Self::whole(self.whole))
    }

    /// The places in `value` that may be reached.
    pub fn paths(&self, value: &Value) -> Vec<AttributePath> {
        let steps: Vec<_> = match value.unmarked() {
            _ if self.whole => return vec![AttributePath::default()],
            _ if self.is_none() => Vec::new(),
            Value::Map(fields) => fields.keys().cloned().map(Step::Key).collect(),
            Value::List(items) => (0..items.len()).map(Step::Index).collect(),
            _ => Vec::new(),
        };
        let within = |step: Step| {
            let reach = match &step {
                Step::Key(key) => self.field(key),
                Step::Index(_) => self.any.as_deref().cloned().unwrap_or_default(),
            };
            let below = reach.paths(value.get(&step)).into_iter();
            below.map(move |path| [&step].into_iter().chain(path.steps()).cloned().collect())
        };
        steps.into_iter().flat_map(within).collect()
    }

    /// Marks the reached parts as secret, and calls `surely` with those not reached by a guess.
    pub fn hide(&self, value: &mut Value, surely: &dyn Fn(&Value)) {
        if self.whole {
            surely(value);
            return value.hide();
        }
        if let Value::Map(fields) = value {
            for (key, reach) in &self.fields {
                fields.get_mut(key).into_iter().for_each(|field| reach.hide(field, surely));
            }
        }
        if let (Some(any), Value::Map(_) | Value::List(_)) = (&self.any, &value) {
            value.parts_mut().into_iter().for_each(|part| any.hide(part, &|_| {}));
        }
    }
}
