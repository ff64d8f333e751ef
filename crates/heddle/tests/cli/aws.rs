//! The AWS provider and the s3 backend, on moto.

use heddle_testkit::{Moto, Ran, Sandbox};

use crate::support::*;

const S3: &str = "bucket = \"states\"\n region = \"us-east-1\"\n use_path_style = true";

fn backend(name: &str) -> String {
    format!(
        "terraform {{\n backend \"s3\" {{\n {S3}\n key = \"{name}\"\n use_lockfile = true\n }}\n}}\n"
    )
}

fn read(name: &str) -> String {
    format!(
        "data \"terraform_remote_state\" \"{name}\" {{\n backend = \"s3\"\n config = {{\n {S3}\n key = \"{name}\"\n }}\n}}\n"
    )
}

fn on_moto(tools: &[&str]) -> (Sandbox, Moto) {
    let (mut repo, moto) = (repository(tools), Moto::start());
    moto.request("PUT", "/states", "");
    repo.use_moto(&moto);
    (repo, moto)
}

#[test]
fn a_replaced_topic_ripples_through_three_roots_and_applies_from_a_fresh_clone() {
    let (repo, _moto) = on_moto(&["tofu", "provider-aws"]);
    repo.write(
        "bus/main.tf",
        backend("bus")
            + "resource \"aws_sns_topic\" \"main\" { name = \"first\" }\n\
               output \"topic\" { value = { arn = aws_sns_topic.main.arn, name = aws_sns_topic.main.name } }\n",
    )
    .write(
        "logs/main.tf",
        backend("logs")
            + &read("bus")
            + "locals { topic = data.terraform_remote_state.bus.outputs.topic }\n\
               resource \"aws_cloudwatch_log_group\" \"a\" {\n name = upper(local.topic.name)\n \
               tags = { Topic = local.topic.arn }\n}\n\
               output \"arn\" { value = aws_cloudwatch_log_group.a.arn }\n",
    )
    .write(
        "app/main.tf",
        backend("app")
            + &read("logs")
            + "resource \"aws_cloudwatch_log_group\" \"app\" {\n name = \"app\"\n \
               tags = { Logs = data.terraform_remote_state.logs.outputs.arn }\n}\n",
    );
    repo.deploy().branch("change").edit("bus/main.tf", "first", "second").commit();
    let set = repo.plan("");
    assert_eq!(actions(&set, "logs"), "replace aws_cloudwatch_log_group.a, update output.arn");
    assert_eq!(attribute(&set, "logs", "aws_cloudwatch_log_group.a", "tags")["unknown"], true);
    assert_eq!(attribute(&set, "logs", "aws_cloudwatch_log_group.a", "name")["after"], "SECOND");
    assert_eq!(attribute(&set, "app", "aws_cloudwatch_log_group.app", "tags")["unknown"], true);

    repo.git(&["clone", "--quiet", ".", "../clone"]);
    Ran::of(repo.command(HEDDLE).current_dir(repo.path("../clone")).args(["apply", PLAN])).ok();
    assert_eq!(statuses(&repo.plan("--all")), "bus unchanged, logs unchanged, app unchanged");
}

#[test]
fn on_s3_secrets_workspaces_paths_and_unplanned_readers_work_as_on_local_state() {
    for binary in BOTH {
        let (repo, moto) = on_moto(&[binary]);
        repo.write(
            "a/main.tf",
            backend("a") + "resource \"terraform_data\" \"here\" { input = abspath(path.module) }\n\
                            output \"word\" {\n value = strrev(\"7qZ-terces\")\n sensitive = true\n}\n",
        )
        .write("b/main.tf", backend("b") + &read("a") + "resource \"terraform_data\" \"x\" { input = data.terraform_remote_state.a.outputs.word }\n")
        .write("heddle.toml", "[stack.b]\nworkspaces = [\"blue\"]\n");
        repo.heddle("up a --only --yes").ok();
        repo.plan("b");
        assert!(!moto.request("GET", "/states", "").contains("blue"), "a preview made a workspace");
        repo.apply().ok();
        assert!(!repo.read(PLAN).contains("Zq7"));

        repo.branch("change").write("a/more.tf", "resource \"terraform_data\" \"more\" {}\n");
        let set = repo.plan("");
        assert_eq!(
            (statuses(&set), actions(&set, "a")),
            ("a changed".into(), "create terraform_data.more".into())
        );
        repo.apply().ok();
    }
}

#[test]
fn a_provider_that_is_configured_from_an_unknown_defers_its_stack() {
    let (repo, _moto) = on_moto(&["tofu", "provider-aws"]);
    repo.write("a/main.tf", backend("a") + "resource \"terraform_data\" \"x\" {}\noutput \"role\" { value = terraform_data.x.id }\n")
        .write("b/main.tf", backend("b") + &read("a") + "provider \"aws\" {\n assume_role { role_arn = data.terraform_remote_state.a.outputs.role }\n}\n");
    assert_eq!(statuses(&repo.plan("--all")), "a changed, b deferred");
}
