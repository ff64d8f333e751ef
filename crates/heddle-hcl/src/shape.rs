use std::fmt;

/// A string of which only parts are known: any text may stand between two pieces.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Shape(Vec<String>);

impl Shape {
    pub fn literal(text: impl Into<String>) -> Self {
        Self(vec![text.into()])
    }

    pub fn any() -> Self {
        Self(vec![String::new(), String::new()])
    }

    pub fn is_any(&self) -> bool {
        self.0.len() > 1 && self.0.iter().all(String::is_empty)
    }

    pub fn as_literal(&self) -> Option<&str> {
        (self.0.len() == 1).then(|| self.prefix())
    }

    /// Never empty. Only the first and the last can be the empty string.
    pub fn pieces(&self) -> &[String] {
        &self.0
    }

    pub fn prefix(&self) -> &str {
        &self.0[0]
    }

    pub fn suffix(&self) -> &str {
        &self.0[self.0.len() - 1]
    }

    /// How many bytes are known.
    pub fn known_length(&self) -> usize {
        self.0.iter().map(String::len).sum()
    }

    pub fn append(&mut self, other: &Self) {
        let last = self.0.len() - 1;
        self.0[last].push_str(other.prefix());
        if other.0.len() > 1 && last > 0 && self.0[last].is_empty() {
            self.0.pop();
        }
        self.0.extend_from_slice(&other.0[1..]);
    }

    pub fn with_prefix(&self, prefix: impl Into<String>) -> Self {
        let mut changed = self.clone();
        changed.0[0] = prefix.into();
        changed
    }

    pub(crate) fn map(&self, change: fn(&str) -> String) -> Self {
        Self(self.0.iter().map(|piece| change(piece)).collect())
    }

    pub fn matches(&self, text: &str) -> bool {
        let [first, middle @ .., last] = self.0.as_slice() else { return self.prefix() == text };
        let inner = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
        let after = |rest: &'_ str, piece: &String| rest.find(piece).map(|at| at + piece.len());
        let find_all = |inner| {
            middle.iter().try_fold(inner, |rest: &str, piece| Some(&rest[after(rest, piece)?..]))
        };
        inner.and_then(find_all).is_some()
    }

    /// Whether some string has both shapes.
    pub fn overlaps(&self, other: &Self) -> bool {
        match (self.as_literal(), other.as_literal()) {
            (Some(text), _) => other.matches(text),
            (_, Some(text)) => self.matches(text),
            _ => {
                let (a, b) = (self.prefix(), other.prefix());
                let (y, z) = (self.suffix(), other.suffix());
                (a.starts_with(b) || b.starts_with(a)) && (y.ends_with(z) || z.ends_with(y))
            }
        }
    }

    /// One shape that covers all of these.
    pub(crate) fn covering(shapes: &[Self]) -> Self {
        let Some(first) = shapes.first() else { return Self::any() };
        let (mut prefix, mut suffix) = (first.prefix(), first.suffix());
        for shape in shapes {
            let same = prefix.chars().zip(shape.prefix().chars()).take_while(|(a, b)| a == b);
            prefix = &prefix[..same.map(|(a, _)| a.len_utf8()).sum()];
        }
        for shape in shapes {
            let tail = shape.as_literal().map_or(shape.suffix(), |text| &text[prefix.len()..]);
            let same = suffix.chars().rev().zip(tail.chars().rev()).take_while(|(a, b)| a == b);
            suffix = &suffix[suffix.len() - same.map(|(a, _)| a.len_utf8()).sum::<usize>()..];
        }
        Self(vec![prefix.to_owned(), suffix.to_owned()])
    }
}

/// With `*` for each unknown part.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("*"))
    }
}
