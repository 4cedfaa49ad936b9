//! Rules of (input, label, weight) that stand for the data. A finite set is one as it is.

use super::lines::Lines;
use crate::model::{A, Cloud, Mirror, Population, Samples, Source, Space, W};
use crate::numerics::law::Law;
use crate::numerics::rule::Rule;

use ndarray::{Array2, s};
use std::sync::Arc;

/// In reduced coordinates an input is z, and for each block the length q of its orthogonal part.
///
/// In an infinite block q is instead the standard deviation of its coordinates.
#[derive(Clone)]
pub struct InputRule {
    /// z, or all of x, and the label.
    pub samples: Arc<Samples>,
    /// A column for each block; none in the full space.
    pub radii: Array2<f64>,
    pub weight: Vec<f64>,
    /// The variance of the label noise that the labels leave out.
    pub noise: f64,
    /// If the inputs were drawn: the parts of the data that they stand for, in order.
    pub strata: Vec<Stratum>,
}

/// A run of inputs, drawn from one part of the data.
#[derive(Clone, Copy)]
pub struct Stratum {
    pub count: usize,
    /// The share of a finite part that they are, or 0.
    pub share: f64,
}

/// (z, q), the label if it is a class's, and the weight.
pub(super) type Point = (Vec<f64>, f64, f64);

/// The law of q in a block of dimension m and unit variance.
pub(super) fn radius_law(m: f64) -> Law {
    if m.is_finite() { Law::chi(m) } else { Law::point(1.0) }
}

/// Extends each point by the nodes of its own rule, and drops what is lighter than `cut` times the heaviest.
fn extend(points: Vec<Point>, cut: f64, mut rule: impl FnMut(&[f64]) -> Rule) -> Vec<Point> {
    let mut longer = Vec::new();
    for (start, label, weight) in points {
        longer.extend(rule(&start).iter().map(|(x, share)| ([&start[..], &[x]].concat(), label, weight * share)));
    }
    let heaviest = longer.iter().map(|point| point.2).fold(0.0, f64::max);
    longer.retain(|point| point.2 >= cut * heaviest);
    longer
}

impl InputRule {
    pub fn count(&self) -> usize {
        self.weight.len()
    }

    /// Equally likely samples in the full space.
    pub fn of_samples(samples: Arc<Samples>) -> Self {
        let count = samples.y.len();
        let (weight, strata) = (vec![1.0 / count as f64; count], vec![Stratum { count, share: 0.0 }]);
        Self { samples, radii: Array2::zeros((count, 0)), weight, noise: 0.0, strata }
    }

    /// The same inputs in the reduced coordinates of a finite `space`, for particles whose blocks have these `sizes`.
    pub fn reduced(self, space: &Space, sizes: &[f64]) -> Self {
        let reduced = space.reduce_vectors(self.samples.x.t()).reversed_axes();
        let x = reduced.slice(s![.., ..space.relevant()]).as_standard_layout().into_owned();
        let mut radii = reduced.slice(s![.., space.relevant()..]).to_owned();
        for ((mut q, &m), solved_in) in radii.columns_mut().into_iter().zip(&space.blocks).zip(sizes) {
            // Keep the variance of a coordinate, if the limit is solved in another dimension.

            q *= (if solved_in.is_finite() { *solved_in } else { 1.0 } / m.max(1.0)).sqrt();
        }
        Self { radii, samples: Arc::new(Samples { x, y: self.samples.y.clone() }), ..self }
    }

    /// The same rule with each input followed by its image, if it is its own image. The label changes its sign with a.
    pub fn in_pairs(&self, mirror: Mirror) -> Option<Self> {
        let first_radius = W + self.samples.x.ncols();
        let mut theta = Array2::zeros((first_radius + self.radii.ncols(), self.count()));
        theta.row_mut(A).assign(&ndarray::aview1(&self.samples.y));
        theta.slice_mut(s![W..first_radius, ..]).assign(&self.samples.x.t());
        theta.slice_mut(s![first_radius.., ..]).assign(&self.radii.t());
        let half = mirror.fold(Cloud { theta, mass: self.weight.clone() }.view())?;
        let Cloud { theta, mass } = mirror.unfold(half.view());
        let [x, radii] = [W..first_radius, first_radius..theta.nrows()]
            .map(|rows| theta.slice(s![rows, ..]).t().as_standard_layout().into_owned());
        Some(Self {
            samples: Arc::new(Samples { x, y: theta.row(A).to_vec() }),
            radii,
            weight: mass,
            noise: self.noise,
            strata: Vec::new(),
        })
    }

    /// A product rule with about `nodes` nodes in each z, and `radial` in each q, each with its reach, split at the target's kinks.
    pub fn quadrature(
        population: &Population,
        (nodes, reach): (usize, f64),
        (radial, radial_reach): (usize, f64),
    ) -> Self {
        let (space, lines) = (population.space(), Lines::new(population));
        let reach = lines.as_ref().map_or(reach, |lines| lines.reach(reach));
        let cut = (-0.5 * reach.max(radial_reach).powi(2)).exp() * 1e-2;

        let with_radii = |points, stds: &[f64]| {
            space.blocks.iter().zip(stds).fold(points, |points, (&m, std)| {
                let rule = radius_law(m).rule(radial, radial_reach).map(|q| std * q);
                extend(points, cut, |_| rule.clone())
            })
        };
        let points = match &population.source {
            Source::Labelled(..) => {
                let lines = lines.expect("there is a target");
                let relevant = (0..space.relevant()).fold(vec![(Vec::new(), 0.0, 1.0)], |points, axis| {
                    extend(points, cut, lines.rules(axis, nodes, reach))
                });
                match lines.is_on_sphere() {
                    true => extend(relevant, cut, |z| [(lines.room(z), 1.0)].into_iter().collect()),
                    false => with_radii(relevant, &[1.0]),
                }
            }

            Source::Mixture(mixture) => {
                let line = Law::Normal.rule(nodes, reach);
                let class_points = mixture.probabilities().flat_map(|(class, probability)| {
                    let relevant =
                        (0..space.relevant()).fold(vec![(Vec::new(), class.label, probability)], |points, axis| {
                            extend(points, cut, |_| {
                                line.clone().map(|g| class.mean.get(axis).unwrap_or(&0.0) + class.std[0] * g)
                            })
                        });
                    with_radii(relevant, &class.std)
                });
                class_points.collect()
            }
        };
        Self::of_points(population, &space, points)
    }

    pub fn mean(&self, values: &[f64]) -> f64 {
        values.iter().zip(&self.weight).map(|(value, weight)| value * weight).sum()
    }

    /// The standard error of that mean, if the inputs are independent draws within each stratum.
    pub fn standard_error(&self, values: &[f64]) -> f64 {
        let mut terms = values.iter().zip(&self.weight);
        let variance = |&Stratum { count, share }: &Stratum| {
            let own: Vec<(&f64, &f64)> = terms.by_ref().take(count).collect();
            let mean = own.iter().map(|&(x, w)| x * w).sum::<f64>() / own.iter().map(|(_, w)| *w).sum::<f64>();
            let squares: f64 = own.iter().map(|&(x, w)| (w * (x - mean)).powi(2)).sum();
            (1.0 - share) * squares * count as f64 / (count as f64 - 1.0).max(1.0)
        };
        self.strata.iter().map(variance).sum::<f64>().sqrt()
    }

    pub(super) fn of_points(population: &Population, space: &Space, mut points: Vec<Point>) -> Self {
        let (count, k) = (points.len(), space.relevant());
        // Inputs with the same radii share work if they stand together, and those near the centre need the least.
        points.sort_by_cached_key(|(x, ..)| [x[k], x[..k].iter().map(|z| z * z).sum()].map(f64::to_bits));
        let x = Array2::from_shape_fn((count, k), |(point, axis)| points[point].0[axis]);
        let radii = Array2::from_shape_fn((count, space.blocks.len()), |(point, block)| points[point].0[k + block]);
        let y = match &population.source {
            Source::Labelled(_, target) => target.values(x.t()),
            Source::Mixture(_) => points.iter().map(|point| point.1).collect(),
        };
        let total: f64 = points.iter().map(|point| point.2).sum();
        let weight = points.iter().map(|point| point.2 / total).collect();
        Self { samples: Arc::new(Samples { x, y }), radii, weight, noise: population.noise.powi(2), strata: Vec::new() }
    }
}
