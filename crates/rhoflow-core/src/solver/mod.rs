//! The ways to move neurons through time. They do not know of each other.

pub mod grid;
pub mod langevin;
pub mod particles;
pub mod path;
pub mod replay;
mod saddle;
pub mod sgd;

use crate::outcome::Status;

/// Why a solver did not reach the time that it was asked for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    OutOfWork,
    Diverged,
    Interrupted,
}

impl From<Stop> for Status {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::OutOfWork => Self::Unconverged,
            Stop::Diverged => Self::Diverged,
            Stop::Interrupted => Self::Interrupted,
        }
    }
}
