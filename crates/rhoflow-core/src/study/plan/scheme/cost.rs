//! What a potential would cost, known before it is built.

use super::{Kind, Scheme, is_closed};
use crate::model::{Inputs, Population};
use crate::potential::{Moments, Smoothing};
use crate::study::plan::Accuracy;
use crate::study::refine::{Axis, Levels};

/// The most numbers that a potential may hold.
const MOST_NUMBERS: f64 = 4e7;

impl Scheme<'_> {
    /// About the work of the force on `count` particles, or `None` if these levels are beyond reach.
    pub fn cost(&self, levels: &Levels, accuracy: Accuracy, count: usize) -> Option<f64> {
        let (count, (nodes, radial, cosines)) = (count.max(16) as f64, self.input_nodes(levels));
        let activation = &self.problem.activation;
        let averaged = |population: &Population| {
            let blocks = population.space().blocks;
            let finite = blocks.iter().filter(|m| (2.0..f64::INFINITY).contains(m)).count().max(1) as i32;
            let each = if Smoothing::has_nodes(activation, &blocks) { (cosines as f64).powi(finite) } else { 2.0 };
            each * (activation.tape().work() + 30.0)
        };
        let (work, numbers) = match &self.kind {
            Kind::Moments { target, m } => {
                let (degree, order) = self.degrees(target, levels);
                let order = if (1.0..f64::INFINITY).contains(m) { order } else { 0 };
                (Moments::can_hold(target.k, degree, order) && levels.of(Axis::Bandwidth) < 8).then_some(())?;
                let terms = Moments::count(target.k, *m, degree, order);
                (5.0 * terms + self.spectra(degree, levels, accuracy).work(), count * degree as f64)
            }
            Kind::Pairwise { target, teacher, space, dim } => {
                let degree = self.degrees(target, levels).0;
                let terms = if teacher.is_some() { 0.0 } else { target.projection.count(degree) };
                (terms < 1.1e6
                    && degree <= 8192
                    && (teacher.is_some()
                        || Moments::can_hold(
                            target.k.min(2),
                            degree.min(target.projection.degree().unwrap_or(degree)),
                            0,
                        ))
                    && levels.of(Axis::Bandwidth) < 8)
                    .then_some(())?;
                let copies = if self.axes().contains(&Axis::Cosines) { cosines as f64 / 2.0 } else { 1.0 };
                let pair = 2.0 * dim.unwrap_or(space.relevant()) as f64
                    + if is_closed(self.problem, teacher.as_deref()) { 80.0 } else { 5.0 * degree.min(40) as f64 };
                (
                    count * copies * pair + 7.0 * terms + self.spectra(degree, levels, accuracy).work(),
                    count * copies * degree as f64,
                )
            }
            Kind::Quadrature(population) => {
                let space = population.space();
                let line = if population.inputs() == Inputs::Hypercube { 2.0 } else { nodes as f64 };
                let radii = if self.axes().contains(&Axis::Radii) {
                    (radial as f64).powi(space.blocks.len() as i32)
                } else {
                    1.0
                };
                let inputs = line.powi(space.relevant() as i32) * radii;
                (inputs * averaged(population), 20.0 * inputs.max(1000.0 * cosines as f64))
            }
            Kind::Sobol(population) => {
                let (inputs, k) = (Self::samples(levels) as f64, population.space().relevant() as f64);
                (inputs * (averaged(population) + 2.0 * k), inputs * 3.0 * (k + 4.0))
            }
            Kind::Draws(population) => {
                let (inputs, dim) = (Self::samples(levels) as f64, population.dim.value());
                (
                    inputs * (activation.tape().work() + 2.0 * dim),
                    if levels.of(Axis::Samples) <= 1 { 0.0 } else { inputs * dim },
                )
            }
            Kind::Set(samples) => (samples.x.len() as f64, 0.0),
        };
        (numbers <= MOST_NUMBERS).then_some(count * work + 1e5)
    }
}
