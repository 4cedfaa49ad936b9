//! `limit` against curves from an independent solver in JAX and SciPy, which are good to 2·10⁻⁷ or better.

use crate::build::*;
use rhoflow_core::model::*;
use rhoflow_core::outcome::Status;
use rhoflow_core::{Unwatched, study};

fn assert_meets(problem: Problem, risk: &[f64]) {
    let run = study::limit(&problem.tolerance(1e-6), &Unwatched).unwrap();
    let error = largest_difference(run.risk.iter(), risk);
    println!("{}: error {error:.1e}, estimated {:.1e}, {:.3} s", run.method, run.risk_error.peak(), run.seconds);
    assert_eq!(run.status, Status::Ok, "{:?}", run.notes);
    assert!(error <= 1e-6 * run.scale && run.risk_error.peak() <= 1e-6 * run.scale);
}

#[test]
fn quadratic() {
    let t = [0.0, 0.05, 0.1, 0.2, 0.3, 0.5, 1.0, 2.0];
    let risk = [
        1.9,
        1.6910877012,
        1.3525052912,
        0.58659150751,
        0.25276959029,
        0.090514807338,
        0.022078316283,
        0.0053586570786,
    ];
    let problem = phase_retrieval(Dim::Finite(20), &t);
    assert_meets(problem, &risk);
}

#[test]
fn erf_single_index() {
    let t = [0.0, 0.5, 1.0, 2.0, 3.0, 5.0, 10.0, 20.0];
    let risk = [
        0.63526123426,
        0.48685065551,
        0.33216573343,
        0.10058913606,
        0.026486773242,
        0.00724660517,
        0.0028714522707,
        0.00071787618567,
    ];
    let problem = problem(gaussian(100, "tanh(2*z1)"), "erf", &t);
    assert_meets(problem, &risk);
}

#[test]
fn relu_abs() {
    let t = [0.0, 0.5, 1.0, 2.0, 4.0, 6.0, 10.0, 20.0];
    let risk = [
        1.0,
        0.67704056676,
        0.47534918153,
        0.27278681033,
        0.08269462821,
        0.025630542717,
        0.0044662552358,
        0.00065544518521,
    ];
    let problem = problem(gaussian(50, "abs(z1)"), "relu", &t).a(values(&[-1.0, 1.0])).w(WeightLaw::Sphere(1.0));
    assert_meets(problem, &risk);
}

#[test]
fn two_directions() {
    let t = [0.0, 0.5, 1.0, 2.0, 3.0, 4.0, 6.0, 8.0];
    let risk = [
        0.82711361184,
        0.47726767706,
        0.22336302594,
        0.033351527078,
        0.0092837053485,
        0.006958522038,
        0.006416549375,
        0.0059793959166,
    ];
    let problem = problem(gaussian(200, "tanh(z1) + 0.5*tanh(z1 + z2)"), "erf", &t).a(values(&[-0.5, 1.0]));
    assert_meets(problem, &risk);
}

#[test]
fn staircase() {
    let t = [0.0, 1.0, 2.0, 5.0, 10.0, 15.0, 20.0, 30.0];
    let risk =
        [2.0, 1.5328939842, 0.73442789544, 0.23703988225, 0.16320698772, 0.15089007006, 0.14689024507, 0.14023704375];
    let problem = problem(labelled(GAUSSIAN, INF, "z1 + z1*z2"), "softplus", &t);
    assert_meets(problem, &risk);
}

#[test]
fn staircase_hypercube() {
    let t = [0.0, 2.0, 5.0, 10.0, 15.0, 25.0, 35.0, 50.0];
    let risk = [4.0, 3.859435813, 3.3410725307, 2.5890713461, 2.0188453429, 1.7075967411, 1.6518852773, 1.5816793063];
    let problem = problem(labelled(HYPERCUBE, INF, "z1 + z1*z2 + z1*z2*z3 + z1*z2*z3*z4"), "sigmoid(u - 0.5)", &t);
    assert_meets(problem, &risk);
}

#[test]
fn isotropic() {
    let t = [0.0, 0.005, 0.01, 0.02, 0.05, 0.1, 0.3, 1.0];
    let risk =
        [1.7044817079, 1.6660819913, 1.6318815504, 1.5736118528, 1.4521282978, 1.3389795645, 1.1805811066, 1.070607064];
    let problem = problem(
        mixture(Dim::Finite(40), &[1.0], &[(1.0, 1.0, &[], &[1.8]), (-1.0, 1.0, &[], &[0.2])]),
        "clamp(10*u - 7.5, -2.5, 7.5)",
        &t,
    )
    .frozen_a(1.0)
    .w(WeightLaw::Normal(0.8));
    assert_meets(problem, &risk);
}

#[test]
fn xor_logistic() {
    let t = [0.0, 1.0, 2.0, 5.0, 10.0, 15.0, 20.0, 40.0];
    let risk = [
        std::f64::consts::LN_2,
        0.68467091234,
        0.67720739684,
        0.65426763295,
        0.61479059132,
        0.58219842462,
        0.54634327958,
        0.42687055545,
    ];
    let problem = problem(
        mixture(
            INF,
            &[1.0],
            &[
                (1.0, 1.0, &[1.5, 0.5], &[0.5]),
                (1.0, 1.0, &[-1.0, -0.5], &[0.5]),
                (-1.0, 1.0, &[-0.5, 1.0], &[0.5]),
                (-1.0, 2.0, &[0.5, -1.5], &[0.5]),
            ],
        ),
        "softplus",
        &t,
    )
    .bias(values(&[0.0]))
    .logistic();
    assert_meets(problem, &risk);
}
