use heddle_solver::{Catalog, Graph, Intent, Problem, PropertyPath, Source, Value, write};
use heddle_testkit::constraints;

pub type Solved = Result<Graph, Vec<Problem>>;

/// As `heddle solve -i graph.yaml -c app.yaml`. Without constraints, the graph's own apply.
pub fn run(graph: &str, constraints: Option<&str>) -> Solved {
    let mut intent = Intent::new(Catalog::builtin());
    let graph = Source::parse(graph, "graph.yaml")?;
    intent.load(&graph)?;
    match constraints {
        Some(text) => intent.apply(&Source::parse(text, "app.yaml")?.constraints)?,
        None => intent.apply(&graph.constraints)?,
    }
    intent.solve()
}

pub fn printed(problems: &[Problem]) -> String {
    problems.iter().map(|problem| problem.diagnostic.to_string()).collect::<Vec<_>>().join("\n")
}

/// The graph must be deployable, and unchanged when it is fed back in.
#[track_caller]
pub fn valid(solved: Solved) -> Graph {
    let graph = solved.unwrap_or_else(|problems| panic!("{}", printed(&problems)));
    assert!(graph.is_deployable(), "{}", printed(&graph.problems));
    let again =
        run(&write::resources(&graph), None).unwrap_or_else(|it| panic!("{}", printed(&it)));
    for (first, second) in write::files(&graph).iter().zip(write::files(&again)) {
        let difference = first.1.lines().zip(second.1.lines()).find(|(a, b)| a != b);
        assert!(*first == second, "{} changes when it is fed back in: {difference:?}", first.0);
    }
    graph
}

#[track_caller]
pub fn solve(short: &str) -> Graph {
    valid(run("", Some(&constraints(short))))
}

#[track_caller]
pub fn edit(graph: &Graph, short: &str) -> Graph {
    valid(run(&write::resources(graph), Some(&constraints(short))))
}

/// The exit status and the messages.
pub fn outcome(solved: Solved) -> String {
    match solved {
        Ok(graph) => format!(
            "exit {}\n{}",
            if graph.is_deployable() { 0 } else { 2 },
            printed(&graph.problems)
        ),
        Err(problems) => format!("exit 1\n{}", printed(&problems)),
    }
}

pub fn problems(short: &str) -> String {
    outcome(run("", Some(&constraints(short))))
}

pub trait Inspect {
    /// `type:name#Path`, without `aws:`.
    fn value(&self, place: &str) -> &Value;
    fn text(&self, place: &str) -> String;
    fn has(&self, id: &str) -> bool;
    /// The names of the resources of a type.
    fn names(&self, kind: &str) -> Vec<&str>;
    /// What a role may do beyond running, a line for each statement.
    fn allowed(&self, role: &str) -> Vec<String>;
    /// Every way in, as `group <- source: port`.
    fn ingress(&self) -> Vec<String>;
}

impl Inspect for Graph {
    #[track_caller]
    fn value(&self, place: &str) -> &Value {
        let (id, path) = place.split_once('#').unwrap();
        let resource = self.find(&format!("aws:{id}").parse().unwrap());
        let resource =
            resource.unwrap_or_else(|| panic!("no {id} in {:#?}", self.resources.keys()));
        resource.properties.at(&path.parse::<PropertyPath>().unwrap().0)
    }

    #[track_caller]
    fn text(&self, place: &str) -> String {
        self.value(place).to_string()
    }

    fn has(&self, id: &str) -> bool {
        self.find(&format!("aws:{id}").parse().unwrap()).is_some()
    }

    fn names(&self, kind: &str) -> Vec<&str> {
        self.resources.keys().filter(|id| id.short_kind() == kind).map(|id| id.name()).collect()
    }

    #[track_caller]
    fn allowed(&self, role: &str) -> Vec<String> {
        let policies = self.value(&format!("iam_role:{role}#InlinePolicies")).items().iter();
        let policies = policies.filter(|policy| policy.get("Name").as_text() != Some("runtime"));
        let statements = policies.flat_map(|policy| policy.get("Policy").get("Statement").items());
        let line = |statement: &Value| {
            let actions = statement.get("Action").items().iter().map(Value::to_string);
            let actions: Vec<_> =
                actions.map(|action| action.split_once(':').unwrap().1.to_owned()).collect();
            format!("{}: {}", statement.get("Resource").references()[0].name(), actions.join(" "))
        };
        let mut lines: Vec<_> = statements.map(line).collect();
        lines.sort();
        lines
    }

    fn ingress(&self) -> Vec<String> {
        let group = |value: &Value| value.resource().unwrap().name().replace("-security_group", "");
        let port = |rule: &Value| {
            assert_eq!(rule.get("FromPort"), rule.get("ToPort"), "{rule}");
            assert_eq!(rule.get("Protocol").as_text(), Some("tcp"), "{rule}");
            rule.get("FromPort").to_string()
        };
        let mut lines = Vec::new();
        for resource in self.resources.values() {
            let rule = &resource.properties;
            if resource.id.short_kind() == "security_group_rule"
                && rule.get("Type").as_text() == Some("ingress")
            {
                let (to, from) = (rule.get("SecurityGroupId"), rule.get("PeerSecurityGroupId"));
                lines.push(format!("{} <- {}: {}", group(to), group(from), port(rule)));
            }
            for rule in resource.get("IngressRules").items() {
                let to = group(&Value::Id(resource.id.clone()));
                lines.push(format!(
                    "{to} <- {}: {}",
                    rule.get("CidrBlocks").items()[0],
                    port(rule)
                ));
            }
        }
        lines.sort();
        lines
    }
}
