//! Paths such as `spec/containers/image`, which say where a transformer writes.

use std::borrow::Cow;
use std::sync::Arc;

use heddle_yaml::{MAX_DEPTH, Node};

use crate::edit::Editor;
use crate::resource::{Id, Resource, group_and_version};
use crate::shape::Settings;
use crate::{Result, problem};

/// A group, version and kind, of which an empty part stands for any.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kinds {
    pub kind: Cow<'static, str>,
    pub group: Cow<'static, str>,
    pub version: Cow<'static, str>,
}

impl Kinds {
    pub fn read(settings: &Node) -> Self {
        let [kind, group, version] =
            ["kind", "group", "version"].map(|key| settings.str(key).to_owned().into());
        Self { kind, group, version }
    }

    pub fn include(&self, group: &str, version: &str, kind: &str) -> bool {
        let fits = |wanted: &str, actual| wanted.is_empty() || wanted == actual;
        fits(&self.kind, kind) && fits(&self.group, group) && fits(&self.version, version)
    }

    pub fn include_id(&self, id: Id) -> bool {
        self.include(id.group, id.version, id.kind)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldSpec {
    pub kinds: Kinds,
    pub path: Arc<str>,
    pub create: bool,
}

pub type Write<'a> = &'a mut dyn FnMut(&mut Node, &mut Editor) -> Result<()>;

impl FieldSpec {
    pub fn new(path: &str, create: bool) -> Self {
        Self { kinds: Kinds::default(), path: path.into(), create }
    }

    pub fn read_all(specs: &[Node]) -> Vec<Self> {
        let read = |spec| Self {
            kinds: Kinds::read(spec),
            ..Self::new(spec.str("path"), spec.flag("create"))
        };
        specs.iter().map(read).collect()
    }

    pub fn applies_to(&self, resource: &Resource) -> bool {
        let (group, version) = group_and_version(resource.node.str("apiVersion"));
        self.kinds.include(group, version, resource.kind())
    }

    /// Calls `write` on each field at this path, if the object is of this kind. Where the spec
    /// allows it, a missing field starts as `blank`.
    pub fn apply(&self, resource: &mut Resource, blank: Option<&Node>, write: Write) -> Result<()> {
        if self.applies_to(resource) { self.visit(resource, blank, write) } else { Ok(()) }
    }

    /// Like [`FieldSpec::apply`], whatever the object's kind.
    pub fn visit(&self, resource: &mut Resource, blank: Option<&Node>, write: Write) -> Result<()> {
        let Resource { node, editor, .. } = resource;
        let steps = split(&self.path, '/');
        if steps.len() > MAX_DEPTH || steps.iter().any(|step| step.is_empty()) {
            let summary = format!("the field path `{}` is not valid", self.path);
            return Err(problem(&node.location, summary, "Correct it in the field specs."));
        }
        self.descend(node, &steps, blank.filter(|_| self.create), &mut |field| {
            write(field, editor)
        })?;
        editor.commit(node);
        Ok(())
    }

    fn descend(
        &self,
        node: &mut Node,
        steps: &[Cow<str>],
        blank: Option<&Node>,
        write: &mut dyn FnMut(&mut Node) -> Result<()>,
    ) -> Result<()> {
        let Some((step, rest)) = steps.split_first() else { return write(node) };
        if node.is_null() {
            return Ok(());
        }
        if let Some(items) = node.as_sequence_mut() {
            return items.iter_mut().try_for_each(|item| self.descend(item, steps, blank, write));
        }
        if node.as_mapping().is_none() {
            let summary = format!("the path {} runs into a single value", self.path);
            return Err(problem(&node.location, summary, "Make this a mapping or a list."));
        }
        let list = step.strip_suffix("[]");
        let fresh = match (list, blank) {
            (Some(_), _) => Some(Node::sequence(Vec::new(), node.location.clone())),
            (_, Some(blank)) if rest.is_empty() => Some(blank.clone()),
            (_, blank) => blank.map(|blank| Node::mapping(Vec::new(), blank.location.clone())),
        };
        let child = match &fresh {
            Some(fresh) if list.is_none() => Some(node.get_or_insert(step, || fresh.clone())),
            _ => node.get_mut(list.unwrap_or(step)),
        };
        let Some(child) = child else { return Ok(()) };
        if let Some(fresh) = fresh.filter(|_| child.is_null()) {
            *child = fresh;
        }
        self.descend(child, rest, blank, write)
    }
}

/// Splits at each `separator` that has no backslash before it. A leading one is ignored.
pub fn split(path: &str, separator: char) -> Vec<Cow<'_, str>> {
    let mut steps: Vec<Cow<str>> = Vec::new();
    for part in path.strip_prefix(separator).unwrap_or(path).split(separator) {
        match steps.last_mut() {
            Some(last) if last.ends_with('\\') => {
                let last = last.to_mut();
                last.pop();
                last.push(separator);
                last.push_str(part);
            }
            _ => steps.push(part.into()),
        }
    }
    steps
}

pub fn expect_scalar(node: &Node) -> Result<&str> {
    let wrong =
        || problem(&node.location, "expected a single value here", "Remove the list or mapping.");
    node.as_scalar().map(|scalar| &*scalar.text).ok_or_else(wrong)
}
