use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scalar {
    /// The content, with quotes and escapes resolved.
    pub text: Arc<str>,
    pub style: Style,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Unquoted: the text decides the type.
    Plain,
    /// Reads as plain, but a program wrote it without settling its type.
    Untagged,
    /// A string that was made by a program or tagged as one.
    Text,
    SingleQuoted,
    DoubleQuoted,
    Literal,
    Folded,
}

/// How plain scalars get their type. In both, `0755` is 493 and `1_000` is 1000.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Resources and strategic-merge patches: `yes` and `on` are strings, and a date is rewritten
    /// as an RFC 3339 time.
    Resource,
    /// Kustomization files, JSON patches and substituted text: `yes`, `on` and `y` are true, and
    /// a date stays as written.
    Yaml11,
}

/// What a scalar means. As in JSON, a whole number is an integer however it was spelled.
#[derive(Clone, Debug, PartialEq)]
pub enum Typed<'a> {
    Null,
    Bool(bool),
    /// Within the range of `i64` or `u64`.
    Int(i128),
    Float(f64),
    String(Cow<'a, str>),
}

impl Scalar {
    pub fn new(text: impl Into<Arc<str>>, style: Style) -> Self {
        Self { text: text.into(), style }
    }

    /// Whether the text decides the type.
    pub fn is_plain(&self) -> bool {
        matches!(self.style, Style::Plain | Style::Untagged)
    }

    pub fn is_null(&self) -> bool {
        self.is_plain() && is_null(&self.text)
    }

    pub fn typed(&self, dialect: Dialect) -> Typed<'_> {
        match self.style {
            Style::Plain | Style::Untagged => Typed::of_plain(&self.text, dialect),
            _ => Typed::String(Cow::Borrowed(&self.text)),
        }
    }

    pub(crate) fn normalized(&self, dialect: Dialect) -> Self {
        match self.typed(dialect) {
            Typed::String(Cow::Borrowed(_)) => Self::new(self.text.clone(), Style::Text),
            Typed::String(text) => Self::new(text, Style::Text),
            other => Self::new(other.to_string(), Style::Plain),
        }
    }
}

fn is_null(text: &str) -> bool {
    matches!(text, "" | "~" | "null" | "Null" | "NULL")
}

impl<'a> Typed<'a> {
    /// What `text` means when it stands unquoted.
    pub fn of_plain(text: &'a str, dialect: Dialect) -> Self {
        let old = dialect == Dialect::Yaml11;
        let string = Self::String(Cow::Borrowed(text));
        match text {
            _ if is_null(text) => Self::Null,
            "true" | "True" | "TRUE" => Self::Bool(true),
            "false" | "False" | "FALSE" => Self::Bool(false),
            "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" if old => Self::Bool(true),
            "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" if old => Self::Bool(false),
            _ if !matches!(text.as_bytes()[0], b'0'..=b'9' | b'+' | b'-' | b'.') => string,
            ".nan" | ".NaN" | ".NAN" => Self::Float(f64::NAN),
            "-.inf" | "-.Inf" | "-.INF" => Self::Float(f64::NEG_INFINITY),
            ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Self::Float(f64::INFINITY),
            _ => match timestamp(text) {
                Some(time) if !old => Self::String(Cow::Owned(time)),
                _ => number(text).unwrap_or(string),
            },
        }
    }

    pub fn of_float(value: f64) -> Self {
        let whole = (value.fract() == 0.0).then(|| integer(&value.to_string())).flatten();
        whole.map_or(Self::Float(value), Self::Int)
    }
}

/// The canonical spelling; strings are not quoted.
impl fmt::Display for Typed<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::String(text) => f.write_str(text),
            Self::Float(value) if value.is_nan() => f.write_str(".nan"),
            Self::Float(value) if value.is_infinite() => {
                f.write_str(if *value < 0.0 { "-.inf" } else { ".inf" })
            }
            Self::Float(value) if (1e-4..1e6).contains(&value.abs()) => value.fmt(f),
            Self::Float(value) => {
                let scientific = format!("{value:e}");
                let (digits, exponent) = scientific.split_once('e').unwrap_or_default();
                write!(f, "{digits}e{:+03}", exponent.parse::<i32>().unwrap_or_default())
            }
        }
    }
}

fn number(text: &str) -> Option<Typed<'static>> {
    let bare: Cow<str> =
        if text.contains('_') { text.replace('_', "").into() } else { text.into() };
    if let Some(value) = integer(&bare) {
        return Some(Typed::Int(value));
    }
    let is_decimal = bare.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte));
    let value = bare.parse::<f64>().ok().filter(|value| is_decimal && value.is_finite())?;
    Some(Typed::of_float(value))
}

fn integer(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    let size = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    let value = if text.starts_with('-') { -i128::from(size) } else { i128::from(size) };
    (value >= i128::from(i64::MIN)).then_some(value)
}

/// A date or time in one of the spellings that Kubernetes tools know, as RFC 3339.
pub(crate) fn timestamp(text: &str) -> Option<String> {
    if text.as_bytes().get(4) != Some(&b'-') {
        return None;
    }
    let (date, time) = text.split_at(text.find(['T', 't', ' ']).unwrap_or(text.len()));
    let [year, month, day] = fields(date, '-', 4)?;
    let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let days = match month {
        2 => 28 + u32::from(is_leap),
        4 | 6 | 9 | 11 => 30,
        1..=12 => 31,
        _ => return None,
    };
    let time = if time.is_empty() { "00:00:00Z".to_owned() } else { time_of_day(time)? };
    (1..=days).contains(&day).then(|| format!("{year:04}-{month:02}-{day:02}T{time}"))
}

/// `text` starts with the separator: a zone is required after `T` and forbidden after a space.
fn time_of_day(text: &str) -> Option<String> {
    let (clock, zone) = match text.strip_prefix(' ') {
        Some(clock) => (clock.trim_start_matches(' '), "Z"),
        None => text[1..].split_at(text[1..].find(['Z', '+', '-'])?),
    };
    let (clock, fraction) = clock.split_once(['.', ',']).unwrap_or((clock, "0"));
    let [hour, minute, second] = fields(clock, ':', 2)?;
    let is_offset = zone.len() == 6
        && fields(&zone[1..], ':', 2).is_some_and(|[hours, minutes]| hours < 24 && minutes < 60);
    if hour > 23 || minute > 59 || second > 59 || !is_digits(fraction) || zone != "Z" && !is_offset
    {
        return None;
    }
    let fraction = fraction[..fraction.len().min(9)].trim_end_matches('0');
    let point = if fraction.is_empty() { "" } else { "." };
    let zone = if zone.ends_with("00:00") { "Z" } else { zone };
    Some(format!("{hour:02}:{minute:02}:{second:02}{point}{fraction}{zone}"))
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Numbers of up to two digits, except that the first may have `first_width`.
fn fields<const N: usize>(text: &str, separator: char, first_width: usize) -> Option<[u32; N]> {
    let numbers = text.split(separator).enumerate().map(|(index, part)| {
        let width = if index == 0 { first_width } else { 2 };
        part.parse().ok().filter(|_| is_digits(part) && part.len() <= width)
    });
    numbers.collect::<Option<Vec<_>>>()?.try_into().ok()
}
