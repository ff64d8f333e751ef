//! What rendering a chart again reveals: the values that it makes up, and those that it derives
//! from a secret.

use std::collections::HashSet;

use heddle_model::MASK;
use heddle_yaml::{Dialect, Node, Typed};

use super::release::Values;
use crate::object::{Object, ObjectId, decoded, encoded};

const GENERATED: &str = "(generated)";

/// Calls `differs` on each smallest part of `node` that is not the same in `other`.
fn each_difference(
    node: &mut Node,
    other: &Node,
    differs: &mut dyn FnMut(&mut Node, Option<&Node>),
) {
    if node.same_value(other) {
        return;
    }
    if let Some(entries) = node.as_mapping_mut().filter(|_| other.as_mapping().is_some()) {
        for entry in entries {
            match other.get(&entry.key.text) {
                Some(other) => each_difference(&mut entry.value, other, differs),
                None => differs(&mut entry.value, None),
            }
        }
    } else if let Some(items) =
        node.as_sequence_mut().filter(|items| items.len() == other.items().len())
    {
        items
            .iter_mut()
            .zip(other.items())
            .for_each(|(item, other)| each_difference(item, other, differs));
    } else {
        differs(node, Some(other));
    }
}

/// The same object in another render: by id or, as the name may be what differs, by position.
fn counterpart<'a>(object: &Object, position: usize, others: &'a [Object]) -> Option<&'a Object> {
    let by_position = || others.get(position).filter(|other| other.id.kind == object.id.kind);
    others.iter().find(|other| other.id == object.id).or_else(by_position)
}

/// Puts one fixed word in place of all that differs between two renders of the same input.
pub fn settle(objects: &mut [Object], again: &[Object]) {
    for (position, object) in objects.iter_mut().enumerate() {
        let Some(other) = counterpart(object, position, again) else { continue };
        let (is_secret, marks) = (object.is_secret(), &mut object.marks);
        each_difference(&mut object.node, &other.node, &mut |node, other| {
            let (text, other) =
                (node.text().unwrap_or_default(), other.and_then(Node::text).unwrap_or_default());
            let settled = match decoded(text).zip(decoded(other)).filter(|_| is_secret) {
                Some((text, other)) => encoded(&steady_part(&text, &other)),
                None => steady_part(text, other),
            };
            let mark = marks.of(node).cloned();
            *node = Node::string(settled, node.location.clone());
            mark.iter().for_each(|mark| marks.set(node, mark));
        });
        object.id = ObjectId::of(&object.node);
    }
}

/// Keeps what both texts share, so that a real change beside a random value still shows.
fn steady_part(text: &str, other: &str) -> String {
    let (lines, others) = (folded_lines(text), folded_lines(other));
    if lines.len() != others.len() {
        return GENERATED.to_owned();
    }
    let steady = lines.iter().zip(&others).map(|(line, other)| steady_line(line, other));
    steady.collect::<Vec<_>>().join("\n")
}

/// A key or certificate counts as one line, as its length is random too.
fn folded_lines(text: &str) -> Vec<String> {
    let (mut lines, mut is_inside) = (Vec::<String>::new(), false);
    for line in text.split('\n') {
        match lines.last_mut().filter(|_| is_inside) {
            Some(last) => last.push_str(line.trim()),
            None => lines.push(line.to_owned()),
        }
        is_inside = (is_inside || line.contains("-----BEGIN")) && !line.contains("-----END");
    }
    lines
}

fn steady_line(line: &str, other: &str) -> String {
    const SEPARATORS: [char; 7] = [' ', '"', '\'', ',', '@', ';', '&'];
    /// Two random texts may share a shorter word by chance.
    const SHORTEST_WORD: usize = 4;
    if line == other {
        return line.to_owned();
    }
    let [mine, theirs] = [line, other].map(|it| Vec::from_iter(it.split_inclusive(SEPARATORS)));
    let start = mine.iter().zip(&theirs).take_while(|(a, b)| a == b).count();
    let ends = mine[start..].iter().rev().zip(theirs[start..].iter().rev());
    let end = mine.len() - ends.take_while(|(a, b)| a == b).count();
    let mut steady = mine[..start].concat();
    if let Some((word, other)) = mine[..end].get(start).zip(theirs.get(start)) {
        steady.push_str(shared_label(word, other));
    }
    let shared: HashSet<_> = theirs[start..].iter().collect();
    let mut is_in_gap = false;
    for word in &mine[start..end] {
        let is_kept = word.len() >= SHORTEST_WORD && shared.contains(word);
        match (is_kept, is_in_gap) {
            (true, true) => steady.extend([" ", word]),
            (true, false) => steady.push_str(word),
            (false, false) => steady.push_str(GENERATED),
            (false, true) => {}
        }
        is_in_gap = !is_kept;
    }
    if is_in_gap && end < mine.len() {
        steady.extend(mine[end - 1].chars().next_back());
    }
    steady + &mine[end..].concat()
}

/// Such as the `key=` or `db://user:` that two words start with, but not the hour of a time.
fn shared_label<'a>(word: &'a str, other: &str) -> &'a str {
    let labels = word.rmatch_indices([':', '=']).map(|(at, _)| &word[..=at]);
    let is_named = |label: &&str| label[..label.len() - 1].ends_with(char::is_alphabetic);
    labels.filter(is_named).find(|label| other.starts_with(label)).unwrap_or_default()
}

/// The values with every secret among them changed; `None` if there is none.
pub fn with_other_secrets(values: &Values) -> Option<Node> {
    let mut changed = values.node.clone();
    changed.walk_mut(&mut |node| {
        if values.marks.is_secret(node) {
            match node.typed(Dialect::Resource) {
                Some(Typed::String(text)) => {
                    *node = Node::string(
                        text.chars().map(next).collect::<String>(),
                        node.location.clone(),
                    )
                }
                Some(Typed::Int(number)) => {
                    *node = Node::plain((number ^ 1).to_string(), node.location.clone())
                }
                Some(Typed::Float(number)) => {
                    *node = Node::plain((number + 1.0).to_string(), node.location.clone())
                }
                _ => {}
            }
        }
    });
    (!changed.same_value(&values.node)).then_some(changed)
}

/// Another character of the same class, so that a pattern in a schema is likely to hold.
fn next(character: char) -> char {
    match character {
        '9' => '0',
        'z' => 'a',
        'Z' => 'A',
        _ if character.is_ascii_alphanumeric() => char::from(character as u8 + 1),
        _ => character,
    }
}

/// Hides all that differs in a render with other secrets.
pub fn hide_derived(objects: &mut [Object], with_other_secrets: &[Object]) {
    for (position, object) in objects.iter_mut().enumerate() {
        if let Some(other) = counterpart(object, position, with_other_secrets) {
            each_difference(&mut object.node, &other.node, &mut |node, _| object.marks.hide(node));
        }
    }
}

/// Hides the words of a complaint that are not in the complaint about other secrets.
pub fn hide_quoted(complaint: &mut String, with_other_secrets: &str) {
    let steady: HashSet<_> = with_other_secrets.split_whitespace().collect();
    let shown = |word| if steady.contains(word) { word } else { MASK };
    let mut words: Vec<_> = complaint.split_whitespace().map(shown).collect();
    words.dedup_by(|a, b| *a == MASK && *b == MASK);
    *complaint = match words[..] {
        [MASK] => {
            "It fails only with its secret values, so what helm says is not shown.".to_owned()
        }
        _ => words.join(" "),
    };
}

/// If the chart refuses other secrets: hides what looks like a digest, or holds a secret as it is.
pub fn hide_suspects(objects: &mut [Object], values: &Values) {
    let leaves = crate::object::leaves(&values.node);
    let secrets: Vec<_> = leaves
        .iter()
        .filter(|leaf| values.marks.is_secret(leaf))
        .filter_map(|leaf| leaf.text())
        .filter(|text| !text.is_empty())
        .collect();
    for object in objects {
        for leaf in crate::object::leaves(&object.node) {
            let text = leaf.text().unwrap_or_default();
            let has_digest =
                text.split(|letter: char| !letter.is_ascii_hexdigit()).any(|run| run.len() >= 32);
            if has_digest
                || secrets
                    .iter()
                    .any(|secret| text == *secret || secret.len() >= 4 && text.contains(secret))
            {
                object.marks.hide(leaf);
            }
        }
    }
}
