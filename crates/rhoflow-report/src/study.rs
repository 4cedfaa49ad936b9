//! What a page about many runs is about.

use rhoflow_core::Note;
use rhoflow_core::outcome::{Run, Status};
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
    /// The command that each run is of.
    pub run: &'a str,
    pub runs: usize,
    pub seeds: u64,
    /// The time at which the curves were fitted, if not at their largest.
    pub at: Option<f64>,
    pub points: Vec<Point<'a>>,
    pub fits: Vec<Fit<'a>>,
    pub notes: &'a [Note],
    pub seconds: f64,
}

/// The first seed of one combination of the varied keys.
#[derive(Clone, Debug)]
pub struct Point<'a> {
    pub settings: String,
    pub t: &'a [f64],
    pub risk: &'a [f64],
    pub scale: f64,
    /// The limit that the run was compared with.
    pub limit: Option<&'a Run>,
}

#[derive(Clone, Debug)]
pub struct Fit<'a> {
    pub key: &'a str,
    pub quantity: &'a str,
    /// The values of the other keys, in words.
    pub others: String,
    pub law: &'a PowerLaw,
    pub theory: Option<f64>,
}
