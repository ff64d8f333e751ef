//! Changes that lose data, restart pods, or that the API server refuses.

use heddle_model::Action;

use super::Difference;
use crate::object::{Object, is_cluster_scoped};
use crate::words::listed;

/// Group, kind and fields.
const IMMUTABLE: [(&str, &str, &str); 16] = [
    (
        "",
        "PersistentVolumeClaim",
        "spec.accessModes spec.storageClassName spec.volumeName spec.volumeMode spec.selector spec.dataSource spec.dataSourceRef",
    ),
    (
        "",
        "PersistentVolume",
        "spec.csi.driver spec.csi.volumeHandle spec.csi.volumeAttributes spec.hostPath spec.local spec.nfs spec.volumeMode",
    ),
    ("", "Secret", "type"),
    ("", "Service", "spec.clusterIP spec.loadBalancerClass"),
    ("apiextensions.k8s.io", "CustomResourceDefinition", "spec.scope spec.names.kind"),
    ("apps", "DaemonSet", "spec.selector"),
    ("apps", "Deployment", "spec.selector"),
    ("apps", "ReplicaSet", "spec.selector"),
    (
        "apps",
        "StatefulSet",
        "spec.selector spec.serviceName spec.volumeClaimTemplates spec.podManagementPolicy",
    ),
    ("batch", "Job", "spec.selector spec.template spec.completionMode spec.podFailurePolicy"),
    ("gateway.networking.k8s.io", "GatewayClass", "spec.controllerName"),
    ("networking.k8s.io", "IngressClass", "spec.controller"),
    ("rbac.authorization.k8s.io", "ClusterRoleBinding", "roleRef"),
    ("rbac.authorization.k8s.io", "RoleBinding", "roleRef"),
    ("scheduling.k8s.io", "PriorityClass", "value preemptionPolicy"),
    ("storage.k8s.io", "StorageClass", "provisioner parameters reclaimPolicy volumeBindingMode"),
];

/// What deleting this object destroys beyond itself.
pub fn loss(object: &Object) -> Option<&'static str> {
    Some(match object.id.kind.as_str() {
        "Namespace" if object.id.group.is_empty() => {
            "Deleting a Namespace deletes everything in it."
        }
        "PersistentVolumeClaim" => "Deleting a claim can delete its volume and the data on it.",
        "CustomResourceDefinition" => {
            "Deleting a CustomResourceDefinition deletes every object of that kind."
        }
        _ => return None,
    })
}

/// It is of one of the groups that gain no new kinds.
fn is_built_in(object: &Object) -> bool {
    ["", "apps", "batch"].contains(&object.id.group.as_str())
}

fn immutable_fields(object: &Object) -> Vec<&'static str> {
    let listed = IMMUTABLE.iter().filter(|(group, kind, _)| object.id.is(group, kind));
    let is_frozen = object.id.group.is_empty() && crate::object::flag(&object.node, "immutable");
    let frozen = if is_frozen { "data binaryData immutable" } else { "" };
    listed.map(|(_, _, fields)| *fields).chain([frozen]).flat_map(str::split_whitespace).collect()
}

impl Difference {
    /// Marks each changed field that cannot be changed in place, and returns their names.
    pub fn mark_immutable(&mut self) -> Vec<String> {
        let (Some(before), Some(after)) = (&self.before, &self.after) else { return Vec::new() };
        if before.id != after.id {
            return Vec::new();
        }
        let mut found = Vec::new();
        for name in immutable_fields(before) {
            let keys: Vec<_> = name.split('.').map(str::to_owned).collect();
            let fields = self.fields.iter_mut().filter(|field| field.keys.starts_with(&keys));
            // Spelling out a default changes nothing.
            let is_default = |texts: &[Option<String>; 2]| matches!(texts, [None, Some(text)] | [Some(text), None] if ["Opaque", "Filesystem", "OrderedReady", "NonIndexed"].contains(&text.as_str()));
            if fields
                .filter(|field| !is_default(&field.texts))
                .map(|field| field.edit.forces_replacement = true)
                .count()
                > 0
            {
                found.push(name.to_owned());
            }
        }
        found
    }

    /// Substitution drops quotes, so `"${PORT}"` easily becomes a number where none is allowed.
    pub fn warn_of_non_strings(&mut self) {
        let Some(after) = &self.after else { return };
        let takes_string =
            |keys: &[String]| match &keys.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                ["data", _] => after.id.is("", "ConfigMap") || after.is_secret(),
                ["stringData", _] => after.is_secret(),
                ["metadata", "labels" | "annotations", _] => true,
                [.., "env", "value"] => is_built_in(after),
                _ => false,
            };
        let wrong = self.fields.iter().filter(|it| it.is_number_or_flag && takes_string(&it.keys));
        let paths = listed(wrong.map(|field| field.edit.path.clone()));
        if !paths.is_empty() {
            self.change.warnings.push(format!(
                "{paths} must be text, so Flux will fail to apply this Kustomization. Quote it; around a variable, the quotes must come from a variable too."
            ));
        }
    }

    /// Unlike kubectl, Flux has no default namespace.
    pub fn warn_of_no_namespace(&mut self) {
        let (None, Some(new)) = (&self.before, &self.after) else { return };
        let version = new.node.text_at(&["apiVersion"]).unwrap_or_default();
        if new.id.namespace.is_empty()
            && (is_built_in(new) || new.id.group.ends_with(".toolkit.fluxcd.io"))
            && !is_cluster_scoped(version, &new.id.kind)
        {
            self.change.warnings.push("It has no namespace, so Flux will fail to apply this Kustomization. Give it one, or set `targetNamespace`.".to_owned());
        }
    }

    pub fn replace(&mut self, why: String) {
        self.change.action = Action::Replace;
        self.change.warnings.push(why);
        self.change.warnings.extend(self.before.as_deref().and_then(loss).map(str::to_owned));
    }

    /// The change cannot be made, so nothing is replaced.
    pub fn refuse(&mut self, why: String) {
        self.fields.iter_mut().for_each(|field| field.edit.forces_replacement = false);
        self.change.warnings.push(why);
    }

    pub fn delete(&mut self) {
        self.change.action = Action::Delete;
        self.change.warnings.extend(self.before.as_deref().and_then(loss).map(str::to_owned));
    }

    pub fn forget(&mut self, why: String) {
        self.change.action = Action::Forget;
        self.change.notes.push(why);
    }

    pub(super) fn restarts_pods(&self) -> bool {
        let is_workload = |object: &Object| {
            object.id.group == "apps"
                && ["Deployment", "StatefulSet", "DaemonSet"].contains(&object.id.kind.as_str())
                && object.spec_text(&["updateStrategy", "type"]) != Some("OnDelete")
        };
        self.before.as_deref().is_some_and(is_workload)
            && self
                .fields
                .iter()
                .any(|field| field.keys.len() > 2 && field.keys[..2] == ["spec", "template"])
    }
}
