//! The engine's errors and warnings, with repository paths.

use heddle_source::{Diagnostic, Location};

use crate::link;

pub struct Reader<'a> {
    /// The repository's name for a line of a file that the engine names.
    pub locate: &'a dyn Fn(&str, u32) -> Location,
    /// The engine prints the values in a failed expression. One could be derived from a secret.
    pub show_values: bool,
}

impl Reader<'_> {
    pub fn diagnostics(&self, printed: &str) -> Vec<Diagnostic> {
        let starts: Vec<_> =
            regex!(r"(?m)^(Error|Warning): (.*)$").captures_iter(printed).collect();
        let mut found = Vec::new();
        for (index, start) in starts.iter().enumerate() {
            let end = starts.get(index + 1).map_or(printed.len(), |next| next.get_match().start());
            let summary = link::as_written(start[2].trim());
            let plain = match &start[1] {
                "Error" => Diagnostic::error(summary),
                _ => Diagnostic::warning(summary),
            };
            let diagnostic = self.with_body(plain, &printed[start.get_match().end()..end]);
            if !found.contains(&diagnostic) {
                found.push(diagnostic);
            }
        }
        found
    }

    fn with_body(&self, mut diagnostic: Diagnostic, body: &str) -> Diagnostic {
        let (mut lines, mut show_source) = (Vec::new(), false);
        for line in body.lines() {
            if let Some(place) = regex!(r"^  on (.+?) line (\d+)").captures(line) {
                let location = (self.locate)(&place[1], place[2].parse().unwrap_or(0));
                // A line of a variables file is a value.
                show_source = !place[1].contains("tfvars") && !link::is_generated(&place[1]);
                diagnostic.location.get_or_insert(location);
            } else if regex!(r"^ +\d+:").is_match(line) {
                lines.extend(show_source.then_some(line));
            } else if line.trim_start().starts_with(['├', '│']) {
                lines.extend(self.show_values.then_some(line));
            } else if !regex!(r"^\d{4}-\d\d-\d\dT\S+ \[[A-Z]+\]").is_match(line) {
                lines.push(line);
            }
        }
        let detail = link::as_written(&lines.join("\n"));
        let mention = regex!(r"([\w./-]+\.(?:tf|tofu)(?:\.json)?):(\d+)(?:,\d+(?:-[\d,]*\d)?)?");
        let relocated = |found: &regex::Captures| {
            (self.locate)(&found[1], found[2].parse().unwrap_or(0)).to_string()
        };
        diagnostic.detail(mention.replace_all(detail.trim_matches('\n'), relocated))
    }
}
