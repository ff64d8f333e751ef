//! Apps on moto. No function is invoked and no image is really built.

use std::os::unix::fs::PermissionsExt;

use heddle_testkit::{Moto, Sandbox};

use crate::support::*;

const STATES: &str = "../home/.local/share/heddle/apps";

fn on_moto(tools: &[&str], constructs: &str) -> (Sandbox, Moto) {
    let (mut repo, moto) = (app(tools, constructs), Moto::start());
    repo.use_moto(&moto);
    (repo, moto)
}

#[test]
fn a_new_app_goes_up_changes_a_permission_lives_beside_another_environment_and_comes_down() {
    let (mut repo, moto) = on_moto(&["tofu", "provider-aws"], "");
    std::fs::remove_file(repo.path("infra.py")).unwrap();
    repo.heddle("init --app notes --project acme").ok();
    let table =
        "notes = aws.DynamoDB('notes', attributes=[{'Name': 'id', 'Type': 'S'}], hash_key='id')";
    repo.write(
        "infra.py",
        repo.read("infra.py").replace("# ", "") + table + "\nhello.bind(notes)\n",
    )
    .write("hello/main.py", "def handle(event, context): pass\n")
    .write(
        "../home/.k2/projects/acme/notes/default/state.yaml",
        "constructs: {files: {status: create_complete}}\n",
    );
    let before = contents(&repo.path(""));
    repo.heddle("up infra.py --yes")
        .ok()
        .says("warning: Klotho has deployed this app")
        .says("hello (Function)  # infra.py:7")
        .says("anyone gains on api: ANY /, ANY /{proxy+}")
        .says("hello gains on notes: dynamodb:")
        .says("api_endpoint                      = \"https://");
    assert!(contents(&repo.path("")) == before, "the checkout is the user's");
    let mode =
        repo.path(&format!("{STATES}/acme/notes/default")).metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o700);
    repo.heddle("up infra.py --yes").ok().says("Plan: no changes").never_says("Klotho");

    repo.edit("infra.py", "bind(files)", "bind(files.use_read_only())");
    repo.heddle("plan infra.py --out plan.json")
        .ok()
        .says("Permissions\n    - hello loses on files: s3:AbortMultipartUpload, s3:DeleteObject,")
        .says("s3:PutObject\n\n  hello (Function)  # infra.py:7\n    ~ update aws_iam_role_policy.")
        .says("Plan: 1 to update\n");
    repo.set("CI", "true").heddle("apply plan.json").exits(1).says("would not outlive this CI job");
    repo.env.remove("CI");

    repo.heddle("up infra.py --yes -e prod").ok().says("It is acme/notes/prod");
    let buckets = || moto.request("GET", "/", "");
    assert!(buckets().contains("notes-default-") && buckets().contains("notes-prod-"));

    repo.write("infra.py", "no longer Python");
    repo.heddle("down infra.py acme notes default --yes")
        .ok()
        .says("warning: notes holds data: this deletes the table and all its items")
        .says("warning: files holds data");
    assert!(!buckets().contains("notes-default-") && buckets().contains("notes-prod-"));
    let state = repo.read(&format!("{STATES}/acme/notes/default/terraform.tfstate"));
    assert!(state.contains("\"resources\":[]"), "{state}");
}

#[test]
fn an_app_on_s3_builds_its_image_at_apply_and_passes_outputs_both_ways() {
    let constructs = "aws.Secret('key', value='staple-in-the-attic')\n\
                      aws.Network('net', cidr_block='10.8.0.0/16')\n\
                      f = aws.Function('f', dockerfile='web/Dockerfile', docker_context='web',\n    \
                      environment_variables={'FROM': f\"<{heddle.stack_input('made')['id']}>\"})";
    let (mut repo, moto) = on_moto(&["terraform", "provider-aws"], "");
    moto.request("PUT", "/states", "");
    repo.set("CI", "true")
        .write("infra.py", "")
        .write("app/infra.py", format!("{APP}{constructs}\n"))
        .write("app/web/Dockerfile", "FROM scratch\n")
        .write("app/web/.env", "A=1\n")
        .write("first/main.tf", "resource \"terraform_data\" \"x\" {}\noutput \"made\" { value = { id = terraform_data.x.id } }\n")
        .write("last/main.tf", "variable \"arn\" {}\noutput \"arn\" { value = var.arn }\n")
        .write(
            "heddle.toml",
            "[stack.app]\ninputs.made = { from = \"first\", output = \"made\" }\n\
             backend = { type = \"s3\", bucket = \"states\", region = \"us-east-1\", use_path_style = \"true\" }\n\
             [stack.last]\ninputs.arn = { from = \"app\", output = \"f_function_arn\" }\n",
        )
        .write_script(
            "../bin/docker",
            "echo \"$@\" >> $HOME/docker\ncase $1 in\n login) cat > /dev/null;;\n manifest) exit 1;;\n \
             build) for last; do :; done; ls -A \"$last\" >> $HOME/docker;;\nesac",
        );
    let set = repo.plan("--all");
    assert_eq!(statuses(&set), "first changed, app changed, last changed");
    assert!(!repo.path("../home/docker").exists(), "a preview ran docker");
    assert!(!repo.read(PLAN).contains("staple-in") && !repo.read(PLAN).contains("heddle_record"));
    assert!(
        stack(&set, "app")["notes"].to_string().contains("looking like a secret: app/web/.env")
    );
    repo.apply().ok().never_says("staple-in");

    let calls = repo.read("../home/docker");
    let verbs = Vec::from_iter(calls.lines().filter_map(|line| line.split(' ').next()));
    assert_eq!(verbs, ["login", "manifest", "build", "Dockerfile", "push"], "{calls}");
    assert!(text(&repo.output("last", "arn")).contains(":function:shop-default-"));
    let state = moto.request("GET", "/states?list-type=2", "");
    assert!(state.contains("heddle/default/shop/default.tfstate") && !repo.path(STATES).exists());

    // The range is no longer given, but the solver's earlier choice is kept with the state.
    repo.edit("app/infra.py", ", cidr_block='10.8.0.0/16'", "")
        .edit(
            "app/infra.py",
            "'key',",
            "'renamed', opts=heddle.ConstructOptions(formerly=['key']),",
        )
        .write("app/web/Dockerfile", "FROM busybox\n");
    let set = repo.plan("app --only");
    assert_eq!(
        actions(&set, "app"),
        "update aws_lambda_function.f, move aws_secretsmanager_secret.renamed, \
         move aws_secretsmanager_secret_version.key_renamed-value, \
         replace terraform_data.f-function-image, delete output.key_secret_arn, \
         create output.renamed_secret_arn"
    );
    moto.request("PUT", "/states/heddle/default/shop/default.tfstate.tflock", "{}");
    repo.apply().exits(1).says("state lock");
}

/// Each test has a moto of its own, which gives every database the same id.
fn fastapi_with_postgres(repo: &Sandbox, network: &str) {
    let constructs = "db = aws.Postgres('db', network=net)\n\
                      aws.FastAPI('web', image='nginx:1.29', network=net, bindings=[db],\n    \
                      environment_variables={'PORT': db.port})\napp.export('password', db.password)\n";
    repo.write("infra.py", "").write("app/infra.py", format!("{APP}{network}\n{constructs}"));
    let ran = repo.heddle("up --all --yes").ok();
    ran.never_says(text(&repo.output("app", "password")))
        .says("web gains on db: port 5432")
        .says("anyone gains on web: port 80")
        .says("\"http://shop-default-");
    let state = repo.read(&format!("{STATES}/default/shop/default/terraform.tfstate"));
    assert!(state.contains("DB_RDS_PASSWORD"));
    repo.heddle("plan app").ok().says("Plan: no changes");
}

#[test]
#[ignore = "takes minutes, as moto is slow to make databases and load balancers"]
fn fastapi_with_postgres_goes_up_from_a_ready_image() {
    let (repo, _moto) = on_moto(&["tofu", "provider-aws", "provider-random"], "");
    fastapi_with_postgres(&repo, "net = None");
}

#[test]
#[ignore = "takes minutes, as moto is slow to make databases and load balancers"]
fn fastapi_with_postgres_goes_up_in_another_stacks_vpc() {
    let (repo, _moto) = on_moto(&["tofu", "provider-aws", "provider-random"], "");
    repo.write("heddle.toml", "[stack.app]\ninputs.vpc = { from = \"net\", output = \"vpc\" }\n")
        .write(
            "net/main.tf",
            r#"resource "aws_vpc" "main" { cidr_block = "10.1.0.0/16" }
resource "aws_subnet" "all" {
  count             = 4
  vpc_id            = aws_vpc.main.id
  cidr_block        = "10.1.${count.index}.0/24"
  availability_zone = "us-east-1${["a", "b"][count.index % 2]}"
}
output "vpc" { value = { id = aws_vpc.main.id, subnets = aws_subnet.all[*].id } }
"#,
        );
    let network = "vpc = heddle.stack_input('vpc')\nids = vpc['subnets']\n\
                   net = aws.Network('net', vpc_id=vpc['id'], private_subnet_ids=ids,\n    \
                   public_subnet_ids=[ids[2], ids[3]])";
    fastapi_with_postgres(&repo, network);
}
