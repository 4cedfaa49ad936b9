//! The curves that a coupling measures.

use crate::outcome::Curve;
use serde::{Deserialize, Serialize};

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
