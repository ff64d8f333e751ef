//! HelmReleases, with the real helm.

use std::sync::atomic::Ordering;

use crate::registry::Registry;
use crate::repo::{Repo, config_map, indented, object, secret, source};

const LOCAL: &str = "chart: {spec: {chart: charts/loom, reconcileStrategy: Revision, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}";
const SETTINGS: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\ndata:\n  version: v{{ .Chart.Version }}\n  yarn: {{ .Values.yarn | quote }}\n  picks: {{ .Values.picks | quote }}\n";

/// `spec` starts at line 5.
fn release(repo: &Repo, spec: &str) {
    repo.write(
        "app/release.yaml",
        object(
            "helm.toolkit.fluxcd.io/v2",
            "HelmRelease",
            "mill/loom",
            &format!("spec:\n{}", indented(spec)),
        ),
    );
}

fn with_chart(tools: &[&str]) -> Repo {
    let repo = Repo::new(tools);
    repo.app("")
        .write("charts/loom/Chart.yaml", "apiVersion: v2\nname: loom\nversion: 1.0.0\n")
        .write("charts/loom/values.yaml", "yarn: wool\npicks: 1\n")
        .write("charts/loom/templates/settings.yaml", SETTINGS);
    release(&repo, &format!("{LOCAL}\nvalues:\n  yarn: silk\n  picks: 2"));
    repo
}

#[test]
fn a_value_shows_in_the_manifest_and_in_the_chart() {
    let repo = with_chart(&["helm"]);
    repo.commit().edit("app/release.yaml", "silk", "linen").edit(
        "app/release.yaml",
        "picks: 2",
        "picks: 3",
    );
    repo.plan().is(r#"
        main/app Changed
          update HelmRelease/mill/loom
            spec.values.picks: 2 -> 3 <app/release.yaml:8>
            spec.values.yarn: "silk" -> "linen" <app/release.yaml:7>
          update ConfigMap/mill/loom
            # From the chart of HelmRelease mill/loom.
            data.picks: "2" -> "3" <app/release.yaml:8>
            data.yarn: "silk" -> "linen" <app/release.yaml:7>"#);
    repo.write("heddle.toml", "[flux]\nhelm = false\n");
    repo.plan().has("update HelmRelease").lacks("ConfigMap");
}

#[test]
fn without_helm_the_manifest_still_shows() {
    let repo = with_chart(&[]);
    repo.commit().edit("app/release.yaml", "picks: 2", "picks: null");
    repo.plan()
        .has("# Install helm to see what the change does to the objects of HelmRelease mill/loom.")
        .has(r#"spec.values.picks: 2 -> "null""#);
    repo.commit().edit("charts/loom/values.yaml", "wool", "flax");
    repo.plan().has("main/app Changed").has(UNSEEN);
}

const UNSEEN: &str = "update HelmRelease/mill/loom\n# Its chart or values change; what that does";

#[test]
fn new_ciphertext_in_values_is_a_change() {
    let repo = with_chart(&["helm"]);
    release(&repo, &format!("{LOCAL}\nvaluesFrom: [{{kind: Secret, name: values}}]"));
    let sealed = secret("mill/values", "values.yaml: 'ENC[AES256_GCM,data:b25l,type:str]'");
    repo.write("clusters/main/values.yaml", sealed).commit();
    repo.edit("clusters/main/values.yaml", "b25l", "dHdv");
    repo.plan().has("main/app Changed").has(UNSEEN).lacks("ENC[");
}

#[test]
fn a_change_to_a_chart_in_the_repository_reaches_its_releases() {
    let repo = with_chart(&["helm"]);
    repo.write("charts/loom/Chart.yaml", "apiVersion: v2\nname: loom\nversion: 1.0.0\ndependencies: [{name: reed, version: 1.0.0, repository: 'file://../reed'}]\n")
        .write("charts/reed/Chart.yaml", "apiVersion: v2\nname: reed\nversion: 1.0.0\n")
        .write("charts/reed/templates/reed.yaml", config_map("reed", "dents: few"))
        .commit()
        .edit("charts/reed/templates/reed.yaml", "few", "many");
    repo.plan()
        .has(r#"data.dents: "few" -> "many" <charts/reed/templates/reed.yaml>"#)
        .lacks("keeps the old chart");
    repo.edit("app/release.yaml", "Revision", "ChartVersion");
    repo.plan().has("changes but its version does not, so Flux keeps the old chart");
    repo.write("charts/loom/templates/settings.yaml", "\n{{ fail \"no yarn\" }}");
    repo.plan().has("main/app Failed\nerror: the chart of HelmRelease mill/loom does not render <charts/loom/templates/settings.yaml:2>");
    assert_eq!(repo.git(&["status", "--porcelain", "--ignored"]).lines().count(), 3);
}

#[test]
fn values_from_values_files_and_post_renderers() {
    let repo = with_chart(&["helm"]);
    let chart = LOCAL.replace("reconcile", "valuesFiles: [charts/other.yaml], reconcile");
    let from = "valuesFrom:\n- {kind: ConfigMap, name: values}\n- {kind: ConfigMap, name: values, valuesKey: picks, targetPath: 'list[1].a\\.b'}\n- {kind: Secret, name: outside, optional: true}";
    let renderer = "postRenderers:\n- kustomize:\n    patches:\n    - target: {kind: ConfigMap}\n      patch: '- {op: add, path: /data/finish, value: matt}'";
    release(
        &repo,
        &format!(
            "{chart}\ntargetNamespace: shed\ncommonMetadata: {{labels: {{team: spin}}}}\n{from}\n{renderer}"
        ),
    );
    repo.write("charts/other.yaml", "picks: 10\n")
        .write(
            "charts/loom/templates/list.yaml",
            config_map("list", "list: {{ toJson .Values.list | squote }}"),
        )
        .write(
            "clusters/main/values.yaml",
            config_map("mill/values", "picks: '5'\nvalues.yaml: |\n  other: 1\n  yarn: flax"),
        )
        .commit();
    repo.edit("clusters/main/values.yaml", "flax", "hemp").edit(
        "clusters/main/values.yaml",
        "'5'",
        "'6'",
    );
    repo.plan()
        .has(
            "# The chart of HelmRelease mill/loom is rendered without the values in Secret outside",
        )
        .has(r#"data.list: "[null,{\"a.b\":5}]" -> "[null,{\"a.b\":6}]""#)
        .has("update ConfigMap/shed/shed-loom")
        .has(r#"data.yarn: "flax" -> "hemp" <clusters/main/values.yaml:8>"#);
    repo.commit()
        .edit("app/release.yaml", "matt", "gloss")
        .edit("app/release.yaml", "spin", "weave")
        .edit("charts/other.yaml", "10", "11");
    repo.plan()
        .has(r#"data.finish: "matt" -> "gloss" <app/release.yaml:16>"#)
        .has(r#"data.picks: "10" -> "11""#)
        .has(r#"metadata.labels.team: "spin" -> "weave" <app/release.yaml:7>"#);
}

#[test]
fn what_a_chart_makes_up_is_no_change() {
    let repo = with_chart(&["helm"]);
    let made_up =
        "word: {{ randAlphaNum 16 }}\ncert: {{ (genSelfSignedCert \"x\" nil nil 1).Cert | quote }}";
    repo.write("charts/loom/templates/random.yaml", secret("random", made_up))
        .write(
            "charts/loom/templates/job.yaml",
            object("batch/v1", "Job", "job-{{ randNumeric 12 }}", ""),
        )
        .write(
            "charts/loom/templates/mixed.yaml",
            config_map(
                "mixed",
                "at: t{{ now | unixEpoch }}\nconf: |\n  id {{ uuidv4 }} {{ .Values.yarn }}",
            ),
        )
        .commit()
        .edit("app/release.yaml", "silk", "linen");
    repo.plan()
        .lacks("Secret")
        .lacks("Job")
        .lacks("data.at")
        .has(r#"data.conf: "id (generated) silk\n" -> "id (generated) linen\n""#);
}

#[test]
fn what_a_chart_derives_from_a_secret_is_hidden() {
    let repo = with_chart(&["helm"]);
    release(
        &repo,
        &format!("{LOCAL}\nvaluesFrom: [{{kind: Secret, name: values}}]\nvalues: {{picks: 2}}"),
    );
    repo.write(
        "charts/loom/templates/derived.yaml",
        config_map(
            "derived",
            "digest: h{{ sha256sum .Values.yarn }}\nshort: s{{ trunc 3 .Values.yarn }}",
        ),
    )
    .write("app/values.yaml", secret("mill/values", "values.yaml: 'yarn: qzxflax'"))
    .commit()
    .edit("app/values.yaml", "qzxflax", "xjqhemp")
    .edit("app/release.yaml", "picks: 2", "picks: 3");
    repo.plan()
        .has("data.digest: secret")
        .has("data.short: secret")
        .has("data.yarn: secret")
        .has(r#"data.picks: "2" -> "3""#)
        .lacks("qzx")
        .lacks("xjq");
    repo.write("charts/loom/templates/derived.yaml", "{{ fail (print \"bad \" .Values.yarn) }}");
    repo.plan().has("main/app Failed").has("bad (secret)").lacks("xjq");
    repo.write(
        "charts/loom/templates/derived.yaml",
        "{{ if hasPrefix \"x\" .Values.yarn }}{{ fail (upper .Values.yarn) }}{{ end }}",
    );
    repo.plan().has("It fails only with its secret values").lacks("XJQ");
}

#[test]
fn removing_a_release_uninstalls_it() {
    let repo = with_chart(&["helm"]);
    let kept = "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: kept, annotations: {helm.sh/resource-policy: keep}}\n";
    repo.write(
        "charts/loom/templates/claims.yaml",
        format!("{kept}---\n{}", object("v1", "PersistentVolumeClaim", "data", "")),
    )
    .write(
        "charts/loom/crds/crd.yaml",
        object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "looms.mill.test", ""),
    )
    .write("app/other.yaml", config_map("mill/other", "k: v"))
    .commit();
    repo.remove("app/release.yaml")
        .plan()
        .has("! Deleting a claim")
        .has("delete PersistentVolumeClaim/mill/data")
        .has("forget PersistentVolumeClaim/mill/kept")
        .lacks("looms.mill.test");
    repo.commit();
    release(&repo, LOCAL);
    repo.plan()
        .has("create CustomResourceDefinition/looms.mill.test")
        .has("create ConfigMap/mill/loom");
}

fn published() -> (Repo, Registry) {
    let mut repo = with_chart(&["helm"]);
    repo.offline = false;
    let versions = ["1.0.0", "1.1.0"].map(|version| {
        repo.run(
            "helm",
            &["package", "charts/loom", "--version", version, "--destination", "../tmp"],
        )
        .ok();
        (version, std::fs::read(repo.path(&format!("../tmp/loom-{version}.tgz"))).unwrap())
    });
    (repo, Registry::serve(&versions))
}

const UPGRADE: &str = r#"data.version: "v1.0.0" -> "v1.1.0""#;

#[test]
fn a_chart_from_a_repository_is_pulled_once_and_only_if_its_release_changed() {
    for url in ["url: http://ADDRESS", "url: oci://ADDRESS/charts\ntype: oci\ninsecure: true"] {
        let (mut repo, registry) = published();
        repo.write(
            "clusters/main/charts.yaml",
            source(
                "HelmRepository",
                "charts",
                &url.replace("ADDRESS", &registry.address.to_string()),
            ),
        );
        release(
            &repo,
            "interval: 1h\nchart: {spec: {chart: loom, version: 1.0.0, sourceRef: {kind: HelmRepository, name: charts, namespace: flux-system}}}",
        );
        repo.commit().edit("app/release.yaml", "1h", "2h");
        repo.plan().lacks("chart of");
        repo.edit("app/release.yaml", "1.0.0", "1.1.0");
        repo.offline = true;
        repo.plan().has("The chart is not in the cache, and heddle is offline.");
        assert_eq!(registry.requests.load(Ordering::SeqCst), 0);

        repo.offline = false;
        repo.plan().has(&format!("{UPGRADE} <app/release.yaml:6>"));
        let requests = registry.requests.load(Ordering::SeqCst);
        repo.plan().has(UPGRADE);
        assert_eq!(registry.requests.load(Ordering::SeqCst), requests);

        repo.edit("app/release.yaml", "1.1.0", "1.x");
        repo.plan().has(UPGRADE).has("follows a range of versions");
        repo.edit("app/release.yaml", "1.x", "9.9.9");
        repo.plan().has("is not rendered. helm could not pull the chart");
    }
}

#[test]
fn a_chart_reference_follows_its_oci_source() {
    let (repo, registry) = published();
    let oci = |reference: &str| {
        source(
            "OCIRepository",
            "loom",
            &format!(
                "url: oci://{}/charts/loom\ninsecure: true\nref: {{{reference}}}",
                registry.address
            ),
        )
    };
    release(&repo, "chartRef: {kind: OCIRepository, name: loom, namespace: flux-system}");
    repo.write("clusters/main/loom.yaml", oci("tag: 1.0.0")).commit();
    for reference in [
        "tag: 1.1.0".to_owned(),
        "semver: '>=1.0.0'".to_owned(),
        format!("digest: '{}'", registry.digests[1]),
    ] {
        repo.write("clusters/main/loom.yaml", oci(&reference));
        repo.plan().has(&format!("{UPGRADE} <clusters/main/loom.yaml:7>"));
    }
}

#[test]
fn a_password_from_a_config_map_is_hidden_in_the_chart() {
    let repo = with_chart(&["helm"]);
    release(&repo, &format!("{LOCAL}\nvaluesFrom: [{{kind: ConfigMap, name: values}}]"));
    repo.write("charts/loom/templates/db.yaml", config_map("db", "url: db/{{ .Values.password }}"))
        .write("app/values.yaml", config_map("mill/values", "values.yaml: |\n  password: madeupa"))
        .commit()
        .edit("app/values.yaml", "madeupa", "madeupb");
    repo.plan().has("data.url: secret").lacks("madeup");
}

#[test]
fn a_change_shows_beside_and_between_random_values() {
    let repo = with_chart(&["helm"]);
    let data = "between: '{{ randAlpha 9 }} {{ .Values.yarn }} {{ randAlpha 9 }}'\n\
        url: db://{{ .Values.yarn }}:{{ randAlpha 9 }}@host\n\
        file: |\n  yarn {{ .Values.yarn }}\n  {{- genPrivateKey \"ecdsa\" | nindent 4 }}\n\
        noise: |\n  {{- genPrivateKey \"ecdsa\" | nindent 4 }}";
    repo.write("charts/loom/templates/random.yaml", config_map("random", data)).commit().edit(
        "app/release.yaml",
        "silk",
        "linen",
    );
    repo.plan()
        .has(r#""(generated) silk (generated)" -> "(generated) linen (generated)""#)
        .has(r#""db://silk:(generated)@host" -> "db://linen:(generated)@host""#)
        .has(r#"data.file: "yarn silk"#)
        .lacks("data.noise");
}

#[test]
fn a_release_that_cannot_be_upgraded_is_uninstalled() {
    let repo = with_chart(&["helm"]);
    let claim = object("v1", "PersistentVolumeClaim", "data", "");
    repo.write("charts/loom/templates/claim.yaml", claim).commit();
    repo.edit("app/release.yaml", "  values:", "  storageNamespace: shed\n  values:");
    repo.plan()
        .has("! It has a new storage namespace, so Flux uninstalls the release")
        .has("delete PersistentVolumeClaim/mill/data <app/release.yaml:6>")
        .has("create PersistentVolumeClaim/mill/data");
    repo.write("heddle.toml", "[flux]\nhelm = false\n").commit();
    repo.edit("charts/loom/Chart.yaml", "name: loom", "name: frame");
    repo.plan().has("! It has a chart of another name");
    release(
        &repo,
        &format!(
            "{LOCAL}\nstorageNamespace: shed\nupgrade: {{chartNameChangeStrategy: InPlaceUpdate}}"
        ),
    );
    repo.plan().lacks("uninstalls");
}

#[test]
fn a_release_that_stands_still_says_so() {
    let repo = with_chart(&[]);
    release(&repo, &format!("{LOCAL}\nsuspend: true\nvaluesFrom: [{{kind: ConfigMap, name: v}}]"));
    repo.write("app/v.yaml", config_map("mill/v", "values.yaml: 'yarn: flax'")).commit();
    repo.edit("app/release.yaml", "suspend: true", "suspend: false");
    repo.remove("app/v.yaml");
    repo.plan()
        .has("HelmRelease mill/loom is resumed")
        .has("! Without it, Flux stops applying HelmRelease mill/loom.");
    repo.write("app/a.yaml", config_map("mill/a", "k: v"));
    repo.remove("app/release.yaml");
    repo.plan().has("HelmRelease mill/loom is suspended, so Flux does not uninstall it.");
}
