//! The noise of any activation, loss and data, as a sum over sampled inputs.

use super::covariance::{Between, Covariance, StepNoise};
use crate::model::{CloudView, Loss, SCALAR};
use crate::potential::{Field, Potential};
use ndarray::{Array1, Array2};

/// The work of an input and a particle in the products, beside that for each shared direction.
pub const PRODUCT_WORK: (f64, f64) = (60.0, 4.0);

pub struct SampledNoise {
    /// Two neurons of a class meet through σ′ averaged over their private parts.
    pub averaged: Field,
    /// A neuron meets itself with the same private part twice. `None` if there is none.
    pub drawn: Option<Field>,
    /// |x|²/d, with a row for each input and a column for each block.
    pub squares: Array2<f64>,
    pub loss: Loss,
    pub rank: usize,
}

impl StepNoise for SampledNoise {
    fn covariance(&self, cloud: CloudView) -> Covariance {
        let (inputs, outer) = (self.averaged.inputs(), cloud.theta.row(SCALAR.a));
        let (predictions, slopes) = self.averaged.with_slopes(cloud);
        let residuals = inputs.samples.y.iter().zip(predictions).map(|(&y, f)| self.loss.residual(y, f));
        let weighted: Array1<f64> =
            residuals.zip(&inputs.weight).map(|(e, weight)| weight * (e * e + inputs.noise)).collect();
        let weights: Vec<Array1<f64>> =
            self.squares.columns().into_iter().map(|squares| &weighted * &squares).collect();
        let drawn = self.drawn.as_ref().map(|field| field.with_slopes(cloud).1);
        let own = |weights: &Array1<f64>| {
            let mut sums = Array1::zeros(outer.len());
            for (slopes, weight) in drawn.as_ref().unwrap_or(&slopes).rows().into_iter().zip(weights) {
                sums.zip_mut_with(&slopes, |sum, slope| *sum += weight * slope * slope);
            }
            sums * outer * outer
        };
        Covariance { own: weights.iter().map(own).collect(), between: Between::Sum(slopes * outer, weights) }
    }

    fn work(&self, count: usize) -> f64 {
        let products = (self.squares.len() * count) as f64 * (PRODUCT_WORK.0 + PRODUCT_WORK.1 * self.rank as f64);
        products + [&self.averaged].into_iter().chain(&self.drawn).map(|field| field.work(count, count)).sum::<f64>()
    }
}
