//! A stack's config against the declarations of its project. No message quotes a value.

use heddle_engines::config::StackSettings;
use heddle_model::{Value, hide_by_name};
use heddle_source::{Diagnostic, EntryKind, Tree, closest};
use heddle_yaml::{Dialect, Node, Typed};

use crate::discover::{Project, descendants};

/// The problems of the project file that are the same for every stack.
pub fn check_project(project: &Project, tree: &dyn Tree) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    if let Some(setting) = project.config_directory_setting()
        && tree.kind(&project.config_directory) != Some(EntryKind::Directory)
    {
        found.push(
            Diagnostic::error(format!(
                "the `stackConfigDir` of project {} is missing",
                project.name
            ))
            .at(setting.location.clone())
            .help(format!("Create {}, or correct the path.", project.config_directory)),
        );
    }
    for (key, declaration) in declarations(project) {
        let has = |field| declaration.get(field).is_some();
        let default = declaration.get("default");
        let (problem, help) = if has("default") && has("value") {
            ("has both `default` and `value`", "Keep one of them.")
        } else if !is_own(project, key) && (has("type") || has("default")) {
            ("belongs to another namespace", "Give it only a `value`.")
        } else if declaration.text_at(&["type"]) == Some("array") && !has("items") {
            ("is an array without `items`", "Add `items` with the `type` of each.")
        } else if default.is_some_and(|default| !has_type(default, declaration, false)) {
            ("has a `default` of another type", "Correct the `default` or the `type`.")
        } else {
            continue;
        };
        let summary = format!("the config key `{key}` of project {} {problem}", project.name);
        found.push(Diagnostic::error(summary).at(declaration.location.clone()).help(help));
    }
    found
}

pub fn check_stack(
    project: &Project,
    stack: &str,
    document: &Node,
    settings: &StackSettings,
) -> Vec<Diagnostic> {
    let (owner, mut found) = (format!("stack {}/{stack}", project.name), Vec::new());
    let encrypt = |key: &str| {
        format!("Run `pulumi config set --secret --stack {stack} {key}`, and change the secret.")
    };
    let entries: Vec<_> = document.get("config").into_iter().flat_map(Node::entries).collect();
    // Pulumi reads a key with these as a path into another key's value.
    for (key, declaration) in declarations(project).filter(|(key, _)| !key.contains(['.', '['])) {
        if settings.inputs.keys().any(|it| project.qualified(it) == project.qualified(key)) {
            continue;
        }
        let value = project.value(document, key);
        let problem = match value {
            // An ESC environment may supply it.
            None if document.get("environment").is_some() || !is_own(project, key) => continue,
            None => {
                let bare = entries.iter().filter_map(|(name, _)| name.rsplit(':').next());
                let undeclared = bare.filter(|it| project.entry(&project.document, it).is_none());
                let help = match closest(key, undeclared) {
                    Some(near) => format!("Is `{near}` meant to be `{}`?", project.qualified(key)),
                    None => format!("Set it in {}.", project.stack_file(stack)),
                };
                Diagnostic::error(format!("{owner} lacks the config key `{key}`")).help(help)
            }
            Some(value) if is_secret(declaration) && !holds_ciphertext(value) => {
                Diagnostic::error(format!("{owner} has the secret `{key}` in plain text"))
                    .help(encrypt(key))
            }
            Some(value) if !has_type(value, declaration, true) => {
                let wanted = type_name(declaration);
                Diagnostic::error(format!("the config key `{key}` of {owner} is not {wanted}"))
                    .help(format!("Correct the value, or its type at {}.", declaration.location))
            }
            Some(_) => continue,
        };
        found.push(problem.at(value.unwrap_or(declaration).location.clone()));
    }
    for (key, node) in entries {
        let is_declared = project.entry(&project.document, key).is_some_and(is_secret);
        let mut named = Value::Map([(key.to_owned(), plain(node))].into());
        hide_by_name(&mut named);
        if named.has_secret() && !is_declared {
            let summary = format!("`{key}` of {owner} looks like a secret in plain text");
            found.push(Diagnostic::warning(summary).at(node.location.clone()).help(encrypt(key)));
        }
    }
    found
}

/// The values of keys that are declared secret and not encrypted.
pub fn plain_secrets(project: &Project, document: &Node) -> Vec<Value> {
    let secret = declarations(project).filter(|(_, declaration)| is_secret(declaration));
    let values = secret.filter_map(|(key, _)| project.value(document, key));
    values.filter(|value| !holds_ciphertext(value)).map(plain).collect()
}

fn plain(node: &Node) -> Value {
    (&node.to_json(Dialect::Resource)).into()
}

fn declarations(project: &Project) -> impl Iterator<Item = (&str, &Node)> {
    project.document.get("config").into_iter().flat_map(Node::entries)
}

fn is_own(project: &Project, key: &str) -> bool {
    project.qualified(key).split(':').next() == Some(&project.name)
}

pub fn is_secret(declaration: &Node) -> bool {
    declaration.text_at(&["secret"]) == Some("true")
}

pub fn is_ciphertext(node: &Node) -> bool {
    node.get("secure").is_some() && node.entries().count() == 1
}

pub fn holds_ciphertext(node: &Node) -> bool {
    descendants(node).iter().any(|(_, part)| is_ciphertext(part))
}

/// A scalar `at_top` of a stack's config is text, however it is written.
fn has_type(value: &Node, declaration: &Node, at_top: bool) -> bool {
    let typed = value.typed(Dialect::Resource);
    match declaration.text_at(&["type"]).unwrap_or_default() {
        "string" | "integer" | "boolean" if is_ciphertext(value) => true,
        "string" => matches!(typed, Some(Typed::String(_))) || at_top && typed.is_some(),
        "integer" => match typed {
            Some(Typed::String(text)) => text.parse::<i64>().is_ok(),
            typed => matches!(typed, Some(Typed::Int(_))),
        },
        "boolean" => {
            matches!(typed, Some(Typed::Bool(_))) || matches!(value.text(), Some("true" | "false"))
        }
        "object" => value.as_mapping().is_some() && !is_ciphertext(value),
        "array" => value.as_sequence().is_some_and(|items| {
            let each = declaration.get("items");
            items.iter().all(|item| each.is_none_or(|each| has_type(item, each, false)))
        }),
        _ => true,
    }
}

fn type_name(declaration: &Node) -> String {
    let levels = std::iter::successors(Some(declaration), |level| level.get("items"));
    let names: Vec<_> = levels.filter_map(|level| level.text_at(&["type"])).collect();
    format!("of type {}", names.join(" of "))
}
