//! The order in which objects are printed.

use heddle_yaml::Node;

use crate::fields::Kinds;
use crate::resource::{Resource, group_and_version};
use crate::shape::Settings;
use crate::{Result, problem};

const FIRST: &[&str] = &[
    "Namespace",
    "ResourceQuota",
    "StorageClass",
    "CustomResourceDefinition",
    "ServiceAccount",
    "PodSecurityPolicy",
    "Role",
    "ClusterRole",
    "RoleBinding",
    "ClusterRoleBinding",
    "ConfigMap",
    "Secret",
    "Endpoints",
    "Service",
    "LimitRange",
    "PriorityClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "Deployment",
    "StatefulSet",
    "CronJob",
    "PodDisruptionBudget",
];
const LAST: &[&str] = &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];

/// The kinds that come before and after all others.
#[derive(Clone, Copy)]
pub struct Ranking<'a> {
    first: &'a [&'a str],
    last: &'a [&'a str],
}

fn or<'a>(text: &'a str, placeholder: &'a str) -> &'a str {
    if text.is_empty() { placeholder } else { text }
}

impl Ranking<'_> {
    pub fn usual() -> Self {
        Self { first: FIRST, last: LAST }
    }

    fn key(&self, group: &str, version: &str, kind: &str) -> (usize, String) {
        let position = |kinds: &[&str]| kinds.iter().rposition(|listed| *listed == kind);
        let rank = (position(self.last).map(|index| self.first.len() + 1 + index))
            .or_else(|| position(self.first));
        // Kubernetes' own Namespace goes before other kinds of that name.
        let no_group = if kind == "Namespace" && rank.is_some() { "" } else { "~G" };
        let name = [or(group, no_group), or(version, "~V"), or(kind, "~K")].join("_");
        (rank.unwrap_or(self.first.len()), name)
    }

    pub fn key_of_kinds(&self, kinds: &Kinds) -> (usize, String) {
        self.key(&kinds.group, &kinds.version, &kinds.kind)
    }

    pub fn sort(&self, resources: &mut [Resource]) {
        resources.sort_by_cached_key(|resource| {
            let (group, version) = group_and_version(resource.node.str("apiVersion"));
            let name = [or(resource.namespace(), "~X"), resource.name()].join("|");
            (self.key(group, version, resource.kind()), name)
        });
    }
}

/// Applies `sortOptions`, and says whether that sorted the objects.
pub fn apply(options: &Node, resources: &mut [Resource]) -> Result<bool> {
    match (options.str("order"), options.get("legacySortOptions")) {
        ("fifo", None) => return Ok(false),
        ("legacy", None) => Ranking::usual().sort(resources),
        ("legacy", Some(lists)) => {
            let kinds = |key| lists.list(key).iter().map(Node::raw).collect::<Vec<_>>();
            Ranking { first: &kinds("orderFirst"), last: &kinds("orderLast") }.sort(resources);
        }
        _ => {
            let help = "Set `order` to fifo or legacy. Only legacy takes `legacySortOptions`.";
            return Err(problem(&options.location, "invalid `sortOptions`", help));
        }
    }
    Ok(true)
}
