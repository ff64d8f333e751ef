//! Every property that the catalog declares changes the code, under names that the provider has.

use std::collections::BTreeSet;

use heddle_codegen::{Body, Mode, Options, lower, terraform};
use heddle_solver::catalog::{Leaf, Properties, Property, Repeat};
use heddle_solver::{Catalog, Graph, ResourceId, Value};
use heddle_testkit::Sandbox;
use serde_json::Value as Json;

use crate::support::*;

/// These act through the solver's rules, so each is tried by solving with and without it.
const STEERING: [(&str, &str, &str); 17] = [
    ("api_integration.HttpMethod", "add api_integration:x", "api_integration:x HttpMethod = GET"),
    (
        "api_integration.Resource",
        "add api_integration:x api_resource:r\n api_resource:r FullPath = /r",
        "api_integration:x Resource = aws:api_resource:r",
    ),
    ("api_integration.Route", "add api_integration:x", "api_integration:x Route = /a"),
    (
        "api_resource.FullPath",
        "add rest_api:a api_resource:x\n api_resource:x PathPart = b",
        "api_resource:x FullPath = /a/b",
    ),
    ("availability_zone.Index", "add subnet:x", "availability_zone:availability_zone-0 Index = 2"),
    (
        "load_balancer.Certificate",
        "add load_balancer:x ecs_service:s acm_certificate:c\n acm_certificate:c DomainName = c\n load_balancer:x -> ecs_service:s",
        "load_balancer:x -> acm_certificate:c",
    ),
    (
        "load_balancer_listener_rule.LoadBalancer",
        "add load_balancer_listener_rule:x load_balancer:a ecs_service:s\n load_balancer:a Type = application\n load_balancer_listener_rule:x -> ecs_service:s",
        "add load_balancer:b\n load_balancer:b Type = application\n load_balancer:b -> load_balancer_listener_rule:x",
    ),
    (
        "efs_file_system.SecurityGroups",
        "add efs_file_system:x security_group:g vpc:v\n efs_file_system:x -> vpc:v",
        "security_group:g -> efs_file_system:x",
    ),
    ("efs_file_system.Subnets", "add efs_file_system:x subnet:s", "efs_file_system:x -> subnet:s"),
    ("nat_gateway.Zone", "add nat_gateway:x", "nat_gateway:x Zone = 1"),
    (
        "rds_proxy.IamAuth",
        "add rds_proxy:x rds_instance:d\n rds_proxy:x -> rds_instance:d",
        "rds_proxy:x IamAuth = DISABLED",
    ),
    ("subnet.RouteTable", "add subnet:x route_table:t", "subnet:x RouteTable = aws:route_table:t"),
    ("subnet.Type", "add subnet:x", "subnet:x Type = public"),
    ("subnet.Zone", "add subnet:x", "subnet:x Zone = 1"),
    (
        "*.Vpc",
        "add rds_instance:x ecs_service:y vpc:a",
        "add vpc:b\n rds_instance:x Vpc = aws:vpc:b\n ecs_service:y Vpc = aws:vpc:b",
    ),
    // An account has one region at a time, and a route's target is only a record of its connection.
    ("*.Region", "", ""),
    ("api_integration.Target", "", ""),
];

#[test]
fn properties_that_steer_the_solver_change_the_code() {
    for (name, base, change) in STEERING.into_iter().filter(|(_, base, _)| !base.is_empty()) {
        let without = solve(base);
        let with = code(&solve(&format!("{base}\n{change}")));
        assert!(!without.is_deployable() || code(&without) != with, "{name}");
    }
}

type Path = Vec<String>;

fn leaves(fields: &Properties) -> Vec<Path> {
    let each =
        fields.iter().filter(|(_, property)| !property.internal).flat_map(|(name, property)| {
            let inner = property.fields().map_or_else(|| vec![Vec::new()], leaves);
            inner.into_iter().map(move |rest| [vec![name.to_string()], rest].concat())
        });
    each.collect()
}

/// A value for the property, other than `old`.
fn other(property: &Property, old: &Value, graph: &Graph) -> Value {
    let old_item = old.items().first().cloned().unwrap_or_default();
    let item = match (&property.leaf, property.allowed.iter().find(|it| **it != old_item)) {
        (_, Some(allowed)) => allowed.clone(),
        (Leaf::Resource, _) if !old.is_null() => return Value::Null,
        (Leaf::Resource, _) => {
            let fits = |id: &&ResourceId| {
                property.target.as_deref().unwrap_or("aws:sqs_queue") == id.kind()
            };
            Value::Id(graph.resources.keys().find(fits).unwrap().clone())
        }
        (Leaf::Int | Leaf::Float, _) => Value::Int(old_item.as_int().unwrap_or(1) + 1),
        (Leaf::Bool, _) => Value::Bool(!old_item.is_true()),
        _ if !property.allowed.is_empty() => return Value::Null,
        _ => format!("x{}", old_item.as_text().unwrap_or_default()).into(),
    };
    match property.repeat {
        Repeat::One => item,
        Repeat::List => Value::list([item]),
        Repeat::Map => Value::map([(
            if old.is_null() { "idle_timeout.timeout_seconds" } else { "other" },
            item,
        )]),
    }
}

/// The object with one leaf changed, or with `only_if_unset` filled in.
fn changed(
    fields: &Properties,
    object: &Value,
    path: &[String],
    only_if_unset: bool,
    graph: &Graph,
) -> Value {
    let (property, old) = (&fields[&*path[0]], object.get(&path[0]));
    let new = match property.fields() {
        None if only_if_unset && !old.is_null() => old.clone(),
        None => other(property, old, graph),
        Some(inner) => {
            let first = changed(
                inner,
                old.items().first().unwrap_or(&Value::Null),
                &path[1..],
                only_if_unset,
                graph,
            );
            if property.repeat == Repeat::List { Value::list([first]) } else { first }
        }
    };
    let others = object.entries().map(|(name, value)| (name.to_string(), value.clone()));
    Value::map(
        others
            .chain([(path[0].clone(), new)])
            .collect::<std::collections::BTreeMap<_, _>>()
            .into_iter()
            .filter(|(_, it)| !it.is_null()),
    )
}

/// The code of one resource with these properties, and the arguments that it uses.
fn lowered(
    graph: &mut Graph,
    id: &ResourceId,
    properties: Value,
    used: &mut BTreeSet<Path>,
) -> Option<String> {
    fn collect(body: &Body, path: &Path, used: &mut BTreeSet<Path>) {
        used.extend(
            body.arguments.keys().map(|name| [path.clone(), vec![name.to_string()]].concat()),
        );
        for (name, blocks) in body.blocks.iter().filter(|(name, _)| &***name != "lifecycle") {
            blocks.iter().for_each(|block| {
                collect(block, &[path.clone(), vec![name.to_string()]].concat(), used)
            });
        }
    }
    graph.resources.get_mut(id).unwrap().properties = properties;
    let mut program = lower(graph, &Options::new("shop")).ok()?;
    program.blocks.retain(|block| block.origin.as_ref() == Some(id));
    program.outputs.clear();
    for block in program.blocks.iter().filter(|it| {
        it.address.mode == Mode::Resource && it.address.provider_type.starts_with("aws_")
    }) {
        collect(&block.body, &vec![block.address.provider_type.to_string()], used);
    }
    Some(terraform::files(&program).into_values().collect())
}

#[test]
fn every_declared_property_reaches_the_code_under_a_name_that_the_provider_has() {
    let (mut lost, mut used, mut tried) = (Vec::new(), BTreeSet::new(), 0);
    let mut all = solve(EVERYTHING);
    for kind in Catalog::builtin().types().filter(|kind| !kind.lower.is_empty()) {
        let examples: Vec<_> =
            all.resources.keys().filter(|id| *id.kind() == *kind.kind).cloned().collect();
        assert!(!examples.is_empty(), "everything.txt makes no {}", kind.kind);
        let mut untried = leaves(&kind.properties);
        tried += untried.len();
        untried.retain(|path| {
            let names = [
                format!("{}.{}", examples[0].short_kind(), path.join(".")),
                format!("*.{}", path.join(".")),
            ];
            !STEERING.iter().any(|(name, ..)| names.iter().any(|it| it == name))
        });
        for id in &examples {
            let solved = all.resources[id].properties.clone();
            let full = leaves(&kind.properties)
                .iter()
                .fold(solved.clone(), |it, path| changed(&kind.properties, &it, path, true, &all));
            for base in [&solved, &full] {
                let changes: Vec<_> = untried
                    .iter()
                    .map(|path| changed(&kind.properties, base, path, false, &all))
                    .collect();
                // Lowering the whole graph for each property would be slow.
                let needed: BTreeSet<_> = changes
                    .iter()
                    .chain([base])
                    .flat_map(Value::references)
                    .chain([id])
                    .cloned()
                    .collect();
                let (near, far) = std::mem::take(&mut all.resources)
                    .into_iter()
                    .partition(|(id, _)| needed.contains(id));
                all.resources = near;
                let before = lowered(&mut all, id, base.clone(), &mut used);
                let mut changes = changes.into_iter();
                untried.retain(|_| {
                    let after = lowered(&mut all, id, changes.next().unwrap(), &mut used);
                    before.is_none() || after.is_none() || after == before
                });
                all.resources.extend::<std::collections::BTreeMap<_, _>>(far);
                all.resources.get_mut(id).unwrap().properties = solved.clone();
            }
            if untried.is_empty() {
                break;
            }
        }
        lost.extend(untried.iter().map(|path| format!("{} {}", kind.kind, path.join("."))));
    }
    assert!(lost.is_empty(), "of {tried} properties, these change nothing: {lost:#?}");

    let schemas = provider_schemas();
    let is_known = |path: &&Path| {
        let (argument, blocks) = path[1..].split_last().unwrap();
        let mut block = &schemas[&path[0]]["block"];
        for name in blocks {
            // A list of objects, such as `route`, may be written as blocks too.
            if let Some(fields) = block["attributes"][name]["type"][1][1].as_object() {
                return fields.contains_key(argument);
            }
            block = &block["block_types"][name]["block"];
        }
        block["attributes"][argument]["optional"] == true
            || block["attributes"][argument]["required"] == true
    };
    let unknown: Vec<_> =
        used.iter().filter(|path| !is_known(path)).map(|path| path.join(".")).collect();
    assert!(unknown.is_empty(), "the provider has no {unknown:#?}");
}

fn provider_schemas() -> Json {
    let sandbox = Sandbox::new(&["tofu", "provider-aws"]);
    sandbox.write("main.tf", "provider \"aws\" {}\n");
    sandbox.run("tofu", &["init"]).ok();
    let mut all = sandbox.run("tofu", &["providers", "schema", "-json"]).ok().json();
    all["provider_schemas"]["registry.opentofu.org/hashicorp/aws"]["resource_schemas"].take()
}
