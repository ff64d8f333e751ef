//! Which stack writes a ConfigMap or Secret that a Kustomization uses and no manifest defines.

use std::collections::BTreeSet;

use heddle_engines::Write;
use heddle_model::StackId;
use heddle_source::{Diagnostic, Location};

use crate::cluster::Cluster;
use crate::engine::Fleet;
use crate::object::ObjectId;
use crate::words::listed;

#[derive(Clone)]
pub struct Link {
    pub object: ObjectId,
    /// Where the Kustomization, or one of its releases, asks for it.
    pub wanted_at: Location,
    pub write: Write,
}

/// The code does not say which cluster a provider reaches. So it is the one that heddle.toml
/// names, or else the one in the stack's id, or else the only one.
pub fn writer<'a>(
    object: &ObjectId,
    cluster: &Cluster,
    fleet: &Fleet,
    writes: &'a [Write],
) -> Result<Option<&'a Write>, Diagnostic> {
    let fits = |write: &&Write| {
        (write.kind, &write.name) == (&object.kind, &object.name)
            && write.namespace.as_ref().is_none_or(|namespace| *namespace == object.namespace)
    };
    let (mut declared, mut named, mut others) = (Vec::new(), Vec::new(), Vec::new());
    for write in writes.iter().filter(fits) {
        let declares = |cluster: &Cluster| is_declared(&write.stack, cluster, fleet);
        let named_cluster = named_in(&write.stack, fleet).map(|found| &found.directory);
        match named_cluster {
            _ if declares(cluster) => declared.push(write),
            _ if fleet.clusters.iter().any(declares) => {}
            Some(directory) if *directory == cluster.directory => named.push(write),
            Some(_) => {}
            None => others.push(write),
        }
    }
    let is_sure = !declared.is_empty() || !named.is_empty() || fleet.clusters.len() == 1;
    let Some(best) = [declared, named, others].into_iter().find(|it| !it.is_empty()) else {
        return Ok(None);
    };
    let stacks: BTreeSet<_> = best.iter().map(|write| write.stack.to_string()).collect();
    if is_sure && stacks.len() == 1 {
        return Ok(Some(best[0]));
    }
    let directory = &cluster.directory;
    Err(Diagnostic::warning(format!("cannot tell which stack writes {object} to {directory}"))
        .at(best[0].location.clone())
        .detail(format!("{} may. A new value there is not followed into Flux.", listed(stacks)))
        .help(format!(
            "Name it in heddle.toml: `writers = [\"{}\"]` under `[flux.cluster.\"{directory}\"]`.",
            best[0].stack
        )))
}

fn is_declared(stack: &StackId, cluster: &Cluster, fleet: &Fleet) -> bool {
    let names = |name: &String| {
        let rest = stack.as_str().strip_prefix(name.trim_end_matches('/'));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(':'))
    };
    fleet.side.config.flux.cluster.iter().any(|(directory, settings)| {
        *directory.get_ref() == cluster.directory && settings.writers.iter().any(names)
    })
}

/// The one cluster with the longest name whose words are all in the id.
fn named_in<'a>(stack: &StackId, fleet: &'a Fleet) -> Option<&'a Cluster> {
    let words = |text: &str| -> BTreeSet<String> {
        let words = text.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty());
        words.map(str::to_lowercase).collect()
    };
    let of_stack = words(stack.as_str());
    let mut named: Vec<_> = (fleet.clusters.iter())
        .map(|cluster| (words(&fleet.short_name(cluster)), cluster))
        .map(|(name, cluster)| (&name - &words("clusters"), cluster))
        .filter(|(name, _)| !name.is_empty() && name.is_subset(&of_stack))
        .map(|(name, cluster)| (name.len(), cluster))
        .collect();
    named.sort_by_key(|(length, _)| *length);
    let (length, cluster) = named.pop()?;
    named.last().is_none_or(|(next, _)| *next < length).then_some(cluster)
}
