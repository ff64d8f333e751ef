use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use heddle_testkit::{Ran, Sandbox};

use crate::support::{HEDDLE, Heddle};

fn project(tools: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new(tools);
    sandbox
        .write("base/kustomization.yaml", "secretGenerator: [{name: a, literals: [key=hunter2]}]")
        .write("prod/kustomization.yaml", "resources: [../base]\nnamespace: prod\n");
    sandbox
}

#[test]
fn it_prints_what_kustomize_prints_and_masks_secrets_by_default() {
    let sandbox = project(&["kustomize"]);
    let real = sandbox.run("kustomize", &["build", "prod"]).ok().stdout;
    let shown = sandbox.heddle("render prod/ --show-secrets").ok();
    assert_eq!((&shown.stdout, shown.stderr.as_str()), (&real, ""));
    let masked = sandbox.heddle("render prod").ok().says("do not apply this");
    let hidden = real.replace("aHVudGVyMg==", "(secret)").replace("75m6dhd6ct", "(hash)");
    assert_eq!(masked.stdout, hidden);
}

#[test]
fn it_works_from_inside_the_directory_and_without_git() {
    let sandbox = project(&[]);
    let render =
        || Ran::of(sandbox.command(HEDDLE).arg("render").current_dir(sandbox.path("prod")));
    render().ok().says("namespace: prod");
    std::fs::remove_dir_all(sandbox.path(".git")).unwrap();
    render().ok().says("namespace: prod");
}

#[test]
fn a_failure_prints_no_objects() {
    let sandbox = project(&[]);
    sandbox.heddle("render nowhere").exits(1).says("cannot read nowhere");
    sandbox.write("../home/kustomization.yaml", "resources: []");
    sandbox.edit("prod/kustomization.yaml", "../base", "../base, ../../home");
    let failed = sandbox.heddle("render prod").exits(1).says("outside the repository");
    assert_eq!(failed.says("prod/kustomization.yaml:1").stdout, "");
}

#[test]
fn a_remote_file_is_downloaded_unless_offline() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let sandbox = Sandbox::new(&[]);
    let address = server.local_addr().unwrap();
    sandbox.write("kustomization.yaml", format!("resources: ['http://{address}/a.yaml']"));
    sandbox.heddle("render --offline").exits(1).says("not rendered");
    std::thread::spawn(move || {
        let mut stream = server.accept().unwrap().0;
        BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
        let object = "{apiVersion: v1, kind: Namespace, metadata: {name: far}}";
        write!(stream, "HTTP/1.0 200 OK\r\n\r\n{object}").unwrap();
    });
    sandbox.heddle("render").ok().says("name: far");
}
