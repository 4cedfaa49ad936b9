//! Limits that need a method of their own: small risks, teachers of many neurons, and finite sets.

use crate::build::*;
use ndarray::{Array1, Array2};
use rhoflow_core::model::*;
use rhoflow_core::outcome::{Run, Status};
use rhoflow_core::{Unwatched, study};

fn relative(problem: Problem, share: f64) -> Run {
    study::limit(&problem.with(|problem| problem.solver.relative_tolerance = Some(share)), &Unwatched).unwrap()
}

#[test]
fn a_relative_tolerance_follows_the_risk_down_to_the_label_noise() {
    let noisy = Population { noise: 0.5, ..gaussian(20, "z1") };
    let run = relative(problem(noisy, "u", &evenly(5.0, 10)).frozen_a(1.0).tolerance(1e-2), 1e-2);
    assert_eq!(run.status, Status::Ok, "{:?}", run.notes);
    for ((t, risk), error) in run.t.iter().zip(run.risk.iter()).zip(run.risk_error.iter()) {
        let excess = (-4.0 * t).exp();
        assert!((risk - 0.25 - excess).abs() <= *error && *error <= 0.0101 * excess, "t = {t}: {risk} ± {error}");
    }
}

#[test]
fn a_risk_at_rounding_misses_a_relative_tolerance_and_says_so() {
    let run = relative(problem(gaussian(20, "z1"), "u", &evenly(20.0, 4)).frozen_a(1.0).effort(0.01), 0.1);
    assert_eq!(run.status, Status::Unconverged);
    assert!(run.notes.iter().any(|note| note.text.contains("solver.relative_tolerance")), "{:?}", run.notes);
}

#[test]
fn teachers_of_many_neurons_meet_in_pairs_and_have_no_floor() {
    let of = |count: usize| {
        let network = Network::scalar(Array1::from_elem(count, 2.0), None, Array2::eye(count));
        let target = Target::teacher(&network, activation("relu"), None).unwrap();
        let population = Population::new(Labelled::new(GAUSSIAN, target), Dim::Finite(100), 0.0).unwrap();
        problem(population, "relu", &[0.0, 1.0, 30.0, 300.0]).tolerance(1e-2)
    };
    for count in [4, 7] {
        let run = relative(of(count), 0.5);
        assert!(run.status == Status::Ok && run.method.contains("arc-cosine"), "{} {:?}", run.method, run.notes);
        assert!(run.risk[3] < 0.05 * run.risk[2], "{:?}", run.risk);
    }
    // Early on, moments on a product rule are another way to the same curve.
    let early = of(3).with(|problem| (problem.times, problem.horizon) = (vec![0.0, 0.5, 1.0], 1.0));
    let [pairs, moments] =
        [1e-3, 5e-4].map(|tolerance| study::limit(&early.clone().tolerance(tolerance), &Unwatched).unwrap());
    assert!(pairs.method.contains("arc-cosine") && moments.method.contains("moments"), "{}", moments.method);
    assert!((0..3).all(|i| (pairs.risk[i] - moments.risk[i]).abs() <= pairs.risk_error[i] + moments.risk_error[i]));
}

#[test]
fn passes_over_a_finite_set_agree_with_the_whole_force() {
    for (samples, sphere, schedule) in [(12, false, "1"), (300, true, "2*exp(-t/3)")] {
        let problem = problem(gaussian(4, "z1 + abs(z2)"), "relu", &evenly(4.0, 8)).samples(samples, Order::Random);
        let problem = problem.bias(ScalarLaw::Normal(1.0)).schedule(schedule).effort(0.05).with(|problem| {
            (problem.optimizer.sphere, problem.optimizer.weight_decay) = (sphere, 0.02);
        });
        let [passes, whole] =
            [5e-3, 9e-4].map(|tolerance| study::limit(&problem.clone().tolerance(tolerance), &Unwatched).unwrap());
        assert!(passes.method.contains("passes") && !whole.method.contains("passes"), "{}", whole.method);
        let holds = |i: usize| (passes.risk[i] - whole.risk[i]).abs() <= passes.risk_error[i] + whole.risk_error[i];
        assert!(
            (0..9).all(holds) && passes.risk_error.peak() < 0.02 * passes.scale,
            "{:?} {:?}",
            passes.risk,
            whole.risk
        );
    }
}
