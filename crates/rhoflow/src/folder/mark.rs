//! An empty file whose name says which process has a folder. It stands in for a lock where the file system has none.

use std::fmt;
use std::time::{Duration, SystemTime};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

/// The system tells a process's start in whole seconds, counted from a boot time that is rounded too.
const ROUNDING: Duration = Duration::from_secs(2);

#[derive(PartialEq)]
pub struct Mark {
    pub process: u32,
    pub host: String,
    /// Since 1970. It tells the marks of one process apart, and that process from a later one with its number.
    made: Duration,
    /// Whether the process holds the file system's lock too.
    is_locked: bool,
}

impl Mark {
    pub fn new(is_locked: bool) -> Self {
        let is_plain = |letter: &char| letter.is_ascii_alphanumeric() || ['-', '.'].contains(letter);
        let host = System::host_name().unwrap_or_default().chars().filter(is_plain).collect();
        Self {
            process: std::process::id(),
            host,
            made: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
            is_locked,
        }
    }

    pub fn parse(name: &str) -> Option<Self> {
        let parts: Vec<&str> = name.strip_suffix(".in-use")?.split('_').collect();
        let [host, process, made, locked] = parts[..] else { return None };
        let (process, made) = (process.parse().ok()?, Duration::from_nanos(made.parse().ok()?));
        Some(Self { process, host: host.to_owned(), made, is_locked: locked == "1" })
    }

    /// Whether the process that left `other` has certainly let go of the folder.
    pub fn outlives(&self, other: &Self) -> bool {
        (self.is_locked && other.is_locked) || (self.host == other.host && other.has_ended())
    }

    fn has_ended(&self) -> bool {
        let (Ok(mut system), pid) = (System::new(), Pid::from_u32(self.process)) else { return false };
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, ProcessRefreshKind::nothing());
        system.process(pid).is_none_or(|process| {
            let is_later = Duration::from_secs(process.start_time()) > self.made + ROUNDING;
            is_later || process.status() == ProcessStatus::Zombie
        })
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { host, process, made, is_locked } = self;
        write!(formatter, "{host}_{process}_{}_{}.in-use", made.as_nanos(), u8::from(*is_locked))
    }
}
