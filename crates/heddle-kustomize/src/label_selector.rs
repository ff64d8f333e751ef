//! Kubernetes' selector syntax: `a=b`, `a!=b`, `a in (b, c)`, `a notin (b)`, `a`, `!a`, `a>1`.

use std::cmp::Ordering;

use heddle_yaml::Node;

use crate::shape::Settings;

enum Test {
    Exists,
    In(Vec<String>),
    Compares(Ordering, i64),
}

struct Requirement {
    key: String,
    test: Test,
    negated: bool,
}

pub struct LabelSelector(Vec<Requirement>);

impl LabelSelector {
    pub fn parse(text: &str) -> Option<Self> {
        if text.trim().is_empty() {
            return Some(Self(Vec::new()));
        }
        let mut in_list = false;
        let clauses = text.split(|character| {
            in_list = character == '(' || in_list && character != ')';
            character == ',' && !in_list
        });
        clauses.map(|clause| requirement(clause.trim())).collect::<Option<_>>().map(Self)
    }

    pub fn matches(&self, labels: Option<&Node>) -> bool {
        self.0.iter().all(|Requirement { key, test, negated }| {
            let value = labels.and_then(|labels| labels.get(key)).map(Node::raw);
            *negated
                != value.is_some_and(|value| match test {
                    Test::Exists => true,
                    Test::In(values) => values.iter().any(|wanted| wanted == value),
                    Test::Compares(order, bound) => {
                        value.parse::<i64>().is_ok_and(|it| it.cmp(bound) == *order)
                    }
                })
        })
    }
}

fn is_name(text: &str, limit: usize) -> bool {
    let is_alphanumeric = |character: char| character.is_ascii_alphanumeric();
    text.len() <= limit
        && text.starts_with(is_alphanumeric)
        && text.ends_with(is_alphanumeric)
        && text.chars().all(|character| is_alphanumeric(character) || "-_.".contains(character))
}

fn one_of<'a>(values: impl IntoIterator<Item = &'a str>) -> Option<Test> {
    let value = |text: &str| (text.is_empty() || is_name(text, 63)).then(|| text.to_owned());
    values.into_iter().map(str::trim).map(value).collect::<Option<_>>().map(Test::In)
}

fn requirement(clause: &str) -> Option<Requirement> {
    let (key, rest) = match clause.strip_prefix('!') {
        Some(key) => (key.trim_start(), "!"),
        None => {
            clause.split_at(clause.find([' ', '\t', '=', '!', '<', '>']).unwrap_or(clause.len()))
        }
    };
    let (domain, name) = key.split_once('/').unwrap_or(("a", key));
    if !is_name(domain, 253) || !is_name(name, 63) {
        return None;
    }
    const OPERATORS: [&str; 7] = ["==", "=", "!=", "in", "notin", "<", ">"];
    let rest = rest.trim_start();
    let operator = OPERATORS.into_iter().find(|operator| rest.starts_with(operator)).unwrap_or("");
    let operand = rest[operator.len()..].trim();
    let test = match operator {
        "" if rest.is_empty() || clause.starts_with('!') => Test::Exists,
        "" => return None,
        "in" | "notin" => one_of(operand.strip_prefix('(')?.strip_suffix(')')?.split(','))?,
        "<" => Test::Compares(Ordering::Less, operand.parse().ok()?),
        ">" => Test::Compares(Ordering::Greater, operand.parse().ok()?),
        _ => one_of([operand])?,
    };
    let negated = clause.starts_with('!') || matches!(operator, "!=" | "notin");
    Some(Requirement { key: key.into(), test, negated })
}
