//! What happens once, after the top kustomization.

use heddle_yaml::{Entry, Node};

use crate::layer::{Layer, Run};
use crate::object::{secret_hashes, without_hashes};
use crate::order::{self, Ranking};
use crate::resource::{Resource, check_unique, stringify};
use crate::shape::Settings;
use crate::{Failure, Object, Result, documents, hash, origin, problem, references, try_all, vars};

const INTERNAL: &str = "internal.config.kubernetes.io/";
/// Notes that other tools leave about files, which kustomize removes.
const FILE_NOTES: [&str; 8] = [
    "config.kubernetes.io/path",
    "config.kubernetes.io/index",
    "config.k8s.io/id",
    "internal.config.kubernetes.io/path",
    "internal.config.kubernetes.io/index",
    "internal.config.kubernetes.io/id",
    "internal.config.kubernetes.io/seqindent",
    "internal.config.k8s.io/annotations-migration-resource-id",
];

impl Run<'_> {
    pub fn finish(&self, top: &Node, layer: &mut Layer) -> Result<Vec<Object>> {
        hash::add_suffixes(&mut layer.resources, &self.schema)?;
        let hashed = layer.resources.iter().filter(|resource| resource.unhashed_name.is_some());
        let hashed: Vec<_> = hashed.cloned().map(Object::from).collect();
        let mut objects = self.finish_hashed(top, layer);
        if let Err(Failure::Invalid(problems)) = &mut objects {
            let hashes: Vec<_> = secret_hashes(&hashed).collect();
            for text in problems.iter_mut().flat_map(|it| [&mut it.summary, &mut it.detail]) {
                *text = without_hashes(text, &hashes);
            }
        }
        objects
    }

    fn finish_hashed(&self, top: &Node, layer: &mut Layer) -> Result<Vec<Object>> {
        let options = &self.builder.options;
        try_all(&layer.resources, Resource::check_history)?;
        references::update(layer, &self.schema)?;
        vars::substitute(layer)?;
        let mut resources = std::mem::take(&mut layer.resources);
        try_all(&resources, |resource| documents::check_object(&resource.node))?;
        resources.retain(|it| {
            it.annotation("config.kubernetes.io/local-config").is_none_or(|it| it == "false")
        });

        let is_sorted = match top.get("sortOptions") {
            Some(sort_options) => order::apply(sort_options, &mut resources)?,
            None if options.sort => {
                Ranking::usual().sort(&mut resources);
                true
            }
            None => false,
        };
        if is_sorted {
            check_unique(&resources, &self.schema, None)?;
        }

        let asked = |option| top.list("buildMetadata").iter().find(|it| it.raw() == option);
        if let Some(entry) = asked("managedByLabel") {
            let help = "Its value is the version of the program that builds. Use `labels`.";
            let unknown =
                || problem(&entry.location, "`managedByLabel` is not supported here", help);
            let label =
                Node::string(options.managed_by.ok_or_else(unknown)?, entry.location.clone());
            for resource in &mut resources {
                resource
                    .node
                    .set_at(&["metadata", "labels", "app.kubernetes.io/managed-by"], label.clone());
            }
        }
        let mut unwanted = FILE_NOTES.to_vec();
        unwanted.extend(asked("originAnnotations").is_none().then_some(origin::ORIGIN));
        unwanted
            .extend(asked("transformerAnnotations").is_none().then_some(origin::TRANSFORMATIONS));
        try_all(&mut resources, |resource| tidy(resource, &unwanted))?;
        Ok(resources.into_iter().map(Object::from).collect())
    }
}

fn tidy(resource: &mut Resource, unwanted: &[&str]) -> Result<()> {
    let annotations =
        resource.node.at_mut(&["metadata", "annotations"]).and_then(Node::as_mapping_mut);
    if let Some(annotations) = annotations {
        annotations.retain(|entry| !unwanted.contains(&&*entry.key.text));
        if let Some(Entry { key, value }) =
            annotations.iter().find(|it| it.key.text.starts_with(INTERNAL))
        {
            let summary = format!("the annotation {} is not supported", key.text);
            return Err(problem(
                &value.location,
                summary,
                "It is kustomize's own bookkeeping. Remove it.",
            ));
        }
    }
    stringify(&mut resource.node, "annotations");
    resource.node = documents::settled(&resource.node)?;
    Ok(())
}
