//! `targetPath` in `valuesFrom`, which is read as `helm --set` reads its argument.

use heddle_source::{Diagnostic, Location};
use heddle_yaml::{MAX_DEPTH, Node};

const MAX_INDEX: usize = 1000;

/// Splits at each separator that no backslash protects, and drops the backslashes.
fn split(text: &str, separator: char) -> Vec<String> {
    let (mut parts, mut part, mut characters) = (Vec::new(), String::new(), text.chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' => part.extend(characters.next()),
            _ if character == separator => parts.push(std::mem::take(&mut part)),
            _ => part.push(character),
        }
    }
    parts.push(part);
    parts
}

pub fn value(text: &str, is_literal: bool, at: &Location) -> Node {
    let is_quoted =
        ['"', '\''].iter().any(|&quote| text.starts_with(quote) && text.ends_with(quote));
    let scalar = |text: String| {
        let lower = text.to_lowercase();
        let is_typed = ["true", "false", "null", "0"].contains(&lower.as_str())
            || !text.starts_with('0') && text.parse::<i64>().is_ok();
        if is_typed && !is_quoted {
            Node::plain(lower, at.clone())
        } else {
            Node::string(text, at.clone())
        }
    };
    let bare = if is_quoted { text.trim_matches(['"', '\'']) } else { text };
    match bare.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
        _ if is_literal => Node::string(text, at.clone()),
        Some(items) => {
            Node::sequence(split(items, ',').into_iter().map(scalar).collect(), at.clone())
        }
        None => scalar(split(bare, ',').join(",")),
    }
}

pub fn set(values: &mut Node, path: &Node, value: Node) -> Result<(), Diagnostic> {
    let invalid = || {
        Diagnostic::error("`targetPath` is not valid")
            .at(path.location.clone())
            .help(format!("Write it as for `helm --set`, such as `hosts[0].name`, with no index above {MAX_INDEX}."))
    };
    let text = path
        .text()
        .filter(|text| text.matches(['.', '[']).count() < MAX_DEPTH)
        .ok_or_else(invalid)?;
    let null = || Node::null(path.location.clone());
    let mut slot = values;
    for part in split(text, '.') {
        let mut pieces = part.split('[');
        slot = slot.get_or_insert(pieces.next().unwrap_or_default(), null);
        for piece in pieces {
            let index = piece.strip_suffix(']').and_then(|index| index.parse::<usize>().ok());
            let index = index.filter(|index| *index <= MAX_INDEX).ok_or_else(invalid)?;
            if slot.as_sequence().is_none() {
                *slot = Node::sequence(Vec::new(), path.location.clone());
            }
            let items = slot.as_sequence_mut().ok_or_else(invalid)?;
            items.resize_with(items.len().max(index + 1), null);
            slot = &mut items[index];
        }
    }
    *slot = value;
    Ok(())
}
