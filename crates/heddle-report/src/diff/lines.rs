//! Text, line by line.

use super::sequence::{Run, runs};
use super::{gutter, row};
use crate::line::{Line, Sign, Tone};

pub fn whole(sign: Sign, text: &str) -> Vec<Line> {
    text.split_terminator('\n').map(|line| text_row(sign, line)).collect()
}

pub fn changed(old: &str, new: &str) -> Vec<Line> {
    let ends_differ = old.ends_with('\n') != new.ends_with('\n');
    let old: Vec<_> = old.split_terminator('\n').collect();
    let new_lines: Vec<_> = new.split_terminator('\n').collect();
    let mut lines = Vec::new();
    for run in runs(&old, &new_lines) {
        match run {
            Run::Same(same) => {
                lines.extend(old[same].iter().map(|line| text_row(Sign::Same, line)))
            }
            Run::Skipped(number) => {
                let text = format!("… {number} unchanged lines");
                lines.push(Line::signed(Sign::Same).with(Tone::Faint, text));
            }
            Run::Different { old: removed, new: added } => {
                lines.extend(old[removed].iter().map(|line| text_row(Sign::Remove, line)));
                lines.extend(new_lines[added].iter().map(|line| text_row(Sign::Add, line)));
            }
        }
    }
    if ends_differ && !old.is_empty() && !new_lines.is_empty() {
        let sign = if new.ends_with('\n') { Sign::Add } else { Sign::Remove };
        lines.push(Line::signed(sign).with(sign.tone(), "(newline at the end)"));
    }
    lines
}

/// On a changed line, tabs and trailing spaces may be all that differs, so they show.
fn text_row(sign: Sign, line: &str) -> Line {
    if sign == Sign::Same {
        return gutter(sign).with(Tone::Plain, line.trim_end().replace('\t', "    "));
    }
    let solid = line.trim_end_matches(' ');
    row(sign, solid.replace('\t', "⇥   ")).with(Tone::Faint, "·".repeat(line.len() - solid.len()))
}
