//! The `target` of a patch, and the `select` and `reject` of a replacement.

use heddle_yaml::Node;

use crate::label_selector::LabelSelector;
use crate::pattern::Pattern;
use crate::resource::{Id, Resource};
use crate::schema::Schema;
use crate::shape::Settings;
use crate::{Result, problem};

pub struct Selector<'a> {
    settings: &'a Node,
    group: Pattern,
    version: Pattern,
    kind: Pattern,
    name: Pattern,
    namespace: Pattern,
    /// `None` if invalid, which is an error only once an object is tested against it.
    labels: Option<LabelSelector>,
    annotations: Option<LabelSelector>,
}

impl<'a> Selector<'a> {
    pub fn new(settings: &'a Node) -> Result<Self> {
        let pattern = |key| {
            Pattern::whole(settings.str(key), &settings.get(key).unwrap_or(settings).location)
        };
        Ok(Self {
            settings,
            group: pattern("group")?,
            version: pattern("version")?,
            kind: pattern("kind")?,
            name: pattern("name")?,
            namespace: pattern("namespace")?,
            labels: LabelSelector::parse(settings.str("labelSelector")),
            annotations: LabelSelector::parse(settings.str("annotationSelector")),
        })
    }

    pub fn tests_id(&self) -> bool {
        ["group", "version", "kind", "name", "namespace"]
            .iter()
            .any(|key| self.settings.given(key).is_some())
    }

    pub fn tests_metadata(&self) -> bool {
        self.settings.given("labelSelector").or(self.settings.given("annotationSelector")).is_some()
    }

    fn matches_type(&self, id: Id) -> bool {
        self.kind.is_all_of(id.kind)
            && self.group.is_all_of(id.group)
            && self.version.is_all_of(id.version)
    }

    pub fn matches_id(&self, id: Id) -> bool {
        self.name.is_all_of(id.name)
            && self.namespace.is_all_of(id.namespace)
            && self.matches_type(id)
    }

    pub fn matches_metadata(&self, resource: &Resource) -> Result<bool> {
        let test = |selector: &Option<LabelSelector>, key, field| match selector {
            Some(selector) => Ok(selector.matches(resource.metadata(field))),
            None => Err(problem(
                &self.settings.get(key).unwrap_or(self.settings).location,
                format!("invalid `{key}`"),
                "Write it as in `app=web,tier in (a, b),!legacy`.",
            )),
        };
        Ok(test(&self.labels, "labelSelector", "labels")?
            && test(&self.annotations, "annotationSelector", "annotations")?)
    }

    /// The positions of the objects that a patch reaches. Name and namespace may each be the
    /// original one or the current one.
    pub fn select(&self, resources: &[Resource], schema: &Schema) -> Result<Vec<usize>> {
        let mut selected = Vec::new();
        for (index, resource) in resources.iter().enumerate() {
            if !self.kind.is_all_of(resource.kind()) {
                continue;
            }
            let ids = [resource.id(schema), resource.original_id(schema)];
            if self.matches_type(ids[0])
                && ids.iter().any(|id| self.name.is_all_of(id.name))
                && ids.iter().any(|id| self.namespace.is_all_of(id.namespace))
                && self.matches_metadata(resource)?
            {
                selected.push(index);
            }
        }
        Ok(selected)
    }
}
