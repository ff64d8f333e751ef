use heddle_model::{LooseRead, Reason, StackSummary};

use super::{column, print};
use crate::line::{Line, Tone, indented};
use crate::wording::{count, some_of};

/// Each stack, what it reads, and why a change reaches it.
pub fn stacks(stacks: &[StackSummary]) -> String {
    let width = column(stacks.iter().map(|stack| stack.id.as_str()));
    let mut lines = Vec::new();
    for stack in stacks {
        lines.push(
            (Line::of(Tone::Strong, stack.id.as_str()).padded(width))
                .with(Tone::Faint, format!("  {}, wave {}", stack.kind, stack.wave))
                .with(Tone::Danger, if stack.removed { "  REMOVED" } else { "" }),
        );
        lines.extend(indented(detail(stack), 1));
    }
    print(vec![lines, vec![totals(stacks)]])
}

fn labelled(label: &str, text: impl AsRef<str>) -> Line {
    Line::of(Tone::Unknown, label).padded(8).with(Tone::Plain, text)
}

fn detail(stack: &StackSummary) -> Vec<Line> {
    let reads = stack.reads.iter().map(|read| {
        let place = read.location.as_ref().map(|place| format!("  # {place}"));
        labelled("reads", read.stack.as_str()).with(Tone::Faint, place.unwrap_or_default())
    });
    (reads.chain(stack.loose_reads.iter().map(loose_read)))
        .chain(stack.after.iter().map(|first| labelled("after", first.as_str())))
        .chain(stack.reasons.iter().flat_map(reason))
        .collect()
}

fn is_unresolved(read: &LooseRead) -> bool {
    !read.candidates.is_empty()
}

fn loose_read(read: &LooseRead) -> Line {
    let line = labelled("reads", &read.target);
    let line = match is_unresolved(read) {
        true => (line.with(Tone::Warning, "  unresolved"))
            .with(Tone::Plain, format!(": may be {}", some_of(&read.candidates, 5))),
        false => line.with(Tone::Changed, "  outside the repository"),
    };
    line.with(Tone::Faint, format!("  # {}", read.location))
}

fn reason(reason: &Reason) -> Vec<Line> {
    let mut via = reason.via.iter();
    let cause = match (&reason.file, &reason.stack) {
        (Some(file), _) => format!("{file} changed"),
        (None, Some(stack)) => format!("it depends on {stack}"),
        (None, None) => match via.next() {
            Some(step) => step.clone(),
            None => return Vec::new(),
        },
    };
    let steps = via.map(|step| Line::default().padded(10).with(Tone::Faint, format!("→ {step}")));
    [labelled("because", cause)].into_iter().chain(steps).collect()
}

fn totals(stacks: &[StackSummary]) -> Line {
    let Some(waves) = stacks.iter().map(|stack| stack.wave).max() else {
        return Line::of(Tone::Plain, "No stacks");
    };
    let loose = || stacks.iter().flat_map(|stack| &stack.loose_reads);
    let unresolved = loose().filter(|read| is_unresolved(read)).count();
    let mut text = format!("{} in {}", count(stacks.len(), "stack"), count(waves, "wave"));
    for (number, what) in
        [(unresolved, "unresolved"), (loose().count() - unresolved, "outside the repository")]
    {
        if number > 0 {
            text += &format!(", {} {what}", count(number, "read"));
        }
    }
    Line::of(Tone::Plain, text)
}
