//! What heddle finds in Pulumi projects without deploying them: stacks, reads, inputs and mistakes.

use heddle_testkit::Sandbox;
use serde_json::{Value as Json, json};

use crate::pulumi_support::*;
use crate::support::*;

fn listed(repo: &Sandbox, arguments: &str) -> Json {
    repo.heddle(&format!("list --json {arguments}")).ok().json()
}

fn each(items: &Json, key: &str) -> String {
    Vec::from_iter(list(items).iter().map(|item| text(&item[key]))).join(" ")
}

#[test]
fn stacks_come_from_their_files_or_from_heddle_toml() {
    let repo = repository(&[]);
    repo.write("one/Pulumi.yml", "name: one\nruntime: {name: go}\n")
        .write("one/Pulumi.dev.yml", "")
        .write("one/Pulumi.other.yaml", "")
        .write("two/Pulumi.yaml", "name: two\nruntime: python\nstackConfigDir: ../stacks\n")
        .write("stacks/Pulumi.dev.yaml", "")
        .write("stacks/Pulumi.dev.deploy.yaml", "")
        .write("stacks/Pulumi.eu.prod.yaml", "")
        .write("bare/Pulumi.json", r#"{"name": "bare", "runtime": "nodejs"}"#)
        .write("bare/node_modules/x/Pulumi.yaml", "name: x\nruntime: nodejs\n")
        .write("declared/Pulumi.yaml", "name: declared\nruntime: dotnet\n")
        .write("template/Pulumi.yaml", "name: ${PROJECT}\nruntime: go\n")
        .write("heddle.toml", "[stack.declared]\nstacks = [\"acme/blue\", \"green\"]\n");
    repo.write("lower/pulumi.yaml", "name: lower\nruntime: go\n")
        .write(".github/workflows/pulumi.yml", "name: deploy\n");
    let warned = repo.heddle("list").says("Rename it to Pulumi.other.yml.");
    warned.says("lower/pulumi.yaml").never_says("workflows");
    let ids = "bare declared:blue declared:green one two:dev two:eu.prod";
    assert_eq!(each(&listed(&repo, "")["stacks"], "id"), ids);

    repo.branch("change")
        .write("stacks/Pulumi.eu.prod.yaml", "config: {}\n")
        .git(&["mv", "one", "moved"]);
    let changed = listed(&repo, "--changed");
    assert_eq!(each(&changed["stacks"], "id"), "moved two:eu.prod");
}

#[test]
fn references_are_read_in_each_language() {
    let programs = [
        ("a.ts", "new pulumi.StackReference(`${org}/net/${pulumi.getStack()}`);"),
        (
            "a.ts",
            "const env = pulumi.getStack();\nnew StackReference('n', {\n name: 'acme/net/' + env,\n});",
        ),
        ("a.ts", "new pulumi.StackReference(config.require(\"network\"));"),
        ("a.py", "stack = get_stack()\nref = StackReference(f\"{org}/net/{stack}\")"),
        ("a.py", "pulumi.StackReference(\"n\", stack_name=config.require('network'))"),
        (
            "a.go",
            "slug := fmt.Sprintf(\"acme/net/%s\", ctx.Stack())\npulumi.NewStackReference(ctx, slug, nil)",
        ),
        ("a.cs", "var n = new StackReference($\"acme/net/{Deployment.Instance.StackName}\");"),
        ("A.java", "var n = new StackReference(String.format(\"acme/net/%s\", ctx.stackName()));"),
        ("a.ts", "new pulumi.StackReference(lookUp());"),
        ("a.cs", "StackReference n = new(\"acme/net/prod\");"),
        ("a.fs", "let n = StackReference $\"{network}\""),
        ("a.ts", "import { StackReference as Link } from 'sdk';\nnew Link(network);"),
        ("a.py", "class Link(pulumi.StackReference): network"),
        ("a.py", "name = 'acme/net/prod'\nStackReference('n', stack_name=name, name=name)"),
        // None of these variables has the value that it seems to have.
        ("a.ts", "const network = 'x';\nconst link = (network) => new StackReference(network);"),
        ("a.py", "network = 'x'\ndef link(network):\n  return StackReference(network)"),
        ("a.py", "network = 'x'\nfor network in all:\n  StackReference(network)"),
        ("a.ts", "let network = 'x';\nif (big) network = pick();\nnew StackReference(network);"),
        ("a.ts", "const network = 'acme/net/'\n  + pick();\nnew StackReference(network);"),
    ];
    let repo = repository(&[]);
    repo.project("net", "").write("net/Pulumi.prod.yaml", "");
    for (index, (file, code)) in programs.iter().enumerate() {
        let config = if code.contains("network") || code.contains("lookUp") {
            "network: acme/net/prod"
        } else {
            ""
        };
        repo.write(&format!("p{index}/Pulumi.yaml"), format!("name: p{index}\nruntime: any\n"))
            .write(&format!("p{index}/Pulumi.prod.yaml"), format!("config: {{{config}}}"))
            .write(&format!("p{index}/{file}"), code);
    }
    let code = "// new StackReference(\"acme/net/prod\")\nnew StackReference(`acme/net/${pick()}`);\n\
                new StackReference(\"acme/elsewhere/prod\");";
    repo.write("vague/Pulumi.yaml", "name: vague\nruntime: nodejs\n").write("vague/index.ts", code);
    repo.project("older", "variables:\n  id: {fn::stackReference: [acme/net/prod, id]}\n");
    let all = listed(&repo, "");
    assert_eq!(each(&stack(&all, "older")["reads"], "stack"), "net:prod");
    for (index, (_, code)) in programs.iter().enumerate() {
        assert_eq!(
            each(&stack(&all, &format!("p{index}"))["reads"], "stack"),
            "net:prod",
            "{code}"
        );
    }
    let vague = stack(&all, "vague");
    assert_eq!(vague["reads"], json!([]));
    let candidates = list(&vague["loose_reads"]).iter().map(|read| read["candidates"].clone());
    assert_eq!(Json::from_iter(candidates), json!([["net:dev", "net:prod"], []]));
}

#[test]
fn a_change_reaches_the_programs_that_use_the_file() {
    let repo = repository(&[]);
    repo.write("web/Pulumi.yaml", "name: web\nruntime: nodejs\n")
        .write("web/src/index.ts", "import { tags } from '../../lib/tags';")
        .write("web/package.json", r#"{"dependencies": {"kit": "^1.0.0"}}"#)
        .write("web/alias.ts", "import '@shop/dns';")
        .write(
            "tsconfig.base.json",
            r#"{"paths": {"@shop/dns": ["dns/index.ts"], "@shop/lib/*": ["lib/*"]}}"#,
        )
        .write("dns/index.ts", "")
        .write("lib/tags.ts", "export * from './names.js';")
        .write("lib/names.ts", "")
        .write("lib/unused.ts", "")
        .write("packages/kit/package.json", r#"{"name": "kit"}"#)
        .write("packages/kit/index.ts", "")
        .write("go/go.mod", "module example.invalid/infra\n")
        .write("go/parts/db.go", "")
        .write("go/api/Pulumi.yaml", "name: api\nruntime: go\n")
        .write(
            "go/api/main.go",
            "import (\n\"example.invalid/infra/parts\"\n\"example.invalid/kit/db\"\n)",
        )
        .write("gokit/go.mod", "module example.invalid/kit\n")
        .write("gokit/db/db.go", "")
        .write("gokit/unused/unused.go", "")
        .write("py/jobs/Pulumi.yaml", "name: jobs\nruntime: python\n")
        .write("py/jobs/Pulumi.dev.yaml", "config:\n  jobs:site: ../../www\n")
        .write("py/jobs/pyproject.toml", "[project]\ndependencies = [\"Shop_Kit>=1\"]\n")
        .write("py/jobs/__main__.py", "import web\nfrom common.tags import all")
        .write("py/src/common/tags.py", "")
        .write("pykit/pyproject.toml", "[project]\nname = \"shop-kit\"\n")
        .write("www/index.html", "")
        .write(
            "web/inner/Pulumi.yaml",
            "name: inner\nruntime: yaml\nvariables:\n  x: {fn::readFile: ../../motd}\n",
        )
        .write("web/inner/notes.md", "")
        .write("motd", "")
        .branch("change");
    for (file, reached) in [
        ("lib/names.ts", "web"),
        ("lib/unused.ts", ""),
        ("web/added.json", "web"),
        ("packages/kit/index.ts", "web"),
        ("dns/index.ts", "web"),
        ("go/parts/db.go", "go/api"),
        ("go/go.mod", "go/api"),
        ("gokit/db/db.go", "go/api"),
        ("gokit/unused/unused.go", ""),
        ("py/src/common/tags.py", "py/jobs"),
        ("pykit/added.py", "py/jobs"),
        ("www/index.html", "py/jobs"),
        ("motd", "web/inner"),
        ("web/inner/sdks/toy/toy.yaml", "web/inner"),
        ("web/inner/notes.md", ""),
    ] {
        let before = std::fs::read(repo.path(file)).ok();
        repo.write(file, [before.as_deref().unwrap_or_default(), b"\n"].concat());
        assert_eq!(each(&listed(&repo, "--changed")["stacks"], "id"), reached, "{file}");
        match before {
            Some(content) => std::fs::write(repo.path(file), content).unwrap(),
            None => std::fs::remove_file(repo.path(file)).unwrap(),
        }
    }
}

const SCHEMA: &str = "\
config:
  size: {type: integer}
  region: {description: untyped and still required}
  word: {type: string, secret: true}
  ports: {type: array, items: {type: integer}, default: [80]}
  aws:region: {value: us-east-1}
";

#[test]
fn config_is_checked_without_pulumi() {
    let repo = repository(&[]);
    repo.project("a", SCHEMA)
        .write("a/Pulumi.dev.yaml", "config:\n  a:size: many\n  a:regoin: x\n  a:word: turnip-pie\n  a:ports: [1, x]\n  a:apiToken: swede-mash\n")
        .write("a/Pulumi.fine.yaml", "config:\n  size: '3'\n  a:region: x\n  a:word: {secure: abc}\n")
        .write("a/Pulumi.esc.yaml", "environment: [shared]\n")
        .write("b/Pulumi.yaml", "name: b\nruntime: yaml\nstackConfigDir: nowhere\nconfig:\n  x: {default: 1, value: 2}\n")
        .write("c/Pulumi.yaml", "name: c\nruntime: [yaml\n");
    let ran = repo.heddle("check --all").exits(1).never_says("turnip").never_says("swede");
    insta::assert_snapshot!(ran.stdout, @r"
    error: cannot find `pulumi`
      help: Install Pulumi (https://www.pulumi.com/docs/install/) on PATH, or set `binary` for this stack in heddle.toml.

    error: the config key `size` of stack a/dev is not of type integer
      at a/Pulumi.dev.yaml:2
      help: Correct the value, or its type at a/Pulumi.yaml:4.

    error: stack a/dev has the secret `word` in plain text
      at a/Pulumi.dev.yaml:4
      help: Run `pulumi config set --secret --stack dev word`, and change the secret.

    error: the config key `ports` of stack a/dev is not of type array of integer
      at a/Pulumi.dev.yaml:5
      help: Correct the value, or its type at a/Pulumi.yaml:7.

    error: stack a/dev lacks the config key `region`
      at a/Pulumi.yaml:5
      help: Is `regoin` meant to be `a:region`?

    error: the `stackConfigDir` of project b is missing
      at b/Pulumi.yaml:3
      help: Create b/nowhere, or correct the path.

    error: the config key `x` of project b has both `default` and `value`
      at b/Pulumi.yaml:5
      help: Keep one of them.

    error: invalid YAML: unclosed bracket '['
      at c/Pulumi.yaml:2
      help: Check the indentation and quoting at or just before this line.

    warning: `a:apiToken` of stack a/dev looks like a secret in plain text
      at a/Pulumi.dev.yaml:6
      help: Run `pulumi config set --secret --stack dev a:apiToken`, and change the secret.
    ");
}

#[test]
fn check_installs_each_project_without_credentials_and_outside_the_checkout() {
    let mut repo = pulumi_repository(&[]);
    repo.set("GITHUB_TOKEN", "x").set("AWS_SECRET_ACCESS_KEY", "x").set("PULUMI_ACCESS_TOKEN", "x");
    repo.write_script(
        "../bin/spy",
        "echo \"$1\" >> $HOME/commands; env >> $HOME/env; exec pulumi \"$@\"",
    )
    .write("heddle.toml", "[stack.a]\nbinary = \"spy\"\n")
    .project("a", "outputs: {x: 1}\n")
    .write("a/Pulumi.prod.yaml", "");
    let checkout = contents(&repo.path(""));
    repo.heddle("check --all").ok();
    assert_eq!(contents(&repo.path("")), checkout);
    assert_eq!(repo.read("../home/commands"), "install\nabout\n");
    let env = repo.read("../home/env");
    assert!(
        !["TOKEN", "SECRET_ACCESS", "PASSPHRASE"].iter().any(|name| env.contains(name)),
        "{env}"
    );

    repo.project("b", "packages:\n  parts: ./missing\n");
    repo.heddle("check b").exits(1).says("`pulumi install` fails for project b (stack dev)");
}
