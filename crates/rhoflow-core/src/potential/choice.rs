//! Which scheme serves a problem: the first that applies, from the fastest to the most general.

use super::field::{FullInputs, ReducedInputs};
use super::hermite::{MANY_TEACHERS, MomentScheme, PairScheme, Series};
use super::scheme::{Objective, Scheme};
use super::summary::Summary;
use crate::model::{Population, Problem, Source};
use std::sync::Arc;

/// For particles in reduced coordinates. If they `are_few`, a closed form for each pair beats a long series.
pub fn reduced_scheme(problem: &Problem, summary: &Summary, population: &Population, are_few: bool) -> Arc<dyn Scheme> {
    let space = population.space();
    let Some(series) = Series::of(problem, summary.projection.as_ref(), population) else {
        return ReducedInputs::scheme(Objective::of(problem), population.clone());
    };
    let prefers_pairs = are_few && problem.activation.is_ramps() && series.is_closed();
    match MomentScheme::new(&series, space.blocks[0]) {
        Some(moments) if !prefers_pairs => Arc::new(moments),
        Some(_) | None => Arc::new(PairScheme { series, space, dim: None }),
    }
}

/// Pairs of reduced particles, if the target is a teacher of many directions whose kinks would leave moments a floor.
pub fn teacher_scheme(problem: &Problem, summary: &Summary, population: &Population) -> Option<Arc<dyn Scheme>> {
    let series = Series::of(problem, summary.projection.as_ref(), population)?;
    let falls_slowly = !series.teacher.as_ref()?.activation.knots().is_empty();
    (series.k >= MANY_TEACHERS && (falls_slowly || series.is_closed()))
        .then(|| Arc::new(PairScheme { series, space: population.space(), dim: None }) as _)
}

/// For neurons in the full space. Every solution of a network's flow is dear, so that starts at the degree it should `aim` at.
pub fn full_scheme(problem: &Problem, summary: &Summary, source: Source, aim: Option<f64>) -> Arc<dyn Scheme> {
    let population = match source {
        Source::Set(samples) => return FullInputs::of_set(Objective::of(problem), samples.clone()),
        Source::Population(population) => population,
    };
    let Some(mut series) = Series::of(problem, summary.projection.as_ref(), population) else {
        return FullInputs::of_draws(Objective::of(problem), population.clone());
    };
    series.pass_oscillation(problem.init.length());
    aim.into_iter().for_each(|tolerance| series.aim(tolerance));
    Arc::new(PairScheme { series, space: population.space(), dim: Some(population.dim.value() as usize) })
}
