//! The result of `width`.

use crate::Note;
use crate::outcome::{Curve, Status};
use serde::{Deserialize, Serialize};

/// What is asked: that the whole risk curve stay `within` this of the limit, with the probability `confidence`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Goal {
    pub within: f64,
    pub confidence: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sizing {
    pub status: Status,
    /// `None` if the search ended before it had an answer.
    pub width: Option<usize>,
    pub step: Option<f64>,
    #[serde(flatten)]
    pub goal: Goal,
    pub error: Option<Shares>,
    /// Whether the answer rests on runs of other sizes alone.
    pub extrapolated: bool,
    /// The runs of this very width and step, on seeds that had no part in choosing them.
    pub check: Option<Trial>,
    /// All other runs.
    pub trials: Vec<Trial>,
    /// The limit's risk, and its error.
    pub t: Vec<f64>,
    pub risk: Curve,
    pub risk_error: Curve,
    /// The root mean square over seeds of what the width and the step each add to the risk, at the answer.
    pub from_width: Curve,
    pub from_step: Curve,
    pub scale: f64,
    pub method: String,
    pub notes: Vec<Note>,
    pub seconds: f64,
}

/// The largest distance from the limit that a run keeps to with the confidence asked: in all, with an infinitely small
/// step, and with an infinite width.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shares {
    pub total: f64,
    pub width: f64,
    pub step: f64,
}

/// Runs of one width and step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    pub width: usize,
    pub step: f64,
    /// The seeds count up from this one.
    pub first_seed: u64,
    pub seeds: usize,
    /// How many of them stayed within the goal.
    pub successes: usize,
    /// For each seed, the largest distance of its risk from the limit's.
    pub errors: Curve,
}
