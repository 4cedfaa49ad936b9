//! How the risk's distance from the limit changes with the width N and the step h:
//!
//! R_sgd(t) − R_limit(t) ≈ m(t)/N + X(t)/√N + m′(t)·h + X′(t)·√h
//!
//! The random curve X comes from the neurons at the start, and X′ from the samples. A pilot trains the same neurons
//! with the steps h and h/4, which tells the four parts apart, and gives a draw of X and of X′ for each seed.

use super::policy::{OUTLIER, SAFE_MARGIN};
use crate::outcome::Curve;
use crate::stats::{mean, normal_quantile, spread};
use ndarray::{Array1, Array2, Axis, Zip};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Size {
    pub width: usize,
    pub step: f64,
}

pub struct Model {
    /// The width, and the larger step.
    pub pilot: Size,
    pub from_width: Part,
    pub from_step: Part,
    /// What no width or step removes: the limit that the network tends to, less the one that it is held to.
    offset: Array1<f64>,
}

/// What one cause adds to the risk in the pilot: a bias, and a row of noise for each seed.
pub struct Part {
    bias: Array1<f64>,
    noise: Array2<f64>,
}

impl Part {
    /// The root mean square over seeds, with the cause multiplied by `factor`.
    pub fn size(&self, factor: f64) -> Curve {
        let squares = variance(&self.noise) * factor + (&self.bias * factor).pow2();
        squares.iter().map(|square| square.sqrt()).collect()
    }
}

/// The mean square of each column.
fn variance(noise: &Array2<f64>) -> Array1<f64> {
    noise.pow2().sum_axis(Axis(0)) / noise.nrows() as f64
}

impl Model {
    /// From the distances with the pilot's step and with a quarter of it: a row for each seed, a column for each time.
    pub fn new(pilot: Size, coarse: &Array2<f64>, fine: &Array2<f64>, offset: &Array1<f64>) -> Self {
        let seeds = coarse.nrows() as f64;
        let split = |distances: &Array2<f64>| {
            let bias = distances.sum_axis(Axis(0)) / seeds;
            Part { noise: (distances - &bias) * (seeds / (seeds - 1.0)).sqrt(), bias: bias - offset }
        };
        let (coarse, fine) = (split(coarse), split(fine));
        // The noises are X + X′ and X + X″/2. This mean of them is uncorrelated with their difference, and holds a
        // fifth of the variance of X′, which is then taken out.
        let from_step =
            Part { bias: (&coarse.bias - &fine.bias) / 0.75, noise: (&coarse.noise - &fine.noise) / 1.25f64.sqrt() };
        let mixed = 0.2 * coarse.noise + 0.8 * fine.noise;
        let own = (1.0 - 0.2 * variance(&from_step.noise) / variance(&mixed)).mapv(|share| share.max(0.0).sqrt());
        let from_width = Part { bias: coarse.bias - &from_step.bias, noise: mixed * own };
        Self { pilot, from_width, from_step, offset: offset.clone() }
    }

    pub fn seeds(&self) -> usize {
        self.from_width.noise.nrows()
    }

    /// How many times the pilot's 1/N and h a size has.
    pub fn factors(&self, size: Size) -> (f64, f64) {
        (self.pilot.width as f64 / size.width as f64, size.step / self.pilot.step)
    }

    /// The largest distances of imagined runs with these factors, which pair each X with some ±X′.
    pub fn errors(&self, (x, y): (f64, f64)) -> Vec<f64> {
        let bias = &self.offset + &self.from_width.bias * x + &self.from_step.bias * y;
        let (seeds, root) = (self.seeds(), x.sqrt());
        let error = |index: usize| {
            let (seed, turn) = (index % seeds, index / seeds);
            let gain = if turn % 2 == 0 { y.sqrt() } else { -y.sqrt() };
            Zip::from(&bias)
                .and(self.from_width.noise.row(seed))
                .and(self.from_step.noise.row((seed + turn / 2) % seeds))
                .fold(0.0, |most: f64, bias, start, samples| most.max((bias + root * start + gain * samples).abs()))
        };
        (0..4 * seeds).map(error).collect()
    }
}

/// Estimates what an error stays below, with some probability.
#[derive(Clone, Copy)]
pub struct Quantile {
    probability: f64,
    /// Of the standard normal law.
    normal: f64,
}

impl Quantile {
    pub fn new(probability: f64) -> Self {
        Self { probability, normal: normal_quantile(probability) }
    }

    /// The square root of the largest |Gaussian| is close to normal, which steadies an estimate from few seeds. It is
    /// raised by `margin` standard deviations, and the plain quantile guards against a heavier tail.
    fn raised(self, errors: &[f64], margin: f64) -> f64 {
        let mut roots: Vec<f64> = errors.iter().map(|error| error.sqrt()).collect();
        roots.sort_by(f64::total_cmp);
        let plain = roots[(self.probability * roots.len() as f64).ceil() as usize - 1];
        // A rare run that blows up is one failure, however far it goes.
        roots.iter_mut().for_each(|root| *root = root.min(OUTLIER * plain));
        let deviation = (spread(&roots) / (roots.len() - 1) as f64).sqrt();
        (mean(&roots) + (self.normal + margin) * deviation).max(plain).powi(2)
    }

    pub fn of(self, errors: &[f64]) -> f64 {
        self.raised(errors, 0.0)
    }

    /// On the safe side: by a margin, and by the standard error that `seeds` seeds leave.
    pub fn safely(self, errors: &[f64], seeds: usize) -> f64 {
        self.raised(errors, SAFE_MARGIN + ((1.0 + 0.5 * self.normal.powi(2)) / seeds as f64).sqrt())
    }
}
