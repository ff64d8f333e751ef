//! What heddle needs from a state, whichever way the engine printed it.

use std::collections::BTreeMap;

use heddle_engines::{Output, Outputs};
use heddle_model::{Secrets, Step, Value};
use serde_json::Value as Json;

use crate::link::ASKED_PREFIX;

pub const REMOTE_STATE: &str = "terraform_remote_state";

#[derive(Clone, Default)]
pub struct State {
    pub objects: Vec<Object>,
    pub outputs: Outputs,
    /// Empty until the state is first stored.
    pub lineage: String,
}

/// The block that an object comes from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BlockName {
    /// The module calls that lead to it, as in `network.subnets`.
    pub module: String,
    /// As an expression refers to it: `aws_vpc.main` or `data.aws_ami.base`.
    pub name: String,
}

#[derive(Clone)]
pub struct Object {
    pub address: String,
    pub block: BlockName,
    /// With the parts marked that the engine knows to be sensitive.
    pub value: Value,
    /// Tainted or deposed.
    pub unfinished: bool,
}

/// The evaluated arguments of a `terraform_remote_state` block.
#[derive(Clone, PartialEq)]
pub struct Asked {
    pub backend: String,
    pub config: Value,
    pub workspace: String,
}

/// What one read of another state gave.
pub struct RecordedRead {
    /// What the user's code asked for.
    pub asked: Asked,
    /// The file that a linked preview read instead, or that the code itself names.
    pub served_from: Option<String>,
    /// `None` if the read failed.
    pub outputs: Option<Value>,
    pub defaults: Value,
}

impl BlockName {
    /// The module block that calls this one's module.
    pub fn caller(&self) -> Option<Self> {
        let (parent, call) = self.module.rsplit_once('.').unwrap_or(("", &self.module));
        let name = format!("module.{call}");
        (!call.is_empty()).then(|| Self { module: parent.to_owned(), name })
    }

    /// From a resource in a state or a plan.
    pub fn of(resource: &Json, module_address: &str) -> Self {
        let mode = if resource["mode"] == "data" { "data." } else { "" };
        let name = format!("{mode}{}.{}", text(&resource["type"]), text(&resource["name"]));
        let keys = regex!(r#"\[(?:\d+|"(?:[^"\\]|\\.)*")\]"#);
        let bare = keys.replace_all(module_address, "");
        Self { module: bare.split('.').skip(1).step_by(2).collect::<Vec<_>>().join("."), name }
    }
}

impl Asked {
    fn of(arguments: &Value) -> Option<Self> {
        Some(Self {
            backend: arguments.field("backend").as_str()?.to_owned(),
            config: arguments.field("config").clone(),
            workspace: arguments.field("workspace").as_str().unwrap_or("default").to_owned(),
        })
    }
}

impl State {
    /// Reads a state file. `None` if it is not a plain one: encrypted, say.
    pub fn parse(file: &[u8]) -> Option<Self> {
        if file.trim_ascii().is_empty() {
            return Some(Self::default());
        }
        let json: Json = serde_json::from_slice(file).ok()?;
        if json["version"] != 4 {
            return None;
        }
        let mut objects = Vec::new();
        for resource in items(&json["resources"]) {
            let module = text(&resource["module"]);
            let block = BlockName::of(resource, module);
            for instance in items(&resource["instances"]) {
                let mut value = untyped(&instance["attributes"]);
                for path in items(&instance["sensitive_attributes"]) {
                    hide_at(&mut value, items(path));
                }
                let key =
                    instance.get("index_key").map(|key| format!("[{key}]")).unwrap_or_default();
                let dot = if module.is_empty() { "" } else { "." };
                objects.push(Object {
                    address: format!("{module}{dot}{}{key}", block.name),
                    block: block.clone(),
                    value,
                    unfinished: instance["status"] == "tainted"
                        || instance.get("deposed").is_some(),
                });
            }
        }
        let is_stored = json["serial"].as_u64().is_some_and(|serial| serial > 0);
        let lineage = if is_stored { text(&json["lineage"]) } else { "" }.to_owned();
        Some(Self { objects, outputs: outputs(&json["outputs"]), lineage })
    }

    /// Reads the `values` of a state as `show -json` prints it.
    pub fn from_shown(values: &Json) -> Self {
        let (mut objects, mut modules) = (Vec::new(), vec![&values["root_module"]]);
        while let Some(module) = modules.pop() {
            modules.extend(items(&module["child_modules"]));
            objects.extend(items(&module["resources"]).iter().map(|resource| Object {
                address: text(&resource["address"]).to_owned(),
                block: BlockName::of(resource, text(&module["address"])),
                value: marked(&resource["values"], &Json::Null, &resource["sensitive_values"]),
                unfinished: resource["tainted"] == true || resource.get("deposed_key").is_some(),
            }));
        }
        Self { objects, outputs: outputs(&values["outputs"]), lineage: String::new() }
    }

    pub fn managed(&self) -> impl Iterator<Item = &Object> {
        self.objects.iter().filter(|object| !object.block.name.starts_with("data."))
    }

    pub fn remote_states(&self) -> impl Iterator<Item = &Object> {
        let prefix = format!("data.{REMOTE_STATE}.");
        self.objects.iter().filter(move |object| object.block.name.starts_with(&prefix))
    }

    /// In a linked preview, each read has a twin that records what the code asked for.
    pub fn reads(&self) -> Vec<RecordedRead> {
        let twin_marker = format!("{REMOTE_STATE}.{ASKED_PREFIX}");
        let mut pairs = BTreeMap::<String, [Option<&Value>; 2]>::new();
        for object in self.remote_states() {
            let address = object.address.replace(&twin_marker, &format!("{REMOTE_STATE}."));
            let is_twin = address != object.address;
            pairs.entry(address).or_default()[usize::from(is_twin)] = Some(&object.value);
        }
        let record = |[read, twin]: [Option<&Value>; 2]| {
            let path = read.and_then(|read| read.field("config").field("path").as_str());
            Some(RecordedRead {
                asked: Asked::of(twin.map(|twin| twin.field("defaults")).or(read)?)?,
                served_from: path.map(str::to_owned),
                outputs: read.map(|read| read.field("outputs").clone()),
                defaults: read.map(|read| read.field("defaults").clone()).unwrap_or_default(),
            })
        };
        pairs.into_values().filter_map(record).collect()
    }

    pub fn record_secrets(&self, secrets: &Secrets) {
        let objects = self.objects.iter().map(|object| &object.value);
        let outputs = self.outputs.values().map(|output| &output.value);
        objects.chain(outputs).for_each(|value| secrets.add_marked(value));
    }
}

pub fn items(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

pub fn entries(json: &Json) -> impl Iterator<Item = (&String, &Json)> {
    json.as_object().into_iter().flatten()
}

pub fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}

/// A null output is not stored, so no reader sees one.
fn outputs(json: &Json) -> Outputs {
    let output = |(name, output): (&String, &Json)| {
        let value = marked(&output["value"], &Json::Null, &output["sensitive"]);
        (name.clone(), Output { value, value_type: output.get("type").cloned() })
    };
    entries(json).map(output).filter(|(_, output)| !output.value.is_null()).collect()
}

/// A value together with the engine's masks of its unknown and sensitive parts.
pub fn marked(json: &Json, unknown: &Json, sensitive: &Json) -> Value {
    let mut value = match json {
        _ if *unknown == true => Value::Unknown,
        Json::Array(values) => Value::List(
            (values.iter().enumerate())
                .map(|(index, value)| marked(value, &unknown[index], &sensitive[index]))
                .collect(),
        ),
        Json::Object(fields) => {
            let unknown_keys = entries(unknown).filter(|(_, mask)| **mask == true).map(|it| it.0);
            let field =
                |key: &String| (key.clone(), marked(&json[key], &unknown[key], &sensitive[key]));
            Value::Map(fields.keys().chain(unknown_keys).map(field).collect())
        }
        scalar => scalar.into(),
    };
    if *sensitive == true {
        value.hide();
    }
    value
}

/// A state stores an attribute that may have any type as `{"value": …, "type": …}`.
fn untyped(attributes: &Json) -> Value {
    let field = |(key, json): (&String, &Json)| {
        let is_wrapped = entries(json).count() == 2 && json.get("type").is_some();
        (key.clone(), json.get("value").filter(|_| is_wrapped).unwrap_or(json).into())
    };
    Value::Map(entries(attributes).map(field).collect())
}

/// Where a path cannot be followed, into a set for one, all that it has reached is hidden.
fn hide_at(value: &mut Value, path: &[Json]) {
    let step =
        path.first().map(|step| match step["value"].get("value").unwrap_or(&step["value"]) {
            Json::Number(index) => Some(Step::Index(index.as_u64()? as usize)),
            key => key.as_str().map(|key| Step::Key(key.to_owned())),
        });
    match step.flatten() {
        Some(step) if matches!(step, Step::Key(_)) == matches!(value.unmarked(), Value::Map(_)) => {
            value.at_mut(&[step]).into_iter().for_each(|part| hide_at(part, &path[1..]));
        }
        _ => value.hide(),
    }
}
