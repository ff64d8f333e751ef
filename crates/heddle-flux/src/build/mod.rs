//! One Kustomization, rendered as kustomize-controller renders it.

mod controller;
mod finish;
mod recipe;
mod top_file;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

pub use controller::{Controller, instance_settings};
pub use finish::{add_common_metadata, normalise};
use heddle_engines::Context;
use heddle_kustomize::{Builder, Failure, Options, Remotes};
use heddle_source::{Diagnostic, EntryKind, RepoPath, Tree, did_you_mean};
use recipe::Trace;
pub use recipe::{Recipe, Render};
pub use top_file::is_yaml;

use crate::artifact::Artifact;
use crate::object::{Object, ObjectId};
use crate::secrecy;
use crate::substitute::Substitution;

#[derive(Clone, Debug, PartialEq)]
pub enum Unbuilt {
    /// Flux would fail too.
    Failed(Vec<Diagnostic>),
    /// Flux has something that heddle has not; the sentence says what.
    OutOfReach(String),
}

impl Unbuilt {
    /// One sentence or two, for a note.
    pub fn reason(&self) -> String {
        match self {
            Self::OutOfReach(reason) => reason.clone(),
            Self::Failed(errors) => errors.first().map(in_brief).unwrap_or_default(),
        }
    }
}

fn in_brief(error: &Diagnostic) -> String {
    let place = error.location.as_ref().map(|at| format!("{at}: ")).unwrap_or_default();
    format!("{place}{}.", error.summary)
}

impl From<Diagnostic> for Unbuilt {
    fn from(error: Diagnostic) -> Self {
        Self::Failed(vec![error])
    }
}

impl From<Failure> for Unbuilt {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Invalid(errors) => Self::Failed(errors),
            Failure::NotRendered(reason) => Self::OutOfReach(
                format!("{} {}", in_brief(&reason), reason.help).trim_end().to_owned(),
            ),
        }
    }
}

/// What kustomize makes of a Kustomization, before substitution.
struct Built {
    objects: Result<Vec<heddle_kustomize::Object>, Unbuilt>,
    trace: Arc<Trace>,
}

/// Artifacts are cached for as long as a renderer lives, so an address identifies one.
type Setting = (*const Artifact, Controller);

/// Parses and builds a directory once, however many clusters apply it.
pub struct Renderer<'a> {
    context: &'a Context,
    /// For the base, the files at which it differs from the head.
    changed: Option<&'a [RepoPath]>,
    builders: RefCell<HashMap<Setting, Rc<Builder>>>,
    builds: RefCell<HashMap<(Setting, RepoPath, top_file::Edits), Rc<Built>>>,
    differences: RefCell<HashMap<[*const Artifact; 2], Vec<RepoPath>>>,
}

impl<'a> Renderer<'a> {
    pub fn new(context: &'a Context, changed: Option<&'a [RepoPath]>) -> Self {
        let (builders, builds, differences) = Default::default();
        Self { context, changed, builders, builds, differences }
    }

    /// At the base, `at_head` is taken over if the change cannot have reached it.
    pub fn render(&self, recipe: Recipe, at_head: Option<&Render>) -> Render {
        if let Some(head) = at_head.filter(|head| self.is_untouched(head, &recipe)) {
            return Render { recipe, objects: head.objects.clone(), trace: head.trace.clone() };
        }
        match self.build(&recipe) {
            Ok(built) => {
                let objects = built.objects.clone().and_then(|built| self.finish(built, &recipe));
                Render { recipe, objects, trace: built.trace.clone() }
            }
            Err(unbuilt) => Render { recipe, objects: Err(unbuilt), trace: Arc::default() },
        }
    }

    fn is_untouched(&self, head: &Render, recipe: &Recipe) -> bool {
        let (Ok(now), Ok(then), Some(changed)) =
            (&head.recipe.artifact, &recipe.artifact, self.changed)
        else {
            return false;
        };
        let mut known = self.differences.borrow_mut();
        let differing = known
            .entry([Arc::as_ptr(now), Arc::as_ptr(then)])
            .or_insert_with(|| now.paths_unlike(then, changed));
        let is_reached = |read: &RepoPath| {
            differing.binary_search(read).is_ok() || !read.below(differing).is_empty()
        };
        head.objects.is_ok()
            && then.gaps.is_empty()
            && recipe.is_same_but_for_files(&head.recipe)
            && !head.trace.reads.iter().any(is_reached)
    }

    fn builder(&self, artifact: &Arc<Artifact>, controller: Controller) -> Rc<Builder> {
        let make = || {
            let remotes = match controller.remote_bases {
                true => Remotes::Cached {
                    directory: self.context.cache.join("bases"),
                    offline: self.context.offline,
                },
                false => Remotes::Refused,
            };
            let options =
                Options { extend_openapi: controller.is_2_9(), ..Options::controller(remotes) };
            Rc::new(Builder::new(artifact.clone(), options))
        };
        self.builders
            .borrow_mut()
            .entry((Arc::as_ptr(artifact), controller))
            .or_insert_with(make)
            .clone()
    }

    fn build(&self, recipe: &Recipe) -> Result<Rc<Built>, Unbuilt> {
        let (artifact, directory) = (recipe.artifact.clone()?, recipe.path());
        let mark =
            recipe.definition.spec(&["path"]).and_then(|path| recipe.definition.marks.of(path));
        if mark.is_some_and(|mark| !mark.unread.is_empty()) && directory.as_str().contains("${") {
            return Err(Unbuilt::OutOfReach(format!(
                "Its path, {directory}, has a value that only the cluster knows. Give it under `[flux.variables]` in heddle.toml."
            )));
        }
        if artifact.kind(&directory) != Some(EntryKind::Directory) {
            return Err(match artifact.gap_within(&directory) {
                Some(gap) => Unbuilt::OutOfReach(gap.reason.clone()),
                None => no_such_path(&artifact, &directory).at(recipe.path_location()).into(),
            });
        }
        let build = || {
            let mut trace = Trace::default();
            let objects = self.kustomize(&artifact, recipe, &mut trace);
            let files = trace.reads.iter().filter_map(|path| artifact.file(path));
            trace.files = files.flat_map(|file| file.sources()).collect();
            Rc::new(Built { objects, trace: Arc::new(trace) })
        };
        let setting = (Arc::as_ptr(&artifact), recipe.controller);
        let key = (setting, directory, top_file::Edits::of(&recipe.definition));
        Ok(self.builds.borrow_mut().entry(key).or_insert_with(build).clone())
    }

    fn kustomize(
        &self,
        artifact: &Arc<Artifact>,
        recipe: &Recipe,
        Trace { reads, deleted, .. }: &mut Trace,
    ) -> Result<Vec<heddle_kustomize::Object>, Unbuilt> {
        let (Recipe { definition, controller, .. }, directory) = (recipe, recipe.path());
        let components = definition.spec_items(&["components"]).iter();
        reads.extend(components.filter_map(|component| directory.join(component.text()?)));
        reads.extend(top_file::own_file(artifact, &directory));
        reads.insert(directory.clone());
        let builder = self.builder(artifact, *controller);
        let top = top_file::top_file(&builder, artifact, &directory, definition, *controller)?;
        let build = builder.build_with(&directory, &top);
        let nodes = build.deleted.iter().map(|object| &object.node);
        deleted.extend(nodes.map(|node| (ObjectId::of(node), node.location.clone())));
        let gap = build.reads.iter().find_map(|path| artifact.gap_at(path));
        reads.extend(build.reads);
        build.objects.map_err(|failure| match gap {
            Some(gap) => Unbuilt::OutOfReach(gap.reason.clone()),
            None => failure.into(),
        })
    }

    fn finish(
        &self,
        built: Vec<heddle_kustomize::Object>,
        recipe: &Recipe,
    ) -> Result<Vec<Arc<Object>>, Unbuilt> {
        let Recipe { definition, variables, controller, .. } = recipe;
        let is_always = controller.is_2_9()
            && definition.spec_text(&["postBuild", "substituteStrategy"]) == Some("Always");
        let substitution = (is_always || !variables.is_empty()).then_some(Substitution {
            variables,
            strict: controller.strict,
            secrets: &self.context.secrets,
        });
        let can_decrypt = recipe.is_inferred || definition.spec(&["decryption"]).is_some();
        let (mut objects, mut errors) = (Vec::new(), variables.problems());
        for built in built {
            let mut object = Object::from(built);
            let is_sealed = object.is_secret() && object.node.at(&["sops", "mac"]).is_some();
            if is_sealed && !can_decrypt {
                errors.push(
                    Diagnostic::error(format!(
                        "{} is encrypted, and its Kustomization does not decrypt",
                        object.id
                    ))
                    .at(object.node.location.clone())
                    .help(format!("Add `spec.decryption` at {}.", definition.node.location)),
                );
            }
            finish::strip_sops(&mut object);
            if let Some(Err(problems)) =
                substitution.as_ref().map(|substitution| substitution.apply(&mut object))
            {
                errors.extend(problems);
            }
            add_common_metadata(&mut object, definition);
            object.marks.inherit(&object.node, &definition.marks);
            object.hide_copied_secrets();
            normalise(&mut object);
            object.id = ObjectId::of(&object.node);
            errors.extend(incomplete(&object));
            if object.is_secret() {
                secrecy::remember_secret(&self.context.secrets, &object);
            }
            secrecy::conceal_hash(&self.context.secrets, &mut object);
            if !object.id.is("kustomize.config.k8s.io", "Kustomization") {
                objects.push(Arc::new(object));
            }
        }
        errors.extend(repeated(&objects));
        errors.dedup();
        if errors.is_empty() { Ok(objects) } else { Err(Unbuilt::Failed(errors)) }
    }
}

/// kustomize refuses two objects with one id, but substitution can still make them.
fn repeated(objects: &[Arc<Object>]) -> Vec<Diagnostic> {
    let mut seen = HashMap::new();
    let repeat = |object: &Arc<Object>| {
        let written = [&["apiVersion"][..], &["metadata", "namespace"]]
            .map(|keys| object.node.text_at(keys).map(str::to_owned));
        let first = seen.insert((object.id.clone(), written), object.clone())?;
        // A default may stand where the cluster has a value.
        let is_certain = first.marks.unread().is_empty() && object.marks.unread().is_empty();
        let id = secrecy::shown_id(if first.marks.is_empty() { object } else { &first });
        let error = Diagnostic::error(format!("after substitution, {id} is defined twice"))
            .at(object.node.location.clone())
            .help(format!("Rename it, or the one at {}.", first.node.location));
        is_certain.then_some(error)
    };
    objects.iter().filter_map(repeat).collect()
}

fn incomplete(object: &Object) -> Option<Diagnostic> {
    let required = [&["apiVersion"][..], &["kind"], &["metadata", "name"]];
    let missing =
        required.into_iter().find(|keys| object.node.text_at(keys).is_none_or(str::is_empty))?;
    let error = Diagnostic::error(format!("an object has no `{}`", missing.join(".")))
        .at(object.node.at(missing).unwrap_or(&object.node).location.clone())
        .help("Add it. If a variable stands there, give the variable a value.");
    (object.id.group != "kustomize.config.k8s.io").then_some(error)
}

fn no_such_path(artifact: &Artifact, directory: &RepoPath) -> Diagnostic {
    let parent = directory
        .ancestors()
        .skip(1)
        .find(|above| artifact.kind(above).is_some())
        .unwrap_or_default();
    let missing =
        directory.strip_prefix(&parent).and_then(|rest| rest.split('/').next()).unwrap_or_default();
    let entries = artifact.list(&parent).unwrap_or_default();
    let directories = entries.iter().filter(|entry| entry.kind == EntryKind::Directory);
    Diagnostic::error(format!("the source has no directory {directory}")).help(
        did_you_mean(missing, directories.map(|entry| entry.name.as_str()))
            .unwrap_or_else(|| "Correct `spec.path`. Flux sees no file that .gitignore or .sourceignore leaves out, and no symbolic link.".to_owned()),
    )
}
