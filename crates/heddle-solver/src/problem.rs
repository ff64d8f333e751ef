use heddle_source::Diagnostic;
use serde_json::{Value as Json, json};

use crate::{ResourceId, Value};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pub diagnostic: Diagnostic,
    pub code: Code,
}

/// Klotho's error codes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Code {
    /// Input that cannot be read or applied.
    Internal,
    /// The graph is solved, but this property is not fit to deploy.
    ConfigInvalid { resource: ResourceId, property: String, value: Value },
    /// Nothing connects these two types.
    EdgeUnsupported { source: ResourceId, target: ResourceId },
    /// The types connect, but these two resources cannot.
    EdgeInvalid { source: ResourceId, target: ResourceId },
}

impl From<Diagnostic> for Problem {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, code: Code::Internal }
    }
}

impl Problem {
    /// Whether no graph comes of the run.
    pub fn is_fatal(&self) -> bool {
        self.diagnostic.is_error() && !matches!(self.code, Code::ConfigInvalid { .. })
    }

    pub(crate) fn to_json(&self) -> Json {
        let Diagnostic { summary, detail, help, location, .. } = &self.diagnostic;
        let edge = |code: &str, source: &ResourceId, target: &ResourceId| {
            json!({
                "error_code": code,
                "classification": "permissions",
                "satisfaction_edge": {"Source": source.to_string(), "Target": target.to_string()},
            })
        };
        let mut object = match &self.code {
            Code::Internal => json!({"error_code": "internal"}),
            Code::ConfigInvalid { resource, property, value } => json!({
                "error_code": "config_invalid",
                "resource": resource.to_string(),
                "property": property,
                "value": value.to_json(),
                "validation_error": summary,
            }),
            Code::EdgeUnsupported { source, target } => edge("edge_unsupported", source, target),
            Code::EdgeInvalid { source, target } => edge("edge_invalid", source, target),
        };
        let chain: Vec<_> = std::iter::once(summary.as_str()).chain(detail.lines()).collect();
        object["error"] = json!({"chain": chain});
        if let Some(location) = location {
            object["file"] = json!(&*location.file);
            object["line"] = json!(location.line);
        }
        if !help.is_empty() {
            object["help"] = json!(help);
        }
        object
    }
}
