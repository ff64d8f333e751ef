//! The JSON syntax of a configuration, rewritten as native syntax.

use heddle_source::{Diagnostic, LineIndex, Location};

/// JSON that keeps its lines and its repeated keys, both of which count here.
struct Node<'a> {
    line: u32,
    json: Json<'a>,
}

enum Json<'a> {
    /// A number, a boolean or null, as written.
    Word(&'a str),
    String(String),
    Array(Vec<Node<'a>>),
    Object(Vec<Property<'a>>),
}

struct Property<'a> {
    line: u32,
    name: String,
    value: Node<'a>,
}

/// A `.tf.json` file as native syntax. Blocks that a provider defines become attributes. Each
/// item stays on its line, unless items that native syntax must separate shared an earlier one.
pub fn json_to_native(file: &str, text: &str) -> Result<String, Diagnostic> {
    let invalid = |line: u32, detail: String| {
        Diagnostic::error("invalid JSON configuration")
            .at(Location::new(file, line))
            .detail(format!("{detail}."))
            .help("Correct the syntax here or just before.")
    };
    // Past this, the text is known to be well formed and of bounded depth.
    serde_json::from_str::<serde_json::Value>(text)
        .map_err(|error| invalid(error.line() as u32, format!("The parser says: {error}")))?;
    let top = Reader { text, offset: 0, lines: LineIndex::new(text) }.node();
    let mut writer = Writer { text: String::new(), line: 1 };
    writer.body("", &top).map_err(|(line, detail)| invalid(line, detail))?;
    Ok(writer.text + "\n")
}

struct Reader<'a> {
    text: &'a str,
    offset: usize,
    lines: LineIndex,
}

impl<'a> Reader<'a> {
    /// Moves to the next token, and returns the text from there.
    fn rest(&mut self) -> &'a str {
        let rest = self.text[self.offset..].trim_start_matches([' ', '\t', '\r', '\n', ',', ':']);
        self.offset = self.text.len() - rest.len();
        rest
    }

    fn takes(&mut self, token: char) -> bool {
        let found = self.rest().starts_with(token);
        self.offset += usize::from(found);
        found
    }

    fn string(&mut self) -> String {
        let mut strings = serde_json::Deserializer::from_str(self.rest()).into_iter::<String>();
        let string = strings.next().and_then(Result::ok).unwrap_or_default();
        self.offset += strings.byte_offset();
        string
    }

    fn node(&mut self) -> Node<'a> {
        let rest = self.rest();
        let line = self.lines.line(self.offset);
        let json = if self.takes('{') {
            let mut properties = Vec::new();
            while !self.takes('}') {
                let line = self.lines.line(self.offset);
                properties.push(Property { line, name: self.string(), value: self.node() });
            }
            Json::Object(properties)
        } else if self.takes('[') {
            Json::Array(std::iter::from_fn(|| (!self.takes(']')).then(|| self.node())).collect())
        } else if rest.starts_with('"') {
            Json::String(self.string())
        } else {
            let end = rest.find([' ', '\t', '\r', '\n', ',', ']', '}']).unwrap_or(rest.len());
            self.offset += end;
            Json::Word(&rest[..end])
        };
        Node { line, json }
    }
}

/// How many labels the block `name` takes inside `parent`; `None` for an attribute.
fn label_count(parent: &str, name: &str) -> Option<usize> {
    let is_resource = matches!(parent, "resource" | "data" | "ephemeral" | "removed");
    match (parent, name) {
        ("", "resource" | "data" | "ephemeral" | "action") | ("check", "data") => Some(2),
        ("", "variable" | "output" | "module" | "provider" | "check") => Some(1),
        ("", _) => Some(0),
        ("terraform", "backend" | "provider_meta") => Some(1),
        ("terraform", "cloud" | "required_providers" | "encryption") => Some(0),
        ("encryption", "key_provider" | "method") => Some(2),
        ("encryption", "state" | "plan" | "remote_state_data_sources")
        | ("state" | "plan", "fallback")
        | ("backend" | "cloud", "workspaces")
        | ("variable", "validation")
        | ("lifecycle" | "output", "precondition" | "postcondition")
        | ("check", "assert")
        | ("provisioner", "connection")
        | ("dynamic", "content") => Some(0),
        ("provider" | "content", "dynamic") => Some(1),
        (_, "provisioner" | "dynamic") if is_resource => Some(1),
        (_, "lifecycle" | "connection") if is_resource => Some(0),
        _ => None,
    }
}

/// What the strings of an attribute mean.
#[derive(Clone, Copy, PartialEq)]
enum Strings {
    Templates,
    Literal,
    /// References, keywords or types.
    Bare,
}

fn strings_of(block: &str, name: &str) -> Strings {
    match (block, name) {
        ("locals", _) => Strings::Templates,
        ("variable", "type")
        | ("resource" | "data" | "ephemeral" | "import", "provider")
        | ("resource" | "data" | "ephemeral" | "module" | "output", "depends_on")
        | ("module", "providers")
        | ("lifecycle", "ignore_changes" | "replace_triggered_by")
        | ("moved" | "removed" | "import", "from" | "to")
        | ("provisioner", "when" | "on_failure")
        | ("dynamic", "iterator") => Strings::Bare,
        ("variable" | "terraform" | "required_providers", _) | ("output", "description") => {
            Strings::Literal
        }
        _ => Strings::Templates,
    }
}

struct Writer {
    text: String,
    line: u32,
}

type Written = Result<(), (u32, String)>;

impl Writer {
    fn push(&mut self, text: &str) {
        self.line += text.matches('\n').count() as u32;
        self.text.push_str(text);
    }

    fn move_to(&mut self, line: u32) {
        self.push(&"\n".repeat(line.saturating_sub(self.line) as usize));
    }

    fn start_line(&mut self, line: u32) {
        self.move_to(line.max(self.line + u32::from(!self.text.is_empty())));
    }

    fn body(&mut self, block: &str, node: &Node) -> Written {
        for Property { line, name, value } in properties(node)? {
            if name == "//" {
                continue;
            }
            if hcl_edit::Ident::try_new(name).is_err() {
                return Err((*line, "This property's name is not an identifier".into()));
            }
            match label_count(block, name) {
                Some(labels) => self.blocks(name, name, labels, *line, value)?,
                None => {
                    self.start_line(*line);
                    self.push(&format!("{name} = "));
                    self.value(value, strings_of(block, name));
                }
            }
        }
        Ok(())
    }

    fn blocks(&mut self, kind: &str, head: &str, labels: usize, line: u32, node: &Node) -> Written {
        match &node.json {
            Json::Word("null") => {}
            Json::Array(items) if labels == 0 => {
                for item in items {
                    self.blocks(kind, head, 0, item.line, item)?;
                }
            }
            _ if labels == 0 => {
                self.start_line(line);
                self.push(&format!("{head} {{"));
                self.body(kind, node)?;
                self.push(if self.text.ends_with('{') { "}" } else { "\n}" });
            }
            _ => {
                for Property { line, name, value } in properties(node)? {
                    let head = format!("{head} {}", quote(name, Strings::Literal));
                    self.blocks(kind, &head, labels - 1, *line, value)?;
                }
            }
        }
        Ok(())
    }

    fn value(&mut self, node: &Node, strings: Strings) {
        match &node.json {
            Json::Word(word) => self.push(word),
            Json::String(text) => self.push(&quote(text, strings)),
            Json::Array(items) => {
                self.push("[");
                for item in items {
                    self.move_to(item.line);
                    self.value(item, strings);
                    self.push(", ");
                }
                self.push("]");
            }
            Json::Object(properties) => {
                self.push("{");
                for Property { line, name, value } in properties {
                    self.move_to(*line);
                    self.push(&format!("{} = ", quote(name, strings)));
                    self.value(value, strings);
                    self.push(", ");
                }
                self.push("}");
            }
        }
    }
}

/// The properties of an object, or of each object in an array.
fn properties<'n, 'a>(node: &'n Node<'a>) -> Result<Vec<&'n Property<'a>>, (u32, String)> {
    let objects = match &node.json {
        Json::Array(items) => items.as_slice(),
        _ => std::slice::from_ref(node),
    };
    let mut all = Vec::new();
    for object in objects {
        let Json::Object(properties) = &object.json else {
            return Err((object.line, "A JSON object is needed here".into()));
        };
        all.extend(properties);
    }
    Ok(all)
}

fn quote(text: &str, strings: Strings) -> String {
    if strings == Strings::Bare && crate::parse_expression(text).is_ok() {
        return text.to_owned();
    }
    let mut quoted = String::from('"');
    let mut rest = text;
    while let Some(next) = rest.chars().next() {
        let mut length = next.len_utf8();
        if strings == Strings::Templates && (rest.starts_with("$${") || rest.starts_with("%%{")) {
            length = 3;
            quoted.push_str(&rest[..length]);
        } else if strings == Strings::Templates && opens_code(rest) {
            length = code_length(rest);
            quoted.push_str(&rest[..length]);
        } else {
            match next {
                '"' | '\\' => quoted.extend(['\\', next]),
                '\n' => quoted.push_str("\\n"),
                '$' | '%' if opens_code(rest) => quoted.extend([next, next]),
                _ if next.is_control() => quoted.push_str(&format!("\\u{:04x}", next as u32)),
                _ => quoted.push(next),
            }
        }
        rest = &rest[length..];
    }
    quoted + "\""
}

fn opens_code(text: &str) -> bool {
    text.starts_with("${") || text.starts_with("%{")
}

/// The length of the `${…}` or `%{…}` that `text` starts with. Quotes inside need no escape.
fn code_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let mut open = vec![b'{'];
    let mut index = 2;
    while let (Some(&innermost), Some(rest @ [next, ..])) = (open.last(), bytes.get(index..)) {
        match (innermost, rest) {
            (b'"', [b'\\', ..]) => index += 1,
            (b'"', [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..]) => index += 2,
            (b'"', [b'$' | b'%', b'{', ..]) => {
                open.push(b'{');
                index += 1;
            }
            (b'"', [b'"', ..]) | (b'{', [b'}', ..]) => drop(open.pop()),
            (b'{', [b'{' | b'"', ..]) => open.push(*next),
            _ => {}
        }
        index += 1;
    }
    index.min(text.len())
}
