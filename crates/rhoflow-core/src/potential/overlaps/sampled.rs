//! The noise of any activation, loss and data, as a sum over sampled inputs.

use super::covariance::{Between, Covariance, StepNoise};
use super::directions::in_standard_basis;
use super::shape::Shape;
use crate::model::{Cloud, CloudView, Loss, SCALAR};
use crate::potential::{Field, Potential, RISK_PER_FORCE};
use ndarray::{Array1, Array2};

/// The work of an input and a particle in the products, beside that for each shared direction.
pub const PRODUCT_WORK: (f64, f64) = (60.0, 4.0);

pub struct SampledNoise {
    /// Two neurons of a class meet through σ′ averaged over their private parts.
    pub averaged: Field,
    /// A neuron meets itself through the average of σ′², which is the activation here. `None` if it has no private part.
    pub squared: Option<Field>,
    /// |x|²/d, with a row for each input and a column for each block.
    pub squares: Array2<f64>,
    pub loss: Loss,
    pub shape: Shape,
    /// For the squared loss on Gaussian data. It knows E e², which takes most of the error out of the sum.
    pub exact: Option<Box<dyn Potential>>,
}

impl StepNoise for SampledNoise {
    fn covariance(&self, cloud: CloudView) -> Covariance {
        let standard = self.shape.is_class.then(|| in_standard_basis(cloud, self.shape));
        let cloud =
            standard.as_ref().map_or(CloudView { theta: cloud.theta.reborrow(), mass: cloud.mass }, Cloud::view);
        let (inputs, outer) = (self.averaged.inputs(), cloud.theta.row(SCALAR.a));
        let (predictions, slopes) = self.averaged.with_activity(cloud, |activity| &activity.slope);
        let (mut residuals, variances) =
            (predictions.clone(), self.loss.variances(&inputs.samples.y, &predictions, inputs.noise));
        self.loss.to_residuals(1, &inputs.samples.y, &mut residuals, inputs.noise);
        let mut weighted = (Array1::from(residuals).pow2() + Array1::from(variances)) * ndarray::aview1(&inputs.weight);
        if let Some(exact) = &self.exact {
            weighted *= exact.risk(cloud) / weighted.sum().max(f64::MIN_POSITIVE);
        }
        let weights: Vec<Array1<f64>> =
            self.squares.columns().into_iter().map(|squares| &weighted * &squares).collect();
        let squares = self
            .squared
            .as_ref()
            .map_or_else(|| slopes.pow2(), |field| field.with_activity(cloud, |activity| &activity.value).1);
        let own = |weights: &Array1<f64>| {
            let mut sums = Array1::zeros(outer.len());
            squares.rows().into_iter().zip(weights).for_each(|(squares, &weight)| sums.scaled_add(weight, &squares));
            sums * outer * outer
        };
        Covariance { own: weights.iter().map(own).collect(), between: Between::Sum(slopes * outer, weights) }
    }

    fn work(&self, count: usize) -> f64 {
        let products = (self.squares.len() * count) as f64 * (PRODUCT_WORK.0 + PRODUCT_WORK.1 * self.shape.rank as f64);
        let risk = self.exact.as_ref().map_or(0.0, |exact| RISK_PER_FORCE * exact.work(count, count));
        products
            + risk
            + [&self.averaged].into_iter().chain(&self.squared).map(|field| field.work(count, count)).sum::<f64>()
    }
}
