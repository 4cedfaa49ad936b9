//! What a job leaves: its outcome, and the settings that repeat it.

use crate::stamp::FORMAT;
use crate::sweep::Design;
use crate::{Encoding, Experiment};
use rhoflow_core::outcome::{Arrays, Outcome, Solver};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug)]
pub struct Record {
    pub name: String,
    /// With every default filled in.
    pub settings: Experiment,
    pub outcome: Outcome,
    /// With data from a file: how its columns became the inputs and the label.
    pub encoding: Option<Encoding>,
    pub sweep: Option<SweepParts>,
}

/// What a sweep has beside its outcome.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SweepParts {
    /// `None` if its folder has lost `job.json`.
    pub design: Option<Design>,
    /// With `output.keep`: for each of its runs, those of each solver.
    pub arrays: Vec<Vec<(Solver, Arrays)>>,
}

impl Record {
    /// The text of `result.json`.
    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Stamped<'a> {
            format: u64,
            version: &'a str,
            #[serde(flatten)]
            outcome: &'a Outcome,
        }
        let stamped = Stamped { format: FORMAT, version: env!("CARGO_PKG_VERSION"), outcome: &self.outcome };
        serde_json::to_string(&stamped).expect("every key is a string") + "\n"
    }
}
