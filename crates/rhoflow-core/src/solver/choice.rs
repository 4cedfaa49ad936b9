//! The method that moves particles by their whole force.

use super::langevin::Langevin;
use super::particles::Particles;
use super::plan::Method;
use crate::model::Optimizer;
use std::sync::Arc;

pub fn particle_method(optimizer: &Optimizer) -> Arc<dyn Method> {
    if optimizer.is_noisy() { Arc::new(Langevin) } else { Arc::new(Particles::default()) }
}
