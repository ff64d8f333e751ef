//! The kustomize-controller that a cluster runs, as far as its version and flags change a render.

use heddle_engines::config::FluxVersion;
use heddle_yaml::Node;

use crate::cluster::{Held, Index};
use crate::object::{HELM_GROUP, OPERATOR_GROUP, Object, ObjectId, leaves};

const NEWEST: (u32, u32) = (u32::MAX, u32::MAX);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Controller {
    /// The minor and patch numbers. Flux 2.N ships controller 1.N.
    version: (u32, u32),
    /// An unset variable is an error.
    pub strict: bool,
    pub remote_bases: bool,
}

/// The settings of a FluxInstance, or those that its Helm chart would give one.
pub fn instance_settings(document: &Node) -> Option<&Node> {
    match document.text_at(&["kind"]) {
        Some("FluxInstance") => document.get("spec"),
        Some("HelmRelease") => document.at(&["spec", "values", "instance"]),
        Some(_) => None,
        None => document.get("instance"),
    }
}

/// The second and third numbers of a version; `x` or a range stands for the newest.
fn numbers(version: &str) -> Option<(u32, u32)> {
    let mut parts =
        version.trim_start_matches(['v', '~', '=']).split('.').map(|part| part.parse().ok());
    match parts.next()?? {
        0 => Some((0, 0)),
        _ => Some((parts.next()??, parts.next().flatten().unwrap_or(u32::MAX))),
    }
}

fn installed_version(object: &Object) -> Option<(u32, u32)> {
    let containers = object.spec_items(&["template", "spec", "containers"]);
    let image = containers.first().and_then(|container| container.text_at(&["image"]));
    let tag = image.and_then(|image| image.split('@').next()?.rsplit(':').next());
    let release = instance_settings(&object.node)
        .and_then(|settings| settings.text_at(&["distribution", "version"]))
        .or(object.node.text_at(&["metadata", "labels", "app.kubernetes.io/version"]));
    tag.and_then(numbers).or_else(|| Some((numbers(release?)?.0, u32::MAX)))
}

impl Controller {
    /// Also returns the object that told.
    pub fn of(
        index: &Index,
        namespace: &str,
        configured: Option<FluxVersion>,
    ) -> (Self, Option<Held>) {
        let candidates = [
            ("apps", "Deployment", namespace, "kustomize-controller"),
            (OPERATOR_GROUP, "FluxInstance", namespace, "flux"),
            (HELM_GROUP, "HelmRelease", namespace, "flux-instance"),
        ];
        let found = candidates
            .map(|(group, kind, namespace, name)| ObjectId::new(group, kind, namespace, name));
        let installer = found.iter().find_map(|id| index.get(id));
        let installed = installer.and_then(|held| installed_version(&held.object));
        let version =
            configured.map(|version| (version.minor, u32::MAX)).or(installed).unwrap_or(NEWEST);

        let words = installer.map(|held| leaves(&held.object.node)).unwrap_or_default();
        let switch = |name: &str| {
            let mut mentions = words.iter().filter_map(|word| word.text()?.split_once(name));
            mentions.next_back().map(|(_, rest)| !rest.starts_with("=false"))
        };
        let strict = switch("StrictPostBuildSubstitutions").unwrap_or(version >= (9, 0));
        let remote_bases = switch("--no-remote-bases") != Some(true);
        (Self { version, strict, remote_bases }, installer.cloned())
    }

    /// Knows `substituteStrategy` and `buildMetadata`, and adds an `openapi` schema to its own.
    pub fn is_2_9(&self) -> bool {
        self.version >= (9, 0)
    }

    pub fn merges_images(&self) -> bool {
        self.version >= (9, 4)
    }
}
