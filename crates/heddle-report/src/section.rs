//! The detail of one group of stacks.

use heddle_model::StackPlan;
use heddle_source::Diagnostic;

use crate::change;
use crate::line::{Line, Sign, Tone, indented, packed, paragraph};
use crate::outline::{Scope, Section, grouped};
use crate::wording::{Caveat, brief_reason, count, counts, verdict};

impl Section<'_> {
    pub fn name(&self) -> String {
        match (self.stacks.as_slice(), self.scope) {
            (stacks, Scope::Common) => format!("Common to {} stacks", stacks.len()),
            ([stack], _) => stack.id.to_string(),
            (stacks, _) => format!("Each of {} stacks", stacks.len()),
        }
    }

    pub fn verdict(&self) -> Line {
        match self.scope {
            Scope::Common => counts(&self.changes),
            Scope::Whole { .. } => verdict(self.stacks[0]),
        }
    }

    pub fn body(&self) -> Vec<Line> {
        let mut blocks = vec![self.preface()];
        let (outputs, objects): (Vec<_>, Vec<_>) =
            self.changes.iter().partition(|change| change::is_plain_output(change));
        blocks.extend(objects.into_iter().map(change::object));
        blocks.push(change::outputs(&outputs));
        blocks.retain(|block| !block.is_empty());
        blocks.join(&Line::default())
    }

    fn preface(&self) -> Vec<Line> {
        let Scope::Whole { in_common } = self.scope else { return ids(&self.stacks) };
        let mut lines = Vec::new();
        let reasons = self.stacks.iter().map(|stack| (brief_reason(&stack.reasons), *stack));
        for stacks in grouped(reasons) {
            let several = self.stacks.len() > 1;
            if several {
                lines.extend(ids(&stacks));
            }
            let reason = brief_reason(&stacks[0].reasons);
            lines.extend(reason.map(|text| Line::of(Tone::Faint, text).indented(several.into())));
        }
        lines.extend(remarks(self.stacks[0]));
        if in_common > 0 {
            let changes = count(in_common, "change");
            let text = format!("{changes} in common with other stacks, shown above");
            lines.push(Line::of(Tone::Changed, text));
        }
        lines
    }
}

fn ids(stacks: &[&StackPlan]) -> Vec<Line> {
    let ids: Vec<_> = stacks.iter().map(|stack| stack.id.to_string()).collect();
    packed(Line::default(), Tone::Strong, &ids)
}

fn remarks(stack: &StackPlan) -> Vec<Line> {
    let mut lines = Vec::new();
    // With nothing to count, the verdict has said this already.
    if let Some(caveat) = Caveat::of(stack).filter(|_| !stack.changes.is_empty()) {
        let start = Line::of(caveat.tone(), format!("{}: ", caveat.word()));
        lines.push(start.with(Tone::Plain, caveat.meaning()));
    }
    for (label, values) in [
        ("planned only for: ", &stack.options.targets),
        ("asked to replace: ", &stack.options.replace),
        ("engine arguments: ", &stack.options.arguments),
    ] {
        if !values.is_empty() {
            lines.extend(packed(Line::of(Tone::Warning, label), Tone::Plain, values));
        }
    }
    for note in &stack.notes {
        lines.extend(paragraph(Line::of(Tone::Unknown, "note: "), Tone::Plain, note));
    }
    lines.extend(stack.errors.iter().flat_map(diagnostic));
    if !stack.orphans.is_empty() {
        lines.push(Line::of(Tone::Warning, "not destroyed, and no longer managed by any code:"));
        let orphan = |address| Line::signed(Sign::Warn).with(Tone::Plain, address).indented(1);
        lines.extend(stack.orphans.iter().map(orphan));
    }
    lines
}

pub fn diagnostic(problem: &Diagnostic) -> Vec<Line> {
    let label = match problem.is_error() {
        true => Line::of(Tone::Danger, "error: "),
        false => Line::of(Tone::Warning, "warning: "),
    };
    let mut lines = paragraph(label, Tone::Strong, &problem.summary);
    let mut rest = Vec::new();
    if let Some(location) = &problem.location {
        rest.push(Line::of(Tone::Faint, "at ").with(Tone::Plain, location.to_string()));
    }
    rest.extend(paragraph(Line::default(), Tone::Plain, &problem.detail));
    rest.extend(paragraph(Line::of(Tone::Unknown, "help: "), Tone::Plain, &problem.help));
    lines.extend(indented(rest, 1));
    lines
}
