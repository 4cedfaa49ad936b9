//! The result of `forecast`.

use crate::Note;
use crate::outcome::{Curve, Outcome, Run, Solver, Status};
use serde::{Deserialize, Serialize};

/// SGD's risk over seeds. It has no times if nothing could be said.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Band {
    #[serde(default)]
    pub status: Status,
    pub t: Vec<f64>,
    /// The mean, and how far it may be from the truth.
    pub risk: Curve,
    pub risk_error: Curve,
    /// The standard deviation.
    pub spread: Curve,
    pub from_width: Contribution,
    pub from_step: Contribution,
    pub width: usize,
    pub step: f64,
    pub method: String,
}

/// What one cause adds. Shifts add up to the distance from the limit, and the squares of spreads to the variance.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Contribution {
    pub shift: Curve,
    pub spread: Curve,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Forecast {
    #[serde(flatten)]
    pub band: Band,
    #[serde(skip)]
    pub limit: Run,
    pub notes: Vec<Note>,
    pub seconds: f64,
}

impl Band {
    /// That of a forecast, or of a comparison that has one.
    pub fn of(outcome: &Outcome) -> Option<Self> {
        let own = (outcome.command == "forecast").then(|| outcome.fields.read::<Self>()).flatten();
        own.map(|band| Self { status: outcome.status, ..band }).or_else(|| outcome.fields.group(&["forecast"])?.read())
    }
}

impl Forecast {
    pub fn into_outcome(self) -> Outcome {
        let outcome = Outcome::of("forecast", &self);
        Outcome { runs: vec![(Solver::Limit, self.limit)], ..outcome }
    }
}
