//! One kustomization applied to what has been gathered so far, bases and components included.

use std::collections::HashSet;
use std::sync::Arc;

use heddle_source::{Diagnostic, Location, RepoPath};
use heddle_yaml::Node;

use crate::config::{self, Config};
use crate::documents::Text;
use crate::files::{Found, Place};
use crate::language::{self, is_component};
use crate::origin::{self, Origin};
use crate::resource::{Resource, check_unique};
use crate::schema::Schema;
use crate::shape::{Mode, Settings};
use crate::{Builder, KUSTOMIZATION_FILES, Result, crds, problem, try_all, vars};

const MAX_OBJECTS: usize = 100_000;
/// Bases that each list the next twice double the build at every step.
const MAX_BYTES: usize = 256 << 20;
const MAX_NESTING: usize = 50;
/// Components are applied anew each time they are listed, so few files can ask for many rounds.
const MAX_KUSTOMIZATIONS: usize = 10_000;

#[derive(Clone)]
pub struct Layer {
    pub resources: Vec<Resource>,
    pub deleted: Vec<Resource>,
    pub config: Arc<Config>,
    pub vars: Vec<Node>,
}

impl Default for Layer {
    fn default() -> Self {
        let config = config::DEFAULT.clone();
        Self { resources: Vec::new(), deleted: Vec::new(), config, vars: Vec::new() }
    }
}

/// A base, and what building it did to its [`Run`].
pub struct Built {
    layer: Layer,
    reads: HashSet<RepoPath>,
    entered: HashSet<Place>,
    has_merged: bool,
}

/// The kustomization that is being applied.
pub struct Frame {
    pub place: Place,
    pub file: Node,
    file_name: &'static str,
    /// Set if the top kustomization has `buildMetadata`.
    origin: Option<Origin>,
    /// The `components` entries that led here from the nearest base, innermost first.
    pub listed_at: Vec<Location>,
}

impl Frame {
    pub fn origin_of_file(&self) -> Option<Origin> {
        self.origin.as_ref().map(|origin| origin.join(self.file_name))
    }
}

/// One build.
pub struct Run<'a> {
    pub builder: &'a Builder,
    pub reads: Vec<RepoPath>,
    pub schema: Schema,
    /// Whether a strategic merge has needed the schema yet.
    pub has_merged: bool,
    /// The kustomizations in progress, outermost first.
    open: Vec<Place>,
    entered: Vec<Place>,
    applied: usize,
}

impl<'a> Run<'a> {
    pub fn new(builder: &'a Builder) -> Self {
        Self {
            builder,
            reads: Vec::new(),
            schema: Schema::default(),
            has_merged: false,
            open: Vec::new(),
            entered: Vec::new(),
            applied: 0,
        }
    }

    pub fn top_frame(&mut self, place: Place, given: Option<Node>) -> Result<Frame> {
        let (file_name, file) = match given {
            Some(file) => {
                (self.kustomization_file(&place)?.map_or(KUSTOMIZATION_FILES[0], |it| it.0), file)
            }
            None => self.kustomization(&place, &Location::new(place.name(), 0))?,
        };
        let origin = (!file.list("buildMetadata").is_empty()).then(Origin::default);
        let frame = Frame { place, file, file_name, origin, listed_at: Vec::new() };
        self.load_schema(&frame, self.builder.options.extend_openapi)?;
        Ok(frame)
    }

    fn kustomization(&mut self, directory: &Place, at: &Location) -> Result<(&'static str, Node)> {
        let Some((name, file)) = self.kustomization_file(directory)? else {
            let summary = format!("{} has no kustomization file", directory.name());
            return Err(problem(at, summary, "Add one named exactly kustomization.yaml."));
        };
        let read = || {
            language::read_kustomization(
                &self.read_text(&file, &Location::new(file.name(), 0))?.settings()?,
            )
        };
        Ok((name, self.builder.kustomizations.get(&file, read)?))
    }

    /// The first `openapi` of a build holds for the rest of it.
    fn load_schema(&mut self, frame: &Frame, keeps_built_in: bool) -> Result<()> {
        let Some(openapi) = frame.file.get("openapi") else { return Ok(()) };
        match (openapi.get("path"), openapi.get("version")) {
            (Some(path), None) => {
                let text = self.text(&frame.place, path)?;
                if !self.schema.is_custom() {
                    self.schema = Schema::from_openapi(&text.json_or_settings()?, keeps_built_in);
                }
                Ok(())
            }
            (None, version) if version.is_none_or(|it| matches!(it.raw(), "" | "v1.21.2")) => {
                Ok(())
            }
            _ => Err(problem(
                &openapi.location,
                "invalid `openapi`",
                "Give either `path` or `version: v1.21.2`.",
            )),
        }
    }

    pub fn apply(&mut self, frame: &Frame, layer: &mut Layer) -> Result<()> {
        self.open.push(frame.place.clone());
        self.entered.push(frame.place.clone());
        let applied = self.apply_fields(frame, layer);
        self.open.pop();
        applied
    }

    fn apply_fields(&mut self, frame: &Frame, layer: &mut Layer) -> Result<()> {
        let file = &frame.file;
        self.gather(frame, file.list("resources").iter().chain(file.list("bases")), layer)?;
        self.configure(frame, layer)?;
        self.generate(frame, layer)?;
        for entry in file.list("components") {
            let Found::Directory(place) = self.find(&frame.place, entry)? else {
                let summary = format!("{} is a file", entry.raw());
                return Err(problem(
                    &entry.location,
                    summary,
                    "Name the directory of the component.",
                ));
            };
            let component = self.enter(frame, entry, place, true, layer)?;
            self.apply(&component, layer)?;
            check_unique(&layer.resources, &self.schema, Some(&entry.location))?;
        }
        self.transform(frame, layer)?;
        vars::bind(file.list("vars"), layer, &self.schema)
    }

    fn configure(&mut self, frame: &Frame, layer: &mut Layer) -> Result<()> {
        let mut own = config::DEFAULT.clone();
        for entry in frame.file.list("configurations") {
            let file = self.text(&frame.place, entry)?.settings()?;
            let added = Config::read(&language::CONFIGURATION.read(&file, Mode::Strict)?);
            Arc::make_mut(&mut own).add(&added, &entry.location)?;
        }
        Config::join(&mut layer.config, &own, &frame.file.location)?;
        for entry in frame.file.list("crds") {
            let added = crds::config(&self.text(&frame.place, entry)?.json_or_settings()?)?;
            Arc::make_mut(&mut layer.config).add(&added, &entry.location)?;
        }
        Ok(())
    }

    /// Adds the objects of files and bases.
    pub fn gather<'n>(
        &mut self,
        frame: &Frame,
        entries: impl IntoIterator<Item = &'n Node>,
        layer: &mut Layer,
    ) -> Result<()> {
        // After a base has failed only files are checked, or shared bases could fail over and over.
        let mut base_failed = false;
        let mut bytes: usize = layer.resources.iter().map(|resource| resource.bytes).sum();
        try_all(entries, |entry| {
            let start = layer.resources.len();
            match self.find(&frame.place, entry)? {
                Found::Directory(_) if base_failed => {}
                Found::Directory(place) => {
                    self.add_base(frame, entry, place, layer)
                        .inspect_err(|_| base_failed = true)?;
                }
                Found::File(file) => {
                    let parse = || {
                        self.read_text(&file, &Location::new(file.name(), 0))?
                            .objects()
                            .map(Arc::from)
                    };
                    add_objects(frame, entry, &self.builder.objects.get(&file, parse)?, layer);
                }
                Found::Download(text) => add_objects(frame, entry, &text.objects()?, layer),
            }
            for resource in &mut layer.resources[start..] {
                bytes += resource.bytes;
                resource.listed_at.push(entry.location.clone());
                resource.listed_at.extend_from_slice(&frame.listed_at);
            }
            if layer.resources.len() + layer.deleted.len() > MAX_OBJECTS || bytes > MAX_BYTES {
                (*layer, bytes, base_failed) = (Layer::default(), 0, true);
                let summary = format!(
                    "the build is larger than {MAX_OBJECTS} objects or {} MiB",
                    MAX_BYTES >> 20
                );
                return Err(problem(&entry.location, summary, "Split it into several builds."));
            }
            Ok(())
        })?;
        check_unique(&layer.resources, &self.schema, None)
    }

    fn add_base(
        &mut self,
        frame: &Frame,
        entry: &Node,
        place: Place,
        layer: &mut Layer,
    ) -> Result<()> {
        let is_reusable = |run: &Self| frame.origin.is_none() && !run.schema.is_custom();
        let known = self.builder.bases.peek(&place).filter(|built| {
            is_reusable(self)
                && built.entered.iter().all(|place| self.closes_cycle(place).is_none())
        });
        let base = match known {
            Some(built) => {
                self.reads.extend(built.reads.iter().cloned());
                self.entered.extend(built.entered.iter().cloned());
                self.has_merged |= built.has_merged;
                built.layer.clone()
            }
            None => {
                let (reads, entered) = (self.reads.len(), self.entered.len());
                let (inner, mut base) =
                    (self.enter(frame, entry, place, false, layer)?, Layer::default());
                self.apply(&inner, &mut base)?;
                check_unique(&base.resources, &self.schema, None)?;
                if is_reusable(self) {
                    let built = Built {
                        layer: base.clone(),
                        reads: self.reads[reads..].iter().cloned().collect(),
                        entered: self.entered[entered..].iter().cloned().collect(),
                        has_merged: self.has_merged,
                    };
                    self.builder.bases.get(&inner.place, || Arc::new(built));
                }
                base
            }
        };
        layer.resources.extend(base.resources);
        layer.deleted.extend(base.deleted);
        Config::join(&mut layer.config, &base.config, &entry.location)?;
        base.vars.into_iter().try_for_each(|var| vars::declare(var, &mut layer.vars))
    }

    /// kustomize also counts a directory above one in progress as a cycle.
    fn closes_cycle(&self, place: &Place) -> Option<&Place> {
        self.open.iter().find(|open| open.is_within(place))
    }

    fn enter(
        &mut self,
        from: &Frame,
        entry: &Node,
        place: Place,
        as_component: bool,
        layer: &Layer,
    ) -> Result<Frame> {
        let at = &entry.location;
        if let Some(open) = self.closes_cycle(&place) {
            let route: Vec<_> = self.open.iter().chain([&place]).map(Place::name).collect();
            let summary = match *open == place {
                true => format!("{} includes itself", place.name()),
                false => format!("{} includes {}, a directory above it", open.name(), place.name()),
            };
            let error = Diagnostic::error(summary)
                .detail(format!("This is a cycle: {}.", route.join(" -> ")));
            return Err(error
                .at(at.clone())
                .help("Move what both need to a directory of its own.")
                .into());
        }
        self.applied += 1;
        if self.open.len() > MAX_NESTING || self.applied > MAX_KUSTOMIZATIONS {
            let summary = format!(
                "a build may nest {MAX_NESTING} kustomizations, and use {MAX_KUSTOMIZATIONS} in all"
            );
            return Err(problem(at, summary, "Split it into several builds."));
        }
        let (file_name, file) = self.kustomization(&place, at)?;
        if is_component(&file) != as_component {
            let (is, field) =
                if as_component { ("is not", "resources") } else { ("is", "components") };
            let summary = format!("{} {is} a Component", place.name());
            return Err(problem(at, summary, format!("List it under `{field}`.")));
        }
        let listed_at = match as_component {
            true => [at].into_iter().chain(&from.listed_at).cloned().collect(),
            false => Vec::new(),
        };
        let origin = from.origin.as_ref().map(|origin| origin.join(entry.raw()));
        let frame = Frame { place, file, file_name, origin, listed_at };
        if frame.file.get("openapi").is_some() {
            // kustomize keeps its own schema only if it has had to consult it by now.
            let is_custom =
                |it: &Resource| !Schema::is_built_in(it.node.str("apiVersion"), it.kind());
            self.load_schema(&frame, self.has_merged || layer.resources.iter().any(is_custom))?;
        }
        Ok(frame)
    }

    /// The `apiVersion: builtin` objects that a field lists: first those written in place.
    pub fn plugins(&mut self, frame: &Frame, field: &str) -> Result<Vec<(Resource, Node)>> {
        if frame.file.list(field).is_empty() {
            return Ok(Vec::new());
        }
        let (mut found, mut paths) = (Layer::default(), Vec::new());
        for entry in frame.file.list(field) {
            if !is_inline(entry) {
                paths.push(entry);
                continue;
            }
            let objects = Text::inline(entry, false).objects()?;
            add_objects(
                frame,
                &Node::string(frame.file_name, entry.location.clone()),
                &objects,
                &mut found,
            );
        }
        self.gather(frame, paths, &mut found)?;
        let read = |plugin: Resource| {
            if plugin.node.str("apiVersion") != "builtin" {
                return Err(Diagnostic::error(format!(
                    "the plugin {} is not supported",
                    plugin.kind()
                ))
                .at(plugin.node.location.clone())
                .detail("heddle runs no code from the repository, and neither does Flux.")
                .help("Use only `apiVersion: builtin` here.")
                .into());
            }
            let node = plugin.node.clone().normalized(heddle_yaml::Dialect::Resource);
            Ok((plugin, language::BUILTIN.read(&node, Mode::Lenient)?))
        };
        found.resources.into_iter().map(read).collect()
    }
}

/// Whether an entry that may be a path is YAML instead.
pub fn is_inline(entry: &Node) -> bool {
    let text = entry.raw().trim();
    text.is_empty() || text.contains('\n') || text.starts_with('{')
}

fn add_objects(frame: &Frame, entry: &Node, objects: &[Node], layer: &mut Layer) {
    let origin = frame.origin.as_ref().map(|origin| origin.join(entry.raw()).of_file());
    for node in objects {
        let mut resource = Resource::new(node.clone());
        if let Some(origin) = &origin {
            origin::annotate(&mut resource, origin::ORIGIN, origin, &entry.location);
        }
        layer.resources.push(resource);
    }
}
