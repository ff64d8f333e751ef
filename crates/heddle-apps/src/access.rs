//! Who may do what to whom, read from the very blocks that are deployed.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use heddle_codegen::{Address, Block, Expr, Program};
use serde::{Deserialize, Serialize};

const EVERYONE: &str = "anyone";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Access {
    pub who: String,
    pub on: String,
    /// IAM actions, ports or routes.
    pub what: BTreeSet<String>,
}

pub struct Reader<'a> {
    /// The name of each block's construct.
    owners: HashMap<&'a Address, &'a str>,
    blocks: HashMap<&'a Address, &'a Block>,
    /// A function's ARN is spelled out from its deployed name, so that functions can call each other.
    functions: HashMap<&'a str, &'a str>,
}

static NOTHING: Expr = Expr::List(Vec::new());

fn argument<'a>(block: &'a Block, name: &str) -> &'a Expr {
    block.body.arguments.get(name).unwrap_or(&NOTHING)
}

fn field<'a>(expr: &'a Expr, name: &str) -> &'a Expr {
    match expr {
        Expr::Call(_, arguments) => arguments.first().map_or(&NOTHING, |it| field(it, name)),
        Expr::Object(fields) => fields.get(name).unwrap_or(&NOTHING),
        _ => &NOTHING,
    }
}

/// The values at the ends of lists and maps.
fn leaves(expr: &Expr) -> Vec<&Expr> {
    match expr {
        Expr::List(items) => items.iter().flat_map(leaves).collect(),
        Expr::Object(fields) => fields.values().flat_map(leaves).collect(),
        leaf => vec![leaf],
    }
}

fn text(expr: &Expr) -> String {
    match expr {
        Expr::Text(text) | Expr::Number(text) => text.to_string(),
        Expr::Template(parts) | Expr::List(parts) => parts.iter().map(text).collect(),
        Expr::Variable(name) => format!("({name})"),
        _ => "…".to_owned(),
    }
}

impl<'a> Reader<'a> {
    pub fn new(program: &'a Program, owners: HashMap<&'a Address, &'a str>) -> Self {
        let functions =
            program.blocks.iter().filter_map(|block| match argument(block, "function_name") {
                Expr::Text(name) => Some((&**name, *owners.get(&block.address)?)),
                _ => None,
            });
        let blocks = program.blocks.iter().map(|block| (&block.address, block)).collect();
        Self { functions: functions.collect(), blocks, owners }
    }

    fn construct(&self, expr: &Expr) -> Option<String> {
        let mut found = None;
        expr.visit_addresses(&mut |address| found = found.or(self.owners.get(address).copied()));
        let function = || self.functions.get(text(expr).split_once(":function:")?.1).copied();
        found.or_else(function).map(str::to_owned)
    }

    fn party(&self, expr: &Expr, everything: &str) -> String {
        self.construct(expr).unwrap_or_else(|| match text(expr).as_str() {
            "*" | "0.0.0.0/0" | "::/0" => everything.to_owned(),
            other => other.to_owned(),
        })
    }

    pub fn of(&self, block: &Block) -> Vec<Access> {
        let party = |name| self.party(argument(block, name), EVERYONE);
        let word = |name| text(argument(block, name));
        let first = |names: &[&'static str]| {
            let mut given = names.iter().filter(|name| block.body.arguments.contains_key(**name));
            given.next().map(|name| party(name)).unwrap_or_default()
        };
        let own = || self.owners.get(&block.address).copied().unwrap_or_default().to_owned();
        let found = match &*block.address.provider_type {
            "aws_iam_role_policy" => self.statements(block, Some(party("role"))),
            "aws_iam_policy" => self.statements(block, Some(own())),
            "aws_s3_bucket_policy" | "aws_sqs_queue_policy" | "aws_sns_topic_policy" => {
                self.statements(block, None)
            }
            "aws_iam_role_policy_attachment" => {
                vec![(party("role"), party("policy_arn"), "all that this policy allows".to_owned())]
            }
            "aws_lambda_permission" => {
                vec![(first(&["source_arn", "principal"]), party("function_name"), word("action"))]
            }
            "aws_vpc_security_group_ingress_rule" => {
                let who = first(&["referenced_security_group_id", "cidr_ipv4", "cidr_ipv6"]);
                let ports = match (word("from_port"), word("to_port")) {
                    (from, _) if from.is_empty() => "every port".to_owned(),
                    (from, to) if from == to => format!("port {from}"),
                    (from, to) => format!("ports {from} to {to}"),
                };
                vec![(who, party("security_group_id"), ports)]
            }
            "aws_api_gateway_method" if word("authorization") == "NONE" => {
                let route = format!(
                    "{} /{}",
                    word("http_method"),
                    self.path(argument(block, "resource_id"))
                );
                vec![(EVERYONE.to_owned(), party("rest_api_id"), route)]
            }
            _ => Vec::new(),
        };
        let mut pairs = BTreeMap::<_, BTreeSet<_>>::new();
        for (who, on, what) in found {
            pairs.entry((who, on)).or_default().insert(what);
        }
        pairs.into_iter().map(|((who, on), what)| Access { who, on, what }).collect()
    }

    /// Without a `holder`, each statement says whom it admits.
    fn statements(&self, block: &Block, holder: Option<String>) -> Vec<(String, String, String)> {
        let Expr::List(statements) = field(argument(block, "policy"), "Statement") else {
            return Vec::new();
        };
        let mut found = Vec::new();
        for statement in statements.iter().filter(|it| text(field(it, "Effect")) != "Deny") {
            let all = |name| leaves(field(statement, name)).into_iter();
            let source = || all("Condition").find_map(|it| self.construct(it));
            let parties = match holder.clone().or_else(source) {
                Some(one) => vec![one],
                None => all("Principal").map(|it| self.party(it, EVERYONE)).collect(),
            };
            let all_but = |name| {
                let named = Vec::from_iter(all(name).map(|it| self.party(it, "*")));
                (!named.is_empty()).then(|| format!("all but {}", named.join(" and ")))
            };
            let resources = all("Resource").map(|it| self.party(it, "any resource"));
            for on in resources.chain(all_but("NotResource")) {
                for what in all("Action").map(text).chain(all_but("NotAction")) {
                    found.extend(parties.iter().map(|who| (who.clone(), on.clone(), what.clone())));
                }
            }
        }
        found
    }

    /// The path of an API's resource, without its first slash.
    fn path(&self, resource: &Expr) -> String {
        let block = |expr: &Expr| match expr {
            Expr::Attribute(address, _) => self.blocks.get(address).copied(),
            _ => None,
        };
        let chain = std::iter::successors(block(resource), |it| block(argument(it, "parent_id")));
        let mut parts =
            Vec::from_iter(chain.filter_map(|it| it.body.arguments.get("path_part")).map(text));
        parts.reverse();
        parts.join("/")
    }
}
