use std::fmt;
use std::str::FromStr;

use crate::Text;

/// A place inside a resource, such as `ContainerDefinitions[0].Image`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PropertyPath(pub Vec<Segment>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Segment {
    Key(Text),
    Index(usize),
}

impl PropertyPath {
    pub fn of(property: &str) -> Self {
        Self(vec![Segment::Key(property.into())])
    }

    /// The top-level property.
    pub fn property(&self) -> &str {
        match self.0.first() {
            Some(Segment::Key(key)) => key,
            _ => "",
        }
    }

    pub fn then(&self, segment: Segment) -> Self {
        Self(self.0.iter().cloned().chain([segment]).collect())
    }

    pub fn is_within(&self, other: &Self) -> bool {
        self.0.starts_with(&other.0)
    }
}

impl FromStr for PropertyPath {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let malformed = || "A property path has the form `Name`, `A.B` or `A[0].B`.".to_owned();
        let mut segments = Vec::new();
        for part in text.split('.') {
            let mut pieces = part.split('[');
            let key = pieces.next().filter(|key| !key.is_empty()).ok_or_else(malformed)?;
            segments.push(Segment::Key(key.into()));
            for piece in pieces {
                let index = piece.strip_suffix(']').and_then(|digits| digits.parse().ok());
                segments.push(Segment::Index(index.ok_or_else(malformed)?));
            }
        }
        if segments.len() > heddle_yaml::MAX_DEPTH { Err(malformed()) } else { Ok(Self(segments)) }
    }
}

impl fmt::Display for PropertyPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(position, segment)| match segment {
            Segment::Key(key) if position == 0 => f.write_str(key),
            Segment::Key(key) => write!(f, ".{key}"),
            Segment::Index(index) => write!(f, "[{index}]"),
        })
    }
}
