//! The result of `compare`, and how far its errors are from small.

use crate::coupling::{CouplingState, Gap, Terms};
use crate::outcome::{Curve, Fields, Outcome, Run, Solver};
use crate::study::forecast::{Band, Forecast};
use crate::{Note, Status};
use serde::{Deserialize, Serialize};

/// The limit's error is refined below this share of each gap, and that of the stride below this share of each term.
pub const GAP_SHARE: f64 = 0.1;
pub const TERM_SHARE: f64 = 0.05;
/// A distance is held to no less than this share of its peak, and a term, which may pass through zero, to this.
const DISTANCE_FLOOR: f64 = 0.02;
const TERM_FLOOR: f64 = 0.5;

/// The limit, one of `sgd` and `flow`, and how far apart they are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    #[serde(default)]
    pub status: Status,
    pub t: Vec<f64>,
    #[serde(default)]
    pub limit: Run,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sgd: Option<Run>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flow: Option<Run>,
    /// With finite steps: the limit without them, which the twins follow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plain_limit: Option<PlainLimit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forecast: Option<Band>,
    pub gap: Gap,
    /// The limit's own error in each gap.
    pub gap_error: Gap,
    /// With `--terms`: the root mean square over neurons of each term of the gap.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terms: Option<Terms>,
    /// The change in each term when the stride is halved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terms_error: Option<Terms>,
    /// The steps between the evaluations of G that the terms sum.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stride: Option<u64>,
    /// Grönwall's bound on `gap.max`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bound: Option<Curve>,
    #[serde(default)]
    pub notes: Vec<Note>,
    #[serde(default)]
    pub seconds: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlainLimit {
    pub risk: Curve,
    pub risk_error: Curve,
}

impl Comparison {
    pub(super) fn new(limit: Run, (solver, network): (Solver, Run), state: CouplingState) -> Self {
        fn ending<T: Serialize + serde::de::DeserializeOwned>(count: usize, curves: &T) -> T {
            let mut fields = Fields::of(curves);
            fields.truncate(count);
            fields.read().expect("it has its own fields")
        }
        let (count, sums) = (limit.t.len().min(network.t.len()), state.sums.as_ref());
        let mut comparison = Self {
            t: limit.t[..count].to_vec(),
            gap: ending(count, &state.gap),
            gap_error: ending(count, &state.gap_error),
            stride: sums.and(state.round.stride),
            bound: sums.map(|sums| sums.bound.iter().take(count).copied().collect()),
            terms: sums.map(|sums| ending(count, &sums.terms)),
            terms_error: sums.map(|sums| ending(count, &sums.error)),
            limit,
            ..Self::default()
        };
        *(if solver == Solver::Sgd { &mut comparison.sgd } else { &mut comparison.flow }) = Some(network);
        comparison.set_risk_gap();
        comparison
    }

    /// Without the runs, the status and the notes, which the outcome has.
    pub fn gaps_in(outcome: &Outcome) -> Option<Self> {
        outcome.fields.get(&["gap"]).and_then(|_| outcome.fields.read())
    }

    /// The run of `sgd` or of `flow`, whichever it holds.
    pub fn network(&self) -> Option<&Run> {
        self.sgd.as_ref().or(self.flow.as_ref())
    }

    pub(super) fn add_forecast(&mut self, Forecast { band, notes, .. }: Forecast) {
        self.status = self.status.max(band.status);
        self.notes.extend(notes);
        self.forecast = Some(band);
    }

    pub(super) fn set_risk_gap(&mut self) {
        let risks = self.network().into_iter().flat_map(|network| network.risk.iter().zip(self.limit.risk.iter()));
        self.gap.risk = risks.map(|(network, limit)| (network - limit).abs()).collect();
        self.gap_error.risk = self.limit.risk_error.iter().take(self.t.len()).copied().collect();
    }

    /// The two risks cross, so their gap is held to its peak.
    pub(super) fn risk_excess(&self) -> f64 {
        excess(&self.gap.risk, &self.gap_error.risk, GAP_SHARE, 1.0)
    }

    pub fn into_outcome(mut self) -> Outcome {
        let runs = [Some(std::mem::take(&mut self.limit)), self.sgd.take(), self.flow.take()];
        let runs = Solver::ALL.into_iter().zip(runs).filter_map(|(solver, run)| Some((solver, run?))).collect();
        Outcome { runs, ..Outcome::of("compare", &self) }
    }
}

/// The largest error over what is allowed. A gap is held to its size at each time, unless that is far below its peak.
fn excess(values: &Curve, errors: &Curve, share: f64, floor: f64) -> f64 {
    let least = floor * values.peak() + 1e-12;
    values
        .iter()
        .zip(errors.iter())
        .map(|(value, error)| error / (share * value.max(least)))
        .map(|ratio| if ratio.is_nan() { f64::INFINITY } else { ratio })
        .fold(0.0, f64::max)
}

pub fn distance_excess(gap: &Gap, error: &Gap) -> f64 {
    let distances = [(&gap.function, &error.function), (&gap.rms, &error.rms), (&gap.max, &error.max)];
    distances.map(|(gap, error)| excess(gap, error, GAP_SHARE, DISTANCE_FLOOR)).into_iter().fold(0.0, f64::max)
}

pub fn term_excess(terms: &Terms, errors: &Terms) -> f64 {
    terms
        .curves()
        .zip(errors.curves())
        .map(|((_, term), (_, error))| excess(term, error, TERM_SHARE, TERM_FLOOR))
        .fold(0.0, f64::max)
}
