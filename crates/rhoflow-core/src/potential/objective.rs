//! What a scheme needs to know of the network and its loss.

use crate::model::{Activation, Loss, Problem};

#[derive(Clone)]
pub struct Objective {
    pub activation: Activation,
    pub alpha: f64,
    pub loss: Loss,
    pub has_bias: bool,
    pub is_linearized: bool,
}

impl Objective {
    pub fn of(Problem { activation, alpha, loss, init, is_linearized, .. }: &Problem) -> Self {
        Self {
            activation: activation.clone(),
            alpha: *alpha,
            loss: loss.clone(),
            has_bias: init.has_bias(),
            is_linearized: *is_linearized,
        }
    }
}
