//! ConfigMaps and Secrets made from literals and files.

use base64::prelude::{BASE64_STANDARD, Engine};
use heddle_source::Location;
use heddle_yaml::{Entry, Node, Scalar, Style};
use indexmap::IndexMap;

use crate::edit::new_string;
use crate::files::Place;
use crate::layer::{Frame, Layer, Run};
use crate::origin::{self, ORIGIN, Origin};
use crate::resource::{Resource, find, stringify};
use crate::shape::Settings;
use crate::{Result, problem, try_all};

/// kustomize stops reading an env file, without a word, at a line this long.
const MAX_ENV_LINE: usize = 64 << 10;

type Values = IndexMap<String, (Vec<u8>, Location)>;

impl Run<'_> {
    pub fn generate(&mut self, frame: &Frame, layer: &mut Layer) -> Result<()> {
        let shared = frame.file.get("generatorOptions");
        for (field, kind) in [("configMapGenerator", "ConfigMap"), ("secretGenerator", "Secret")] {
            try_all(frame.file.list(field), |settings| {
                let mut resource = self.generated(&frame.place, kind, settings, shared)?;
                if let Some(origin) = frame.origin_of_file() {
                    let note = origin.of_step(&format!("{kind}Generator"), None);
                    origin::annotate(&mut resource, ORIGIN, &note, &settings.location);
                }
                self.absorb(frame, resource, settings, layer)
            })?;
        }
        for (plugin, mut settings) in self.plugins(frame, "generators")? {
            for field in ["name", "namespace"] {
                if let (None, Some(value)) = (settings.given(field), plugin.metadata(field)) {
                    settings.set(field, value.clone());
                }
            }
            let mut resource = match plugin.kind() {
                "ConfigMapGenerator" => {
                    self.generated(&frame.place, "ConfigMap", &settings, None)?
                }
                "SecretGenerator" => self.generated(&frame.place, "Secret", &settings, None)?,
                "IAMPolicyGenerator" => workload_identity(&settings)?,
                kind => {
                    let summary = format!("the generator {kind} is not supported");
                    let help = "Use ConfigMapGenerator, SecretGenerator or IAMPolicyGenerator.";
                    return Err(problem(&settings.location, summary, help));
                }
            };
            if let Some(origin) = Origin::of(&plugin) {
                let note = origin.of_step(plugin.kind(), Some(&plugin));
                origin::annotate(&mut resource, ORIGIN, &note, &settings.location);
            }
            self.absorb(frame, resource, &settings, layer)?;
        }
        Ok(())
    }

    fn generated(
        &mut self,
        place: &Place,
        kind: &str,
        settings: &Node,
        shared: Option<&Node>,
    ) -> Result<Resource> {
        let mut node = blank(kind, settings, &settings.location)?;
        let is_secret = kind == "Secret";
        let (mut data, mut binary) = (Vec::new(), Vec::new());
        for (key, (bytes, location)) in self.values(place, settings)? {
            let (entries, text) = match std::str::from_utf8(&bytes) {
                _ if is_secret => (&mut data, wrapped_base64(&bytes)),
                Ok(text) => (&mut data, text.to_owned()),
                Err(_) => (&mut binary, wrapped_base64(&bytes)),
            };
            entries.push(data_entry(&key, &text, &location));
        }
        if is_secret {
            let default = || Node::string("Opaque", settings.location.clone());
            node.set("type", settings.given("type").cloned().unwrap_or_else(default));
        }
        for (field, entries) in [("data", data), ("binaryData", binary)] {
            if !entries.is_empty() || is_secret && field == "data" {
                node.set(field, Node::mapping(entries, settings.location.clone()));
            }
        }
        let options: Vec<_> = shared.into_iter().chain(settings.get("options")).collect();
        for field in ["labels", "annotations"] {
            for (key, value) in
                options.iter().filter_map(|it| it.get(field)).flat_map(Node::entries)
            {
                let value = Node::scalar(
                    Scalar::new(value.raw(), Style::SingleQuoted),
                    value.location.clone(),
                );
                node.set_at(&["metadata", field, key], value);
            }
        }
        if let Some(immutable) =
            options.iter().find(|it| it.flag("immutable")).and_then(|it| it.get("immutable"))
        {
            node.set("immutable", immutable.clone());
        }
        let mut resource = Resource::new(node);
        resource.history.is_generated = true;
        resource.history.needs_hash = !options.iter().any(|it| it.flag("disableNameSuffixHash"));
        Ok(resource)
    }

    fn values(&mut self, place: &Place, settings: &Node) -> Result<Values> {
        let mut values = Values::new();
        let mut add = |key: &str, value: Vec<u8>, at: Location, listed: &Location| {
            let Some((_, first)) = values.insert(key.into(), (value, at)) else { return Ok(()) };
            Err(problem(
                listed,
                format!("the key `{key}` is generated twice"),
                format!("Remove this one or the one from {first}."),
            ))
        };
        for entry in settings.list("envs").iter().chain(settings.given("env")) {
            let file = self.text(place, entry)?;
            for (line, number) in file.content.split('\n').zip(1..) {
                let at = Location { line: number, ..file.start().clone() };
                if line.len() >= MAX_ENV_LINE {
                    return Err(problem(
                        &at,
                        "this line is 64 KiB or longer",
                        "Put the value under `files`.",
                    ));
                }
                let line = line.strip_suffix('\r').unwrap_or(line).trim_start();
                let (key, value) = line.split_once('=').unwrap_or((line, ""));
                if !key.is_empty() && !key.starts_with('#') {
                    add(key, value.into(), at.clone(), &at)?;
                }
            }
        }
        for entry in settings.list("literals") {
            let Some((key, value)) = entry.raw().split_once('=').filter(|(key, _)| !key.is_empty())
            else {
                return Err(problem(
                    &entry.location,
                    "this literal has no key",
                    "Write it as KEY=VALUE.",
                ));
            };
            let unquoted = ['"', '\'']
                .into_iter()
                .find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
            add(key, unquoted.unwrap_or(value).into(), entry.location.clone(), &entry.location)?;
        }
        for entry in settings.list("files") {
            let text = entry.raw();
            let (key, path) =
                text.split_once('=').unwrap_or((text.rsplit('/').next().unwrap_or(text), text));
            if key.is_empty() || path.is_empty() || path.contains('=') {
                return Err(problem(
                    &entry.location,
                    "invalid entry under `files`",
                    "Write it as PATH or KEY=PATH.",
                ));
            }
            let (bytes, name) = self.bytes(place, path, &entry.location)?;
            add(key, bytes, Location::new(name, 0), &entry.location)?;
        }
        Ok(values)
    }

    /// Adds a generated object, or puts it in the place of an earlier one, as `behavior` says.
    fn absorb(
        &self,
        frame: &Frame,
        mut new: Resource,
        settings: &Node,
        layer: &mut Layer,
    ) -> Result<()> {
        let behavior = settings.str("behavior");
        let is_update = matches!(behavior, "merge" | "replace");
        let (summary, help) = match find(&layer.resources, new.id(&self.schema), &self.schema)[..] {
            [] if !is_update => {
                new.listed_at.clone_from(&frame.listed_at);
                layer.resources.push(new);
                return Ok(());
            }
            [index] if is_update => {
                update(&mut layer.resources[index], new, behavior == "merge");
                return Ok(());
            }
            [] => (
                format!("there is no {new} to {behavior}"),
                "Check the name and namespace, or remove `behavior`.",
            ),
            [_] => (format!("{new} exists already"), "Set `behavior` to merge or replace."),
            _ => (
                format!("several objects have been called {new}"),
                "Use the current name of one of them.",
            ),
        };
        Err(problem(&settings.location, summary, help))
    }
}

/// An object with only the name and namespace from `names`.
fn blank(kind: &str, names: &Node, at: &Location) -> Result<Node> {
    let mut node = Node::mapping(Vec::new(), at.clone());
    node.set("apiVersion", Node::string("v1", at.clone()));
    node.set("kind", Node::string(kind, at.clone()));
    if names.given("name").is_none() {
        return Err(problem(at, "this generator has no name", "Add `name`."));
    }
    for field in ["name", "namespace"] {
        if let Some(value) = names.given(field) {
            node.set_at(
                &["metadata", field],
                Node::scalar(new_string(value.raw()), value.location.clone()),
            );
        }
    }
    Ok(node)
}

fn workload_identity(settings: &Node) -> Result<Resource> {
    let (at, account) = (&settings.location, settings.get("serviceAccount").unwrap_or(settings));
    let Some(names) = settings.get("kubernetesService").filter(|_| settings.str("cloud") == "gke")
    else {
        return Err(problem(
            at,
            "invalid IAMPolicyGenerator",
            "Give `cloud: gke` and `kubernetesService`.",
        ));
    };
    let mut resource = Resource::new(blank("ServiceAccount", names, at)?);
    let address =
        format!("{}@{}.iam.gserviceaccount.com", account.str("name"), account.str("projectId"));
    origin::annotate(&mut resource, "iam.gke.io/gcp-service-account", &address, &account.location);
    Ok(resource)
}

fn data_entry(key: &str, text: &str, at: &Location) -> Entry {
    let value =
        if text.contains('\n') { Scalar::new(text, Style::Literal) } else { new_string(text) };
    Entry { key: Scalar::new(key, Style::Plain), value: Node::scalar(value, at.clone()) }
}

fn wrapped_base64(bytes: &[u8]) -> String {
    const WIDTH: usize = 70;
    let text = BASE64_STANDARD.encode(bytes);
    if text.len() < WIDTH {
        return text;
    }
    (0..text.len())
        .step_by(WIDTH)
        .flat_map(|at| [&text[at..text.len().min(at + WIDTH)], "\n"])
        .collect()
}

/// Only the name, labels, annotations and, in a merge, the data of the old object survive.
fn update(old: &mut Resource, new: Resource, keeps_data: bool) {
    let mut node = new.node;
    let mut inherit = |keys: &[&str], entry: fn(&str, &str, &Location) -> Entry| {
        let sides = || [&old.node, &node].into_iter().filter_map(|side| side.at(keys));
        let pairs: IndexMap<_, _> = sides().flat_map(Node::entries).collect();
        let entries: Vec<_> =
            pairs.iter().map(|(key, value)| entry(key, value.raw(), &value.location)).collect();
        let location = sides().next().map(|first| first.location.clone());
        match location.filter(|_| !entries.is_empty()) {
            Some(location) => node.set_at(keys, Node::mapping(entries, location)),
            None if keys.len() == 1 => drop(node.remove(keys[0])),
            None => {}
        }
    };
    inherit(&["metadata", "labels"], data_entry);
    inherit(&["metadata", "annotations"], data_entry);
    if keeps_data {
        inherit(&["data"], data_entry);
        inherit(&["binaryData"], data_entry);
        let keys = ["metadata", "annotations", ORIGIN];
        if let Some(origin) = old.node.at(&keys) {
            node.set_at(&keys, origin.clone());
        }
    }
    stringify(&mut node, "annotations");
    for field in ["name", "namespace"] {
        match old.metadata(field).filter(|value| value.text().is_some_and(|it| !it.is_empty())) {
            Some(value) => node.set_at(&["metadata", field], value.clone()),
            None => drop(node.get_mut("metadata").and_then(|metadata| metadata.remove(field))),
        }
    }
    old.node = node;
    old.bytes += new.bytes;
    old.history.needs_hash &= new.history.needs_hash;
}
