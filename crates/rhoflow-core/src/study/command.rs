//! The list of commands, as jobs store them.

use super::compare::{CompareOptions, Trainee};
use super::forecast::Forecaster;
use super::interface::Study;
use super::width::Goal;
use crate::outcome::{Outcome, Solver};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "lowercase")]
pub enum Command {
    Limit,
    Sgd,
    Flow,
    Compare(CompareOptions),
    Width(Goal),
    Forecast,
}

impl Command {
    /// The one that gave this outcome.
    pub fn of(outcome: &Outcome) -> Option<Self> {
        if let [_, (solver, _)] = outcome.runs[..] {
            let with = if solver == Solver::Flow { Trainee::Flow } else { Trainee::Sgd };
            let [terms, forecast] = ["terms", "forecast"].map(|name| outcome.fields.get(&[name]).is_some());
            return Some(Self::Compare(CompareOptions { with, terms, forecast }));
        }
        outcome.read(&outcome.command)
    }
}

impl std::ops::Deref for Command {
    type Target = dyn Study;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Limit => &Solver::Limit,
            Self::Sgd => &Solver::Sgd,
            Self::Flow => &Solver::Flow,
            Self::Compare(options) => options,
            Self::Width(goal) => goal,
            Self::Forecast => &Forecaster,
        }
    }
}
