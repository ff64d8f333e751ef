use crate::short_digest;

/// What the provider accepts as the name of a deployed resource.
#[derive(Clone, Debug)]
pub struct Naming {
    /// Characters other than letters and digits.
    pub allow: String,
    pub lower_case: bool,
    /// Two names that differ only in letter case are one to AWS.
    pub ignores_case: bool,
    pub letter_first: bool,
    /// A start that AWS keeps for itself, such as `sg-`.
    pub reserved: Option<String>,
    pub max: usize,
    /// Ids of this type follow the rule too, as in Klotho, up to this length.
    pub id_max: Option<usize>,
}

impl Naming {
    /// The name of an id as Klotho would rewrite it.
    pub fn for_id(&self, name: &str) -> Option<String> {
        let max = self.id_max?;
        let clean = self.clean(name);
        Some(match clean.len() {
            0 => return None,
            length if length > max => format!("{}{}", &clean[..max - 8], short_digest(&clean)),
            _ => clean,
        })
    }

    /// A name that the provider accepts. Different names stay different.
    pub fn deployed(&self, name: &str) -> String {
        let mut clean = self.clean(name);
        if self.reserved.as_ref().is_some_and(|start| clean.starts_with(start)) {
            clean.insert(0, 'x');
        }
        if clean == name && name.len() <= self.max {
            return clean;
        }
        let head = clean[..clean.len().min(self.max - 9)].trim_end_matches(['-', '.']);
        format!("{head}-{}", short_digest(name))
    }

    fn clean(&self, name: &str) -> String {
        let starts = |c: char| c.is_ascii_alphabetic() || !self.letter_first && c.is_ascii_digit();
        let mut clean = String::with_capacity(name.len());
        for character in name.trim_start_matches(|c| !starts(c)).chars() {
            let fits = character.is_ascii_alphanumeric() || self.allow.contains(character);
            let character = if fits { character } else { '-' };
            if !(matches!(character, '-' | '.') && clean.ends_with(['-', '.'])) {
                clean.push(if self.lower_case {
                    character.to_ascii_lowercase()
                } else {
                    character
                });
            }
        }
        clean.trim_end_matches(['-', '.']).to_owned()
    }
}
