use heddle_solver::write;
use insta::assert_snapshot;

use crate::support::*;

const APP: &str = "
    add lambda_function:api
    add rds_instance:orders
    add s3_bucket:files
    lambda_function:api -> rds_instance:orders
    lambda_function:api -> s3_bucket:files readonly
    lambda_function:api Timeout = 20";

fn explain(subject: &str) -> String {
    solve(APP).explain(subject).unwrap_or_else(|error| error.to_string())
}

#[test]
fn a_resource_leads_back_to_the_users_line() {
    assert_snapshot!(explain("aws:nat_gateway:vpc-0-nat-0"), @r#"
    aws:nat_gateway:public-0:vpc-0-nat-0
      because aws:subnet:vpc-0:private-0 is private, and goes out through a NAT gateway in its zone
      because aws:subnet:vpc-0:private-0 reaches the internet
      because aws:rds_subnet_group:orders-subnets lives in private subnets
      because aws:rds_instance:orders lives in private subnets
      because aws:rds_instance:orders is asked for
      at app.yaml:3
    "#);
    assert_snapshot!(explain("vpc-0"), @r#"
    aws:vpc:vpc-0
      because aws:rds_instance:orders lives in a VPC
      because aws:rds_instance:orders is asked for
      at app.yaml:3
    It is also needed by:
      app.yaml:5: aws:lambda_function:api connects to aws:rds_instance:orders
    "#);
}

#[test]
fn a_value_is_the_users_a_rules_or_a_default() {
    let subjects = [
        "api#Timeout",
        "api#MemorySize",
        "api#EnvironmentVariables.FILES_BUCKET_NAME",
        "private-0#CidrBlock",
        "api#Arn",
    ];
    assert_snapshot!(subjects.map(explain).concat(), @r#"
    aws:lambda_function:api#Timeout is 20
      because aws:lambda_function:api has Timeout set to 20
      at app.yaml:7
    aws:lambda_function:api#MemorySize is 512
      because that is the default for aws:lambda_function
      because aws:lambda_function:api is asked for
      at app.yaml:2
    aws:lambda_function:api#EnvironmentVariables.FILES_BUCKET_NAME is aws:s3_bucket:files#Id
      because aws:lambda_function:api connects to aws:s3_bucket:files (readonly)
      at app.yaml:6
    aws:subnet:vpc-0:private-0#CidrBlock is 10.0.128.0/20
      because aws:subnet:vpc-0:private-0 has its range carved from the 10.0.0.0/16 of aws:vpc:vpc-0
      because aws:rds_subnet_group:orders-subnets lives in private subnets
      because aws:rds_instance:orders lives in private subnets
      because aws:rds_instance:orders is asked for
      at app.yaml:3
    aws:lambda_function:api#Arn is known once the resource is deployed
    "#);
}

#[test]
fn each_item_of_a_list_has_its_own_reason() {
    assert_snapshot!(explain("api-ExecutionRole#InlinePolicies"), @r#"
    aws:iam_role:api-ExecutionRole#InlinePolicies
      InlinePolicies: orders-rds_instance
        because aws:lambda_function:api connects to aws:rds_instance:orders
        at app.yaml:5
      InlinePolicies: orders-credentials-value
        because aws:lambda_function:api connects to aws:rds_instance:orders
        at app.yaml:5
      InlinePolicies: files-s3_bucket
        because aws:lambda_function:api connects to aws:s3_bucket:files (readonly)
        at app.yaml:6
      InlinePolicies: runtime
        because aws:lambda_function:api needs this to run
        because aws:lambda_function:api is asked for
        at app.yaml:2
    "#);
    assert_snapshot!(explain("api-ExecutionRole#InlinePolicies[2].Policy.Statement[1].Action"), @r#"
    aws:iam_role:api-ExecutionRole#InlinePolicies[2].Policy.Statement[1].Action
      because aws:lambda_function:api connects to aws:s3_bucket:files (readonly)
      at app.yaml:6
    "#);
}

#[test]
fn an_unknown_subject_gets_a_suggestion() {
    assert_snapshot!(["oders", "api#Timout"].map(explain).join("\n"), @r#"
    error: unknown resource: `oders`
      help: Did you mean `orders`?
    error: unknown property of aws:lambda_function: `Timout`
      help: Did you mean `Timeout`?
    "#);
}

#[test]
fn the_architecture_view_has_containers_and_no_glue() {
    let graph = solve(
        "add rest_api:api api_integration:api:all ecs_service:web sqs_queue:jobs lambda_function:worker
         api_integration:api:all -> ecs_service:web
         ecs_service:web -> sqs_queue:jobs
         sqs_queue:jobs -> lambda_function:worker",
    );
    let [_, (_, dataflow), ..] = write::files(&graph);
    let without_children: Vec<_> = dataflow
        .lines()
        .filter(|line| !line.contains("- aws:") && !line.ends_with("children:"))
        .collect();
    assert_snapshot!(without_children.join("\n"), @r#"
    provider: aws
    resources:
        aws:api_integration:api/all:
            parent: rest_api/api
            tag: big
        ecs_service/web:
            parent: vpc/vpc-0
            tag: big
        lambda_function/worker:
            tag: big
        load_balancer/web-nlb:
            parent: vpc/vpc-0
            tag: parent
        rest_api/api:
            tag: parent
        sqs_queue/jobs:
            tag: big
        vpc/vpc-0:
            tag: parent
        aws:api_integration:api/all -> load_balancer/web-nlb:
            path:
        ecs_service/web -> sqs_queue/jobs:
            path:
        load_balancer/web-nlb -> ecs_service/web:
            path:
        sqs_queue/jobs -> lambda_function/worker:
    "#);
}
