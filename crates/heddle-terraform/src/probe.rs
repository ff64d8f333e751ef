//! Which of the values that a stack reads are secret. `terraform_remote_state` drops the mark,
//! so heddle looks into each state that is read, with the reader's own credentials.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use heddle_model::{Value, sha256};
use heddle_roots::local_state_file;
use heddle_source::locked;
use serde_json::json;

use crate::cli::{DATA_DIR, WORKSPACE};
use crate::session::{Session, read_plain_state};
use crate::state::{Asked, RecordedRead, State};

type Probed = Option<Arc<State>>;

/// By state, identity and what the reader saw there, so an apply in between is not missed.
#[derive(Default)]
pub struct Cache(Mutex<BTreeMap<String, Arc<OnceLock<Probed>>>>);

impl Session<'_> {
    /// Records the secrets in the states behind `reads`, and in those that they read in turn.
    pub fn learn_secrets(&self, reads: &[RecordedRead]) {
        self.learn_from(reads, &self.real_directory(), true, &mut BTreeSet::new());
    }

    fn learn_from(
        &self,
        reads: &[RecordedRead],
        directory: &Path,
        is_direct: bool,
        seen: &mut BTreeSet<String>,
    ) {
        for read in reads {
            let Some(values @ Value::Map(fields)) = read.outputs.as_ref().map(Value::unmarked)
            else {
                continue;
            };
            let asked = self.really_asked(&read.asked);
            let (file, key) = self.place_of(&asked, values, directory);
            if fields.is_empty() || !seen.insert(key.clone()) {
                continue;
            }
            let address = self.address(&asked).filter(|_| is_direct);
            let mut upstreams = self.job.upstreams.iter();
            let upstream =
                upstreams.find(|upstream| address.is_some() && upstream.state == address);
            let probed =
                upstream.is_none().then(|| self.probe(&asked, file.as_deref(), key)).flatten();
            let Some(outputs) =
                upstream.map(|it| &*it.outputs).or(probed.as_ref().map(|it| &it.outputs))
            else {
                self.secrets.add(values);
                let name = address.unwrap_or_else(|| "a state that its upstream reads".to_owned());
                let note = format!(
                    "heddle cannot see which outputs of {name} are sensitive, so it hides them all."
                );
                self.notes.borrow_mut().push(note);
                continue;
            };
            // The reader may hold an older value of an output that is secret now.
            for (name, value) in fields {
                if outputs.get(name).is_some_and(|output| matches!(output.value, Value::Secret(_)))
                {
                    self.secrets.add(value);
                }
            }
            if let Some(state) = probed {
                state.record_secrets(&self.secrets);
                self.learn_from(&state.reads(), &root_of(file.as_deref(), directory), false, seen);
            }
        }
    }

    /// The outputs that the state behind a recorded read has now.
    pub fn outputs_behind(&self, read: &RecordedRead) -> Option<heddle_engines::Outputs> {
        let asked = self.really_asked(&read.asked);
        let (file, key) = self.place_of(&asked, read.outputs.as_ref()?, &self.real_directory());
        Some(self.probe(&asked, file.as_deref(), key)?.outputs.clone())
    }

    /// The file of a local state, and a key for the cache.
    fn place_of(&self, asked: &Asked, seen: &Value, directory: &Path) -> (Option<PathBuf>, String) {
        let file = (asked.backend == "local")
            .then(|| local_state_file(&asked.config, &asked.workspace, directory))
            .flatten();
        let key = format!("{file:?}{}{}{}", asked.workspace, asked.config.expose(), seen.expose());
        (file, sha256(format!("{key}{}", self.cli.identity()).as_bytes()))
    }

    fn probe(&self, asked: &Asked, file: Option<&Path>, key: String) -> Probed {
        if let Some(file) = file {
            return read_plain_state(file).filter(|_| file.exists()).map(Arc::new);
        }
        let mut cache = locked(&self.engine.probes.0);
        let slot = cache.entry(key.clone()).or_default().clone();
        drop(cache);
        slot.get_or_init(|| self.pull_other(asked, &key.replace(':', "-")).map(Arc::new)).clone()
    }

    /// Pulls a state through a root that has nothing but that backend, and so needs no provider.
    fn pull_other(&self, asked: &Asked, name: &str) -> Option<State> {
        let directory = self.scratch.private(name);
        let mut config = asked.config.expose();
        config.as_object_mut()?.retain(|_, value| !value.is_null());
        let root = json!({"terraform": {"backend": {&asked.backend: config}}});
        self.scratch.write(&directory.join("main.tf.json"), root.to_string()).ok()?;
        let chdir = format!("-chdir={}", directory.display());
        let run = |arguments: &[&str]| {
            let mut command = self.cli.command(&[&[chdir.as_str()], arguments].concat());
            command.env_remove(DATA_DIR).env_remove(WORKSPACE);
            command.envs((asked.workspace != "default").then_some((WORKSPACE, &asked.workspace)));
            self.cli.run(&mut command).ok().filter(|finished| finished.succeeded())
        };
        run(&["init", "-input=false"])?;
        let printed = run(&["state", "pull"])?.stdout;
        State::parse(printed.as_bytes()).filter(|_| !printed.trim().is_empty())
    }
}

/// The directory that the relative paths in a local state start from, if it is where the
/// engine puts it by default.
fn root_of(state_file: Option<&Path>, otherwise: &Path) -> PathBuf {
    let Some(directory) = state_file.and_then(Path::parent) else { return otherwise.to_owned() };
    let workspaces = directory.parent().filter(|it| it.ends_with("terraform.tfstate.d"));
    workspaces.and_then(Path::parent).unwrap_or(directory).to_owned()
}
