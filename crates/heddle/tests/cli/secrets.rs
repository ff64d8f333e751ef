//! Secrets stay in.

use heddle_testkit::{Ran, Sandbox};

use crate::support::*;

const OLD: &str = "old-Zq7 correct/horse";
const NEW: &str = "new-Kx4 battery+staple";

const READER: &str = r#"locals { word = data.terraform_remote_state.a.outputs.word }
resource "terraform_data" "uses" {
  input = {
    plain    = local.word
    url      = "postgres://app:${urlencode(local.word)}@db"
    encoded  = base64encode("x:${local.word}")
    hashed   = sha256(local.word)
    mangled  = strrev(replace(local.word, "-", "_"))
    template = "%{ for part in split(" ", local.word) }${part};%{ endfor }"
    public   = data.terraform_remote_state.a.outputs.public
  }
  triggers_replace = local.word
  provisioner "local-exec" {
    command = "echo '${local.word}' ${base64encode(local.word)}; test ! -e $HOME/fail"
  }
}
resource "terraform_data" "keyed" { for_each = toset([local.word]) }
output "passed_on" { value = terraform_data.uses.input.mangled }
"#;

fn repo(binary: &str) -> Sandbox {
    let mut repo = repository(&[binary]);
    repo.set("TF_VAR_word", OLD)
        .write(
            "a/main.tf",
            r#"variable "word" { sensitive = true }
resource "terraform_data" "x" { input = var.word }
resource "terraform_data" "y" { input = "then ${terraform_data.x.output}" }
output "word" {
  value     = var.word
  sensitive = true
}
output "public" { value = "visible" }
"#,
        )
        .write("b/main.tf", read("a") + READER)
        .write("c/main.tf", read("b") + "resource \"terraform_data\" \"x\" { input = data.terraform_remote_state.b.outputs.passed_on }\n");
    repo
}

/// Looks for any part of either secret, as it is and as `READER` transforms it.
#[track_caller]
fn assert_clean(text: &str) {
    let parts = ["Zq7", "7qZ", "horse", "esroh", "Kx4", "4xK", "staple", "elpats"];
    let encoded = ["b2xkLVpxNy", "bmV3LUt4NC", "eDpvbGQtWnE3", "eDpuZXctS3g0"];
    let hashes = [OLD, NEW].map(|secret| heddle_model::sha256(secret.as_bytes())[7..].to_owned());
    for needle in parts.into_iter().chain(encoded).chain(hashes.iter().map(String::as_str)) {
        assert!(!text.contains(needle), "{needle} shows in:\n{text}");
    }
}

#[track_caller]
fn clean(ran: Ran) -> Ran {
    assert_clean(&ran.to_string());
    ran
}

#[test]
fn a_secret_shows_in_no_output_and_no_file_that_heddle_leaves() {
    for binary in BOTH {
        let mut repo = repo(binary);
        clean(repo.heddle("up --all --yes --verbose")).ok().says("visible").says("(local-exec)");
        repo.set("TF_VAR_word", NEW);
        for format in ["text", "markdown", "json"] {
            clean(repo.heddle(&format!("plan a --format {format} --out {PLAN}"))).ok();
        }
        clean(repo.write("../home/fail", "").heddle(&format!("apply {PLAN} --verbose"))).exits(1);
        std::fs::remove_file(repo.path("../home/fail")).unwrap();
        clean(repo.apply()).ok();
        clean(repo.heddle("outputs --all")).ok().says("visible");
        clean(repo.heddle("outputs b --json")).ok();
        repo.heddle("outputs a --show-secrets").ok().says(NEW);
        clean(repo.heddle("down --all --yes --verbose")).ok();

        for (path, bytes) in contents(&repo.path("../")) {
            if !path.to_string_lossy().contains("terraform.tfstate")
                && !path.starts_with(repo.path("../bin"))
            {
                assert_clean(&String::from_utf8_lossy(&bytes));
            }
        }
    }
}

#[test]
fn an_upstream_that_is_read_but_not_planned_keeps_its_secrets() {
    for binary in BOTH {
        let mut repo = repo(binary);
        repo.heddle("up a --only --yes").ok();
        repo.env.remove("TF_VAR_word");
        let set = clean(repo.heddle("plan b --format json")).ok().json();
        assert_eq!(attribute(&set, "b", "terraform_data.uses", "input.mangled")["secret"], true);
        assert_eq!(attribute(&set, "b", "terraform_data.uses", "input.public")["after"], "visible");
        clean(repo.heddle("up b --yes")).ok();

        // The code that used it is gone, and the values are only in the state.
        repo.write("b/main.tf", read("a") + "resource \"terraform_data\" \"bad\" { input = tonumber(data.terraform_remote_state.a.outputs.word) }\n");
        clean(repo.heddle("plan b --only")).exits(1).says("Invalid function argument");
    }
}

#[test]
fn a_secret_argument_is_not_saved_and_apply_asks_for_it_again() {
    let repo = repository(&["tofu"]);
    repo.write("a/main.tf", "variable \"word\" { sensitive = true }\nresource \"terraform_data\" \"x\" { input = var.word }\n");
    clean(repo.heddle(&format!("plan a --out {PLAN} -- -var word=old-Zq7"))).ok();
    assert_clean(&repo.read(PLAN));
    repo.apply().exits(1).says("-var word=(secret)");
    clean(repo.heddle(&format!("apply {PLAN} -- -var word=old-Zq7"))).ok();
}

#[test]
fn an_unmarked_value_beside_a_secret_name_is_hidden_before_and_after() {
    let repo = repository(&["tofu"]);
    let code = r#"resource "terraform_data" "x" {
  input = {
    env  = [{ name = "PORT", value = "8080" }, { name = "API_KEY", value = "old-Zq7" }]
    task = jsonencode({ environment = { DB_PASSWORD = "horse" } })
  }
}
"#;
    clean(repo.write("a/main.tf", code).heddle("up a --yes")).ok().says("8080");
    repo.write("a/main.tf", "resource \"terraform_data\" \"x\" { input = { env = [] } }\n");
    clean(repo.heddle("plan a")).ok().says("terraform_data.x");
}

#[test]
fn scratch_files_are_private() {
    let repo = repository(&["tofu"]);
    repo.write("a/main.tf", "resource \"terraform_data\" \"x\" {}\n")
        .write("heddle.toml", "[stack.a]\nwrapper = [\"spy\"]\n")
        .write_script("../bin/spy", "ls -ld $TMPDIR/heddle-* >> $HOME/modes; exec \"$@\"")
        .deploy();
    let modes = repo.read("../home/modes");
    assert!(
        !modes.is_empty() && modes.lines().all(|line| line.starts_with("drwx------")),
        "{modes}"
    );
}

#[test]
fn what_the_former_code_derived_from_a_secret_stays_hidden() {
    let repo = repo("tofu");
    repo.deploy().branch("change").write("b/main.tf", read("a"));
    for selection in ["b --only", ""] {
        clean(repo.heddle(&format!("plan {selection}"))).says("destroy terraform_data.uses");
    }
}

#[test]
fn derived_keys_and_provisioner_commands_stay_hidden() {
    let repo = repo("tofu");
    let code = r#"locals { word = data.terraform_remote_state.a.outputs.word }
resource "terraform_data" "keyed" { for_each = toset([replace(local.word, "-", "_")]) }
resource "terraform_data" "failing" {
  provisioner "local-exec" { command = "echo '${strrev(local.word)}'; false" }
}
"#;
    repo.write("b/main.tf", read("a") + code).write("c/main.tf", "");
    clean(repo.heddle("up a --yes --verbose")).exits(1).says("local-exec provisioner error");
}

#[test]
fn a_secret_word_of_one_stack_neither_blanks_nor_blocks_another() {
    let repo = repository(&["tofu"]);
    let secrets = "variable \"db\" {\n sensitive = true\n default = { env = \"prod\", password = \"old-Zq7\" }\n}\n\
                   variable \"tier\" {\n sensitive = true\n default = \"gold\"\n}\n\
                   resource \"terraform_data\" \"x\" { input = [var.db, var.tier] }\n";
    let other = "resource \"terraform_data\" \"x\" {\n for_each = toset([\"gold\"])\n input = \"prod-small\"\n}\n";
    repo.write("z/main.tf", secrets).write("b/main.tf", other);
    let set = repo.plan("--all");
    assert_eq!(
        attribute(&set, "b", "terraform_data.x[\"(secret)\"]", "input")["after"],
        "prod-small"
    );
    repo.heddle(&format!("apply {PLAN} b")).ok();
}
