//! Resource, output and construct constraints.

use heddle_solver::{Value, write};
use heddle_testkit::constraints;

use crate::support::*;

#[test]
fn equals_add_and_remove_work_on_scalars_lists_and_maps() {
    let graph = solve(
        "add rest_api:api lambda_function:f s3_bucket:b
         lambda_function:f -> s3_bucket:b
         rest_api:api BinaryMediaTypes += application/pdf
         rest_api:api BinaryMediaTypes = [application/octet-stream, image/*]
         rest_api:api BinaryMediaTypes -= [image/*]
         lambda_function:f EnvironmentVariables += {C: 3}
         lambda_function:f EnvironmentVariables = {A: 1, B: 2}
         lambda_function:f EnvironmentVariables -= {A: 1, B: other}
         lambda_function:f EnvironmentVariables.D = 4
         lambda_function:f Timeout += 9",
    );
    assert_eq!(
        graph.text("rest_api:api#BinaryMediaTypes"),
        r#"["application/octet-stream","application/pdf"]"#
    );
    assert_eq!(
        graph.text("lambda_function:f#EnvironmentVariables"),
        r#"{"B":"2","B_BUCKET_NAME":"aws:s3_bucket:b#Id","C":"3","D":"4"}"#
    );
    assert_eq!(graph.text("lambda_function:f#Timeout"), "9");
    assert_eq!(
        edit(&graph, "lambda_function:f Timeout -= null").text("lambda_function:f#Timeout"),
        "180"
    );
}

#[test]
fn what_the_solver_makes_can_be_set_too() {
    let graph = solve(
        "add ecs_service:web cloudfront_distribution:cdn s3_bucket:site
         cloudfront_distribution:cdn -> s3_bucket:site
         ecs_task_definition:web ContainerDefinitions[0].Image = 'nginx:1.29'
         log_group:web-log-group RetentionInDays = 7
         cloudfront_distribution:cdn Origins[0].OriginPath = /v2",
    );
    assert_eq!(graph.names("ecr_image"), [""; 0]);
    assert_eq!(graph.text("log_group:web-log-group#RetentionInDays"), "7");
    assert_eq!(graph.text("cloudfront_distribution:cdn#Origins[0].OriginPath"), "/v2");
    assert!(
        problems("add ecs_service:web\n ecs_task_definition:web ContainerDefinitions[3].Cpu = 1")
            .contains("has no `ContainerDefinitions[3].Cpu`")
    );
}

#[test]
fn an_added_container_leaves_the_first_its_image_and_its_variables() {
    let graph = solve(
        "add ecs_service:web secret:key
         ecs_service:web -> secret:key
         ecs_task_definition:web ContainerDefinitions += {Name: side, Image: envoy, Environment: [{Name: KEY_ID, Value: x}]}",
    );
    let container =
        |path: &str| graph.text(&format!("ecs_task_definition:web#ContainerDefinitions{path}"));
    assert_eq!(container("[0].Image"), "aws:ecr_image:web-web#ImageName");
    assert_eq!(container("[0].Environment[0].Value"), "aws:secret:key#Id");
    assert_eq!([container("[1].Image"), container("[1].PortMappings")], ["envoy", "null"]);
}

#[test]
fn a_part_that_is_asked_for_alone_gets_its_whole() {
    let graph = solve("add api_stage:live efs_access_point:data");
    assert_eq!(graph.names("api_stage"), ["live"]);
    assert!(graph.has("rest_api:rest_api-0") && graph.has("efs_file_system:efs_file_system-0"));
}

#[test]
fn the_users_tags_stay_beside_the_global_tag() {
    let mut intent = heddle_solver::Intent::new(heddle_solver::Catalog::builtin());
    let text = constraints("add sqs_queue:q\n sqs_queue:q Tags = {team: search}");
    intent.apply(&heddle_solver::Source::parse(&text, "app.yaml").unwrap().constraints).unwrap();
    intent.tag = Some("beta".into());
    assert_eq!(
        valid(intent.solve()).text("sqs_queue:q#Tags"),
        r#"{"GLOBAL_KLOTHO_TAG":"beta","RESOURCE_NAME":"q","team":"search"}"#
    );
}

#[test]
fn text_stays_as_it_was_written() {
    let graph = solve(
        r#"add rds_instance:db lambda_function:f
           rds_instance:db EngineVersion = 16.10
           lambda_function:f EnvironmentVariables = {A: "{{ x }}", B: "a:b#c", C: {$text: "aws:vpc:v#Id"}, D: 007, E: "on", F: "a\n\u0085é", G: ""}"#,
    );
    assert_eq!(graph.text("rds_instance:db#EngineVersion"), "16.10");
    let values = graph
        .value("lambda_function:f#EnvironmentVariables")
        .entries()
        .map(|(_, value)| value.as_text().unwrap());
    assert_eq!(
        values.collect::<Vec<_>>(),
        ["{{ x }}", "a:b#c", "aws:vpc:v#Id", "007", "on", "a\n\u{85}é", ""]
    );
}

#[test]
fn a_secret_that_is_written_down_reaches_no_file_or_message() {
    let graph = solve(
        "add rds_instance:db secret_version:key
         rds_instance:db Password = hunter2-x
         secret_version:key Content = {$concat: [hunter2-, y]}",
    );
    assert_eq!(*graph.value("rds_instance:db#Password"), Value::secret_input("db_password"));
    let everything =
        write::files(&graph).map(|(_, text)| text).concat() + &printed(&graph.problems);
    assert!(!(everything + &graph.explain("db#Password").unwrap()).contains("hunter2"));
}

#[test]
fn names_are_tidied_as_klotho_does() {
    let graph = solve(
        "add rds_instance:my_db s3_bucket:MyFiles lambda_function:f\n lambda_function:f -> rds_instance:my_db",
    );
    assert!(graph.has("rds_instance:my-db") && graph.has("s3_bucket:myfiles"));
    assert!(!graph.value("lambda_function:f#EnvironmentVariables.MY_DB_RDS_ENDPOINT").is_null());
}

#[test]
fn outputs_survive_a_round_trip_and_follow_their_resource() {
    let graph = solve(
        "add s3_bucket:media
         {scope: output, name: MediaArn, ref: 'aws:s3_bucket:media#Arn'}
         {scope: output, operator: must_exist, name: Stage, value: beta}",
    );
    let graph = edit(&graph, "replace s3_bucket:media s3_bucket:files");
    assert_eq!(graph.outputs["MediaArn"].to_string(), "aws:s3_bucket:files#Arn");
    assert_eq!(edit(&graph, "remove s3_bucket:files").outputs.len(), 1);
    assert!(
        problems("add s3_bucket:media\n {scope: output, name: A, ref: 'aws:s3_bucket:media#Anr'}")
            .starts_with("exit 1")
    );
}

#[test]
fn a_construct_constraint_picks_the_type_of_an_abstract_resource() {
    let graph = solve(
        "add s3_bucket:files
         {scope: application, operator: add, node: 'klotho:execution_unit:api'}
         {scope: construct, operator: equals, target: 'klotho:execution_unit:api', type: lambda_function, attributes: {Timeout: 7}}
         {scope: edge, operator: add, target: {source: 'klotho:execution_unit:api', target: 'aws:s3_bucket:files'}}",
    );
    assert_eq!(graph.text("lambda_function:api#Timeout"), "7");
    assert_eq!(graph.allowed("api-ExecutionRole").len(), 2);
}

#[test]
fn what_the_solver_decides_by_cannot_be_a_variable() {
    for setting in ["load_balancer:x Scheme", "s3_bucket:x Versioning", "rds_instance:x Engine"] {
        let id = setting.split(' ').next().unwrap();
        let outcome = problems(&format!("add {id}\n {setting} = {{$input: v}}"));
        assert!(outcome.starts_with("exit 1") && outcome.contains("written out"), "{outcome}");
    }
    let graph = solve(
        "add sqs_queue:q lambda_function:f
         lambda_function:f Timeout = {$input: seconds}
         sqs_queue:q -> lambda_function:f",
    );
    assert_eq!(graph.text("sqs_queue:q#VisibilityTimeout"), "5400");
}

#[test]
fn text_that_is_no_name_never_gets_into_an_id() {
    let name = format!("\"a\\n# {}\"", "é".repeat(120));
    let short =
        format!("add ecs_service:w\n ecs_task_definition:w ContainerDefinitions[0].Name = {name}");
    let graph = run("", Some(&constraints(&short))).unwrap();
    assert!(printed(&graph.problems).contains("may hold only letters"));
    assert!(graph.resources.keys().all(|id| id.to_string().parse().as_ref() == Ok(id)));
    let graph = solve("add ecs_service:a.b");
    assert_eq!(graph.text("ecs_task_definition:a.b#ContainerDefinitions[0].Name"), "a-b");
}

#[test]
fn remove_undoes_equals_wherever_it_stands() {
    let lines = ["lambda_function:f Timeout -= 5", "lambda_function:f Timeout = 5"];
    for [first, second] in [lines, [lines[1], lines[0]]] {
        let graph = solve(&format!("add lambda_function:f\n {first}\n {second}"));
        assert_eq!(graph.text("lambda_function:f#Timeout"), "180");
    }
}
