//! Which program runs a root.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use heddle_engines::locate;
use heddle_roots::Binary;
use heddle_source::{Diagnostic, Location, locked};

use super::Cli;

/// The versions that programs have reported, by program and pin: a version manager's shim
/// answers by the pin.
#[derive(Default)]
pub struct Programs(Mutex<BTreeMap<(PathBuf, Option<String>), Version>>);

#[derive(Clone)]
pub struct Version {
    pub is_terraform: bool,
    pub number: String,
}

impl Version {
    pub fn minor(&self) -> (u32, u32) {
        minor(&self.number)
    }
}

fn minor(version: &str) -> (u32, u32) {
    let mut parts = version.split('.').map(|part| part.parse().unwrap_or(0));
    (parts.next().unwrap_or(0), parts.next().unwrap_or(0))
}

impl Programs {
    pub fn version(&self, cli: &Cli) -> Result<Version, Diagnostic> {
        let mut known = locked(&self.0);
        let key = (cli.program.clone(), cli.root.binary.version.clone());
        if let Some(version) = known.get(&key) {
            return Ok(version.clone());
        }
        let printed = cli.version()?;
        let found =
            regex!(r"(?m)^(\S+) v(\d+\.\d+\S*)").captures(&printed.stdout).ok_or_else(|| {
                Diagnostic::error(format!("{} did not tell its version", cli.program.display()))
                    .detail(printed.stderr.trim())
            })?;
        let version =
            Version { is_terraform: &found[1] == "Terraform", number: found[2].to_owned() };
        Ok(known.entry(key).or_insert(version).clone())
    }

    /// Another release may write a state that the pinned one cannot read. A different patch
    /// release only gets a note.
    pub fn hold_to_pin(&self, cli: &Cli) -> Result<Option<String>, Diagnostic> {
        let Binary { version: Some(pinned), source, .. } = &cli.root.binary else {
            return Ok(None);
        };
        let found = self.version(cli)?;
        let name = cli.program.file_name().unwrap_or_default().display();
        let difference = format!("version {pinned} is pinned, but {name} is {}", found.number);
        if found.minor() == minor(pinned) {
            return Ok((found.number != *pinned).then(|| format!("The {difference}.")));
        }
        Err(Diagnostic::error(difference)
            .at(source.as_ref().map(|file| Location::new(file, 0)))
            .help(format!(
                "Install it with a version manager or as `{name}-{pinned}` on PATH, or set \
                 `binary` for this stack in heddle.toml."
            )))
    }
}

/// The pinned version under a name of its own, if it is installed; else the plain name.
pub fn find(
    binary: &Binary,
    env: &BTreeMap<String, String>,
    checkout: &Path,
) -> Result<PathBuf, Diagnostic> {
    let names = binary.name.as_deref().map_or(vec!["tofu", "terraform"], |name| vec![name]);
    let versioned = names.iter().flat_map(|name| {
        binary.version.iter().flat_map(move |it| [format!("{name}-{it}"), format!("{name}{it}")])
    });
    let mut candidates = versioned.chain(names.iter().map(|name| name.to_string()));
    candidates.find_map(|name| locate(&name, env, checkout)).ok_or_else(|| {
        let why = binary.source.as_ref().map(|file| format!("{file} asks for it."));
        Diagnostic::error(format!("cannot find `{}`", names.join("` or `")))
            .detail(why.unwrap_or_default())
            .help(
                "Install OpenTofu (https://opentofu.org/docs/intro/install/) or Terraform on \
                 PATH, or set `binary` for this stack in heddle.toml.",
            )
    })
}
