use std::fmt::Write;

use crate::scalar::timestamp;
use crate::{Dialect, Entry, Node, Scalar, Typed, Value, key_order};

/// A line is folded at the first space past this column.
const WIDTH: usize = 80;
/// Longer keys are written after `? `.
const MAX_SIMPLE_KEY: usize = 128;

/// The text that kustomize prints for a node read in [`Dialect::Resource`]: keys sorted, quotes
/// only where needed, long lines folded.
pub fn emit(node: &Node) -> String {
    emit_documents([node])
}

/// Documents with `---` between them.
pub fn emit_documents<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> String {
    let mut printer = Printer::default();
    for node in nodes {
        if !printer.out.is_empty() {
            printer.out.push_str("---");
            printer.newline(0);
        }
        printer.node(node, if node.as_scalar().is_some() { 2 } else { 0 });
        printer.start_line(0);
    }
    printer.out
}

#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    None,
    Single,
    Double,
    Block,
}

fn needs_escape(character: char) -> bool {
    !matches!(character, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}')
        || matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}')
}

/// Times of day such as `12:30` are numbers to some YAML 1.1 readers.
fn is_base_60(text: &str) -> bool {
    let text = text.strip_prefix(['+', '-']).unwrap_or(text);
    if !text.starts_with(|first: char| first.is_ascii_digit()) {
        return false;
    }
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_');
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    whole.split_once(':').is_some_and(|(first, rest)| {
        let is_sixtieth =
            |part: &str| matches!(part.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']);
        is_digits(first) && is_digits(fraction) && rest.split(':').all(is_sixtieth)
    })
}

fn quoting(text: &str) -> Quoting {
    let bytes = text.as_bytes();
    if !bytes.iter().fold(true, |simple, byte| simple & (b' '..=b'~').contains(byte)) {
        if text.chars().any(needs_escape) {
            return Quoting::Double;
        }
        if text.contains('\n') {
            let hides_space = text.ends_with(' ') || text.contains(" \n");
            return if hides_space { Quoting::Double } else { Quoting::Block };
        }
    }
    let is_string = matches!(Typed::of_plain(text, Dialect::Yaml11), Typed::String(_));
    if !is_string || is_base_60(text) || timestamp(text).is_some() {
        return Quoting::Double;
    }
    if looks_like_syntax(text) { Quoting::Single } else { Quoting::None }
}

/// Whether the string `text` is printed in quotes or as a block.
pub fn needs_quotes(text: &str) -> bool {
    quoting(text) != Quoting::None
}

/// Whether one line of text, unquoted and outside brackets, would be read as more than a scalar.
pub fn looks_like_syntax(text: &str) -> bool {
    let bytes = text.as_bytes();
    let starts_as_syntax = match bytes {
        [] => false,
        [b'-' | b'?'] | [b'-' | b'?', b' ', ..] => true,
        [b'-', b'-', b'-', ..] | [b'.', b'.', b'.', ..] => true,
        [first, ..] => b" #,[]{}&*!|>'\"%@`".contains(first),
    };
    // Without branches, so that it is compiled to vector instructions.
    let has_mark =
        bytes.iter().zip(bytes.get(1..).unwrap_or_default()).fold(false, |found, (&a, &b)| {
            found | (a == b':') & (b == b' ') | (a == b' ') & (b == b'#')
        });
    starts_as_syntax || has_mark || text.ends_with([' ', ':'])
}

#[derive(Default)]
struct Printer {
    out: String,
    line_start: usize,
}

impl Printer {
    fn newline(&mut self, indent: usize) {
        self.out.push('\n');
        self.line_start = self.out.len();
        self.start_line(indent);
    }

    /// A block scalar may have ended its own line.
    fn start_line(&mut self, indent: usize) {
        if self.line_start < self.out.len() {
            return self.newline(indent);
        }
        const SPACES: &str = "                                ";
        for _ in 0..indent / SPACES.len() {
            self.out.push_str(SPACES);
        }
        self.out.push_str(&SPACES[..indent % SPACES.len()]);
    }

    /// Writes from the current column; further lines are indented by `indent`.
    fn node(&mut self, node: &Node, indent: usize) {
        match &node.value {
            Value::Scalar(scalar) => self.scalar(scalar, indent),
            Value::Sequence(items) if items.is_empty() => self.out.push_str("[]"),
            Value::Mapping(entries) if entries.is_empty() => self.out.push_str("{}"),
            Value::Sequence(items) => {
                for (index, item) in items.iter().enumerate() {
                    if index > 0 {
                        self.start_line(indent);
                    }
                    self.out.push_str("- ");
                    self.node(item, indent + 2);
                }
            }
            Value::Mapping(entries) => {
                for (index, entry) in key_order::sorted(entries).into_iter().enumerate() {
                    if index > 0 {
                        self.start_line(indent);
                    }
                    self.entry(entry, indent);
                }
            }
        }
    }

    fn entry(&mut self, Entry { key, value }: &Entry, indent: usize) {
        if key.text.len() > MAX_SIMPLE_KEY || key.text.contains(['\n', '\r']) {
            self.out.push_str("? ");
            self.string(&key.text, Some(indent + 2));
            self.start_line(indent);
            self.out.push_str(": ");
            return self.node(value, indent + 2);
        }
        self.string(&key.text, None);
        self.out.push(':');
        let inner = if value.items().is_empty() { indent + 2 } else { indent };
        if value.items().is_empty() && value.entries().next().is_none() {
            self.out.push(' ');
        } else {
            self.newline(inner);
        }
        self.node(value, inner);
    }

    fn scalar(&mut self, scalar: &Scalar, indent: usize) {
        match scalar.typed(Dialect::Resource) {
            Typed::String(text) => self.string(&text, Some(indent)),
            other => drop(write!(self.out, "{other}")),
        }
    }

    /// Without an `indent` the text stays on one line.
    fn string(&mut self, text: &str, indent: Option<usize>) {
        match quoting(text) {
            Quoting::None => self.folded(text, indent, false),
            Quoting::Block => self.block(text, indent.unwrap_or_default()),
            Quoting::Single => {
                self.out.push('\'');
                self.folded(&text.replace('\'', "''"), indent, false);
                self.out.push('\'');
            }
            Quoting::Double => {
                self.out.push('"');
                self.folded(&escaped(text), indent, true);
                self.out.push('"');
            }
        }
    }

    /// A run of spaces can be folded only where a backslash can protect the rest of it.
    fn folded(&mut self, text: &str, indent: Option<usize>, has_escapes: bool) {
        let fits = self.out.len() - self.line_start + text.len() <= WIDTH;
        let Some(indent) = indent.filter(|_| !fits) else { return self.out.push_str(text) };
        let bytes = text.as_bytes();
        let mut column = self.out[self.line_start..].chars().count();
        let mut written = 0;
        for (index, &byte) in bytes.iter().enumerate() {
            let is_inner = index > 0 && index + 1 < bytes.len();
            if byte == b' ' && column > WIDTH && is_inner && bytes[index - 1] != b' ' {
                let is_run = bytes[index + 1] == b' ';
                if has_escapes || !is_run {
                    self.out.push_str(&text[written..index]);
                    self.newline(indent);
                    self.out.push_str(if is_run { "\\" } else { "" });
                    (written, column) = (index + 1, indent + usize::from(is_run));
                    continue;
                }
            }
            column += usize::from(text.is_char_boundary(index));
        }
        self.out.push_str(&text[written..]);
    }

    fn block(&mut self, text: &str, indent: usize) {
        self.out.push_str(if text.starts_with([' ', '\n']) { "|2" } else { "|" });
        if !text.ends_with('\n') {
            self.out.push('-');
        } else if text == "\n" || text.ends_with("\n\n") {
            self.out.push('+');
        }
        for line in text.split('\n') {
            self.newline(if line.is_empty() { 0 } else { indent });
            self.out.push_str(line);
        }
    }
}

fn escaped(text: &str) -> String {
    const NAMED: &str = "\"\\\0\x07\x08\t\n\x0b\x0c\r\x1b\u{85}\u{a0}\u{2028}\u{2029}";
    const NAMES: &[u8] = b"\"\\0abtnvfreN_LP";
    let escapes_all = text.starts_with('\u{feff}');
    let mut out = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        if !(escapes_all || needs_escape(character) || matches!(character, '"' | '\\' | '\n')) {
            out.push(character);
            continue;
        }
        let _ = match (NAMED.chars().position(|named| named == character), character as u32) {
            (Some(index), _) => write!(out, "\\{}", NAMES[index] as char),
            (None, code @ ..=0xff) => write!(out, "\\x{code:02X}"),
            (None, code @ ..=0xffff) => write!(out, "\\u{code:04X}"),
            (None, code) => write!(out, "\\U{code:08X}"),
        };
    }
    out
}
