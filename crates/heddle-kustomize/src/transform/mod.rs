//! The transformers, in the order in which a kustomization runs them.

mod embedded;
mod images;
mod json_patch;
mod merge;
mod merge_lists;
mod metadata;
mod patches;
mod replacements;
mod value_add;

use heddle_source::Location;
use heddle_yaml::Node;

use crate::config::{Config, add_specs};
use crate::fields::FieldSpec;
use crate::layer::{Frame, Layer, Run};
use crate::origin::{self, Origin};
use crate::resource::Resource;
use crate::shape::Settings;
use crate::{Result, hash, problem};
use metadata::{Affix, Namespace};

impl Run<'_> {
    pub fn transform(&mut self, frame: &Frame, layer: &mut Layer) -> Result<()> {
        self.run_fields(frame, layer)?;
        for (plugin, settings) in self.plugins(frame, "transformers")? {
            self.run_plugin(frame, &settings, layer)?;
            record(Origin::of(&plugin), plugin.kind(), Some(&plugin), &settings.location, layer);
        }
        for (_, settings) in self.plugins(frame, "validators")? {
            let mut after = layer.clone();
            self.run_plugin(frame, &settings, &mut after)?;
            let is_same = |(a, b): (&Resource, &Resource)| a.node.same_value(&b.node);
            if after.deleted.len() != layer.deleted.len()
                || !layer.resources.iter().zip(&after.resources).all(is_same)
            {
                return Err(problem(
                    &settings.location,
                    "this validator changes objects",
                    "List it under `transformers`.",
                ));
            }
        }
        Ok(())
    }

    fn run_fields(&mut self, frame: &Frame, layer: &mut Layer) -> Result<()> {
        let (file, place) = (&frame.file, &frame.place);
        let (config, schema) = (layer.config.clone(), self.schema.clone());
        let done = |kind: &str, settings: &Node, layer: &mut Layer| {
            record(frame.origin_of_file(), kind, None, &settings.location, layer);
        };
        if let Some(patches) = file.given("patchesStrategicMerge") {
            self.strategic_patches(place, patches.items(), &patches.location, layer)?;
            done("PatchStrategicMergeTransformer", patches, layer);
        }
        for patch in file.list("patches") {
            self.patch(place, patch, layer)?;
            done("PatchTransformer", patch, layer);
        }
        if let Some(namespace) = file.given("namespace") {
            Namespace::new(namespace, config.section("namespace"))
                .apply(&mut layer.resources, &schema)?;
            done("NamespaceTransformer", namespace, layer);
        }
        for (field, affix, kind) in [
            ("namePrefix", Affix::Prefix, "PrefixTransformer"),
            ("nameSuffix", Affix::Suffix, "SuffixTransformer"),
        ] {
            if let Some(text) = file.given(field) {
                affix.apply(text, config.section(field), &mut layer.resources, &schema)?;
                done(kind, text, layer);
            }
        }
        for labels in file.list("labels") {
            metadata::add_pairs(
                labels.get("pairs"),
                &label_fields(labels, &config)?,
                &mut layer.resources,
            )?;
            done("LabelTransformer", labels, layer);
        }
        if let Some(labels) = file.given("commonLabels").or(file.given("labels")) {
            metadata::add_pairs(
                file.get("commonLabels"),
                config.section("commonLabels"),
                &mut layer.resources,
            )?;
            done("LabelTransformer", labels, layer);
        }
        if let Some(pairs) = file.given("commonAnnotations") {
            metadata::add_pairs(
                Some(pairs),
                config.section("commonAnnotations"),
                &mut layer.resources,
            )?;
            done("AnnotationsTransformer", pairs, layer);
        }
        for patch in file.list("patchesJson6902") {
            self.json_6902(place, patch, "patch", layer)?;
            done("PatchJson6902Transformer", patch, layer);
        }
        for replica in file.list("replicas") {
            metadata::set_replicas(
                replica,
                config.section("replicas"),
                &mut layer.resources,
                &schema,
            )?;
            done("ReplicaCountTransformer", replica, layer);
        }
        for image in file.list("images").iter().chain(file.list("imageTags")) {
            images::apply(image, config.section("images"), &mut layer.resources)?;
            done("ImageTagTransformer", image, layer);
        }
        if let Some(replacements) = file.given("replacements") {
            self.replacements(place, replacements.items(), layer)?;
            done("ReplacementTransformer", replacements, layer);
        }
        Ok(())
    }

    /// A transformer file brings its own field specs, and gets none of the defaults.
    fn run_plugin(&mut self, frame: &Frame, settings: &Node, layer: &mut Layer) -> Result<()> {
        let (place, at, schema) = (&frame.place, &settings.location, &self.schema.clone());
        let specs = &FieldSpec::read_all(settings.list("fieldSpecs"));
        let nothing = Node::string("", at.clone());
        let field = |key| settings.get(key).unwrap_or(&nothing);
        let resources = &mut layer.resources;
        match settings.str("kind") {
            "PatchStrategicMergeTransformer" => {
                let patches: Vec<_> = settings
                    .list("paths")
                    .iter()
                    .chain(settings.given("patches"))
                    .cloned()
                    .collect();
                self.strategic_patches(place, &patches, at, layer)
            }
            "PatchTransformer" => self.patch(place, settings, layer),
            "PatchJson6902Transformer" => self.json_6902(place, settings, "jsonOp", layer),
            "NamespaceTransformer" => {
                let name = field("metadata").get("namespace").unwrap_or(&nothing);
                Namespace::new(name, specs).configured(settings)?.apply(resources, schema)
            }
            kind @ ("PrefixTransformer" | "SuffixTransformer" | "PrefixSuffixTransformer") => {
                if settings.get("fieldSpecs").is_none() {
                    return Err(problem(
                        at,
                        format!("this {kind} has no `fieldSpecs`"),
                        "Add `fieldSpecs: [{path: metadata/name}]`.",
                    ));
                }
                [("Prefix", "prefix", Affix::Prefix), ("Suffix", "suffix", Affix::Suffix)]
                    .into_iter()
                    .filter(|(part, ..)| kind.contains(part))
                    .try_for_each(|(_, key, affix)| {
                        affix.apply(field(key), specs, resources, schema)
                    })
            }
            "LabelTransformer" => metadata::add_pairs(settings.get("labels"), specs, resources),
            "AnnotationsTransformer" => {
                metadata::add_pairs(settings.get("annotations"), specs, resources)
            }
            "ReplicaCountTransformer" => {
                metadata::set_replicas(field("replica"), specs, resources, schema)
            }
            "ImageTagTransformer" => images::apply(field("imageTag"), specs, resources),
            "ReplacementTransformer" => {
                self.replacements(place, settings.list("replacements"), layer)
            }
            "ValueAddTransformer" => self.add_value(place, settings, resources),
            "HashTransformer" => hash::add_suffixes(resources, schema),
            kind => Err(problem(
                at,
                format!("there is no built-in transformer {kind}"),
                "Check the spelling of `kind`.",
            )),
        }
    }
}

fn label_fields(labels: &Node, config: &Config) -> Result<Vec<FieldSpec>> {
    let mut specs = FieldSpec::read_all(labels.list("fields"));
    let mut add = |more: &[FieldSpec]| add_specs(&mut specs, more, &labels.location);
    add(config.section("labels"))?;
    if labels.flag("includeSelectors") {
        add(config.section("commonLabels"))?;
    } else {
        if labels.flag("includeTemplates") {
            add(config.section("templateLabels"))?;
        }
        add(&[FieldSpec::new("metadata/labels", true)])?;
    }
    Ok(specs)
}

/// With any `buildMetadata`, each transformer leaves a note on every object.
fn record(
    origin: Option<Origin>,
    kind: &str,
    plugin: Option<&Resource>,
    at: &Location,
    layer: &mut Layer,
) {
    if let Some(origin) = origin {
        let step = origin.of_step(kind, plugin);
        layer.resources.iter_mut().for_each(|it| origin::record_transformation(it, &step, at));
    }
}
