//! Whether the labels are two classes.

use super::plan::modest_rule;
use crate::model::{Data, Problem};

/// The value midway between the labels, if there are exactly two.
pub fn threshold(problem: &Problem) -> Option<f64> {
    let between = |labels: &[f64]| {
        let (low, high) =
            labels.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &y| (low.min(y), high.max(y)));
        (low < high && labels.iter().all(|&y| y == low || y == high)).then_some(0.5 * (low + high))
    };
    match &problem.data {
        _ if problem.loss == crate::model::Loss::Logistic => Some(0.0),
        Data::Finite(set) => between(&set.training.y),
        Data::Population(population) if population.noise > 0.0 || !population.may_have_classes() => None,
        Data::Population(population) => between(&modest_rule(population, 1.0).samples.y),
    }
}
