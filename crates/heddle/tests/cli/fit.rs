//! Each stack gets what was approved for it, or is left alone.

use heddle_testkit::Ran;

use crate::support::*;

#[test]
fn a_provisioner_added_after_the_plan_is_refused() {
    for binary in BOTH {
        let repo = changed_chain(binary);
        repo.plan("");
        repo.edit(
            "b/main.tf",
            "  provisioner",
            "  provisioner \"local-exec\" { command = \"true\" }\n  provisioner",
        );
        let before = contents(&repo.path("b"));
        repo.apply().exits(3).says("b/main.tf was edited after the plan");
        assert_eq!(created(&repo), "a");
        assert!(contents(&repo.path("b")) == before);
    }
}

#[test]
fn a_state_altered_after_the_plan_is_refused() {
    for binary in BOTH {
        let repo = changed_chain(binary);
        repo.plan("");
        repo.run(binary, &["-chdir=b", "apply", "-auto-approve", "-replace=terraform_data.b"]).ok();
        let before = contents(&repo.path("b"));
        repo.write("../home/created", "").apply().exits(3).says("terraform_data.b: id is now");
        assert_eq!(created(&repo), "a");
        assert!(contents(&repo.path("b")) == before);
    }
}

#[test]
fn another_value_or_a_stronger_action_is_refused() {
    let mut repo = repository(&["tofu"]);
    repo.write(
        "a/main.tf",
        "variable \"size\" { default = 1 }\nvariable \"image\" { default = \"old\" }\n\
         resource \"terraform_data\" \"x\" {\n input = var.size\n triggers_replace = var.image\n}\n",
    );
    repo.deploy();
    repo.set("TF_VAR_size", "2").plan("a");
    repo.set("TF_VAR_size", "3").apply().exits(3).says(r#"input would be "3"; "2" was approved"#);
    repo.set("TF_VAR_size", "2")
        .set("TF_VAR_image", "new")
        .apply()
        .exits(3)
        .says("would replace; update was approved");
    repo.env.retain(|name, _| !name.starts_with("TF_VAR"));
    repo.apply().exits(3).says("input would no longer change");
    repo.set("TF_VAR_size", "2").apply().ok();
}

#[test]
fn an_edited_change_set_is_refused() {
    let repo = chain("tofu");
    repo.plan("--all");
    repo.write(PLAN, format!("\u{feff}{}", repo.read(PLAN).replace('\n', "\r\n")));
    repo.heddle(&format!("show {PLAN}")).ok();
    repo.edit(PLAN, "north", "south").apply().exits(3).says("was edited");
}

#[test]
fn a_change_set_applies_from_a_fresh_clone_elsewhere() {
    for binary in BOTH {
        let repo = repository(&[binary]);
        let states = repo.path("../home").display().to_string();
        let backend = |name: &str| {
            format!(
                "terraform {{\n backend \"local\" {{ path = \"{states}/{name}.tfstate\" }}\n}}\n"
            )
        };
        let read = read("a").replace("../a/terraform.tfstate", &format!("{states}/a.tfstate"));
        repo.write(
            "a/main.tf",
            backend("a")
                + "resource \"terraform_data\" \"x\" { triggers_replace = 1 }\n\
                   resource \"terraform_data\" \"here\" { input = \"${abspath(path.module)}/f\" }\n\
                   output \"id\" { value = terraform_data.x.id }\n",
        )
        .write(
            "b/main.tf",
            backend("b")
                + &read
                + "output \"id\" { value = data.terraform_remote_state.a.outputs.id }\n",
        );
        repo.deploy().branch("change").edit("a/main.tf", "= 1", "= 2").commit();
        let set = repo.plan("");
        assert_eq!(actions(&set, "a"), "replace terraform_data.x, update output.id");

        repo.git(&["clone", "--quiet", ".", "../another clone"]);
        let mut apply = repo.command(HEDDLE);
        Ran::of(apply.current_dir(repo.path("../another clone")).args(["apply", PLAN])).ok();
        assert_eq!(repo.output("a", "id"), repo.output("b", "id"));
        assert_ne!(repo.output("a", "id"), attribute(&set, "a", "output.id", "value")["before"]);
    }
}

#[test]
fn values_that_change_on_every_plan_are_unknown_and_are_applied_once() {
    for binary in BOTH {
        let mut repo = repository(&[binary]);
        repo.write("heddle.toml", "[stack.a]\nvolatile = [\"terraform_data.build.input\"]\n").write(
            "a/main.tf",
            "variable \"build\" {}\nresource \"terraform_data\" \"build\" { input = var.build }\n\
             resource \"terraform_data\" \"time\" {\n triggers_replace = \"at ${plantimestamp()} ${uuid()}\"\n}\n\
             resource \"terraform_data\" \"plan\" { input = plantimestamp() }\n\
             output \"id\" { value = terraform_data.time.id }\n",
        );
        let set = repo.set("TF_VAR_build", "1").plan("a");
        assert_eq!(attribute(&set, "a", "terraform_data.build", "input")["unknown"], true);
        assert_eq!(attribute(&set, "a", "terraform_data.plan", "input")["unknown"], true);
        repo.set("TF_VAR_build", "2").apply().ok();
        let id = repo.output("a", "id");
        repo.set("TF_VAR_build", "3").apply().ok();
        assert_eq!(repo.output("a", "id"), id);
    }
}

#[test]
fn a_requested_replacement_is_not_made_twice() {
    let repo = chain("tofu");
    repo.deploy().write("../home/created", "").write("../home/c.sh", "exit 1");
    assert_eq!(statuses(&repo.plan("b --replace terraform_data.b")), "b changed, c changed");
    repo.apply().exits(1);
    repo.write("../home/c.sh", "").apply().ok();
    assert_eq!(created(&repo), "b c c");
}

#[test]
fn approved_work_that_is_no_longer_planned_is_not_taken_for_done() {
    let mut repo = repository(&["tofu"]);
    let code = "variable \"on\" { default = 0 }\nresource \"terraform_data\" \"new\" { count = var.on }\n\
                resource \"terraform_data\" \"old\" { count = 1 - var.on }\n";
    repo.write("a/main.tf", code).deploy();
    repo.set("TF_VAR_on", "1").plan("a");
    repo.env.remove("TF_VAR_on");
    repo.apply().exits(3).says("would no longer create it").says("would no longer delete it");
}

#[test]
fn an_apply_of_other_code_in_between_is_not_taken_for_this_one() {
    let repo = repository(&["tofu"]);
    let code = "resource \"terraform_data\" \"x\" { input = \"v1 ${uuid()}\" }\n";
    repo.write("a/main.tf", code).deploy().edit("a/main.tf", "v1", "v2").plan("a");
    repo.edit("a/main.tf", "v2", "v1").deploy().edit("a/main.tf", "v1", "v2");
    repo.apply().exits(3).says("input is now");
}

#[test]
fn a_stack_that_never_settles_resumes_after_a_failure() {
    let repo = repository(&["tofu"]);
    let code = r#"resource "terraform_data" "x" { triggers_replace = uuid() }
resource "terraform_data" "y" {
  input = terraform_data.x.id
  provisioner "local-exec" { command = "test -e $HOME/fixed" }
}
"#;
    repo.write("a/main.tf", code).plan("a");
    repo.apply().exits(1);
    repo.write("../home/fixed", "").apply().ok().says("applied: 2 changes");
}

#[test]
fn the_time_of_the_plan_is_unknown_only_where_it_changes_a_value() {
    let repo = repository(&["tofu"]);
    let code = r#"resource "terraform_data" "x" {
  count            = timecmp(plantimestamp(), "2000-01-01T00:00:00Z") > 0 ? 1 : 0
  triggers_replace = substr(plantimestamp(), 0, 2)
}
"#;
    assert_eq!(statuses(&repo.write("a/main.tf", code).deploy().plan("a")), "a unchanged");
}

#[test]
fn a_variable_that_only_a_provisioner_uses_is_held_to_the_plan() {
    let mut repo = repository(&["tofu"]);
    let code = "variable \"to\" {}\nvariable \"other\" {}\nresource \"terraform_data\" \"x\" {\n \
                provisioner \"local-exec\" { command = \"echo ${var.to}\" }\n}\n";
    repo.set("TF_VAR_to", "staging").set("TF_VAR_other", "1").write("a/main.tf", code).plan("a");
    repo.set("TF_VAR_to", "production").apply().exits(3).says("var.to, which a provisioner uses");
    repo.set("TF_VAR_to", "staging").set("TF_VAR_other", "2").apply().ok();
}

#[test]
fn a_replacement_is_not_made_into_a_state_that_has_gone_missing() {
    for binary in BOTH {
        let repo = repository(&[binary]);
        let code = "resource \"terraform_data\" \"x\" { triggers_replace = 1 }\n";
        repo.write("a/main.tf", code).deploy().edit("a/main.tf", "1", "2").plan("a");
        std::fs::remove_file(repo.path("a/terraform.tfstate")).unwrap();
        repo.apply().exits(3).says("is missing, or was replaced");
    }
}
