//! Units that are ready together run in one Terragrunt, each as it would alone.

use heddle_testkit::{Moto, Ran, Sandbox, tool};

use crate::interrupts::{press_ctrl_c, start, wait_for};
use crate::support::*;
use crate::terragrunt::{dependency, unit, units};

/// Its `terragrunt` notes each command line, and then is the real one.
fn logged() -> Sandbox {
    let repo = units("tofu");
    std::fs::remove_file(repo.path("../bin/terragrunt")).unwrap();
    let script = format!("echo \"$PWD $*\" >> $HOME/runs\nexec {:?} \"$@\"", tool("terragrunt"));
    repo.write_script("../bin/terragrunt", &script);
    repo
}

/// Each `run --all` since the last call, as its command and the units of its filters, sorted.
fn runs(repo: &Sandbox, jobs: usize) -> Vec<String> {
    let in_brief = |line: &str| {
        assert!(line.contains(" --no-filters-file "), "{line}");
        assert!(line.contains(&format!(" --parallelism {jobs} ")), "{line}");
        let (options, command) = line.split_once(" -- ").unwrap();
        let directory = options.split(' ').next().unwrap();
        let filters = options.split(" --filter {").skip(1).map(|it| it.split('}').next().unwrap());
        let paths = filters.map(|filter| if filter == "." { directory } else { filter });
        let units = paths.map(|it| it.rsplit("/repo/").next().unwrap().trim_start_matches("./"));
        let mut units = Vec::from_iter(units);
        units.sort();
        format!("{command}: {}", units.join(" "))
    };
    let log = repo.read("../home/runs");
    repo.write("../home/runs", "");
    let mut runs: Vec<_> = log.lines().filter(|it| it.contains(" --all ")).map(in_brief).collect();
    runs.sort();
    runs
}

#[test]
fn a_wave_is_one_run_for_previews_plans_applies_and_destroys() {
    let repo = logged();
    // One file gives each reader other values. Without `remote_state`, `b` is read in its cache.
    let common = "dependency \"up\" {\n  config_path = \"../${trimprefix(basename(get_terragrunt_dir()), \"of-\")}\"\n}\n\
                  inputs = { data = { id = dependency.up.outputs.id, region = dependency.up.outputs.region } }\n";
    let reader = unit("include \"common\" {\n  path = \"../common.hcl\"\n}\n");
    repo.write("a/terragrunt.hcl", unit(""))
        .write("a/nested/terragrunt.hcl", unit(""))
        .write("b/terragrunt.hcl", "")
        .write(
            "b/main.tf",
            "output \"id\" { value = \"b-1\" }\noutput \"region\" { value = \"south\" }\n",
        )
        .write("common.hcl", common)
        .write("of-a/terragrunt.hcl", &reader)
        .write("of-b/terragrunt.hcl", &reader)
        .write("own/terragrunt.hcl", unit("inputs = { trigger = get_env(\"WORD\") }\n"))
        .write("heddle.toml", "exclude = [\"a/nested\"]\n[stack.own]\nenv.WORD = \"mine\"\n")
        .write(".terragrunt-filters", "./**\n")
        .commit();
    let set = repo.plan("--all --jobs 3");
    assert_eq!(runs(&repo, 3), ["plan: a b", "plan: of-a of-b", "plan: own"]);
    let value = |id, path| attribute(&set, id, "terraform_data.node", path);
    assert_eq!(value("of-a", "input.id")["unknown"], true);
    assert_eq!(value("of-a", "input.region")["after"], "north");
    assert_eq!(value("of-b", "input.id")["after"], "b-1");
    assert_eq!(value("own", "triggers_replace")["after"], "mine");

    repo.heddle(&format!("apply {PLAN} a b of-a of-b --jobs 1")).ok();
    assert_eq!(runs(&repo, 1), ["apply: a b", "apply: of-a of-b", "plan: a b", "plan: of-a of-b"]);
    assert!(repo.read("of-b/terraform.tfstate").contains("south"));
    assert!(!repo.path("a/nested/.terragrunt-cache").exists());

    repo.heddle("down of-a of-b --yes --jobs 2").ok();
    let expected = ["apply", "init", "plan -destroy", "plan -destroy"];
    assert_eq!(runs(&repo, 2), expected.map(|command| format!("{command}: of-a of-b")));
    assert!(!repo.read("of-b/terraform.tfstate").contains("terraform_data"));
    assert_eq!(contents(&repo.path("../tmp")).len(), 0, "scratch files are left");
}

#[test]
fn a_unit_has_the_same_result_with_broken_ones_as_alone() {
    let mut repo = logged();
    repo.set("TG_FAIL_FAST", "true");
    let hook = "terraform {\n  before_hook \"no\" {\n    commands = [\"plan\"]\n    \
                execute = [\"sh\", \"-c\", \"echo refused >&2; exit 1\"]\n  }\n}\n";
    let feature = |default: &str| {
        unit(&format!(
            "feature \"f\" {{\n  default = {default:?}\n}}\ninputs = {{ trigger = feature.f.value }}\n"
        ))
    };
    repo.write("fine/terragrunt.hcl", unit(""))
        .write("hook/terragrunt.hcl", hook)
        .write("hook/main.tf", "output \"x\" { value = 1 }\n")
        .write("input/terragrunt.hcl", unit("inputs = { trigger = tonumber(\"x\") }\n"))
        .write("local/terragrunt.hcl", unit("locals {\n  x = tonumber(\"x\")\n}\n"))
        .write("one/terragrunt.hcl", feature("one"))
        .write("too/terragrunt.hcl", feature("two"))
        .write("two/terragrunt.hcl", feature("two"))
        .commit();
    let plan = |units| repo.heddle(&format!("plan {units} --jobs 2 --format json")).exits(1).json();
    let together = plan("fine hook input one too two");
    let expected = ["plan: fine hook input", "plan: input", "plan: one", "plan: too two"];
    assert_eq!(runs(&repo, 2), expected);
    let expected = "fine changed, hook failed, input failed, one changed, too changed, two changed";
    assert_eq!(statuses(&together), expected);
    for id in ["one", "two"] {
        assert_eq!(
            attribute(&together, id, "terraform_data.node", "triggers_replace")["after"],
            id
        );
    }

    // Terragrunt starts no unit if it cannot work out the locals of one.
    let apart = plan("fine hook local");
    assert_eq!(
        runs(&repo, 2),
        ["plan: fine", "plan: fine hook local", "plan: hook", "plan: local"]
    );
    assert_eq!(statuses(&apart), "fine changed, hook failed, local failed");
    for id in ["fine", "hook"] {
        assert_eq!(stack(&apart, id), stack(&together, id));
    }
    assert!(stack(&apart, "hook").to_string().contains("refused"));
}

#[test]
fn a_relative_path_starts_at_its_own_unit() {
    let repo = units("tofu");
    let optional = "terraform {\n  extra_arguments \"own\" {\n    commands = [\"plan\"]\n    \
                    optional_var_files = [\"own.tfvars\"]\n  }\n}\n";
    repo.write("a/terragrunt.hcl", unit(""))
        .write("b/terragrunt.hcl", unit("inputs = { trigger = basename(abspath(\".\")) }\n"))
        .write("c/terragrunt.hcl", optional)
        .write("c/main.tf", repo.read("modules/node/main.tf"))
        .write("c/own.tfvars", "trigger = \"c\"\n")
        .write("d/terragrunt.hcl", unit("inputs = { trigger = templatefile(\"here.tpl\", {}) }\n"))
        .write("d/here.tpl", "${basename(abspath(\".\"))}");
    let set = repo.plan("--all");
    let trigger =
        |id| attribute(&set, id, "terraform_data.node", "triggers_replace")["after"].clone();
    assert_eq!(["b", "c", "d"].map(trigger), ["b", "c", "d"]);
}

#[test]
fn units_with_the_same_text_each_see_the_account_of_their_own_role() {
    let (mut repo, moto) = (units("tofu"), Moto::start());
    // With keys in the environment, Terragrunt's functions assume no role.
    repo.use_moto(&moto).env.retain(|name, _| !name.contains("ACCESS_KEY"));
    let keys = "[default]\naws_access_key_id = test\naws_secret_access_key = test\n";
    repo.write("../home/.aws/credentials", keys);
    let code = "iam_role = \"arn:aws:iam::${basename(get_terragrunt_dir())}:role/deploy\"\n\
                inputs = { trigger = \"in-${get_aws_account_id()}\" }\n";
    let accounts = ["111111111111", "222222222222"];
    for account in accounts {
        repo.write(&format!("{account}/terragrunt.hcl"), unit(code));
    }
    let set = repo.plan("--all --jobs 1");
    for id in accounts {
        let trigger = attribute(&set, id, "terraform_data.node", "triggers_replace");
        assert_eq!(trigger["after"], format!("in-{id}"));
    }
}

#[test]
fn a_failed_apply_says_whether_the_engine_had_begun() {
    let repo = units("tofu");
    let fails = "resource \"terraform_data\" \"fails\" {\n  provisioner \"local-exec\" {\n    \
                 command = \"exit 1\"\n  }\n}\n";
    let hook = "terraform {\n  before_hook \"no\" {\n    commands = [\"apply\"]\n    \
                execute = [\"false\"]\n  }\n}\n";
    repo.write("begun/terragrunt.hcl", unit("exclude {\n  if = true\n  actions = [\"init\"]\n}\n"))
        .write("begun/fails.tf", fails)
        .write("begun/.terragrunt-cache/old", "")
        .write("hook/terragrunt.hcl", hook)
        .write("hook/main.tf", repo.read("modules/node/main.tf"));
    let ran = repo.heddle("up --all --yes").exits(1);
    for (id, words) in [("begun", "may be partly applied"), ("hook", "before any change")] {
        assert!(ran.stdout.lines().any(|it| it.contains(id) && it.contains(words)), "{ran}");
    }
}

#[test]
fn a_reader_that_would_get_a_mock_is_left_out_of_the_apply_of_its_wave() {
    let repo = logged();
    let merging = dependency("a", "mock_outputs_merge_strategy_with_state = \"shallow\"");
    let reader = |output| {
        unit(&format!("{merging}inputs = {{ trigger = dependency.a.outputs.{output} }}\n"))
    };
    // An output that is unknown in the preview can turn out null, and so missing.
    let vanishes = "output \"extra\" { value = terraform_data.node.id == \"\" ? \"x\" : null }";
    repo.write("a/terragrunt.hcl", unit(""))
        .write("a/extra.tf", vanishes)
        .write("b/terragrunt.hcl", reader("id"))
        .write("c/terragrunt.hcl", reader("extra"))
        .write("d/terragrunt.hcl", reader("region"));
    repo.heddle("up --all --yes --jobs 2").exits(1).says("no output `extra`").never_says("mock-");
    assert_eq!(repo.read("../home/runs").matches(" -- output").count(), 1);
    assert!(runs(&repo, 2).contains(&"apply: b d".to_owned()));
    assert!(repo.read("d/terraform.tfstate").contains("north"));
    assert!(!repo.path("c/terraform.tfstate").exists());
}

#[test]
fn one_interrupt_stops_each_engine_of_a_wave_and_starts_no_other() {
    let repo = logged();
    let slow = "resource \"terraform_data\" \"slow\" {\n  provisioner \"local-exec\" {\n    \
                command = \"mkdir $HOME/first || mkdir $HOME/second; exec sleep 60\"\n  }\n}\n";
    for name in ["a", "b", "c"] {
        repo.write(&format!("{name}/terragrunt.hcl"), unit(""))
            .write(&format!("{name}/slow.tf"), slow);
    }
    repo.plan("--all --jobs 2");
    let heddle = start(&repo, &["apply", PLAN, "--jobs", "2"]);
    wait_for(&repo, "../home/second");
    press_ctrl_c(&heddle);
    let ran = Ran::from(heddle.wait_with_output().unwrap()).exits(1);
    assert_eq!(runs(&repo, 2), ["apply: a b c", "plan: a b c", "plan: a b c"]);
    assert_eq!(ran.stdout.matches("interrupted before any change").count(), 1, "{ran}");
    // A second signal would have kept an engine from saving its state.
    let state = |name| std::fs::read_to_string(repo.path(&format!("{name}/terraform.tfstate")));
    let saved =
        ["a", "b", "c"].map(state).into_iter().flatten().filter(|it| it.contains("tainted"));
    assert_eq!(saved.count(), 2);
}
