//! How a caller watches and stops long work. Nothing that it does changes a number.

pub trait Monitor: Sync {
    /// The share of `stage` that is done, from 0 to 1. It may be called often, and from any thread.
    fn progress(&self, _stage: &str, _done: f64) {}

    /// A choice that the user should see before the work starts.
    fn announce(&self, _message: &str) {}

    /// Whether to stop, and return what there is with the status `interrupted`.
    fn cancelled(&self) -> bool {
        false
    }

    /// Whether the limit's snapshots will be looked at. If so they hold evenly spread particles, which cost a little more.
    fn wants_tracers(&self) -> bool {
        true
    }
}

/// The monitor that does nothing.
pub struct Unwatched;

impl Monitor for Unwatched {}
