//! How work ends.

use serde::{Deserialize, Serialize};

/// From best to worst, so that the status of a whole is the largest of its parts'.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Ok,
    Unconverged,
    Diverged,
    Interrupted,
}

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
