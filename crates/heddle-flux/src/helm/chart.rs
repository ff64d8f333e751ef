//! Which chart a HelmRelease installs.

use std::collections::BTreeSet;
use std::sync::Arc;

use heddle_source::{Diagnostic, Location, MAX_TEXT_BYTES, RepoPath, Tree};
use heddle_yaml::{Node, parse};

use crate::artifact::{Artifact, File};
use crate::build::Unbuilt;
use crate::cluster::{Held, Index};
use crate::object::{Object, ObjectId, SOURCE_GROUP};
use crate::source::{Home, Sources, clamped};

/// A chart for `helm pull`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// A name in `repository`, or an `oci://` URL.
    pub chart: String,
    pub repository: Option<String>,
    pub version: Option<String>,
    pub plain_http: bool,
}

impl Address {
    pub fn new(repository: &str, name: &str, version: Option<String>, plain_http: bool) -> Self {
        let url = repository.trim_end_matches('/');
        let (chart, repository) = match url.starts_with("oci://") {
            true => (format!("{url}/{name}"), None),
            false => (name.to_owned(), Some(url.to_owned())),
        };
        Self { chart, repository, version, plain_http }
    }

    /// Whether it means the same chart for ever.
    pub fn is_exact(&self) -> bool {
        let is_exact = |version: &str| {
            let numbers =
                version.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default();
            !version.contains(' ')
                && numbers.split('.').filter(|part| part.parse::<u64>().is_ok()).count() == 3
        };
        self.chart.contains("@sha256:") || self.version.as_deref().is_some_and(is_exact)
    }
}

pub enum Origin {
    Remote(Address),
    /// A directory or archive in an artifact, and the directories of its `file://` dependencies.
    Local {
        artifact: Arc<Artifact>,
        path: RepoPath,
        parts: BTreeSet<RepoPath>,
    },
    Unbuilt(Unbuilt),
}

pub struct Chart {
    pub origin: Origin,
    /// The values that say which chart it is.
    pub named_by: Vec<Node>,
    pub values_files: Vec<String>,
    pub ignores_missing_values_files: bool,
    /// Flux takes a chart in git anew only when its version changes.
    pub follows_version: bool,
}

pub struct Finder<'a> {
    pub index: &'a Index,
    pub sources: &'a Sources<'a>,
    pub home: &'a Home,
    pub uses: Vec<Held>,
}

impl Finder<'_> {
    fn get(&mut self, id: &ObjectId) -> Result<Arc<Object>, Unbuilt> {
        let held = self.index.get(id).ok_or_else(|| {
            Unbuilt::OutOfReach(format!("{id} is not defined in this repository."))
        })?;
        self.uses.push(held.clone());
        Ok(held.object.clone())
    }

    pub fn chart(&mut self, release: &Object) -> Chart {
        let mut chart = Chart {
            origin: Origin::Unbuilt(Unbuilt::OutOfReach("It names no chart.".to_owned())),
            named_by: Vec::new(),
            values_files: Vec::new(),
            ignores_missing_values_files: false,
            follows_version: false,
        };
        let origin = match (release.spec(&["chartRef"]), release.spec(&["chart", "spec"])) {
            (Some(reference), _) => {
                self.referenced(&release.id.referent(SOURCE_GROUP, reference), &mut chart)
            }
            (None, Some(spec)) => self.specified(&release.id, spec, &mut chart),
            (None, None) => return chart,
        };
        Chart { origin: origin.unwrap_or_else(Origin::Unbuilt), ..chart }
    }

    fn referenced(&mut self, id: &ObjectId, chart: &mut Chart) -> Result<Origin, Unbuilt> {
        if id.kind == "ExternalArtifact" {
            return self.local(id, RepoPath::root(), None);
        }
        let source = self.get(id)?;
        if let Some(spec) = source.spec(&[]).filter(|_| id.kind == "HelmChart") {
            return self.specified(id, spec, chart);
        }
        let field = |key| source.spec(&["ref", key]);
        let version = field("semver").or(field("tag"));
        chart.named_by.extend(
            [source.spec(&["url"]), field("digest"), version].into_iter().flatten().cloned(),
        );
        let url = source.spec_text(&["url"]).unwrap_or_default().trim_end_matches('/');
        let (chart, version) = match field("digest").and_then(Node::text) {
            Some(digest) => (format!("{url}@{digest}"), None),
            // A tag cannot hold the `+` of a version.
            None => (
                url.to_owned(),
                version
                    .and_then(Node::text)
                    .filter(|tag| *tag != "latest")
                    .map(|tag| tag.replace('_', "+")),
            ),
        };
        Ok(Origin::Remote(Address {
            chart,
            repository: None,
            version,
            plain_http: source.spec_flag("insecure"),
        }))
    }

    fn specified(
        &mut self,
        owner: &ObjectId,
        spec: &Node,
        chart: &mut Chart,
    ) -> Result<Origin, Unbuilt> {
        let name = spec.text_at(&["chart"]).unwrap_or_default();
        let files = spec.get("valuesFiles").map_or(&[][..], Node::items);
        chart.named_by.extend(
            ["chart", "version"].iter().filter_map(|key| spec.get(key)).chain(files).cloned(),
        );
        chart.values_files = files.iter().filter_map(Node::text).map(str::to_owned).collect();
        chart.ignores_missing_values_files = crate::object::flag(spec, "ignoreMissingValuesFiles");
        let id = owner.referent(SOURCE_GROUP, spec.get("sourceRef").unwrap_or(spec));
        if id.kind != "HelmRepository" {
            chart.follows_version = spec.text_at(&["reconcileStrategy"]) != Some("Revision");
            let mut origin =
                self.local(&id, clamped(name), spec.get("chart").map(|name| &name.location))?;
            if let Origin::Local { parts, .. } = &mut origin {
                parts.extend(chart.values_files.iter().map(|file| clamped(file)));
            }
            return Ok(origin);
        }
        let source = self.get(&id)?;
        chart.named_by.extend(source.spec(&["url"]).cloned());
        let url = source.spec_text(&["url"]).unwrap_or_default();
        let version = spec.text_at(&["version"]).map(str::to_owned);
        Ok(Origin::Remote(Address::new(url, name, version, source.spec_flag("insecure"))))
    }

    fn local(
        &mut self,
        id: &ObjectId,
        mut path: RepoPath,
        at: Option<&Location>,
    ) -> Result<Origin, Unbuilt> {
        let source = self.sources.resolve(id, &path, self.index, self.home);
        self.uses.extend(source.definitions);
        let artifact = source.artifact?;
        if let Some(gap) = artifact.gap_within(&path) {
            return Err(Unbuilt::OutOfReach(gap.reason.clone()));
        }
        let is_chart = |path: &RepoPath| artifact.file(&path.child("Chart.yaml")).is_some();
        if path.is_root() && !is_chart(&path) {
            // A packed chart has one directory at its top.
            let tops = artifact.list(&path).unwrap_or_default();
            path = tops.iter().map(|entry| path.child(&entry.name)).find(is_chart).unwrap_or(path);
        }
        if !is_chart(&path) && artifact.file(&path).is_none() {
            let error = Diagnostic::error(format!("{id} has no chart at {path}"));
            return Err(error
                .at(at.cloned())
                .help("Name the directory that holds Chart.yaml.")
                .into());
        }
        let (mut parts, mut pending) = (BTreeSet::new(), vec![path.clone()]);
        while let Some(directory) = pending.pop() {
            if parts.insert(directory.clone()) {
                let linked = dependencies(&artifact, &directory).into_iter();
                pending.extend(linked.filter_map(|(_, repository)| {
                    directory.join(repository.strip_prefix("file://")?)
                }));
            }
        }
        Ok(Origin::Local { artifact, path, parts })
    }
}

pub fn manifest(artifact: &Artifact, directory: &RepoPath) -> Option<Node> {
    let file = directory.child("Chart.yaml");
    let text = (artifact as &dyn Tree).read_text(&file).ok()?;
    parse(&text, &artifact.origin(&file)).ok()?.into_iter().next()
}

/// The name and repository of each dependency that the chart does not carry with it.
pub fn dependencies(artifact: &Artifact, directory: &RepoPath) -> Vec<(Node, String)> {
    let carried = artifact.list(&directory.child("charts")).unwrap_or_default();
    let is_carried = |name: &str| {
        let is_version = |rest: &str| {
            rest.trim_start_matches("-v")
                .trim_start_matches('-')
                .starts_with(|first: char| first.is_ascii_digit())
        };
        carried
            .iter()
            .filter_map(|entry| entry.name.strip_prefix(name))
            .any(|rest| rest.is_empty() || rest.starts_with('-') && is_version(rest))
    };
    let manifest = manifest(artifact, directory);
    let listed =
        manifest.iter().filter_map(|manifest| manifest.get("dependencies")).flat_map(Node::items);
    let missing =
        listed.filter(|dependency| !is_carried(dependency.text_at(&["name"]).unwrap_or_default()));
    missing
        .filter_map(|dependency| {
            Some((dependency.clone(), dependency.text_at(&["repository"])?.to_owned()))
        })
        .collect()
}

impl Chart {
    /// The files of a local chart, by their paths in its artifact.
    fn local_files(&self) -> Vec<(RepoPath, &File)> {
        let Origin::Local { artifact, parts, .. } = &self.origin else { return Vec::new() };
        let files = parts.iter().flat_map(|part| {
            artifact.files_at(part).filter_map(|(rest, file)| Some((part.join(rest)?, file)))
        });
        files.collect()
    }

    /// The files of the repository that make it up.
    pub fn files(&self) -> BTreeSet<RepoPath> {
        self.local_files().into_iter().flat_map(|(_, file)| file.sources()).collect()
    }

    pub fn version(&self) -> Option<String> {
        let Origin::Local { artifact, path, .. } = &self.origin else { return None };
        Some(manifest(artifact, path)?.text_at(&["version"])?.to_owned())
    }

    /// What its Chart.yaml calls it, which is also how a repository or registry lists it.
    pub fn name(&self) -> Option<String> {
        match &self.origin {
            Origin::Remote(address) => {
                Some(address.chart.split("@sha256:").next()?.rsplit('/').next()?.to_owned())
            }
            Origin::Local { artifact, path, .. } => {
                Some(manifest(artifact, path)?.text_at(&["name"])?.to_owned())
            }
            Origin::Unbuilt(_) => None,
        }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        let contents = |chart: &Self| -> Vec<_> {
            chart
                .local_files()
                .into_iter()
                .map(|(path, file)| (path, file.read(MAX_TEXT_BYTES).ok()))
                .collect()
        };
        self.values_files == other.values_files
            && match (&self.origin, &other.origin) {
                (Origin::Remote(a), Origin::Remote(b)) => a == b,
                (Origin::Local { path: a, .. }, Origin::Local { path: b, .. }) => {
                    a == b && contents(self) == contents(other)
                }
                (Origin::Unbuilt(a), Origin::Unbuilt(b)) => {
                    std::mem::discriminant(a) == std::mem::discriminant(b)
                        && self
                            .named_by
                            .iter()
                            .map(Node::text)
                            .eq(other.named_by.iter().map(Node::text))
                }
                _ => false,
            }
    }
}
