//! Properties that hold for any intent, tried on seeded random ones.

use std::collections::BTreeSet;

use fastrand::Rng;
use heddle_solver::{Graph, ResourceId, write};
use heddle_testkit::constraints;

use crate::support::*;

const SEEDS: u64 = 25;
const WORKLOADS: [&str; 2] = ["lambda_function", "ecs_service"];
const STORES: [&str; 7] = [
    "s3_bucket",
    "dynamodb_table",
    "sqs_queue",
    "sns_topic",
    "secret",
    "rds_instance",
    "efs_file_system",
];

struct App {
    workloads: Vec<String>,
    stores: Vec<String>,
    lines: Vec<String>,
    random: Rng,
}

impl App {
    fn random(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let workloads = (0..random.usize(2..5))
            .map(|n| format!("{}:w{n}", WORKLOADS[random.usize(..2)]))
            .collect();
        let mut kinds = STORES;
        random.shuffle(&mut kinds);
        let stores = kinds
            .iter()
            .take(random.usize(3..7))
            .enumerate()
            .map(|(n, kind)| format!("{kind}:store{n}"))
            .collect();
        let mut app = Self { workloads, stores, lines: vec!["add rest_api:api".into()], random };
        app.lines.extend(app.stores.iter().map(|store| format!("add {store}")));
        for workload in app.workloads.clone() {
            let lines = app.workload(&workload);
            app.lines.extend(lines);
            let name = &workload[workload.len() - 2..];
            if app.random.bool() {
                let route = format!("api_integration:api:{name}");
                app.lines.extend([
                    format!("add {route}"),
                    format!("{route} Route = /v1/{name}"),
                    format!("{route} -> {workload}"),
                ]);
            }
            let feeds = app
                .stores
                .iter()
                .filter(|store| store.starts_with("sqs") || store.starts_with("sns"));
            app.lines.extend(
                feeds
                    .filter(|_| app.random.u8(..4) == 0)
                    .map(|feed| format!("{feed} -> {workload}")),
            );
        }
        app
    }

    fn workload(&mut self, id: &str) -> Vec<String> {
        let mut lines =
            vec![format!("add {id}"), format!("{id} Tags = {{n: {}}}", self.random.u8(..))];
        for store in &self.stores {
            match self.random.u8(..5) {
                0 => lines.push(format!("{id} -> {store}")),
                1 => lines.push(format!("{id} -> {store} readonly")),
                _ => {}
            }
        }
        lines
    }

    fn solved(&self) -> Graph {
        run("", Some(&constraints(&self.lines.join("\n"))))
            .unwrap_or_else(|it| panic!("{}", printed(&it)))
    }
}

fn apps() -> impl Iterator<Item = (u64, App)> {
    (0..SEEDS).map(|seed| (seed, App::random(seed)))
}

#[test]
fn shuffling_constraints_changes_no_byte() {
    for (seed, mut app) in apps() {
        let first = write::files(&valid(Ok(app.solved())));
        app.random.shuffle(&mut app.lines);
        assert!(first == write::files(&app.solved()), "seed {seed}");
    }
}

#[test]
fn adding_a_workload_changes_no_other_workloads_resources() {
    for (seed, mut app) in apps() {
        let before = app.solved();
        // Its name sorts first, which is what would shift counters.
        let lines = app.workload(&format!("{}:a", WORKLOADS[seed as usize % 2]));
        app.lines.extend(lines);
        let after = app.solved();
        for (id, resource) in &before.resources {
            let now =
                after.resources.get(id).unwrap_or_else(|| panic!("seed {seed}: {id} is gone"));
            // A file system gets its network with its first client.
            let was_unused = id.short_kind() == "efs_file_system" && resource.get("Vpc").is_null();
            assert!(
                was_unused || now.visible_properties().eq(resource.visible_properties()),
                "seed {seed}: {id}"
            );
        }
    }
}

#[test]
fn adding_and_then_removing_a_connection_restores_the_graph() {
    for (seed, mut app) in apps() {
        let before = app.solved();
        let pairs = app
            .workloads
            .iter()
            .flat_map(|workload| app.stores.iter().map(move |store| (workload, store)));
        let is_new = |(workload, store): &(&String, &String)| {
            !app.lines.iter().any(|it| it.starts_with(&format!("{workload} -> {store}")))
        };
        let Some((workload, store)) = app.random.choice(pairs.filter(is_new).collect::<Vec<_>>())
        else {
            continue;
        };
        let apply = |graph: &Graph, arrow: &str| {
            run(
                &write::resources(graph),
                Some(&constraints(&format!("{workload} {arrow} {store}"))),
            )
            .unwrap()
        };
        let with = apply(&before, "->");
        assert!(write::resources(&with) != write::resources(&before), "seed {seed}");
        assert!(write::files(&apply(&with, "-x")) == write::files(&before), "seed {seed}");
    }
}

#[test]
fn no_role_or_security_group_reaches_what_it_is_not_connected_to() {
    const UNSCOPED: [&str; 2] = ["ec2:", "ecr:GetAuthorizationToken"];
    for (seed, app) in apps() {
        let graph = app.solved();
        let owner =
            |id: &ResourceId| graph.resources[id].owner.clone().unwrap_or_else(|| id.clone());
        let mut neighbours = BTreeSet::new();
        for connection in &graph.connections {
            neighbours.extend([
                (&connection.source, &connection.target),
                (&connection.target, &connection.source),
            ]);
            neighbours.extend(
                connection
                    .hops
                    .iter()
                    .flat_map(|hop| [(&connection.target, hop), (hop, &connection.target)]),
            );
        }
        for grant in graph.grants() {
            let workload = owner(&grant.role);
            let is_unscoped =
                |action: &String| UNSCOPED.iter().any(|start| action.starts_with(start));
            assert!(
                !grant.resources.is_empty() || grant.actions.iter().all(is_unscoped),
                "seed {seed}: {grant:?}"
            );
            for target in &grant.resources {
                let may =
                    |it: &ResourceId| *it == workload || neighbours.contains(&(&workload, it));
                assert!(may(target) || may(&owner(target)), "seed {seed}: {grant:?}");
            }
        }
        for rule in
            graph.resources.values().filter(|it| it.id.short_kind() == "security_group_rule")
        {
            let [a, b] = ["SecurityGroupId", "PeerSecurityGroupId"]
                .map(|end| owner(rule.get(end).resource().unwrap()));
            assert!(neighbours.contains(&(&a, &b)), "seed {seed}: {}", rule.id);
        }
    }
}
