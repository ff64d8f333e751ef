//! A change set for a pull request or a job summary, in GitHub's dialect of Markdown.

use heddle_model::{ChangeSet, StackPlan};

use crate::escape::{markup, visible};
use crate::line::{Line, Sign, Tone};
use crate::outline::{self, Section};
use crate::wording::{
    Caveat, headline, is_settled, object_name, stack_counts, verb, verdict, why_lost,
};

/// The summary, then a folded part for each group of stacks.
pub fn change_set(set: &ChangeSet) -> String {
    let mut blocks = vec![
        format!("## {}", headline(set).text()),
        if set.stacks.is_empty() { String::new() } else { emphasised(&stack_counts(set)) },
        losses(set),
        warnings(set),
        caveats(set),
        stack_table(set),
    ];
    blocks.extend(outline::sections(set).iter().map(section));
    blocks.push(format!("Digest: {}\n", code(&set.digest)));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n")
}

/// Nothing, if there are no rows.
fn part(heading: &str, rows: impl Iterator<Item = String>) -> String {
    let rows: Vec<_> = rows.collect();
    if rows.is_empty() { String::new() } else { format!("{heading}\n{}", rows.join("\n")) }
}

fn ids(stacks: &[&StackPlan]) -> String {
    stacks.iter().map(|stack| code(stack.id.as_str())).collect::<Vec<_>>().join(", ")
}

fn losses(set: &ChangeSet) -> String {
    let rows = outline::losses(set).into_iter().map(|loss| {
        let (name, why) = (code(&object_name(loss.change)), prose(&why_lost(loss.change)));
        format!("| **{}** | {name} | {} | {why} |", verb(loss.change.action).0, ids(&loss.stacks))
    });
    part("### Destroyed or replaced\n\n| Action | Object | Stack | Why |\n|---|---|---|---|", rows)
}

fn warnings(set: &ChangeSet) -> String {
    let rows = outline::warnings(set).into_iter().map(|callout| {
        let (name, text) = (object_name(callout.change), callout.change.warnings.join(" "));
        format!("- {} in {}: {}", code(&name), ids(&callout.stacks), prose(&text))
    });
    part("### Warnings\n", rows)
}

fn caveats(set: &ChangeSet) -> String {
    let rows = outline::caveats(set).into_iter().flat_map(|(caveat, stacks)| {
        let first_error = |stack: &StackPlan| {
            let error = stack.errors.first().filter(|_| caveat == Caveat::Failed);
            error.map_or_else(|| caveat.meaning().to_owned(), |error| prose(&error.summary))
        };
        let groups = outline::grouped(stacks.into_iter().map(|stack| (first_error(stack), stack)));
        let word = caveat.word().to_uppercase();
        let row =
            |group: &Vec<_>| format!("- **{word}** {}: {}", ids(group), first_error(group[0]));
        groups.iter().map(row).collect::<Vec<_>>()
    });
    part("### Needs attention\n", rows)
}

fn stack_table(set: &ChangeSet) -> String {
    let rows = set.stacks.iter().filter(|stack| !is_settled(stack)).map(|stack| {
        let (id, verdict) = (code(stack.id.as_str()), emphasised(&verdict(stack)));
        format!("| {} | {id} | {verdict} |", stack.wave)
    });
    part("### Stacks\n\n| Wave | Stack | Changes |\n|--:|---|---|", rows)
}

fn section(section: &Section) -> String {
    let (name, verdict) = (markup(&section.name()), markup(&section.verdict().text()));
    let summary = format!("<code>{name}</code> — {verdict}");
    let body = section.body();
    if body.is_empty() {
        return format!("<p>{summary}</p>");
    }
    format!("<details><summary>{summary}</summary>\n\n{}\n\n</details>", fenced(&body))
}

/// The sign goes in the first column, where a highlighter looks for it, and nothing else does.
fn fenced(lines: &[Line]) -> String {
    let mut text = String::new();
    for line in lines {
        let sign = match line.sign {
            Some(Sign::Change | Sign::Replace | Sign::Record) => '!',
            Some(sign) => sign.symbol(),
            None => ' ',
        };
        let row = format!("{sign} {}{}", "  ".repeat(line.depth), line.text());
        text.extend([row.trim_end_matches(' '), "\n"]);
    }
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}diff\n{text}{fence}")
}

/// For lines in heddle's own words.
fn emphasised(line: &Line) -> String {
    let span = |(tone, text): &(Tone, String)| match tone {
        Tone::Danger | Tone::Warning => format!("**{text}**"),
        _ => text.clone(),
    };
    line.spans().iter().map(span).collect()
}

/// Renderers disagree on a `|` in a code span in a table, so such text is written as entities.
fn code(text: &str) -> String {
    let text = visible(text);
    if !text.trim().is_empty() && !text.contains(['`', '|']) {
        return format!("`{text}`");
    }
    let entity = |character: char| match character.is_ascii_punctuation() {
        true => format!("&#{};", u32::from(character)),
        false => character.to_string(),
    };
    format!("<code>{}</code>", text.chars().map(entity).collect::<String>())
}

/// A sentence that may hold users' text. All but its plain words are set as code.
fn prose(text: &str) -> String {
    let word = |word: &str| {
        let inner = word.trim_end_matches([',', '.', ';', ':', ')']);
        let (core, end) = (inner.trim_start_matches('('), &word[inner.len()..]);
        if core.chars().all(|character| character.is_alphanumeric() || "-'".contains(character)) {
            return word.to_owned();
        }
        let quoted = core.strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
        format!("{}{}{end}", &inner[..inner.len() - core.len()], code(quoted.unwrap_or(core)))
    };
    // Spaces between a pair of backticks do not end a word.
    let mut unpaired = text.matches('`').count() / 2 * 2;
    let words = text.split(|character: char| {
        unpaired -= usize::from(character == '`' && unpaired > 0);
        character.is_whitespace() && unpaired.is_multiple_of(2)
    });
    words.filter(|word| !word.is_empty()).map(word).collect::<Vec<_>>().join(" ")
}
