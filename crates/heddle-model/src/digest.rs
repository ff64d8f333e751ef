use serde_json::Value as Json;
use sha2::{Digest, Sha256};

pub fn sha256(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(bytes)))
}

/// Covers every field but `digest` itself, whatever the order of keys or the spacing.
pub(crate) fn of_document(mut document: Json) -> String {
    if let Some(fields) = document.as_object_mut() {
        fields.remove("digest");
    }
    document.sort_all_objects();
    sha256(document.to_string().as_bytes())
}
