//! Secrets that pass through Terragrunt, which does not know them for such.

use heddle_testkit::Sandbox;

use crate::support::*;
use crate::terragrunt::{dependency, unit, units};

/// Backwards, which no search by value finds.
const KEY: &str = "strrev(dependency.a.outputs.key)";

fn with_a_secret() -> Sandbox {
    let repo = units("tofu");
    let key = "output \"key\" {\n  value = \"xalf-puedam\"\n  sensitive = true\n}\n";
    repo.write("a/terragrunt.hcl", unit("")).write("a/key.tf", key);
    repo
}

fn generate(path: &str, contents: &str) -> String {
    format!(
        "generate \"{path}\" {{\n  path = \"{path}\"\n  if_exists = \"overwrite\"\n  \
         disable_signature = {}\n  contents = {contents}\n}}\n",
        path.ends_with(".json")
    )
}

#[test]
fn a_secret_is_hidden_however_a_file_is_generated_from_it() {
    let repo = with_a_secret();
    let template = "locals {\n  word = \"${key}\"\n}\noutput \"rendered\" { value = local.word }\n\
                    output \"cut\" { value = substr(local.word, 0, 6) }\n\
                    output \"pin\" { value = \"no-${substr(key, 7, 3)}\" }\n\
                    output \"plain\" { value = \"${region}\" }\noutput \"fixed\" { value = \"kept\" }\n";
    let variables = format!("{{ key = {KEY}, region = dependency.a.outputs.region }}");
    let blocks = [
        generate("t.tf", &format!("templatefile(\"t.tpl\", {variables})")),
        generate(
            "j.tf.json",
            &format!(
                "jsonencode({{ output = {{ json = {{ value = \"j${{substr({KEY}, 0, 5)}}\" }} }} }})"
            ),
        ),
        generate("word.yaml", &format!("yamlencode({{ word = substr({KEY}, 1, 8) }})")),
        generate("v.auto.tfvars", &format!("format(\"trigger = %q\", substr({KEY}, 2, 8))")),
    ];
    let readers = "output \"yaml\" { value = substr(yamldecode(file(\"${path.module}/word.yaml\")).word, 0, 5) }\n\
                   output \"tfvars\" { value = substr(var.trigger, 0, 4) }\n";
    let attribute_form = format!(
        "generate = {{ g = {{ path = \"g.tf\", if_exists = \"overwrite\", \
         contents = format(\"output \\\"g\\\" {{ value = %q }}\", substr({KEY}, 0, 7)) }} }}\n"
    );
    repo.write("b/terragrunt.hcl", unit(&(dependency("a", "") + &blocks.concat())))
        .write("b/t.tpl", template)
        .write("b/readers.tf", readers)
        .write("c/terragrunt.hcl", unit(&(dependency("a", "") + &attribute_form)));
    let set = repo.plan("--all");
    let output = |unit, name: &str| attribute(&set, unit, &format!("output.{name}"), "value");
    for name in ["rendered", "cut", "pin", "json", "yaml", "tfvars"] {
        assert_eq!(output("b", name)["secret"], true, "{name}");
    }
    assert_eq!(output("c", "g")["secret"], true);
    assert_eq!([&output("b", "plain")["after"], &output("b", "fixed")["after"]], ["north", "kept"]);
    assert!(!set.to_string().contains("deup"));
    repo.heddle(&format!("apply {PLAN} --verbose")).ok().never_says("deup");
    assert!(repo.read("b/terraform.tfstate").contains("madeup-flax"));
}

#[test]
fn a_secret_is_hidden_in_the_variables_that_extra_arguments_set() {
    let repo = with_a_secret();
    let code = r#"terraform {
  extra_arguments "plan" {
    commands  = ["plan"]
    arguments = ["-var", "one=${KEY}", "-var=two=${upper(KEY)}", "-var=plain=kept"]
    env_vars  = { TF_VAR_three = substr(KEY, 1, 8) }
  }
}
"#;
    let names = ["one", "two", "three", "plain"];
    let passed =
        |name| format!("variable {name:?} {{}}\noutput {name:?} {{ value = var.{name} }}\n");
    repo.write("b/terragrunt.hcl", dependency("a", "") + &code.replace("KEY", KEY))
        .write("b/main.tf", names.map(passed).concat());
    let planned = repo.heddle("up --all --yes").ok().says("kept");
    for ran in [planned, repo.heddle("outputs b").ok().says("kept")] {
        ran.never_says("deup").never_says("DEUP");
    }
}
