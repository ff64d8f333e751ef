//! What goes into provisioners, of which a plan shows nothing.

use std::collections::{BTreeMap, BTreeSet};

use heddle_model::{Secrets, Value};

use super::reach::Reach;
use super::trace::{Table, spread};
use super::{arguments_reached, hide_derived, variable};
use crate::modules::Modules;
use crate::plan_json::Shown;
use crate::state::{BlockName, State};

fn has_provisioner(modules: &Modules, block: &BlockName) -> bool {
    let definition = modules.all.get(&block.module).and_then(|it| it.definition(&block.name));
    definition.is_some_and(|it| it.0.iter().any(|(_, block)| block.body.has_blocks("provisioner")))
}

fn has_any(modules: &Modules) -> bool {
    modules.mention(regex!(r"\bprovisioner\b"))
}

/// Whether the root's variable `name` goes into a provisioner or its connection.
pub fn feeds_a_provisioner(modules: &Modules, name: &str) -> bool {
    has_any(modules) && {
        let table = spread(modules, Table::from([(variable(name), Reach::whole(true))]), true);
        arguments_reached(modules, &table).values().any(|reach| {
            ["provisioner", "connection"].iter().any(|block| !reach.field(block).is_none())
        })
    }
}

/// The resources, as `type.name`, whose provisioners may print what is computed from a secret.
pub fn provisioned_with_secrets(
    modules: &Modules,
    state: &State,
    variables: &BTreeMap<String, Value>,
    secrets: &Secrets,
) -> BTreeSet<String> {
    if !has_any(modules) {
        return BTreeSet::new();
    }
    let reached = hide_derived(modules, state, variables, &mut Shown::default(), secrets);
    reached.into_keys().filter(|block| has_provisioner(modules, block)).map(|it| it.name).collect()
}
