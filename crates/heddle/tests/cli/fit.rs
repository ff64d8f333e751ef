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
