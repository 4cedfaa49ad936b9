//! The parts of a run that are too large for JSON.

use crate::model::{Cloud, Network, Space};
use ndarray::{Array2, ArrayD, Axis, s};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Arrays {
    /// The neurons at a few of the output times, the first and the last among them.
    pub snapshots: Vec<Snapshot>,
    /// From `sgd` and `flow`: the trained network.
    pub weights: Option<Network>,
    /// With `network.linearized`: the start that the tangent model is taken at.
    #[serde(default)]
    pub origin: Option<Network>,
    /// From `limit`: particles with its predictor at the last time, in the coordinates that it was solved in.
    pub law: Option<Cloud>,
    /// From the grid.
    pub density: Option<Density>,
    /// At the times of `output.keep`.
    #[serde(default)]
    pub kept: Vec<Kept>,
}

/// All that predicts at one time, as [`Arrays`] has it at the last.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kept {
    pub t: f64,
    pub weights: Option<Network>,
    pub law: Option<Cloud>,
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

impl Snapshot {
    pub fn of(t: f64, reduced: &Cloud, space: &Space, bias: bool) -> Self {
        let rows: Vec<usize> = (0..space.rows()).filter(|&row| bias || row != space.layout.b).collect();
        let variables = space.variables();
        let mut coordinates = reduced.theta.select(Axis(0), &rows).as_standard_layout().into_owned();
        // The flow is odd in a radius, so a solver may carry it with either sign.
        coordinates.slice_mut(s![rows.len() - space.blocks.len().., ..]).mapv_inplace(f64::abs);
        let names = rows.iter().map(|&row| variables[row].clone()).collect();
        Self { t, names, coordinates, mass: reduced.mass.clone() }
    }
}
