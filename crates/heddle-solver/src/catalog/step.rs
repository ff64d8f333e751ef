use heddle_source::Location;
use heddle_yaml::Node;

use crate::Text;
use crate::expression::{Expr, expression, template};
use crate::fields::{Fields, Read, error, text};

/// Nested loops: each variable takes every item of its expression.
pub type Loops = Vec<(Text, Expr)>;

#[derive(Debug)]
pub struct Step {
    pub each: Loops,
    pub condition: Option<Expr>,
    /// For explanations: what the resource whose rule this is does, as in "writes logs".
    pub why: Option<Text>,
    pub action: Action,
    pub location: Location,
}

#[derive(Debug)]
pub enum Action {
    Make(Make),
    /// What the user set wins. With `clash`, a different value from anyone is an error.
    Set {
        place: Expr,
        value: Expr,
        clash: Option<Expr>,
    },
    /// Appends to a list, or merges into a map.
    Add {
        place: Expr,
        value: Expr,
    },
    Call {
        facet: Text,
        on: Expr,
        arguments: Vec<(Text, Expr)>,
    },
    /// Puts a resource in a VPC, with subnets of this type and a security group.
    Place {
        resource: Expr,
        subnets: Option<Expr>,
    },
    /// Opens a port of one resource to another.
    Admit {
        client: Expr,
        server: Expr,
        port: Expr,
    },
    /// Gives `user` what `resource` offers.
    Use {
        resource: Expr,
        user: Expr,
        access: Text,
    },
    Require {
        condition: Expr,
        property: Text,
        message: Expr,
        help: Option<Expr>,
        only_warns: bool,
    },
    Do(Vec<Step>),
}

#[derive(Debug)]
pub struct Make {
    pub kind: Text,
    pub name: Expr,
    pub with: Option<Expr>,
    /// Where its id goes. If that is set already, nothing is made.
    pub into: Option<Expr>,
    /// One of the user's resources serves instead, if these properties match.
    pub reuse: Option<Vec<Text>>,
    /// All who ask for this name get the same resource.
    pub shared: bool,
    pub variable: Option<Text>,
}

const ACTIONS: [(&str, &[&str]); 11] = [
    ("make", &["name", "with", "into", "reuse", "shared", "as"]),
    ("set", &["to", "clash"]),
    ("add", &["to"]),
    ("call", &["on", "with"]),
    ("grant", &["to", "name"]),
    ("place", &["subnets"]),
    ("admit", &["to", "port"]),
    ("use", &["by", "access"]),
    ("require", &["property", "else", "help"]),
    ("expect", &["property", "else", "help"]),
    ("do", &[]),
];

pub fn steps(fields: Fields, key: &str) -> Read<Vec<Step>> {
    fields.list(key, step)
}

pub fn loops(fields: Fields) -> Read<Loops> {
    fields.table("each", |_, node| expression(node))
}

pub fn make(kind: &str, fields: Fields) -> Read<Make> {
    Ok(Make {
        kind: kind.into(),
        name: template(fields.required("name")?)?,
        with: fields.optional("with", template)?,
        into: fields.optional("into", expression)?,
        reuse: fields.optional("reuse", |_| fields.texts("reuse"))?,
        shared: fields.flag("shared")?,
        variable: fields.text("as")?,
    })
}

fn step(node: &Node) -> Read<Step> {
    let Some((verb, keys)) = ACTIONS.iter().find(|(verb, _)| node.get(verb).is_some()) else {
        let verbs = ACTIONS.map(|(verb, _)| verb).join(", ");
        return Err(error(node, "a step does nothing").help(format!("Use one of: {verbs}.")));
    };
    let fields = Fields::new(node, "a step", &[&[verb, "each", "if", "why"], *keys].concat())?;
    let code = |key| expression(fields.required(key)?);
    let data = |key| template(fields.required(key)?);
    let word = |key| text(fields.required(key)?);
    let action = match *verb {
        "make" => Action::Make(make(word("make")?, fields)?),
        "set" => Action::Set {
            place: code("set")?,
            value: data("to")?,
            clash: fields.optional("clash", template)?,
        },
        "add" => Action::Add { place: code("to")?, value: data("add")? },
        "call" => Action::Call {
            facet: word("call")?.into(),
            on: code("on")?,
            arguments: fields.table("with", |_, node| template(node))?,
        },
        "grant" => Action::Call {
            facet: "grant".into(),
            on: code("to")?,
            arguments: vec![("name".into(), data("name")?), ("statements".into(), data("grant")?)],
        },
        "place" => Action::Place {
            resource: code("place")?,
            subnets: fields.optional("subnets", template)?,
        },
        "admit" => {
            Action::Admit { client: code("admit")?, server: code("to")?, port: data("port")? }
        }
        "use" => Action::Use {
            resource: code("use")?,
            user: code("by")?,
            access: word("access")?.into(),
        },
        "do" => Action::Do(steps(fields, "do")?),
        _ => Action::Require {
            condition: code(verb)?,
            property: word("property")?.into(),
            message: data("else")?,
            help: fields.optional("help", template)?,
            only_warns: *verb == "expect",
        },
    };
    Ok(Step {
        each: loops(fields)?,
        condition: fields.optional("if", expression)?,
        why: fields.text("why")?,
        action,
        location: node.location.clone(),
    })
}
