//! A git repository with Flux in it, planned as the command line plans it.

use std::fmt::Write;
use std::ops::Deref;
use std::sync::Arc;

use heddle_engines::{Context, Engine, Side};
use heddle_flux::Flux;
use heddle_model::{ChangeSet, PlanOptions};
use heddle_run::{Checkout, Request, Runner, Workspace};
use heddle_source::Location;
use heddle_testkit::Sandbox;

pub const URL: &str = "https://git.example.invalid/mill/fleet.git";

pub struct Repo {
    pub sandbox: Sandbox,
    pub offline: bool,
}

impl Deref for Repo {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

/// A Kustomization whose further `spec` lines start at line 7.
pub fn kustomization(name: &str, path: &str, spec: &str) -> String {
    from_source(name, path, "{kind: GitRepository, name: flux-system}", spec)
}

pub fn from_source(name: &str, path: &str, source: &str, spec: &str) -> String {
    format!(
        "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n\
         metadata: {{name: {name}, namespace: flux-system}}\n\
         spec:\n  path: {path}\n  sourceRef: {source}\n{}",
        indented(spec)
    )
}

/// An object whose body starts at line 4.
pub fn object(api_version: &str, kind: &str, name: &str, body: &str) -> String {
    let (namespace, name) = name.split_once('/').unwrap_or(("", name));
    let namespace =
        if namespace.is_empty() { String::new() } else { format!(", namespace: {namespace}") };
    format!(
        "apiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: {name}{namespace}}}\n{body}\n"
    )
}

/// Its data starts at line 5.
pub fn config_map(name: &str, data: &str) -> String {
    object("v1", "ConfigMap", name, &format!("data:\n{}", indented(data)))
}

pub fn secret(name: &str, data: &str) -> String {
    object("v1", "Secret", name, &format!("stringData:\n{}", indented(data)))
}

pub fn source(kind: &str, name: &str, spec: &str) -> String {
    let spec = format!("spec:\n{}", indented(spec));
    object("source.toolkit.fluxcd.io/v1", kind, &format!("flux-system/{name}"), &spec)
}

pub fn deployment(name: &str, container: &str) -> String {
    let body = format!(
        "spec:\n  selector: {{matchLabels: {{app: web}}}}\n  template:\n    spec:\n      containers:\n      - name: web\n{}",
        indented(&indented(&indented(&indented(container))))
    );
    object("apps/v1", "Deployment", name, &body)
}

pub fn indented(text: &str) -> String {
    text.lines().map(|line| format!("  {line}\n")).collect()
}

impl Repo {
    pub fn empty(tools: &[&str]) -> Self {
        Self { sandbox: Sandbox::new(tools), offline: true }
    }

    /// With one cluster, `main`.
    pub fn new(tools: &[&str]) -> Self {
        let repo = Self::empty(tools);
        repo.bootstrap("main");
        repo
    }

    /// With a Kustomization `app` that applies and prunes the directory `app`. `spec` starts at line 8.
    pub fn with_app(spec: &str) -> Self {
        let repo = Self::new(&[]);
        repo.app(spec);
        repo
    }

    pub fn app(&self, spec: &str) -> &Self {
        self.write(
            "clusters/main/app.yaml",
            kustomization("app", "./app", &format!("prune: true\n{spec}")),
        );
        self
    }

    pub fn bootstrap(&self, cluster: &str) {
        let git =
            source("GitRepository", "flux-system", &format!("url: {URL}\nref: {{branch: main}}"));
        let root = kustomization("flux-system", &format!("./clusters/{cluster}"), "prune: true");
        self.write(
            &format!("clusters/{cluster}/flux-system/gotk-sync.yaml"),
            format!("{git}---\n{root}"),
        );
    }

    pub fn install_controller(&self, version: &str, argument: &str) {
        let container =
            format!("image: ghcr.io/fluxcd/kustomize-controller:{version}\nargs: [{argument}]");
        self.write(
            "clusters/main/flux-system/gotk-components.yaml",
            deployment("flux-system/kustomize-controller", &container),
        );
    }

    pub fn remove(&self, path: &str) -> &Self {
        self.git(&["rm", "-r", "--quiet", "--force", path]);
        self
    }

    fn context(&self) -> Arc<Context> {
        let mut env: std::collections::BTreeMap<_, _> = self
            .env
            .iter()
            .map(|(name, value)| (name.clone(), value.to_string_lossy().into_owned()))
            .collect();
        // Only the sandbox's own tools, so that a helm on this machine changes nothing.
        env.insert("PATH".to_owned(), self.path("../bin").display().to_string());
        let (checkout, cache) = (self.path("."), self.path("../home/cache"));
        Arc::new(Context { checkout, env, cache, offline: self.offline, ..Context::default() })
    }

    fn workspace(&self) -> Workspace {
        let context = self.context();
        let engines: Vec<Arc<dyn Engine>> = vec![Arc::new(Flux::new(context.clone()))];
        Workspace::open(Checkout::around(&self.path("."), None).unwrap(), context, engines).unwrap()
    }

    pub fn ids(&self) -> Vec<String> {
        let selection = self.workspace().select(&Request::default()).unwrap();
        selection.ids().map(ToString::to_string).collect()
    }

    /// The working tree against the last commit.
    #[track_caller]
    pub fn plan(&self) -> Report {
        self.plan_for(true)
    }

    pub fn plan_all(&self) -> Report {
        self.plan_for(false)
    }

    fn plan_for(&self, changed: bool) -> Report {
        let mut workspace = self.workspace();
        let selection = workspace
            .select(&Request { paths: Vec::new(), changed, base: Some("HEAD".to_owned()) })
            .unwrap();
        let change_set =
            Runner::new(&workspace, 2, &|_, _| {}).plan(&selection, &PlanOptions::default());
        let problems: String =
            workspace.diagnostics().iter().map(|problem| format!("{problem}\n")).collect();
        Report {
            json: serde_json::to_string(&change_set).unwrap(),
            text: problems + &summary(&change_set),
        }
    }

    /// What the controller applies for the Kustomization whose id ends so.
    pub fn render(&self, name: &str, show_secrets: bool) -> Result<String, String> {
        let (context, checkout) =
            (self.context(), Checkout::around(&self.path("."), None).unwrap());
        let config = Arc::new(heddle_engines::config::Config::load(&*checkout.tree).unwrap());
        let stacks =
            Flux::new(context.clone()).discover(&Side { tree: checkout.tree, config }).stacks;
        let stack = stacks
            .iter()
            .find(|stack| stack.id.as_str().ends_with(&format!("/{name}")))
            .expect("there is such a stack");
        let rendered = Flux::render(&context, stack, show_secrets);
        rendered
            .map(|rendered| rendered.yaml)
            .map_err(|errors| errors.iter().map(|error| format!("{error}\n")).collect())
    }
}

fn causes(causes: &[Location]) -> String {
    causes.iter().map(|cause| format!(" <{cause}>")).collect()
}

fn summary(change_set: &ChangeSet) -> String {
    let mut lines = String::new();
    let mut line =
        |depth: usize, text: String| writeln!(lines, "{}{text}", "  ".repeat(depth)).unwrap();
    for stack in &change_set.stacks {
        line(
            0,
            format!(
                "{} {:?}",
                stack.id.as_str().split_once(':').unwrap().1.replace("flux-system/", ""),
                stack.status
            ),
        );
        stack.notes.iter().for_each(|note| line(1, format!("# {note}")));
        for error in &stack.errors {
            line(
                1,
                format!(
                    "error: {}{} {}",
                    error.summary,
                    causes(error.location.as_slice()),
                    error.detail
                )
                .trim_end()
                .to_owned(),
            );
        }
        for change in &stack.changes {
            let is_update = change.action == heddle_model::Action::Update;
            line(
                1,
                format!(
                    "{} {}{}",
                    change.action,
                    change.address,
                    causes(if is_update { &[] } else { &change.causes })
                ),
            );
            change.warnings.iter().for_each(|warning| line(2, format!("! {warning}")));
            change.notes.iter().for_each(|note| line(2, format!("# {note}")));
            for field in &change.attributes {
                let side = |value: &Option<serde_json::Value>| {
                    value.as_ref().map_or("none".to_owned(), ToString::to_string)
                };
                let values = match () {
                    () if field.secret && field.added => "secret added".to_owned(),
                    () if field.secret && field.removed => "secret removed".to_owned(),
                    () if field.secret => "secret".to_owned(),
                    () if field.unknown => format!("{} -> unknown", side(&field.before)),
                    () => format!("{} -> {}", side(&field.before), side(&field.after)),
                };
                line(2, format!("{}: {values}{}", field.path, causes(&field.causes)));
            }
        }
    }
    lines
}

pub struct Report {
    pub text: String,
    pub json: String,
}

impl Report {
    /// Compares line by line, whatever the indentation.
    #[track_caller]
    pub fn is(&self, expected: &str) -> &Self {
        let lines = |text: &'_ str| {
            text.trim().lines().map(|line| line.trim().to_owned()).collect::<Vec<_>>()
        };
        assert!(lines(&self.text) == lines(expected), "the plan is\n{}", self.text);
        self
    }

    /// Lines of `part` must follow one another, whatever the indentation.
    #[track_caller]
    pub fn has(&self, part: &str) -> &Self {
        let flat = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
        assert!(flat(&self.text).contains(&flat(part.trim())), "no {part:?} in\n{}", self.text);
        self
    }

    /// Looks in the whole change set as well.
    #[track_caller]
    pub fn lacks(&self, part: &str) -> &Self {
        assert!(
            !self.text.contains(part) && !self.json.contains(part),
            "{part:?} in\n{}",
            self.text
        );
        self
    }
}
