//! What tells one deployed app from every other.

use std::fmt;

use heddle_model::sha256;
use heddle_source::{Diagnostic, Location};
use serde::Deserialize;

pub const ENVIRONMENT: &str = "HEDDLE_ENVIRONMENT";
pub const KLOTHO_ENVIRONMENT: &str = "KLOTHO_ENVIRONMENT";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct Identity {
    pub project: String,
    pub name: String,
    pub environment: String,
}

#[derive(Clone, Deserialize)]
pub struct Application {
    #[serde(flatten)]
    pub identity: Identity,
    pub region: String,
    pub at: Location,
}

/// The first hexadecimal digits of a digest.
pub fn fingerprint(bytes: &[u8], length: usize) -> String {
    let digest = sha256(bytes);
    digest.rsplit(':').next().unwrap_or_default()[..length].to_owned()
}

fn plain(text: &str, also: &[char]) -> String {
    let is_kept = |it: char| it.is_ascii_alphanumeric() || also.contains(&it);
    text.to_ascii_lowercase().replace(|it| !is_kept(it), "-")
}

impl Identity {
    /// `PROJECT/APP/ENVIRONMENT`. Different apps differ here even where letter case does not count.
    pub fn path(&self) -> String {
        let part = |text: &String| match plain(text, &['_']) {
            same if same == *text => same,
            other => format!("{other}.{}", fingerprint(text.as_bytes(), 8)),
        };
        [&self.project, &self.name, &self.environment].map(part).join("/")
    }

    /// What physical names start with. It is short, as some names may have only 32 characters.
    pub fn prefix(&self) -> String {
        let short = |text: &str, limit| -> String {
            plain(text, &[]).chars().filter(|it| *it != '-').take(limit).collect()
        };
        let name = short(self.name.trim_start_matches(|it: char| !it.is_ascii_alphabetic()), 12);
        let name = if name.is_empty() { "app".to_owned() } else { name };
        let parts = [name, short(&self.environment, 7), fingerprint(self.path().as_bytes(), 6)];
        Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("-")
    }

    /// A program that fixes its environment must not stand in for the one that was asked for.
    pub fn hold_to(&self, environment: Option<&str>, at: Location) -> Result<(), Diagnostic> {
        match environment.filter(|asked| *asked != self.environment) {
            None => Ok(()),
            Some(asked) => Err(Diagnostic::error("the app sets another environment")
                .at(at)
                .detail(format!("`{asked}` was asked for, but it says `{}`.", self.environment))
                .help("Take its `environment` out, so that it can serve any.")),
        }
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.project, self.name, self.environment)
    }
}
