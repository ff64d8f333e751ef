//! Repositories for the real pulumi, on its file backend.

use heddle_testkit::{Ran, Sandbox};
use serde_json::Value as Json;

use crate::support::*;

/// With `more` tools, and a backend outside the repository that does not exist yet.
pub fn pulumi_repository(more: &[&str]) -> Sandbox {
    let mut repo =
        repository(&[&["pulumi", "pulumi-language-yaml", "pulumi-resource-toy"], more].concat());
    let backend = format!("file://{}", repo.path("../backend").display());
    // Pulumi finds the home directory without `HOME`.
    let home = repo.path("../home/.pulumi");
    repo.set("PULUMI_BACKEND_URL", backend)
        .set("PULUMI_HOME", home)
        .set("PULUMI_CONFIG_PASSPHRASE", "open sesame")
        .set("PULUMI_SKIP_UPDATE_CHECK", "true")
        .set("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION", "true")
        .set("PULUMI_DISABLE_REGISTRY_RESOLVE", "true");
    repo
}

pub trait Pulumi {
    /// A YAML project in the directory of its name, with the stack `dev`.
    fn project(&self, name: &str, program: &str) -> &Self;
    /// Runs pulumi itself on the stack `dev`. The command line is split at spaces.
    fn pulumi(&self, project: &str, line: &str) -> Ran;
}

impl Pulumi for Sandbox {
    fn project(&self, name: &str, program: &str) -> &Self {
        self.write(
            &format!("{name}/Pulumi.yaml"),
            format!("name: {name}\nruntime: yaml\n{program}"),
        )
        .write(&format!("{name}/Pulumi.dev.yaml"), "")
    }

    fn pulumi(&self, project: &str, line: &str) -> Ran {
        let words: Vec<_> = line.split(' ').chain(["--cwd", project, "--stack", "dev"]).collect();
        self.run("pulumi", &words)
    }
}

/// The start of `resources`, with a reference to `upstream` that is called `up`.
pub fn refers_to(upstream: &str) -> String {
    format!(
        "resources:\n  up:\n    type: pulumi:pulumi:StackReference\n    properties:\n      \
         name: organization/{upstream}/${{pulumi.stack}}\n"
    )
}

pub fn thing(name: &str, properties: &str) -> String {
    format!("  {name}:\n    type: toy:index:Thing\n    properties: {{{properties}}}\n")
}

pub fn urn(project: &str, name: &str) -> String {
    format!("urn:pulumi:dev::{project}::toy:index:Thing::{name}")
}

/// As [`actions`], with each URN cut down to its name.
pub fn steps(set: &Json, id: &str) -> String {
    let name = |change: &Json| text(&change["address"]).rsplit("::").next().unwrap().to_owned();
    let changes = list(&stack(set, id)["changes"]).iter();
    Vec::from_iter(changes.map(|it| format!("{} {}", text(&it["action"]), name(it)))).join(", ")
}
