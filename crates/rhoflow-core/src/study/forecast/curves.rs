//! What an ensemble found, as the four parts at the output times, and the error of those.

use super::estimate::peak;
use super::model::{Model, Part, Size};
use crate::model::Space;
use crate::numerics::curve::interpolate;
use crate::numerics::random::{Purpose, stream};
use crate::numerics::sketch::normals;
use crate::solver::fluctuation::{Instant, Response};
use crate::stats::{mean, spread};
use ndarray::{Array1, Array2, s};

/// The draws of each noise that a model holds.
const DRAWS: usize = 256;

// The shares that make up the error are empirical. `bench/run forecast` holds them to SGD.

/// Of the second orders, which a few directions estimate, and of the second power of C, whose feedback is left out.
const OF_SECOND_ORDER: f64 = 0.15;
const OF_OMITTED: f64 = 0.7;
/// Of all shifts: always, for each relevant direction over the ignored ones, and for the particles' miss of the limit.
const OF_ALL: f64 = 0.04;
const FOR_DIMENSION: f64 = 0.5;
const FOR_MISS: f64 = 4.0;
/// Of the width's variance that a finite dimension damps.
const OF_DAMPED: f64 = 0.3;
/// The next order is this times the square of the second over the first, and the kurtosis over N. It may reach the last.
const FOR_CURVATURE: f64 = 2.0;
const FOR_KURTOSIS: f64 = 0.7;
pub const MOST_NONLINEAR: f64 = 0.3;
/// An error is the largest within so many steps, since a shift may pass through zero at a slightly different time.
const NEIGHBOURS: usize = 2;

/// What the ensemble found, and the times at which it is wanted.
pub struct Curves<'a> {
    pub instants: &'a [Instant],
    pub elapsed: Array1<f64>,
}

fn private(instant: &Instant) -> f64 {
    mean(&instant.private)
}

fn size_of_shifts(instant @ Instant { fine, width, noise, lag, .. }: &Instant) -> f64 {
    [fine.width, width.second, fine.noise, noise.second, private(instant), *lag].map(f64::abs).iter().sum()
}

fn linear_variance(response: &Response) -> f64 {
    response.linear.dot(&response.linear)
}

impl Curves<'_> {
    fn each(&self, value: impl Fn(&Instant) -> f64) -> Array1<f64> {
        self.instants.iter().map(value).collect()
    }

    fn at(&self, values: &Array1<f64>, elapsed: &Array1<f64>) -> Array1<f64> {
        let (known, values) = (self.each(|instant| instant.elapsed).to_vec(), values.to_vec());
        elapsed.mapv(|elapsed| interpolate(&known, &values, elapsed))
    }

    fn wanted(&self, value: impl Fn(&Instant) -> f64) -> Array1<f64> {
        self.at(&self.each(value), &self.elapsed)
    }

    pub fn model(&self, size: Size) -> Model {
        let mut random = stream(0, Purpose::Probe, 1);
        let mut part = |bias, response: fn(&Instant) -> &Response, squares: fn(&Instant) -> f64| {
            // The squares are drawn as one more direction.
            let directions = response(&self.instants[0]).linear.len();
            let mut curves = Array2::zeros((directions + 1, self.elapsed.len()));
            for (direction, mut curve) in curves.rows_mut().into_iter().enumerate() {
                curve
                    .assign(&self.wanted(|instant| {
                        *response(instant).linear.get(direction).unwrap_or(&squares(instant).sqrt())
                    }));
            }
            let variance = self.wanted(|instant| linear_variance(response(instant)) + squares(instant));
            Part::new(bias, normals(&mut random, (DRAWS, directions + 1)).dot(&curves), &variance.mapv(|x| x.max(0.0)))
        };
        let from_width = part(
            self.wanted(|instant| instant.fine.width + instant.width.second),
            |instant| &instant.width,
            |instant| instant.width.deviation.powi(2),
        );
        let from_step = part(
            self.wanted(|at| at.fine.noise + at.omitted + at.noise.second + private(at) + at.lag),
            |instant| &instant.noise,
            // The two causes move f in the same modes, so their standard deviations add.
            |Instant { width, noise, .. }| noise.deviation * (noise.deviation + 2.0 * width.deviation),
        );
        Model { size, from_width, from_step, offset: Array1::zeros(self.elapsed.len()) }
    }

    /// About the share of the first order that the next one has.
    pub fn nonlinearity(&self, size: Size) -> f64 {
        let spread = self.each(|Instant { width, noise, .. }| {
            (linear_variance(width) + linear_variance(noise) + (width.deviation + noise.deviation).powi(2)).sqrt()
        });
        let curvature =
            self.each(|Instant { width, noise, .. }| width.second - width.squared + noise.second - noise.squared);
        let variances = self.each(|instant| linear_variance(&instant.width));
        let kurtosis = self.each(|instant| instant.kurtosis).dot(&variances) / variances.sum().max(f64::MIN_POSITIVE);
        let ratio = peak(&curvature) / peak(&spread).max(f64::MIN_POSITIVE);
        FOR_CURVATURE * ratio * ratio + FOR_KURTOSIS * kurtosis.max(3.0) / size.width as f64
    }

    /// What a finite dimension and the particles' miss of the `limit` put in doubt, as a share of all shifts.
    pub fn relative_error(&self, space: &Space, limit: &[Vec<f64>; 2]) -> f64 {
        let dimension = (space.relevant() + 2) as f64 / space.blocks.iter().copied().fold(f64::INFINITY, f64::min);
        let [elapsed, limit] = limit.clone().map(Array1::from);
        let plain = self.each(|instant| instant.fine.plain);
        let miss = peak(&(self.at(&plain, &elapsed) - limit));
        let range = peak(&(&plain - plain[0])).max(peak(&self.each(size_of_shifts)));
        OF_ALL + FOR_DIMENSION * dimension + FOR_MISS * miss / range.max(f64::MIN_POSITIVE)
    }

    /// Given the `relative` error of all shifts, and the step times the fastest rate.
    pub fn error(&self, relative: f64, stiffness: f64) -> Array1<f64> {
        let own = self.each(|instant @ Instant { rough, fine, width, noise, damped, .. }| {
            let quadrature = (rough.width - fine.width).abs() + (rough.noise - fine.noise).abs();
            let sampling =
                OF_SECOND_ORDER * (width.second.abs() + noise.second.abs()) + spread(&instant.private).sqrt();
            let left_out = OF_OMITTED * instant.omitted.abs()
                + OF_DAMPED * damped * fine.width.abs()
                + stiffness * instant.lag.abs();
            quadrature + sampling + left_out + relative * size_of_shifts(instant)
        });
        let near = |at: usize| {
            peak(&own.slice(s![at.saturating_sub(NEIGHBOURS)..own.len().min(at + NEIGHBOURS + 1)]).to_owned())
        };
        self.at(&(0..own.len()).map(near).collect(), &self.elapsed)
    }
}
