//! Whether Terragrunt would hand a unit a mock, or nothing, in place of an output that it uses.

use heddle_hcl::Val;
use heddle_hcl::syntax::Expr;
use heddle_model::{Step, Value};
use heddle_source::{Diagnostic, RepoPath};

use crate::inputs::{Inputs, is_secret};
use crate::unit::{Dependency, Layer, Merging, Unit};
use crate::uses::{Use, attributes, uses, uses_given};

const NO_MOCKS: &str = "heddle never shows or applies a mock output.";

fn uses_of(unit: &Unit, dependency: &Dependency) -> Vec<Use> {
    let all = unit.layers.iter().flat_map(|layer| attributes(&layer.body));
    let all = all.flat_map(|attribute| uses(&attribute.value));
    let mut own: Vec<_> = all.filter(|it| it.is_of(dependency.name.as_ref())).collect();
    // The file that is read may use it too.
    own.extend(dependency.name.is_none().then_some(Use { name: None, path: Vec::new() }));
    own
}

/// The problem of a dependency whose mocks are used whatever its outputs are, or may be.
pub fn always_mocked(unit: &Unit, dependency: &Dependency, is_skipped: bool) -> Option<Diagnostic> {
    let (summary, help) = match dependency {
        Dependency { mocks: Val::Null, .. } => return None,
        _ if is_skipped => (
            "the unit uses mock outputs, as `skip_outputs` is set",
            "Remove `skip_outputs`, or write the values as inputs.",
        ),
        Dependency { target: None, merging: Merging::Shallow | Merging::Deep, .. } => (
            "cannot tell whether mock outputs are merged in, as `config_path` is computed",
            "Remove the merge strategy; heddle's previews need no mocks.",
        ),
        _ => return None,
    };
    let problem = Diagnostic::error(summary).at(dependency.location.clone());
    (!uses_of(unit, dependency).is_empty()).then(|| problem.detail(NO_MOCKS).help(help))
}

/// The problem of a dependency whose outputs Terragrunt went on without. It takes the mocks after
/// any error that says `NotFound` or `NoSuchKey`, whether from a role, a download or a hook.
pub fn unfetched(unit: &Unit, dependency: &Dependency) -> Option<Diagnostic> {
    let target = dependency.target.as_ref().map_or("the dependency".into(), RepoPath::to_string);
    (dependency.mocks != Val::Null && !uses_of(unit, dependency).is_empty()).then(|| {
        Diagnostic::error(format!("Terragrunt did not read {target}, so its mocks may be in use"))
            .at(dependency.location.clone())
            .detail(NO_MOCKS)
            .help(format!("To see why, run `terragrunt output` in {target}."))
    })
}

/// The problem of a dependency that is not enabled. Terragrunt then hands out its mocks for
/// every command, whatever `mock_outputs_allowed_terraform_commands` says.
pub fn disabled(unit: &Unit, dependency: &Dependency) -> Option<Diagnostic> {
    let (name, inputs) = (dependency.name.as_ref(), Inputs::new(unit, Vec::new()));
    let live_uses = |layer: &Layer| {
        let mut blocks = layer.body.blocks_of("dependency");
        let block = blocks.find(|it| name.is_some_and(|name| **name == *it.label(0)));
        let switch = block.and_then(|it| it.body.value("enabled")).map(|it| format!("{it:?}"));
        let holds = |condition: &Expr| match switch == Some(format!("{condition:?}")) {
            true => Some(false),
            false => inputs.estimate(layer, condition, is_secret).to_bool().ok()?,
        };
        let all = attributes(&layer.body).into_iter();
        all.flat_map(|attribute| uses_given(&attribute.value, &holds)).collect::<Vec<_>>()
    };
    let mut live = unit.layers.iter().flat_map(live_uses).filter(|it| it.is_of(name));
    let is_used = match name {
        Some(_) => live.any(|used| has_value(&dependency.mocks, &used.path)),
        None => has_value(&dependency.mocks, &[]),
    };
    is_used.then(|| {
        Diagnostic::error("the unit uses mock outputs, as the dependency is not enabled")
            .at(dependency.location.clone())
            .detail(NO_MOCKS)
            .help("Remove `mock_outputs`, and write the real value: `try(dependency.NAME.outputs.KEY, VALUE)`.")
    })
}

/// Whether a mock has more at `path` than null or empty values, which stand for nothing.
fn has_value(mock: &Val, path: &[Step]) -> bool {
    match (mock.fields(), mock.items(), path) {
        (Some(fields), _, [Step::Key(key), rest @ ..]) => {
            fields.get(&**key).is_some_and(|field| has_value(field, rest))
        }
        (Some(fields), ..) => fields.values().any(|field| has_value(field, &[])),
        (_, Some(items), _) => items.iter().any(|item| has_value(item, &[])),
        _ => *mock != Val::Null && mock.as_str() != Some(""),
    }
}

/// The problem of a dependency that has just these outputs.
pub fn missing_output(unit: &Unit, dependency: &Dependency, outputs: &Value) -> Option<Diagnostic> {
    let target = dependency.target.as_ref()?;
    let uses = uses_of(unit, dependency);
    let (summary, help) = if *outputs == Value::Map(Default::default()) {
        uses.first()?;
        let help =
            format!("If it is not applied yet, plan both: `heddle plan {target} {}`.", unit.path());
        (format!("{target} has no outputs"), help)
    } else {
        let is_deep = dependency.merging == Merging::Deep;
        let gap = (uses.iter().filter(|_| dependency.merging != Merging::Never))
            .find_map(|used| gap(&dependency.mocks, outputs, &used.path, is_deep))?;
        let help = format!("Add the output to {target}, and plan both.");
        (format!("{target} has no output `{}`, so its mock would be used", gap.join(".")), help)
    };
    let detail = if dependency.mocks == Val::Null { "" } else { NO_MOCKS };
    Some(Diagnostic::error(summary).at(dependency.location.clone()).detail(detail).help(help))
}

/// The keys that lead to a part which only the mock has, on the way along `path` or within it.
fn gap(mock: &Val, real: &Value, path: &[Step], is_deep: bool) -> Option<Vec<String>> {
    let Value::Map(real) = real.unmarked() else { return None };
    let keys: Vec<&str> = match (path.first(), mock.fields()) {
        (Some(Step::Key(key)), _) => vec![key],
        (_, Some(fields)) => fields.keys().map(|key| &**key).collect(),
        _ => return mock.is_open().then(|| vec!["*".to_owned()]),
    };
    keys.into_iter().find_map(|key| {
        let mock = if mock.is_open() { mock } else { mock.fields()?.get(key)? };
        let below = match real.get(key) {
            Some(real) => {
                gap(mock, real, path.get(1..).unwrap_or_default(), true).filter(|_| is_deep)?
            }
            None => Vec::new(),
        };
        Some([vec![key.to_owned()], below].concat())
    })
}
