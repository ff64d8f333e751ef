//! Several programs are validated as the modules of one root, as the provider is slow to start.

use heddle_solver::{Catalog, Graph};
use heddle_testkit::{Sandbox, constraints, project_root};

use crate::support::*;

/// One imported resource of each type that has a look-up, with all of its attributes read.
fn imports() -> Graph {
    let mut short = String::new();
    for kind in Catalog::builtin()
        .types()
        .filter(|kind| kind.lookup.as_ref().is_some_and(|it| !it.is_empty()))
    {
        let id = format!("{}:theirs", kind.kind.trim_start_matches("aws:"));
        short += &format!("import {id}\n");
        for (name, attribute) in &kind.attributes {
            let output = format!("{}_{name}", kind.kind.replace(':', "_"));
            if attribute.identifies {
                short += &format!("{id} {name} = {{$input: {output}}}\n");
            }
            if !attribute.sensitive && &**name != "CredentialsArn" {
                short += &format!("{{scope: output, name: {output}, ref: 'aws:{id}#{name}'}}\n");
            }
        }
    }
    solve(&(short + "availability_zone:theirs Index = 0"))
}

/// Every attribute of every resource that the solver makes.
fn everything() -> Graph {
    let graph = solve(EVERYTHING);
    let mut outputs = String::new();
    for kind in Catalog::builtin().types() {
        let is_ordinary = |it: &&heddle_solver::Resource| {
            it.kind.kind == kind.kind && (!it.kind.has("VpcLink") || it.get("VpcLink").is_true())
        };
        for (id, name) in graph
            .resources
            .values()
            .find(is_ordinary)
            .iter()
            .flat_map(|it| kind.attributes.keys().map(|name| (&it.id, name)))
        {
            outputs += &format!(
                "{{scope: output, name: {}_{name}, ref: '{id}#{name}'}}\n",
                id.short_kind()
            );
        }
    }
    edit(&graph, &outputs)
}

#[test]
fn generated_code_is_formatted_and_valid_on_both_engines() {
    let sandbox = Sandbox::new(&[&["tofu", "terraform"][..], &PROVIDERS].concat());
    let mut graphs = vec![everything(), imports(), solve_from("", &constraints(""))];
    graphs.push(edit(
        &solve(EVERYTHING),
        "replace rds_instance:db rds_instance:orders\n replace s3_bucket:site s3_bucket:www",
    ));
    for entry in
        std::fs::read_dir(project_root().join("crates/heddle-solver/tests/intents")).unwrap()
    {
        graphs.push(solve_from(&std::fs::read_to_string(entry.unwrap().path()).unwrap(), ""));
    }
    let mut root = String::new();
    for (number, graph) in graphs.iter().enumerate() {
        generate(&sandbox, &format!("modules/{number}"), graph);
        let program = heddle_codegen::lower(graph, &heddle_codegen::Options::new("shop")).unwrap();
        let variables = program.variables.keys().map(|name| format!("{name} = var.unknown\n"));
        root += &format!(
            "module \"m{number}\" {{\nsource = \"./modules/{number}\"\n{}}}\n",
            variables.collect::<String>()
        );
    }
    sandbox.write("main.tf", root + "variable \"unknown\" {}\n");
    for engine in ["tofu", "terraform"] {
        sandbox.run(engine, &["fmt", "-check", "-diff", "-recursive", "modules"]).ok();
        sandbox.run(engine, &["init", "-no-color"]).ok();
        sandbox.run(engine, &["validate", "-no-color"]).ok().never_says("Warning");
        std::fs::remove_file(sandbox.path(".terraform.lock.hcl")).unwrap();
    }
}

#[test]
fn text_stays_text() {
    let texts = [
        "${a}",
        "%{if}",
        "$${a}",
        "$$${a}",
        "%%{",
        "a$",
        "\"\\\n\t\r",
        "é 😀 \u{2028}",
        "$",
        "#{/*",
    ];
    let entries = texts.iter().map(|text| format!("{0}: {0}", serde_json::json!(text)));
    let graph = solve(&format!(
        "{{scope: output, name: texts, value: {{for: x, {}}}}}
         {{scope: output, name: joined, value: {{$concat: ['$', {{$input: word}}, '%', {{$input: word}}, '{{']}}}}",
        entries.collect::<Vec<_>>().join(", ")
    ));
    let sandbox = Sandbox::new(&["tofu"]);
    generate(&sandbox, ".", &graph);
    sandbox.run("tofu", &["fmt", "-check", "-diff"]).ok();
    sandbox.run("tofu", &["apply", "-auto-approve", "-var=word=w"]).ok();
    let outputs = sandbox.run("tofu", &["output", "-json"]).json();
    assert_eq!(outputs["joined"]["value"], "$w%w{");
    for text in texts {
        assert_eq!(outputs["texts"]["value"][text], text);
    }
}
