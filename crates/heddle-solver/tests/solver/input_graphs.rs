//! Graphs that record no intent: written by hand, or solved by Klotho.

use heddle_testkit::constraints;
use insta::assert_snapshot;

use crate::support::*;

#[test]
fn a_graph_written_by_hand_is_completed_and_keeps_its_data_and_outputs() {
    let graph = valid(run(
        "
constraints:
  - {scope: application, operator: add, node: 'aws:sqs_queue:jobs'}
resources:
  aws:vpc:corp: {imported: true, Id: vpc-0abc}
  aws:iam_role:reader:
  aws:s3_bucket:media: {ForceDestroy: true}
edges:
  aws:s3_bucket:media <- aws:iam_role:reader: {connection_type: readonly}
outputs:
  MediaArn: {ref: 'aws:s3_bucket:media#Arn'}
",
        None,
    ));
    assert_eq!(
        graph.allowed("reader"),
        ["media: GetBucketLocation ListBucket", "media: GetObject"]
    );
    assert_eq!(graph.text("s3_bucket:media#ForceDestroy"), "true");
    assert!(graph.has("sqs_queue:jobs") && graph.outputs.contains_key("MediaArn"));
}

/// Two functions with one role, in Klotho's manner. Only `a` is told of the table.
const SHARED_ROLE: &str = "
resources:
  aws:lambda_function:a:
    ExecutionRole: aws:iam_role:a-ExecutionRole
    EnvironmentVariables:
      FILES_BUCKET_NAME: aws:s3_bucket:files#Id
      USERS_TABLE_NAME: aws:dynamodb_table:users#Name
      MINE: aws:s3_bucket:files#Arn
  aws:lambda_function:b:
    ExecutionRole: aws:iam_role:a-ExecutionRole
    EnvironmentVariables: {FILES_BUCKET_NAME: 'aws:s3_bucket:files#Id'}
  aws:iam_role:a-ExecutionRole:
    InlinePolicies:
      - Name: files-policy
        Policy: {Statement: [{Action: ['s3:Get*', 's3:List*'], Resource: ['aws:s3_bucket:files#Arn']}]}
      - Name: users-policy
        Policy: {Statement: [{Action: ['dynamodb:*'], Resource: ['aws:dynamodb_table:users#Arn']}]}
  aws:s3_bucket:files:
    ForceDestroy: true
    Tags: {GLOBAL_KLOTHO_TAG: '', RESOURCE_NAME: files}
  aws:dynamodb_table:users:
edges:
  aws:lambda_function:a -> aws:iam_role:a-ExecutionRole:
  aws:lambda_function:b -> aws:iam_role:a-ExecutionRole:
  aws:iam_role:a-ExecutionRole -> aws:s3_bucket:files:
  aws:iam_role:a-ExecutionRole -> aws:dynamodb_table:users:
";

#[test]
fn a_shared_role_is_split_and_read_only_access_is_not_widened() {
    let graph = valid(run(SHARED_ROLE, None));
    assert_eq!(
        graph.allowed("b-ExecutionRole"),
        ["files: GetBucketLocation ListBucket", "files: GetObject"]
    );
    assert_eq!(graph.allowed("a-ExecutionRole").len(), 3);
    assert_eq!(graph.text("s3_bucket:files#ForceDestroy"), "false");
}

#[test]
fn a_connection_from_klothos_graph_can_be_removed_whole() {
    let graph = valid(run(SHARED_ROLE, Some(&constraints("lambda_function:a -x s3_bucket:files"))));
    assert!(graph.allowed("a-ExecutionRole").iter().all(|line| line.starts_with("users:")));
    assert_eq!(
        graph.text("lambda_function:a#EnvironmentVariables"),
        r#"{"MINE":"aws:s3_bucket:files#Arn","USERS_TABLE_NAME":"aws:dynamodb_table:users#Name"}"#
    );
}

#[test]
fn a_chain_keeps_its_hops_until_its_connection_goes() {
    let text = "
resources:
  aws:rest_api:api:
  aws:api_integration:api:all: {Type: HTTP_PROXY, Target: 'aws:load_balancer:lb', VpcLink: 'aws:vpc_link:link'}
  aws:vpc_link:link: {Target: 'aws:load_balancer:lb'}
  aws:load_balancer:lb:
  aws:load_balancer_listener:lb:tcp: {Port: 8000, DefaultActions: [{TargetGroup: 'aws:target_group:tg'}]}
  aws:target_group:tg:
  aws:ecs_service:web:
edges:
  aws:api_integration:api:all -> aws:vpc_link:link:
  aws:vpc_link:link -> aws:load_balancer:lb:
  aws:load_balancer:lb -> aws:load_balancer_listener:lb:tcp:
  aws:load_balancer_listener:lb:tcp -> aws:target_group:tg:
  aws:target_group:tg -> aws:ecs_service:web:
";
    let graph = valid(run(text, None));
    assert_eq!(graph.names("load_balancer"), ["lb"]);
    assert!(graph.text("api_integration:all#Uri").contains(":8000/"));
    assert_eq!(graph.ingress(), ["web <- lb: 80"]);
    let graph = edit(&graph, "api_integration:api:all -x ecs_service:web");
    assert_eq!([graph.names("load_balancer"), graph.names("target_group")], [[""; 0]; 2]);
}

#[test]
fn glue_that_no_rule_would_make_again_is_kept() {
    let text = "
resources:
  aws:sns_topic:news:
  aws:sns_topic_subscription:mail: {Protocol: email, Endpoint: team@example.com}
  aws:lambda_function:f: {ExecutionRole: 'aws:iam_role:r'}
  aws:iam_role:r:
  aws:iam_role_policy_attachment:extra:
  aws:iam_policy:p: {Policy: {Statement: [{Action: [ses:SendEmail], Resource: ['*']}]}}
  aws:log_group:audit:
  aws:ecr_repo:tools:
edges:
  aws:sns_topic:news -> aws:sns_topic_subscription:mail:
  aws:iam_role:r -> aws:iam_role_policy_attachment:extra:
  aws:iam_role_policy_attachment:extra -> aws:iam_policy:p:
  aws:lambda_function:f -> aws:iam_role:r:
  aws:iam_role:r -> aws:log_group:audit:
  aws:lambda_function:f -> aws:ecr_repo:tools:
";
    let graph = valid(run(text, None));
    assert_eq!(graph.text("sns_topic_subscription:mail#Topic"), "aws:sns_topic:news#Arn");
    assert_eq!(graph.text("iam_role_policy_attachment:extra#Role"), "aws:iam_role:r");
    assert!(graph.has("log_group:audit") && graph.has("ecr_repo:tools"));
}

#[test]
fn an_edge_between_two_imported_resources_is_only_recorded() {
    let graph = solve(
        "import lambda_function:f s3_bucket:b
         lambda_function:f FunctionName = f
         s3_bucket:b Id = b
         lambda_function:f -> s3_bucket:b",
    );
    assert_eq!((graph.resources.len(), graph.edges.len()), (2, 1));
}

#[test]
fn mistakes_in_a_graph_are_errors_at_their_lines() {
    assert_snapshot!(outcome(run("resources:\n  aws:sqs_queue:a:\n    FifoQeue: true\n  aws:queue:b:\n", None)), @r#"
    exit 1
    error: unknown property of aws:sqs_queue: `FifoQeue`
      at graph.yaml:3
      help: Did you mean `FifoQueue`?
    error: unknown type: `aws:queue`
      at graph.yaml:4
      help: Did you mean `sqs_queue`?
    "#);
    let edges = "resources:\n  aws:sqs_queue:a:\n  aws:secret:b:\nedges:\n  aws:sqs_queue:a -> aws:secret:b:\n";
    assert!(
        outcome(run(edges, None)).contains("cannot connect to `aws:secret:b`\n  at graph.yaml:5")
    );
}
