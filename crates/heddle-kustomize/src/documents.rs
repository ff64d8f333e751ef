//! Reading Kubernetes objects from YAML, and what happens to them on the way to JSON.

use std::collections::{HashSet, VecDeque};

use heddle_source::Location;
use heddle_yaml::{Dialect, Entry, Node, ParseOptions, Scalar, Style, Typed};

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

    fn documents(&self, last_key_wins: bool) -> Result<Vec<Node>> {
        let (file, line_offset) = (&self.start.file, self.start.line.saturating_sub(1));
        let options = ParseOptions { line_offset, allow_duplicate_keys: true };
        let parsed = match last_key_wins {
            true => heddle_yaml::parse_with(&self.content, file, options),
            false => heddle_yaml::parse_keeping_duplicates(&self.content, file, line_offset),
        };
        match parsed {
            parsed if self.has_own_lines => Ok(parsed?),
            Ok(nodes) => Ok(nodes.into_iter().map(|node| node.relocated(&self.start)).collect()),
            Err(error) => Err(error.at(self.start.clone()).into()),
        }
    }

    /// The first document of a settings file; an empty mapping if there is none.
    pub fn settings(&self) -> Result<Node> {
        let first = self.documents(true)?.into_iter().next();
        Ok(first.unwrap_or_else(|| Node::mapping(Vec::new(), self.start.clone())))
    }

    /// Repeated keys stay: they are an error only if they last until the object becomes JSON.
    pub fn objects(&self) -> Result<Vec<Node>> {
        let mut documents = self.documents(false)?;
        if self.separators()? == 0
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
/// brackets, a missing value and a time of day come out quoted.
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
