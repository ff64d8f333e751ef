//! Running the `helm` program, and the cache of the charts that it pulls.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock};
use std::{fs, io};

use heddle_engines::Context;
use heddle_source::{Diagnostic, RepoPath, locked};

use super::chart::Address;
use crate::artifact::{Artifact, File, unpack};
use crate::build::Unbuilt;

type Pulled = Result<Arc<Artifact>, Unbuilt>;

pub struct Program {
    pub context: Arc<Context>,
    path: OnceLock<Option<PathBuf>>,
    pulled: Mutex<HashMap<Address, Arc<OnceLock<Pulled>>>>,
}

impl From<io::Error> for Unbuilt {
    fn from(error: io::Error) -> Self {
        Self::OutOfReach(format!("heddle could not prepare the chart: {error}."))
    }
}

impl Program {
    pub fn new(context: Arc<Context>) -> Self {
        Self { context, path: OnceLock::new(), pulled: Mutex::default() }
    }

    pub fn path(&self) -> Option<&Path> {
        let find = || {
            let directories = std::env::split_paths(self.context.env.get("PATH")?);
            directories
                .filter(|directory| directory.is_absolute())
                .map(|directory| directory.join("helm"))
                .find(|path| path.is_file())
        };
        self.path.get_or_init(find).as_deref()
    }

    /// What helm prints, or its complaint.
    pub fn run(
        &self,
        directory: &Path,
        arguments: &[String],
    ) -> io::Result<Result<String, String>> {
        let mut command = Command::new(self.path().ok_or(io::ErrorKind::NotFound)?);
        command.env_clear().envs(&self.context.env).current_dir(directory).args(arguments);
        // With debugging on, helm prints the values.
        command.env_remove("HELM_DEBUG").env("HELM_REPOSITORY_CACHE", directory.join("indexes"));
        let finished = self.context.processes.run(&mut command)?;
        if finished.succeeded() {
            return Ok(Ok(finished.stdout));
        }
        let complaint =
            finished.stderr.split_once("Error: ").map_or(&*finished.stderr, |(_, rest)| rest);
        let complaint = complaint.split("Use --debug").next().unwrap_or_default();
        Ok(Err(complaint.split_whitespace().collect::<Vec<_>>().join(" ")))
    }

    /// The files of a chart. An exact version is pulled once; a range once a run.
    pub fn pull(&self, address: &Address) -> Pulled {
        let slot = locked(&self.pulled).entry(address.clone()).or_default().clone();
        slot.get_or_init(|| self.fetch(address)).clone()
    }

    fn fetch(&self, address: &Address) -> Pulled {
        let Address { chart, repository, version, .. } = address;
        let key = heddle_model::sha256(
            serde_json::json!([chart, repository, version]).to_string().as_bytes(),
        );
        let charts = self.context.cache.join("charts");
        let kept = charts.join(format!("{}.tgz", key.trim_start_matches("sha256:")));
        match (kept.is_file(), self.context.offline) {
            (true, offline) if offline || address.is_exact() => {}
            (_, true) => {
                return Err(Unbuilt::OutOfReach(
                    "The chart is not in the cache, and heddle is offline.".to_owned(),
                ));
            }
            _ => {
                fs::create_dir_all(&charts)?;
                self.download(address, tempfile::tempdir_in(&charts)?.path(), &kept)?;
            }
        }
        let label = chart.rsplit('/').next().unwrap_or_default().to_owned();
        let archive = File::Made { bytes: fs::read(&kept)?.into(), label, from: Vec::new() };
        Ok(Arc::new(without_top(&archive).inspect_err(|_| drop(fs::remove_file(&kept)))?))
    }

    fn download(&self, address: &Address, scratch: &Path, kept: &Path) -> Result<(), Unbuilt> {
        let location = address.repository.as_ref().unwrap_or(&address.chart);
        if !["https://", "http://", "oci://"].iter().any(|scheme| location.starts_with(scheme)) {
            return Err(Diagnostic::error("the URL of the chart's source is not valid")
                .help("Start it with https:// or oci://.")
                .into());
        }
        let mut arguments = vec!["pull".to_owned()];
        arguments.extend(address.repository.iter().map(|url| format!("--repo={url}")));
        arguments.extend(address.version.iter().map(|version| format!("--version={version}")));
        arguments.extend(address.plain_http.then(|| "--plain-http".to_owned()));
        arguments.extend(["--".to_owned(), address.chart.clone()]);
        if let Err(complaint) = self.run(scratch, &arguments)? {
            return Err(Unbuilt::OutOfReach(format!(
                "helm could not pull the chart: {}.",
                complaint.trim_end_matches('.')
            )));
        }
        let mut files = fs::read_dir(scratch)?.flatten().map(|entry| entry.path());
        Ok(fs::rename(
            files.find(|path| path.is_file()).ok_or(io::Error::from(io::ErrorKind::NotFound))?,
            kept,
        )?)
    }
}

/// The files of a packed chart, without the directory that they all lie in.
pub fn without_top(archive: &File) -> io::Result<Artifact> {
    let inside = |(path, file): (RepoPath, File)| {
        Some((RepoPath::new(path.as_str().split_once('/')?.1)?, file))
    };
    Ok(Artifact::new(unpack(archive)?.into_iter().filter_map(inside)))
}
