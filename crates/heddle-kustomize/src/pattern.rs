//! The regular expressions in selectors, image names and list paths.

use heddle_source::Location;
use regex::{Regex, RegexBuilder};

use crate::{Result, problem};

/// Nearly all patterns are plain names, for which compiling costs more than the whole match.
pub enum Pattern {
    /// Text in which only `.` is special.
    Simple(String),
    Compiled(Regex),
}

pub fn is_simple(pattern: &str) -> bool {
    pattern.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"./_:@- ".contains(&byte))
}

/// What is left of `text` after the simple `pattern`, if it starts with that.
pub fn after<'a>(pattern: &str, text: &'a str) -> Option<&'a str> {
    let mut rest = text.chars();
    let fits =
        |wanted| rest.next().is_some_and(|found| found == wanted || wanted == '.' && found != '\n');
    pattern.chars().all(fits).then_some(rest.as_str())
}

impl Pattern {
    /// For [`Pattern::is_all_of`].
    pub fn whole(pattern: &str, at: &Location) -> Result<Self> {
        match is_simple(pattern) {
            true => Ok(Self::Simple(pattern.into())),
            false => compile(&format!("^(?:{pattern})$"), at).map(Self::Compiled),
        }
    }

    /// For [`Pattern::is_in`].
    pub fn part(pattern: &str, at: &Location) -> Result<Self> {
        match is_simple(pattern) {
            true => Ok(Self::Simple(pattern.into())),
            false => compile(pattern, at).map(Self::Compiled),
        }
    }

    /// The empty pattern matches anything.
    pub fn is_all_of(&self, text: &str) -> bool {
        match self {
            Self::Simple(pattern) => pattern.is_empty() || after(pattern, text) == Some(""),
            Self::Compiled(regex) => regex.is_match(text),
        }
    }

    pub fn is_in(&self, text: &str) -> bool {
        match self {
            Self::Simple(pattern) => (0..=text.len())
                .any(|start| text.get(start..).and_then(|rest| after(pattern, rest)).is_some()),
            Self::Compiled(regex) => regex.is_match(text),
        }
    }
}

/// Go reads a brace that starts no repetition, as in `${NAME}`, as itself.
pub fn compile(pattern: &str, at: &Location) -> Result<Regex> {
    let mut translated = String::with_capacity(pattern.len());
    let mut is_escaped = false;
    for (index, character) in pattern.char_indices() {
        if character == '{' && !is_escaped && !starts_repetition(&pattern[index + 1..]) {
            let is_class = [r"\p", r"\P", r"\x"].iter().any(|escape| translated.ends_with(escape));
            translated.push_str(if is_class { "" } else { "\\" });
        }
        is_escaped = character == '\\' && !is_escaped;
        translated.push(character);
    }
    RegexBuilder::new(&translated).size_limit(1 << 20).build().map_err(|_| {
        let help = "Names here are regular expressions: write `.*` for any text.";
        problem(at, format!("`{pattern}` is not a valid regular expression"), help)
    })
}

fn starts_repetition(text: &str) -> bool {
    let rest = text.trim_start_matches(|digit: char| digit.is_ascii_digit());
    let bound = rest.strip_prefix(',').unwrap_or(rest);
    rest.len() < text.len()
        && bound.trim_start_matches(|digit: char| digit.is_ascii_digit()).starts_with('}')
}
