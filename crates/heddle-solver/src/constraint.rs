//! What users write: Klotho's constraints.

use std::collections::HashMap;

use heddle_source::{Diagnostic, Location};
use heddle_yaml::Node;

use crate::fields::{self, Fields, Read, choice, error, parsed};
use crate::{PropertyPath, ResourceId, Text, Value};

#[derive(Clone, Debug)]
pub struct Constraint {
    pub ask: Ask,
    pub location: Location,
}

#[derive(Clone, Debug)]
pub enum Ask {
    Resource {
        operator: Presence,
        id: ResourceId,
        history: History,
    },
    Replace {
        id: ResourceId,
        replacement: ResourceId,
    },
    /// One end may be a selector. `access` is Klotho's `connection_type`.
    Edge {
        operator: EdgeOperator,
        source: ResourceId,
        target: ResourceId,
        access: Option<Text>,
    },
    Property {
        operator: PropertyOperator,
        target: ResourceId,
        path: PropertyPath,
        value: Value,
    },
    Output {
        name: Text,
        value: Value,
    },
}

/// What a renamed resource was called.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct History {
    /// Its earlier names, oldest first.
    pub formerly: Vec<Text>,
    /// What its deployed name and the names of its glue come from, if not its oldest name.
    pub stem: Option<Text>,
    /// Its name in generated code, if another resource once had its present one.
    pub label: Option<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Add,
    MustExist,
    /// It exists for as long as something uses it.
    MayExist,
    Import,
    Remove,
    MustNotExist,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EdgeOperator {
    Add,
    MustExist,
    Remove,
    MustNotExist,
    /// The connection passes through this resource, or one of this type.
    MustContain(ResourceId),
    MustNotContain(ResourceId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PropertyOperator {
    Equals,
    Add,
    Remove,
}

const PRESENCES: [(&str, Option<Presence>); 7] = [
    ("add", Some(Presence::Add)),
    ("must_exist", Some(Presence::MustExist)),
    ("may_exist", Some(Presence::MayExist)),
    ("import", Some(Presence::Import)),
    ("remove", Some(Presence::Remove)),
    ("must_not_exist", Some(Presence::MustNotExist)),
    ("replace", None),
];
const PROPERTY_OPERATORS: [(&str, PropertyOperator); 3] = [
    ("equals", PropertyOperator::Equals),
    ("add", PropertyOperator::Add),
    ("remove", PropertyOperator::Remove),
];

impl Ask {
    pub fn add(id: &ResourceId) -> Self {
        Self::present(Presence::MustExist, id)
    }

    pub fn present(operator: Presence, id: &ResourceId) -> Self {
        Self::Resource { operator, id: id.clone(), history: History::default() }
    }

    pub fn connect(source: &ResourceId, target: &ResourceId, access: Option<&str>) -> Self {
        let (source, target, access) = (source.clone(), target.clone(), access.map(Text::from));
        Self::Edge { operator: EdgeOperator::MustExist, source, target, access }
    }

    pub fn set(target: &ResourceId, path: PropertyPath, value: Value) -> Self {
        Self::Property { operator: PropertyOperator::Equals, target: target.clone(), path, value }
    }

    /// The mapping that reads back as this.
    pub fn to_value(&self) -> Value {
        let id = |id: &ResourceId| Value::Id(id.clone());
        let text = |text: &Option<Text>| text.clone().map_or(Value::Null, Value::Text);
        let (scope, operator, mut fields) = match self {
            Self::Resource { operator, id: node, history } => {
                let name = PRESENCES.iter().find(|(_, it)| *it == Some(*operator));
                let formerly = Value::list(history.formerly.iter().cloned().map(Value::Text));
                let fields = vec![
                    ("node", id(node)),
                    ("formerly", if formerly.is_true() { formerly } else { Value::Null }),
                    ("stem", text(&history.stem)),
                    ("label", text(&history.label)),
                ];
                ("application", name.map_or("", |(name, _)| name), fields)
            }
            Self::Replace { id: node, replacement } => (
                "application",
                "replace",
                vec![("node", id(node)), ("replacement_node", id(replacement))],
            ),
            Self::Edge { operator, source, target, access } => {
                let (name, hop) = match operator {
                    EdgeOperator::Add => ("add", Value::Null),
                    EdgeOperator::MustExist => ("must_exist", Value::Null),
                    EdgeOperator::Remove => ("remove", Value::Null),
                    EdgeOperator::MustNotExist => ("must_not_exist", Value::Null),
                    EdgeOperator::MustContain(hop) => ("must_contain", id(hop)),
                    EdgeOperator::MustNotContain(hop) => ("must_not_contain", id(hop)),
                };
                let ends = Value::map([("source", id(source)), ("target", id(target))]);
                let data = access.as_ref().map(|_| Value::map([("connection_type", text(access))]));
                (
                    "edge",
                    name,
                    vec![("target", ends), ("node", hop), ("data", data.unwrap_or_default())],
                )
            }
            Self::Property { operator, target, path, value } => {
                let name = PROPERTY_OPERATORS.iter().find(|(_, it)| it == operator);
                let fields = vec![
                    ("target", id(target)),
                    ("property", path.to_string().into()),
                    ("value", value.clone()),
                ];
                ("resource", name.map_or("", |(name, _)| name), fields)
            }
            Self::Output { name, value } => {
                let fields =
                    vec![("name", Value::Text(name.clone())), (output_key(value), value.clone())];
                ("output", "must_exist", fields)
            }
        };
        fields.extend([("scope", scope.into()), ("operator", operator.into())]);
        Value::map(fields.into_iter().filter(|(_, value)| !value.is_null()))
    }

    fn rename(&mut self, rename: &dyn Fn(&ResourceId) -> ResourceId) {
        let in_value = |value: &Value| value.rewritten(&|id| Some(rename(id)));
        match self {
            Self::Resource { id, .. } => *id = rename(id),
            Self::Replace { id, replacement } => {
                (*id, *replacement) = (rename(id), rename(replacement))
            }
            Self::Edge { source, target, .. } => {
                (*source, *target) = (rename(source), rename(target))
            }
            Self::Property { target, value, .. } => {
                (*target, *value) = (rename(target), in_value(value))
            }
            Self::Output { value, .. } => *value = in_value(value),
        }
    }
}

pub(crate) fn output_key(value: &Value) -> &'static str {
    if matches!(value, Value::Ref(..)) { "ref" } else { "value" }
}

#[derive(Clone, Copy)]
enum Scope {
    Application,
    Edge,
    Resource,
    Output,
    Construct,
}

/// Reads a `constraints:` list, and reports every item that is wrong.
pub(crate) fn read_all(list: Option<&Node>) -> Result<Vec<Constraint>, Vec<Diagnostic>> {
    let items = list.map_or(Ok(&[][..]), fields::sequence).map_err(|error| vec![error])?;
    let mut reader = Reader::default();
    let errors: Vec<_> = items.iter().filter_map(|item| reader.read(item).err()).collect();
    let Reader { mut constraints, concrete } = reader;
    if !concrete.is_empty() {
        for constraint in &mut constraints {
            constraint.ask.rename(&|id| concrete.get(id).unwrap_or(id).clone());
            if let Ask::Resource { operator: operator @ Presence::Add, id, .. } =
                &mut constraint.ask
                && concrete.values().any(|chosen| chosen == id)
            {
                *operator = Presence::MustExist;
            }
        }
    }
    if errors.is_empty() { Ok(constraints) } else { Err(errors) }
}

#[derive(Default)]
struct Reader {
    constraints: Vec<Constraint>,
    /// The resource that each abstract one stands for.
    concrete: HashMap<ResourceId, ResourceId>,
}

impl Reader {
    fn push(&mut self, ask: Ask, node: &Node) {
        self.constraints.push(Constraint { ask, location: node.location.clone() });
    }

    fn read(&mut self, item: &Node) -> Read<()> {
        let scopes = [
            ("application", Scope::Application),
            ("edge", Scope::Edge),
            ("resource", Scope::Resource),
            ("output", Scope::Output),
            ("construct", Scope::Construct),
        ];
        let scope = item.get("scope").ok_or_else(|| {
            error(item, "a constraint needs `scope`")
                .help("Use one of: application, edge, resource, output, construct.")
        })?;
        match choice(scope, "scope", &scopes)? {
            Scope::Application => self.application(item),
            Scope::Edge => self.edge(item),
            Scope::Resource => self.resource(item),
            Scope::Output => self.output(item),
            Scope::Construct => self.construct(item),
        }
    }

    fn application(&mut self, item: &Node) -> Read<()> {
        let known = ["scope", "operator", "node", "replacement_node", "formerly", "stem", "label"];
        let fields = Fields::new(item, "an application constraint", &known)?;
        let node = fields.required("node")?;
        let id: ResourceId = parsed(node)?;
        let name = |node: &Node| {
            let renamed = format!("{}::{}", id.kind(), fields::text(node)?);
            fields::parse_at::<ResourceId>(&renamed, node).map(|id| Text::from(id.name()))
        };
        let history = History {
            formerly: fields.list("formerly", name)?,
            stem: fields.optional("stem", name)?,
            label: fields.optional("label", name)?,
        };
        let ask = match choice(fields.required("operator")?, "operator", &PRESENCES)? {
            Some(operator) => Ask::Resource { operator, id, history },
            None => Ask::Replace { id, replacement: parsed(fields.required("replacement_node")?)? },
        };
        self.push(ask, node);
        Ok(())
    }

    fn edge(&mut self, item: &Node) -> Read<()> {
        let known = ["scope", "operator", "target", "data", "node"];
        let fields = Fields::new(item, "an edge constraint", &known)?;
        let ends =
            Fields::new(fields.required("target")?, "an edge's target", &["source", "target"])?;
        let hop = || parsed(fields.required("node")?);
        let names =
            ["add", "must_exist", "remove", "must_not_exist", "must_contain", "must_not_contain"];
        let operator = match choice(
            fields.required("operator")?,
            "operator",
            &names.map(|name| (name, name)),
        )? {
            "must_contain" => EdgeOperator::MustContain(hop()?),
            "must_not_contain" => EdgeOperator::MustNotContain(hop()?),
            _ if fields.get("node").is_some() => {
                return Err(error(fields.required("node")?, "this operator takes no `node`")
                    .help("To require a hop, use `must_contain`."));
            }
            "add" => EdgeOperator::Add,
            "must_exist" => EdgeOperator::MustExist,
            "remove" => EdgeOperator::Remove,
            _ => EdgeOperator::MustNotExist,
        };
        let access = fields.optional("data", edge_data)?.flatten();
        let (source, target) =
            (parsed(ends.required("source")?)?, parsed(ends.required("target")?)?);
        self.push(Ask::Edge { operator, source, target, access }, item);
        Ok(())
    }

    fn resource(&mut self, item: &Node) -> Read<()> {
        let known = ["scope", "operator", "target", "property", "value"];
        let fields = Fields::new(item, "a resource constraint", &known)?;
        let operator = choice(fields.required("operator")?, "operator", &PROPERTY_OPERATORS)?;
        let value = match operator {
            PropertyOperator::Remove => {
                fields.optional("value", Value::from_yaml)?.unwrap_or_default()
            }
            _ => Value::from_yaml(fields.required("value")?)?,
        };
        let property = fields.required("property")?;
        let target = parsed(fields.required("target")?)?;
        self.push(Ask::Property { operator, target, path: parsed(property)?, value }, property);
        Ok(())
    }

    fn output(&mut self, item: &Node) -> Read<()> {
        let known = ["scope", "operator", "name", "ref", "value"];
        let fields = Fields::new(item, "an output constraint", &known)?;
        let operators = ["must_exist", "add", "equals"].map(|name| (name, ()));
        fields.optional("operator", |node| choice(node, "operator", &operators))?;
        let name = fields::text(fields.required("name")?)?.into();
        self.push(Ask::Output { name, value: output_value(fields)? }, item);
        Ok(())
    }

    fn construct(&mut self, item: &Node) -> Read<()> {
        let known = ["scope", "operator", "target", "type", "attributes"];
        let fields = Fields::new(item, "a construct constraint", &known)?;
        choice(fields.required("operator")?, "operator", &[("equals", ())])?;
        let target: ResourceId = parsed(fields.required("target")?)?;
        let kind = fields.required("type")?;
        let written = fields::text(kind)?;
        let provider = if written.contains(':') { "" } else { "aws:" };
        let chosen: ResourceId = fields::parse_at(&format!("{provider}{written}"), kind)?;
        let id = chosen.named(target.name());
        if self.concrete.insert(target.clone(), id.clone()).is_some_and(|other| other != id) {
            return Err(error(kind, format!("`{target}` is given two types")));
        }
        self.push(Ask::add(&id), kind);
        for (name, node) in fields.table::<_, Vec<_>>("attributes", |_, node| Ok(node))? {
            self.push(Ask::set(&id, fields::parse_at(&name, node)?, Value::from_yaml(node)?), node);
        }
        Ok(())
    }
}

pub(crate) fn edge_data(node: &Node) -> Read<Option<Text>> {
    let access =
        Fields::new(node, "an edge's data", &["connection_type"])?.text("connection_type")?;
    Ok(access.filter(|access| !access.is_empty()))
}

pub(crate) fn output_value(fields: Fields) -> Read<Value> {
    match (fields.get("ref"), fields.get("value")) {
        (None, Some(value)) => Value::from_yaml(value),
        (Some(node), None) => match Value::from_yaml(node)? {
            reference @ Value::Ref(..) => Ok(reference),
            _ => Err(error(node, "`ref` must name a resource and one of its attributes")
                .help("Write it as `aws:s3_bucket:media#Arn`.")),
        },
        _ => Err(error(fields.node, "an output needs either `ref` or `value`")),
    }
}
