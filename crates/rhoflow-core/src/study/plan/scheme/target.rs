//! A target on Gaussian data, and the Hermite degree at which to begin with it.

use super::is_closed;
use crate::model::{Link, Loss, Population, Problem, Teacher};
use crate::numerics::hermite;
use crate::potential::Projection;
use crate::study::plan::Summary;
use std::sync::Arc;

#[derive(Clone)]
pub struct Hermite {
    pub projection: Arc<Projection>,
    pub k: usize,
    /// The degree at level 0.
    pub first: usize,
    /// Whether the target has nothing beyond it that could be felt.
    pub is_whole: bool,
}

impl Hermite {
    /// For the squared loss on Gaussian data.
    pub fn of(problem: &Problem, summary: &Summary, population: &Population) -> Option<(Self, Option<Box<Teacher>>)> {
        let target = population.gaussian_target().filter(|_| problem.loss == Loss::Squared)?;
        let projection = summary.projection.clone()?;
        // Two degrees that both miss the bulk of the target would agree, and be wrong.
        let known =
            projection.up_to(projection.degree_within(if target.basis().nrows() <= 2 { 32 } else { 8 }, 2000.0));
        let varying = || {
            known
                .values
                .iter()
                .map(|(index, phi)| (hermite::degree(index), phi * phi))
                .filter(|&(degree, _)| degree > 0)
        };
        let beyond = |degree: usize| varying().filter(|&(n, _)| n > degree).map(|(_, square)| square).sum::<f64>();
        let bulk = projection
            .degree()
            .unwrap_or_else(|| (0..).find(|&degree| beyond(degree) <= 0.02 * beyond(0)).unwrap_or(0));
        let teacher = match target.link() {
            Link::Teacher(teacher) => Some(teacher.clone()),
            Link::Expression(..) => target.as_neuron().filter(|neuron| is_closed(problem, Some(neuron))),
        };
        Some((
            Self {
                projection,
                k: target.basis().nrows(),
                first: (bulk.min(64) + 2).max(6).next_multiple_of(2),
                is_whole: false,
            },
            teacher.map(Box::new),
        ))
    }

    /// A neuron sin(ωg) has all its weight near the degree ω², and two degrees below that would agree on nothing at all.
    pub fn beyond_oscillation(self, problem: &Problem) -> Self {
        let bulk = (problem.activation.frequency() * problem.init.length()).powi(2).min(2048.0);
        Self { first: self.first.max((bulk as usize).next_multiple_of(2)), ..self }
    }

    /// If the neurons' own kernel `is_closed`, the degree serves the target alone, and a high one costs little.
    pub fn aim(&mut self, tolerance: f64, is_closed: bool) {
        let most = self.projection.degree_within(if is_closed { 768 } else { 64 }, 2e4);
        let (known, mut beyond) = (self.projection.up_to(most), vec![0.0; most + 1]);
        known.values.iter().for_each(|(index, phi)| beyond[hermite::degree(index)] += phi * phi / known.energy);
        (0..most).rev().for_each(|degree| beyond[degree] += beyond[degree + 1]);
        // In 2·E[y·f] what is left out counts by its norm, and in a series for all of the risk by its square.
        let least = if is_closed { (0.005 * tolerance).powi(2) } else { 0.3 * tolerance };
        if let Some(degree) = (0..=3 * most / 4).find(|&degree| beyond[degree] <= least) {
            // A gap in the coefficients is not their end.
            let is_whole = beyond[0] + self.projection.noise().powi(2) / known.energy > 1.0 - 1e-11;
            (self.first, self.is_whole) = (self.first.max(degree.next_multiple_of(2)), is_closed && is_whole);
        } else if is_closed {
            self.first = self.first.max(most.min(128) / 4 * 2);
        }
    }
}
