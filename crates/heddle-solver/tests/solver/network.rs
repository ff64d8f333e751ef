use heddle_solver::Graph;
use insta::assert_snapshot;

use crate::support::*;

fn ranges(graph: &Graph) -> Vec<String> {
    let subnets = graph.resources.values().filter(|it| it.id.short_kind() == "subnet");
    subnets.map(|it| format!("{} {}", it.id.name(), it.get("CidrBlock"))).collect()
}

#[test]
fn subnets_are_carved_from_the_vpcs_own_range() {
    let graph = solve("add vpc:main ecs_service:web\n vpc:main CidrBlock = 172.20.8.0/22");
    assert_eq!(
        ranges(&graph),
        [
            "private-0 172.20.10.0/26",
            "private-1 172.20.10.64/26",
            "public-0 172.20.8.0/26",
            "public-1 172.20.8.64/26"
        ]
    );
    assert_eq!(
        ranges(&edit(&graph, "vpc:main CidrBlock = 10.9.0.0/26"))[0],
        "private-0 10.9.0.32/28"
    );
}

#[test]
fn each_private_subnet_goes_out_through_a_gateway_in_its_zone() {
    let graph = solve("add ecs_service:web");
    for zone in ["0", "1"] {
        let gateway =
            graph.text(&format!("route_table:private-{zone}-route_table#Routes[0].NatGateway"));
        assert_eq!(gateway, format!("aws:nat_gateway:public-{zone}:vpc-0-nat-{zone}"));
        assert!(graph.text(&format!("subnet:public-{zone}#AvailabilityZone")).ends_with(zone));
    }
}

#[test]
fn the_users_subnets_are_used_spread_over_zones_and_carved_around() {
    let graph = solve(
        "add vpc:main subnet:a subnet:b subnet:c ecs_service:web
         subnet:b CidrBlock = 10.0.128.0/18
         subnet:c Zone = 2",
    );
    assert_eq!(graph.value("ecs_service:web#Subnets").items().len(), 3);
    assert_eq!(ranges(&graph)[..3], ["a 10.0.192.0/20", "b 10.0.128.0/18", "c 10.0.208.0/20"]);
}

#[test]
fn what_is_deployed_stays_put_when_a_vpc_a_subnet_or_a_cluster_is_added() {
    let before = solve("add ecs_service:web rds_instance:db\n ecs_service:web -> rds_instance:db");
    let after = edit(
        &before,
        "add vpc:main subnet:vpc-0:extra ecs_cluster:blue lambda_function:f lambda_function:g
         lambda_function:f -> rds_instance:db
         lambda_function:g -> vpc:main",
    );
    for (id, resource) in
        before.resources.iter().filter(|(id, _)| id.short_kind() != "security_group")
    {
        assert_eq!(after.resources[id].properties, resource.properties, "{id}");
    }
    assert_eq!(after.text("lambda_function:f#Vpc"), "aws:vpc:vpc-0");
    assert_eq!(after.text("lambda_function:g#Vpc"), "aws:vpc:main");
}

#[test]
fn with_two_vpcs_a_resource_follows_what_it_talks_to_or_must_be_told() {
    let two =
        "add vpc:a vpc:b ecs_service:web rds_instance:db\n ecs_service:web -> rds_instance:db\n";
    assert_eq!(
        solve(&format!("{two} rds_instance:db -> vpc:b")).text("ecs_service:web#Vpc"),
        "aws:vpc:b"
    );
    assert!(problems(two).contains("Set its `Vpc` to `aws:vpc:a` or `aws:vpc:b`."));
    assert_snapshot!(problems(&format!("{two} rds_instance:db -> vpc:b\n ecs_service:web Vpc = aws:vpc:a")), @r#"
    exit 1
    error: `aws:ecs_service:web` is in `aws:vpc:a`, but `aws:rds_instance:db` is in `aws:vpc:b`
      at app.yaml:3
      app.yaml:5: aws:ecs_service:web has Vpc set to aws:vpc:a
      app.yaml:4: aws:rds_instance:db connects to aws:vpc:b
      help: Set `Vpc` to the same on both.
    "#);
}

#[test]
fn a_function_joins_an_imported_vpc_without_any_new_network() {
    let graph = solve(
        "import vpc:corp subnet:a subnet:b
         add lambda_function:f
         vpc:corp Id = vpc-0abc
         subnet:a Id = subnet-0a
         subnet:b Id = {$input: second_subnet}
         lambda_function:f -> vpc:corp",
    );
    assert_eq!(
        graph.text("lambda_function:f#Subnets"),
        r#"["aws:subnet:corp:a","aws:subnet:corp:b"]"#
    );
    assert_eq!([graph.names("route_table"), graph.names("nat_gateway")], [[""; 0]; 2]);
}

#[test]
fn ranges_that_cannot_work_are_invalid() {
    assert_snapshot!(problems(
        "add vpc:main subnet:a subnet:b subnet:c subnet:d
         subnet:a CidrBlock = 10.0.0.0/24
         subnet:b CidrBlock = 10.0.0.128/25
         subnet:c CidrBlock = 10.1.0.0/24
         subnet:d CidrBlock = 10.0.3.7/24"
    ), @r#"
    exit 2
    error: the range of `aws:subnet:b` overlaps that of `aws:subnet:a`
      at app.yaml:4
    error: the range of `aws:subnet:c` is outside that of `aws:vpc:main`
      at app.yaml:5
    error: `10.0.3.7/24` is not a range that `aws:subnet:d` can have
      at app.yaml:6
      help: Give the first address and a size from /16 to /28, as in 10.0.0.0/16.
    "#);
    assert!(
        problems("add vpc:main ecs_service:web\n vpc:main CidrBlock = 10.0.0.0/27")
            .contains("has no room")
    );
}

#[test]
fn a_small_vpc_gets_subnets_that_a_load_balancer_fits_in() {
    let graph = solve("add vpc:v load_balancer:l\n vpc:v CidrBlock = 192.168.1.0/24");
    assert_eq!(graph.text("subnet:private-1#CidrBlock"), "192.168.1.160/27");
}
