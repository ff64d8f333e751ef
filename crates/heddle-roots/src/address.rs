//! Where each backend keeps a state, in one spelling and without credentials.

use std::path::{Path, PathBuf};

use heddle_hcl::{Shape, Val};
use heddle_model::Value;
use heddle_source::RepoPath;

use crate::shapes::{GAP, clean, edit, from_value};

pub const DEFAULT_WORKSPACE: &str = "default";
pub const LOCAL_STATE: &str = "terraform.tfstate";

/// The address of a state, if the arguments settle it. `directory` is that of the root which
/// keeps or reads the state.
pub fn state_address(
    backend: &str,
    config: &Value,
    workspace: &str,
    directory: &RepoPath,
    checkout: &Path,
) -> Option<String> {
    let config = from_value(config);
    Locator { backend, config: &config, directory, checkout }.address(&workspace.into()).exact()
}

/// The file in which the local backend keeps a state. `directory` is absolute.
pub fn local_state_file(config: &Value, workspace: &str, directory: &Path) -> Option<PathBuf> {
    let path = local_path(&from_value(config), &workspace.into(), workspace == DEFAULT_WORKSPACE);
    Some(clean(directory.join(path.as_str()?).to_str()?).into())
}

/// Two parts, so that an unknown bucket cannot match part of a key.
#[derive(Clone, Debug)]
pub struct Address {
    pub scheme: String,
    /// The bucket or server.
    pub place: Val,
    /// The configuration leaves the server to the machine's own settings.
    pub place_is_implied: bool,
    pub name: Val,
}

impl Address {
    pub fn exact(&self) -> Option<String> {
        Some(self.spell(self.place.as_str()?, self.name.as_str()?))
    }

    /// With `*` for each unknown part.
    pub fn describe(&self) -> String {
        let text = |part: &Val| match part.shapes().as_slice() {
            [only] => only.to_string(),
            all => format!("{{{}}}", Vec::from_iter(all.iter().map(Shape::to_string)).join(",")),
        };
        self.spell(&text(&self.place), &text(&self.name))
    }

    fn spell(&self, place: &str, name: &str) -> String {
        match self.scheme.as_str() {
            "local" => format!("local:{name}"),
            "http" => name.to_owned(),
            scheme => format!("{scheme}://{place}/{name}"),
        }
    }
}

/// The arguments without which a backend has no address, or one that roots would share.
pub fn identifying_keys(backend: &str) -> &'static [&'static str] {
    match backend {
        "s3" => &["bucket", "key"],
        "gcs" => &["bucket", "prefix"],
        "azurerm" => &["storage_account_name", "container_name", "key"],
        "http" => &["address"],
        "pg" => &["conn_str", "schema_name"],
        "consul" => &["path"],
        "kubernetes" => &["secret_suffix"],
        "remote" | "cloud" => &["organization", "workspaces"],
        _ => &[],
    }
}

pub struct Locator<'a> {
    pub backend: &'a str,
    pub config: &'a Val,
    pub directory: &'a RepoPath,
    pub checkout: &'a Path,
}

/// The argument `key`, or `default` if it is not set.
pub fn argument(config: &Val, key: &str, default: impl Into<Val>) -> Val {
    let config = config.items().and_then(<[Val]>::first).unwrap_or(config);
    match config.fields().and_then(|fields| fields.get(key)) {
        _ if config.is_open() => Val::Unknown,
        None | Some(Val::Null) => default.into(),
        Some(set) => set.clone(),
    }
}

fn concat<const N: usize>(parts: [&Val; N]) -> Val {
    Val::concat(&parts.map(Val::clone)).unwrap_or_default()
}

/// Joins with slashes, and leaves out what is empty.
fn joined<const N: usize>(parts: [&Val; N]) -> Val {
    let present = parts.into_iter().filter(|part| part.as_str() != Some(""));
    let parts: Vec<_> = present.flat_map(|part| ["/".into(), part.clone()]).skip(1).collect();
    edit(&Val::concat(&parts).unwrap_or_default(), clean)
}

fn local_path(config: &Val, workspace: &Val, is_default: bool) -> Val {
    let or = |key, default: &str| {
        edit(&argument(config, key, ""), |set| if set.is_empty() { default } else { set }.into())
    };
    if is_default {
        return or("path", LOCAL_STATE);
    }
    joined([&or("workspace_dir", "terraform.tfstate.d"), workspace, &LOCAL_STATE.into()])
}

impl Locator<'_> {
    pub fn address(&self, workspace: &Val) -> Address {
        let is_default = workspace.as_str() == Some(DEFAULT_WORKSPACE);
        let mut address = self.address_as(workspace, is_default);
        if workspace.is_open() && workspace.shapes().iter().any(|it| it.matches(DEFAULT_WORKSPACE))
        {
            let default = self.address_as(&DEFAULT_WORKSPACE.into(), true);
            address.name = Val::one_of(&[&address.name, &default.name]);
        }
        address
    }

    /// The address in a workspace of which all that is known is that it is not the default one.
    pub fn in_other_workspace(&self) -> Address {
        self.address_as(&Val::Unknown, false)
    }

    fn address_as(&self, workspace: &Val, is_default: bool) -> Address {
        let needed = |key| argument(self.config, key, Val::Unknown);
        let optional = |key, default: &str| argument(self.config, key, default);
        let suffixed = |name: Val, separator: &str| {
            if is_default { name } else { concat([&name, &separator.into(), workspace]) }
        };
        let (place, name) = match self.backend {
            "s3" if is_default => (needed("bucket"), needed("key")),
            "s3" => {
                let prefix = optional("workspace_key_prefix", "env:");
                (needed("bucket"), joined([&prefix, workspace, &needed("key")]))
            }
            "gcs" => {
                let prefix = edit(&optional("prefix", ""), |it| it.trim_start_matches('/').into());
                (needed("bucket"), joined([&prefix, &concat([workspace, &".tfstate".into()])]))
            }
            "azurerm" => (
                joined([&needed("storage_account_name"), &needed("container_name")]),
                suffixed(needed("key"), "env:"),
            ),
            "local" => {
                let path = local_path(self.config, workspace, is_default);
                ("".into(), edit(&path, |path| self.in_checkout(path)))
            }
            "http" => ("".into(), edit(&needed("address"), public_url)),
            "pg" => (
                edit(&needed("conn_str"), database),
                joined([&optional("schema_name", "terraform_remote_state"), workspace]),
            ),
            "consul" => {
                let server = edit(&optional("address", ""), host_and_path);
                (server_in(server, optional("datacenter", "")), suffixed(needed("path"), "-env:"))
            }
            "kubernetes" => {
                let cluster = argument(self.config, "host", optional("config_context", ""));
                let secret = concat([&"tfstate-".into(), workspace, &"-".into()]);
                let secret = concat([&secret, &needed("secret_suffix")]);
                (
                    edit(&cluster, host_and_path),
                    joined([&optional("namespace", "default"), &secret]),
                )
            }
            "remote" | "cloud" | "tfe_outputs" => {
                let host = edit(&optional("hostname", "app.terraform.io"), str::to_lowercase);
                let workspaces = argument(self.config, "workspaces", Val::Null);
                let chosen = if is_default { &Val::Unknown } else { workspace };
                let name = match argument(&workspaces, "name", "") {
                    _ if self.backend == "tfe_outputs" => needed("workspace"),
                    name if name.as_str() != Some("") => name,
                    _ => concat([&argument(&workspaces, "prefix", ""), chosen]),
                };
                (host, joined([&needed("organization"), &name]))
            }
            _ => (Val::Unknown, Val::Unknown),
        };
        let is_hosted = matches!(self.backend, "remote" | "cloud" | "tfe_outputs");
        Address {
            scheme: if is_hosted { "tfe" } else { self.backend }.to_owned(),
            place_is_implied: self.backend == "tfe_outputs"
                || matches!(self.backend, "consul" | "kubernetes") && place.as_str() == Some(""),
            place: concat([&place]),
            name: concat([&name]),
        }
    }

    /// From the root of the checkout, so that every clone spells it alike. Only a path that was
    /// written as an absolute one outside the checkout stays so.
    fn in_checkout(&self, path: &str) -> String {
        if !path.starts_with('/') && !path.starts_with(GAP) {
            return clean(&format!("{}/{path}", self.directory));
        }
        let path = clean(path);
        match Path::new(&path).strip_prefix(self.checkout) {
            Ok(inside) => inside.display().to_string(),
            Err(_) => path,
        }
    }
}

fn server_in(server: Val, datacenter: Val) -> Val {
    if datacenter.as_str() == Some("") {
        server
    } else {
        concat([&server, &"/".into(), &datacenter])
    }
}

/// A URL without its scheme, user, password and query.
fn host_and_path(url: &str) -> String {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let rest = rest.split_once('?').map_or(rest, |(before, _)| before);
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let host = authority.rsplit('@').next().unwrap_or_default();
    format!("{host}{}", path.trim_end_matches('/'))
}

/// Keeps the parameters that may tell two states apart, and none that may be a credential.
fn public_url(url: &str) -> String {
    const NAMING: &[&str] =
        &["env", "environment", "id", "name", "path", "project", "stack", "state", "workspace"];
    let scheme = url.find("://").map_or("", |end| &url[..end + 3]);
    let parameters = url.split_once('?').into_iter().flat_map(|(_, query)| query.split('&'));
    let names_a_state = |pair: &&str| {
        let (name, value) = pair.split_once('=').unwrap_or_default();
        NAMING.contains(&name.to_lowercase().as_str()) || value.ends_with(".tfstate")
    };
    let query = parameters.filter(names_a_state).collect::<Vec<_>>().join("&");
    format!("{scheme}{}{}{query}", host_and_path(url), if query.is_empty() { "" } else { "?" })
}

/// `host[:port]/database` of a PostgreSQL connection string, which is a URL or `key=value` pairs.
fn database(connection: &str) -> String {
    let place = if let Some((_, rest)) = connection.split_once("://") {
        // A password that was not escaped may hold any character, so the last `@` ends it.
        let before_query = rest.rsplit_once('@').filter(|(user, _)| !user.contains("password="));
        host_and_path(before_query.map_or(rest, |(_, server)| server))
    } else if connection.contains('=') {
        let words = shlex::split(connection).unwrap_or_default();
        let value = |key| words.iter().find_map(|word| word.strip_prefix(key));
        let port = value("port=").map(|port| format!(":{port}")).unwrap_or_default();
        let [host, name] = ["host=", "dbname="].map(|key| value(key).unwrap_or(GAP));
        format!("{host}{port}/{name}")
    } else {
        GAP.to_owned()
    };
    place.replace(":5432/", "/")
}
