//! Every data law and loss through every command, which must agree; and the symmetry that the reduction rests on.

use crate::build::*;
use crate::sgd::weights;
use ndarray::s;
use rhoflow_core::Unwatched;
use rhoflow_core::model::*;
use rhoflow_core::numerics::linalg::orthonormal_rows;
use rhoflow_core::outcome::Status;
use rhoflow_core::study::{self, CompareOptions, Trainee};

const DIM: Dim = Dim::Finite(8);

/// Populations whose labels are ±1, so that both losses apply.
fn two_class_laws() -> Vec<(&'static str, Population)> {
    let directions = random_matrix(1, 8, 1.0, 4);
    let oblique = |inputs| {
        Population::new(
            Labelled::new(
                inputs,
                Target::expression(function_of_z("sign(z1 - 0.3)"), Some(directions.view())).unwrap(),
            ),
            DIM,
            0.0,
        )
    };
    vec![
        ("gaussian", labelled(GAUSSIAN, DIM, "sign(z1 - 0.3)")),
        ("sphere with directions", oblique(SPHERE).unwrap()),
        ("hypercube", labelled(HYPERCUBE, DIM, "sign(z1 + z2 + 0.5)")),
        ("hypercube with directions", oblique(HYPERCUBE).unwrap()),
        ("mixture", mixture(DIM, &[0.5, 0.5], &[(1.0, 1.0, &[0.8], &[1.2, 0.5]), (-1.0, 2.0, &[-0.3], &[0.6, 1.0])])),
    ]
}

fn assert_commands_agree(label: &str, problem: Problem) {
    let problem = problem
        .width(128)
        .step(0.002)
        .tolerance(2e-2)
        .laws(|laws| laws.paired = true)
        .with(|problem| problem.solver.effort = 0.003);
    let [sgd, flow] = [Trainee::Sgd, Trainee::Flow].map(|with| {
        study::compare(&problem, CompareOptions { with, terms: false, forecast: false }, None, &Unwatched).unwrap()
    });
    let descent =
        study::sgd(&problem.clone().step(0.02).with(|problem| problem.sgd.batch = Batch::Full), &Unwatched).unwrap();
    let (limit, scale) = (&sgd.limit, sgd.limit.scale);
    assert!(limit.risk[2] < 0.9 * limit.risk[0] && sgd.status < Status::Diverged, "{label}: {:?}", limit.risk);
    for (name, run) in [("sgd", sgd.network().unwrap()), ("flow", flow.network().unwrap()), ("descent", &descent)] {
        assert!(
            largest_difference(run.risk.iter(), limit.risk.iter()) < 0.08 * scale,
            "{label}, {name}: {:?} for {:?}",
            run.risk,
            limit.risk
        );
        assert!(
            (run.measures.curve(&["movement"]).unwrap()[2] / limit.measures.curve(&["movement"]).unwrap()[2] - 1.0)
                .abs()
                < 0.2,
            "{label}, {name}"
        );
        assert_eq!(
            run.measures.curve(&["classification_error"]).is_some(),
            limit.measures.curve(&["classification_error"]).is_some(),
            "{label}, {name}"
        );
        for (ours, theirs) in [
            (run.measures.curve(&["classification_error"]), limit.measures.curve(&["classification_error"])),
            (run.measures.curve(&["test_risk"]), limit.measures.curve(&["test_risk"])),
        ] {
            assert!(
                ours.iter().zip(theirs).all(|(ours, theirs)| (ours[2] - theirs[2]).abs() < 0.08),
                "{label}, {name}: {ours:?} for {theirs:?}"
            );
        }
        for index in limit.measures.names(&["coefficients"]) {
            let curve = limit.measures.curve(&["coefficients", index]).unwrap();
            assert!(
                largest_difference(curve.iter(), run.measures.curve(&["coefficients", index]).unwrap().iter())
                    < 0.08 * scale.max(1.0),
                "{label}, {name}: {index}"
            );
        }
    }
    assert!(
        flow.gap.rms[2] < 0.25 * limit.measures.curve(&["movement"]).unwrap()[2] && flow.gap.function[2] < 0.2,
        "{label}: {:?}",
        flow.gap
    );
}

fn table(loss: Loss) {
    for (label, population) in two_class_laws() {
        let horizon = if loss == Loss::Logistic { 4.0 } else { 1.0 };
        let fresh = problem(population, "tanh", &evenly(horizon, 2))
            .a(values(&[1.0]))
            .bias(values(&[0.0]))
            .with(|problem| problem.loss = loss.clone());
        assert_commands_agree(label, fresh.clone());
        if label == "gaussian" || label == "mixture" {
            assert_commands_agree(&format!("samples of {label}"), fresh.samples(60, Order::Shuffle));
        }
    }
}

#[test]
fn the_commands_agree_on_the_squared_loss() {
    table(Loss::Squared);
}

#[test]
fn the_commands_agree_on_the_logistic_loss() {
    table(Loss::Logistic);
}

#[test]
fn the_commands_agree_on_teachers_many_directions_and_the_sphere() {
    let times = evenly(1.0, 2);
    for (label, population) in [
        ("small teacher", teacher(GAUSSIAN, DIM, (2, 8), "relu", true)),
        ("large teacher", teacher(GAUSSIAN, Dim::Finite(12), (7, 12), "relu", false)),
        ("teacher on the sphere", teacher(SPHERE, DIM, (6, 8), "tanh", false)),
        ("many directions", gaussian(8, "z1 + z2*z3 + z4 - z5 + z6*z7/2")),
        ("many curved directions", gaussian(8, "tanh(z1 + z2 + z3) + tanh(z4 + z5 + z6)")),
    ] {
        assert_commands_agree(label, problem(population, "relu", &times));
    }
    let noisy = Population { noise: 0.5, ..gaussian(8, "z1") };
    assert_commands_agree(
        "on a sphere",
        problem(noisy, "relu", &times).with(|problem| (problem.optimizer.sphere, problem.alpha) = (true, 2.0)),
    );
}

#[test]
fn rotating_the_start_rotates_the_flow() {
    for (sigma, dim) in [("relu", 9), ("gelu", 40)] {
        let problem = problem(gaussian(dim, "abs(z1) + z2"), sigma, &[0.0, 2.0]).width(12).tolerance(1e-6);
        let mut rotation = ndarray::Array2::eye(W + dim);
        rotation
            .slice_mut(s![W + 2.., W + 2..])
            .assign(&orthonormal_rows(random_matrix(dim - 2, dim - 2, 1.0, 7).view(), 1e-9));
        let rotated = Network::from_columns(rotation.dot(&problem.init.neurons(dim, 0).theta).view(), SCALAR, false);
        let plain = weights(&study::flow(&problem, &Unwatched).unwrap());
        let turned = weights(
            &study::flow(&problem.with(|problem| problem.init = Init::Given(rotated.into())), &Unwatched).unwrap(),
        );
        assert!(largest_difference(&rotation.dot(&plain), &turned) < 1e-5, "{sigma}");
    }
}

#[test]
fn the_flow_in_its_span_is_the_limit_of_gradient_descent() {
    let problem = problem(teacher(GAUSSIAN, Dim::Finite(60), (3, 60), "relu", false), "relu", &[0.0, 1.0])
        .width(10)
        .tolerance(1e-8);
    let flow = weights(&study::flow(&problem, &Unwatched).unwrap());
    let error = |h| {
        largest_difference(
            &flow,
            &weights(&study::sgd(&problem.clone().step(h).with(|p| p.sgd.batch = Batch::Full), &Unwatched).unwrap()),
        )
    };
    assert!(((error(0.01) / error(0.005)).log2() - 1.0).abs() < 0.05);
}

#[test]
fn the_flow_approaches_the_limit_as_the_width_grows() {
    let problem = problem(gaussian(10, "tanh(2*z1)"), "relu", &evenly(2.0, 4));
    let limit = study::limit(&problem, &Unwatched).unwrap();
    let distance = |width| {
        let of_seed = |seed| study::flow(&problem.clone().width(width).seed(seed).tolerance(1e-3), &Unwatched).unwrap();
        (0..4).map(|seed| largest_difference(of_seed(seed).risk.iter(), limit.risk.iter())).sum::<f64>() / 4.0
    };
    assert!(distance(512) < 0.35 * distance(16));
}
