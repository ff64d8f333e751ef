//! A HelmRelease with its chart and values looked up.

use std::sync::Arc;

use heddle_source::{Diagnostic, Location};
use heddle_yaml::{Dialect, Node, ParseOptions, Style, parse_with};

use super::chart::{Chart, Finder, Origin};
use super::target_path;
use crate::build::Unbuilt;
use crate::cluster::{Held, Index};
use crate::object::{Object, ObjectId, flag, is_ciphertext, leaves, merge};
use crate::secrecy::{conceal_by_name, concealed};
use crate::source::{Home, Sources};
use crate::substitute::Marks;

const LONGEST_NAME: usize = 53;

pub struct Release {
    pub object: Arc<Object>,
    pub chart: Chart,
    /// Those of its sources and `valuesFrom` that the repository holds.
    pub uses: Vec<Held>,
}

pub struct Values {
    pub node: Node,
    /// Which of them are secret, or came from variables.
    pub marks: Marks,
    /// The entries of `valuesFrom` that cannot be read, each with whatever stands for its content.
    pub unread: Vec<(ObjectId, String)>,
    /// Some are known only once another stack is applied.
    pub is_pending: bool,
}

impl Values {
    /// Whether the cluster has values that these lack.
    pub fn are_partial(&self) -> bool {
        !self.unread.is_empty() || self.has_stand_ins()
    }

    /// Whether what cannot be read is the same in both.
    pub fn hides_the_same(&self, other: &Self) -> bool {
        self.unread == other.unread
            && self.is_pending == other.is_pending
            && self.marks.unread() == other.marks.unread()
    }

    fn has_stand_ins(&self) -> bool {
        let is_stand_in = |leaf: &Node| {
            leaf.text().is_some_and(is_ciphertext)
                || self.marks.of(leaf).is_some_and(|mark| !mark.unread.is_empty())
        };
        leaves(&self.node).into_iter().any(is_stand_in)
    }
}

fn referent(release: &Object, reference: &Node) -> ObjectId {
    ObjectId { namespace: release.id.namespace.clone(), ..release.id.referent("", reference) }
}

impl Release {
    pub fn resolve(object: &Arc<Object>, index: &Index, sources: &Sources, home: &Home) -> Self {
        let references = object.spec_items(&["valuesFrom"]).iter();
        let uses = references
            .filter_map(|reference| index.get(&referent(object, reference)).cloned())
            .collect();
        let mut finder = Finder { index, sources, home, uses };
        Self { object: object.clone(), chart: finder.chart(object), uses: finder.uses }
    }

    /// The entries of `valuesFrom` that no manifest defines.
    pub fn lacks(&self) -> impl Iterator<Item = (ObjectId, Location)> {
        let references = self.object.spec_items(&["valuesFrom"]).iter();
        let wanted = references.map(|it| (referent(&self.object, it), it.location.clone()));
        wanted.filter(|(id, _)| !self.uses.iter().any(|held| held.object.id == *id))
    }

    pub fn namespace(&self) -> &str {
        self.object.spec_text(&["targetNamespace"]).unwrap_or(&self.object.id.namespace)
    }

    /// The name that Helm knows it by.
    pub fn name(&self) -> String {
        let name = match (
            self.object.spec_text(&["releaseName"]),
            self.object.spec_text(&["targetNamespace"]),
        ) {
            (Some(name), _) => name.to_owned(),
            (None, Some(namespace)) => format!("{namespace}-{}", self.object.id.name),
            (None, None) => self.object.id.name.clone(),
        };
        match name.get(..40).filter(|_| name.len() > LONGEST_NAME) {
            Some(start) => format!(
                "{start}-{}",
                &heddle_model::sha256(name.as_bytes())["sha256:".len()..][..12]
            ),
            None => name,
        }
    }

    /// What it has that makes helm-controller uninstall `earlier` rather than upgrade it.
    pub fn reinstalls(&self, earlier: &Self) -> Option<&'static str> {
        let [old_storage, storage] = [&earlier.object, &self.object]
            .map(|it| it.spec_text(&["storageNamespace"]).unwrap_or(&it.id.namespace));
        let strategy = self.object.spec_text(&["upgrade", "chartNameChangeStrategy"]);
        let has_other_chart =
            || self.chart.name().zip(earlier.chart.name()).is_some_and(|(new, old)| new != old);
        match () {
            () if self.namespace() != earlier.namespace() => Some("a new target namespace"),
            () if self.name() != earlier.name() => Some("a new release name"),
            () if storage != old_storage => Some("a new storage namespace"),
            () if strategy != Some("InPlaceUpdate") && has_other_chart() => {
                Some("a chart of another name")
            }
            () => None,
        }
    }

    /// Whether it cannot be installed without this ConfigMap or Secret.
    pub fn requires(&self, id: &ObjectId) -> bool {
        let mut references = self.object.spec_items(&["valuesFrom"]).iter();
        references.any(|it| referent(&self.object, it) == *id && !flag(it, "optional"))
    }

    /// Whether Helm installs or updates the chart's `crds` directory.
    pub fn applies_crds(&self, is_new: bool) -> bool {
        match is_new {
            true => self.object.spec_text(&["install", "crds"]) != Some("Skip"),
            false => self.object.spec_text(&["upgrade", "crds"]) == Some("CreateReplace"),
        }
    }

    /// The fields, other than chart and values, that change what it renders.
    pub fn settings(&self) -> Vec<&Node> {
        let keys = [
            "releaseName",
            "targetNamespace",
            "storageNamespace",
            "postRenderers",
            "commonMetadata",
        ];
        keys.iter().filter_map(|key| self.object.spec(&[key])).flat_map(leaves).collect()
    }

    pub fn same_settings(&self, other: &Self) -> bool {
        let same = |key: &str| match (self.object.spec(&[key]), other.object.spec(&[key])) {
            (Some(a), Some(b)) => a.same_value(b),
            (a, b) => a.is_none() && b.is_none(),
        };
        self.reinstalls(other).is_none() && same("postRenderers") && same("commonMetadata")
    }

    /// A mistake that shows without running helm.
    pub fn problem(&self) -> Option<Diagnostic> {
        match &self.chart.origin {
            Origin::Unbuilt(Unbuilt::Failed(errors)) => errors.first().cloned(),
            _ => self.values().err(),
        }
    }

    pub fn values(&self) -> Result<Values, Diagnostic> {
        let node = Node::mapping(Vec::new(), self.object.node.location.clone());
        let (marks, is_pending) = (concealed(&self.object), false);
        let mut values = Values { node, marks, unread: Vec::new(), is_pending };
        let mut targeted = Vec::new();
        for reference in self.object.spec_items(&["valuesFrom"]) {
            let id = referent(&self.object, reference);
            let Some(Held { object: source, .. }) =
                self.uses.iter().find(|held| held.object.id == id)
            else {
                values.unread.push((id, String::new()));
                continue;
            };
            let key = reference.text_at(&["valuesKey"]).unwrap_or("values.yaml");
            if source.pending.has(key) {
                values.is_pending = true;
                continue;
            }
            let Some(entry) = source.node.at(&["data", key]) else {
                if flag(reference, "optional") {
                    continue;
                }
                return Err(Diagnostic::error(format!("{id} has no key `{key}`"))
                    .at(reference.location.clone())
                    .help("Add the key, or name the right one as `valuesKey`."));
            };
            let Some(text) = source.readable(entry) else {
                values.unread.push((id, entry.text().unwrap_or_default().to_owned()));
                continue;
            };
            let node = match reference.text_at(&["targetPath"]) {
                Some(_) => target_path::value(&text, flag(reference, "literal"), &entry.location),
                None => document(&text, entry)?,
            };
            values.marks.inherit(&node, &source.marks);
            values.is_pending |= source.marks.is_pending(entry);
            if source.is_secret() || source.marks.of(entry).is_some_and(|it| it.is_opaque()) {
                values.marks.hide(&node);
            }
            match reference.get("targetPath") {
                Some(path) => targeted.push((path, node)),
                None => merge(&mut values.node, &node),
            }
        }
        if let Some(inline) = self.object.spec(&["values"]) {
            merge(&mut values.node, inline);
            values.is_pending |= self.object.marks.is_pending(inline);
        }
        for (path, node) in targeted {
            target_path::set(&mut values.node, path, node)?;
        }
        conceal_by_name(&values.node, &mut values.marks);
        Ok(values)
    }
}

/// The values file that a ConfigMap entry holds, with its lines where they are written.
fn document(text: &str, entry: &Node) -> Result<Node, Diagnostic> {
    let Location { file, line } = &entry.location;
    let has_lines =
        *line == 0 || entry.as_scalar().is_some_and(|scalar| scalar.style == Style::Literal);
    let options = ParseOptions { line_offset: *line, allow_duplicate_keys: true };
    let parsed = parse_with(text, file, options)
        .map_err(|error| if has_lines { error } else { error.at(entry.location.clone()) })?;
    let node = parsed
        .into_iter()
        .next()
        .unwrap_or_else(|| Node::null(entry.location.clone()))
        .normalized(Dialect::Yaml11);
    Ok(if has_lines { node } else { node.relocated(&entry.location) })
}
