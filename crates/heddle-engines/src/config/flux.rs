use serde::Deserialize;

/// The `[flux]` table.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FluxSettings {}
