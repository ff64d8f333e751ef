//! Paths such as `spec.containers.[name=web].image`, used by replacements and vars.

use heddle_source::Location;
use heddle_yaml::{Entry, MAX_DEPTH, Node, Scalar, Style};

use crate::pattern::Pattern;
use crate::resource::Resource;
use crate::shape::Settings;
use crate::{Failure, Result, fields, problem};

#[derive(Clone)]
pub struct Path {
    pub steps: Vec<String>,
    /// Where it is written.
    pub at: Location,
}

enum Step<'a> {
    Field(&'a str),
    Index(usize),
    Each,
    /// The items of a list whose field has this value; without a field, the scalars that do.
    Where(&'a str, &'a str),
}

impl<'a> Step<'a> {
    fn of(text: &'a str) -> Self {
        let condition = text.strip_prefix('[').and_then(|it| it.strip_suffix(']')?.split_once('='));
        match (text.parse(), condition) {
            (Ok(index), _) => Self::Index(index),
            (_, Some((field, value))) => Self::Where(field, value),
            _ if text == "*" => Self::Each,
            _ => Self::Field(text),
        }
    }
}

/// A value taken from one object to be put in another.
pub struct Copied {
    pub node: Node,
    pub causes: Vec<Location>,
    pub is_secret: bool,
}

impl Copied {
    pub fn new(source: &Resource, path: &Path, node: &Node) -> Self {
        let is_data = !matches!(
            path.steps.first().map(String::as_str),
            Some("metadata" | "kind" | "apiVersion" | "type")
        );
        let trail = &source.editor.trail;
        let is_secret = source.kind() == "Secret" && is_data || trail.is_secret(node);
        Self { node: node.clone(), causes: trail.causes(&node.location), is_secret }
    }

    /// Notes that the value now at `at` was made from this one, because of the setting at `by`.
    pub fn record(&self, editor: &mut crate::edit::Editor, at: &Location, by: &Location) {
        self.causes.iter().chain([by]).for_each(|cause| editor.trail.add_cause(at, cause));
        if self.is_secret {
            editor.trail.add_secret(&self.node);
        }
    }
}

impl Path {
    /// Without a `field`, the path is `metadata.name`.
    pub fn read(field: Option<&Node>, owner: &Node) -> Result<Self> {
        let mut steps: Vec<String> = Vec::new();
        let mut parts = fields::split(field.map_or("metadata.name", Node::raw), '.').into_iter();
        while let Some(part) = parts.next() {
            let mut step = part.into_owned();
            let is_open = |step: &str| step.starts_with('[') && !step.ends_with(']');
            let has_dots = is_open(&step);
            while let Some(part) = is_open(&step).then(|| parts.next()).flatten() {
                step.extend([".", &part]);
            }
            steps.push(if has_dots && !step.contains('=') {
                step.trim_matches(['[', ']']).into()
            } else {
                step
            });
        }
        let path = Self { steps, at: field.unwrap_or(owner).location.clone() };
        let is_invalid =
            |step: &String| step.starts_with('[') && step.ends_with(']') && !step.contains('=');
        if path.steps.len() > MAX_DEPTH || path.steps.iter().any(is_invalid) {
            return Err(problem(
                &path.at,
                "invalid field path",
                "Write it as in `spec.ports.[name=web].port`.",
            ));
        }
        Ok(path)
    }

    pub fn missing_in(&self, resource: &Resource) -> Failure {
        let help = "Correct the path. To add a field to a target, set `options.create`.";
        problem(&self.at, format!("{resource} has no {}", self.steps.join(".")), help)
    }

    fn mismatch(&self, expected: &str, node: &Node) -> Failure {
        let summary =
            format!("the path {} expects {expected} at {}", self.steps.join("."), node.location);
        problem(&self.at, summary, "Correct the path.")
    }

    /// The one value at the path.
    pub fn get<'n>(&self, root: &'n Node) -> Option<&'n Node> {
        let mut steps = self.steps.iter().map(|step| step.trim()).filter(|step| !step.is_empty());
        steps.try_fold(root, |node, step| match position(node, step) {
            Some(index) => node.items().get(index),
            None => node.get(step).filter(|_| matches!(Step::of(step), Step::Field(_))),
        })
    }

    /// The scalar that the path runs into before its end, and the rest of the path.
    pub fn split_at_scalar<'n>(&self, mut node: &'n mut Node) -> Option<(&'n mut Node, Self)> {
        for (index, step) in self.steps.iter().enumerate() {
            if node.as_scalar().is_some() {
                return Some((
                    node,
                    Self { steps: self.steps[index..].to_vec(), at: self.at.clone() },
                ));
            }
            node = match position(node, step) {
                Some(index) => node.as_sequence_mut()?.get_mut(index)?,
                None => node.get_mut(step).filter(|_| matches!(Step::of(step), Step::Field(_)))?,
            };
        }
        None
    }

    /// Calls `write` on every value that the path matches, and counts them. With a `blank`,
    /// what is missing is created. Unlike in [`Path::get`], `[name=web]` takes a pattern.
    pub fn visit(
        &self,
        root: &mut Node,
        blank: Option<&Node>,
        write: &mut dyn FnMut(&mut Node) -> Result<()>,
    ) -> Result<usize> {
        self.descend(root, &self.steps, blank, write)
    }

    fn descend(
        &self,
        node: &mut Node,
        steps: &[String],
        blank: Option<&Node>,
        write: &mut dyn FnMut(&mut Node) -> Result<()>,
    ) -> Result<usize> {
        let Some((step, rest)) = steps.split_first() else { return write(node).map(|()| 1) };
        let fresh = blank.map(|blank| match rest.first().map(|next| Step::of(next)) {
            None => blank.clone(),
            Some(Step::Index(_) | Step::Where(..)) => Node::sequence(Vec::new(), self.at.clone()),
            Some(_) => Node::mapping(Vec::new(), self.at.clone()),
        });
        let step = Step::of(step);
        if let Step::Field(name) = step {
            if node.as_mapping().is_none() {
                return Err(self.mismatch("a mapping", node));
            }
            let child = match fresh {
                Some(fresh) => Some(node.get_or_insert(name, || fresh)),
                None => node.get_mut(name),
            };
            return child.map_or(Ok(0), |child| self.descend(child, rest, blank, write));
        }
        if node.as_sequence().is_none() {
            return Err(self.mismatch("a list", node));
        }
        let items = node.as_sequence_mut().expect("it is a list");
        let mut count = 0;
        match step {
            Step::Index(index) => {
                items.extend(fresh.filter(|_| index == items.len()));
                let Some(item) = items.get_mut(index) else {
                    return Err(self.mismatch("a longer list", node));
                };
                count = self.descend(item, rest, blank, write)?;
            }
            Step::Where(field, value) => {
                let pattern = Pattern::part(value, &self.at)?;
                let rest = if field.is_empty() { &[] } else { rest };
                let matches = |item: &&mut Node| {
                    let tested = if field.is_empty() { Some(&**item) } else { item.get(field) };
                    tested.is_some_and(|tested| pattern.is_in(&as_written(tested)))
                };
                for item in items.iter_mut().filter(matches) {
                    count += self.descend(item, rest, blank, write)?;
                }
                if count == 0 && blank.is_some() {
                    let value = Node::scalar(Scalar::new(value, Style::Untagged), self.at.clone());
                    let mut item = match field {
                        "" => value,
                        _ => Node::mapping(vec![Entry::new(field, value)], self.at.clone()),
                    };
                    count = self.descend(&mut item, rest, blank, write)?;
                    items.push(item);
                }
            }
            _ => {
                for item in items {
                    count += self.descend(item, rest, blank, write)?;
                }
            }
        }
        Ok(count)
    }
}

/// The item of a list that one step names exactly.
fn position(list: &Node, step: &str) -> Option<usize> {
    let mut items = list.as_sequence()?.iter();
    match Step::of(step) {
        Step::Index(index) => Some(index),
        Step::Field("-") => items.len().checked_sub(1),
        Step::Where("", value) => items.position(|item| item.raw() == value),
        Step::Where(field, value) => {
            items.position(|item| item.get(field).is_some_and(|it| it.raw() == value))
        }
        _ => None,
    }
}

/// Patterns see the quotes around a value.
fn as_written(node: &Node) -> String {
    let quote = match node.as_scalar().map(|scalar| scalar.style) {
        Some(Style::SingleQuoted) => "'",
        Some(Style::DoubleQuoted) => "\"",
        _ => "",
    };
    [quote, node.raw(), quote].concat()
}
