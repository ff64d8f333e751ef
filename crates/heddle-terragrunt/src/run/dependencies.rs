//! Terragrunt gets every output from heddle: the planned ones of an upstream in this run, and
//! else the applied ones. It is never told that there are none, so it never turns to a mock.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use heddle_engines::{Failure, Files, Job, Outputs};
use heddle_model::Value;
use heddle_source::{Diagnostic, Location, RepoPath, locked};
use serde_json::{Value as Json, json};

use super::{Purpose, Run, Task};
use crate::inputs::{Inputs, with_markers};
use crate::unit::{Dependency, UNIT_FILE};
use crate::{failure, mocks, work};

/// Has Terragrunt ask for a unit's outputs without looking at its code or its state.
const STAND_IN: &str = "remote_state {\n  backend = \"local\"\n  config  = {}\n}\n";

/// Outputs read in this process, by unit and by whether they were read for a real plan.
#[derive(Default)]
pub struct AppliedOutputs(Mutex<BTreeMap<RepoPath, Readings>>);

#[derive(Default)]
struct Readings {
    applies: usize,
    outputs: [Option<Arc<Outputs>>; 2],
    turn: Arc<Mutex<()>>,
}

impl AppliedOutputs {
    pub fn forget(&self, unit: &RepoPath) {
        let mut all = locked(&self.0);
        let known = all.entry(unit.clone()).or_default();
        *known = Readings { applies: known.applies + 1, ..Readings::default() };
    }

    fn get(&self, task: &Task) -> Result<Arc<Outputs>, Failure> {
        let (path, slot) = (task.unit.path(), usize::from(task.is_real));
        // The readers in a wave all ask at once. A read within a read does not wait, as units
        // may depend on each other.
        let turn = locked(&self.0).entry(path.clone()).or_default().turn.clone();
        let _turn = (task.readers.len() == 1).then(|| locked(&turn));
        let mut all = locked(&self.0);
        let known = all.entry(path.clone()).or_default();
        if let Some(outputs) = &known.outputs[slot] {
            return Ok(outputs.clone());
        }
        let applies = known.applies;
        drop(all);
        let outputs = Arc::new(work::read_state(task)?.0);
        if let Some(known) = locked(&self.0).get_mut(path).filter(|it| it.applies == applies) {
            known.outputs[slot] = Some(outputs.clone());
        }
        Ok(outputs)
    }
}

fn as_value(outputs: &Outputs) -> Value {
    Value::Map(outputs.iter().map(|(name, it)| (name.clone(), it.value.clone())).collect())
}

impl Run<'_> {
    fn outputs_of(&self, target: &RepoPath) -> Result<Arc<Outputs>, Failure> {
        if let Some(known) = self.supplied.borrow().get(target) {
            return known.clone();
        }
        let upstreams = &self.task.job.upstreams;
        let planned = upstreams.iter().find(|it| it.id.as_str() == target.to_string());
        let outputs = planned.map_or_else(|| self.applied(target), |it| Ok(it.outputs.clone()));
        for output in outputs.iter().flat_map(|outputs| outputs.values()) {
            self.secrets.add_marked(&output.value);
        }
        self.supplied.borrow_mut().insert(target.clone(), outputs.clone());
        outputs
    }

    fn applied(&self, target: &RepoPath) -> Result<Arc<Outputs>, Failure> {
        let Task { engine, job, catalog, readers, .. } = &self.task;
        let cannot = || Diagnostic::error(format!("cannot read the outputs of {target}"));
        let Some(unit) = catalog.get(target) else {
            return Err(failure(cannot().detail("It is not a unit of this repository.")));
        };
        let readers = [&readers[..], std::slice::from_ref(self.unit().path())].concat();
        if readers.contains(target) {
            return Err(failure(cannot().detail("It depends on itself.").at(unit.location())));
        }
        self.say(&format!("reading the outputs of {target}"));
        let job = Job {
            stack: &unit.stack,
            settings: &unit.settings,
            destroy: false,
            upstreams: Vec::new(),
            variables: BTreeMap::new(),
            options: Default::default(),
            seat: None,
            progress: &|_| {},
            ..(*job).clone()
        };
        let task = Task { job: &job, unit: unit.clone(), readers, ..self.task.clone() };
        let errors: Failure =
            unit.stack.diagnostics.iter().filter(|it| it.is_error()).cloned().collect();
        let outputs = if errors.is_empty() { engine.applied.get(&task) } else { Err(errors) };
        outputs.map_err(|errors| [cannot()].into_iter().chain(errors).collect())
    }

    /// Each dependency whose outputs are read, with its unit.
    pub(super) fn read_dependencies(&self) -> impl Iterator<Item = (&Dependency, &RepoPath)> {
        let read = self.unit().dependencies.iter().filter(|it| !it.skips_outputs);
        read.filter_map(|dependency| Some((dependency, dependency.target.as_ref()?)))
    }

    fn is_foreseen(&self, path: &RepoPath) -> bool {
        self.read_dependencies().any(|(_, target)| target == path)
    }

    /// To read the unit's own state, it is enough that outputs which are missing are unknown.
    pub(super) fn inputs(&self) -> Inputs<'_> {
        let known = |(dependency, target): (&Dependency, _)| {
            let outputs = as_value(&*self.outputs_of(target).ok()?);
            let is_lacking = self.purpose == Purpose::ReadState
                && mocks::missing_output(self.unit(), dependency, &outputs).is_some();
            Some((dependency.name.clone(), if is_lacking { Value::Unknown } else { outputs }))
        };
        let mut all: Vec<_> = self.read_dependencies().filter_map(known).collect();
        let asked_for = self.asked_for.borrow();
        for target in asked_for.iter().filter(|target| !self.is_foreseen(target)) {
            let open = self.unit().dependencies.iter().filter(|it| it.target.is_none());
            let outputs = self.outputs_of(target).map(|outputs| as_value(&outputs));
            all.extend(open.filter_map(|it| Some((it.name.clone(), outputs.clone().ok()?))));
        }
        Inputs::new(self.unit(), all)
    }

    /// Readies the copy for the outputs that Terragrunt will be given. Returns the place that
    /// needs one which is not known yet, if there is such a place.
    pub fn link(&self) -> Result<Option<Location>, Failure> {
        let unit = self.unit();
        let mocked = unit
            .dependencies
            .iter()
            .find_map(|it| mocks::always_mocked(unit, it, it.skips_outputs))
            .or_else(|| unit.disabled.iter().find_map(|it| mocks::disabled(unit, it)));
        if let Some(problem) = mocked.filter(|_| self.purpose != Purpose::ReadState) {
            return Err(vec![problem]);
        }
        if !self.in_copy {
            return Ok(None);
        }
        self.add_stand_ins()?;
        let inputs = self.inputs();
        let mut needs_known = inputs.needs_known();
        for layer in &unit.layers {
            let mut is_whole = true;
            let Some(text) = inputs.rewritten(layer, &mut is_whole) else { continue };
            self.scratch.write(&self.place(&layer.file), text).map_err(failure)?;
            let line = layer.body.attribute("inputs").map_or(0, |inputs| inputs.line);
            needs_known = needs_known.or((!is_whole).then(|| Location::new(&layer.file, line)));
        }
        Ok(needs_known.map(|at| self.written_at(at)))
    }

    /// In the checkout, Terragrunt asks for a unit's outputs once for all that read them. So each
    /// reader makes sure beforehand that they will do.
    pub(super) fn require_outputs(&self) -> Result<(), Failure> {
        if self.in_copy || self.task.batch_key().is_none() {
            return Ok(());
        }
        let mut targets = self.read_dependencies().map(|(_, target)| target);
        targets.try_for_each(|target| self.answer(target).map(drop)).map_err(|it| self.placed(it))
    }

    /// Fails if it turns out, now that Terragrunt has read its dependencies, that it took mocks.
    pub(super) fn require_real_outputs(&self) -> Result<(), Failure> {
        let (unit, asked_for) = (self.unit(), self.asked_for.borrow());
        let is_unread = |it: &&Dependency| match &it.target {
            Some(target) => !asked_for.contains(target),
            None => it.may_skip_outputs || asked_for.iter().all(|it| self.is_foreseen(it)),
        };
        let problem = |it: &Dependency| match (it.may_skip_outputs, it.may_be_disabled) {
            (true, _) => mocks::always_mocked(unit, it, true),
            (_, true) => mocks::disabled(unit, it),
            _ => None,
        };
        let is_unfetched = |(it, target): &(&Dependency, &RepoPath)| {
            let is_certain = it.name.is_some() && !it.may_skip_outputs && !it.may_be_disabled;
            is_certain && !self.in_copy && !self.fetched.borrow().contains(*target)
        };
        let mut unfetched = self.read_dependencies().filter(is_unfetched);
        (unit.dependencies.iter().filter(is_unread).find_map(problem))
            .or_else(|| unfetched.find_map(|(it, _)| mocks::unfetched(unit, it)))
            .map_or(Ok(()), |it| Err(vec![it]))
    }

    /// Terragrunt can also take mocks after it was given the outputs, or for just one of their
    /// readers. Only its warnings show that.
    pub(super) fn require_no_fallback(&self, warnings: &[String]) -> Result<(), Failure> {
        let (unit, file) = (self.unit(), self.place(&self.unit().path().child(UNIT_FILE)));
        let is_mocked = |dependency: &&Dependency| match &dependency.name {
            _ if self.purpose == Purpose::ReadState => false,
            Some(name) => {
                let words = format!(" referenced in {} as {name}, ", file.display());
                warnings.iter().any(|warning| warning.contains(&words))
            }
            None => !warnings.is_empty(),
        };
        let mut mocked = unit.dependencies.iter().filter(is_mocked);
        mocked.find_map(|it| mocks::unfetched(unit, it)).map_or(Ok(()), |it| Err(vec![it]))
    }

    /// A unit whose file this one includes or reads keeps it.
    pub fn add_stand_ins(&self) -> Result<(), Failure> {
        let (unit, inputs) = (self.unit(), &self.task.job.stack.inputs);
        let targets = unit.dependencies.iter().filter_map(|it| it.target.as_ref());
        for target in targets.chain(&unit.ordered_after) {
            let file = target.child(UNIT_FILE);
            let is_read = inputs.iter().any(|input| input.files == Files::One(file.clone()));
            if !is_read && target != unit.path() {
                self.scratch.write(&self.place(&file), STAND_IN).map_err(failure)?;
            }
        }
        Ok(())
    }

    /// What `output -json` prints for another unit.
    pub(super) fn answer(&self, target: &RepoPath) -> Result<String, Failure> {
        let (unit, outputs) = (self.unit(), self.outputs_of(target)?);
        let blocks: Vec<_> = self.read_dependencies().filter(|(_, it)| *it == target).collect();
        let may_be_own = self.in_copy
            || !blocks.is_empty()
            || unit.dependencies.iter().any(|it| it.target.is_none());
        self.asked_for.borrow_mut().extend(may_be_own.then(|| target.clone()));
        let value = as_value(&outputs);
        let missing = blocks.iter().find_map(|(it, _)| mocks::missing_output(unit, it, &value));
        if let Some(problem) = missing.filter(|_| self.purpose != Purpose::ReadState) {
            return Err(vec![problem]);
        }
        let mut printed = serde_json::Map::new();
        for (name, output) in outputs.iter() {
            let value = with_markers(output.value.clone()).expose();
            let known_type = output.value_type.clone().filter(|_| !output.value.has_unknown());
            let value_type = known_type.unwrap_or_else(|| heddle_terraform::literal_type(&value));
            printed.insert(name.clone(), json!({"value": value, "type": value_type}));
        }
        // The mocks of a dependency's own dependency go no further than that unit.
        if printed.is_empty() && may_be_own {
            printed.insert("heddle_no_outputs".into(), json!({"value": true, "type": "bool"}));
        }
        let text = Json::Object(printed).to_string();
        Ok(if self.in_copy { self.scratch.relocated(&text) } else { text })
    }

    /// A dependency that only Terragrunt could find, and that has unknown outputs.
    pub fn unforeseen_unknown(&self) -> Option<Location> {
        let open = self.unit().dependencies.iter().find(|it| it.target.is_none());
        let has_unknown = |path| self.outputs_of(path).is_ok_and(|it| as_value(&it).has_unknown());
        let asked_for = self.asked_for.borrow();
        asked_for
            .iter()
            .any(|it| !self.is_foreseen(it) && has_unknown(it))
            .then(|| open.map_or_else(|| self.unit().location(), |it| it.location.clone()))
    }
}
