//! `train.reduced` against the whole run, whose law it must have.

use crate::build::*;
use rhoflow_core::Unwatched;
use rhoflow_core::model::*;
use rhoflow_core::outcome::{Run, Status};
use rhoflow_core::study::{self, CompareOptions};

const SEEDS: u64 = 150;

fn reduced(problem: &Problem) -> Problem {
    problem.clone().with(|problem| problem.sgd.reduced = true)
}

/// The last risk, the movement, and the mean of r², which is what the noise outside the frame feeds.
fn statistics(run: &Run) -> [f64; 3] {
    let last = |path: &[&str]| *run.measures.curve(path).unwrap().last().unwrap();
    [run.risk[run.risk.len() - 1], last(&["movement"]), last(&["observables", "r^2", "mean"])]
}

#[test]
fn the_two_laws_agree_over_seeds() {
    let noisy =
        |dim| problem(Population { noise: 0.7, ..gaussian(dim, "tanh(z1) + z2") }, "erf", &[1.5]).observe("r^2");
    let batch = |size| move |problem: &mut Problem| problem.sgd.batch = Batch::Size(size);
    for problem in [
        noisy(150).width(3).step(0.004),
        noisy(60).width(17).step(0.03).with(batch(5)).with(|problem| problem.optimizer.sphere = true),
        // Fewer dimensions outside than a batch has samples.
        noisy(30).width(4).step(0.5).with(batch(40)).with(|problem| problem.optimizer.weight_decay = 0.1),
    ] {
        let difference = |seed| {
            let whole = problem.clone().seed(seed);
            let [whole, reduced] =
                [&whole, &reduced(&whole)].map(|problem| statistics(&SGD(problem, &Unwatched).unwrap()));
            [0, 1, 2].map(|i| (whole[i], reduced[i]))
        };
        let pairs: Vec<_> = (0..SEEDS).map(difference).collect();
        for statistic in 0..3 {
            let (whole, reduced): (Vec<f64>, Vec<f64>) = pairs.iter().map(|pair| pair[statistic]).unzip();
            let [whole, reduced] = [whole, reduced].map(ndarray::Array1::from);
            // The two share their start, so the difference has less noise than either.
            let (shift, error) =
                ((&whole - &reduced).mean().unwrap(), (&whole - &reduced).std(1.0) / (SEEDS as f64).sqrt());
            assert!(
                shift.abs() <= 3.5 * error && error < 0.02 * whole.mean().unwrap(),
                "{statistic}: {shift} ± {error}"
            );
            assert!((reduced.std(1.0) / whole.std(1.0) - 1.0).abs() < 0.3, "{statistic}");
        }
    }
}

#[test]
fn noise_outside_the_frame_has_its_size_in_any_dimension() {
    // Pure label noise on one linear neuron from w = 0: each step adds 4h²·d to E|w|², nearly all of it from the χ² part.
    let noisy = Population { noise: 1.0, ..gaussian(1_000_000_000, "0*z1") };
    let problem =
        problem(noisy, "u", &[2e-5]).frozen_a(1.0).width(1).w(WeightLaw::Normal(0.0)).step(1e-9).observe("r^2");
    let run = SGD(&reduced(&problem), &Unwatched).unwrap();
    assert!((statistics(&run)[2] / (4.0 * 2e-5) - 1.0).abs() < 0.05, "{:?}", statistics(&run));
    assert!(run.arrays.weights.is_none() && run.notes[0].text.contains("too many weights"));
}

#[test]
fn its_weights_are_a_network_with_its_risk_and_its_movement() {
    let directions = random_matrix(1, 7, 0.4, 3);
    let target = Target::expression(function_of_z("abs(z1)"), Some(directions.view())).unwrap();
    let population = Population::new(Labelled::new(GAUSSIAN, target), Dim::Finite(90), 0.1).unwrap();
    let problem = problem(population, "relu", &[0.0, 2.0]).width(6).step(0.005).laws(|laws| laws.paired = true);
    let run = SGD(&reduced(&problem), &Unwatched).unwrap();
    let weights = run.arrays.weights.clone().unwrap();
    let moved = ((weights.cloud().theta - problem.start().theta).pow2().sum() / 6.0).sqrt();
    assert!((moved - run.measures.curve(&["movement"]).unwrap()[1]).abs() < 1e-9);
    let again = SGD(&problem.with(|problem| problem.init = Init::Given(weights.into())), &Unwatched).unwrap();
    assert!((again.risk[0] - run.risk[1]).abs() < 1e-9, "{} {}", again.risk[0], run.risk[1]);
}

#[test]
fn its_gaps_to_the_twins_are_those_of_the_whole_run() {
    let problem = problem(gaussian(800, "z1 + abs(z1)"), "gelu", &evenly(2.0, 2)).width(20).step(2e-4);
    let [whole, reduced] = [&problem, &reduced(&problem)]
        .map(|problem| study::compare(problem, CompareOptions::default(), None, &Unwatched).unwrap());
    assert_eq!(reduced.status, Status::Ok);
    for (whole, reduced) in [(&whole.gap.rms, &reduced.gap.rms), (&whole.gap.function, &reduced.gap.function)] {
        assert!(largest_difference(whole.iter(), reduced.iter()) < 0.15 * whole.peak(), "{whole:?} {reduced:?}");
    }
}

#[test]
fn data_with_a_preferred_direction_is_refused() {
    let cube = problem(labelled(HYPERCUBE, Dim::Finite(100), "z1"), "relu", &[1.0]).width(4);
    assert_eq!(SGD(&reduced(&cube), &Unwatched).unwrap_err().key, "train.reduced");
}
