//! Generated code, applied to moto.

use heddle_testkit::{Moto, Ran, Sandbox, tool};

use crate::support::*;

fn on_moto(engine: &str) -> (Sandbox, Moto) {
    let (mut sandbox, moto) = (Sandbox::new(&[&[engine][..], &PROVIDERS].concat()), Moto::start());
    sandbox.use_moto(&moto).write(
        "provider.tf",
        "provider \"aws\" {\n  max_retries = 1\n  s3_use_path_style = true\n}\n",
    );
    (sandbox, moto)
}

#[track_caller]
fn apply_and_plan_empty(sandbox: &Sandbox, engine: &str) {
    sandbox.run(engine, &["init", "-no-color"]).ok();
    sandbox.run(engine, &["apply", "-auto-approve", "-no-color", "-parallelism=30"]).ok();
    sandbox.run(engine, &["plan", "-detailed-exitcode", "-no-color"]).ok();
}

/// Prints what each role can do with an object, once moto enforces IAM.
const TRY_THE_BUCKET: &str = r#"
import sys, urllib.request, boto3, botocore
url, bucket = sys.argv[1:]
boto3.client("s3").put_object(Bucket=bucket, Key="there", Body=b"x")
clients = {}
for name in ["reader", "writer"]:
    arn = boto3.client("iam").get_role(RoleName=f"shop-{name}-ExecutionRole")["Role"]["Arn"]
    keys = boto3.client("sts").assume_role(RoleArn=arn, RoleSessionName="test")["Credentials"]
    clients[name] = boto3.client(
        "s3",
        aws_access_key_id=keys["AccessKeyId"],
        aws_secret_access_key=keys["SecretAccessKey"],
        aws_session_token=keys["SessionToken"],
    )
urllib.request.urlopen(urllib.request.Request(url + "/moto-api/reset-auth", b"0", {"Content-Type": "text/plain"}))
for name, client in clients.items():
    for verb in ["get", "put"]:
        try:
            getattr(client, verb + "_object")(Bucket=bucket, Key="there")
            print(name, verb, "allowed")
        except botocore.exceptions.ClientError as error:
            print(name, verb, error.response["Error"]["Code"])
"#;

#[test]
fn a_serverless_app_applies_survives_a_rename_and_its_read_only_role_cannot_write() {
    let (sandbox, moto) = on_moto("terraform");
    let graph = solve(
        "add rest_api:api api_integration:api:item lambda_function:reader lambda_function:writer
         add s3_bucket:media dynamodb_table:users sqs_queue:jobs sns_topic:news secret:key
         lambda_function:reader Code = src
         lambda_function:writer Code = src
         api_integration:api:item Route = '/items/{id}'
         api_integration:api:item -> lambda_function:reader
         dynamodb_table:users GlobalSecondaryIndexes = [{Name: by-mail, HashKey: mail}]
         lambda_function:reader -> s3_bucket:media readonly
         lambda_function:reader -> sns_topic:news
         sns_topic:news -> sqs_queue:jobs
         sqs_queue:jobs -> lambda_function:writer
         lambda_function:writer -> s3_bucket:media
         lambda_function:writer -> secret:key
         lambda_function:writer -> dynamodb_table:users",
    );
    sandbox.write("src/index.mjs", "export const handler = async () => ({statusCode: 200});\n");
    generate(&sandbox, ".", &graph);
    apply_and_plan_empty(&sandbox, "terraform");

    let renames = "replace dynamodb_table:users dynamodb_table:accounts\n replace s3_bucket:media s3_bucket:files
         replace lambda_function:reader lambda_function:viewer\n replace rest_api:api rest_api:public";
    generate(&sandbox, ".", &edit(&graph, renames));
    // The two functions gain variables under the new names.
    let plan = sandbox.run("terraform", &["plan", "-no-color"]).ok();
    plan.says("aws_dynamodb_table.users has moved to aws_dynamodb_table.accounts")
        .says("0 to add")
        .says("0 to destroy");

    let bucket =
        sandbox.run("terraform", &["output", "-json", "bucket_names"]).json()["media"].clone();
    let mut python = sandbox.command(tool("moto_server").with_file_name("python"));
    python.env("AWS_DEFAULT_REGION", "us-east-1").env_remove("HTTP_PROXY");
    let tried =
        Ran::of(python.args(["-c", TRY_THE_BUCKET, &moto.url(), bucket.as_str().unwrap()])).ok();
    assert_eq!(
        tried.stdout,
        "reader get allowed\nreader put AccessDenied\nwriter get allowed\nwriter put allowed\n"
    );
}

#[test]
fn a_service_with_a_database_applies_and_then_plans_empty() {
    let (sandbox, _moto) = on_moto("tofu");
    let graph = solve(
        "add load_balancer:edge ecs_service:web rds_instance:orders
         load_balancer:edge Type = application
         load_balancer:edge Scheme = internet-facing
         ecs_task_definition:web ContainerDefinitions[0].Image = 'nginx:1.29'
         load_balancer:edge -> ecs_service:web
         ecs_service:web -> rds_instance:orders",
    );
    generate(&sandbox, ".", &graph);
    apply_and_plan_empty(&sandbox, "tofu");
}
