//! The twins and the terms of the gap, against a plain loop over every step and against known values.

use crate::build::*;
use crate::sgd::{plain_move, plain_step, plain_velocity};
use ndarray::{Array2, Axis, s};
use rhoflow_core::Unwatched;
use rhoflow_core::model::*;
use rhoflow_core::numerics::random::Purpose;
use rhoflow_core::outcome::Status;
use rhoflow_core::study::Comparison;
use rhoflow_core::study::{self, CompareOptions, Trainee};

fn split(problem: &Problem, with: Trainee) -> Comparison {
    let comparison =
        study::compare(problem, CompareOptions { with, terms: true, forecast: false }, None, &Unwatched).unwrap();
    assert_eq!(comparison.status, Status::Ok, "{:?}", comparison.notes);
    comparison
}

/// The velocity in phase retrieval, where a field is M = E wwᵀ: G = −2·(2·(M − e₁e₁ᵀ) + (tr M − 1))·w.
fn velocity(problem: &Problem, theta: &Array2<f64>, moments: &Array2<f64>) -> Array2<f64> {
    let mut field = moments * 2.0 + Array2::<f64>::eye(moments.nrows()) * (moments.diag().sum() - 1.0);
    field[[0, 0]] -= 2.0;
    let mut force = Array2::zeros(theta.raw_dim());
    force.slice_mut(s![W.., ..]).assign(&(field.dot(&theta.slice(s![W.., ..])) * -2.0));
    plain_velocity(problem, theta, force)
}

fn moments(theta: &Array2<f64>) -> Array2<f64> {
    let w = theta.slice(s![W.., ..]);
    w.dot(&w.t()) / w.ncols() as f64
}

fn norms(vectors: &Array2<f64>) -> ndarray::Array1<f64> {
    vectors.map_axis(Axis(0), |column| column.dot(&column).sqrt())
}

/// The six terms, the gap and Grönwall's bound at the end, each from its definition at every step.
///
/// The limit is carried by particles beside the twins: the first `law.count()` columns of `both`.
fn plain_terms(problem: &Problem, law: Cloud, steps: usize) -> ([f64; 7], f64) {
    let (dim, h, count) = (law.theta.nrows() - W, problem.sgd.step.unwrap(), law.count());
    let samples = problem.data.population().unwrap().samples(steps, problem.sgd.seed, Purpose::Sample);
    let mut theta = problem.init.neurons(dim, problem.sgd.seed).theta;
    let mut both = ndarray::concatenate![Axis(1), law.theta, theta];
    let limit_field = |both: &Array2<f64>| {
        let squares = both.slice(s![W.., ..count]).mapv(|w| w * w).dot(&ndarray::aview1(&law.mass));
        Array2::from_diag(&ndarray::Array1::from_shape_fn(dim, |i| {
            if i == 0 { squares[0] } else { squares[1] / (dim - 1) as f64 }
        }))
    };
    let slope = |both: &Array2<f64>| velocity(problem, both, &limit_field(both));
    let (mut terms, mut amplified, mut bound) = ([(); 6].map(|()| Array2::<f64>::zeros(theta.raw_dim())), 0.0, 0.0);
    for step in 0..steps {
        let length =
            problem.optimizer.clock.elapsed((step + 1) as f64 * h) - problem.optimizer.clock.elapsed(step as f64 * h);
        let (twins, rho) = (both.slice(s![.., count..]).to_owned(), limit_field(&both));
        let [v1, v2, v3, v4] =
            [(&twins, rho.clone()), (&theta, rho), (&theta, moments(&twins)), (&theta, moments(&theta))]
                .map(|(at, field)| velocity(problem, at, &field) * length);
        let k1 = slope(&both);
        let k2 = slope(&(&both + &k1 * (0.5 * length)));
        let k3 = slope(&(&both + &k2 * (0.5 * length)));
        let k4 = slope(&(&both + &k3 * length));
        both = both + (k1 + k2 * 2.0 + k3 * 2.0 + k4) * (length / 6.0);
        let taken = plain_step(problem, "u^2", &theta, &samples, step);
        let moved = plain_move(problem, &theta, &taken);
        let largest = |vectors: &Array2<f64>| norms(vectors).fold(0.0, |most: f64, &norm| most.max(norm));
        amplified +=
            if step == 0 { 0.0 } else { largest(&(&v1 - &v2 + &v3 - &v4)) / largest(&(&twins - &theta)) * bound };
        let increments = [
            &both.slice(s![.., count..]) - &twins - &v1,
            &v1 - &v2,
            &v2 - &v3,
            &v3 - &v4,
            &v4 - &taken,
            &theta + &taken - &moved,
        ];
        terms.iter_mut().zip(increments).for_each(|(term, increment)| *term += &increment);
        (bound, theta) = (largest(&(&terms[0] + &terms[2] + &terms[4] + &terms[5])) + amplified, moved);
    }
    let gap = &both.slice(s![.., count..]) - &theta;
    (std::array::from_fn(|i| norms(terms.get(i).unwrap_or(&gap)).pow2().mean().unwrap().sqrt()), bound)
}

/// Particles (s₁, r, 0, …) for a start on the unit sphere.
fn law_on_sphere(dim: usize) -> Cloud {
    let rule = rhoflow_core::numerics::law::Law::cosine(dim as f64).gauss(24);
    let coordinate = |(row, i): (usize, usize)| {
        [1.0, 0.0, rule.nodes[i], (1.0 - rule.nodes[i].powi(2)).sqrt()].get(row).copied().unwrap_or(0.0)
    };
    Cloud { theta: Array2::from_shape_fn((W + dim, 24), coordinate), mass: rule.weights.clone() }
}

#[test]
fn each_term_is_that_of_a_plain_loop() {
    for (steps, allowed) in [(60, 2e-3), (9000, 0.05)] {
        let base = phase_retrieval(Dim::Finite(5), &evenly(0.12, 3))
            .w(WeightLaw::Sphere(1.0))
            .width(12)
            .step(0.12 / steps as f64)
            .tolerance(1e-6);
        let dressed = base
            .clone()
            .schedule("1 - 4*t")
            .with(|problem| (problem.optimizer.weight_decay, problem.optimizer.rates.w) = (0.5, 0.7));
        for problem in [base.clone(), dressed, base.with(|problem| problem.optimizer.sphere = true)] {
            let (comparison, (plain, bound)) =
                (split(&problem, Trainee::Sgd), plain_terms(&problem, law_on_sphere(5), steps));
            assert_eq!(comparison.stride == Some(1), steps == 60);
            let terms = comparison.terms.as_ref().unwrap();
            let ours = terms.curves().filter(|(name, _)| *name != "stochastic").zip(plain).chain([
                (("gap", &comparison.gap.rms), plain[6]),
                (("bound", comparison.bound.as_ref().unwrap()), bound),
            ]);
            for ((name, curve), plain) in ours {
                assert!(
                    (curve[3] / plain - 1.0).abs() < allowed,
                    "{name}, {steps} steps, {:?}: {} for {plain}",
                    problem.optimizer.sphere,
                    curve[3]
                );
            }
            assert_eq!(terms.rescale.is_some(), problem.optimizer.sphere);
        }
    }
}

#[test]
fn the_terms_have_their_known_sizes() {
    let problem = phase_retrieval(Dim::Finite(20), &[0.0, 0.2])
        .width(200)
        .step(1e-4)
        .with(|problem| problem.solver.effort = 0.02);
    let runs: Vec<Comparison> = (0..32).map(|seed| split(&problem.clone().seed(seed), Trainee::Sgd)).collect();
    let size = |index: usize| {
        let curve = |run: &Comparison| {
            run.terms
                .as_ref()
                .unwrap()
                .curves()
                .take(5)
                .map(|(_, curve)| curve)
                .chain([&run.gap.rms])
                .nth(index)
                .unwrap()[1]
        };
        (runs.iter().map(|run| curve(run).powi(2)).sum::<f64>() / 32.0).sqrt()
    };
    for (index, (known, allowed)) in
        [(3.92e-5, 0.1), (0.055, 0.4), (0.052, 0.4), (0.060, 0.4), (0.139, 0.1), (0.130, 0.1)].into_iter().enumerate()
    {
        assert!((size(index) / known - 1.0).abs() < allowed, "{index}: {} for {known}", size(index));
    }
}

#[test]
fn the_flow_has_no_terms_from_the_step() {
    let comparison = split(&problem(gaussian(10, "tanh(2*z1)"), "gelu", &evenly(2.0, 4)).width(50), Trainee::Flow);
    let (terms, gap) = (comparison.terms.unwrap(), comparison.gap);
    assert_eq!((terms.time_step.peak(), terms.martingale.peak()), (0.0, 0.0));
    assert!(
        gap.rms[4] <= terms.feedback[4] + terms.stochastic[4] && terms.stochastic[4] <= gap.rms[4] + terms.feedback[4]
    );
    assert!(comparison.gap_error.rms.peak() < 0.1 * gap.rms.peak());
}

#[test]
fn the_distance_between_predictors_matches_its_closed_form() {
    let (problem, dim) = (phase_retrieval(Dim::Finite(6), &[0.0, 0.3]).width(30).step(1e-3), 6);
    let comparison = study::compare(&problem, CompareOptions::default(), None, &Unwatched).unwrap();
    let p = crate::limit::closed_form(dim as f64, 0.0, 0.0, &[0.3])[0].1;
    let q = comparison.limit.measures.curve(&["coefficients", "1"]).unwrap()[1] - p;
    let limit = Array2::from_diag(&ndarray::Array1::from_shape_fn(dim, |i| if i == 0 { p } else { q / 5.0 }));
    let difference = moments(&crate::sgd::weights(comparison.network().unwrap())) - limit;
    let exact = (2.0 * difference.pow2().sum() + difference.diag().sum().powi(2)).sqrt();
    assert!((comparison.gap.function[1] / exact - 1.0).abs() < 0.06, "{} for {exact}", comparison.gap.function[1]);
}

#[test]
fn sampled_fields_give_the_terms_of_exact_ones() {
    // One class with no mean is Gaussian data, but its fields are sampled.
    let populations = [gaussian(6, "1"), mixture(Dim::Finite(6), &[1.0], &[(1.0, 1.0, &[], &[1.0])])];
    let [exact, sampled] = populations.map(|population| {
        split(&problem(population, "softplus", &[0.0, 1.0]).width(20).step(1e-3).effort(0.02), Trainee::Sgd)
    });
    assert!(sampled.notes[0].to_string().contains("fresh samples") && exact.notes.is_empty());
    let [exact, sampled] = [exact, sampled].map(|comparison| comparison.terms.unwrap());
    assert!((sampled.sampling[1] / exact.sampling[1] - 1.0).abs() < 0.03);
}
