//! A line of a report, before it is given the form of a terminal or a Markdown fence.

use unicode_width::UnicodeWidthStr;

use crate::escape::visible;

/// What a line may hold after its indentation, where there is a choice.
pub const WIDTH: usize = 92;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Added,
    Removed,
    /// The part of an added or removed value that differs from its other side.
    AddedPart,
    RemovedPart,
    Changed,
    Unknown,
    Danger,
    Warning,
}

/// The mark before a line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sign {
    /// No mark, but room for one.
    Same,
    Add,
    Remove,
    Change,
    Replace,
    /// A change to the state that leaves the object as it is.
    Record,
    Warn,
}

impl Sign {
    pub fn symbol(self) -> char {
        match self {
            Self::Same => ' ',
            Self::Add => '+',
            Self::Remove => '-',
            Self::Change => '~',
            Self::Replace => '±',
            Self::Record => '>',
            Self::Warn => '!',
        }
    }

    pub fn tone(self) -> Tone {
        match self {
            Self::Same => Tone::Plain,
            Self::Add => Tone::Added,
            Self::Remove => Tone::Removed,
            Self::Change => Tone::Changed,
            Self::Replace => Tone::Danger,
            Self::Record => Tone::Unknown,
            Self::Warn => Tone::Warning,
        }
    }
}

/// Text gets in only through [`Line::with`], so a line never holds a control character.
#[derive(Clone, Debug, Default)]
pub struct Line {
    pub depth: usize,
    pub sign: Option<Sign>,
    spans: Vec<(Tone, String)>,
}

impl Line {
    pub fn of(tone: Tone, text: impl AsRef<str>) -> Self {
        Self::default().with(tone, text)
    }

    pub fn signed(sign: Sign) -> Self {
        Self { sign: Some(sign), ..Self::default() }
    }

    pub fn with(mut self, tone: Tone, text: impl AsRef<str>) -> Self {
        if !text.as_ref().is_empty() {
            self.spans.push((tone, visible(text.as_ref())));
        }
        self
    }

    pub fn then(mut self, other: Self) -> Self {
        self.spans.extend(other.spans);
        self
    }

    /// Adds spaces up to `column`.
    pub fn padded(self, column: usize) -> Self {
        let spaces = " ".repeat(column.saturating_sub(self.width()));
        self.with(Tone::Plain, spaces)
    }

    pub fn indented(self, levels: usize) -> Self {
        Self { depth: self.depth + levels, ..self }
    }

    /// The same text, as a plain statement of what is there.
    pub fn neutral(mut self) -> Self {
        self.spans.iter_mut().for_each(|(tone, _)| *tone = Tone::Faint);
        Self { sign: Some(Sign::Same), ..self }
    }

    pub fn spans(&self) -> &[(Tone, String)] {
        &self.spans
    }

    pub fn text(&self) -> String {
        self.spans.iter().map(|(_, text)| text.as_str()).collect()
    }

    pub fn width(&self) -> usize {
        self.spans.iter().map(|(_, text)| text.width()).sum()
    }
}

pub fn indented(lines: Vec<Line>, levels: usize) -> impl Iterator<Item = Line> {
    lines.into_iter().map(move |line| line.indented(levels))
}

/// `items` after `start`, separated by commas and wrapped.
pub fn packed(start: Line, tone: Tone, items: &[String]) -> Vec<Line> {
    let next = Line { depth: start.depth, sign: start.sign.map(|_| Sign::Same), spans: Vec::new() }
        .padded(start.width());
    let (mut lines, mut line) = (Vec::new(), start);
    for (index, item) in items.iter().enumerate() {
        if index > 0 && line.width() + item.width() + 2 > WIDTH {
            lines.push(line.with(tone, ","));
            line = next.clone();
        } else if index > 0 {
            line = line.with(tone, ", ");
        }
        line = line.with(tone, item);
    }
    lines.push(line);
    lines
}

/// Each line of `text` after `start` or below it.
pub fn paragraph(start: Line, tone: Tone, text: &str) -> Vec<Line> {
    let next = Line { depth: start.depth, sign: start.sign.map(|_| Sign::Same), spans: Vec::new() }
        .padded(start.width());
    let starts = std::iter::once(start).chain(std::iter::repeat(next));
    let lines = starts.zip(text.lines());
    lines.map(|(start, line)| start.with(tone, line.replace('\t', "    "))).collect()
}
