//! Which scheme serves a problem: the first that applies, from the fastest to the most general.

use super::adapter::Adapter;
use super::field::{FullInputs, ReducedInputs};
use super::hermite::{MANY_TEACHERS, MomentScheme, PairScheme, Series};
use super::objective::Objective;
use super::scheme::Scheme;
use super::summary::Summary;
use super::tangent::Linearize;
use super::whitened::Whiten;
use crate::model::{Population, Problem, Source};
use std::sync::Arc;

/// For particles in reduced coordinates. If they `are_few`, a closed form for each pair beats a long series.
pub fn reduced_scheme(problem: &Problem, summary: &Summary, population: &Population, are_few: bool) -> Arc<dyn Scheme> {
    let general = || ReducedInputs::scheme(Objective::of(problem), population.clone());
    reduced_series(problem, summary, population, are_few).map_or_else(general, |scheme| linearized(problem, scheme))
}

/// The same by Hermite series, if they serve.
fn reduced_series(
    problem: &Problem,
    summary: &Summary,
    population: &Population,
    are_few: bool,
) -> Option<Arc<dyn Scheme>> {
    let (space, series) =
        (population.space(), Series::of(problem, summary.projection.as_ref(), &population.whitened())?);
    if let Some(whitening) = population.law.whitening() {
        let (map, k) = whitening.reduced.clone()?;
        return Some(Whiten(map).around(Arc::new(MomentScheme::new(&series, k, &space.blocks)?)));
    }
    // Pairs give neither features nor a smooth derivative in the neurons.
    let may_pair = are_few && !problem.is_linearized && !problem.optimizer.is_a_optimal;
    let prefers_pairs = may_pair && problem.activation.is_ramps() && series.is_closed();
    Some(match MomentScheme::new(&series, series.k, &space.blocks) {
        Some(moments) if !prefers_pairs => Arc::new(moments),
        Some(_) | None => Arc::new(PairScheme { series, space, dim: None }),
    })
}

/// A series, for the tangent model if that is what trains.
fn linearized(problem: &Problem, series: Arc<dyn Scheme>) -> Arc<dyn Scheme> {
    if problem.is_linearized { Linearize.around(series) } else { series }
}

/// Pairs of reduced particles, if the target is a teacher of many directions whose kinks would leave moments a floor.
pub fn teacher_scheme(problem: &Problem, summary: &Summary, population: &Population) -> Option<Arc<dyn Scheme>> {
    let series = Series::of(problem, summary.projection.as_ref(), population)?;
    let falls_slowly = !series.teacher.as_ref()?.activation.knots().is_empty();
    (series.k >= MANY_TEACHERS && (falls_slowly || series.is_closed()))
        .then(|| linearized(problem, Arc::new(PairScheme { series, space: population.space(), dim: None })))
}

/// For neurons in the full space. Every solution of a network's flow is dear, so that starts at the degree it should `aim` at.
pub fn full_scheme(problem: &Problem, summary: &Summary, source: Source, aim: Option<f64>) -> Arc<dyn Scheme> {
    let population = match source {
        Source::Set(samples) => return FullInputs::of_set(Objective::of(problem), samples.clone()),
        Source::Population(population) => population,
    };
    let white = population.whitened();
    let Some(mut series) = Series::of(problem, summary.projection.as_ref(), &white) else {
        return FullInputs::of_draws(Objective::of(problem), population.clone());
    };
    series.pass_oscillation(problem.init.length());
    aim.into_iter().for_each(|tolerance| series.aim(tolerance));
    let pairs: Arc<dyn Scheme> =
        Arc::new(PairScheme { series, space: white.space(), dim: Some(white.dim.value() as usize) });
    let whitened = population
        .law
        .whitening()
        .into_iter()
        .fold(pairs, |pairs, whitening| Whiten(whitening.full.clone()).around(pairs));
    linearized(problem, whitened)
}
