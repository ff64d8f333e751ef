//! As much of Python's syntax as it takes to see imports, strings and one call.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Name(&'a str),
    /// A string that means what it says.
    Text(&'a str),
    /// A string with fields or escapes, as it is written.
    Computed(&'a str),
    Sign(char),
}

pub fn tokens(mut rest: &str) -> Vec<Token<'_>> {
    let is_name = |character: char| character.is_alphanumeric() || character == '_';
    let mut found = Vec::new();
    while let Some(first) = rest.chars().next() {
        let (word, after) = rest.split_at(rest.find(|it| !is_name(it)).unwrap_or(rest.len()));
        let is_prefix = word.len() <= 2 && word.chars().all(|it| "rRbBuUfFtT".contains(it));
        if is_prefix && after.starts_with(['"', '\'']) {
            let (text, end) = string(after);
            let is_plain = !text.contains('\\') && !word.contains(['f', 'F', 't', 'T']);
            found.push(if is_plain { Token::Text(text) } else { Token::Computed(text) });
            rest = end;
        } else if !word.is_empty() {
            found.push(Token::Name(word));
            rest = after;
        } else if first == '#' {
            rest = rest.split_once(['\n', '\r']).map_or("", |split| split.1);
        } else {
            found.extend((!first.is_whitespace() && first != '\\').then_some(Token::Sign(first)));
            rest = &rest[first.len_utf8()..];
        }
    }
    found
}

/// The content of the string that `text` starts with, and what follows it.
fn string(text: &str) -> (&str, &str) {
    let is_long = text.starts_with("\"\"\"") || text.starts_with("'''");
    let (quote, body) = text.split_at(if is_long { 3 } else { 1 });
    let mut characters = body.char_indices();
    while let Some((index, character)) = characters.next() {
        if character == '\\' {
            characters.next();
        } else if body[index..].starts_with(quote) || character == '\n' && !is_long {
            return (&body[..index], &body[index + quote.len()..]);
        }
    }
    (body, "")
}

/// With those of the fields of f-strings, each after its string.
pub fn tokens_and_fields(text: &str) -> Vec<Token<'_>> {
    let mut found = Vec::new();
    for token in tokens(text) {
        found.push(token);
        if let Token::Computed(text) = token {
            let fields = text.split('{').skip(1).filter_map(|rest| rest.split('}').next());
            found.extend(fields.flat_map(tokens));
        }
    }
    found
}

/// The first name of each module that is imported. The names after `from x import` are among
/// them, which at worst selects too much.
pub fn imports<'a>(tokens: &[Token<'a>]) -> Vec<&'a str> {
    let mut names = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let mut rest = &tokens[index + 1..];
        while let (Token::Name("import" | "from"), [Token::Name(name), after @ ..]) = (token, rest)
        {
            names.push(*name);
            rest = after;
            while let [Token::Sign('.') | Token::Name("as"), Token::Name(_), after @ ..] = rest {
                rest = after;
            }
            let [Token::Sign(','), after @ ..] = rest else { break };
            rest = after;
        }
    }
    names
}

/// The arguments of the call whose opening bracket comes just before `tokens`.
pub fn arguments<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    let (mut found, mut start, mut depth) = (Vec::new(), 0, 0);
    for (index, token) in tokens.iter().enumerate() {
        match token {
            Token::Sign('(' | '[' | '{') => depth += 1,
            Token::Sign(')' | ']' | '}') if depth > 0 => depth -= 1,
            Token::Sign(end @ (',' | ')')) if depth == 0 => {
                found.extend((index > start).then(|| &tokens[start..index]));
                start = index + 1;
                if *end == ')' {
                    break;
                }
            }
            _ => {}
        }
    }
    found
}
