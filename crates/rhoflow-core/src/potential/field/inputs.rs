//! Rules of (input, label, weight) that stand for the data. A finite set is one as it is.

use crate::model::{A, Cloud, Inputs, Mirror, Population, Samples, Source, Space, Target, W};
use crate::numerics::law::Law;
use crate::numerics::parallel::map_shards;
use crate::numerics::random::sobol;
use crate::numerics::rule::Rule;
use crate::potential::kinks::Kinks;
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
}

/// (z, q), the label if it is a class's, and the weight.
type Point = (Vec<f64>, f64, f64);

/// The law of q in a block of dimension m and unit variance.
fn radius_law(m: f64) -> Law {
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
        Self { samples, radii: Array2::zeros((count, 0)), weight: vec![1.0 / count as f64; count], noise: 0.0 }
    }

    /// The same samples in reduced coordinates.
    pub fn reduced(samples: &Samples, space: &Space, sizes: &[f64]) -> Self {
        let reduced = space.reduce_vectors(samples.x.t()).reversed_axes();
        let x = reduced.slice(s![.., ..space.relevant()]).as_standard_layout().into_owned();
        let mut radii = reduced.slice(s![.., space.relevant()..]).to_owned();
        for ((mut q, &m), solved_in) in radii.columns_mut().into_iter().zip(&space.blocks).zip(sizes) {
            // Keep the variance of a coordinate, if the limit is solved in another dimension.
            if m.is_infinite() {
                q.fill(1.0);
                continue;
            }
            q *= (if solved_in.is_finite() { *solved_in } else { 1.0 } / m.max(1.0)).sqrt();
        }
        Self { radii, ..Self::of_samples(Arc::new(Samples { x, y: samples.y.clone() })) }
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
        })
    }

    /// A product rule with about `nodes` nodes in each z, and `radial` in each q, each with its reach, split at the target's kinks.
    pub fn quadrature(
        population: &Population,
        (nodes, reach): (usize, f64),
        (radial, radial_reach): (usize, f64),
    ) -> Self {
        let (space, cut) = (population.space(), (-0.5 * reach.max(radial_reach).powi(2)).exp() * 1e-2);
        let with_radii = |points, stds: &[f64]| {
            space.blocks.iter().zip(stds).fold(points, |points, (&m, std)| {
                let rule = radius_law(m).rule(radial, radial_reach).map(|q| std * q);
                extend(points, cut, |_| rule.clone())
            })
        };
        let points = match &population.source {
            Source::Labelled(Inputs::Sphere, target) if space.blocks[0].is_finite() => {
                on_sphere(target, population.dim.value(), nodes, reach, cut)
            }
            Source::Labelled(inputs, target) => {
                let (kinks, law) = (Kinks::new(target), coordinate_law(*inputs));
                let line = |outer: &[f64]| line_rule(&law, nodes, reach, &kinks.breaks(outer));
                let relevant = (0..space.relevant()).fold(vec![(Vec::new(), 0.0, 1.0)], |points, axis| {
                    let fixed = (law.is_discrete() || !kinks.move_on(axis)).then(|| line(&vec![0.0; axis]));
                    extend(points, cut, |outer| fixed.clone().unwrap_or_else(|| line(outer)))
                });
                with_radii(relevant, &[1.0])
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

    /// `count` scrambled Sobol points.
    pub fn sampled(population: &Population, count: usize, scramble: u64) -> Self {
        let space = population.space();
        let inputs = population.inputs();
        let (law, radius_laws) =
            (coordinate_law(inputs), space.blocks.iter().map(|&m| radius_law(m)).collect::<Vec<_>>());
        let (coordinate, radii) = (law.quantile(), radius_laws.iter().map(Law::quantile).collect::<Vec<_>>());
        let k = space.relevant();
        let point = |index: usize| {
            let draw = |axis: usize| sobol(scramble, index, axis);
            let relevant = (0..k).map(|axis| coordinate(draw(1 + axis)));
            let mut x: Vec<f64> =
                relevant.chain(radii.iter().enumerate().map(|(block, q)| q(draw(1 + k + block)))).collect();
            let mut label = 0.0;
            if let Source::Mixture(mixture) = &population.source {
                let class = mixture.class_at(draw(0));
                x.iter_mut().enumerate().for_each(|(axis, x)| *x *= class.std[axis.saturating_sub(k)]);
                x.iter_mut().zip(&class.mean).for_each(|(x, mean)| *x += mean);
                label = class.label;
            } else if inputs == Inputs::Sphere && space.blocks[0].is_finite() {
                let stretch = (population.dim.value() / x.iter().map(|x| x * x).sum::<f64>()).sqrt();
                x.iter_mut().for_each(|x| *x *= stretch);
            }
            (x, label, 1.0)
        };
        let work = 1000.0 * (count * (k + radii.len())) as f64;
        let parts = map_shards(count, 1, work, |shard| shard.map(point).collect::<Vec<_>>());
        Self::of_points(population, &space, parts.into_iter().flatten().collect())
    }

    fn of_points(population: &Population, space: &Space, mut points: Vec<Point>) -> Self {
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
        Self { samples: Arc::new(Samples { x, y }), radii, weight, noise: population.noise.powi(2) }
    }
}

fn coordinate_law(inputs: Inputs) -> Law {
    if inputs == Inputs::Hypercube { Law::Atoms(vec![-1.0, 1.0]) } else { Law::Normal }
}

/// Few Gauss nodes do for a smooth integrand; panels need more before they start to converge.
fn line_rule(law: &Law, nodes: usize, reach: f64, breaks: &[f64]) -> Rule {
    if breaks.is_empty() { law.rule(nodes, reach) } else { law.split_rule(nodes + 4, reach, breaks) }
}

/// Each z is a coordinate on the sphere that the earlier ones leave, and q is the radius of the last.
fn on_sphere(target: &Target, dim: f64, nodes: usize, reach: f64, cut: f64) -> Vec<Point> {
    let kinks = Kinks::new(target);
    let radius = |outer: &[f64]| (dim - outer.iter().map(|z| z * z).sum::<f64>()).max(0.0).sqrt();
    let relevant = (0..target.basis().nrows()).fold(vec![(Vec::new(), 0.0, 1.0)], |points, axis| {
        let law = Law::cosine(dim - axis as f64);
        let smooth = law.rule(nodes, reach);
        extend(points, cut, |outer| {
            let breaks: Vec<f64> =
                kinks.breaks(outer).iter().map(|z| z / radius(outer)).filter(|u| u.abs() < 1.0).collect();
            if breaks.is_empty() { smooth.clone() } else { line_rule(&law, nodes, reach, &breaks) }
                .map(|u| u * radius(outer))
        })
    });
    extend(relevant, cut, |z| [(radius(z), 1.0)].into_iter().collect())
}
