//! Weighted samples of the data that miss nothing rare: each class is a stratum, and narrow parts of a target get extra draws.

use super::inputs::{InputRule, Point, Stratum, radius_law};
use super::lines::Lines;
use crate::model::{Inputs, Mixture, Population, Samples, Source};
use crate::numerics::law::Law;
use crate::numerics::linalg::column_squares;
use crate::numerics::parallel::map_shards;
use crate::numerics::random::{Purpose, permutation, sobol, stream};
use crate::numerics::rule::Rule;
use ndarray::{Array2, Axis, s};
use std::collections::BTreeMap;
use std::sync::Arc;

/// The share of a sample that is spread evenly, over the strata or over the nodes of a rule, whatever their weight.
const EVEN_SHARE: f64 = 0.25;
/// The rule from whose nodes a coordinate with a rare part is drawn.
const FINE_RULE: (usize, f64) = (128, 6.0);

/// How many of about `count` draws each stratum gets.
fn allocate(probabilities: &[f64], count: usize) -> Vec<usize> {
    let least = (EVEN_SHARE * count as f64 / probabilities.len() as f64).max(2.0);
    probabilities.iter().map(|probability| (probability * count as f64).max(least).round() as usize).collect()
}

/// The node at this quantile of a law that favours light nodes, with the weight that undoes the favour.
fn favoured_node(rule: &Rule, mut share: f64) -> (f64, f64) {
    let chance = |weight: f64| (1.0 - EVEN_SHARE) * weight + EVEN_SHARE / rule.count() as f64;
    let reached = rule.weights.iter().position(|&weight| {
        share -= chance(weight);
        share < 0.0
    });
    let node = reached.unwrap_or(rule.count() - 1);
    (rule.nodes[node], rule.weights[node] / chance(rule.weights[node]))
}

fn in_parallel(count: usize, axes: usize, point: impl Fn(usize) -> Point + Sync + Send) -> Vec<Point> {
    let parts = map_shards(count, 1, 1000.0 * (count * axes) as f64, |shard| shard.map(&point).collect::<Vec<_>>());
    parts.into_iter().flatten().collect()
}

impl Lines<'_> {
    fn is_rare(&self, axis: usize) -> bool {
        !self.law(axis).is_discrete() && self.breaks.has_rare_part(axis)
    }

    fn sobol_points(&self, population: &Population, count: usize, scramble: u64) -> Vec<Point> {
        let space = population.space();
        let (k, radius) = (space.relevant(), radius_law(space.blocks[0]));
        let laws: Vec<Law> = (0..if self.is_on_sphere() { k } else { 1 }).map(|axis| self.law(axis)).collect();
        let (coordinates, radius) = (laws.iter().map(Law::quantile).collect::<Vec<_>>(), radius.quantile());
        let rare: Vec<_> = (0..k)
            .map(|axis| self.is_rare(axis).then(|| self.rules(axis, FINE_RULE.0, self.reach(FINE_RULE.1))))
            .collect();
        in_parallel(count, k + 1, |index| {
            let (mut x, mut weight) = (Vec::with_capacity(k + 1), 1.0);
            for (axis, rare) in rare.iter().enumerate() {
                let share = sobol(scramble, index, 1 + axis);
                let (z, favour) = match rare {
                    Some(rule) => favoured_node(&rule(&x), share),
                    None => (self.room(&x) * coordinates[axis.min(coordinates.len() - 1)](share), 1.0),
                };
                x.push(z);
                weight *= favour;
            }
            x.push(if self.is_on_sphere() { self.room(&x) } else { radius(sobol(scramble, index, 1 + k)) });
            (x, 0.0, weight)
        })
    }
}

fn class_probabilities(mixture: &Mixture) -> Vec<f64> {
    mixture.probabilities().map(|(_, probability)| probability).collect()
}

fn sobol_points_by_class(population: &Population, mixture: &Mixture, count: usize, scramble: u64) -> Vec<Point> {
    let space = population.space();
    let (k, laws) = (space.relevant(), space.blocks.iter().map(|&m| radius_law(m)).collect::<Vec<_>>());
    let (coordinate, radii) = (Law::Normal.quantile(), laws.iter().map(Law::quantile).collect::<Vec<_>>());
    let counts = allocate(&class_probabilities(mixture), count);
    let of_class = |(number, ((class, probability), count)): (usize, ((&crate::model::Class, f64), usize))| {
        in_parallel(count, k + radii.len(), |index| {
            let share = |axis: usize| sobol(scramble ^ ((number as u64) << 32), index, axis);
            let relevant =
                (0..k).map(|axis| class.mean.get(axis).unwrap_or(&0.0) + class.std[0] * coordinate(share(axis)));
            let lengths = radii.iter().zip(&class.std).enumerate().map(|(block, (q, std))| std * q(share(k + block)));
            (relevant.chain(lengths).collect(), class.label, probability / count as f64)
        })
    };
    mixture.probabilities().zip(counts).enumerate().flat_map(of_class).collect()
}

impl InputRule {
    /// About `count` scrambled Sobol points, in reduced coordinates.
    pub fn sampled(population: &Population, count: usize, scramble: u64) -> Self {
        let points = match &population.source {
            Source::Mixture(mixture) => sobol_points_by_class(population, mixture, count, scramble),
            Source::Labelled(..) => {
                Lines::new(population).expect("there is a target").sobol_points(population, count, scramble)
            }
        };
        let strata = vec![Stratum { count: points.len(), share: 0.0 }];
        Self { strata, ..Self::of_points(population, &population.space(), points) }
    }

    /// About `count` draws in the full space.
    pub fn drawn(population: &Population, count: usize, seed: u64) -> Self {
        let (dim, space) = (population.dim.value() as usize, population.space());
        if let Source::Mixture(mixture) = &population.source {
            return Self::drawn_by_class(population, mixture, count, seed);
        }
        let mut samples = population.samples(count, dim, seed, Purpose::Evaluation);
        if !Lines::new(population).is_some_and(|lines| (0..space.relevant()).any(|axis| lines.is_rare(axis))) {
            return Self::of_samples(Arc::new(samples));
        }
        // Each draw keeps the direction of its orthogonal part, and takes the rest from a point that favours what is rare.
        let (reduced, (_, mut rest)) = (Self::sampled(population, count, seed), space.split(samples.x.t()));
        if population.inputs() == Inputs::Sphere {
            let stretch = |(square, q): (f64, &f64)| if square > 0.0 { q / square.sqrt() } else { 0.0 };
            rest *= &column_squares(rest.view())
                .into_iter()
                .zip(&reduced.radii)
                .map(stretch)
                .collect::<ndarray::Array1<_>>();
        }
        samples.x.assign(&rest.t());
        samples.x.slice_mut(s![.., ..space.basis.ncols()]).scaled_add(1.0, &reduced.samples.x.dot(&space.basis));
        samples.y.clone_from(&reduced.samples.y);
        Self { samples: Arc::new(samples), radii: Array2::zeros((count, 0)), ..reduced }
    }

    fn drawn_by_class(population: &Population, mixture: &Mixture, count: usize, seed: u64) -> Self {
        let probabilities = class_probabilities(mixture);
        let counts = allocate(&probabilities, count);
        let total = counts.iter().sum();
        let (mut x, mut y, mut first) = (Array2::zeros((total, population.dim.value() as usize)), vec![0.0; total], 0);
        for (class, &count) in mixture.classes.iter().zip(&counts) {
            let alone = Mixture { classes: vec![class.clone()], blocks: mixture.blocks.clone() };
            let (rows, alone) = (first..first + count, Population { source: Source::Mixture(alone), ..*population });
            let stream_of = |index: usize| stream(seed, Purpose::Evaluation, (first + index) as u64);
            alone.draw(stream_of, x.slice_mut(s![rows.clone(), ..]), &mut y[rows]);
            first += count;
        }
        let strata = counts.iter().map(|&count| Stratum { count, share: 0.0 }).collect();
        Self::stratified(Samples { x, y }, strata, &probabilities)
    }

    /// All of a set, or about `count` of its rows at random: some of each class, and of each size of label.
    pub fn subset(samples: &Arc<Samples>, count: usize) -> Self {
        let size = samples.y.len();
        if 2 * count >= size {
            return Self { strata: vec![Stratum { count: size, share: 1.0 }], ..Self::of_samples(samples.clone()) };
        }
        let median = *samples.y.clone().select_nth_unstable_by(size / 2, f64::total_cmp).1;
        let spread = (samples.y.iter().map(|y| (y - median).powi(2)).sum::<f64>() / size as f64).sqrt();
        let mut groups = BTreeMap::<_, Vec<usize>>::new();
        for row in permutation(&mut stream(0, Purpose::Evaluation, u64::MAX), size) {
            let offset = samples.y[row] - median;
            groups.entry((offset.total_cmp(&0.0), (offset.abs() / spread).log(4.0) as u8)).or_default().push(row);
        }
        let probabilities: Vec<f64> = groups.values().map(|rows| rows.len() as f64 / size as f64).collect();
        let (mut chosen, mut strata) = (Vec::new(), Vec::new());
        for (rows, count) in groups.values().zip(allocate(&probabilities, count)) {
            let count = count.min(rows.len());
            chosen.extend(&rows[..count]);
            strata.push(Stratum { count, share: count as f64 / rows.len() as f64 });
        }
        let y = chosen.iter().map(|&row| samples.y[row]).collect();
        Self::stratified(Samples { x: samples.x.select(Axis(0), &chosen), y }, strata, &probabilities)
    }

    fn stratified(samples: Samples, strata: Vec<Stratum>, probabilities: &[f64]) -> Self {
        let weights =
            |(stratum, probability): (&Stratum, &f64)| vec![probability / stratum.count as f64; stratum.count];
        let weight = strata.iter().zip(probabilities).flat_map(weights).collect();
        Self { weight, strata, ..Self::of_samples(Arc::new(samples)) }
    }

    /// Whether it is all of a finite set.
    pub fn is_whole(&self) -> bool {
        self.strata.iter().all(|stratum| stratum.share == 1.0)
    }
}
