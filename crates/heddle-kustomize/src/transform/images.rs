use heddle_yaml::{Node, Style};
use regex::Regex;

use crate::edit::{Editor, with_children};
use crate::fields::{FieldSpec, expect_scalar};
use crate::resource::Resource;
use crate::shape::Settings;
use crate::{Result, pattern, problem};

struct Rule<'a> {
    settings: &'a Node,
    /// Only for a name that is more than plain text.
    pattern: Option<Regex>,
}

/// Rewrites container lists at any depth, then the fields in `specs`. An image that is in both
/// is rewritten twice, which doubles a `tagSuffix`.
pub fn apply(settings: &Node, specs: &[FieldSpec], resources: &mut [Resource]) -> Result<()> {
    let name = settings.str("name");
    let full = || format!("^{name}(:[a-zA-Z0-9_.{{}}-]*)?(@sha256:[a-zA-Z0-9_.{{}}-]*)?$");
    let pattern =
        (!pattern::is_simple(name)).then(|| pattern::compile(&full(), &settings.location));
    let rule = Rule { settings, pattern: pattern.transpose()? };
    for resource in resources.iter_mut().filter(|it| it.kind() != "CustomResourceDefinition") {
        if let Some(node) = rule.in_containers(&resource.node, false, &mut resource.editor)? {
            resource.node = node;
        }
        for spec in specs {
            spec.apply(resource, None, &mut |field, editor| rule.rewrite(field, editor).map(drop))?;
        }
    }
    Ok(())
}

impl Rule<'_> {
    fn in_containers(
        &self,
        node: &Node,
        is_list: bool,
        editor: &mut Editor,
    ) -> Result<Option<Node>> {
        with_children(node, |key, child| {
            let holds_containers =
                key.is_some_and(|key| matches!(&*key.text, "containers" | "initContainers"));
            let changed = self.in_containers(child, holds_containers, editor)?;
            if !is_list || key.is_some() || child.is_null() {
                return Ok(changed);
            }
            if child.as_mapping().is_none() {
                return Err(problem(
                    &child.location,
                    "a container must be a mapping",
                    "`images` cannot read this list.",
                ));
            }
            let Some(mut image) = child.get("image").cloned() else { return Ok(changed) };
            if !self.rewrite(&mut image, editor)? {
                return Ok(changed);
            }
            let mut container = changed.unwrap_or_else(|| child.clone());
            container.set("image", image);
            Ok(Some(container))
        })
    }

    fn matches(&self, image: &str) -> bool {
        if let Some(pattern) = &self.pattern {
            return pattern.is_match(image);
        }
        let Some(rest) = pattern::after(self.settings.str("name"), image) else { return false };
        let is_word = |text: &str| {
            text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.{}-".contains(&byte))
        };
        let (tag, digest) = rest.split_once("@sha256:").unwrap_or((rest, ""));
        is_word(digest) && (tag.is_empty() || tag.strip_prefix(':').is_some_and(is_word))
    }

    /// Says whether `field` was this image.
    fn rewrite(&self, field: &mut Node, editor: &mut Editor) -> Result<bool> {
        let image = expect_scalar(field)?;
        if !self.matches(image) {
            return Ok(false);
        }
        // A colon before the first slash is a registry's port.
        let start = image.find('/').unwrap_or(0);
        let cut =
            |text: &'_ str, mark| text[start..].find(mark).map_or(text.len(), |at| start + at);
        let (tagged, digest) = image.split_at(cut(image, '@'));
        let (name, tag) = tagged.split_at(cut(tagged, ':'));
        let [tag, digest] = [tag, digest].map(|part| part.get(1..).unwrap_or_default());

        let new = |key| self.settings.str(key);
        let (tag, digest) = match (new("newTag"), new("digest"), new("tagSuffix")) {
            ("", "", "") => (tag.to_owned(), digest),
            ("", "", suffix) => ([tag, suffix].concat(), ""),
            (tag, digest, _) => (tag.to_owned(), digest),
        };
        let mut image = self.settings.given("newName").map_or(name, Node::raw).to_owned();
        for (mark, part) in [(":", &*tag), ("@", digest)].into_iter().filter(|it| !it.1.is_empty())
        {
            image.extend([mark, part]);
        }
        let mut causes = ["newTag", "digest", "tagSuffix", "newName"]
            .into_iter()
            .filter_map(|key| self.settings.given(key));
        let at = &causes.next().unwrap_or(self.settings).location;
        causes.for_each(|cause| editor.trail.add_cause(at, &cause.location));
        editor.amend(field, &image, Style::Untagged, at);
        Ok(true)
    }
}
