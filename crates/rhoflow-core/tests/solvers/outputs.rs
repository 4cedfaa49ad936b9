//! Several outputs: the reduced limit against one output, against Monte Carlo, and against wide networks.

use crate::build::*;
use crate::random::monte_carlo_risk;
use rhoflow_core::Unwatched;
use rhoflow_core::model::*;
use rhoflow_core::outcome::Status;
use rhoflow_core::study::{self, CompareOptions};

/// With a = (1, 1)/√2 at the start and y = (φ, φ)/√2, a turn of the outputs leaves one of them at 0.
#[test]
fn two_equal_outputs_are_one() {
    let (times, half) = (evenly(3.0, 3), 0.5f64.sqrt());
    let one = problem(gaussian(20, "abs(z1)"), "gelu", &times).a(values(&[1.0])).bias(values(&[0.2]));
    let two = problem(vector(Dim::Finite(20), &["abs(z1)/sqrt(2)"; 2]), "gelu", &times)
        .a(values(&[half]))
        .bias(values(&[0.2]));
    let [one, two] = [one, two].map(|problem| LIMIT(&problem, &Unwatched).unwrap());
    assert!(two.status == Status::Ok && two.method.contains("quadrature"), "{two:?}");
    assert!(largest_difference(one.risk.iter(), two.risk.iter()) < 2e-4 * one.scale, "{one:?} {two:?}");
}

#[test]
fn wide_networks_follow_the_limit_with_classes_and_with_vectors() {
    let classes = problem(three_classes(12), "relu", &evenly(6.0, 2)).cross_entropy();
    let noisy = Population { noise: 0.3, ..vector(Dim::Finite(12), &["z1", "tanh(z1 + z2)"]) };
    for problem in [classes, problem(noisy, "tanh", &evenly(2.0, 2)).bias(ScalarLaw::Normal(0.5))] {
        let problem = problem.width(800).step(0.01).batch(16);
        let options = CompareOptions { terms: true, ..CompareOptions::default() };
        let comparison = study::compare(&problem, options, None, &Unwatched).unwrap();
        let (limit, network) = (&comparison.limit, comparison.network().unwrap());
        assert!(limit.status == Status::Ok && limit.risk[2] < 0.75 * limit.risk[0], "{limit:?}");
        assert!(
            comparison.gap.risk.peak() < 0.04 * limit.scale && comparison.gap.rms.peak() < 0.2,
            "{:?}",
            comparison.gap
        );
        for run in [limit, network] {
            let (risk, error) = monte_carlo_risk(&problem, run, 20_000);
            assert!((risk - run.risk[2]).abs() < 4.0 * error + 2.0 * run.risk_error[2], "{risk} {run:?}");
            assert_eq!(run.measures.curve(&["classification_error"]).is_some(), problem.loss == Loss::CrossEntropy);
        }
    }
}
