//! The curves of one solver.

use super::arrays::Arrays;
use super::fields::Fields;
use crate::numerics::curve::Curve;
use crate::{Note, Status};
use serde::{Deserialize, Serialize};

/// What moves the neurons: the mean-field limit, SGD, or the gradient flow of a network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Solver {
    Limit,
    Sgd,
    Flow,
}

impl Solver {
    pub const ALL: [Self; 3] = [Self::Limit, Self::Sgd, Self::Flow];

    pub fn name(self) -> &'static str {
        match self {
            Self::Limit => "limit",
            Self::Sgd => "sgd",
            Self::Flow => "flow",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|solver| solver.name() == name)
    }
}

/// A run that ends early has fewer times than were asked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub status: Status,
    pub t: Vec<f64>,
    pub risk: Curve,
    /// How far each risk may be from its true value.
    pub risk_error: Curve,
    /// All other curves, each from a file of `measure`.
    #[serde(flatten)]
    pub measures: Fields,
    /// The risk of the predictor f = 0, or 1 if that is 0. Tolerances are fractions of it.
    pub scale: f64,
    /// From `limit` and `flow`: the tolerance that applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<f64>,
    /// From `sgd`: the step h, and how many were taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stages: Vec<StageSpan>,
    pub method: String,
    pub notes: Vec<Note>,
    pub seconds: f64,
    #[serde(skip)]
    pub arrays: Arrays,
}

/// When a stage begins and ends.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct StageSpan {
    pub begins: f64,
    pub ends: f64,
}

impl Run {
    /// Keeps the first `count` times.
    pub fn truncate(&mut self, count: usize) {
        [&mut self.t, &mut self.risk, &mut self.risk_error].into_iter().for_each(|curve| curve.truncate(count));
        self.measures.truncate(count);
        let last = self.t.last().copied().unwrap_or(f64::NEG_INFINITY);
        self.arrays.snapshots.retain(|snapshot| snapshot.t <= last);
        self.arrays.kept.retain(|kept| kept.t <= last);
    }

    /// Puts the risks of a run on labels that were divided by `unit` into the labels' own units.
    pub fn restore_units(&mut self, unit: f64) {
        let risks = self.risk.iter_mut().chain(self.risk_error.iter_mut()).chain([&mut self.scale]);
        risks.for_each(|risk| *risk *= unit.powi(2));
    }
}
