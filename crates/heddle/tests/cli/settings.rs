//! `heddle.toml`.

use crate::support::*;

#[test]
fn a_mistake_is_an_error_at_its_line_with_a_suggestion() {
    let repo = chain("tofu");
    let error = |toml: &str| repo.write("heddle.toml", toml).heddle("list").exits(1).stderr;
    insta::assert_snapshot!(error("[stack.a]\n\nwacth = [\"x\"]\n"), @"
    error: unknown key `wacth`
      at heddle.toml:3
      help: Did you mean `watch`?
    ");
    assert!(error("exclud = []\n").contains("Did you mean `exclude`?"));
    assert!(error("[stack.a]\nafter = \"b\"\n").contains("heddle.toml:2"));
    assert!(error("[stack.\"prod/*\"]\nenv.A = \"b\"\n").contains("no stack matches `prod/*`"));
    assert!(
        error("[stack.a]\ninputs.x = { from = \"bb\", output = \"id\" }\n")
            .contains("Did you mean `b`?")
    );
}

#[test]
fn watch_exclude_and_changed_settings_decide_the_selection() {
    let repo = chain("tofu");
    repo.write(
        "heddle.toml",
        "\u{feff}exclude = [\"examples/**\"]\r\n[stack.c]\r\nwatch = [\"policies\"]\r\n",
    )
    .write("examples/main.tf", link("x", "a"))
    .branch("change")
    .write("policies/deep/rule.rego", "");
    let changed = repo.heddle("list --changed --json").ok().json();
    assert_eq!(stack(&changed, "c")["reasons"][0]["file"], "policies/deep/rule.rego");
    assert_eq!(list(&changed["stacks"]).len(), 1);
    assert_eq!(list(&repo.heddle("list --json").ok().json()["stacks"]).len(), 3);

    repo.write("heddle.toml", repo.read("heddle.toml") + "[stack.b]\nenv.ROLE = \"other\"\n");
    let changed = repo.heddle("list --changed --json").ok().json();
    assert_eq!(stack(&changed, "b")["reasons"][0]["file"], "heddle.toml");
    assert_eq!(list(&changed["stacks"]).len(), 2);
}

#[test]
fn a_stack_that_only_signals_is_never_planned_and_holds_nothing_back() {
    let repo = changed_chain("tofu");
    let set = repo.write("heddle.toml", "[stack.a]\nsignal_only = true\n").plan("a b");
    assert_eq!(statuses(&set), "a skipped, b unchanged");
    assert_eq!(stack(&set, "b")["provisional"], true);
    repo.apply().ok();
    assert_eq!(created(&repo), "");
}

#[test]
fn workspaces_of_one_directory_are_stacks_of_their_own() {
    for binary in BOTH {
        let repo = repository(&[binary]);
        repo.write("app/main.tf", "resource \"terraform_data\" \"x\" {}\noutput \"name\" { value = terraform.workspace }\n")
            .write("heddle.toml", "[stack.app]\nworkspaces = [\"dev\", \"prod\"]\n")
            .deploy();
        assert_eq!(
            [repo.output("app:dev", "name"), repo.output("app:prod", "name")],
            ["dev", "prod"]
        );
        assert_eq!(statuses(&repo.plan("app")), "app:dev unchanged, app:prod unchanged");
    }
}
