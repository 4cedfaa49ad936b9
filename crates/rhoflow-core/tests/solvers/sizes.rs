//! Power laws against draws from known laws, and the promise of `width` against fresh runs of `sgd`.

use crate::build::*;
use rhoflow_core::Unwatched;
use rhoflow_core::model::{Dim, Problem};
use rhoflow_core::numerics::random::{Purpose, normal, stream};
use rhoflow_core::outcome::Status;
use rhoflow_core::stats::{PowerLaw, Series, power_law};
use rhoflow_core::study::{self, Goal, Sizing};

/// The fit to |mean of the first N draws| + `floor`, where a larger N extends a smaller one, as widths do.
fn fit_of_means(counts: &[usize], seeds: u64, floor: f64, trial: u64) -> PowerLaw {
    let size = |count: usize, seed: u64| {
        let mut random = stream(trial, Purpose::Probe, seed);
        [((0..count).map(|_| normal(&mut random)).sum::<f64>() / count as f64).hypot(floor)]
    };
    let sizes: Vec<Vec<_>> = counts.iter().map(|&count| (0..seeds).map(|seed| size(count, seed)).collect()).collect();
    let series = counts
        .iter()
        .zip(&sizes)
        .map(|(&count, sizes)| Series { value: count as f64, seeds: sizes.iter().map(|size| &size[..]).collect() });
    power_law(&series.collect::<Vec<_>>()).unwrap()
}

#[test]
fn intervals_cover_the_exponent_with_few_shared_seeds() {
    for (counts, seeds) in [(&[4, 64][..], 4), (&[4, 16, 64], 2), (&[4, 8, 16, 32, 64], 4), (&[4, 16, 64, 256], 16)] {
        let fits: Vec<_> = (0..1000).map(|trial| fit_of_means(counts, seeds, 0.0, trial)).collect();
        let level = fits.iter().filter(|fit| fit.levels_off).count();
        let lawless = fits.iter().filter(|fit| fit.exponent.is_none() && !fit.levels_off).count();
        assert!(lawless <= 70, "{counts:?} × {seeds}: {lawless} without a law");
        let missed = fits.iter().filter(|fit| fit.low > Some(-0.5) || fit.high.is_some_and(|high| high < -0.5)).count();
        assert!(level <= 70 && (10..=60).contains(&missed), "{counts:?} × {seeds}: {level} level, {missed} missed");
    }
}

#[test]
fn a_floor_is_reported_as_levelling_off() {
    for floor in [0.1, 10.0] {
        let fit = fit_of_means(&[4, 16, 64, 256, 1024], 24, floor, 0);
        assert!(fit.levels_off && fit.exponent.or(fit.low).or(fit.high).is_none(), "{fit:?}");
    }
}

#[test]
fn the_size_is_the_peak_over_time_of_the_root_mean_square_over_seeds() {
    let curves = [[[3.0, 1.0], [-4.0, 4.5]], [[12.0, 0.0], [16.0, 19.0]], [[0.0; 2]; 2]];
    let series = |i: usize| Series { value: [1.0, 2.0, 4.0][i], seeds: curves[i].iter().map(|c| &c[..]).collect() };
    let fit = power_law(&[series(1), series(2), series(0)]).unwrap();
    assert!(largest_difference(&fit.sizes, &[12.5f64.sqrt(), 200f64.sqrt()]) < 1e-12);
    assert!((fit.exponent.unwrap() - 2.0).abs() < 1e-12);
    assert_eq!(power_law(&[series(0), series(2)]), None);
}

/// The share of 100 fresh seeds whose risk stays within the goal, with the width divided and the step multiplied.
fn success(problem: &Problem, sizing: &Sizing, factor: usize) -> f64 {
    let sized = problem.clone().width(sizing.width.unwrap() / factor).step(sizing.step.unwrap() * factor as f64);
    let runs: Vec<_> =
        (0..100).map(|seed| study::sgd(&sized.clone().seed(900_000 + seed), &Unwatched).unwrap()).collect();
    let times = runs.iter().map(|run| &run.t).max_by_key(|times| times.len()).unwrap();
    let limit = study::limit(&problem.clone().with(|problem| problem.times = times.clone()), &Unwatched).unwrap();
    let stays = |run: &&rhoflow_core::outcome::Run| {
        run.status == Status::Ok && largest_difference(run.risk.iter(), limit.risk.iter()) <= sizing.goal.within
    };
    runs.iter().filter(stays).count() as f64 / 100.0
}

#[test]
fn the_width_keeps_its_promise_with_little_to_spare() {
    let checked = problem(gaussian(8, "tanh(2*z1)"), "erf", &evenly(2.0, 20));
    let extrapolated = phase_retrieval(Dim::Finite(5), &evenly(0.2, 10)).with(|problem| problem.solver.effort = 0.01);
    for (problem, within, confidence, is_extrapolated) in [(checked, 0.04, 0.9, false), (extrapolated, 0.1, 0.8, true)]
    {
        let sizing = study::width(&problem, Goal { within, confidence }, &Unwatched).unwrap();
        assert_eq!((sizing.status, sizing.extrapolated), (Status::Ok, is_extrapolated), "{sizing:?}");
        assert_eq!(sizing.notes.iter().any(|note| note.to_string().contains("extrapolated")), is_extrapolated);
        let (full, quarter) = (success(&problem, &sizing, 1), success(&problem, &sizing, 4));
        assert!(full >= confidence - 0.07 && quarter < confidence, "{full} and {quarter}: {sizing:?}");
        let error = sizing.error.unwrap();
        assert!(error.total <= within && error.width.min(error.step) > 0.2 * within, "{error:?}");
    }
}

#[test]
fn a_distance_that_no_width_reaches_is_refused() {
    let problem = phase_retrieval(Dim::Finite(5), &evenly(0.5, 10)).with(|problem| problem.limit.dim = Some(INF));
    let refusal = study::width(&problem, Goal { within: 0.05, confidence: 0.9 }, &Unwatched).unwrap_err();
    assert_eq!(refusal.key, "limit.dim");
}
