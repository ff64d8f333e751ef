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
        ("add ecs_service:w\n ecs_task_definition:w Memory = 1536", "Fargate has no task"),
        (
            "add s3_bucket:b sqs_queue:q\n sqs_queue:q FifoQueue = true\n s3_bucket:b -> sqs_queue:q",
            "a bucket cannot notify",
        ),
        (
            "add s3_bucket:b sns_topic:t\n sns_topic:t FifoTopic = true\n s3_bucket:b -> sns_topic:t",
            "cannot publish",
        ),
        (
            "add lambda_function:f\n lambda_function:f EnvironmentVariables.AWS_REGION = x",
            "Lambda sets `AWS_REGION` itself",
        ),
        ("add sqs_queue:q\n sqs_queue:q Tags.v = {$input: version}", "Terraform reserves"),
        (
            "add ecs_service:w\n ecs_task_definition:w ContainerDefinitions[0].Image = {$input: image}",
            "may pull from no ECR repository",
        ),
        (
            "add cloudfront_distribution:c load_balancer:l acm_certificate:a
             load_balancer:l Scheme = internet-facing
             acm_certificate:a DomainName = example.com
             load_balancer:l -> acm_certificate:a
             cloudfront_distribution:c -> acm_certificate:a
             cloudfront_distribution:c -> load_balancer:l",
            "a name of its own",
        ),
        ("add rest_api:a api_stage:a:dev api_stage:a:prod", "two stages"),
        (
            "add rds_instance:d\n rds_instance:d DatabaseName = my-db",
            "only letters, digits and `_`",
        ),
        ("import vpc:v subnet:a\n add rds_instance:d", "needs subnets in two zones"),
        (
            "import vpc:v subnet:a\n add vpc_endpoint:e\n vpc_endpoint:e ServiceName = s3",
            "no route table leads",
        ),
        ("add lambda_function:f\n lambda_function:f Code = 's3://b/k.zip'", "neither a path"),
        (
            "add rds_instance:d lambda_function:f
             rds_instance:d Engine = sqlserver-se
             lambda_function:f -> rds_instance:d readonly",
            "logs in through IAM",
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

#[test]
fn a_queue_takes_twenty_topics() {
    let topics = |count: usize| {
        let ids: String = (0..count).map(|n| format!(" sns_topic:t{n}")).collect();
        problems(&format!("add sqs_queue:q{ids}\n sns_topic -> sqs_queue:q"))
    };
    assert_eq!(topics(20), "exit 0\n");
    assert!(topics(21).contains("the 20 statements"));
}
