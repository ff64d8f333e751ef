//! The main job, end to end.

use crate::support::*;

#[test]
fn a_replacement_shows_as_unknown_down_the_chain_and_one_apply_finishes_it() {
    for binary in BOTH {
        let repo = changed_chain(binary);
        let before = contents(&repo.path(""));
        let set = repo.plan("");
        assert!(contents(&repo.path("")) == before, "planning wrote in the checkout");

        assert_eq!(statuses(&set), "a changed, b changed, c changed");
        assert_eq!(stack(&set, "a")["reasons"][0]["file"], "modules/net/main.tf");
        for (id, wave) in [("b", 2), ("c", 3)] {
            assert_eq!(stack(&set, id)["wave"], wave);
            assert_eq!(actions(&set, id), format!("replace terraform_data.{id}, update output.id"));
            let trigger = attribute(&set, id, &format!("terraform_data.{id}"), "triggers_replace");
            assert!(
                trigger["unknown"] == true && trigger["forces_replacement"] == true,
                "{trigger}"
            );
        }
        assert_eq!(set, repo.plan("--jobs 1"), "the change set is not repeatable");

        repo.apply().ok();
        assert_eq!(created(&repo), "a b c");
        assert_eq!(
            statuses(&repo.plan("--all --detailed-exitcode")),
            "a unchanged, b unchanged, c unchanged"
        );
        repo.apply().ok();
        assert_eq!(repo.git(&["status", "--short"]), " M modules/net/main.tf\n");
        assert_eq!(contents(&repo.path("../tmp")).len(), 0, "scratch files are left");
    }
}

#[test]
fn a_repository_with_nothing_deployed_plans_as_a_whole_chain() {
    for binary in BOTH {
        let repo = chain(binary);
        let set = repo.plan("--all");
        assert_eq!(attribute(&set, "c", "terraform_data.c", "input")["after"], "north");
        assert_eq!(attribute(&set, "c", "terraform_data.c", "triggers_replace")["unknown"], true);
        repo.heddle("plan --all --detailed-exitcode").exits(2);
        repo.apply().ok();
        repo.apply().ok();
        assert_eq!(created(&repo), "a b c");
    }
}

#[test]
fn a_reader_is_left_out_only_while_its_state_has_the_planned_outputs() {
    let repo = chain("tofu");
    repo.deploy()
        .branch("change")
        .write("a/extra.tf", "resource \"terraform_data\" \"extra\" {}\n");
    assert_eq!(statuses(&repo.plan("")), "a changed");

    repo.edit("a/main.tf", "north", "south").run("tofu", &["-chdir=a", "init"]).ok();
    repo.run("tofu", &["-chdir=a", "apply", "-auto-approve"]).ok();
    let set = repo.plan("");
    assert_eq!(statuses(&set), "a unchanged, b changed, c changed");
    assert_eq!(attribute(&set, "c", "terraform_data.c", "input")["after"], "south");
}

#[test]
fn after_a_failure_in_wave_two_the_readers_still_show_and_apply_resumes() {
    for binary in BOTH {
        let repo = changed_chain(binary);
        repo.write("other/main.tf", "resource \"terraform_data\" \"x\" {}\n")
            .write("../home/b.sh", "exit 7");
        repo.plan("");
        repo.apply().exits(1).says("local-exec provisioner error").says("b/main.tf:8");
        assert_eq!(created(&repo), "a b");
        assert!(repo.path("other/terraform.tfstate").exists(), "a failure held back a stranger");

        let again = repo.heddle("plan --format json").ok().json();
        assert_eq!(statuses(&again), "a unchanged, other unchanged, b changed, c changed");
        repo.write("../home/b.sh", "").apply().ok();
        assert_eq!(created(&repo), "a b b c");
        repo.heddle("plan --all --detailed-exitcode").ok();
    }
}

#[test]
fn a_failed_apply_that_taints_nothing_still_leaves_its_stack_in_the_next_plan() {
    let repo = repository(&["tofu"]);
    repo.write("a/main.tf", "output \"size\" { value = 1 }\n").write(
        "b/main.tf",
        read("a")
            + r#"resource "terraform_data" "old" {
  triggers_replace = data.terraform_remote_state.a.outputs.size
  provisioner "local-exec" {
    when    = destroy
    command = "exit 1"
  }
}
"#,
    );
    repo.deploy().branch("change").edit("a/main.tf", "1", "2").plan("");
    repo.apply().exits(1);
    assert_eq!(statuses(&repo.plan("")), "a unchanged, b changed");
}

#[test]
fn a_targeted_apply_does_not_make_a_reader_look_up_to_date() {
    let repo = repository(&["tofu"]);
    let user = |name| {
        format!(
            "resource \"terraform_data\" \"{name}\" {{ input = data.terraform_remote_state.a.outputs.size }}\n"
        )
    };
    repo.write("a/main.tf", "output \"size\" { value = 1 }\n")
        .write("b/main.tf", read("a") + &user("x") + &user("y"));
    repo.deploy().branch("change").edit("a/main.tf", "1", "2");
    repo.heddle("up a --only --yes").ok();
    repo.heddle("up b --target terraform_data.x --yes").ok();
    assert_eq!(actions(&repo.plan(""), "b"), "update terraform_data.y");
}

#[test]
fn a_failed_plan_holds_back_only_its_readers_and_names_the_repository_path() {
    let repo = changed_chain("tofu");
    repo.edit("modules/net/main.tf", "\"v2\"", "var.missing")
        .write("other/main.tf", "resource \"terraform_data\" \"x\" {}\n");
    let ran =
        repo.heddle(&format!("plan --format json --out {PLAN}")).exits(1).never_says("heddle-");
    let set = ran.json();
    assert_eq!(statuses(&set), "a failed, other changed, b skipped, c skipped");
    let error = &stack(&set, "a")["errors"][0];
    assert_eq!((text(&error["file"]), &error["line"]), ("modules/net/main.tf", &2.into()));
    repo.apply().exits(3);
    assert!(repo.path("other/terraform.tfstate").exists());
}

#[test]
fn outputs_moves_imports_and_forgets_are_each_a_change() {
    let block = |name: &str| format!("resource \"terraform_data\" \"{name}\" {{}}\n");
    for binary in BOTH {
        let repo = repository(&[binary]);
        for root in ["forget", "import", "move", "output"] {
            repo.write(&format!("{root}/main.tf"), block("x"));
        }
        repo.deploy()
            .branch("change")
            .write(
                "forget/main.tf",
                block("y")
                    + "removed {\n from = terraform_data.x\n lifecycle { destroy = false }\n}\n",
            )
            .write(
                "import/main.tf",
                block("x") + &block("y") + "import {\n to = terraform_data.y\n id = \"abc\"\n}\n",
            )
            .write(
                "move/main.tf",
                block("y") + "moved {\n from = terraform_data.x\n to = terraform_data.y\n}\n",
            )
            .write("output/main.tf", block("x") + "output \"n\" { value = 1 }\n");
        repo.heddle("up forget --target terraform_data.y --yes").ok();
        let set = repo.plan("");
        assert_eq!(actions(&set, "forget"), "forget terraform_data.x");
        assert_eq!(actions(&set, "import"), "import terraform_data.y");
        assert_eq!(actions(&set, "move"), "move terraform_data.y");
        assert_eq!(actions(&set, "output"), "create output.n");
        repo.apply().ok();
        repo.heddle("plan --detailed-exitcode").ok();
    }
}

#[test]
fn an_object_that_an_apply_deposed_is_a_change_and_the_same_change_set_deletes_it() {
    for binary in BOTH {
        let repo = repository(&[binary]);
        repo.write(
            "a/main.tf",
            r#"resource "terraform_data" "x" {
  triggers_replace = 1
  lifecycle { create_before_destroy = true }
}
resource "terraform_data" "gate" {
  triggers_replace = terraform_data.x.id
  lifecycle { create_before_destroy = true }
  provisioner "local-exec" { command = "test ! -e $HOME/fail" }
}
"#,
        );
        repo.deploy()
            .branch("change")
            .edit("a/main.tf", "= 1", "= 2")
            .write("../home/fail", "")
            .plan("");
        repo.apply().exits(1);
        let again = repo.heddle("plan --format json").ok().json();
        let deposed =
            list(&stack(&again, "a")["changes"]).iter().filter(|it| it["deposed"].is_string());
        assert!(
            deposed.map(|it| text(&it["action"])).any(|action| action == "delete"),
            "{again:#}"
        );
        std::fs::remove_file(repo.path("../home/fail")).unwrap();
        repo.apply().ok();
        repo.heddle("plan --detailed-exitcode").ok();
    }
}

#[test]
fn part_of_a_change_set_applies_once_what_goes_first_is_done() {
    let repo = changed_chain("tofu");
    repo.plan("");
    repo.heddle(&format!("apply {PLAN} b")).exits(3).says("goes first");
    assert_eq!(created(&repo), "");
    repo.heddle(&format!("apply {PLAN} a")).ok();
    repo.heddle(&format!("apply {PLAN} b")).ok();
    assert_eq!(created(&repo), "a b");
}

#[test]
fn show_renders_and_joins_saved_change_sets() {
    let repo = repository(&["tofu"]);
    for root in ["a", "b"] {
        repo.write(
            &format!("{root}/main.tf"),
            format!("resource \"terraform_data\" \"{root}\" {{}}\n"),
        );
        let planned = repo.heddle(&format!("plan {root} --out ../{root}.json")).ok();
        assert_eq!(repo.heddle(&format!("show ../{root}.json")).ok().stdout, planned.stdout);
    }
    assert_eq!(
        repo.heddle("show ../a.json ../b.json --format json").ok().json(),
        repo.plan("--all")
    );
    repo.heddle("show ../a.json --format markdown").ok().says("terraform_data.a");
    repo.heddle("show a/main.tf").exits(1).says("not a heddle change set");
    repo.heddle("plan --no-such-flag").exits(1);
}
