//! The stack's config with its declared inputs, in a private file. Pulumi is always given that
//! one, as it writes to the file that it reads.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use heddle_engines::{Failure, failure};
use heddle_model::Value;
use heddle_source::{Diagnostic, Location};
use heddle_yaml::{Entry, Node};
use serde_json::Value as Json;

use crate::schema;
use crate::session::Session;
use crate::values::text;

/// The key under which each secret is encrypted in turn.
const SPARE_KEY: &str = "heddle:input";

impl Session<'_> {
    pub fn stack_document(&self) -> Result<Node, Failure> {
        self.detail.project.stack_document(self.job.tree, &self.stack).map_err(failure)
    }

    /// A private copy of the stack's own file.
    fn copy_config(&self) -> Result<PathBuf, Failure> {
        let (tree, file) = (self.job.tree, self.detail.project.stack_file(&self.stack));
        let content =
            tree.kind(&file).map(|_| tree.read_text(&file)).transpose().map_err(failure)?;
        // JSON is YAML too.
        let copy = self.scratch.private("config.yaml");
        self.scratch.write(&copy, content.unwrap_or_default()).map_err(failure)?;
        Ok(copy)
    }

    /// Programs can read an encrypted value as plain text, and it then has no mark.
    pub fn learn_secret_config(&mut self) -> Result<(), Failure> {
        let document = self.stack_document()?;
        let plain = schema::plain_secrets(&self.detail.project, &document);
        plain.iter().for_each(|secret| self.secrets.add(secret));
        let is_reachable = self.state.exists() || self.private.is_some();
        if !is_reachable
            || !schema::holds_ciphertext(&document) && document.get("environment").is_none()
        {
            return Ok(());
        }
        let mut command = self.on_stack(&["config", "--show-secrets", "--json"]);
        let all = self.json("config", command.arg("--config-file").arg(self.copy_config()?))?;
        let entries = all.as_object().into_iter().flatten();
        for (key, entry) in entries.filter(|(_, entry)| entry["secret"] == true) {
            match (entry.get("objectValue"), self.detail.project.entry(&document, key)) {
                (Some(clear), Some(written)) => self.learn_encrypted_parts(written, clear),
                (Some(clear), None) => self.secrets.add(&clear.into()),
                (None, _) => self.secrets.add(&text(&entry["value"]).into()),
            }
        }
        Ok(())
    }

    fn learn_encrypted_parts(&self, written: &Node, clear: &Json) {
        if schema::is_ciphertext(written) {
            return self.secrets.add(&clear.into());
        }
        for (key, part) in written.entries() {
            self.learn_encrypted_parts(part, &clear[key]);
        }
        for (index, part) in written.items().iter().enumerate() {
            self.learn_encrypted_parts(part, &clear[index]);
        }
    }

    /// `None` if Pulumi Cloud may keep the config itself.
    pub fn write_config(&self) -> Result<Option<PathBuf>, Failure> {
        let (project, variables) = (&self.detail.project, &self.job.variables);
        if variables.is_empty() {
            let has_file = self.job.tree.kind(&project.stack_file(&self.stack)).is_some();
            let is_local = has_file || self.backend.is_self_managed();
            return is_local.then(|| self.copy_config()).transpose();
        }
        let file = self.copy_config()?;
        let mut inputs = Vec::new();
        for (key, value) in variables.iter().filter(|(_, value)| !value.is_null()) {
            inputs.push(Entry::new(project.qualified(key), self.input(key, value, &file)?));
        }
        // Encrypting may have added the salt.
        let mut document = read(&file)?;
        let own = document.get("config").and_then(Node::as_mapping).unwrap_or_default();
        let is_kept = |entry: &&Entry| {
            let key = project.qualified(&entry.key.text);
            key != SPARE_KEY && variables.keys().all(|input| project.qualified(input) != key)
        };
        let entries = own.iter().filter(is_kept).cloned().chain(inputs).collect();
        document.set("config", Node::mapping(entries, nowhere()));
        let mut printed = String::new();
        print(&document, 0, &mut printed);
        self.scratch.write(&file, printed).map_err(failure)?;
        Ok(Some(file))
    }

    /// Pulumi encrypts only text, so a secret number keeps its type only inside encrypted JSON.
    fn input(&self, key: &str, value: &Value, file: &Path) -> Result<Node, Failure> {
        let project = &self.detail.project;
        let declaration = project.entry(&project.document, key);
        let is_secret = declaration.is_some_and(schema::is_secret);
        if !hides_more_than_text(value, is_secret) {
            return self.node(value, is_secret, file);
        }
        match declaration.and_then(|it| it.get("type")) {
            Some(kind) if matches!(kind.text(), Some("object" | "array")) => Err(failure(
                Diagnostic::error(format!("the input `{key}` holds a secret number or boolean"))
                    .at(kind.location.clone())
                    .detail("Under a key of this type, Pulumi would turn it into text.")
                    .help("Remove the `type`, and the value is encrypted whole."),
            )),
            _ => self.encrypted(&self.as_seen(&value.expose().to_string()), file),
        }
    }

    fn node(&self, value: &Value, is_secret: bool, file: &Path) -> Result<Node, Failure> {
        Ok(match value {
            Value::Secret(inner) => self.node(inner, true, file)?,
            Value::List(items) => {
                let items = items.iter().map(|item| self.node(item, is_secret, file));
                Node::sequence(items.collect::<Result<_, _>>()?, nowhere())
            }
            Value::Map(fields) => {
                let entry = |(key, field): (&String, _)| {
                    Ok(Entry::new(key.as_str(), self.node(field, is_secret, file)?))
                };
                Node::mapping(fields.iter().map(entry).collect::<Result<_, Failure>>()?, nowhere())
            }
            Value::String(text) if is_secret => self.encrypted(&self.as_seen(text), file)?,
            Value::String(text) => Node::string(self.as_seen(text), nowhere()),
            scalar => Node::from_json(&scalar.expose(), &nowhere()),
        })
    }

    fn encrypted(&self, secret: &str, file: &Path) -> Result<Node, Failure> {
        let input = self.scratch.private("secret");
        // Pulumi drops one line ending from what it reads.
        self.scratch.write(&input, format!("{secret}\n")).map_err(failure)?;
        let cli = self.cli().reading(&input);
        let mut command = cli.command(&["config", "set", "--secret", SPARE_KEY]);
        command.arg("--stack").arg(&self.stack).arg("--config-file").arg(file);
        self.succeeded("config set", cli.run(&mut command)?)?;
        let written = read(file)?.at(&["config", SPARE_KEY]).cloned();
        written.ok_or_else(|| failure(std::io::Error::other("`pulumi config set` set nothing")))
    }
}

fn hides_more_than_text(value: &Value, is_secret: bool) -> bool {
    match value {
        Value::Secret(inner) => hides_more_than_text(inner, true),
        Value::List(items) => items.iter().any(|it| hides_more_than_text(it, is_secret)),
        Value::Map(fields) => fields.values().any(|it| hides_more_than_text(it, is_secret)),
        Value::Bool(_) | Value::Number(_) => is_secret,
        _ => false,
    }
}

fn nowhere() -> Location {
    Location::new("", 0)
}

fn read(file: &Path) -> Result<Node, Failure> {
    let text = fs_err::read_to_string(file).map_err(failure)?;
    let documents = heddle_yaml::parse(&text, "the stack's config").map_err(failure)?;
    Ok(documents.into_iter().next().unwrap_or_else(|| Node::null(nowhere())))
}

/// An unquoted scalar stays as it was written, so Pulumi reads in it what it would have.
fn print(node: &Node, depth: usize, out: &mut String) {
    let quoted = |text: &str| {
        let escape =
            |it: &regex::Captures| format!("\\u{:04x}", it[0].chars().next().map_or(0, u32::from));
        let json = Json::from(text).to_string();
        regex!(r"[\x7f-\x9f\x{2028}\x{2029}\x{feff}\x{fffe}\x{ffff}]")
            .replace_all(&json, escape)
            .into_owned()
    };
    let entries = node.entries().map(|(key, value)| (format!("{}:", quoted(key)), value));
    let parts: Vec<_> = entries.chain(node.items().iter().map(|it| ("-".to_owned(), it))).collect();
    match node.as_scalar() {
        Some(scalar) if scalar.is_plain() && !scalar.text.contains('\n') => *out += &scalar.text,
        Some(scalar) => *out += &quoted(&scalar.text),
        None if parts.is_empty() => *out += if node.as_mapping().is_some() { "{}" } else { "[]" },
        None => {}
    }
    for (label, part) in parts {
        let _ = write!(out, "\n{}{label} ", "  ".repeat(depth));
        print(part, depth + 1, out);
    }
}
