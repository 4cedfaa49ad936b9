//! The forecast against closed forms, published seeds, and seeds of `sgd`.

use crate::build::*;
use rayon::prelude::*;
use rhoflow_core::Unwatched;
use rhoflow_core::model::*;
use rhoflow_core::outcome::Status;
use rhoflow_core::stats::{mean, spread};
use rhoflow_core::study::{self, Forecast};

fn forecast(problem: &Problem) -> Forecast {
    study::forecast(problem, None, &Unwatched).unwrap()
}

fn noisy(population: Population, noise: f64) -> Population {
    Population { noise, ..population }
}

/// Holds a forecast to a fifth of its shift and a quarter of its spread, beyond what the seeds leave unsure.
fn assert_matches_seeds(problem: &Problem, seeds: u64, method: &str) {
    let Forecast { band, limit, .. } = forecast(problem);
    assert!(band.status == Status::Ok && band.method.contains(method), "{band:?}");
    let run = |seed| study::sgd(&problem.clone().seed(seed), &Unwatched).unwrap();
    let runs: Vec<_> = (0..seeds).into_par_iter().map(run).collect();
    for time in 0..band.t.len() {
        let risks = Vec::from_iter(runs.iter().map(|run| run.risk[time]));
        let deviation = (spread(&risks) / (seeds - 1) as f64).sqrt();
        let miss =
            (band.risk[time] - mean(&risks)).abs() - 3.0 * deviation / (seeds as f64).sqrt() - runs[0].risk_error[time];
        let allowed =
            if method == "equations" { 0.2 * (band.risk[time] - limit.risk[time]).abs() } else { f64::INFINITY };
        assert!(miss <= allowed.min(band.risk_error[time]), "at {time}: {} and {band:?}", mean(&risks));
        assert!(
            (band.spread[time] - deviation).abs() <= 0.25 * deviation + 1e-12,
            "at {time}: {deviation} and {band:?}"
        );
    }
}

#[test]
fn the_equations_match_seeds_of_sgd() {
    let relu = problem(noisy(gaussian(24, "tanh(2*z1)"), 0.3), "relu", &evenly(3.0, 3)).bias(ScalarLaw::Normal(0.5));
    assert_matches_seeds(&relu.width(50).step(0.01), 400, "equations");
    let on_sphere = problem(gaussian(20, "z1 + z2^2/4"), "u + u^2/4", &evenly(1.0, 2)).schedule("2/(1 + t)");
    let on_sphere = on_sphere.with(|problem| (problem.optimizer.sphere, problem.sgd.batch) = (true, Batch::Size(4)));
    assert_matches_seeds(&on_sphere.width(60).step(0.01), 400, "equations");
}

#[test]
fn pilots_match_seeds_where_the_equations_do_not_hold() {
    let few_dimensions = problem(noisy(gaussian(4, "z1"), 0.3), "erf", &evenly(2.0, 2));
    assert_matches_seeds(&few_dimensions.width(300).step(0.01).effort(0.3), 300, "trained networks");
}

/// The means and the spreads of 300 seeds, in thousandths.
#[test]
fn it_matches_forty_neurons_in_a_large_dimension() {
    let target = "0.6*erf(2*z1/sqrt(2)) + 0.4*erf(z2/sqrt(2))";
    let problem = problem(noisy(gaussian(500, target), 0.2), "erf(u/sqrt(2))", &[1.0, 2.0, 4.0, 8.0]);
    let Forecast { band, limit, .. } = forecast(&problem.width(40).step(2e-4));
    for (time, (shift, spread)) in [(5.5, 9.0), (8.0, 10.2), (4.8, 2.8), (2.11, 0.51)].into_iter().enumerate() {
        assert!((1e3 * (band.risk[time] - limit.risk[time]) / shift - 1.0).abs() < 0.1, "{band:?}");
        assert!((1e3 * band.spread[time] / spread - 1.0).abs() < 0.15, "{band:?}");
        let (width, step) = (&band.from_width, &band.from_step);
        assert!((limit.risk[time] + width.shift[time] + step.shift[time] - band.risk[time]).abs() < 1e-12);
        assert!((width.spread[time].hypot(step.spread[time]) - band.spread[time]).abs() < 1e-12);
    }
}

/// With σ(u) = u and a = 1, f is a linear model that SGD moves with the rate 2h. Its excess risk settles at γ/(1 − γ) of the
/// label noise, and is then a sum of d squares.
#[test]
fn a_linear_network_of_any_size_has_the_noise_of_least_squares() {
    let (dim, ratio) = (1_000_000, 0.1);
    let problem = problem(noisy(gaussian(dim, "z1"), 1.0), "u", &[0.0, 4.0]).frozen_a(1.0);
    let Forecast { band, .. } = forecast(&problem.width(1_000_000).step(ratio / dim as f64));
    let excess = ratio / (1.0 - ratio);
    assert!((band.from_step.shift[1] / excess - 1.0).abs() < 0.01, "{band:?}");
    assert!((band.spread[1] / (excess * (2.0 / dim as f64).sqrt()) - 1.0).abs() < 0.15, "{band:?}");
    assert!((band.from_width.shift[0] / 1e-6 - 1.0).abs() < 0.05, "{band:?}");
}

#[test]
fn where_a_first_order_fails_it_says_what_to_run() {
    let few_neurons = problem(gaussian(50, "tanh(2*z1)"), "tanh", &evenly(4.0, 8)).width(4).step(1e-3);
    let saddle = problem(gaussian(1000, "he3(z1)/3"), "u^3/3", &evenly(15.0, 10)).frozen_a(1.0).width(50).step(1e-5);
    let saddle = saddle.tolerance(1e-2).with(|problem| problem.optimizer.sphere = true);
    for problem in [few_neurons, saddle] {
        let Forecast { band, notes, .. } = forecast(&problem.effort(0.2));
        assert!(
            band.status != Status::Ok && notes.iter().any(|note| note.text.contains("sweep --run sgd")),
            "{band:?}"
        );
    }
}
