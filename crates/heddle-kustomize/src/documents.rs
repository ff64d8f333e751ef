//! Reading Kubernetes objects from YAML, and what happens to them on the way to JSON.

use std::collections::{HashSet, VecDeque};

use heddle_source::{Diagnostic, Location};
use heddle_yaml::{Dialect, Entry, Node, ParseOptions, Repeats, Scalar, Style, Typed};

use crate::edit::with_children;
use crate::shape::Settings;
use crate::{Result, problem, try_all};

/// YAML text, and where it is written.
pub struct Text {
    pub content: String,
    start: Location,
    /// False for a string with escapes, whose lines are not those of its file.
    has_own_lines: bool,
}

impl Text {
    pub fn of_file(content: String, file: &str) -> Self {
        Self { content, start: Location::new(file, 1), has_own_lines: true }
    }

    /// The text in a string field, without the white space around it if `trim` is set.
    pub fn inline(field: &Node, trim: bool) -> Self {
        let text = field.raw();
        let style = field.as_scalar().map(|scalar| scalar.style);
        let has_own_lines =
            style == Some(Style::Literal) || style == Some(Style::Text) && text.contains('\n');
        let content = if trim { text.trim() } else { text };
        let skipped = if trim { &text[..text.len() - text.trim_start().len()] } else { "" };
        let mut start = field.location.clone();
        if has_own_lines {
            start.line += 1 + skipped.matches('\n').count() as u32;
        }
        Self { content: content.into(), start, has_own_lines }
    }

    pub fn start(&self) -> &Location {
        &self.start
    }

    fn line_offset(&self) -> u32 {
        self.start.line.saturating_sub(1)
    }

    fn documents(&self, repeats: Repeats) -> Result<Vec<Node>> {
        let file = &self.start.file;
        self.placed(heddle_yaml::parse_as_go(&self.content, file, self.line_offset(), repeats))
    }

    fn placed(&self, parsed: Result<Vec<Node>, Diagnostic>) -> Result<Vec<Node>> {
        match parsed {
            parsed if self.has_own_lines => Ok(parsed?),
            Ok(nodes) => Ok(nodes.into_iter().map(|node| node.relocated(&self.start)).collect()),
            Err(error) => Err(error.at(self.start.clone()).into()),
        }
    }

    /// The first document of a settings file; an empty mapping if there is none.
    pub fn settings(&self) -> Result<Node> {
        Ok(self.first(self.documents(Repeats::LastWins)?))
    }

    /// Like [`Text::settings`], where kustomize takes text that starts with a bracket as JSON.
    pub fn json_or_settings(&self) -> Result<Node> {
        if !self.content.starts_with(['[', '{']) {
            return self.settings();
        }
        let options = ParseOptions { line_offset: self.line_offset(), allow_duplicate_keys: true };
        let parsed = heddle_yaml::parse_with(&self.content, &self.start.file, options);
        Ok(self.first(self.placed(parsed)?))
    }

    fn first(&self, documents: Vec<Node>) -> Node {
        let empty = || Node::mapping(Vec::new(), self.start.clone());
        documents.into_iter().next().unwrap_or_else(empty)
    }

    /// Repeated keys stay: they are an error only if they last until the object becomes JSON.
    pub fn objects(&self) -> Result<Vec<Node>> {
        let mut documents = self.documents(Repeats::Kept)?;
        let separators = self.separators()?;
        if let Some(extra) = documents.get(separators + 1) {
            let help = "Put a line with only `---` before it, and end lines with LF or CRLF.";
            return Err(problem(&extra.location, "kustomize would drop this document", help));
        }
        if separators == 0
            && let Some(list) = documents.first()
            && matches!(list.str("kind"), "List" | "ResourceList")
            && let Some(items) = list.get("items")
        {
            documents = items.items().to_vec();
        }
        flatten(documents)
    }

    /// kustomize splits files at `---` lines before it parses them.
    fn separators(&self) -> Result<usize> {
        let mut count = 0;
        if !self.content.contains("\n---") {
            return Ok(0);
        }
        for (start, _) in self.content.match_indices("\n---") {
            let Some((rest, _)) = self.content[start + 4..].split_once('\n') else { break };
            if !rest.trim().is_empty() && !rest.trim().starts_with('#') {
                let line = self.start.line + self.content[..=start].matches('\n').count() as u32;
                let at = Location { line, ..self.start.clone() };
                return Err(problem(&at, "there is text after `---`", "Move it to the next line."));
            }
            count += 1;
        }
        Ok(count)
    }
}

/// The objects, with those in `*List` kinds moved out, to the end.
pub fn flatten(documents: Vec<Node>) -> Result<Vec<Node>> {
    let mut pending = VecDeque::from(documents);
    let mut objects = Vec::new();
    while let Some(node) = pending.pop_front() {
        match node.get("items").filter(|_| node.str("kind").ends_with("List")) {
            Some(items) if items.as_sequence().is_some() || items.is_null() => {
                for item in items.items() {
                    pending.push_back(through_json(item, |_| Style::DoubleQuoted)?);
                }
            }
            Some(items) => return Err(problem(&items.location, "`items` must be a list", "")),
            None if node.is_null() || node.as_mapping().is_some_and(<[_]>::is_empty) => {}
            None => objects.push(node),
        }
    }
    try_all(&objects, check_object)?;
    Ok(objects)
}

pub fn check_object(node: &Node) -> Result<()> {
    let missing = if node.given("kind").is_none() {
        "kind"
    } else if node.text_at(&["metadata", "name"]).is_none_or(str::is_empty)
        && !node.str("kind").ends_with("List")
    {
        "metadata.name"
    } else {
        return Ok(());
    };
    let summary = format!("this is not a Kubernetes object: it has no `{missing}`");
    Err(problem(&node.location, summary, "Add the field, or keep this file out of the build."))
}

/// Checks that JSON can hold `node`, and applies what kustomize's own printing does to it: in
/// brackets, a missing value and a time of day come out quoted, and see [`refolded`].
pub fn settled(node: &Node) -> Result<Node> {
    Ok(settle(node, false, true)?.unwrap_or_else(|| node.clone()))
}

fn settle(node: &Node, in_flow: bool, is_top: bool) -> Result<Option<Node>> {
    let Some(scalar) = node.as_scalar() else {
        if let Some(Entry { key, value }) = repeated_entry(node.as_mapping().unwrap_or_default()) {
            let summary = format!("the key `{}` is repeated", key.text);
            return Err(problem(&value.location, summary, "Remove one of the two."));
        }
        return with_children(node, |key, child| {
            if let Some(key) = key.filter(|key| !is_top && !is_string(key)) {
                let summary = format!("the key `{}` is not a string", key.text);
                return Err(problem(&child.location, summary, "Put it in quotes."));
            }
            settle(child, in_flow || node.flow, false)
        });
    };
    let is_folded = scalar.style == Style::Folded;
    let starts_with_tab = scalar.style == Style::Literal && scalar.text.starts_with('\t');
    if (is_folded || starts_with_tab) && !in_flow && prints_as_block(&scalar.text) {
        if scalar.text.starts_with('\t') {
            let summary = "kustomize cannot print text of several lines that starts with a tab";
            return Err(problem(&node.location, summary, "Remove the first tab."));
        }
        let text = Some(refolded(&scalar.text)).filter(|text| *text != *scalar.text);
        return Ok(text.map(|text| Node::string(text, node.location.clone())));
    }
    if !scalar.is_plain() {
        return Ok(None);
    }
    if scalar.text.len() <= 5
        && matches!(scalar.typed(Dialect::Resource), Typed::Float(it) if !it.is_finite())
    {
        return Err(problem(
            &node.location,
            "JSON has no infinity or NaN",
            "Put the value in quotes.",
        ));
    }
    let is_quoted = in_flow && (scalar.text.is_empty() || scalar.text.contains(':'));
    Ok(is_quoted.then(|| Node::string(scalar.text.clone(), node.location.clone())))
}

fn prints_as_block(text: &str) -> bool {
    let is_special = |it: char| it.is_control() && !"\n\t".contains(it) || it > '\u{fffd}';
    !text.ends_with(' ') && !text.contains(" \n") && !text.contains(is_special)
}

/// A `>` block after kustomize has printed it and read it again. The printer
/// looks at the start of the text, not at the next line, to decide whether a line break needs
/// doubling. So a more indented line gains a blank line before it.
fn refolded(text: &str) -> String {
    let is_flush = |text: &str| !text.is_empty() && !text.starts_with([' ', '\t']);
    let mut rest = text.trim_start_matches('\n');
    let doubles = is_flush(rest);
    let mut result = text[..text.len() - rest.len()].to_owned();
    while let Some((line, after)) = rest.split_once('\n') {
        rest = after.trim_start_matches('\n');
        let mut breaks = 1 + after.len() - rest.len();
        if is_flush(line) && (breaks > 1 || !rest.is_empty()) {
            breaks = breaks + usize::from(doubles) - usize::from(is_flush(rest));
        }
        result.extend([line, &if breaks == 0 { " ".into() } else { "\n".repeat(breaks) }]);
    }
    result + rest
}

fn repeated_entry(entries: &[Entry]) -> Option<&Entry> {
    if entries.len() > 16 {
        let mut seen = HashSet::with_capacity(entries.len());
        return entries.iter().find(|entry| !seen.insert(&entry.key.text));
    }
    let is_repeat =
        |&index: &usize| entries[..index].iter().any(|it| it.key.text == entries[index].key.text);
    (1..entries.len()).find(is_repeat).map(|index| &entries[index])
}

fn is_string(key: &Scalar) -> bool {
    matches!(key.typed(Dialect::Resource), Typed::String(std::borrow::Cow::Borrowed(_)))
}

/// `node` as it comes back from JSON, with `style` choosing how each string is quoted.
pub fn through_json(node: &Node, style: fn(&str) -> Style) -> Result<Node> {
    let mut node = settled(node)?.normalized(Dialect::Resource);
    node.walk_mut(&mut |node| {
        if let heddle_yaml::Value::Scalar(scalar) = &mut node.value
            && scalar.style == Style::Text
        {
            scalar.style = style(&scalar.text);
        }
    });
    Ok(node)
}
