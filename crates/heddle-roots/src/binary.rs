//! Which program runs a root.

use std::sync::Arc;

use heddle_source::RepoPath;

use crate::Binary;
use crate::sources::Sources;

pub const LOCK_FILE: &str = ".terraform.lock.hcl";

/// In one directory, an earlier file wins.
const PIN_FILES: &[&str] = &[
    ".opentofu-version",
    ".terraform-version",
    "mise.local.toml",
    ".mise.local.toml",
    "mise.toml",
    ".mise.toml",
    "mise/config.toml",
    ".mise/config.toml",
    ".config/mise.toml",
    ".config/mise/config.toml",
    ".tool-versions",
];

#[derive(Clone)]
pub struct Pin {
    program: &'static str,
    version: String,
    file: RepoPath,
}

/// `declared` is the choice of `heddle.toml`; `data` is where `init` keeps its files.
pub fn choose(sources: &Sources, root: &RepoPath, declared: Option<&str>, data: &str) -> Binary {
    let mut pins = root.ancestors().map(|directory| pins_in(sources, &directory));
    let pinned = |pin: &Pin| Binary {
        name: Some(pin.program.to_owned()),
        version: exact(&pin.version),
        source: Some(pin.file.clone()),
    };
    if let Some(name) = declared {
        let own = pins.find_map(|pins| pins.iter().find(|pin| pin.program == name).map(pinned));
        return own.unwrap_or_else(|| Binary {
            name: Some(name.to_owned()),
            version: None,
            source: RepoPath::new(heddle_engines::config::FILE),
        });
    }
    let Some(nearest) = pins.find(|pins| !pins.is_empty()) else {
        return evidence(sources, root, data).unwrap_or_default();
    };
    let pins_both = nearest.iter().any(|pin| pin.program != nearest[0].program);
    let used = pins_both.then(|| evidence(sources, root, data)?.name).flatten();
    pinned(nearest.iter().find(|pin| Some(pin.program) == used.as_deref()).unwrap_or(&nearest[0]))
}

fn evidence(sources: &Sources, root: &RepoPath, data: &str) -> Option<Binary> {
    let binary = |name: &str, source| Binary { name: Some(name.to_owned()), version: None, source };
    let module = sources.module(root, true);
    if module.has_tofu_files {
        let file = module.files.iter().find(|file| file.file_name().contains(".tofu"));
        return Some(binary("tofu", file.cloned()));
    }
    // OpenTofu can be told to use the other registry, so its own is looked for first.
    let registries = [("tofu", "registry.opentofu.org"), ("terraform", "registry.terraform.io")];
    let lock = sources.optional_text(root, LOCK_FILE).unwrap_or_default();
    let by_lock = match lock.lines().next() {
        Some(header) if header.contains("\"tofu init\"") => Some(&registries[0]),
        _ => registries.iter().find(|(_, host)| lock.contains(&format!("\"{host}/"))),
    };
    if let Some((name, _)) = by_lock {
        return Some(binary(name, Some(root.child(LOCK_FILE))));
    }
    let providers = sources.resolve(root, &format!("{data}/providers"))?;
    let is_there = |host| providers.kind.is_some() && sources.has(&providers.path, host);
    let (name, _) = registries.iter().find(|(_, host)| is_there(host))?;
    Some(binary(name, None))
}

fn pins_in(sources: &Sources, directory: &RepoPath) -> Arc<[Pin]> {
    sources.pins.get(directory.clone(), || {
        let mut pins = Vec::new();
        for name in PIN_FILES {
            let first = name.split('/').next().unwrap_or_default();
            let text =
                sources.has(directory, first).then(|| sources.optional_text(directory, name));
            let (Some(text), Some(file)) = (text.flatten(), directory.join(name)) else { continue };
            for (tool, version) in tools(name, &text) {
                let program = match tool.rsplit([':', '/']).next() {
                    Some("opentofu" | "tofu") => "tofu",
                    Some("terraform") => "terraform",
                    _ => continue,
                };
                pins.push(Pin { program, version, file: file.clone() });
            }
        }
        pins.into()
    })
}

/// Each tool that a version file names, with its version.
fn tools(file: &str, text: &str) -> Vec<(String, String)> {
    let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default());
    if let Some(tool) = file.strip_prefix('.').and_then(|name| name.strip_suffix("-version")) {
        let version = lines.flat_map(str::split_whitespace).next().unwrap_or_default();
        return vec![(tool.to_owned(), version.to_owned())];
    }
    if file == ".tool-versions" {
        let pair = |line: &str| {
            let mut words = line.split_whitespace().map(str::to_owned);
            words.next().zip(words.next())
        };
        return lines.filter_map(pair).collect();
    }
    let version = |mut value: &toml::Value| {
        value = value.get(0).unwrap_or(value);
        value.get("version").unwrap_or(value).as_str().unwrap_or_default().to_owned()
    };
    let document = text.parse::<toml::Table>().unwrap_or_default();
    let tools = document.get("tools").and_then(toml::Value::as_table).into_iter().flatten();
    tools.map(|(tool, value)| (tool.clone(), version(value))).collect()
}

fn exact(version: &str) -> Option<String> {
    let version = version.strip_prefix('v').unwrap_or(version);
    let numbers: Vec<_> = version.split('-').next()?.split('.').collect();
    let is_exact = numbers.len() == 3 && numbers.iter().all(|part| part.parse::<u32>().is_ok());
    is_exact.then(|| version.to_owned())
}

pub fn is_pin(file: &RepoPath) -> bool {
    PIN_FILES.iter().any(|name| file.as_str().ends_with(name))
}

impl Binary {
    /// Whether the program is one that leaves `.tofu` files alone.
    pub fn is_terraform(&self) -> bool {
        let program = self.name.as_deref().and_then(|name| name.rsplit('/').next());
        program.is_some_and(|program| program.starts_with("terraform"))
    }
}
