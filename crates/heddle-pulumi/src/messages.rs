//! What Pulumi says, as diagnostics and notes.

use std::collections::BTreeSet;

use heddle_engines::{Failure, Finished};
use heddle_source::{Diagnostic, Location};

use crate::events::{Events, name_in};
use crate::schema;
use crate::session::Session;

impl Session<'_> {
    pub fn errors(&self, command: &str, finished: &Finished) -> Failure {
        let (events, project) = (Events::of(finished), &self.detail.project);
        if finished.stderr.contains("validating stack config")
            && let Ok(document) = self.stack_document()
        {
            let mut own = schema::check_stack(project, &self.stack, &document, self.job.settings);
            own.retain(Diagnostic::is_error);
            if !own.is_empty() {
                return own;
            }
        }
        let reported = events.messages(&["error"]).chain(events.violations("mandatory"));
        let is_telling = |(_, text): &(&str, &str)| {
            !regex!(r"^(?:error: )?(?:preview|update|destroy) failed\s*$").is_match(text)
        };
        let mut errors: BTreeSet<_> =
            reported.filter(is_telling).map(|(urn, text)| self.error(urn, text)).collect();
        let printed = events.messages(&["info#err"]).map(|(_, text)| text.trim_end());
        let printed: Vec<_> = printed.chain([finished.stderr.trim_end()]).collect();
        let printed = self.scratch.portable(&printed.join("\n"));
        let (found, rest) = program_errors(&printed, self);
        errors.extend(found);
        let is_explained = errors.iter().any(|error| error.location.is_some());
        if errors.is_empty() || !is_explained && !rest.is_empty() {
            let end = match finished.code {
                Some(0) => "did not finish".to_owned(),
                Some(code) => format!("exited with {code}"),
                None => "was killed".to_owned(),
            };
            let owner = [&*project.name, &self.stack].join("/");
            let summary = format!("`pulumi {command}` {end} for {}", owner.trim_end_matches('/'));
            errors.insert(Diagnostic::error(summary).detail(rest));
        }
        errors.into_iter().collect()
    }

    fn error(&self, urn: &str, text: &str) -> Diagnostic {
        let text = self.scratch.portable(text.trim().trim_start_matches("error: "));
        let (first, rest) = text.split_once('\n').unwrap_or((&text, ""));
        let summary = match urn.is_empty() || urn.contains(&format!("::{}::", crate::STACK_TYPE)) {
            true => first.to_owned(),
            false => format!("{}: {first}", name_in(urn)),
        };
        Diagnostic::error(summary).at(self.place_of(urn)).detail(tail(rest))
    }

    /// Where a YAML program declares a resource.
    pub fn place_of(&self, urn: &str) -> Option<Location> {
        let sections = self.detail.project.program.iter().filter_map(|it| it.get("resources"));
        let mut resources = sections.flat_map(|section| section.entries());
        let found =
            resources.find(|(key, it)| it.text_at(&["name"]).unwrap_or(key) == name_in(urn));
        found.map(|(_, resource)| resource.location.clone())
    }

    pub fn warnings(&self, events: &Events) -> BTreeSet<String> {
        let elided = events.messages(&["info"]).filter(|(_, it)| it.contains("undecryptable"));
        (events.messages(&["warning"]).chain(events.violations("advisory")).chain(elided))
            .filter(|(_, text)| !is_noise(text) && !text.contains("pending operations"))
            .map(|(urn, text)| self.error(urn, text.trim_start_matches("warning: ")).summary)
            .map(|summary| format!("Pulumi warns: {}.", summary.trim_end_matches(['.', ':'])))
            .collect()
    }

    /// What the program and the providers printed.
    pub fn log(&self, events: &Events) -> String {
        let lines = events.messages(&["info", "info#err", "warning"]).map(|(_, text)| text);
        self.scratch.portable(&lines.filter(|text| !is_noise(text)).collect::<String>())
    }
}

/// Where a plugin was found is a fact of the machine, not of the change.
fn is_noise(text: &str) -> bool {
    text.contains(" from $PATH at ")
}

/// The errors of the YAML host, without the source that they quote, and the rest of the text.
fn program_errors(printed: &str, session: &Session) -> (Vec<Diagnostic>, String) {
    let block =
        regex!(r"(?m)^Error: (.*)\n+  on (\S+) line (\d+).*\n(?:\s*\d+:.*\n?)*((?:.+\n?)?)");
    let project = &session.detail.project;
    let errors = block.captures_iter(printed).map(|found| {
        let mut files = project.program.iter().map(|document| &document.location.file);
        let file = files.rfind(|file| file.ends_with(&found[2])).map_or(&found[2], |file| &**file);
        let at = Location::new(file, found[3].parse().unwrap_or(0));
        Diagnostic::error(&found[1]).at(at).detail(found[4].trim())
    });
    (errors.collect(), tail(&block.replace_all(printed, "")))
}

pub fn tail(printed: &str) -> String {
    let lines: Vec<_> = printed.lines().filter(|line| !is_noise(line)).collect();
    heddle_engines::tail(&lines.join("\n"))
}
