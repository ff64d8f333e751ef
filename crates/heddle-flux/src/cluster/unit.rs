use std::sync::Arc;

use heddle_source::Location;

use super::{Held, Index};
use crate::build::Render;
use crate::helm::Release;
use crate::object::{HELM_GROUP, OPERATOR_GROUP, Object, ObjectId};
use crate::source::{Home, Source, Sources};

/// One Kustomization in one cluster.
pub struct Unit {
    pub parent: Option<ObjectId>,
    pub render: Arc<Render>,
    pub source: Source,
    pub variable_sources: Vec<Held>,
    /// The object that installs its controller.
    pub installer: Option<Held>,
    pub releases: Vec<Release>,
    pub notes: Vec<String>,
    /// Its objects or, while it is not built, the last that it is known to have had.
    pub(super) last_known: Vec<Arc<Object>>,
}

impl Unit {
    pub fn definition(&self) -> &Object {
        &self.render.recipe.definition
    }

    /// The objects, other than its definition, that its output depends on.
    pub fn uses(&self) -> impl Iterator<Item = &Held> {
        let of_releases = self.releases.iter().flat_map(|release| &release.uses);
        self.variable_sources.iter().chain(&self.source.definitions).chain(of_releases)
    }

    /// The kubeconfig of the other cluster that it applies to.
    pub fn remote(&self) -> Option<ObjectId> {
        let definition = self.definition();
        [("Secret", "secretRef"), ("ConfigMap", "configMapRef")].iter().find_map(|(kind, key)| {
            let name = definition.spec_text(&["kubeConfig", key, "name"])?;
            Some(ObjectId::new("", kind, &definition.id.namespace, name))
        })
    }

    pub fn resource_sets(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.render.built().iter().filter(|object| object.id.is(OPERATOR_GROUP, "ResourceSet"))
    }

    /// Those of itself and its sources that Flux does not reconcile for now.
    pub fn suspended(&self) -> impl Iterator<Item = &Object> {
        let sources = self.source.definitions.iter().map(|held| &*held.object);
        [self.definition()].into_iter().chain(sources).filter(|it| it.spec_flag("suspend"))
    }

    /// The ConfigMaps and Secrets that it uses and no manifest defines, and where it names them.
    pub fn lacks(&self) -> impl Iterator<Item = (ObjectId, Location)> {
        let of_releases = self.releases.iter().flat_map(Release::lacks);
        self.render.recipe.variables.absent.iter().cloned().chain(of_releases)
    }

    pub fn find_releases(&mut self, index: &Index, sources: &Sources, home: &Home) {
        let releases = self.render.built().iter().filter(|it| it.id.is(HELM_GROUP, "HelmRelease"));
        self.releases = releases.map(|it| Release::resolve(it, index, sources, home)).collect();
    }

    /// The same Kustomization with other variables. Its releases are yet to be found.
    pub fn with_render(&self, render: Arc<Render>, variable_sources: Vec<Held>) -> Self {
        Self {
            parent: self.parent.clone(),
            last_known: render.built().to_vec(),
            render,
            source: self.source.clone(),
            variable_sources,
            installer: self.installer.clone(),
            releases: Vec::new(),
            notes: self.notes.clone(),
        }
    }
}
