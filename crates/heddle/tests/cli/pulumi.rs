//! Pulumi stacks, previewed and applied by the real pulumi.

use heddle_testkit::{Ran, Sandbox};
use serde_json::json;

use crate::interrupts::{press_ctrl_c, start, wait_for};
use crate::pulumi_support::*;
use crate::support::*;

/// Stacks `a`, `b` and `c`. Each has a thing in the zone that is named after the thing before it.
fn pulumi_chain() -> Sandbox {
    let repo = pulumi_repository(&[]);
    let outputs = |region| format!("outputs:\n  name: ${{it.name}}\n  region: {region}\n");
    repo.project("a", &format!("resources:\n{}{}", thing("it", "zone: v1"), outputs("north")));
    for (name, upstream) in [("b", "a"), ("c", "b")] {
        let run = format!("'[ ! -e $HOME/{name}.sh ] || . $HOME/{name}.sh'");
        let properties =
            format!("zone: 'in-${{up.outputs.name}}', note: '${{up.outputs.region}}', run: {run}");
        let (resources, outputs) = (thing("it", &properties), outputs("${up.outputs.region}"));
        repo.project(name, &format!("{}{resources}{outputs}", refers_to(upstream)));
    }
    repo
}

#[test]
fn a_chain_of_three_plans_applies_plans_empty_and_is_destroyed() {
    let repo = pulumi_chain();
    let checkout = contents(&repo.path(""));
    let first = repo.plan("--all");
    assert_eq!(statuses(&first), "a changed, b changed, c changed");
    assert_eq!(attribute(&first, "a", &urn("a", "it"), "name")["unknown"], true);
    assert_eq!(attribute(&first, "c", &urn("c", "it"), "zone")["unknown"], true);
    assert_eq!(attribute(&first, "c", &urn("c", "it"), "note")["after"], "north");
    assert!(!repo.path("../backend").exists(), "planning made the backend");
    repo.apply().ok();
    assert_eq!(contents(&repo.path("")), checkout);

    repo.branch("change").edit("a/Pulumi.yaml", "v1", "v2");
    let backend = contents(&repo.path("../backend"));
    let set = repo.plan("");
    assert_eq!(contents(&repo.path("../backend")), backend);
    for id in ["a", "b", "c"] {
        assert_eq!(steps(&set, id), "replace it, update output.name");
    }
    let zone = attribute(&set, "c", &urn("c", "it"), "zone");
    assert_eq!([&zone["unknown"], &zone["forces_replacement"]], [true, true]);
    assert_eq!(
        stack(&set, "a")["changes"][0]["causes"],
        json!([{"file": "a/Pulumi.yaml", "line": 4}])
    );
    assert_eq!(repo.plan("a")["stacks"][0]["changes"], stack(&set, "a")["changes"]);

    // The apply is interrupted in `b`, then fails in `c`, and each time is taken up again.
    repo.write(PLAN, set.to_string())
        .write("../home/b.sh", "touch $HOME/busy; until [ -e $HOME/release ]; do sleep 0.1; done")
        .write("../home/c.sh", "echo out of stock; exit 1");
    let heddle = start(&repo, &["apply", PLAN]);
    wait_for(&repo, "../home/busy");
    press_ctrl_c(&heddle);
    std::thread::sleep(std::time::Duration::from_secs(2));
    repo.write("../home/release", "");
    Ran::from(heddle.wait_with_output().unwrap())
        .exits(1)
        .says("interrupted")
        .never_says("out of stock");
    repo.apply().exits(1).says("out of stock").says("c/Pulumi.yaml:8");
    repo.write("../home/c.sh", "").apply().ok();
    repo.heddle("plan --all --detailed-exitcode").ok();

    repo.heddle("down a --yes").exits(3).says("b still reads a");
    repo.heddle("down a b c --yes").ok();
    assert_eq!(
        repo.pulumi("a", "stack export").ok().json()["deployment"]["resources"],
        json!(null)
    );
    let left = contents(&repo.path("../tmp"));
    assert!(left.keys().all(|path| !path.to_string_lossy().contains("heddle-")), "{left:?}");
}

fn blue_and_green() -> Sandbox {
    let repo = pulumi_repository(&[]);
    let things = thing("blue", "name: blue-1") + &thing("green", "name: green-1");
    let outputs =
        "outputs:\n  live: ${blue.name}\n  port: 80\n  key: {fn::secret: first-cabbage}\n";
    let reader = thing("route", "name: route, note: '${up.outputs.live}'")
        + "outputs:\n  header: Bearer ${up.outputs.key}\n";
    repo.project("pools", &format!("resources:\n{things}{outputs}"))
        .project("edge", &format!("{}{reader}", refers_to("pools")))
        .deploy()
        .branch("change");
    repo
}

#[test]
fn a_change_to_outputs_alone_is_seen_and_reaches_the_reader() {
    let repo = blue_and_green();
    repo.edit("pools/Pulumi.yaml", "${blue.name}", "${green.name}");
    let set = repo.plan("");
    assert_eq!(steps(&set, "pools"), "update output.live");
    let reason = &stack(&set, "pools")["changes"][0]["notes"][0];
    assert_eq!(reason, "its new value is the `name` of green, which does not change");
    assert_eq!(attribute(&set, "edge", &urn("edge", "route"), "note")["after"], "green-1");
    repo.apply().ok();
    assert_eq!(repo.output("pools", "live"), "green-1");

    repo.edit("pools/Pulumi.yaml", "first-cabbage", "second-cabbage");
    let planned =
        repo.heddle(&format!("plan -v --format json --out {PLAN}")).ok().never_says("cabbage");
    let set = planned.json();
    assert_eq!(steps(&set, "edge"), "update output.header");
    assert_eq!(
        attribute(&set, "pools", "output.key", "value"),
        &json!({"path": "value", "secret": true})
    );
    repo.apply().ok().never_says("cabbage");
    repo.heddle("outputs pools").ok().never_says("cabbage");
    assert_eq!(repo.output("edge", "header"), "Bearer second-cabbage");

    // Pulumi prints this error with a secret that only `pools` holds, and exits with 0.
    repo.edit("pools/Pulumi.yaml", "second-", "third-").pulumi("pools", "up --yes -f").ok();
    repo.edit(
        "edge/Pulumi.yaml",
        "Bearer ${up.outputs.key}",
        "{fn::readFile: '${up.outputs.key}'}",
    );
    repo.heddle("plan edge").exits(1).says("Error reading file").never_says("cabbage");
}

/// Pulumi Cloud is a stand-in here: the file backend, behind a wrapper that names another.
#[test]
fn on_pulumi_cloud_only_the_reader_of_a_moving_output_is_deferred() {
    let repo = blue_and_green();
    let whoami = r#"[ "$2" = whoami ] && exec echo '{"url": "https://cloud.invalid"}'; exec "$@""#;
    repo.write_script("../bin/cloud", whoami)
        .write("heddle.toml", "[stack.\"*\"]\nwrapper = [\"cloud\"]\n")
        .edit("pools/Pulumi.yaml", "port: 80", "port: 443");
    assert_eq!(statuses(&repo.plan("")), "pools changed, edge unchanged");
    repo.edit("pools/Pulumi.yaml", "${blue.name}", "${green.name}")
        .write("edge/Pulumi.new.yaml", "");
    let set = repo.heddle("plan --format json").exits(1).says("pulumi stack init new").json();
    assert_eq!(statuses(&set), "edge:new failed, pools changed, edge:dev deferred");
    assert!(text(&stack(&set, "edge:dev")["notes"][0]).starts_with("It reads `live` of pools,"));
}

#[test]
fn apply_refuses_what_was_not_approved_and_pulumi_is_held_to_the_plan() {
    let repo = pulumi_repository(&[]);
    let note = format!("note: {{fn::readFile: {:?}}}", repo.path("../home/note"));
    // It changes the note between heddle's last look and the update.
    repo.write_script(
        "../bin/late",
        r#"[ "$2" = up ] && [ -e $HOME/late ] && cp $HOME/late $HOME/note; exec "$@""#,
    )
    .write("heddle.toml", "[stack.a]\napply.wrapper = [\"late\"]\n")
    .project("a", &format!("resources:\n{}", thing("it", &note)))
    .write("../home/note", "approved");
    std::fs::create_dir(repo.path("../backend")).unwrap();
    repo.plan("--all");
    repo.write("../home/note", "other").apply().exits(3).says(r#"note would be "other""#);
    repo.pulumi("a", "stack export").exits(6);
    repo.write("../home/note", "approved").write("../home/late", "other");
    repo.apply().exits(1).says("violates plan");
    repo.pulumi("a", "stack export").ok().never_says("toy:index:Thing");
}

#[test]
fn renames_options_and_removals_are_changes() {
    let repo = pulumi_repository(&[]);
    let kept = thing("kept", "name: kept") + "    options: {retainOnDelete: true}\n";
    let (old, guarded) = (thing("old", "name: one"), thing("guarded", "name: two"));
    let noted = thing("noted", "name: three, note: hush");
    repo.project("a", &format!("resources:\n{kept}{old}{guarded}{noted}"))
        .deploy()
        .branch("change");
    let noted = noted + "    options: {additionalSecretOutputs: [note]}\n";
    let renamed =
        thing("new", "name: one") + &format!("    options: {{aliases: ['{}']}}\n", urn("a", "old"));
    repo.project(
        "a",
        &format!("resources:\n{renamed}{noted}{guarded}    options: {{protect: true}}\n"),
    );
    assert_eq!(steps(&repo.plan(""), "a"), "update guarded, forget kept, move new, update noted");
    repo.apply().ok();
    repo.heddle("plan --all --detailed-exitcode").ok();

    repo.git(&["rm", "-rqf", "a"]);
    let set = repo.plan("");
    assert_eq!(
        stack(&set, "a")["orphans"],
        json!([urn("a", "guarded"), urn("a", "new"), urn("a", "noted")])
    );
    repo.heddle("down a --yes").exits(1).says("protect");
}

#[test]
fn a_read_that_only_the_preview_shows_is_linked_and_a_wrapper_cannot_unlink_it() {
    let mut repo = pulumi_repository(&[]);
    let backend = repo.env.remove("PULUMI_BACKEND_URL").unwrap();
    std::fs::create_dir(repo.path("../backend")).unwrap();
    let reference =
        refers_to("z").replace("organization/z/${pulumi.stack}", "{fn::readFile: ./target}");
    repo.write_script(
        "../bin/login",
        &format!("PULUMI_BACKEND_URL={} exec \"$@\"", backend.display()),
    )
    .write("heddle.toml", "[stack.\"*\"]\nwrapper = [\"login\"]\n")
    .project("z", "outputs:\n  region: north\n")
    .project("a", &format!("{reference}outputs:\n  seen: ${{up.outputs.region}}\n"))
    .write("a/target", "organization/z/dev");
    let set = repo.plan("--all --jobs 1");
    assert_eq!(statuses(&set), "z changed, a changed");
    assert_eq!(attribute(&set, "a", "output.seen", "value")["after"], "north");
    repo.heddle("plan a").exits(1).says("plan both together");
}

#[test]
fn a_project_keeps_its_state_in_the_repository_and_no_stack_file() {
    let mut repo = pulumi_repository(&[]);
    repo.env.remove("PULUMI_BACKEND_URL");
    let program =
        "name: solo\nruntime: yaml\nbackend: {url: 'file://.'}\noutputs:\n  here: ${pulumi.cwd}\n";
    repo.write("my app/Pulumi.yaml", format!("\u{feff}{}", program.replace('\n', "\r\n")));
    repo.heddle("plan --all").exits(1).says(r#"`stacks = ["dev"]` under [stack."my app"]"#);
    repo.write("heddle.toml", "[stack.\"my app\"]\nstacks = [\"blue\"]\n");
    let checkout = contents(&repo.path(""));
    repo.plan("--all");
    assert_eq!(contents(&repo.path("")), checkout);
    repo.apply().ok();
    repo.write("heddle.toml", "");
    let checkout = contents(&repo.path(""));
    repo.heddle("plan --all --detailed-exitcode").ok().says("`blue` is its one stack");
    assert_eq!(contents(&repo.path("")), checkout);
}

#[test]
fn a_broken_program_fails_at_its_line_and_holds_back_its_reader() {
    let repo = pulumi_chain();
    repo.edit("a/Pulumi.yaml", "zone: v1", "zone: [hunter2-in-source]")
        .project("d", "outputs:\n  x: ${nothing.id}\n")
        .project("e", &format!("resources:\n{}    name: [x]\n", thing("it", "")))
        .write("heddle.toml", "[stack.d]\nwrapper = [\"lossy\"]\n")
        .write_script("../bin/lossy", "\"$@\"; exit 0");
    std::fs::create_dir(repo.path("../backend")).unwrap();
    let set = repo.heddle("plan --all --format json").exits(1).never_says("hunter2").json();
    assert_eq!(statuses(&set), "a failed, d failed, e failed, b skipped, c skipped");
    for (id, line) in [("a", 6), ("d", 4), ("e", 7)] {
        let error = &stack(&set, id)["errors"][0];
        assert_eq!(
            [&error["file"], &error["line"]],
            [&json!(format!("{id}/Pulumi.yaml")), &json!(line)]
        );
    }
}

#[test]
fn an_archive_is_previewed_with_the_files_that_git_ignores() {
    let repo = pulumi_repository(&[]);
    repo.project("a", "outputs:\n  code: {fn::fileArchive: ./app}\n")
        .write(".gitignore", "node_modules\nbundle.js\n")
        .write("a/app/index.js", "")
        .write("a/app/bundle.js", "")
        .write("a/app/node_modules/kit/index.js", "")
        .deploy();
    repo.heddle("plan --all --detailed-exitcode").ok();

    repo.heddle("down a --yes").ok();
    repo.heddle("down a -n -- --remove").ok();
    repo.pulumi("a", "stack export").ok();
}

/// A YAML program that a script prints is as closed to heddle as one in another language.
#[test]
fn a_program_finds_its_packages_and_build_output_and_is_destroyed_from_the_base() {
    let repo = pulumi_repository(&[]);
    let script = "a=$(cat ../node_modules/kit/a) b=$(cat dist/b) c=$(cat \"$(dirname $PWD)/far\") || exit\n\
                  echo rebuilt | tee dist/log .venv/log > /dev/null 2>&1\n\
                  echo \"outputs: {all: $a$b$c, branch: $(git branch --show-current)}\"\n";
    repo.write(
        "a/Pulumi.yaml",
        "name: a\nruntime: {name: yaml, options: {compiler: sh print.sh}}\n",
    )
    .write("a/Pulumi.dev.yaml", "")
    .write("a/print.sh", script)
    .write(".gitignore", "node_modules\ndist\n.venv\n")
    .write("a/uv.lock", "")
    .write("a/.venv/pyvenv.cfg", "")
    .write("node_modules/kit/a", "a")
    .write("a/dist/b", "b")
    .write("far", "c");
    let set = repo.heddle("plan --all --format json --out a/plan.json").ok().says("`watch`").json();
    assert_eq!(attribute(&set, "a", "output.all", "value")["after"], "abc");
    assert_eq!(attribute(&set, "a", "output.branch", "value")["after"], "main");
    assert!(!repo.path("a/dist/log").exists() && !repo.path("a/.venv/log").exists());
    repo.heddle("apply a/plan.json").ok();

    repo.branch("change");
    std::fs::remove_dir_all(repo.path("a")).unwrap();
    repo.heddle("down a --yes").ok().says("output.all");
    let state = repo.run("pulumi", &["stack", "export", "--stack", "organization/a/dev"]);
    state.ok().never_says("abc");
}
