//! The kustomization file that the controller builds: the directory's own with the Kustomization's
//! fields written into it, or one generated from the files there.

use heddle_kustomize::{Builder, KUSTOMIZATION_FILES, lenient};
use heddle_source::{Diagnostic, EntryKind, Location, RepoPath, Tree};
use heddle_yaml::{Node, emit};

use super::{Controller, Unbuilt};
use crate::artifact::Artifact;
use crate::object::{Object, leaves};

/// The fields of a Kustomization that [`top_file`] reads.
const FIELDS: [&str; 8] = [
    "targetNamespace",
    "namePrefix",
    "nameSuffix",
    "patches",
    "components",
    "ignoreMissingComponents",
    "images",
    "buildMetadata",
];

/// Equal for Kustomizations that make the same edits from the same lines.
#[derive(PartialEq, Eq, Hash)]
pub struct Edits(Vec<(&'static str, String, Vec<Location>)>);

impl Edits {
    pub fn of(definition: &Object) -> Self {
        let edit = |field| {
            let node = definition.spec(&[field])?;
            let lines = leaves(node).into_iter().map(|leaf| leaf.location.clone());
            Some((field, emit(node), lines.collect()))
        };
        Self(FIELDS.into_iter().filter_map(edit).collect())
    }
}

pub fn own_file(artifact: &Artifact, directory: &RepoPath) -> Option<RepoPath> {
    let mut files = KUSTOMIZATION_FILES.iter().map(|name| directory.child(name));
    files.find(|file| artifact.kind(file) == Some(EntryKind::File))
}

pub fn top_file(
    builder: &Builder,
    artifact: &Artifact,
    directory: &RepoPath,
    definition: &Object,
    controller: Controller,
) -> Result<Node, Unbuilt> {
    let mut file = match builder.kustomization(directory)? {
        Some(file) => {
            let mut file = lenient(file);
            if file.get("resources").is_none_or(|resources| resources.items().is_empty()) {
                let here = file.location.clone();
                file.set(
                    "buildMetadata",
                    Node::sequence(vec![Node::string("originAnnotations", here.clone())], here),
                );
            }
            file
        }
        None => generated(artifact, directory)?,
    };
    let replaced = [
        ("targetNamespace", "namespace"),
        ("namePrefix", "namePrefix"),
        ("nameSuffix", "nameSuffix"),
    ];
    for (field, key) in replaced {
        if let Some(value) = definition.spec(&[field]).filter(|value| value.text() != Some("")) {
            file.set(key, value.clone());
        }
    }
    for patch in definition.spec_items(&["patches"]) {
        list(&mut file, "patches").push(patch.clone());
    }
    for component in definition.spec_items(&["components"]) {
        let path = component.text().unwrap_or_default();
        if path.starts_with('/')
            || path.contains("://")
            || path.starts_with("git@")
            || path.starts_with("github.com/")
        {
            return Err(Diagnostic::error("a component's path is not local and relative")
                .at(component.location.clone())
                .help("Give it relative to `spec.path`.")
                .into());
        }
        let exists = directory
            .join(path)
            .is_some_and(|path| artifact.kind(&path).is_some() || artifact.gap_at(&path).is_some());
        if exists || !definition.spec_flag("ignoreMissingComponents") {
            list(&mut file, "components").push(component.clone());
        }
    }
    for image in definition.spec_items(&["images"]) {
        set_image(list(&mut file, "images"), image, controller);
    }
    if let Some(kinds) = definition
        .spec(&["buildMetadata"])
        .filter(|kinds| controller.is_2_9() && !kinds.items().is_empty())
    {
        file.set("buildMetadata", kinds.clone());
    }
    Ok(lenient(file))
}

fn list<'a>(file: &'a mut Node, key: &str) -> &'a mut Vec<Node> {
    if file.get(key).and_then(Node::as_sequence).is_none() {
        file.set(key, Node::sequence(Vec::new(), file.location.clone()));
    }
    file.get_mut(key).and_then(Node::as_sequence_mut).expect("it was just made a list")
}

fn set_image(images: &mut Vec<Node>, image: &Node, controller: Controller) {
    let Some(old) =
        images.iter_mut().find(|old| old.text_at(&["name"]) == image.text_at(&["name"]))
    else {
        return images.push(image.clone());
    };
    if !controller.merges_images() {
        return *old = image.clone();
    }
    let given: Vec<_> = image
        .entries()
        .filter(|(_, value)| value.text().is_some_and(|text| !text.is_empty()))
        .collect();
    if given.iter().any(|(key, _)| matches!(*key, "newTag" | "digest")) {
        old.remove("newTag");
        old.remove("digest");
    }
    given.into_iter().for_each(|(key, value)| old.set(key, value.clone()));
}

fn generated(artifact: &Artifact, directory: &RepoPath) -> Result<Node, Unbuilt> {
    if let Some(gap) = artifact.gap_within(directory) {
        return Err(Unbuilt::OutOfReach(gap.reason.clone()));
    }
    let mut found = Vec::new();
    manifests(artifact, directory, &mut found)?;
    let here = Location::new(artifact.origin(directory), 0);
    let entry = |path: &RepoPath| {
        let relative = format!("./{}", path.strip_prefix(directory).unwrap_or_default());
        Node::string(relative, Location::new(artifact.origin(path), 0))
    };
    let mut file = Node::mapping(Vec::new(), here.clone());
    if found.is_empty() {
        // What the controller writes, as kustomize refuses an empty file.
        file.set("namespace", Node::string("_placeholder", here));
    } else {
        file.set("resources", Node::sequence(found.iter().map(entry).collect(), here));
    }
    Ok(file)
}

fn manifests(
    artifact: &Artifact,
    directory: &RepoPath,
    found: &mut Vec<RepoPath>,
) -> Result<(), Diagnostic> {
    for entry in artifact.list(directory)? {
        let path = directory.child(&entry.name);
        match entry.kind {
            EntryKind::Directory if own_file(artifact, &path).is_none() => {
                manifests(artifact, &path, found)?
            }
            EntryKind::Directory => found.push(path),
            _ if is_yaml(&path) => found.push(path),
            _ => {}
        }
    }
    Ok(())
}

pub fn is_yaml(file: &RepoPath) -> bool {
    file.as_str().ends_with(".yaml") || file.as_str().ends_with(".yml")
}
