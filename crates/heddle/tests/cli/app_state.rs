//! The guards on an app's state. None of these gets as far as a provider.

use heddle_testkit::Sandbox;
use serde_json::json;

use crate::support::*;

const STATE: &str = "../home/.local/share/heddle/apps/default/shop/default/terraform.tfstate";

/// An app whose state has a queue in us-east-1, and no record, as after an apply that was killed.
fn deployed() -> Sandbox {
    let repo = app(&["tofu"], "aws.Queue('jobs')");
    let queue = json!({
        "mode": "managed", "type": "aws_sqs_queue", "name": "jobs",
        "instances": [{"attributes": {"region": "us-east-1"}}],
    });
    let outputs = json!({"url": {"value": "known", "type": "string"}});
    repo.write(STATE, json!({"version": 4, "resources": [queue], "outputs": outputs}).to_string());
    repo
}

#[test]
fn a_change_of_region_is_refused_while_deployed() {
    let mut repo = deployed();
    repo.set("AWS_REGION", "eu-west-1");
    repo.heddle("up infra.py --yes")
        .exits(1)
        .says("It is in us-east-1, and now asks for eu-west-1")
        .says("at infra.py:3");
}

#[test]
fn an_empty_state_is_refused_while_the_usual_one_has_the_app() {
    deployed()
        .heddle("up infra.py --yes --state-directory ../other")
        .exits(1)
        .says("deployed from another state");
}

#[test]
fn a_state_that_could_not_be_stored_stops_the_next_run() {
    let repo = deployed();
    repo.write(&STATE.replace("terraform.", "errored."), "{}");
    repo.heddle("up infra.py --yes").exits(1).says("a newer state that was never stored");
}

#[test]
fn two_programs_cannot_be_one_app() {
    let repo = deployed();
    repo.write("copy/infra.py", APP);
    repo.heddle("plan copy").exits(1).says("share one state");
    repo.write("copy/infra.py", APP.replace("\"shop\"", "'sh' + 'op'"));
    repo.heddle("plan copy").exits(1).says("copy and . are the same app");
}

#[test]
fn a_program_that_fixes_its_environment_does_not_stand_in_for_another() {
    let repo = deployed();
    for environment in ["'prod'", "'pr' + 'od'"] {
        repo.write("infra.py", APP.replace("\")", &format!("\", environment={environment})")));
        for command in ["up", "down"] {
            let line = format!("{command} infra.py -e dev --yes");
            repo.heddle(&line).exits(1).says("`dev` was asked for, but it says `prod`");
        }
    }
}

#[test]
fn the_state_is_found_without_running_more_of_the_program_than_needed() {
    let repo = deployed();
    let ran = "open('../ran', 'w')\nx = (";
    repo.write("infra.py", format!("{APP}{ran}"));
    assert_eq!(repo.output("infra.py", "url"), "known");
    let computed = APP.replace("\"shop\"", "'sh' + 'op'");
    repo.write("infra.py", format!("{computed}{ran})"));
    assert_eq!(repo.output("infra.py", "url"), "known");
    assert!(!repo.path("../ran").exists());
    repo.write("infra.py", format!("{computed}{ran}"));
    repo.heddle("down infra.py -n").exits(1).says("heddle down infra.py PROJECT APP ENVIRONMENT");
}

#[test]
fn a_slip_in_the_name_or_a_missing_input_stops_the_run() {
    let repo = app(&["tofu"], "aws.Bucket('b')\napp.export('x', heddle.stack_input('vpc'))");
    repo.heddle("up infr.py --yes").exits(1).says("Did you mean `infra.py`?");
    repo.heddle("up infra.py --yes").exits(1).says("no input `vpc`").says("at infra.py:5");
    repo.write("bare.yaml", "constraints: []\n");
    repo.heddle("up bare.yaml --yes").exits(1).says("application: {name: NAME}");
}

#[test]
fn a_deleted_app_shows_what_it_leaves_running() {
    let repo = deployed();
    repo.branch("change").git(&["rm", "--quiet", "infra.py"]);
    let set = repo.plan("");
    assert_eq!(
        (statuses(&set), &stack(&set, ".")["orphans"]),
        (". removed".into(), &json!(["aws_sqs_queue.jobs"]))
    );
}
