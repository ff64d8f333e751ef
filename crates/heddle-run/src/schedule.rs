//! Runs work on each stack as soon as that stack's own upstreams are done.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, mpsc};
use std::thread::{self, ScopedJoinHandle};

use heddle_model::StackId;

use crate::order::{Waits, reversed};

/// An engine with a large provider peaks at about 700 MB.
const BYTES_PER_JOB: u64 = 1 << 30;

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

/// Completes `results` for every stack of `waits`, which has no cycle. `work` is given the
/// results of the stacks that it waited for.
pub(crate) fn run<T: Send + Sync>(
    waits: &Waits,
    jobs: usize,
    mut results: Results<T>,
    work: &(dyn Fn(&StackId, &Results<T>) -> T + Sync),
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
    let (report, finished) = mpsc::channel();
    thread::scope(|scope| {
        let mut running = 0;
        loop {
            while running < jobs
                && let Some((_, id)) = ready.pop_first()
            {
                let upstreams =
                    waits[id].iter().map(|it| (it.clone(), results[it].clone())).collect();
                let report = report.clone();
                let task = move || {
                    let _ =
                        report.send((id, catch_unwind(AssertUnwindSafe(|| work(id, &upstreams)))));
                };
                // Walking deeply nested values needs as much stack as the main thread has.
                let builder = thread::Builder::new().stack_size(16 << 20);
                builder.spawn_scoped(scope, task).expect("a thread can be started");
                running += 1;
            }
            let Some(Ok((id, result))) = (running > 0).then(|| finished.recv()) else { break };
            running -= 1;
            // The scope lets running engines finish before the panic goes on.
            results
                .insert(id.clone(), Arc::new(result.unwrap_or_else(|panic| resume_unwind(panic))));
            for dependent in &dependents[id] {
                if let Some(count) = outstanding.get_mut(dependent) {
                    *count -= 1;
                    ready.extend((*count == 0).then(|| rank(dependent)));
                }
            }
        }
    });
    results
}

/// Runs `work` on stacks that do not wait for each other.
pub(crate) fn each<'a, T: Send + Sync>(
    ids: impl IntoIterator<Item = &'a StackId>,
    jobs: usize,
    work: &(dyn Fn(&StackId) -> T + Sync),
) -> Results<T> {
    let waits = ids.into_iter().map(|id| (id.clone(), BTreeSet::new())).collect();
    run(&waits, jobs, Results::new(), &|id, _| work(id))
}
