//! Refuses an allocation that the machine could never make, or that a `ulimit` forbids, before it is tried.

use crate::process::{self, Room};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// Any machine has this much, and small runs should not pay for asking.
const ALWAYS_THERE: f64 = 64e6;
/// Under a `ulimit` all that is set aside counts, used or not: so many times the bytes, and then the code's own needs.
const SET_ASIDE: f64 = 1.25;
const OVERHEAD: f64 = 20e6;

/// Fails with words such as "needs about 80 GB of memory, but there are 24 GB".
pub fn check(bytes: f64) -> Result<(), String> {
    match (bytes > ALWAYS_THERE).then(capacity).flatten() {
        Some(most) if bytes > most => {
            Err(format!("needs about {} of memory, but there are {}", size(bytes), size(most)))
        }
        _ => check_room(bytes),
    }
}

/// The same against a `ulimit` alone.
pub fn check_room(bytes: f64) -> Result<(), String> {
    let need = SET_ASIDE * bytes + OVERHEAD;
    match process::room() {
        Some(Room { bytes: left, limit }) if need > left => {
            Err(format!("needs about {} of memory, but `{limit}` leaves {}", size(need), size(left)))
        }
        _ => Ok(()),
    }
}

/// The machine's memory, or that of this process's control group if it is less.
fn capacity() -> Option<f64> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    let group = sysinfo::get_current_pid().ok().and_then(|pid| {
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, ProcessRefreshKind::nothing());
        system.process(pid)?.cgroup_limits()
    });
    let groups = [group, system.cgroup_limits()].into_iter().flatten().map(|limits| limits.total_memory);
    groups.chain([system.total_memory()]).filter(|&bytes| bytes > 0).min().map(|bytes| bytes as f64)
}

fn size(bytes: f64) -> String {
    match bytes / 1e9 {
        ..1.0 => format!("{:.0} MB", bytes / 1e6),
        gigabytes @ ..1e4 => format!("{gigabytes:.1} GB"),
        gigabytes => format!("{gigabytes:.1e} GB"),
    }
}
