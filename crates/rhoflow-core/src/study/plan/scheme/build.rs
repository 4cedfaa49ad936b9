//! The potential of a scheme at some levels.

use super::{Hermite, Kind, Scheme, is_closed};
use crate::model::{Cloud, Population, Problem, Space, Teacher, W};
use crate::numerics::law::Law;

use crate::potential::{Field, Goal, InputRule, Kernel, Moments, Pairwise, Potential, Smoothing, Spectra, TargetPart};
use crate::study::plan::Accuracy;
use crate::study::refine::{Axis, Levels};
use ndarray::{Array2, s};
use std::sync::Arc;

impl Scheme<'_> {
    pub fn potential(&self, levels: &Levels, accuracy: Accuracy) -> Box<dyn Potential> {
        let Problem { activation, alpha, loss, .. } = self.problem;
        let (nodes, radial, cosines) = self.input_nodes(levels);
        let reduced = |inputs, population: &Population| {
            let reach = accuracy.reach(levels.of(Axis::Cosines));
            let new = || Arc::new(Smoothing::new(activation, &population.space().blocks, cosines, reach));
            Box::new(Field::new(inputs, self.smoothings.get(&(cosines, reach.to_bits()), new), *alpha, *loss))
        };
        let full = |inputs| Box::new(Field::full(inputs, activation, *alpha, *loss));
        let (count, seed) = (Self::samples(levels), levels.of(Axis::Samples) as u64);
        match &self.kind {
            Kind::Moments { target, m } => {
                let (degree, order) = self.degrees(target, levels);
                let spectra = self.spectra(degree, levels, accuracy);
                Box::new(Moments::new(spectra, *alpha, &target.projection.up_to(degree), *m, order))
            }
            Kind::Pairwise { target, teacher, space, dim } => {
                Box::new(self.pairwise((target, teacher.as_deref()), (space, *dim), levels, accuracy))
            }
            Kind::Quadrature(population) => {
                let reach = |axis| accuracy.reach(2 + 2 * levels.of(axis));
                reduced(
                    InputRule::quadrature(population, (nodes, reach(Axis::Inputs)), (radial, reach(Axis::Radii))),
                    population,
                )
            }
            Kind::Sobol(population) => reduced(InputRule::sampled(population, count, seed), population),
            Kind::Draws(population) => {
                // The seeds count down from the top, so that they never meet those of the samples that judge a network.
                full(InputRule::drawn(population, count, u64::MAX.wrapping_sub(seed.wrapping_add(8))))
            }

            Kind::Set(samples) => full(InputRule::of_samples(samples.clone())),
        }
    }

    fn pairwise(
        &self,
        (target, teacher): (&Hermite, Option<&Teacher>),
        (space, dim): (&Space, Option<usize>),
        levels: &Levels,
        accuracy: Accuracy,
    ) -> Pairwise {
        let alpha = &self.problem.alpha;
        let (degree, closed) = (self.degrees(target, levels).0, is_closed(self.problem, teacher));
        let kernel = |spectra| Kernel::new(spectra, closed, accuracy.tolerance / 100.0 / degree as f64);
        let (rows, own) = (dim.unwrap_or(target.k + 1), self.spectra(degree, levels, accuracy));
        let goal = match teacher {
            Some(teacher) => {
                let mut theta = Array2::zeros((W + rows, teacher.neurons.count()));
                theta.slice_mut(s![..W, ..]).assign(&teacher.neurons.theta.slice(s![..W, ..]));
                let w = if dim.is_some() {
                    space.basis.t().dot(&teacher.neurons.w())
                } else {
                    teacher.neurons.w().to_owned()
                };
                theta.slice_mut(s![W..W + w.nrows(), ..]).assign(&w);
                let spectra =
                    Spectra::new(&teacher.activation, degree, self.precision(levels, accuracy)).at_degrees_of(&own);
                Goal::Teacher(kernel(spectra).sources(Cloud::uniform(theta).view(), 1.0, None))
            }
            None => {
                let degree = target.projection.degree().map_or(degree, |exact| exact.min(degree));
                let spectra = self.spectra(degree, levels, accuracy);
                Goal::Expanded(Box::new(TargetPart::new(
                    spectra,
                    *alpha,
                    &target.projection.up_to(degree),
                    dim.map(|_| space.clone()),
                )))
            }
        };
        let m = if space.blocks[0].is_finite() { space.blocks[0] } else { 0.0 };
        let cosine = dim.is_none().then(|| Law::cosine(m).gauss(levels.count(Axis::Cosines, 2, 1)));
        Pairwise { kernel: kernel(own), alpha: *alpha, dim: rows, cosine, goal, energy: target.projection.energy() }
    }
}
