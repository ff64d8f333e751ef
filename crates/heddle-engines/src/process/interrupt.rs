//! Getting exactly one SIGINT to an engine. Some wrappers pass signals on and some do not, so
//! signalling the wrapper could deliver none, and signalling the whole group two.

use std::collections::BTreeMap;
use std::ffi::OsString;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

pub(super) fn send(children: &BTreeMap<u32, Vec<OsString>>) {
    let mut system = System::new();
    let commands = ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, commands);
    for (&child, arguments) in children {
        // An error means that the process has just ended.
        let _ = match engine_below(&system, child, arguments) {
            Some(engine) => pid(engine).map(|engine| kill_process(engine, Signal::INT)),
            None => pid(child).map(|group| kill_process_group(group, Signal::INT)),
        };
    }
}

/// Pulumi gives each plugin a process group of its own, so the children's groups are not all.
pub(super) fn kill(children: impl Iterator<Item = u32>) {
    // Listed first, as a process whose parent has ended cannot be traced.
    let mut system = System::new();
    let parents = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, parents);
    for child in children {
        let below = system.processes().values().filter(|it| depth(&system, it, child) > Some(0));
        for id in [child].into_iter().chain(below.map(|it| it.pid().as_u32())).filter_map(pid) {
            // Only a group that this process leads has its id.
            let _ = kill_process_group(id, Signal::KILL);
            let _ = kill_process(id, Signal::KILL);
        }
    }
}

/// How far below `child` a process is, if it descends from it.
fn depth(system: &System, process: &Process, child: u32) -> Option<usize> {
    let above = |process: &&Process| system.process(process.parent()?);
    std::iter::successors(Some(process), above).position(|it| it.pid().as_u32() == child)
}

fn pid(id: u32) -> Option<Pid> {
    Pid::from_raw(id.try_into().ok()?)
}

/// The innermost process, from `child` down, that has just the engine's arguments. A version
/// manager's shim has them too, but lies further out.
fn engine_below(system: &System, child: u32, arguments: &[OsString]) -> Option<u32> {
    (system.processes().values())
        .filter(|process| process.cmd().get(1..) == Some(arguments))
        .filter_map(|process| Some((depth(system, process, child)?, process.pid().as_u32())))
        .max()
        .map(|(_, engine)| engine)
}
