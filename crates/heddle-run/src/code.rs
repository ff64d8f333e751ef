//! The part of a stack's code digest that is the same for every kind.

use std::collections::{BTreeMap, BTreeSet};

use heddle_engines::config::{self, StackSettings};
use heddle_model::sha256;
use heddle_source::{Diagnostic, EntryKind, Location, Tree};

use crate::inventory::Node;

/// A digest for each input file that git does not ignore, and for the stack's settings.
pub(crate) fn digests(
    node: &Node,
    tree: &dyn Tree,
) -> Result<BTreeMap<String, String>, Diagnostic> {
    let inputs = [tree.files(), tree.submodule_files()]
        .into_iter()
        .flat_map(|all| node.stack.inputs.iter().flat_map(move |input| input.files.among(all)));
    let files: BTreeSet<_> = inputs.filter(|file| node.engine.is_code(file)).collect();
    let mut digests = BTreeMap::new();
    for file in files {
        let bytes = match tree.kind(file) {
            Some(EntryKind::File) => tree.read(file),
            Some(EntryKind::Symlink) => tree.link_target(file).map(String::into_bytes),
            _ => continue,
        };
        let unreadable = |error| {
            Diagnostic::error(format!("cannot read {file}: {error}")).at(Location::new(file, 0))
        };
        digests.insert(file.to_string(), sha256(&bytes.map_err(unreadable)?));
    }
    if node.settings != StackSettings::default() {
        let name = format!("its section of {}", config::FILE);
        digests.insert(name, sha256(node.settings.canonical().as_bytes()));
    }
    Ok(digests)
}
