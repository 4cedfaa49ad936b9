//! Ctrl-C, `kill` and a closed terminal. Each stops the work, and ends the process once that is saved.

use super::exit::BAD_INPUT;
use crate::process;
use signal_hook::consts::{SIGABRT, SIGINT, SIGTERM};
use signal_hook::{flag, low_level};
use std::ffi::c_int;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// A shell's status for a process that died of a signal is this plus the signal's number.
const KILLED: u8 = 128;

/// Called once there is something to lose, so that from then on a signal waits until that is saved.
pub type Defer<'a> = &'a (dyn Fn() + Sync);

#[derive(Default)]
pub struct Signals {
    pub stop: Arc<AtomicBool>,
    /// While this holds, a signal ends the process at once, even if that waits for input.
    nothing_to_lose: Arc<AtomicBool>,
    /// The latest one's number, or 0.
    caught: Arc<AtomicUsize>,
}

impl Signals {
    /// Listens for the rest of the process's life.
    pub fn listen() -> io::Result<Self> {
        let signals = Self { nothing_to_lose: Arc::new(true.into()), ..Self::default() };
        for signal in [SIGINT, SIGTERM].into_iter().chain(hang_up()) {
            let at_once = Arc::clone(&signals.nothing_to_lose);
            if can_die() {
                flag::register_conditional_default(signal, at_once)?;
            } else {
                flag::register_conditional_shutdown(signal, c_int::from(KILLED) + signal, at_once)?;
            }
            flag::register_usize(signal, Arc::clone(&signals.caught), signal as usize)?;
            flag::register(signal, Arc::clone(&signals.stop))?;
        }
        // Past a limit on the size of files, a write should fail as on a full disk, and not end the process.
        #[cfg(unix)]
        flag::register(signal_hook::consts::SIGXFSZ, Arc::default())?;
        // Rust says that an allocation failed, and aborts. Under a `ulimit` that is a run too large for its estimate.
        if process::room().is_some() {
            flag::register_conditional_shutdown(SIGABRT, BAD_INPUT.into(), Arc::new(true.into()))?;
        }
        Ok(signals)
    }

    /// From now on every signal only asks to stop: launchers such as `timeout` send two, which must not cost the result.
    pub fn defer(&self) {
        self.nothing_to_lose.store(false, Ordering::SeqCst);
    }

    /// Dies of the signal that was deferred, if any: a shell goes on with its loop after a mere exit status.
    pub fn deliver(self, status: u8) -> u8 {
        self.nothing_to_lose.store(true, Ordering::SeqCst);
        let signal = self.caught.load(Ordering::SeqCst) as u8;
        if signal == 0 {
            return status;
        }
        let _ = low_level::raise(signal.into());
        KILLED + signal
    }
}

/// The first process of a container cannot, and on Windows it would look like the exit status 3.
fn can_die() -> bool {
    cfg!(unix) && std::process::id() != 1
}

/// Only where it is known not to be ignored, as it is under `nohup`.
fn hang_up() -> Option<c_int> {
    #[cfg(unix)]
    let signal = Some(signal_hook::consts::SIGHUP);
    #[cfg(not(unix))]
    let signal = None;
    signal.filter(|&signal| process::ignores(signal) == Some(false))
}
