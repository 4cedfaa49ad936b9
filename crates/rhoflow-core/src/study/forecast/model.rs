//! How the risk's distance from the limit changes with the width N and the step h:
//!
//! R_sgd(t) − R_limit(t) ≈ m(t)/N + X(t)/√N + m′(t)·h + X′(t)·√h
//!
//! The random curve X comes from the neurons at the start, and X′ from the samples. The equations give the four parts.
//! So does a pilot, which trains the same neurons with the steps h and h/4.

use crate::outcome::Curve;
use ndarray::{Array1, Array2, Axis, Zip};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Size {
    pub width: usize,
    pub step: f64,
}

pub struct Model {
    /// The size at which the parts were found. A pilot's step is the larger of its two.
    pub size: Size,
    pub from_width: Part,
    pub from_step: Part,
    /// What no width or step removes: the limit that the network tends to, less the one that it is held to.
    pub offset: Array1<f64>,
}

/// What one cause adds to the risk: a bias, and draws of the noise, a row for each.
pub struct Part {
    pub bias: Array1<f64>,
    pub noise: Array2<f64>,
}

impl Part {
    /// With the `draws` scaled to this variance.
    pub fn new(bias: Array1<f64>, draws: Array2<f64>, wanted: &Array1<f64>) -> Self {
        let stretch = (wanted / (variance(&draws) + f64::MIN_POSITIVE)).sqrt();
        Self { bias, noise: draws * stretch }
    }

    /// The mean over seeds, with the cause multiplied by `factor`.
    pub fn shift(&self, factor: f64) -> Array1<f64> {
        &self.bias * factor
    }

    /// The standard deviation.
    pub fn spread(&self, factor: f64) -> Array1<f64> {
        (variance(&self.noise) * factor).sqrt()
    }

    /// The root mean square.
    pub fn size(&self, factor: f64) -> Curve {
        self.shift(factor).iter().zip(self.spread(factor)).map(|(shift, spread)| shift.hypot(spread)).collect()
    }
}

/// The mean square of each column.
fn variance(noise: &Array2<f64>) -> Array1<f64> {
    noise.pow2().sum_axis(Axis(0)) / noise.nrows() as f64
}

impl Model {
    /// From the distances with the pilot's step and with a quarter of it: a row for each seed, a column for each time.
    pub fn of_pilot(size: Size, coarse: &Array2<f64>, fine: &Array2<f64>, offset: &Array1<f64>) -> Self {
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
        Self { size, from_width, from_step, offset: offset.clone() }
    }

    pub fn draws(&self) -> usize {
        self.from_width.noise.nrows()
    }

    /// How many times its own 1/N and h a size has.
    pub fn factors(&self, size: Size) -> (f64, f64) {
        (self.size.width as f64 / size.width as f64, size.step / self.size.step)
    }

    /// The largest distances of imagined runs with these factors, which pair each X with some ±X′.
    pub fn errors(&self, (x, y): (f64, f64)) -> Vec<f64> {
        let bias = &self.offset + &self.from_width.bias * x + &self.from_step.bias * y;
        let (seeds, root) = (self.draws(), x.sqrt());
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
