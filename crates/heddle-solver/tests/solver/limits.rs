//! Limits that AWS does not raise.

use crate::support::*;

fn with_many(workload: &str, kind: &str, count: usize) -> String {
    let each = (0..count)
        .map(|n| format!("add {kind}:store-number-{n}\n {workload} -> {kind}:store-number-{n}\n"));
    format!("add {workload}\n{}", each.collect::<String>())
}

#[test]
fn grants_are_refused_only_when_joining_them_is_not_enough() {
    assert_eq!(problems(&with_many("ecs_service:web", "dynamodb_table", 60)), "exit 0\n");
    assert!(
        problems(&with_many("ecs_service:web", "dynamodb_table", 130))
            .contains("10,240 characters")
    );
}

#[test]
fn too_many_variables_or_callers_of_a_function_are_invalid() {
    assert!(
        problems(&with_many("lambda_function:f", "sqs_queue", 70))
            .contains("the 4 KB that Lambda allows")
    );
    let routes = (0..50).map(|n| {
        format!("add api_integration:r{n}\n api_integration:r{n} Route = /r{n}\n api_integration:r{n} -> lambda_function:f\n")
    });
    assert!(
        problems(&format!("add lambda_function:f\n{}", routes.collect::<String>()))
            .contains("the 20 KB")
    );
}

#[test]
fn settings_that_aws_would_refuse_are_caught_here() {
    let cases = [
        ("add ecs_service:w\n ecs_task_definition:w Memory = 8192", "Fargate has no task"),
        (
            "add dynamodb_table:t\n dynamodb_table:t Attributes = [{Name: a}, {Name: b}]",
            "`b` is no key",
        ),
        ("add api_integration:r\n api_integration:r Route = users", "is not a route"),
        (
            "add sqs_queue:q lambda_function:f\n sqs_queue:q VisibilityTimeout = 5\n sqs_queue:q -> lambda_function:f",
            "is shorter than the `Timeout`",
        ),
    ];
    for (short, message) in cases {
        assert!(problems(short).contains(message), "{}", problems(short));
    }
}
