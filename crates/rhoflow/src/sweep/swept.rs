//! The result of a sweep: its runs, and the power laws through them.

use crate::Outcome;
use rhoflow_core::Note;
use rhoflow_core::outcome::{Field, Fields, Solver, Status};
use rhoflow_core::stats::PowerLaw;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Swept {
    /// The worst of its runs', or `interrupted` if some are missing.
    pub status: Status,
    /// The command that each run is of.
    pub run: String,
    pub seeds: u64,
    pub at: Option<f64>,
    /// Combination by combination, and within each seed by seed.
    pub runs: Vec<SweepRun>,
    /// For each combination.
    #[serde(default)]
    pub means: Vec<Means>,
    pub fits: Vec<Fit>,
    pub notes: Vec<Note>,
    pub seconds: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SweepRun {
    /// The varied and the tied keys.
    pub settings: Map<String, Value>,
    pub seed: u64,
    /// `data.seed`, if that is counted up too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data_seed: Option<u64>,
    /// Whether it reached its last output time, and so counts in the fits.
    pub whole: bool,
    pub result: Outcome,
}

/// Each curve of a combination over its whole runs, by its path. One seed has no spread.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Means {
    pub settings: Map<String, Value>,
    pub t: Vec<f64>,
    pub mean: Fields,
    pub spread: Fields,
}

/// `quantity` ∝ `key`ᵖ, at fixed values of the `others` that are varied.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fit {
    pub key: String,
    pub quantity: String,
    pub others: Map<String, Value>,
    #[serde(flatten)]
    pub law: PowerLaw,
    /// The exponent where this key is the main cause of the quantity.
    pub theory: Option<f64>,
}

impl Swept {
    const COMMAND: &str = "sweep";

    pub fn of(outcome: &Outcome) -> Option<Self> {
        outcome.read(Self::COMMAND)
    }

    pub fn outcome(&self) -> Outcome {
        Outcome::of(Self::COMMAND, self)
    }

    /// The command of each run, with its trainee unless that is SGD.
    pub fn kind(&self) -> String {
        let has_flow = self.run == "compare" && self.runs.iter().any(|run| run.result.run(Solver::Flow).is_some());
        self.run.clone() + if has_flow { " --with flow" } else { "" }
    }

    /// The runs of a sweep's outcome, unread.
    pub(crate) fn runs_in(outcome: &Outcome) -> &[Value] {
        if let Some(Field::Fact(Value::Array(runs))) = outcome.fields.get(&["runs"]) { runs } else { &[] }
    }

    pub(crate) fn run_in(outcome: &Outcome, index: usize) -> Option<SweepRun> {
        SweepRun::deserialize(Self::runs_in(outcome).get(index)?).ok()
    }

    /// The runs of each combination.
    pub fn points(&self) -> impl Iterator<Item = &[SweepRun]> {
        self.runs.chunk_by(|x, y| x.settings == y.settings)
    }
}

pub fn spell(setting: &Value) -> String {
    setting.as_str().map_or_else(|| setting.to_string(), str::to_owned)
}

pub fn in_words(settings: &Map<String, Value>) -> String {
    Vec::from_iter(settings.iter().map(|(key, value)| format!("{key}={}", spell(value)))).join(" ")
}
