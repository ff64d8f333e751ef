//! Declared inputs between Terraform and Pulumi, and secrets in config.

use serde_json::json;

use crate::pulumi_support::*;
use crate::support::*;

const SOURCE: &str = r#"
resource "terraform_data" "net" { triggers_replace = "v1" }
output "id" { value = terraform_data.net.id }
output "shape" { value = { zones = ["a", "007"], size = 3, open = true } }
output "login" {
  value     = "top: 'rhubarb' #1\n"
  sensitive = true
}
output "door" { value = "on the left" }
output "db" {
  value     = { port = 5432 }
  sensitive = true
}
"#;
const PROGRAM: &str = "\
config:
  shape: {type: object}
  login: {type: string, secret: true}
  release: {type: string}
  door: {type: string, secret: true}
  db: {secret: true}
resources:
  it:
    type: toy:index:Thing
    properties: {note: 'as ${login}'}
outputs:
  name: ${it.name}
  shape: ${shape}
  release: ${release}
  db: ${db}
  encoded: {fn::toBase64: 'as ${login}'}
";
const SINK: &str = r#"
variable "name" {}
variable "encoded" {}
output "label" { value = "of ${var.name}" }
resource "terraform_data" "copy" { input = upper(var.encoded) }
"#;
const INPUTS: &str = r#"
[stack."*"]
binary = "tofu"
[stack.middle]
inputs.shape = { from = "source", output = "shape" }
inputs.login = { from = "source", output = "login" }
inputs.door = { from = "source", output = "door" }
inputs.db = { from = "source", output = "db" }
[stack.sink]
inputs.name = { from = "middle", output = "name" }
inputs.encoded = { from = "middle", output = "encoded" }
"#;

#[test]
fn values_unknowns_and_secrecy_cross_in_both_directions() {
    let repo = pulumi_repository(&["tofu"]);
    let config = "config:\n  middle:release: 'yes: no'\n  middle:shape: {stale: true}\n";
    repo.write("source/main.tf", SOURCE)
        .project("middle", PROGRAM)
        .write("middle/Pulumi.dev.yaml", config)
        .write("sink/main.tf", SINK)
        .write("heddle.toml", INPUTS)
        .write_script("../bin/spy", "echo \"$@\" >> $HOME/commands; exec \"$@\"")
        .edit("heddle.toml", "[stack.middle]", "[stack.middle]\nwrapper = [\"spy\"]");
    std::fs::create_dir(repo.path("../backend")).unwrap();
    let set = repo
        .heddle(&format!("plan --all -v --format json --out {PLAN}"))
        .ok()
        .never_says("rhubarb")
        .json();
    assert_eq!(attribute(&set, "middle", &urn("middle", "it"), "note")["secret"], true);
    assert_eq!(attribute(&set, "sink", "output.label", "value")["unknown"], true);
    assert_eq!(attribute(&set, "sink", "terraform_data.copy", "input")["secret"], true);
    repo.apply().ok().never_says("rhubarb");
    repo.heddle("plan --all --detailed-exitcode").ok();

    let applied = repo.pulumi("middle", "stack output --json --show-secrets").ok().json();
    assert_eq!(applied["shape"], json!({"zones": ["a", "007"], "size": 3, "open": true}));
    assert_eq!(applied["db"], json!({"port": 5432}));
    assert_eq!(applied["release"], "yes: no");
    assert_eq!(applied["encoded"], "YXMgdG9wOiAncmh1YmFyYicgIzEK");
    assert_eq!(repo.output("sink", "label"), format!("of {}", text(&applied["name"])));
    assert_eq!(repo.read("middle/Pulumi.dev.yaml"), config);
    let mut stored = contents(&repo.path("../backend")).into_values();
    assert!(stored.all(|bytes| !String::from_utf8_lossy(&bytes).contains("rhubarb")));
    assert!(!repo.read("../home/commands").contains("rhubarb"));

    // Config cannot hold an unknown, so that takes a second round.
    repo.edit("source/main.tf", "v1", "v2").edit(
        "heddle.toml",
        "[stack.sink]",
        "inputs.release = { from = \"source\", output = \"id\" }\n[stack.sink]",
    );
    let set = repo.plan("--all");
    assert_eq!(statuses(&set), "source changed, middle deferred, sink deferred");
    assert!(text(&stack(&set, "middle")["notes"][0]).contains("the output `id` of source"));
    repo.deploy();
    assert_eq!(repo.output("middle", "release"), repo.output("source", "id"));
}

#[test]
fn encrypted_config_stays_hidden_where_it_has_lost_its_mark() {
    let repo = pulumi_repository(&[]);
    let things = thing("it", "name: it, note: sent-parsnip-soup, run: 'echo parsnip-soup; exit 1'");
    let asset = "  file:\n    type: pulumi:index:Stash\n    properties:\n      input: {fn::stringAsset: parsnip-soup}\n";
    repo.project("a", &format!("resources:\n{things}{asset}outputs:\n  copy: parsnip-soup\n"));
    std::fs::create_dir(repo.path("../backend")).unwrap();
    repo.pulumi("a", "stack init").ok();
    repo.pulumi("a", "config set --secret --path database.word parsnip-soup").ok();
    repo.heddle("up a --yes -v")
        .exits(1)
        .says("exit status 1")
        .never_says("parsnip")
        .never_says("hash");
}
