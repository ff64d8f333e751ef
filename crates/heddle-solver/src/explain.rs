//! Why a resource or a value is there.

use std::collections::HashSet;
use std::fmt::Write;

use heddle_source::Diagnostic;

use crate::fields::unknown;
use crate::intent::no_such_resource;
use crate::{Cause, Graph, PropertyPath, Resource, ResourceId, Value};

const MAX_OTHER_CAUSES: usize = 10;

impl Graph {
    /// `subject` is an id, a name, or either with `#Property.Path`.
    pub fn explain(&self, subject: &str) -> Result<String, Diagnostic> {
        let (id, path) =
            subject.split_once('#').map_or((subject, None), |(id, path)| (id, Some(path)));
        let resource = self.resolve(id)?;
        let Some(path) = path else { return Ok(why_it_exists(resource)) };
        let path: PropertyPath = path
            .parse()
            .map_err(|help| Diagnostic::error(format!("cannot read `{path}`")).help(help))?;
        if resource.kind.attributes.contains_key(path.property())
            && resource.get(path.property()).is_null()
        {
            return Ok(format!("{}#{path} is known once the resource is deployed\n", resource.id));
        }
        resource.kind.settable(&path, resource.imported)?;
        Ok(why_it_holds(resource, &path))
    }

    fn resolve(&self, written: &str) -> Result<&Resource, Diagnostic> {
        if let Ok(id) = written.parse::<ResourceId>()
            && !id.is_selector()
        {
            return self.find(&id).ok_or_else(|| no_such_resource(&id, self.resources.keys()));
        }
        let name = written.rsplit(':').next().unwrap_or_default();
        let mut named: Vec<_> = self.resources.values().filter(|it| it.id.name() == name).collect();
        if named.iter().any(|it| it.requested) {
            named.retain(|it| it.requested);
        }
        match named[..] {
            [only] => Ok(only),
            [] => Err(unknown("resource", written, self.resources.keys().map(ResourceId::name))),
            _ => {
                let ids: Vec<_> = named.iter().map(|it| format!("`{}`", it.id)).collect();
                Err(Diagnostic::error(format!("several resources are called `{name}`"))
                    .help(format!("Name one: {}.", ids.join(", "))))
            }
        }
    }
}

fn why_it_exists(resource: &Resource) -> String {
    let mut text = format!("{}\n", resource.id);
    write_chain(&mut text, &resource.causes[0], 1);
    let mut seen = HashSet::from([resource.causes[0].root().cited()]);
    let others: Vec<_> = resource
        .causes
        .iter()
        .map(|it| it.root().cited())
        .filter(|it| seen.insert(it.clone()))
        .collect();
    if !others.is_empty() {
        text.push_str("It is also needed by:\n");
    }
    for other in others.iter().take(MAX_OTHER_CAUSES) {
        let _ = writeln!(text, "  {other}");
    }
    if others.len() > MAX_OTHER_CAUSES {
        let _ = writeln!(text, "  and {} more", others.len() - MAX_OTHER_CAUSES);
    }
    text
}

fn why_it_holds(resource: &Resource, path: &PropertyPath) -> String {
    let value = resource.properties.at(&path.0);
    if value.is_null() {
        return format!("{}#{path} is not set\n", resource.id);
    }
    let mut text = match value.is_collection() {
        true => format!("{}#{path}\n", resource.id),
        false => format!("{}#{path} is {value}\n", resource.id),
    };
    let mut found = false;
    for write in &resource.writes {
        let gave_it = path.is_within(&write.path) && {
            let (list, rest) = (&path.0[..write.path.0.len()], &path.0[write.path.0.len()..]);
            match rest.first() {
                Some(item) if write.adds => {
                    let item = resource.properties.at(list).at(std::slice::from_ref(item));
                    write.value.items().iter().any(|added| is_start_of(added, item))
                        || !write.value.at(rest).is_null()
                }
                _ => write.adds || is_start_of(write.value.at(rest), value),
            }
        };
        let is_part = write.path.is_within(path) && write.path != *path;
        if gave_it || is_part {
            found = true;
            let shows_value = is_part || write.adds && write.path == *path;
            if shows_value {
                let name = write.value.get("Name");
                let _ = writeln!(
                    text,
                    "  {}: {}",
                    write.path,
                    if name.is_null() { &write.value } else { name }
                );
            }
            write_chain(&mut text, &write.cause, if shows_value { 2 } else { 1 });
        }
    }
    if !found {
        let kept = resource.kind.property_at(&path.0).is_some_and(|it| it.keep.is_some());
        let carried = if kept { ", or was when it was first solved" } else { "" };
        let _ = writeln!(text, "  because that is the default for {}{carried}", resource.id.kind());
        write_chain(&mut text, &resource.causes[0], 1);
    }
    text
}

/// Whether `value` grew from `written`, by defaults and contributions.
fn is_start_of(written: &Value, value: &Value) -> bool {
    match written {
        Value::Map(entries) => entries.iter().all(|(key, it)| is_start_of(it, value.get(key))),
        Value::List(items) => {
            items.iter().zip(value.items()).all(|(it, there)| is_start_of(it, there))
        }
        Value::Id(id) | Value::Ref(id, _) => {
            value.resource().is_some_and(|there| id.selects(there))
        }
        Value::Call(..) => matches!(value, Value::Call(..)),
        other => other == value,
    }
}

fn write_chain(text: &mut String, cause: &Cause, depth: usize) {
    let indent = "  ".repeat(depth);
    for link in cause.chain() {
        let _ = writeln!(text, "{indent}because {link}");
    }
    let _ = writeln!(text, "{indent}at {}", cause.location());
}
