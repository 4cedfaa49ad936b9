//! Fits size ∝ valueᵖ, where the size of a curve is its root mean square over seeds, at its largest over time.
//!
//! The runs of one seed share neurons and samples, so their errors are correlated across the values. The interval
//! therefore comes from the jackknife that leaves out one seed at every value at once, and from any misfit beyond that.

use super::sample::{mean, spread, student};
use crate::numerics::curve::Curve;
use serde::{Deserialize, Serialize};

/// A curve whose slope on log axes is below this is level.
const FLAT: f64 = 0.1;
/// So is one whose slope at one end is below this, and below half of that at the other.
const GENTLE: f64 = 0.25;
/// In the logarithm, beyond what the seeds explain: the height of a peak or a valley, and the distance from the line, with
/// a share of its whole rise. Either rules out a power law.
const TURN: f64 = 0.7;
const BEND: (f64, f64) = (0.15, 0.05);
/// The logarithm of one seed's size may stray by this much.
const ONE_SEED: f64 = 0.2;
/// A turn must pass this many standard errors.
const TURN_ERRORS: f64 = 2.0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PowerLaw {
    /// `None` if the curve levels off, or is no power law.
    pub exponent: Option<f64>,
    /// The 95% interval. Two values with one seed have none.
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub levels_off: bool,
    /// The points that were fitted.
    pub values: Vec<f64>,
    pub sizes: Vec<f64>,
}

impl PowerLaw {
    /// The same points, without a law.
    pub fn without_line(self) -> Self {
        Self { values: self.values, sizes: self.sizes, ..Self::default() }
    }

    /// The exponent, or why there is none.
    pub fn verdict(&self) -> String {
        let none = if self.levels_off { "levels off" } else { "no power law" };
        self.exponent.map_or(none.to_owned(), |exponent| format!("{exponent:.2}"))
    }

    /// Its ends, rounded outwards so that they differ.
    pub fn interval(&self) -> Option<String> {
        let [low, high] = [(100.0 * self.low?).floor(), (100.0 * self.high?).ceil()];
        Some(format!("{:.2} to {:.2}", low / 100.0 + 0.0, high.max(low + 1.0) / 100.0 + 0.0))
    }

    /// Whether the sizes are all within 10% of one another.
    pub fn is_constant(&self) -> bool {
        self.sizes.iter().all(|&size| self.sizes.iter().all(|&other| size <= 1.1 * other))
    }
}

/// One value of the key, with a curve for each seed. Every value has the same seeds, in the same order.
pub struct Series<'a> {
    pub value: f64,
    pub seeds: Vec<&'a [f64]>,
}

impl Series<'_> {
    /// The log of the size, and then of the size without each seed in turn.
    fn log_sizes(&self) -> Vec<f64> {
        let (count, times) = (self.seeds.len(), self.seeds.iter().map(|curve| curve.len()).min().unwrap_or(0));
        let sums: Vec<f64> = (0..times).map(|t| self.seeds.iter().map(|curve| curve[t].powi(2)).sum()).collect();
        let log_size = |sums: Curve, count: usize| 0.5 * (sums.peak() / count as f64).ln();
        let without = |curve: &&[f64]| {
            let rest = sums.iter().zip(*curve).map(|(sum, own)| (sum - own * own).max(f64::EPSILON * sum));
            log_size(rest.collect(), count - 1)
        };
        let partial = self.seeds.iter().filter(|_| count > 1).map(without);
        [log_size(Curve(sums.clone()), count)].into_iter().chain(partial).collect()
    }
}

/// The law through the points that log axes can show, if there are at least two.
pub fn power_law(series: &[Series]) -> Option<PowerLaw> {
    let mut points: Vec<(f64, Vec<f64>)> = series.iter().map(|series| (series.value, series.log_sizes())).collect();
    points.retain(|(value, sizes)| value.ln().is_finite() && sizes.iter().all(|size| size.is_finite()));
    points.sort_by(|x, y| x.0.total_cmp(&y.0));
    points.dedup_by_key(|point| point.0);
    let replicas = points.get(1)?.1.len();
    let mut y = (0..replicas).map(|replica| points.iter().map(|(_, sizes)| sizes[replica]).collect());
    let mut logs = Logs { x: points.iter().map(|(value, _)| value.ln()).collect(), y: y.next()?, partial: y.collect() };
    // Seeds that give the same curve, as those of a limit do, are one.
    if logs.partial.iter().all(|y| y.iter().zip(&logs.y).all(|(part, whole)| (part - whole).abs() < 1e-12)) {
        logs.partial.clear();
    }
    let (exponent, reach) = (slope(&logs.x, &logs.y), logs.reach());
    let is_level = (exponent.abs() < FLAT && reach.is_none_or(|reach| reach < GENTLE)) || logs.bends_to_level();
    let levels_off = is_level && !logs.turns();
    let exponent = (!is_level && !logs.turns() && !logs.bends()).then_some(exponent);
    let end = |side: f64| Some(exponent? + side * reach?);
    let (values, sizes) = points.iter().map(|(value, sizes)| (*value, sizes[0].exp())).unzip();
    Some(PowerLaw { exponent, low: end(-1.0), high: end(1.0), levels_off, values, sizes })
}

/// The points on log axes.
struct Logs {
    x: Vec<f64>,
    y: Vec<f64>,
    /// `y` without each seed, if there are several.
    partial: Vec<Vec<f64>>,
}

impl Logs {
    /// The jackknife's variance of a statistic of `y`.
    fn variance(&self, statistic: impl Fn(&[f64]) -> f64) -> f64 {
        let values: Vec<f64> = self.partial.iter().map(|y| statistic(y)).collect();
        spread(&values) * (1.0 - 1.0 / values.len() as f64)
    }

    fn local_slopes(&self) -> Vec<f64> {
        self.x.windows(2).zip(self.y.windows(2)).map(|(x, y)| slope(x, y)).collect()
    }

    /// How far the seeds leave a statistic of `y` in doubt, at so many standard `errors`.
    fn doubt(&self, errors: f64, statistic: impl Fn(&[f64]) -> f64) -> f64 {
        if self.partial.is_empty() { ONE_SEED } else { errors * self.variance(statistic).sqrt() }
    }

    /// Whether some point is well above, or well below, one on each side of it.
    fn turns(&self) -> bool {
        let stands_out = |(place, side): (usize, f64)| {
            let is_over = |other: usize| {
                side * (self.y[place] - self.y[other]) > TURN + self.doubt(TURN_ERRORS, |y| y[place] - y[other])
            };
            let furthest = |others: std::ops::Range<usize>| {
                others.min_by(|&i, &j| (side * self.y[i]).total_cmp(&(side * self.y[j])))
            };
            [0..place, place + 1..self.y.len()].into_iter().all(|others| furthest(others).is_some_and(is_over))
        };
        (0..self.y.len()).flat_map(|place| [(place, 1.0), (place, -1.0)]).any(stands_out)
    }

    /// Whether the points stray far from the line.
    fn bends(&self) -> bool {
        let errors = student((self.partial.len() as f64 - 1.0).max(1.0));
        let allowed = BEND.0 + BEND.1 * (self.y[self.y.len() - 1] - self.y[0]).abs();
        (0..self.x.len())
            .any(|i| self.residual(&self.y, i).abs() > allowed + self.doubt(errors, |y| self.residual(y, i)))
    }

    fn residual(&self, y: &[f64], place: usize) -> f64 {
        y[place] - mean(y) - slope(&self.x, y) * (self.x[place] - mean(&self.x))
    }

    /// Half the length of the 95% interval of the slope.
    fn reach(&self) -> Option<f64> {
        let (x, spare) = (&self.x, self.x.len() as f64 - 2.0);
        if self.partial.is_empty() {
            // One seed's error wanders from value to value, so it is the local slopes that are independent.
            let variance = spread(&self.local_slopes()) / (spare * (spare + 1.0));
            return (spare > 0.0).then(|| student(spare) * variance.sqrt());
        }
        let unexplained = |i: usize| self.residual(&self.y, i).powi(2) - self.variance(|y| self.residual(y, i));
        let misfit = (0..x.len()).map(unexplained).sum::<f64>().max(0.0) / (spare.max(1.0) * spread(x));
        let noise = self.variance(|y| slope(x, y));
        // Welch and Satterthwaite. The squares of the seeds are skewed, which costs about half of their freedom.
        let seeds = (0.5 * self.partial.len() as f64).min(self.partial.len() as f64 - 1.0);
        let freedom = (noise + misfit).powi(2) / (noise.powi(2) / seeds + misfit.powi(2) / spare.max(1.0));
        Some(student(freedom.max(1.0).min(seeds + spare)) * (noise + misfit).sqrt())
    }

    /// Whether one end is much flatter than the other, by more than the seeds can explain.
    fn bends_to_level(&self) -> bool {
        let (x, count) = (&self.x, self.x.len());
        let ends = |y: &[f64], span| [slope(&x[..span], &y[..span]), slope(&x[count - span..], &y[count - span..])];
        let [first, last] = ends(&self.y, count.div_ceil(3).max(2));
        let (steep, gentle) = if first.abs() > last.abs() { (first, last) } else { (last, first) };
        let is_sure = match self.partial.len() {
            0 => self.local_slopes().windows(2).all(|pair| (pair[1] - pair[0]) * (last - first).signum() > -FLAT),
            seeds => {
                let bend = |y: &[f64]| ends(y, count / 2 + 1)[1] - ends(y, count / 2 + 1)[0];
                bend(&self.y).abs() > student(seeds as f64 - 1.0) * self.variance(bend).sqrt()
            }
        };
        is_sure && gentle * steep.signum() < GENTLE.min(0.5 * steep.abs())
    }
}

/// By least squares.
fn slope(x: &[f64], y: &[f64]) -> f64 {
    let centre = mean(x);
    x.iter().zip(y).map(|(x, size)| (x - centre) * (size - y[0])).sum::<f64>() / spread(x)
}
