//! Ctrl-C, and the order in which work starts.

use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use heddle_testkit::{Ran, Sandbox};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::support::*;

/// In a process group of its own, as a shell would start it.
pub fn start(repo: &Sandbox, arguments: &[&str]) -> Child {
    let mut command = repo.command(HEDDLE);
    command
        .args(arguments)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .process_group(0)
        .spawn()
        .unwrap()
}

pub fn wait_for(repo: &Sandbox, file: &str) {
    let deadline = Instant::now() + Duration::from_secs(300);
    while !repo.path(file).exists() {
        assert!(Instant::now() < deadline, "{file} never appeared");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A terminal signals the whole foreground group.
pub fn press_ctrl_c(heddle: &Child) {
    kill_process_group(Pid::from_child(heddle), Signal::INT).unwrap();
}

#[test]
fn an_interrupt_in_wave_two_says_what_was_applied_and_apply_resumes() {
    for binary in BOTH {
        let repo = changed_chain(binary);
        repo.write("../home/b.sh", "touch $HOME/busy; exec sleep 20").plan("");
        let heddle = start(&repo, &["apply", PLAN]);
        wait_for(&repo, "../home/busy");
        press_ctrl_c(&heddle);
        Ran::from(heddle.wait_with_output().unwrap()).exits(1).says("interrupted");
        assert_eq!(created(&repo), "a b");
        assert_eq!(contents(&repo.path("../tmp")).len(), 0, "scratch files are left");

        let again = repo.heddle("plan --format json").ok().json();
        assert_eq!(statuses(&again), "a unchanged, b changed, c changed");
        repo.write("../home/b.sh", "").apply().ok();
        assert_eq!(created(&repo), "a b b c");
        repo.heddle("plan --all --detailed-exitcode").ok();
    }
}

/// The engine is a stand-in here, as only a stand-in can count its signals.
#[test]
fn each_engine_gets_one_signal_whatever_its_wrapper_does_and_nothing_new_starts() {
    let repo = repository(&[]);
    let engine = r#"
my ($name) = $ENV{PWD} =~ m{([^/]+)$};
my $signals = 0;
$SIG{INT} = sub { $signals++ };
open(my $started, '>', "$ENV{HOME}/$name.started");
select(undef, undef, undef, 0.02) until $signals && -e "$ENV{HOME}/release";
open(my $count, '>', "$ENV{HOME}/$name.signals");
print $count $signals;
exit 1;
"#;
    // So `engine plan …` is one process with just those arguments, as a real engine is.
    std::os::unix::fs::symlink("/usr/bin/perl", repo.path("../bin/engine")).unwrap();
    repo.write_script("../bin/deaf", "\"$@\"; exit $?")
        .write_script("../bin/relay", "\"$@\" & child=$!; trap 'sleep 0.1; kill -INT $child' INT; wait; wait")
        .write(
            "heddle.toml",
            "[stack.\"*\"]\nbinary = \"engine\"\n[stack.deaf]\nwrapper = [\"deaf\"]\n[stack.relay]\nwrapper = [\"relay\"]\n",
        );
    let running = ["bare", "deaf", "relay"];
    for root in running.iter().chain(&["waiting"]) {
        repo.write(&format!("{root}/main.tf"), "resource \"terraform_data\" \"x\" {}\n");
        repo.write(&format!("{root}/plan"), engine);
    }
    let heddle = start(&repo, &["plan", "--all", "--jobs", "3", "--format", "json"]);
    running.iter().for_each(|root| wait_for(&repo, &format!("../home/{root}.started")));
    for _ in 0..2 {
        press_ctrl_c(&heddle);
        std::thread::sleep(Duration::from_millis(500));
    }
    repo.write("../home/release", "");
    let set = Ran::from(heddle.wait_with_output().unwrap()).exits(1).json();
    assert_eq!(running.map(|root| repo.read(&format!("../home/{root}.signals"))), ["1"; 3]);
    assert!(!repo.path("../home/waiting.started").exists());
    assert_eq!(statuses(&set), "bare skipped, deaf skipped, relay skipped, waiting skipped");
}

#[test]
fn a_stack_starts_as_soon_as_its_own_upstreams_are_done() {
    let repo = chain("tofu");
    // The first wave cannot end before the third has run.
    let wait = "for i in $(seq 3000); do grep -qs c $HOME/created && exit; sleep 0.1; done; exit 1";
    repo.write(
        "slow/main.tf",
        format!("resource \"terraform_data\" \"x\" {{\n provisioner \"local-exec\" {{ command = \"{wait}\" }}\n}}\n"),
    );
    repo.heddle("up --all --yes --jobs 2").ok();
}
