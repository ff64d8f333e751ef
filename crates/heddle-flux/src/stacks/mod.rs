//! Kustomizations as stacks.

mod edges;
mod inputs;

use std::collections::BTreeMap;
use std::sync::Arc;

use edges::Edges;
use heddle_engines::Stack;
use heddle_model::{Kind, Read, StackId};
use heddle_source::{Location, RepoPath};
use inputs::Inputs;
pub use inputs::templated_paths;

use crate::cluster::Unit;
use crate::engine::{Detail, Fleet};
use crate::object::ObjectId;
use crate::secrecy::shown_id;

/// `head` is given if `fleet` is the base.
pub fn stacks(fleet: &Arc<Fleet>, head: Option<&Fleet>) -> Vec<Stack> {
    let mut stacks = Vec::new();
    for (position, cluster) in fleet.clusters.iter().enumerate() {
        let name = fleet.short_name(cluster);
        let paths: BTreeMap<_, _> =
            cluster.units.iter().map(|(id, unit)| (id, path_of(unit))).collect();
        let stack_id = |id: &ObjectId| {
            let shown = shown_id(cluster.units[id].definition()).qualified_name();
            StackId::new(&paths[id], Some(&format!("{name}/{shown}")))
        };
        let edges = Edges::of(cluster);
        for (id, unit) in &cluster.units {
            let links = &edges.0[id];
            let read = |(upstream, at): (&&ObjectId, &Location)| Read {
                stack: stack_id(upstream),
                location: Some(at.clone()),
            };
            let mut inputs = Inputs::of(unit, cluster, &fleet.side.config.flux);
            for upstream in edges.unlinked(id) {
                inputs.add_upstream(&cluster.units[upstream], cluster, &fleet.side.config.flux);
            }
            if let Some(now) = head.and_then(|head| head.cluster(&cluster.directory)?.units.get(id))
            {
                inputs.add_dropped(unit, now, cluster);
            }
            let is_root = unit.parent.is_none();
            stacks.push(Stack {
                id: stack_id(id),
                kind: Kind::Flux,
                path: paths[id].clone(),
                state: Some(format!(
                    "flux://{}/{}",
                    cluster.directory,
                    shown_id(unit.definition()).qualified_name()
                )),
                reads: links.reads.iter().map(read).collect(),
                loose_reads: Vec::new(),
                after: links.after.iter().map(|id| stack_id(id)).collect(),
                inputs: inputs.0,
                diagnostics: cluster
                    .problems
                    .iter()
                    .filter(|_| is_root)
                    .chain(&links.warnings)
                    .cloned()
                    .collect(),
                detail: Arc::new(Detail {
                    fleet: fleet.clone(),
                    cluster: position,
                    unit: id.clone(),
                    reads: links.reads.keys().copied().cloned().collect(),
                    links: Vec::new(),
                }),
            });
        }
    }
    stacks
}

/// The directory that a Kustomization applies or, if that is not here, the one that defines it.
fn path_of(unit: &Unit) -> RepoPath {
    let (path, definition) = (unit.render.recipe.path(), unit.definition());
    let is_secret = definition.spec(&["path"]).is_some_and(|path| definition.marks.is_secret(path));
    let applied = match &unit.source.artifact {
        Ok(artifact) => Some(artifact.source_directory(&path).unwrap_or(path)),
        Err(_) => unit.source.is_related.then_some(path),
    };
    let defining = || RepoPath::new(&definition.node.location.file)?.parent();
    applied.filter(|_| !is_secret).or_else(defining).unwrap_or_default()
}
