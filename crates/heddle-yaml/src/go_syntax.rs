//! Valid YAML that Go's reader, and so kustomize and Flux, refuses or reads differently.

use granit_parser::{Event, ScalarStyle, Span, StructureStyle};

/// Breaks lines in YAML 1.1 only.
const OLD_BREAKS: [char; 3] = ['\u{85}', '\u{2028}', '\u{2029}'];
const QUOTE: &str = "Put the value in quotes.";

pub(crate) struct Objection {
    /// The byte that it concerns.
    pub offset: usize,
    pub subject: &'static str,
    pub help: &'static str,
}

/// Follows the parser's events through one text.
pub(crate) struct Check<'a> {
    text: &'a str,
    has_tabs: bool,
    is_ascii: bool,
    /// How many of the open collections are in brackets.
    flow_depth: usize,
    /// Where the last value ended, and whether it was unquoted.
    last: (usize, bool),
}

fn refuse(
    offset: Option<usize>,
    subject: &'static str,
    help: &'static str,
) -> Result<(), Objection> {
    offset.map_or(Ok(()), |offset| Err(Objection { offset, subject, help }))
}

impl<'a> Check<'a> {
    pub fn new(text: &'a str) -> Self {
        let (has_tabs, is_ascii) = (text.contains('\t'), text.is_ascii());
        Self { text, has_tabs, is_ascii, flow_depth: 0, last: (0, false) }
    }

    pub fn line_of(&self, offset: usize) -> usize {
        self.text[..offset].matches('\n').count() + 1
    }

    pub fn see(&mut self, event: &Event, span: &Span) -> Result<(), Objection> {
        let range = span.byte_range().unwrap_or_default();
        match event {
            Event::SequenceStart { style, .. } | Event::MappingStart { style, .. }
                if *style == StructureStyle::Flow || self.in_flow() =>
            {
                self.gap(range.start, range.start, false)?;
                self.flow_depth += 1;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } if self.in_flow() => {
                self.flow_depth -= 1;
                self.last = (range.end, false);
            }
            Event::Scalar { style: ScalarStyle::Plain { implicit: true, .. }, .. } => {}
            Event::Scalar { value, style, .. } => {
                self.gap(range.start, range.end, matches!(style, ScalarStyle::Plain { .. }))?;
                self.scalar(value, style, range.start, range.end)?;
            }
            Event::Alias { .. } | Event::StreamEnd { .. } => {
                self.gap(range.start, range.end, false)?;
            }
            Event::Anchor { name, .. } => {
                let is_odd = |it: char| !it.is_ascii_alphanumeric() && !"_-".contains(it);
                let help = "Use only letters, digits, `_` and `-`.";
                refuse(name.contains(is_odd).then_some(range.start), "this anchor's name", help)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn in_flow(&self) -> bool {
        self.flow_depth > 0
    }

    fn scalar(
        &self,
        value: &str,
        style: &ScalarStyle,
        start: usize,
        end: usize,
    ) -> Result<(), Objection> {
        let written = self.text.get(start..end).unwrap_or_default();
        let here = |condition: bool| condition.then_some(start);
        if !self.is_ascii && !written.is_ascii() {
            let found = written.find(OLD_BREAKS).map(|at| start + at);
            refuse(found, "a Unicode line separator", "Remove it, or write it as an escape.")?;
        }
        match style {
            ScalarStyle::Plain { .. } if self.in_flow() => {
                let is_cut = value.contains('?') || value.starts_with(':');
                refuse(here(is_cut), "`?` or a leading `:` in brackets", QUOTE)?;
                let after = &self.text.as_bytes()[end..];
                let takes_colon = matches!(after, [b':', b',' | b']' | b'}', ..]);
                refuse(here(takes_colon), "`:` right before `,` or a bracket", QUOTE)
            }
            ScalarStyle::DoubleQuoted { .. } if written.contains('\\') => {
                let escapes = written.replace(r"\\", "").to_ascii_lowercase();
                let is_json = [r"\/", r"\ud8", r"\ud9", r"\uda", r"\udb"]
                    .iter()
                    .any(|it| escapes.contains(it));
                let subject = r"the escape `\/` or a surrogate pair";
                refuse(here(is_json), subject, "Write the character itself.")
            }
            _ => Ok(()),
        }
    }

    /// Checks the white space before the value at `start..end`. A tab may follow a key, a value or
    /// a comment, and may stand where an unquoted value could have gone on.
    fn gap(&mut self, start: usize, end: usize, is_plain: bool) -> Result<(), Objection> {
        let (mut offset, mut was_plain) = std::mem::replace(&mut self.last, (end, is_plain));
        if !self.has_tabs || self.in_flow() {
            return Ok(());
        }
        for line in self.text.get(offset..start).unwrap_or_default().split_inclusive('\n') {
            let starts_line = offset == 0 || self.text[..offset].ends_with('\n');
            let lead = line.trim_start_matches([' ', '-']);
            let is_continuation = was_plain && line.starts_with(' ') && !line.contains('-');
            if starts_line && lead.starts_with('\t') && !line.starts_with("---") && !is_continuation
            {
                return refuse(Some(offset), "a tab in the indentation", "Use spaces.");
            }
            if line.contains('#') {
                break;
            }
            was_plain &= line.trim().is_empty();
            offset += line.len();
        }
        Ok(())
    }
}
