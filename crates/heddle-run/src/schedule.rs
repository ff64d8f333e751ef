//! Runs work on each stack as soon as that stack's own upstreams are done.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, mpsc};
use std::thread::{self, ScopedJoinHandle};

use heddle_engines::{Seat, Slots};
use heddle_model::StackId;

use crate::order::{Waits, reversed};

/// An engine with a large provider peaks at about 700 MB.
const BYTES_PER_JOB: u64 = 1 << 30;

/// Each stack of a batch keeps a thread and its private files until the batch ends. No batch is
/// larger, and none starts while this many stacks are in others.
const MAX_BATCHED: usize = 100;

pub(crate) type Results<T> = BTreeMap<StackId, Arc<T>>;

/// Two for each core, since engines spend much of their time waiting, if memory allows.
pub fn default_jobs() -> usize {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let limit = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory);
    let by_memory = system.available_memory().min(limit) / BYTES_PER_JOB;
    let by_cores = thread::available_parallelism().map_or(1, usize::from) * 2;
    by_cores.min(by_memory as usize).max(1)
}

pub(crate) fn joined<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| resume_unwind(panic))
}

/// Stacks that were started together.
struct Batch<'a> {
    members: Vec<&'a StackId>,
    unfinished: usize,
}

/// Completes `results` for every stack of `waits`, which has no cycle. `work` is given the
/// results of the stacks that it waited for. Ready stacks that have the same of `batch_keys`
/// start together, and take turns in the `jobs` slots with all others.
pub(crate) fn run<T: Send + Sync>(
    waits: &Waits,
    batch_keys: &BTreeMap<StackId, String>,
    jobs: usize,
    mut results: Results<T>,
    work: &(dyn Fn(&StackId, &Results<T>, &Seat) -> T + Sync),
) -> Results<T> {
    let dependents = reversed(waits);
    let mut outstanding: BTreeMap<_, _> = (waits.iter())
        .filter(|(id, _)| !results.contains_key(*id))
        .map(|(id, upstreams)| {
            (id, upstreams.iter().filter(|it| !results.contains_key(*it)).count())
        })
        .collect();
    // Stacks that others wait for go first.
    let rank = |id| (dependents[id].is_empty(), id);
    let mut ready: BTreeSet<(bool, &StackId)> =
        outstanding.iter().filter(|(_, count)| **count == 0).map(|(id, _)| rank(*id)).collect();
    let (slots, (report, finished)) = (Slots::new(jobs), mpsc::channel());
    thread::scope(|scope| {
        // By the first of its members.
        let mut running: BTreeMap<&StackId, Batch> = BTreeMap::new();
        loop {
            while running.len() < jobs
                && let Some(members) = next_batch(&mut ready, batch_keys, &running)
            {
                let first = members[0];
                for (&id, seat) in members.iter().zip(Seat::batch(members.len(), &slots)) {
                    let upstreams =
                        waits[id].iter().map(|it| (it.clone(), results[it].clone())).collect();
                    let report = report.clone();
                    let task = move || {
                        seat.take_slot();
                        let result = catch_unwind(AssertUnwindSafe(|| work(id, &upstreams, &seat)));
                        drop(seat);
                        let _ = report.send((first, id, result));
                    };
                    // Walking deeply nested values needs as much stack as the main thread has.
                    let builder = thread::Builder::new().stack_size(16 << 20);
                    builder.spawn_scoped(scope, task).expect("a thread can be started");
                }
                running.insert(first, Batch { unfinished: members.len(), members });
            }
            let next = (!running.is_empty()).then(|| finished.recv());
            let Some(Ok((first, id, result))) = next else { break };
            // The scope lets running engines finish before the panic goes on.
            results
                .insert(id.clone(), Arc::new(result.unwrap_or_else(|panic| resume_unwind(panic))));
            let batch = running.get_mut(first).expect("it has not ended");
            batch.unfinished -= 1;
            let ended = if batch.unfinished == 0 { running.remove(first) } else { None };
            // Were they released one by one, stacks that can be batched would each start alone.
            let at_once = dependents[id].iter().filter(|it| !batch_keys.contains_key(*it));
            let together = ended.iter().flat_map(|it| &it.members).flat_map(|it| &dependents[*it]);
            for dependent in at_once.chain(together.filter(|it| batch_keys.contains_key(*it))) {
                if let Some(count) = outstanding.get_mut(dependent) {
                    *count -= 1;
                    ready.extend((*count == 0).then(|| rank(dependent)));
                }
            }
        }
    });
    results
}

/// Takes the first ready stack that can start, and those that go with it.
fn next_batch<'a>(
    ready: &mut BTreeSet<(bool, &'a StackId)>,
    keys: &BTreeMap<StackId, String>,
    running: &BTreeMap<&StackId, Batch>,
) -> Option<Vec<&'a StackId>> {
    let batches = running.iter().filter(|(first, _)| keys.contains_key(**first));
    let has_room = batches.map(|(_, batch)| batch.members.len()).sum::<usize>() < MAX_BATCHED;
    let first = *ready.iter().find(|(_, id)| has_room || !keys.contains_key(*id))?;
    let members = match keys.get(first.1) {
        Some(key) => {
            let alike = ready.iter().filter(|(_, id)| keys.get(*id) == Some(key));
            alike.take(MAX_BATCHED).copied().collect()
        }
        None => vec![first],
    };
    Some(members.iter().filter_map(|member| Some(ready.take(member)?.1)).collect())
}

/// Runs `work` on stacks that do not wait for each other.
pub(crate) fn each<'a, T: Send + Sync>(
    ids: impl IntoIterator<Item = &'a StackId>,
    jobs: usize,
    work: &(dyn Fn(&StackId) -> T + Sync),
) -> Results<T> {
    let waits = ids.into_iter().map(|id| (id.clone(), BTreeSet::new())).collect();
    run(&waits, &BTreeMap::new(), jobs, Results::new(), &|id, _, _| work(id))
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use heddle_source::RepoPath;

    use super::*;

    fn id(name: &str) -> StackId {
        StackId::new(&RepoPath::new(name).unwrap(), None)
    }

    #[test]
    fn a_batch_is_followed_by_a_batch_and_holds_back_no_other_stack() {
        let edges =
            [("a", None), ("b", None), ("c", Some("a")), ("d", Some("b")), ("x", Some("a"))];
        let waits =
            edges.map(|(name, upstream)| (id(name), upstream.map(id).into_iter().collect()));
        let keys = ["a", "b", "c", "d"].map(|name| (id(name), String::new()));
        let (x_runs, x_ran) = mpsc::channel();
        let x_ran = Mutex::new(x_ran);
        let met = run(&waits.into(), &keys.into(), 2, Results::new(), &|id, _, seat| {
            let met = seat.meet(0, id.to_string());
            match id.as_str() {
                "b" => x_ran.lock().unwrap().recv().unwrap(),
                "x" => x_runs.send(()).unwrap(),
                _ => {}
            }
            met.map(|names| names.join(" "))
        });
        assert_eq!(
            Vec::from_iter(met.values().filter_map(|it| it.as_deref())),
            ["a b", "c d", "x"]
        );
    }

    #[test]
    fn a_large_batch_is_split() {
        let ids = (0..MAX_BATCHED + 5).map(|number| id(&format!("{number:03}")));
        let waits = ids.clone().map(|id| (id, BTreeSet::new())).collect();
        let keys = ids.map(|id| (id, String::new())).collect();
        let met =
            run(&waits, &keys, 1, Results::new(), &|_, _, seat| Some(seat.meet(0, ())?.len()));
        assert_eq!(Vec::from_iter(met.values().filter_map(|it| **it)), [MAX_BATCHED, 5]);
    }
}
