//! A network's predictions at inputs in the full space, and what they cost.

use crate::model::{InputRule, Problem};
use crate::potential::Field;
use crate::potential::Objective;

const FEWEST_SAMPLES: usize = 48;

/// How many inputs a network of `width` neurons can predict within `budget`.
pub fn affordable_samples(problem: &Problem, width: usize, budget: f64) -> usize {
    ((budget / work_of_input(problem, width)) as usize).max(FEWEST_SAMPLES)
}

pub fn work_of_input(problem: &Problem, width: usize) -> f64 {
    let outputs = 3.0 * (problem.layout().outputs() - 1) as f64;
    width.max(16) as f64 * (problem.data.dim().value() + outputs + problem.activation.tape().work() + 10.0) + 400.0
}

/// The predictor of a network at these inputs.
pub fn field_on(problem: &Problem, inputs: InputRule) -> Field {
    Field::full(inputs, &Objective::of(problem))
}
