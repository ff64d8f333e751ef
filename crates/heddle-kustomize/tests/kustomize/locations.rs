//! Every field knows the lines that set it.

use heddle_kustomize::Object;
use heddle_yaml::Node;

use crate::{builder, objects, path};

const BASE: &str = "\
>>> base/kustomization.yaml
resources: [web.yaml]
configMapGenerator:
- name: settings
  envs: [settings.env]
  files: [site.conf]
  literals:
  - MODE=slow
>>> base/settings.env
# comment
LEVEL=info
>>> base/site.conf
listen 80
>>> base/web.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 1
  paused: false
  template:
    spec:
      containers:
      - name: web
        image: app:1
        args: [$(LEVEL)]
        envFrom:
        - configMapRef:
            name: settings
>>> kustomization.yaml
resources: [base]
";
const CONTAINER: &str = "spec/template/spec/containers/0";

fn overlay(text: &str) -> Vec<Object> {
    objects(&format!("{BASE}{text}"))
}

fn field<'a>(object: &'a Object, steps: &str) -> &'a Node {
    steps.split('/').fold(&object.node, |node, step| match step.parse::<usize>() {
        Ok(index) => &node.items()[index],
        Err(_) => node.get(step).unwrap_or_else(|| panic!("no {step} in {steps}")),
    })
}

fn joined<T: ToString>(locations: impl IntoIterator<Item = T>) -> String {
    locations.into_iter().map(|it| it.to_string()).collect::<Vec<_>>().join(" ")
}

fn causes(object: &Object, steps: &str) -> String {
    joined(object.causes(field(object, steps)))
}

#[test]
fn untouched_fields_and_generator_inputs_stand_where_they_are_written() {
    let [settings, web] = &overlay("")[..] else { panic!() };
    assert_eq!(causes(web, "spec/replicas"), "base/web.yaml:6");
    assert_eq!(causes(settings, "data/LEVEL"), "base/settings.env:2");
    assert_eq!(causes(settings, "data/MODE"), "base/kustomization.yaml:7");
    assert_eq!(causes(settings, "data/site.conf"), "base/site.conf");
    assert_eq!(settings.unhashed_name.as_deref(), Some("settings"));
    assert_eq!(joined(&web.listed_at), "base/kustomization.yaml:1 kustomization.yaml:1");
}

#[test]
fn each_transformer_names_its_own_line() {
    let built = overlay(
        "namespace: shop
namePrefix: p-
labels:
- pairs:
    team: a
commonAnnotations:
  note: b
replicas:
- name: web
  count: 3
images:
- name: app
  newName: other
  newTag: v2
",
    );
    let image = format!("{CONTAINER}/image");
    let reference = format!("{CONTAINER}/envFrom/0/configMapRef/name");
    for (steps, expected) in [
        ("metadata/namespace", "kustomization.yaml:2"),
        ("metadata/name", "kustomization.yaml:3 base/web.yaml:4"),
        ("metadata/labels/team", "kustomization.yaml:6"),
        ("spec/template/metadata/annotations/note", "kustomization.yaml:8"),
        ("spec/replicas", "kustomization.yaml:11"),
        (&image, "kustomization.yaml:15 base/web.yaml:12 kustomization.yaml:14"),
        (&reference, "base/web.yaml:16 base/kustomization.yaml:3 kustomization.yaml:3"),
        ("spec/paused", "base/web.yaml:7"),
    ] {
        assert_eq!(causes(&built[1], steps), expected, "{steps}");
    }
}

#[test]
fn patches_name_the_line_inside_them() {
    let built = overlay(
        r#"components: [part]
patches:
- path: more.yaml
- target: {name: web}
  patch: |

    - op: add
      path: /spec/inline
      value: 1
    - op: remove
      path: /spec/paused
- target: {name: web}
  patch: "- op: add\n  path: /spec/escaped\n  value: 1"
>>> more.yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
>>> part/kustomization.yaml
kind: Component
patches:
- patch: |-
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      template:
        spec:
          containers:
          - name: web
            tty: true
            args: null
"#,
    );
    let web = &built[1];
    assert_eq!(causes(web, "spec/replicas"), "more.yaml:5");
    assert_eq!(causes(web, "spec/inline"), "kustomization.yaml:10");
    assert_eq!(causes(web, "spec/escaped"), "kustomization.yaml:14");
    assert_eq!(causes(web, &format!("{CONTAINER}/tty")), "part/kustomization.yaml:12");
    assert_eq!(causes(web, &format!("{CONTAINER}/image")), "base/web.yaml:12");
    assert_eq!(
        joined(web.removals.iter().map(|it| format!("{}@{}", it.keys.join("."), it.by))),
        "spec.template.spec.containers.args@part/kustomization.yaml:13 \
         spec.paused@kustomization.yaml:11"
    );
}

#[test]
fn copied_values_name_their_source_and_the_rule() {
    let built = overlay(
        "replacements:
- source: {kind: ConfigMap, fieldPath: data.MODE}
  targets:
  - select: {name: web}
    fieldPaths: [spec.mode]
    options: {create: true}
vars:
- name: LEVEL
  objref: {apiVersion: v1, kind: ConfigMap, name: settings}
  fieldref: {fieldPath: data.LEVEL}
",
    );
    assert_eq!(
        causes(&built[1], "spec/mode"),
        "base/kustomization.yaml:7 kustomization.yaml:3 kustomization.yaml:6"
    );
    assert_eq!(
        causes(&built[1], &format!("{CONTAINER}/args/0")),
        "base/web.yaml:13 base/settings.env:2 kustomization.yaml:9"
    );
}

#[test]
fn a_deleted_object_stands_at_the_patch() {
    let patch = "patches:\n- target: {name: web}\n  patch: |\n    kind: X\n    \
        metadata: {name: x}\n    $patch: delete\n";
    let build = builder(&format!("{BASE}{patch}")).build(&path("."));
    assert_eq!(build.objects.unwrap().len(), 1);
    assert_eq!(joined(build.deleted.iter().map(|it| &it.node.location)), "kustomization.yaml:7");
}

#[test]
fn reads_include_reused_bases_and_missing_files() {
    let builder = builder(&format!("{BASE}>>> b/kustomization.yaml\nresources: [../base, gone]\n"));
    builder.build(&path(".")).objects.unwrap();
    let failed = builder.build(&path("b"));
    assert!(failed.objects.is_err());
    for file in
        ["base/web.yaml", "base/settings.env", "base/site.conf", "b/gone", "b/Kustomization"]
    {
        assert!(failed.reads.contains(&path(file)), "{file}");
    }
    assert!(!failed.reads.contains(&path("kustomization.yaml")));
}
