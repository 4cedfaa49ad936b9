//! The method that moves particles by their whole force.

use super::langevin::Langevin;
use super::linear::Linear;
use super::particles::Particles;
use super::plan::Method;
use crate::model::{Loss, Optimizer, Problem};
use std::sync::Arc;

/// For a `stage` of the `whole` problem. Noise in any stage leaves no room for tracers in the others.
pub fn particle_method(whole: &Problem, stage: &Problem) -> Arc<dyn Method> {
    let Optimizer { sphere, is_a_optimal, .. } = stage.optimizer;
    let is_affine = stage.is_linearized && stage.loss == Loss::Squared && !sphere && !is_a_optimal;
    if whole.ever(Optimizer::is_noisy) {
        Arc::new(Langevin)
    } else if is_affine && !stage.optimizer.is_adam() {
        Arc::new(Linear)
    } else {
        Arc::new(Particles)
    }
}
