//! The fields of kustomization files and of the files that they name.

use heddle_source::Diagnostic;
use heddle_yaml::Node;

use crate::shape::Shape::{self, Any, Flag, List, Number, Record, Text, Texts};
use crate::shape::{Fields, Mode, Settings};
use crate::{Result, problem};

const STRINGS: Shape = List(&Text);
const GVK: Fields = &[("group", Text), ("version", Text), ("kind", Text)];
const NAME: Fields = &[("name", Text), ("namespace", Text)];
const LABELLED: Fields = &[("labels", Texts), ("annotations", Texts)];
const METADATA: Shape = Record(&[NAME, LABELLED]);
const SELECTOR: Shape =
    Record(&[GVK, NAME, &[("labelSelector", Text), ("annotationSelector", Text)]]);
const FIELD_SPECS: Shape = List(&Record(&[GVK, &[("path", Text), ("create", Flag)]]));
const PATCH: Fields = &[
    ("path", Text),
    ("patch", Text),
    ("target", SELECTOR),
    ("options", Record(&[&[("allowNameChange", Flag), ("allowKindChange", Flag)]])),
];
const IMAGE: Shape = Record(&[&[
    ("name", Text),
    ("newName", Text),
    ("newTag", Text),
    ("tagSuffix", Text),
    ("digest", Text),
]]);
const REPLICA: Shape = Record(&[&[("name", Text), ("count", Number)]]);
const LABEL: Shape = Record(&[&[
    ("pairs", Texts),
    ("includeSelectors", Flag),
    ("includeTemplates", Flag),
    ("fields", FIELD_SPECS),
]]);
const FIELD_OPTIONS: Fields = &[(
    "options",
    Record(&[&[("delimiter", Text), ("index", Number), ("encoding", Text), ("create", Flag)]]),
)];
const TARGET: Fields =
    &[("select", SELECTOR), ("reject", List(&SELECTOR)), ("fieldPaths", STRINGS)];
pub const REPLACEMENT: Shape = Record(&[&[
    ("path", Text),
    ("source", Record(&[GVK, NAME, FIELD_OPTIONS, &[("fieldPath", Text)]])),
    ("sourceValue", Text),
    ("targets", List(&Record(&[TARGET, FIELD_OPTIONS]))),
]]);
const VAR: Shape = Record(&[&[
    ("name", Text),
    ("objref", Record(&[GVK, NAME, &[("apiVersion", Text)]])),
    ("fieldref", Record(&[&[("fieldPath", Text)]])),
]]);
const GENERATOR_OPTIONS: Shape =
    Record(&[LABELLED, &[("disableNameSuffixHash", Flag), ("immutable", Flag)]]);
const GENERATOR: Fields = &[
    ("behavior", Text),
    ("literals", STRINGS),
    ("files", STRINGS),
    ("envs", STRINGS),
    ("options", GENERATOR_OPTIONS),
];
const SORT_OPTIONS: Shape = Record(&[&[
    ("order", Text),
    ("legacySortOptions", Record(&[&[("orderFirst", STRINGS), ("orderLast", STRINGS)]])),
]]);

const KUSTOMIZATION: Shape = Record(&[&[
    ("apiVersion", Text),
    ("kind", Text),
    ("metadata", METADATA),
    ("resources", STRINGS),
    ("bases", STRINGS),
    ("components", STRINGS),
    ("configurations", STRINGS),
    ("crds", STRINGS),
    ("openapi", Texts),
    ("configMapGenerator", List(&Record(&[NAME, GENERATOR, &[("env", Text)]]))),
    ("secretGenerator", List(&Record(&[NAME, GENERATOR, &[("env", Text), ("type", Text)]]))),
    ("generatorOptions", GENERATOR_OPTIONS),
    ("generators", STRINGS),
    ("helmCharts", List(&Any)),
    ("helmChartInflationGenerator", List(&Any)),
    ("helmGlobals", Record(&[&[("chartHome", Text), ("configHome", Text)]])),
    ("patchesStrategicMerge", STRINGS),
    ("patches", List(&Record(&[PATCH]))),
    ("namespace", Text),
    ("namePrefix", Text),
    ("nameSuffix", Text),
    ("labels", List(&LABEL)),
    ("commonLabels", Texts),
    ("commonAnnotations", Texts),
    ("patchesJson6902", List(&Record(&[PATCH]))),
    ("replicas", List(&REPLICA)),
    ("images", List(&IMAGE)),
    ("imageTags", List(&IMAGE)),
    ("replacements", List(&REPLACEMENT)),
    ("transformers", STRINGS),
    ("validators", STRINGS),
    ("vars", List(&VAR)),
    ("sortOptions", SORT_OPTIONS),
    ("buildMetadata", STRINGS),
]]);

/// A file under `configurations`.
pub const CONFIGURATION: Shape = Record(&[&[
    ("namePrefix", FIELD_SPECS),
    ("nameSuffix", FIELD_SPECS),
    ("namespace", FIELD_SPECS),
    ("commonLabels", FIELD_SPECS),
    ("labels", FIELD_SPECS),
    ("templateLabels", FIELD_SPECS),
    ("commonAnnotations", FIELD_SPECS),
    ("varReference", FIELD_SPECS),
    ("images", FIELD_SPECS),
    ("replicas", FIELD_SPECS),
    ("nameReference", List(&Record(&[GVK, &[("fieldSpecs", FIELD_SPECS)]]))),
]]);

/// An object with `apiVersion: builtin`: the fields of all its kinds.
pub const BUILTIN: Shape = Record(&[
    NAME,
    LABELLED,
    PATCH_OR_GENERATOR,
    &[
        ("kind", Text),
        ("metadata", METADATA),
        ("fieldSpecs", FIELD_SPECS),
        ("prefix", Text),
        ("suffix", Text),
        ("unsetOnly", Flag),
        ("setRoleBindingSubjects", Text),
        ("imageTag", IMAGE),
        ("replica", REPLICA),
        ("replacements", List(&REPLACEMENT)),
        ("paths", STRINGS),
        ("patches", Text),
        ("jsonOp", Text),
        ("type", Text),
        ("value", Text),
        ("targetFilePath", Text),
        (
            "targets",
            List(&Record(&[&[
                ("selector", SELECTOR),
                ("fieldPath", Text),
                ("filePathPosition", Number),
            ]])),
        ),
        ("cloud", Text),
        ("kubernetesService", Record(&[NAME])),
        ("serviceAccount", Record(&[&[("name", Text), ("projectId", Text)]])),
    ],
    PATCH,
    GENERATOR,
]);
/// Both have `options`, and the first field of a name wins.
const PATCH_OR_GENERATOR: Fields = &[(
    "options",
    Record(&[
        LABELLED,
        &[("disableNameSuffixHash", Flag), ("immutable", Flag)],
        &[("allowNameChange", Flag), ("allowKindChange", Flag)],
    ]),
)];

/// A kustomization as it comes out of a lenient decoder: unknown fields are gone, and numbers
/// and booleans that stand for text have become text. Other mistakes are left for the build.
pub fn lenient(kustomization: Node) -> Node {
    KUSTOMIZATION.conform(&kustomization, "the file", Mode::Lenient, &mut Vec::new())
}

pub fn is_component(kustomization: &Node) -> bool {
    kustomization.str("kind") == "Component"
}

pub fn read_kustomization(node: &Node) -> Result<Node> {
    let file = KUSTOMIZATION.read(node, Mode::Strict)?;
    if let Some(kind) = file.given("kind")
        && !matches!(kind.raw(), "Kustomization" | "Component")
    {
        let summary = format!("a kustomization cannot be of kind `{}`", kind.raw());
        return Err(problem(&kind.location, summary, "Use Kustomization or Component."));
    }
    let version = if is_component(&file) { "v1alpha1" } else { "v1beta1" };
    let expected = format!("kustomize.config.k8s.io/{version}");
    if let Some(version) = file.given("apiVersion").filter(|version| version.raw() != expected) {
        let summary = format!("wrong apiVersion `{}`", version.raw());
        return Err(problem(&version.location, summary, format!("Use {expected}.")));
    }
    let says_something = |(key, value): (&str, &Node)| match key {
        "apiVersion" | "kind" => false,
        "bases" | "imageTags" | "helmChartInflationGenerator" => !value.items().is_empty(),
        _ => value.text() != Some(""),
    };
    if !file.entries().any(says_something) {
        let help = "Add `resources: []` if it is meant to render nothing.";
        return Err(problem(&file.location, "the kustomization is empty", help));
    }
    for field in ["helmCharts", "helmChartInflationGenerator"] {
        if let Some(charts) = file.given(field) {
            return Err(Diagnostic::error(format!("`{field}` is not supported"))
                .at(charts.location.clone())
                .detail("kustomize runs Helm only with --enable-helm, and Flux never does.")
                .help("Use a HelmRelease, or commit the rendered chart.")
                .into());
        }
    }
    Ok(file)
}
