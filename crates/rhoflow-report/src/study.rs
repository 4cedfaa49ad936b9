//! What a page about many runs is about.

use rhoflow_core::Note;
use rhoflow_core::outcome::{Curve, Status};
use rhoflow_core::stats::PowerLaw;
use rhoflow_core::study::Sizing;

#[derive(Clone, Copy, Debug)]
pub enum Study<'a> {
    Sweep(&'a Sweep<'a>),
    Width(&'a Sizing),
}

#[derive(Clone, Debug)]
pub struct Sweep<'a> {
    pub status: Status,
    /// What each run is of, in words.
    pub topic: String,
    pub runs: usize,
    pub seeds: u64,
    /// The time at which the curves were fitted, if not at their last or their largest.
    pub at: Option<f64>,
    pub points: Vec<Point>,
    pub fits: Vec<Fit<'a>>,
    pub notes: &'a [Note],
    pub seconds: f64,
}

/// The curves that are drawn for each combination.
pub const LEARNING_CURVES: [&str; 4] = ["risk", "test_risk", "classification_error", "test_classification_error"];

/// Keys with their values, as they were written.
pub type Settings = Vec<(String, String)>;

/// One combination of the varied keys.
#[derive(Clone, Debug)]
pub struct Point {
    pub settings: Settings,
    pub t: Vec<f64>,
    pub curves: Vec<MeanCurve>,
    pub scale: f64,
}

impl Point {
    pub(crate) fn curve(&self, name: &str) -> Option<&MeanCurve> {
        self.curves.iter().find(|curve| curve.name == name)
    }
}

/// A curve over the seeds.
#[derive(Clone, Debug)]
pub struct MeanCurve {
    pub name: &'static str,
    pub mean: Curve,
    pub spread: Option<Curve>,
    /// That of the limit that the runs were compared with.
    pub limit: Option<Curve>,
}

#[derive(Clone, Debug)]
pub struct Fit<'a> {
    pub key: &'a str,
    pub quantity: &'a str,
    /// The values of the other keys.
    pub others: Settings,
    pub law: &'a PowerLaw,
    pub theory: Option<f64>,
}
