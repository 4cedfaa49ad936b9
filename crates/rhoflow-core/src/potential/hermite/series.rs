//! The Hermite series of a target and an activation, and the degree at which to begin with them.

use super::kernel::Kernel;
use super::projection::Projection;
use super::spectrum::Spectra;
use crate::model::{Loss, Population, Problem, Teacher};
use crate::numerics::expr::Ridge;
use crate::numerics::hermite;
use crate::numerics::memo::Memo;
use crate::potential::Objective;
use std::sync::Arc;

// These choose only where refinement begins. They are empirical: `tests/solvers/honesty.rs` and `bench/run` measure them.

/// The degrees in which the target's bulk is sought, in up to two directions and in more, and the most coefficients.
const SURVEYED: ([usize; 2], f64) = ([32, 8], 2000.0);
/// The bulk leaves out this share of the target's variance.
const BEYOND_BULK: f64 = 0.02;
/// The lowest first degree, and the highest for the target's bulk and for an oscillating activation's.
const LOWEST: usize = 6;
const HIGHEST_BULK: usize = 64;
const HIGHEST_OSCILLATION: f64 = 2048.0;
/// The degrees in which an aim is sought, with a series and with a closed kernel, and the most coefficients.
const AIMED: ([usize; 2], f64) = ([64, 768], 2e4);
/// The shares of the tolerance that an aim leaves out, in the same two cases, and the closed kernel's aim if it finds none.
const LEFT_OUT: [f64; 2] = [0.3, 0.005];
const BLIND_AIM: usize = 64;
/// The coefficients are all of the target if they miss less than this share of it, which is rounding.
const WHOLE: f64 = 1e-11;

#[derive(Clone)]
pub struct Series {
    pub objective: Objective,
    pub projection: Arc<Projection>,
    /// The target as neurons, if it is.
    pub teacher: Option<Teacher>,
    pub k: usize,
    /// The degree at level 0.
    pub first: usize,
    /// Whether the target has nothing beyond it that could be felt.
    pub is_whole: bool,
    /// By the degree and the bits of the precision.
    spectra: Arc<Memo<(usize, u64), Spectra>>,
}

impl Series {
    /// For the squared loss on Gaussian data.
    pub fn of(problem: &Problem, projection: Option<&Arc<Projection>>, population: &Population) -> Option<Self> {
        let target =
            population.target().filter(|_| population.symmetry().is_normal && problem.loss == Loss::Squared)?;
        let (objective, projection, k) = (Objective::of(problem), projection?.clone(), target.basis().nrows());
        // Two degrees that both miss the bulk of the target would agree, and be wrong.
        let known = projection.up_to(projection.degree_within(SURVEYED.0[usize::from(k > 2)], SURVEYED.1));
        let beyond = |degree| {
            known
                .values
                .iter()
                .filter(|(index, _)| hermite::degree(index) > degree)
                .map(|(_, phi)| phi * phi)
                .sum::<f64>()
        };
        let bulk = projection
            .degree()
            .or_else(|| (0..).find(|&degree| beyond(degree) <= BEYOND_BULK * beyond(0)))
            .unwrap_or(0);
        let spelt_out = || target.as_neuron().or_else(|| target.as_teacher(Ridge::Relu)?.neurons());
        let is_closed = |teacher: &Teacher| Kernel::is_closed(&objective.activation, objective.has_bias, Some(teacher));
        let teacher = target.neurons().or_else(|| spelt_out().filter(is_closed));
        let first = (bulk.min(HIGHEST_BULK) + 2).max(LOWEST).next_multiple_of(2);
        Some(Self { objective, projection, teacher, k, first, is_whole: false, spectra: Arc::default() })
    }

    pub fn is_closed(&self) -> bool {
        Kernel::is_closed(&self.objective.activation, self.objective.has_bias, self.teacher.as_ref())
    }

    /// The activation's coefficients.
    pub fn spectra(&self, degree: usize, precision: f64) -> Spectra {
        let new = || {
            let spectra = Spectra::new(&self.objective.activation, degree, precision);
            if self.objective.has_bias { spectra } else { spectra.without_bias() }
        };
        self.spectra.get(&(degree, precision.to_bits()), new).anew()
    }

    /// A neuron sin(ωg) has all its weight near the degree ω², and two degrees below that would agree on nothing at all.
    pub fn pass_oscillation(&mut self, length: f64) {
        let bulk = (self.objective.activation.frequency() * length).powi(2).min(HIGHEST_OSCILLATION);
        self.first = self.first.max((bulk as usize).next_multiple_of(2));
    }

    /// Begins where the target's coefficients say that it will end. With a closed kernel, a high degree costs little.
    pub fn aim(&mut self, tolerance: f64) {
        if self.teacher.is_some() {
            return;
        }
        let is_closed = self.is_closed();
        let most = self.projection.degree_within(AIMED.0[usize::from(is_closed)], AIMED.1);
        let (known, mut beyond) = (self.projection.up_to(most), vec![0.0; most + 1]);
        known.values.iter().for_each(|(index, phi)| beyond[hermite::degree(index)] += phi * phi / known.energy);
        (0..most).rev().for_each(|degree| beyond[degree] += beyond[degree + 1]);
        // In 2·E[y·f] what is left out counts by its norm, and in a series for all of the risk by its square.
        let least = if is_closed { (LEFT_OUT[1] * tolerance).powi(2) } else { LEFT_OUT[0] * tolerance };
        if let Some(degree) = (0..=3 * most / 4).find(|&degree| beyond[degree] <= least) {
            // A gap in the coefficients is not their end.
            let is_whole = beyond[0] + self.projection.noise().powi(2) / known.energy > 1.0 - WHOLE;
            (self.first, self.is_whole) = (self.first.max(degree.next_multiple_of(2)), is_closed && is_whole);
        } else if is_closed {
            self.first = self.first.max(BLIND_AIM.min(most / 4 * 2));
        }
    }
}
