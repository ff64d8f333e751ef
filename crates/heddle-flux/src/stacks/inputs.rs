//! The files whose change selects a Kustomization. What reaches it through a parent or another
//! Kustomization is left to the edges, so that it is reported only if it makes a difference.

use heddle_engines::config::{self, FluxSettings};
use heddle_engines::{Files, Input, Via};
use heddle_source::RepoPath;

use super::path_of;
use crate::cluster::{Cluster, Held, Unit};
use crate::object::{Object, visit};
use crate::secrecy::shown_id;
use crate::source::clamped;

pub struct Inputs(pub Vec<Input>);

impl Inputs {
    pub fn of(unit: &Unit, cluster: &Cluster, settings: &FluxSettings) -> Self {
        let mut inputs = Self(Vec::new());
        let recipe = &unit.render.recipe;
        let applied = format!("built for `path` at {}", recipe.path_location());
        inputs.add_files(applied.clone(), unit.render.trace.files.iter().cloned());
        // A build that stops early, or never starts, does not say what else it would read.
        if unit.source.is_related || recipe.artifact.is_ok() && unit.render.objects.is_err() {
            inputs.add(applied, [Files::Below(path_of(unit))]);
        }
        if unit.parent.is_none() {
            inputs.add_files("defines it".to_owned(), unit.definition().files());
        }
        let rules = recipe.artifact.iter().flat_map(|artifact| &artifact.rule_files);
        inputs
            .add_files("shapes its source".to_owned(), rules.chain(&unit.source.evidence).cloned());
        let installer = unit.installer.iter().filter(|held| !cluster.is_within_family(unit, held));
        for held in unit.uses().filter(|held| held.holder.is_none()).chain(installer) {
            inputs.add_used(&held.object);
        }
        for release in &unit.releases {
            inputs.add_files(
                format!("in the chart of {}", shown_id(&release.object)),
                release.chart.files(),
            );
        }
        for set in unit.resource_sets() {
            inputs.add(
                format!("may be applied through {}", set.id),
                templated_paths(set).into_iter().map(Files::Below),
            );
        }
        if *settings != FluxSettings::default() {
            inputs.add_files("has a `[flux]` table".to_owned(), RepoPath::new(config::FILE));
        }
        inputs
    }

    /// In place of a read that cannot be an edge.
    pub fn add_upstream(&mut self, upstream: &Unit, cluster: &Cluster, settings: &FluxSettings) {
        let step = format!("goes into {}, whose output it uses", shown_id(upstream.definition()));
        self.add(
            step,
            Self::of(upstream, cluster, settings).0.into_iter().map(|input| input.files),
        );
    }

    /// For what a unit used at the base and no longer finds, as the head has no edge for it.
    pub fn add_dropped(&mut self, then: &Unit, now: &Unit, cluster: &Cluster) {
        let is_kept = |old: &Held| {
            now.uses().any(|new| new.object.id == old.object.id && new.holder == old.holder)
        };
        for held in then.uses().filter(|held| !is_kept(held)) {
            self.add_used(&held.object);
            let holder = held.holder.as_ref().and_then(|holder| cluster.units.get(holder));
            for unit in
                holder.into_iter().flat_map(|holder| cluster.ancestors(holder).chain([holder]))
            {
                self.add_files(
                    format!("led to {}, which it used", shown_id(&held.object)),
                    unit.render.trace.files.iter().cloned(),
                );
            }
        }
    }

    fn add_used(&mut self, object: &Object) {
        self.add_files(format!("defines {}, which it uses", shown_id(object)), object.files());
    }

    fn add_files(&mut self, step: String, files: impl IntoIterator<Item = RepoPath>) {
        self.add(step, files.into_iter().map(Files::One));
    }

    fn add(&mut self, step: String, files: impl IntoIterator<Item = Files>) {
        let via = Via::default().then(step);
        self.0.extend(files.into_iter().map(|files| Input { files, via: via.clone() }));
    }
}

/// The directories that the Kustomizations of a ResourceSet may apply, up to the first template.
pub fn templated_paths(set: &Object) -> Vec<RepoPath> {
    let mut paths = Vec::new();
    visit(&set.node, &mut |node| {
        if node.text_at(&["kind"]) == Some("Kustomization") {
            paths.extend(node.text_at(&["spec", "path"]));
        }
    });
    let lines = set.spec_text(&["resourcesTemplate"]).unwrap_or_default().lines();
    paths.extend(lines.filter_map(|line| line.trim().strip_prefix("path:")));
    let fixed = |path: &str| match path.trim_matches([' ', '"', '\'']).split_once("<<") {
        Some((start, _)) => clamped(start.rsplit_once('/').map_or("", |(directory, _)| directory)),
        None => clamped(path.trim_matches([' ', '"', '\''])),
    };
    paths.into_iter().map(fixed).filter(|path| !path.is_root()).collect()
}
