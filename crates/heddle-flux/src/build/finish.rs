//! What the controller does to each object between the build and the apply.

use heddle_yaml::Node;

use crate::object::{Object, encoded, holds_ciphertext, is_number_or_flag};

/// Notes that SOPS encrypted the object or its generator's input, and drops SOPS's own records.
pub fn strip_sops(object: &mut Object) {
    if object.node.at(&["sops", "mac"]).is_some() {
        object.node.remove("sops");
        object.encrypted = true;
    }
    if object.is_secret()
        && object.data().any(|(_, entry)| entry.text().is_some_and(holds_ciphertext))
    {
        object.encrypted = true;
        if let Some(data) = object
            .node
            .get_mut("data")
            .filter(|data| data.get("sops_mac").is_some())
            .and_then(Node::as_mapping_mut)
        {
            data.retain(|entry| !entry.key.text.starts_with("sops_"));
        }
    }
}

/// `commonMetadata`, which reaches no pod template.
pub fn add_common_metadata(object: &mut Object, definition: &Object) {
    for place in ["labels", "annotations"] {
        for (key, value) in
            definition.spec(&["commonMetadata", place]).iter().flat_map(|map| map.entries())
        {
            object.node.set_at(&["metadata", place, key], value.clone());
        }
    }
}

pub fn normalise(object: &mut Object) {
    if object.id.kind != "CustomResourceDefinition" {
        object.node.remove("status");
    }
    if object.is_secret() {
        fold_string_data(object);
    }
    let pod: &[&str] = match (object.id.group.as_str(), object.id.kind.as_str()) {
        ("", "Service") => return default_protocols(object.node.get_mut("spec")),
        ("", "Pod") => &["spec"],
        ("apps", _) | ("batch", "Job") => &["spec", "template", "spec"],
        ("batch", "CronJob") => &["spec", "jobTemplate", "spec", "template", "spec"],
        _ => return,
    };
    let containers =
        object.node.at_mut(pod).and_then(|pod| pod.get_mut("containers")?.as_sequence_mut());
    containers.into_iter().flatten().for_each(|container| default_protocols(Some(container)));
}

fn default_protocols(holder: Option<&mut Node>) {
    let ports = holder.and_then(|holder| holder.get_mut("ports")?.as_sequence_mut());
    for port in ports.into_iter().flatten() {
        if port.as_mapping().is_some() && port.text_at(&["protocol"]).is_none() {
            port.set("protocol", Node::string("TCP", port.location.clone()));
        }
    }
}

fn fold_string_data(secret: &mut Object) {
    if secret.node.get("stringData").and_then(Node::as_mapping).is_none() {
        return;
    }
    let Some(clear) = secret.node.remove("stringData") else { return };
    for (key, value) in clear.entries() {
        let folded =
            Node::string(encoded(value.text().unwrap_or_default()), value.location.clone());
        if let Some(mark) = secret.marks.of(value).cloned() {
            secret.marks.set(&folded, &mark);
        }
        secret.node.set_at(&["data", key], folded);
        // The API server refuses it, so it must not pass for the same text in quotes.
        if is_number_or_flag(value) {
            secret.node.set_at(&["stringData", key], value.clone());
        }
    }
}
