//! One Kustomization, rendered as kustomize-controller renders it.

mod controller;
mod finish;
mod top_file;

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

pub use controller::{Controller, instance_settings};
pub use finish::{add_common_metadata, normalise};
use heddle_engines::Context;
use heddle_kustomize::{Builder, Failure, Options, Remotes};
use heddle_source::{Diagnostic, EntryKind, Location, RepoPath, Tree, did_you_mean};
pub use top_file::is_yaml;

use crate::artifact::Artifact;
use crate::object::{Object, ObjectId};
use crate::secrecy;
use crate::source::clamped;
use crate::substitute::{Substitution, Variables};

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

/// All that a render depends on.
pub struct Recipe {
    pub definition: Arc<Object>,
    pub artifact: Result<Arc<Artifact>, Unbuilt>,
    pub variables: Variables,
    pub controller: Controller,
    /// The definition is a guess, as the real one is made outside the repository.
    pub is_inferred: bool,
}

impl Recipe {
    pub fn path(&self) -> RepoPath {
        clamped(self.definition.spec_text(&["path"]).unwrap_or_default())
    }

    pub fn path_location(&self) -> Location {
        self.definition.spec(&["path"]).unwrap_or(&self.definition.node).location.clone()
    }
}

impl PartialEq for Recipe {
    fn eq(&self, other: &Self) -> bool {
        let (a, b) = (&self.definition, &other.definition);
        (Arc::ptr_eq(a, b)
            || a.node.same_value(&b.node)
                && a.node.location == b.node.location
                && a.marks.unread() == b.marks.unread())
            && self.artifact.as_ref().map(Arc::as_ptr) == other.artifact.as_ref().map(Arc::as_ptr)
            && (&self.variables, self.controller, self.is_inferred)
                == (&other.variables, other.controller, other.is_inferred)
    }
}

pub struct Render {
    pub recipe: Recipe,
    pub objects: Result<Vec<Arc<Object>>, Unbuilt>,
    /// The objects that a patch deleted, and the patch.
    pub deleted: HashMap<ObjectId, Location>,
    /// The files of the repository that the build read.
    pub files: BTreeSet<RepoPath>,
}

impl Render {
    /// None, if it is not built.
    pub fn built(&self) -> &[Arc<Object>] {
        self.objects.as_deref().unwrap_or_default()
    }
}

/// Keeps one builder for each artifact, so that a directory is parsed and built once.
pub struct Renderer<'a> {
    context: &'a Context,
    builders: RefCell<HashMap<(*const Artifact, Controller), Rc<Builder>>>,
}

impl<'a> Renderer<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self { context, builders: RefCell::default() }
    }

    pub fn render(&self, recipe: Recipe) -> Render {
        let mut render = Render {
            recipe,
            objects: Ok(Vec::new()),
            deleted: HashMap::new(),
            files: BTreeSet::new(),
        };
        render.objects =
            self.build(&mut render).and_then(|built| self.finish(built, &render.recipe));
        render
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

    fn build(&self, render: &mut Render) -> Result<Vec<heddle_kustomize::Object>, Unbuilt> {
        let Render { recipe, files, deleted, .. } = render;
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
        let mut read = |path: &RepoPath| {
            files.extend(artifact.file(path).iter().flat_map(|file| file.sources()))
        };
        top_file::own_file(&artifact, &directory).iter().for_each(&mut read);
        let builder = self.builder(&artifact, recipe.controller);
        let top = top_file::top_file(
            &builder,
            &artifact,
            &directory,
            &recipe.definition,
            recipe.controller,
        )?;
        let build = builder.build_with(&directory, &top);
        build.reads.iter().for_each(read);
        deleted.extend(
            build
                .deleted
                .iter()
                .map(|object| (ObjectId::of(&object.node), object.node.location.clone())),
        );
        build.objects.map_err(|failure| {
            match build.reads.iter().find_map(|path| artifact.gap_at(path)) {
                Some(gap) => Unbuilt::OutOfReach(gap.reason.clone()),
                None => failure.into(),
            }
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
            if !object.id.is("kustomize.config.k8s.io", "Kustomization") {
                objects.push(Arc::new(object));
            }
        }
        errors.dedup();
        if errors.is_empty() { Ok(objects) } else { Err(Unbuilt::Failed(errors)) }
    }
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
