use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use heddle_testkit::{Ran, Sandbox};
use serde_json::Value as Json;

pub const HEDDLE: &str = env!("CARGO_BIN_EXE_heddle");
pub const BOTH: [&str; 2] = ["tofu", "terraform"];
/// Outside the repository.
pub const PLAN: &str = "../plan.json";

pub trait Heddle {
    /// The command line is split at spaces.
    fn heddle(&self, line: &str) -> Ran;
    /// Plans, saves the change set as [`PLAN`], and returns it.
    fn plan(&self, arguments: &str) -> Json;
    fn apply(&self) -> Ran;
    fn deploy(&self) -> &Self;
    fn output(&self, stack: &str, name: &str) -> Json;
}

impl Heddle for Sandbox {
    fn heddle(&self, line: &str) -> Ran {
        self.run(HEDDLE, &line.split_whitespace().collect::<Vec<_>>())
    }

    #[track_caller]
    fn plan(&self, arguments: &str) -> Json {
        self.heddle(&format!("plan --format json --out {PLAN} {arguments}")).ok().json()
    }

    fn apply(&self) -> Ran {
        self.heddle(&format!("apply {PLAN}"))
    }

    #[track_caller]
    fn deploy(&self) -> &Self {
        self.heddle("up --all --yes").ok();
        self
    }

    #[track_caller]
    fn output(&self, stack: &str, name: &str) -> Json {
        let printed = self.heddle(&format!("outputs {stack} --json --show-secrets")).ok().json();
        printed["stacks"][0]["outputs"][name]["value"].clone()
    }
}

/// A repository whose local states git ignores.
pub fn repository(tools: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new(tools);
    sandbox.write(".gitignore", ".terraform/\n*.tfstate*\n");
    sandbox
}

/// A read of the local state of the sibling root `name`.
pub fn read(name: &str) -> String {
    format!(
        "data \"terraform_remote_state\" \"{name}\" {{\n  backend = \"local\"\n  \
         config  = {{ path = \"../{name}/terraform.tfstate\" }}\n}}\n"
    )
}

/// The root `name`, which passes on the id of `upstream` and logs each time it is created.
pub fn link(name: &str, upstream: &str) -> String {
    read(upstream)
        + &format!(
            r#"resource "terraform_data" "{name}" {{
  triggers_replace = data.terraform_remote_state.{upstream}.outputs.id
  input            = data.terraform_remote_state.{upstream}.outputs.region
  provisioner "local-exec" {{
    command = "sh $HOME/hook {name}"
  }}
}}
output "id" {{ value = terraform_data.{name}.id }}
output "region" {{ value = data.terraform_remote_state.{upstream}.outputs.region }}
"#
        )
}

/// Roots `a`, `b` and `c`, each reading the one before; `a` calls a module.
pub fn chain(binary: &str) -> Sandbox {
    let sandbox = repository(&[binary]);
    sandbox
        .write("../home/hook", "echo $1 >> $HOME/created; [ ! -e $HOME/$1.sh ] || . $HOME/$1.sh\n")
        .write(
            "modules/net/main.tf",
            r#"resource "terraform_data" "net" {
  triggers_replace = "v1"
  provisioner "local-exec" {
    command = "sh $HOME/hook a"
  }
}
output "id" { value = terraform_data.net.id }
"#,
        )
        .write(
            "a/main.tf",
            "module \"net\" { source = \"../modules/net\" }\n\
             output \"id\" { value = module.net.id }\noutput \"region\" { value = \"north\" }\n",
        )
        .write("b/main.tf", link("b", "a"))
        .write("c/main.tf", link("c", "b"));
    sandbox
}

/// The deployed chain, on a branch that replaces the resource of `a`.
pub fn changed_chain(binary: &str) -> Sandbox {
    let sandbox = chain(binary);
    sandbox
        .deploy()
        .branch("change")
        .edit("modules/net/main.tf", "v1", "v2")
        .write("../home/created", "");
    sandbox
}

/// The roots whose resource was created, in order.
pub fn created(sandbox: &Sandbox) -> String {
    sandbox.read("../home/created").split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn list(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}

#[track_caller]
pub fn find<'a>(items: &'a Json, key: &str, value: &str) -> &'a Json {
    let found = list(items).iter().find(|item| item[key] == value);
    found.unwrap_or_else(|| panic!("no {key} {value} in {items:#}"))
}

#[track_caller]
pub fn stack<'a>(set: &'a Json, id: &str) -> &'a Json {
    find(&set["stacks"], "id", id)
}

#[track_caller]
pub fn attribute<'a>(set: &'a Json, id: &str, address: &str, path: &str) -> &'a Json {
    find(&find(&stack(set, id)["changes"], "address", address)["attributes"], "path", path)
}

/// Such as `a changed, b failed`.
pub fn statuses(set: &Json) -> String {
    let each = list(&set["stacks"])
        .iter()
        .map(|it| format!("{} {}", text(&it["id"]), text(&it["status"])));
    each.collect::<Vec<_>>().join(", ")
}

/// Such as `replace terraform_data.a, update output.id`.
pub fn actions(set: &Json, id: &str) -> String {
    let changes = list(&stack(set, id)["changes"]).iter();
    let each = changes.map(|it| format!("{} {}", text(&it["action"]), text(&it["address"])));
    each.collect::<Vec<_>>().join(", ")
}

/// The content of every file below a directory; a directory's is empty.
pub fn contents(directory: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    for entry in std::fs::read_dir(directory).unwrap() {
        let entry = entry.unwrap();
        if entry.file_type().unwrap().is_dir() {
            found.extend(contents(&entry.path()));
        }
        found.insert(entry.path(), std::fs::read(entry.path()).unwrap_or_default());
    }
    found
}

/// The start of an app's program. Its first construct is on line 4.
pub const APP: &str = "import heddle\nfrom heddle import aws\napp = heddle.Application(\"shop\")\n";

/// A repository with `constructs` in its `infra.py`, and a function's code in `code`.
pub fn app(tools: &[&str], constructs: &str) -> Sandbox {
    let mut sandbox = Sandbox::new(tools);
    sandbox.set("HEDDLE_PYTHON", heddle_testkit::python());
    sandbox.write("infra.py", format!("{APP}{constructs}\n")).write("code/index.py", "pass\n");
    sandbox
}

/// The text of all that `heddle generate` writes for `infra.py`.
#[track_caller]
pub fn generated(sandbox: &Sandbox) -> String {
    sandbox.heddle("generate -i infra.py -o ../out").ok();
    let files = contents(&sandbox.path("../out")).into_iter();
    let code = files.filter(|(path, _)| path.extension().is_some_and(|ending| ending == "tf"));
    let text = String::from_iter(code.map(|(_, bytes)| String::from_utf8(bytes).unwrap()));
    text.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}
