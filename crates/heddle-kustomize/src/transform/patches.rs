//! Loading patches of either kind, and finding the objects that they change.

use heddle_source::Location;
use heddle_yaml::Node;

use super::{json_patch, merge};
use crate::documents::Text;
use crate::files::Place;
use crate::layer::{Layer, Run, is_inline};
use crate::resource::{Resource, check_unique, find, stringify};
use crate::select::Selector;
use crate::shape::Settings;
use crate::{Result, problem};

impl Run<'_> {
    fn patch_text(
        &mut self,
        place: &Place,
        settings: &Node,
        field: &str,
        trim: bool,
    ) -> Result<Text> {
        let inline = settings.get(field).filter(|text| !text.raw().trim().is_empty());
        match (inline, settings.given("path")) {
            (Some(text), None) => Ok(Text::inline(text, trim)),
            (None, Some(path)) => self.text(place, path),
            _ => {
                let summary = format!("a patch takes either `{field}` or `path`");
                Err(problem(&settings.location, summary, "Give exactly one of them."))
            }
        }
    }

    /// An entry of `patches`.
    pub(super) fn patch(
        &mut self,
        place: &Place,
        settings: &Node,
        layer: &mut Layer,
    ) -> Result<()> {
        let text = self.patch_text(place, settings, "patch", true)?;
        let target = settings.get("target");
        let mut patches = match text.objects() {
            Ok(patches) => patches,
            Err(_) if text.json_or_settings().is_ok_and(|it| it.as_sequence().is_some()) => {
                let operations = json_patch::read(&text)?;
                for index in self.json_targets(settings, layer)? {
                    layer.resources[index].remember_id(&self.schema);
                    json_patch::apply(&operations, &mut layer.resources[index])?;
                }
                return Ok(());
            }
            Err(failure) => return Err(failure),
        };
        let allows = |option| settings.get("options").is_some_and(|it| it.flag(option));
        let allowed =
            merge::Allowed { name: allows("allowNameChange"), kind: allows("allowKindChange") };
        if allowed.name || allowed.kind {
            patches.iter_mut().for_each(|patch| stringify(patch, "annotations"));
        }
        match (target, &patches[..]) {
            (Some(target), [patch]) => {
                let selected = Selector::new(target)?.select(&layer.resources, &self.schema)?;
                self.merge_into(&selected, &with_text_metadata(patch), allowed, layer)?;
                check_unique(&layer.resources, &self.schema, Some(&settings.location))
            }
            (Some(target), [_, _, ..]) => {
                let summary = "a patch with several documents cannot have a `target`";
                Err(problem(&target.location, summary, "Make each document an entry of its own."))
            }
            _ => patches.iter().try_for_each(|patch| {
                self.merge_into(&[self.named_by(patch, layer)?], patch, allowed, layer)
            }),
        }
    }

    /// The entries of `patchesStrategicMerge`.
    pub(super) fn strategic_patches(
        &mut self,
        place: &Place,
        entries: &[Node],
        at: &Location,
        layer: &mut Layer,
    ) -> Result<()> {
        let mut patches = Vec::new();
        for entry in entries {
            let text = if is_inline(entry) {
                Text::inline(entry, false)
            } else {
                self.text(place, entry)?
            };
            patches.extend(text.objects()?);
        }
        if patches.is_empty() {
            return Err(problem(at, "these patches are empty", "Remove them."));
        }
        for patch in &patches {
            let target = self.named_by(patch, layer)?;
            self.merge_into(
                &[target],
                &with_text_metadata(patch),
                merge::Allowed::default(),
                layer,
            )?;
        }
        check_unique(&layer.resources, &self.schema, Some(at))
    }

    /// An entry of `patchesJson6902`, with the operations in `field`.
    pub(super) fn json_6902(
        &mut self,
        place: &Place,
        settings: &Node,
        field: &str,
        layer: &mut Layer,
    ) -> Result<()> {
        let operations = json_patch::read(&self.patch_text(place, settings, field, false)?)?;
        if operations.is_empty() || settings.get("target").and_then(|it| it.given("name")).is_none()
        {
            let summary = "this JSON patch needs operations and a `target` with a `name`";
            return Err(problem(
                &settings.location,
                summary,
                "Add what is missing, or list it under `patches`.",
            ));
        }
        (self.json_targets(settings, layer)?.into_iter())
            .try_for_each(|index| json_patch::apply(&operations, &mut layer.resources[index]))
    }

    fn json_targets(&self, settings: &Node, layer: &Layer) -> Result<Vec<usize>> {
        let missing = || {
            problem(
                &settings.location,
                "a JSON patch needs a `target`",
                "Say which objects it changes.",
            )
        };
        Selector::new(settings.get("target").ok_or_else(missing)?)?
            .select(&layer.resources, &self.schema)
    }

    /// The one object that has or had the id written in `patch`.
    fn named_by(&self, patch: &Node, layer: &Layer) -> Result<usize> {
        let wanted = Resource::new(patch.clone());
        let (summary, help) = match find(&layer.resources, wanted.id(&self.schema), &self.schema)[..]
        {
            [index] => return Ok(index),
            [] => {
                let similar = layer
                    .resources
                    .iter()
                    .find(|it| it.kind() == wanted.kind() && it.was_named(wanted.name()));
                let help = similar
                    .map(|it| format!("Did you mean {it} of {}?", it.node.str("apiVersion")));
                (
                    format!("there is no {wanted} to patch"),
                    help.unwrap_or_else(|| {
                        "Check its apiVersion, kind, name and namespace.".into()
                    }),
                )
            }
            _ => (
                format!("several objects have been called {wanted}"),
                "Give the patch a `target`.".into(),
            ),
        };
        Err(problem(&patch.location, summary, help))
    }

    fn merge_into(
        &mut self,
        targets: &[usize],
        patch: &Node,
        allowed: merge::Allowed,
        layer: &mut Layer,
    ) -> Result<()> {
        let mut deleted = Vec::new();
        for &index in targets {
            self.has_merged = true;
            if !merge::apply(patch, allowed, &mut layer.resources[index], &self.schema)? {
                deleted.push(index);
            }
        }
        if !deleted.is_empty() {
            let mut positions = 0..;
            let is_deleted = |_: &mut Resource| {
                positions.next().is_some_and(|it| deleted.binary_search(&it).is_ok())
            };
            for mut resource in layer.resources.extract_if(.., is_deleted) {
                resource.node.location = patch.get("$patch").unwrap_or(patch).location.clone();
                layer.deleted.push(resource);
            }
        }
        Ok(())
    }
}

/// Except under `patches` without a target, a patch's labels and annotations are read as text, so
/// `null` there sets "null" and deletes nothing.
fn with_text_metadata(patch: &Node) -> Node {
    let mut patch = patch.clone();
    stringify(&mut patch, "labels");
    stringify(&mut patch, "annotations");
    patch
}
