use heddle_solver::write;
use heddle_testkit::constraints;
use insta::assert_snapshot;

use crate::support::*;

#[test]
fn unknown_scopes_operators_and_keys_are_all_reported() {
    assert_snapshot!(problems(
        "{scope: aplication, operator: add, node: 'aws:vpc:a'}
         {scope: application, operator: must_exists, node: 'aws:vpc:a'}
         {scope: edge, operator: equals, target: {source: 'aws:vpc:a', target: 'aws:vpc:b'}}
         {scope: resource, operator: equals, target: 'aws:vpc:a', proprety: CidrBlock, value: x}
         {scope: application, operator: add, node: 'aws:vpc:my vpc'}"
    ), @r#"
    exit 1
    error: unknown scope: `aplication`
      at app.yaml:2
      help: Did you mean `application`?
    error: unknown operator: `must_exists`
      at app.yaml:3
      help: Did you mean `must_exist`?
    error: unknown operator: `equals`
      at app.yaml:4
      help: Use one of: add, must_exist, remove, must_not_exist, must_contain, must_not_contain.
    error: unknown key in a resource constraint: `proprety`
      at app.yaml:5
      help: Did you mean `property`?
    error: cannot read `aws:vpc:my vpc`
      at app.yaml:6
      help: A name may hold only letters, digits and `_ . / - [ ]`.
    "#);
}

#[test]
fn an_unknown_type_gets_a_suggestion() {
    assert_snapshot!(problems("add lambda_fuction:a\n add bucket:b"), @r#"
    exit 1
    error: unknown type: `aws:lambda_fuction`
      at app.yaml:2
      help: Did you mean `lambda_function`?
    error: unknown type: `aws:bucket`
      at app.yaml:3
      help: Did you mean `s3_bucket`?
    "#);
}

#[test]
fn an_unknown_or_mistyped_property_is_an_error_at_its_line() {
    assert_snapshot!(problems(
        "add lambda_function:f
         lambda_function:f Timeot = 5
         lambda_function:f LogConfig = {Fromat: JSON}
         lambda_function:f MemorySize = large
         lambda_function:f Arn = x"
    ), @r#"
    exit 1
    error: unknown property of aws:lambda_function: `Timeot`
      at app.yaml:3
      help: Did you mean `Timeout`?
    error: unknown property of LogConfig: `Fromat`
      at app.yaml:4
      help: Did you mean `Format`?
    error: `MemorySize` must be a whole number
      at app.yaml:5
    error: `Arn` of aws:lambda_function cannot be set
      at app.yaml:6
      It is known only once the resource is deployed.
      help: For a resource that already exists, use `operator: import`.
    "#);
}

#[test]
fn an_unknown_target_gets_a_suggestion() {
    assert_snapshot!(problems("add lambda_function:thumbs s3_bucket:media\n lambda_function:thumb -> s3_bucket:media"), @r#"
    exit 1
    error: unknown resource: `aws:lambda_function:thumb`
      at app.yaml:3
      help: Did you mean `aws:lambda_function:thumbs`?
    "#);
    assert_snapshot!(problems("add lambda_function:thumbs\n iam_role:thumbs-ExecutionRol PermissionsBoundary = x"), @r#"
    exit 1
    error: unknown resource: `aws:iam_role:thumbs-ExecutionRol`
      at app.yaml:3
      help: Did you mean `aws:iam_role:thumbs-ExecutionRole`?
    "#);
    assert_snapshot!(problems("add rest_api:api api_integration:apj:all"), @r#"
    exit 1
    error: unknown resource: `aws:rest_api:apj`
      at app.yaml:2
      It is the namespace of `aws:api_integration:apj:all`.
      help: Did you mean `aws:rest_api:api`?
    "#);
}

#[test]
fn a_conflict_names_both_constraints() {
    assert_snapshot!(problems(
        "add lambda_function:f s3_bucket:b sqs_queue:q
         lambda_function:f Timeout = 5
         lambda_function:f Timeout = 6
         lambda_function:f -> s3_bucket:b
         lambda_function:f -> s3_bucket:b readonly
         lambda_function:f -/> sqs_queue:q
         lambda_function:f -> sqs_queue:q"
    ), @r#"
    exit 1
    error: `Timeout` of `aws:lambda_function:f` is given two values
      at app.yaml:4
      app.yaml:3: aws:lambda_function:f has Timeout set to 5
      app.yaml:4: aws:lambda_function:f has Timeout set to 6
      help: Remove or change one of the two.
    error: `aws:lambda_function:f` is given two kinds of access to `aws:s3_bucket:b`
      at app.yaml:6
      app.yaml:5: aws:lambda_function:f connects to aws:s3_bucket:b
      app.yaml:6: aws:lambda_function:f connects to aws:s3_bucket:b (readonly)
      help: Remove or change one of the two.
    error: `aws:lambda_function:f` must both connect to `aws:sqs_queue:q` and not
      at app.yaml:8
      app.yaml:7: aws:lambda_function:f must not connect to aws:sqs_queue:q
      app.yaml:8: aws:lambda_function:f connects to aws:sqs_queue:q
      help: Remove or change one of the two.
    "#);
}

#[test]
fn a_conflict_between_rules_names_both_constraints_too() {
    assert_snapshot!(problems(
        "add rest_api:api api_integration:api:a
         add api_integration:api:b
         add load_balancer:edge ecs_service:x ecs_service:y
         load_balancer:edge -> ecs_service:x
         load_balancer:edge -> ecs_service:y"
    ), @r#"
    exit 1
    error: two routes of `aws:rest_api:api` answer `ANY /{proxy+}`
      at app.yaml:3
      app.yaml:2: aws:api_integration:api:a is asked for
      app.yaml:3: aws:api_integration:api:b is asked for
      help: Remove or change one of the two.
    error: `aws:load_balancer_listener:edge:edge-listener` can forward to one target only; for more, add an aws:load_balancer_listener_rule for each
      at app.yaml:6
      app.yaml:5: aws:load_balancer:edge connects to aws:ecs_service:x
      app.yaml:6: aws:load_balancer:edge connects to aws:ecs_service:y
      help: Remove or change one of the two.
    "#);
}

#[test]
fn an_impossible_connection_says_what_would_work() {
    let short = "add rds_instance:db lambda_function:f\n rds_instance:db -> lambda_function:f";
    let problems = run("", Some(&constraints(short))).unwrap_err();
    assert!(problems[0].diagnostic.help.contains("swap `source` and `target`"));
    let errors: serde_json::Value = serde_json::from_str(&write::errors(&problems)).unwrap();
    assert_eq!(errors[0]["error_code"], "edge_unsupported");
    assert_eq!(errors[0]["satisfaction_edge"]["Source"], "aws:rds_instance:db");

    let through = crate::support::problems(
        "add rest_api:api rds_instance:db\n rest_api:api -> rds_instance:db",
    );
    assert!(through.contains("Put a workload between them"), "{through}");
}

#[test]
fn an_access_level_that_cannot_be_had_is_refused() {
    assert_snapshot!(problems(
        "add lambda_function:f s3_bucket:b sqs_queue:q
         lambda_function:f -> s3_bucket:b read_only
         sqs_queue:q -> lambda_function:f readonly"
    ), @r#"
    exit 1
    error: unknown connection_type for aws:s3_bucket: `read_only`
      at app.yaml:3
      help: Did you mean `readonly`?
    error: `aws:sqs_queue:q` to `aws:lambda_function:f` cannot be `readonly`
      at app.yaml:4
      help: This connection has one kind only. Leave out `connection_type`.
    "#);
}

#[test]
fn invalid_values_leave_a_graph_and_klothos_error_objects() {
    let short = "add lambda_function:f
         lambda_function:f Timeout = 901
         lambda_function:f EnvironmentVariables = {A: 'aws:s3_bucket:none#Arn', B: 'aws:lambda_function:f#Anr'}
         import vpc:corp";
    assert_snapshot!(problems(short), @r#"
    exit 2
    error: `Timeout` of `aws:lambda_function:f` must be at most 900
      at app.yaml:3
    error: `EnvironmentVariables.A` of `aws:lambda_function:f` names an unknown resource: `aws:s3_bucket:none`
      at app.yaml:4
      help: Add it with `scope: application` and `operator: add`.
    error: `EnvironmentVariables.B` of `aws:lambda_function:f` names an unknown attribute of `aws:lambda_function:f`: `Anr`
      at app.yaml:4
      help: Did you mean `Arn`?
    error: the imported `aws:vpc:corp` needs its `Id`
      at app.yaml:5
      help: It says which existing resource is meant.
    "#);
    let graph = run("", Some(&constraints(short))).unwrap();
    let errors: serde_json::Value = serde_json::from_str(&write::errors(&graph.problems)).unwrap();
    assert_snapshot!(format!("{:#}", errors[0]), @r#"
    {
      "error_code": "config_invalid",
      "resource": "aws:lambda_function:f",
      "property": "Timeout",
      "value": 901,
      "validation_error": "`Timeout` of `aws:lambda_function:f` must be at most 900",
      "error": {
        "chain": [
          "`Timeout` of `aws:lambda_function:f` must be at most 900"
        ]
      },
      "file": "app.yaml",
      "line": 3
    }
    "#);
}

#[test]
fn an_imported_resource_is_never_changed() {
    assert_snapshot!(problems(
        "add sns_topic:news
         import sqs_queue:theirs
         sqs_queue:theirs Id = 'https://sqs.us-east-1.amazonaws.com/123456789012/theirs'
         sns_topic:news -> sqs_queue:theirs"
    ), @r#"
    exit 1
    error: the imported `aws:sqs_queue:theirs` cannot be changed
      at app.yaml:5
      Its `Policy` would be, as aws:sns_topic:news connects to aws:sqs_queue:theirs.
      help: Let heddle make it, or wire the two up where it is managed.
    "#);
}

#[test]
fn files_of_the_wrong_shape_name_the_cause() {
    let shapes = [
        "- scope: edge",
        "constrains: []",
        "constraints: {a: b}",
        "a: [",
        "heddle: {version: 9}",
        "edges: {a: }",
    ];
    assert_snapshot!(shapes.map(|text| outcome(run(text, None))).join("\n"), @r#"
    exit 1
    error: the file is a bare list
      at graph.yaml:1
      help: Put `constraints:` above it.
    exit 1
    error: unknown key in a graph or constraints file: `constrains`
      at graph.yaml:1
      help: Did you mean `constraints`?
    exit 1
    error: expected a list
      at graph.yaml:1
    exit 1
    error: invalid YAML: unclosed bracket '['
      at graph.yaml:1
      help: Check the indentation and quoting at or just before this line.
    exit 1
    error: another version of heddle solved this graph
      at graph.yaml:1
      help: Use a newer heddle.
    exit 1
    error: cannot read the edge `a`
      at graph.yaml:1
      help: Write `SOURCE -> TARGET`.
    "#);
}

#[test]
fn what_others_have_set_up_is_never_overwritten() {
    let notified = problems(
        "import s3_bucket:b\n s3_bucket:b Id = theirs\n add lambda_function:f\n s3_bucket:b -> lambda_function:f",
    );
    assert!(notified.starts_with("exit 1") && notified.contains("would replace all"), "{notified}");
    let shared =
        problems("add rds_instance:db secret:db-credentials secret_version:db-credentials:v");
    assert!(shared.starts_with("exit 1") && shared.contains("given two values"), "{shared}");
}

#[test]
fn names_that_would_become_one_are_refused() {
    let roles = problems("add lambda_function:Api lambda_function:api");
    assert!(roles.starts_with("exit 1") && roles.contains("only in letter case"), "{roles}");
    let secrets = problems(
        "add secret_version:api-key secret_version:api_key
         secret_version:api-key Content = first
         secret_version:api_key Content = second",
    );
    assert!(secrets.starts_with("exit 1") && secrets.contains("share the variable"), "{secrets}");
}
