//! What the solvers return. Serialised, these types are `result.json`.

use crate::model::{Cloud, Network};
use ndarray::{Array2, ArrayD};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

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

/// A value at each output time. JSON has no infinity, so there it is `null`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<Option<f64>>")]
pub struct Curve(pub Vec<f64>);

impl From<Vec<Option<f64>>> for Curve {
    fn from(values: Vec<Option<f64>>) -> Self {
        values.into_iter().map(|value| value.unwrap_or(f64::INFINITY)).collect()
    }
}

impl FromIterator<f64> for Curve {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        Self(values.into_iter().collect())
    }
}

impl std::ops::Deref for Curve {
    type Target = Vec<f64>;
    fn deref(&self) -> &Vec<f64> {
        &self.0
    }
}

impl std::ops::DerefMut for Curve {
    fn deref_mut(&mut self) -> &mut Vec<f64> {
        &mut self.0
    }
}

impl Curve {
    /// The largest value, or 0 if there is none above it.
    pub fn peak(&self) -> f64 {
        self.iter().copied().fold(0.0, f64::max)
    }
}

/// The result of `limit`, `sgd` or `flow`. A run that ends early has fewer times than were asked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub status: Status,
    pub t: Vec<f64>,
    pub risk: Curve,
    /// How far each risk may be from its true value.
    pub risk_error: Curve,
    /// With a finite training set: the risk on the test set, or on the population.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test_risk: Option<Curve>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test_risk_error: Option<Curve>,
    /// The root mean square of |θₜ − θ₀|.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub movement: Option<Curve>,
    /// E[f·h_β(z)] for the leading orthonormal Hermite polynomials, by names such as `1`, `z1*z2` and `h2(z1)`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub coefficients: BTreeMap<String, Curve>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub target_coefficients: BTreeMap<String, f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub classification_error: Option<Curve>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test_classification_error: Option<Curve>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub observables: BTreeMap<String, Observable>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub free_energy: Option<Curve>,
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
    pub method: String,
    pub notes: Vec<String>,
    pub seconds: f64,
    #[serde(skip)]
    pub arrays: Arrays,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Observable {
    pub mean: Curve,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weak_residual: Option<Curve>,
}

/// The parts of a [`Run`] that are too large for JSON.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Arrays {
    /// The neurons at a few of the output times, the first and the last among them.
    pub snapshots: Vec<Snapshot>,
    /// From `sgd` and `flow`: the trained network.
    pub weights: Option<Network>,
    /// From `limit`: particles with its predictor at the last time, in the coordinates that it was solved in.
    pub law: Option<Cloud>,
    /// From the grid.
    pub density: Option<Density>,
}

/// Neurons, or the limit's weighted particles, in reduced coordinates.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub t: f64,
    /// `a`, `b` if there is a bias, `s1`…`sk`, and `r` or `r1`, `r2`….
    pub names: Vec<String>,
    /// A row for each name, and a column for each particle.
    pub coordinates: Array2<f64>,
    /// The probability of each particle.
    pub mass: Vec<f64>,
}

/// The law of the neurons on a grid, at every output time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Density {
    /// Each axis's variable, with its cell edges.
    pub edges: Vec<(String, Vec<f64>)>,
    /// Each cell's probability: time first, then the axes.
    pub mass: ArrayD<f64>,
}

/// The result of `compare`: the limit, one of `sgd` and `flow`, and how far apart they are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub status: Status,
    pub t: Vec<f64>,
    pub limit: Run,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sgd: Option<Run>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flow: Option<Run>,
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
    pub notes: Vec<String>,
    pub seconds: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    /// |R_network − R_limit|.
    pub risk: Curve,
    /// The L² distance between the predictors.
    pub function: Curve,
    /// From each neuron to its twin: the root mean square and the largest distance.
    pub rms: Curve,
    pub max: Curve,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    pub time_step: Curve,
    pub feedback: Curve,
    pub sampling: Curve,
    pub interaction: Curve,
    pub martingale: Curve,
    /// `sampling`, `interaction` and `martingale` together: the proof's ③.
    pub stochastic: Curve,
    /// On a sphere.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rescale: Option<Curve>,
}

impl Run {
    /// Keeps the first `count` times.
    pub fn truncate(&mut self, count: usize) {
        self.t.truncate(count);
        let optional = [
            &mut self.test_risk,
            &mut self.test_risk_error,
            &mut self.movement,
            &mut self.classification_error,
            &mut self.test_classification_error,
            &mut self.free_energy,
        ];
        let observed =
            self.observables.values_mut().flat_map(|own| own.weak_residual.iter_mut().chain([&mut own.mean]));
        let curves = optional.into_iter().flatten().chain([&mut self.risk, &mut self.risk_error]);
        curves.chain(self.coefficients.values_mut()).chain(observed).for_each(|curve| curve.truncate(count));
        self.arrays.snapshots.retain(|snapshot| self.t.last().is_some_and(|&last| snapshot.t <= last));
    }
}

impl Comparison {
    /// Ends every curve at the last of its own times.
    pub fn trim(&mut self) {
        let gaps = [&mut self.gap, &mut self.gap_error].into_iter();
        let gaps = gaps.flat_map(|Gap { risk, function, rms, max }| [risk, function, rms, max]);
        let terms = self.terms.iter_mut().chain(&mut self.terms_error).flat_map(|terms| {
            let Terms { time_step, feedback, sampling, interaction, martingale, stochastic, rescale } = terms;
            [time_step, feedback, sampling, interaction, martingale, stochastic].into_iter().chain(rescale)
        });
        gaps.chain(terms).chain(&mut self.bound).for_each(|curve| curve.truncate(self.t.len()));
    }
    /// The run of `sgd` or of `flow`, whichever it holds.
    pub fn network(&self) -> Option<&Run> {
        self.sgd.as_ref().or(self.flow.as_ref())
    }
}

impl Terms {
    /// Each term with its name.
    pub fn curves(&self) -> impl Iterator<Item = (&'static str, &Curve)> {
        let Self { time_step, feedback, sampling, interaction, martingale, stochastic, rescale } = self;
        let names = ["time_step", "feedback", "sampling", "interaction", "martingale", "stochastic", "rescale"];
        names
            .into_iter()
            .zip([time_step, feedback, sampling, interaction, martingale, stochastic].into_iter().chain(rescale))
    }
}
