//! `risk_error` against much finer runs, on seeded random problems.

use crate::build::*;
use rand::RngExt;
use rhoflow_core::model::*;
use rhoflow_core::numerics::random::{Purpose, Stream, stream};
use rhoflow_core::outcome::Status;
use rhoflow_core::{Unwatched, study};

fn pick<T: Clone>(random: &mut Stream, choices: &[T]) -> T {
    choices[random.random_range(0..choices.len() as u32) as usize].clone()
}

fn random_problem(seed: u64) -> Problem {
    let random = &mut stream(seed, Purpose::Probe, 0);
    let targets = [
        "tanh(2*z1)",
        "abs(z1)",
        "relu(z1 - 0.5)",
        "sign(z1)",
        "z1 + he3(z1)/3",
        "sin(2*z1) + 1",
        "max(z1, z2)",
        "z1 + z1*z2",
        "abs(z1 + z2) - z2",
    ];
    let target = pick(random, &targets);
    let dims = if target.contains("z2") {
        &[Dim::Finite(300), INF][..]
    } else {
        &[Dim::Finite(2), Dim::Finite(6), Dim::Finite(50), Dim::Finite(1_000_000), INF]
    };
    let (dim, inputs) = (
        pick(random, dims),
        if target.contains("z2") { GAUSSIAN } else { pick(random, &[GAUSSIAN, GAUSSIAN, SPHERE]) },
    );
    let sigma = pick(random, &["relu", "tanh", "gelu", "softplus", "sin", "max(u, u/10)", "sigmoid(u - 1)"]);
    let problem = problem(labelled(inputs, dim, target), sigma, &evenly(pick(random, &[1.0, 3.0, 6.0]), 20))
        .a(pick(random, &[ScalarLaw::Uniform(-1.0, 1.0), ScalarLaw::Normal(0.7), values(&[-1.0, 0.5]), values(&[1.0])]))
        .w(pick(random, &[WeightLaw::Normal(1.0), WeightLaw::Normal(0.4), WeightLaw::Sphere(1.0)]))
        .with(|problem| problem.optimizer.weight_decay = pick(random, &[0.0, 0.0, 0.05]))
        .tolerance(pick(random, &[1e-3, 1e-4]));
    match pick(random, &[None, None, Some(values(&[0.0])), Some(ScalarLaw::Uniform(-1.0, 1.0))]) {
        Some(b) => problem.bias(b),
        None => problem,
    }
}

#[test]
fn the_true_error_is_within_three_estimates() {
    let (mut checked, mut within) = (0, 0);
    let seeds = 0..16;
    for seed in seeds {
        let problem = random_problem(seed).with(|problem| problem.solver.effort = 0.01);
        let run = study::limit(&problem, &Unwatched).unwrap();
        let tighter = run.risk_error.peak() / run.scale / 100.0;
        let fine =
            study::limit(&problem.tolerance(tighter).with(|problem| problem.solver.effort = 0.02), &Unwatched).unwrap();
        let errors = || run.risk.iter().zip(fine.risk.iter()).map(|(risk, finer)| (risk - finer).abs());
        let good = errors().zip(run.risk_error.iter()).filter(|(error, estimate)| *error <= 3.0 * *estimate).count();
        let worst = errors().fold(0.0, f64::max);
        println!(
            "seed {seed}: {good} points good, error {worst:.1e}, estimated {:.1e} and {:.1e}; {}",
            run.risk_error.peak(),
            fine.risk_error.peak(),
            run.method
        );
        assert!(
            run.status != Status::Ok || worst <= run.tolerance.unwrap() * run.scale + fine.risk_error.peak(),
            "seed {seed}"
        );
        (checked, within) = (checked + run.t.len(), within + good);
    }
    assert!(within as f64 >= 0.95 * checked as f64, "{within} of {checked}");
}

#[test]
fn hard_cases_are_within_their_tolerance() {
    // A force that starts far below the steps' error, and margins that grow until only the inputs' tails count.
    let weakly_forced = problem(labelled(GAUSSIAN, INF, "1e-4*z1 + he2(z1)"), "gelu", &evenly(30.0, 15));
    let separable = problem(gaussian(100, "sign(z1)"), "tanh", &evenly(20.0, 10)).logistic();
    for problem in
        [weakly_forced, separable.a(values(&[1.0])).w(WeightLaw::Sphere(1.0)).bias(ScalarLaw::Uniform(-1.0, 1.0))]
    {
        let [run, fine] =
            [1e-4, 2e-6].map(|tolerance| study::limit(&problem.clone().tolerance(tolerance), &Unwatched).unwrap());
        assert_eq!((run.status, fine.status), (Status::Ok, Status::Ok));
        assert!(largest_difference(run.risk.iter(), fine.risk.iter()) < 1e-4 * run.scale, "{}", run.method);
    }
}
