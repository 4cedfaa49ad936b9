//! What Linux tells of this process. Elsewhere each answer is `None`.

use std::ffi::c_int;
use std::fs;

/// `ulimit -v` and `ulimit -d`, each with its name in `/proc/self/limits` and that of its use in `/proc/self/status`.
const MEMORY_LIMITS: [[&str; 3]; 2] =
    [["ulimit -v", "Max address space", "VmSize:"], ["ulimit -d", "Max data size", "VmData:"]];

/// The bytes that the process may still ask for, if it has a limit.
pub struct Room {
    pub bytes: f64,
    /// The command that sets the limit.
    pub limit: &'static str,
}

pub fn room() -> Option<Room> {
    let limits = fs::read_to_string("/proc/self/limits").ok()?;
    let under = |[limit, name, used]: [&'static str; 3]| {
        let most: f64 = field(&limits, name)?.parse().ok()?;
        let kibibytes: f64 = status(used)?.parse().ok()?;
        Some(Room { bytes: (most - 1024.0 * kibibytes).max(0.0), limit })
    };
    MEMORY_LIMITS.into_iter().filter_map(under).min_by(|x, y| x.bytes.total_cmp(&y.bytes))
}

pub fn ignores(signal: c_int) -> Option<bool> {
    let ignored = u128::from_str_radix(&status("SigIgn:")?, 16).ok()?;
    Some((ignored >> (signal - 1)) & 1 == 1)
}

fn status(name: &str) -> Option<String> {
    field(&fs::read_to_string("/proc/self/status").ok()?, name).map(str::to_owned)
}

/// The first word after `name`, on the line that begins with it.
fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()
}
