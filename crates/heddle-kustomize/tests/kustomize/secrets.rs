//! No masked object and no error holds a secret.

use heddle_kustomize::{MASK, Object};

use crate::{builder, objects, path, printed};

/// A value and its base64.
const SECRETS: [&str; 2] = ["hunter2", "aHVudGVyMg=="];
const FILES: &str = "\
>>> secret.yaml
apiVersion: v1
kind: Secret
metadata:
  name: login
stringData:
  password: hunter2
>>> pod.yaml
apiVersion: v1
kind: Pod
metadata:
  name: pod
  labels:
    from: nowhere
spec:
  priority: 1
  settings: '{\"password\": \"\"}'
  containers:
  - name: main
    image: app:1
    args:
    - --password=$(PASSWORD)
>>> kustomization.yaml
resources: [secret.yaml, pod.yaml]
";

fn leaks(text: &str) -> bool {
    SECRETS.iter().any(|secret| text.contains(secret))
}

/// Checks that objects of `kind` hold a secret and that masking hides it, and returns them masked.
#[track_caller]
fn check(kind: &str, settings: &str) -> String {
    let built = objects(&format!("{FILES}{settings}\n"));
    let of_kind = |it: &&Object| it.node.text_at(&["kind"]) == Some(kind);
    assert!(built.iter().filter(of_kind).any(|it| leaks(&heddle_yaml::emit(&it.node))));
    let masked: String = built.iter().map(|it| heddle_yaml::emit(&it.masked())).collect();
    assert!(!leaks(&masked), "{masked}");
    masked
}

fn copy_to(target: &str) -> String {
    format!(
        "replacements:\n- source: {{kind: Secret, fieldPath: stringData.password}}\n  \
         targets: [{{select: {{kind: Pod}}, {target}}}]\n"
    )
}

#[test]
fn values_are_masked_and_keys_are_not() {
    let masked = check("Secret", "secretGenerator:\n- name: made\n  literals: [token=hunter2]");
    for line in [&format!("password: {MASK}"), &format!("token: {MASK}"), "image: app:1"] {
        assert!(masked.contains(line), "{masked}");
    }
}

#[test]
fn copies_are_masked_wherever_they_land() {
    for target in [
        "fieldPaths: [metadata.labels.from]",
        "fieldPaths: [metadata.name]",
        "fieldPaths: [spec.settings.password]",
        "fieldPaths: [spec.containers.0.image], options: {delimiter: ':', index: 1}",
    ] {
        assert!(check("Pod", &copy_to(target)).contains("name: main"));
    }
    check(
        "Pod",
        "vars:\n- name: PASSWORD\n  objref: {apiVersion: v1, kind: Secret, name: login}\n  \
         fieldref: {fieldPath: stringData.password}",
    );
    check(
        "Pod",
        "replacements:\n- source: {kind: Secret, fieldPath: stringData}\n  \
         targets: [{select: {kind: Pod}, fieldPaths: [metadata.labels]}]",
    );
    check(
        "Secret",
        "patches:\n- target: {kind: Secret}\n  \
         patch: '- {op: copy, from: /stringData, path: /metadata/labels}'",
    );
}

#[test]
fn a_copy_stays_masked_through_later_steps() {
    let later = |settings: &str| {
        let copy = copy_to("fieldPaths: [spec.containers.0.image, metadata.name]");
        format!(
            "components: [copy]\n{settings}\n>>> copy/kustomization.yaml\nkind: Component\n{copy}"
        )
    };
    check("Pod", &later("namePrefix: p-\nimages: [{name: '.*', tagSuffix: x}]"));
    check(
        "Pod",
        &later("patches: [{target: {kind: Pod}, patch: '- {op: copy, from: /spec, path: /b}'}]"),
    );
    check(
        "ConfigMap",
        &later(
            "configMapGenerator: [{name: map}]\nreplacements:\n- source: {kind: Pod}\n  targets:\n  \
             - {select: {kind: ConfigMap}, fieldPaths: [data.a], options: {create: true}}",
        ),
    );
}

#[test]
fn secrets_inside_other_objects_are_masked() {
    let thing = |spec: &str| {
        let object = format!("{{apiVersion: a/v1, kind: Thing, metadata: {{name: a}}, {spec}}}");
        format!("bases: [thing.yaml]\n>>> thing.yaml\n{object}")
    };
    for spec in [
        "objects: [{kind: Secret, data: {a: aHVudGVyMg==}}]",
        r#"text: "kind: Secret\nstringData: {a: hunter2}""#,
        r#"text: '{"data":{"a":"aHVudGVyMg=="},"kind":"Secret"}'"#,
        "patches: [{target: {kind: Secret}, patch: '- {op: add, path: /a, value: hunter2}'}]",
        "value: 'ENC[AES256_GCM,data:hunter2,type:str]'",
    ] {
        check("Thing", &thing(spec));
    }
}

#[test]
fn errors_quote_no_secret() {
    let broken = |text: &str| format!("bases: [bad.yaml]\n>>> bad.yaml\nkind: Secret\n{text}\n");
    for settings in [
        copy_to("fieldPaths: [spec.priority]"),
        copy_to("fieldPaths: [metadata.name, spec.missing]"),
        "secretGenerator: [{name: a, literals: [hunter2]}]".into(),
        "secretGenerator: [{name: a, literals: [a=hunter2, a=hunter2]}]".into(),
        "secretGenerator: [{name: a, literals: [{a: hunter2}]}]".into(),
        "patches: [{target: {kind: Secret}, patch: '- {op: test, path: /stringData, value: 1}'}]"
            .into(),
        "bases: ['https://me:hunter2@example.invalid/a/b//c?ref=v1']".into(),
        broken("stringData: {a: \"hunter2}"),
        broken("stringData:\n  a: *hunter2"),
        broken("stringData:\n  a: !hunter2!x y"),
        broken("stringData:\n  a: hunter2: x"),
        broken("stringData: {a: hunter2}"),
    ] {
        let error = printed(&builder(&format!("{FILES}{settings}\n")).build(&path(".")));
        assert!(error.as_ref().is_err_and(|it| !leaks(it)), "{settings}\n{error:?}");
    }
}

#[test]
fn the_hash_of_a_secret_is_masked_in_names_references_and_errors() {
    let files = format!(
        "{FILES}secretGenerator: [{{name: made, literals: [a=hunter2]}}]\n\
         configMapGenerator: [{{name: open, literals: [a=b]}}]\n\
         vars: [{{name: PASSWORD, objref: {{apiVersion: v1, kind: Secret, name: made}}}}]\n"
    );
    let built = objects(&files);
    let hash = |name| {
        built.iter().find(|it| it.unhashed_name.as_deref() == Some(name)).unwrap().hash().unwrap()
    };
    let masked = heddle_yaml::emit_documents(&heddle_kustomize::masked(&built));
    assert!(!masked.contains(hash("made")) && masked.contains(hash("open")), "{masked}");
    assert!(masked.contains("name: made-(hash)") && masked.contains("=made-(hash)"), "{masked}");

    let twice = format!(
        "{files}bases: [twin.yaml]\n>>> twin.yaml\n\
         {{apiVersion: v1, kind: Secret, metadata: {{name: made-{}}}}}\n",
        hash("made")
    );
    let error = printed(&builder(&twice).build(&path("."))).unwrap_err();
    assert!(error.contains("made-(hash)") && !error.contains(hash("made")), "{error}");
}

#[test]
fn further_lines_of_a_value_in_an_env_file_are_masked() {
    let built = crate::objects(
        ">>> kustomization.yaml\nsecretGenerator: [{name: s, envs: [s.env]}]\n\
         >>> s.env\nLEFT_BLANK=\nKEY=start\nQzxw0123456789abcdef\nQzxw+/==\n",
    );
    let shown = heddle_yaml::emit_documents(&heddle_kustomize::masked(&built));
    assert!(shown.contains("LEFT_BLANK") && !shown.contains("Qzxw"), "{shown}");
}
