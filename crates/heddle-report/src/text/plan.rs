use heddle_model::{ChangeSet, StackPlan};

use super::{column, print};
use crate::change;
use crate::line::{Line, Sign, Tone, indented, packed, paragraph};
use crate::outline::{self, Callout, Section, grouped};
use crate::wording::{headline, is_settled, object_name, stack_counts, verdict, why_lost};

/// With more stacks than this, the closing table only counts the unchanged ones.
const SHORT_TABLE: usize = 20;

/// What is lost comes first. The totals come last, where a terminal leaves them in view.
pub fn change_set(set: &ChangeSet) -> String {
    let mut blocks = vec![
        called_out(Line::of(Tone::Danger, "Destroyed or replaced"), outline::losses(set), loss),
        called_out(Line::of(Tone::Warning, "Warnings"), outline::warnings(set), warning),
    ];
    blocks.extend(outline::sections(set).iter().map(section));
    blocks.extend([table(set), totals(set)]);
    print(blocks)
}

/// Each set of stacks is named once, above its callouts.
fn called_out(title: Line, callouts: Vec<Callout>, show: fn(&Callout) -> Vec<Line>) -> Vec<Line> {
    if callouts.is_empty() {
        return Vec::new();
    }
    let ids =
        |stacks: &[&StackPlan]| -> Vec<_> { stacks.iter().map(|s| s.id.to_string()).collect() };
    let mut lines = vec![title];
    for group in grouped(callouts.iter().map(|callout| (ids(&callout.stacks), callout))) {
        lines.extend(packed(Line::default().indented(1), Tone::Plain, &ids(&group[0].stacks)));
        lines.extend(group.into_iter().flat_map(|callout| indented(show(callout), 2)));
    }
    lines
}

fn loss(callout: &Callout) -> Vec<Line> {
    let why = why_lost(callout.change);
    let why = if why.is_empty() { why } else { format!("  ({why})") };
    vec![change::heading(callout.change).with(Tone::Plain, why)]
}

fn warning(callout: &Callout) -> Vec<Line> {
    let name = Line::signed(Sign::Warn).with(Tone::Strong, object_name(callout.change));
    let warnings = callout.change.warnings.iter();
    let text =
        warnings.flat_map(|text| paragraph(Line::default().indented(2), Tone::Warning, text));
    [name].into_iter().chain(text).collect()
}

fn section(section: &Section) -> Vec<Line> {
    let title = (Line::of(Tone::Faint, "── ").with(Tone::Strong, section.name()))
        .with(Tone::Faint, " ── ")
        .then(section.verdict());
    [title].into_iter().chain(indented(section.body(), 1)).collect()
}

fn table(set: &ChangeSet) -> Vec<Line> {
    let is_short = set.stacks.len() <= SHORT_TABLE;
    let stacks: Vec<_> = set.stacks.iter().filter(|stack| is_short || !is_settled(stack)).collect();
    if set.stacks.len() < 2 || stacks.is_empty() {
        return Vec::new();
    }
    let column = 6 + column(stacks.iter().map(|stack| stack.id.as_str()).chain(["Stack"]));
    let rows = stacks.into_iter().map(|stack| {
        (Line::of(Tone::Faint, format!("{:>4}  ", stack.wave)))
            .with(Tone::Strong, stack.id.as_str())
            .padded(column)
            .with(Tone::Plain, "  ")
            .then(verdict(stack))
    });
    let header = Line::of(Tone::Faint, "Wave  Stack").padded(column).with(Tone::Faint, "  Changes");
    [header].into_iter().chain(rows).collect()
}

fn totals(set: &ChangeSet) -> Vec<Line> {
    let stacks = (set.stacks.len() > 1).then(|| stack_counts(set));
    let digest = Line::of(Tone::Faint, format!("Digest: {}", set.digest));
    [headline(set)].into_iter().chain(stacks).chain([digest]).collect()
}
