//! SGD against a plain loop, and its promises about bits.

use crate::build::*;
use ndarray::{Array1, Array2, s};
use rhoflow_core::model::*;
use rhoflow_core::numerics::expr::Expr;
use rhoflow_core::numerics::random::Purpose;
use rhoflow_core::outcome::{Run, Status};
use rhoflow_core::{Unwatched, study};

/// The mean of F over the samples, for each neuron.
pub fn plain_force(
    problem: &Problem,
    sigma: &str,
    theta: &Array2<f64>,
    x: ndarray::ArrayView2<f64>,
    y: &[f64],
) -> Array2<f64> {
    let sigma = Expr::parse_function(sigma, "u").unwrap();
    let (slope, mut force) = (sigma.derivative(0), Array2::zeros(theta.raw_dim()));
    for (x, &y) in x.rows().into_iter().zip(y) {
        let u: Array1<f64> = x.dot(&theta.slice(s![W.., ..])) + theta.row(B);
        let f = problem.alpha * (u.mapv(|u| sigma.at(&[u])) * theta.row(A)).mean().unwrap();
        let pull = problem.alpha * if problem.loss == Loss::Squared { y - f } else { 0.5 * y / (1.0 + (y * f).exp()) };
        for (i, mut force) in force.columns_mut().into_iter().enumerate() {
            force[A] += pull * sigma.at(&[u[i]]);
            force[B] += pull * theta[[A, i]] * slope.at(&[u[i]]);
            force.slice_mut(s![W..]).scaled_add(pull * theta[[A, i]] * slope.at(&[u[i]]), &x);
        }
    }
    force / y.len() as f64
}

/// 2η·(force − λθ), projected on a sphere.
pub fn plain_velocity(problem: &Problem, theta: &Array2<f64>, force: Array2<f64>) -> Array2<f64> {
    let rates = Array2::from_shape_fn((theta.nrows(), 1), |(row, _)| problem.optimizer.rate(row));
    let mut velocity = (force - theta * problem.optimizer.weight_decay) * rates * 2.0;
    for (mut v, w) in velocity.slice_mut(s![W.., ..]).columns_mut().into_iter().zip(theta.slice(s![W.., ..]).columns())
    {
        let along = if problem.optimizer.sphere { v.dot(&w) / w.dot(&w) } else { 0.0 };
        v.scaled_add(-along, &w);
    }
    velocity
}

/// The step of SGD with this number, before w is rescaled.
pub fn plain_step(problem: &Problem, sigma: &str, theta: &Array2<f64>, samples: &Samples, step: usize) -> Array2<f64> {
    let (h, clock) = (problem.sgd.step.unwrap(), &problem.optimizer.clock);
    let batch = if let Batch::Size(size) = problem.sgd.batch { size } else { samples.y.len() };
    let rows: Vec<usize> = (step * batch..(step + 1) * batch).map(|row| row % samples.y.len()).collect();
    let (x, y) =
        (samples.x.select(ndarray::Axis(0), &rows), rows.iter().map(|&row| samples.y[row]).collect::<Vec<_>>());
    let length = clock.elapsed((step + 1) as f64 * h) - clock.elapsed(step as f64 * h);
    plain_velocity(problem, theta, plain_force(problem, sigma, theta, x.view(), &y)) * length
}

pub fn plain_move(problem: &Problem, theta: &Array2<f64>, step: &Array2<f64>) -> Array2<f64> {
    let mut moved = theta + step;
    for (mut w, before) in
        moved.slice_mut(s![W.., ..]).columns_mut().into_iter().zip(theta.slice(s![W.., ..]).columns())
    {
        w *= if problem.optimizer.sphere { (before.dot(&before) / w.dot(&w)).sqrt() } else { 1.0 };
    }
    moved
}

pub fn weights(run: &Run) -> Array2<f64> {
    run.arrays.weights.as_ref().unwrap().cloud().theta
}

pub fn assert_matches_plain_loop(problem: Problem, sigma: &str, steps: usize) {
    let dim = problem.data.dim().value() as usize;
    let samples = match (&problem.data, problem.sgd.batch) {
        (Data::Population(population), Batch::Size(batch)) => {
            population.samples(steps * batch, problem.sgd.seed, Purpose::Sample)
        }
        (Data::Finite(set), _) => (*set.training).clone(),
        _ => panic!("no samples"),
    };
    let mut theta = problem.init.neurons(dim, problem.sgd.seed).theta;
    for step in 0..steps {
        theta = plain_move(&problem, &theta, &plain_step(&problem, sigma, &theta, &samples, step));
    }
    for (precision, allowed) in [(Precision::F64, 1e-12), (Precision::F32, 2e-5)] {
        let run = study::sgd(&problem.clone().with(|problem| problem.sgd.precision = precision), &Unwatched).unwrap();
        let difference = largest_difference(&weights(&run), &theta);
        assert!(difference < allowed, "{:?} {:?} {precision:?}: {difference}", problem.sgd.batch, problem.optimizer);
    }
}

#[test]
fn the_iterates_are_those_of_a_plain_loop() {
    for (width, dim, batch) in
        [(5, 3, 1), (70, 33, 1), (40, 9, 2), (50, 40, 5), (37, 6, 100), (401, 60, 1), (290, 21, 31)]
    {
        let plain = problem(gaussian(dim, "z1 + z1*z2"), "tanh", &[0.0, 0.013, 0.505]).width(width).step(0.005).seed(3);
        let plain = plain.with(|problem| problem.sgd.batch = Batch::Size(batch));
        let dressed = plain.clone().bias(ScalarLaw::Normal(0.5)).schedule("t^(-1/4)").with(|problem| {
            (problem.alpha, problem.optimizer.weight_decay) = (0.8, 0.3);
            problem.optimizer.rates = Rates { a: 0.5, b: 2.0, w: 1.5 };
        });
        let on_sphere = dressed.clone().with(|problem| problem.optimizer.sphere = true);
        let forgetful = plain.clone().with(|problem| problem.optimizer.weight_decay = 100.0);
        [plain, dressed, on_sphere, forgetful]
            .into_iter()
            .for_each(|problem| assert_matches_plain_loop(problem, "tanh", 101));
    }
}

#[test]
fn so_are_those_of_a_network_whose_neurons_are_shared_out() {
    let large = problem(gaussian(150, "z1 + z1*z2"), "tanh", &[0.0, 0.15]).width(1901).step(0.05);
    assert_matches_plain_loop(large.with(|problem| problem.sgd.batch = Batch::Size(205)), "tanh", 3);
}

#[test]
fn so_are_those_on_a_finite_set() {
    let finite = problem(gaussian(5, "sign(z1*z2)"), "gelu", &[0.0, 3.0])
        .logistic()
        .width(20)
        .step(0.05)
        .samples(23, Order::File);
    for batch in [Batch::Size(1), Batch::Size(30), Batch::Full] {
        assert_matches_plain_loop(finite.clone().with(|problem| problem.sgd.batch = batch), "gelu", 60);
    }
}

#[test]
fn neither_threads_nor_looking_changes_a_bit() {
    for (width, batch, h) in [(400, 1, 0.001), (400, 200, 0.05), (900, 200, 0.05)] {
        let problem = problem(gaussian(200, "z1 + abs(z2)"), "gelu", &[0.0, 0.5])
            .width(width)
            .step(h)
            .with(|p| p.sgd.batch = Batch::Size(batch));
        let run = |threads, problem: &Problem| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            Run { seconds: 0.0, ..pool.install(|| study::sgd(problem, &Unwatched).unwrap()) }
        };
        let single = run(1, &problem);
        assert_eq!(single, run(3, &problem));
        assert_eq!(weights(&single), weights(&run(2, &problem.with(|problem| problem.times = evenly(0.5, 7)))));
    }
}

#[test]
fn a_sampled_risk_is_within_its_error_of_the_exact_one() {
    let wide = problem(gaussian(30, "z1 + z1*z2"), "relu", &[0.0, 1.0]).width(3000).step(0.01);
    let exact = study::sgd(&wide, &Unwatched).unwrap();
    let sampled = study::sgd(&wide.with(|problem| problem.times = evenly(1.0, 100)), &Unwatched).unwrap();
    assert!(
        exact.method.ends_with("exact") && sampled.method.contains("sampled"),
        "{}; {}",
        exact.method,
        sampled.method
    );
    assert!((sampled.risk[0] - exact.risk[0]).abs() < 2.0 * sampled.risk_error[0]);
    assert!(
        (sampled.risk[100] - exact.risk[1]).abs() < 2.0 * sampled.risk_error[100] && sampled.risk_error[100] < 0.02
    );
}

#[test]
fn a_diverged_run_keeps_its_curve_and_suggests_a_step() {
    let run =
        study::sgd(&phase_retrieval(Dim::Finite(20), &evenly(10.0, 20)).width(50).step(0.05), &Unwatched).unwrap();
    assert_eq!(run.status, Status::Diverged);
    assert!(!run.t.is_empty() && run.t.len() == run.risk.len() && run.risk.iter().all(|risk| risk.is_finite()));
    assert!(run.notes[0].to_string().contains("train.step = "));
}

#[test]
fn the_default_step_keeps_the_noise_small() {
    for problem in [
        phase_retrieval(Dim::Finite(20), &evenly(1.0, 20)),
        problem(gaussian(50, "tanh(2*z1)"), "relu", &evenly(5.0, 20)),
    ] {
        let problem = problem.width(200);
        let (run, flow) = (
            study::sgd(&problem.clone().seed(1), &Unwatched).unwrap(),
            study::flow(&problem.clone().seed(1), &Unwatched).unwrap(),
        );
        assert!(largest_difference(run.risk.iter(), flow.risk.iter()) < 0.02 * run.scale);
        assert_eq!(run.step, Some(study::default_step(&problem.width(30), None, &Unwatched).unwrap()));
    }
}

#[test]
fn a_huge_batch_is_given_up_when_cancelled() {
    struct Impatient(std::sync::atomic::AtomicU32);
    impl study::Checkpointer for Impatient {}
    impl rhoflow_core::Monitor for Impatient {
        fn cancelled(&self) -> bool {
            self.0.fetch_add(1, std::sync::atomic::Ordering::Relaxed) > 50
        }
    }
    let problem = problem(gaussian(4, "z1"), "tanh", &[0.0, 1.0])
        .width(8)
        .step(0.5)
        .with(|problem| problem.sgd.batch = Batch::Size(1 << 40));
    let run = study::sgd(&problem, &Impatient(0.into())).unwrap();
    assert_eq!((run.status, run.steps), (Status::Interrupted, Some(0)));
    assert_eq!(weights(&run), problem.init.neurons(4, 0).theta);
}
