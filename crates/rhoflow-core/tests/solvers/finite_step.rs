//! `solver.finite_step` against the overlap equations of another solver, closed forms, and SGD.

use crate::build::*;
use ndarray::{Array1, Array2, array};
use rhoflow_core::Unwatched;
use rhoflow_core::model::*;
use rhoflow_core::outcome::{Run, Status};
use rhoflow_core::study::{self, CompareOptions, Trainee};

const ERF: &str = "erf(u/sqrt(2))";

fn with_steps(solve: Solve, problem: &Problem) -> Run {
    let run = solve(&problem.clone().with(|problem| problem.solver.finite_step = true), &Unwatched).unwrap();
    assert_eq!(run.status, Status::Ok, "{} {:?}", run.method, run.notes);
    run
}

fn erf_teacher(a: Array1<f64>, w: Array2<f64>, dim: usize, noise: f64) -> Population {
    let target = Target::teacher(&Network::scalar(a, None, w), activation(ERF), None).unwrap();
    Population::new(Labelled::new(GAUSSIAN, target), Dim::Finite(dim), noise).unwrap()
}

/// 0.6·σ(2z₁) + 0.4·σ(z₂), with label noise.
fn two_teachers(dim: usize, times: &[f64]) -> Problem {
    problem(erf_teacher(array![1.2, 0.8], array![[2.0, 0.0], [0.0, 1.0]], dim, 0.5), ERF, times)
}

fn assert_is_within_its_error(run: &Run, right: &[f64], doubt: f64) {
    let holds = |(i, right): (usize, &f64)| (run.risk[i] - right).abs() <= run.risk_error[i] + doubt;
    assert!(right.iter().enumerate().all(holds), "{:?} ± {:?} for {right:?}: {}", run.risk, run.risk_error, run.method);
}

#[test]
fn the_limit_matches_the_overlap_equations_in_closed_form_and_by_sampling() {
    let closed =
        two_teachers(1000, &[0.0, 1.0, 2.0, 4.0, 8.0]).step(5e-4).with(|problem| problem.limit.dim = Some(INF));
    let spelt = |rest: &str| {
        let target = format!("0.6*erf(2*z1/sqrt(2)) + 0.4*erf(z2/sqrt(2)){rest}");
        closed
            .clone()
            .with(|problem| problem.data = Data::Population(Population { noise: 0.5, ..gaussian(1000, &target) }))
    };
    for (problem, noise) in
        [(spelt(""), "in closed form"), (spelt(" + 1e-12*z1"), "sampled inputs"), (closed.clone(), "in closed form")]
    {
        let run = with_steps(LIMIT, &problem);
        assert!(run.method.contains(noise) && run.notes[0].text.contains("saddle"), "{}", run.method);
        assert_is_within_its_error(&run, &[0.515854, 0.442192, 0.384128, 0.321706, 0.298091], 1e-6);
    }
}

#[test]
fn few_large_steps_are_taken_as_they_are() {
    let problem = two_teachers(1000, &[1.5, 3.0, 4.5, 6.0, 7.5]).step(1.5).with(|problem| {
        (problem.sgd.batch, problem.limit.dim) = (Batch::Size(2000), Some(INF));
    });
    assert_is_within_its_error(&with_steps(LIMIT, &problem), &[0.425128, 0.367484, 0.333711, 0.321835, 0.315389], 1e-6);
}

#[test]
fn a_linear_student_has_its_closed_form_in_any_dimension() {
    // With σ(u) = u and a = 1 frozen, the excess risk obeys E′ = −4E + 4γ(E + noise²), and the mean of w is all that counts.
    for dim in [2000, 1_000_000_000] {
        let noisy = Population { noise: 0.5, ..gaussian(dim, "z1") };
        let problem = problem(noisy, "u", &evenly(2.0, 4)).frozen_a(1.0).width(4).step(0.4 / dim as f64);
        for run in [LIMIT, FLOW].map(|solve| with_steps(solve, &problem)) {
            let (first, last) = (run.risk[0] - 0.25, 0.4 * 0.25 / 0.6);
            let right = Vec::from_iter(run.t.iter().map(|t| 0.25 + last + (first - last) * (-2.4 * t).exp()));
            assert_is_within_its_error(&run, &right, 0.0);
        }
    }
}

#[test]
fn the_closed_noise_of_a_network_is_the_sampled_one() {
    for seed in 0..3 {
        let (outer, w) = (random_matrix(1, 3, 1.0, seed), random_matrix(3, 3, 0.7, seed + 9));
        let teacher = erf_teacher(&outer.row(0) + 1.0, w, 500, 0.3);
        let closed = problem(teacher, "1.5*erf(0.8*u)", &evenly(3.0, 3))
            .width(5)
            .seed(seed)
            .step(6e-4)
            .with(|problem| problem.alpha = 0.7);
        let sampled = closed.clone().with(|problem| problem.activation = activation("1.5*erf(0.8*u) + 1e-12*sin(u)"));
        let [closed, sampled] = [closed, sampled].map(|problem| with_steps(FLOW, &problem));
        assert!(closed.method.contains("closed form") && !sampled.method.contains("closed form"));
        assert_is_within_its_error(&sampled, &closed.risk, closed.risk_error.peak());
    }
}

/// Problems that have each setting in turn, at h·d/batch near a half.
fn varied(dim: usize) -> Vec<Problem> {
    let (times, h) = (evenly(3.0, 3), 0.5 / dim as f64);
    let noisy = |target| Population { noise: 0.5, ..gaussian(dim, target) };
    let classes: [(f64, f64, &[f64], &[f64]); 2] = [(1.0, 1.0, &[1.0], &[1.4, 1.0]), (-1.0, 1.0, &[], &[0.6, 1.0])];
    vec![
        problem(noisy("relu(z1) + z1"), "relu", &times).step(h),
        problem(noisy("tanh(2*z1)"), "gelu", &times)
            .bias(ScalarLaw::Normal(0.5))
            .step(h)
            .with(|problem| problem.optimizer.weight_decay = 0.05),
        problem(gaussian(dim, "sign(z1)"), "tanh", &times).logistic().a(values(&[-2.0, 2.0])).step(4.0 * h),
        problem(mixture(Dim::Finite(dim), &[0.25, 0.75], &classes), "relu", &times).bias(values(&[0.0])).step(h),
        problem(Population { noise: 0.5, ..labelled(SPHERE, Dim::Finite(dim), "z1") }, "tanh", &times)
            .schedule("2/(1 + t)")
            .step(4.0 * h)
            .with(|problem| {
                (problem.optimizer.sphere, problem.optimizer.rates.a, problem.sgd.batch) = (true, 0.5, Batch::Size(4));
            }),
    ]
}

fn distance(x: &Run, y: &Run) -> f64 {
    x.risk.iter().zip(y.risk.iter()).map(|(x, y)| (x - y).abs()).sum()
}

#[test]
fn the_limit_removes_most_of_the_gap_to_wide_sgd() {
    for problem in varied(600) {
        let problem = problem.width(1500).laws(|laws| laws.paired = true).tolerance(3e-3);
        let of_seed = |seed| {
            SGD(&problem.clone().seed(seed).with(|problem| problem.sgd.precision = Precision::F32), &Unwatched).unwrap()
        };
        let runs = [0, 1].map(of_seed);
        let sgd = Run { risk: (0..4).map(|i| runs[0].risk[i].midpoint(runs[1].risk[i])).collect(), ..Run::default() };
        let [plain, stepped] = [LIMIT(&problem, &Unwatched).unwrap(), with_steps(LIMIT, &problem)];
        assert!(
            distance(&stepped, &sgd) < 0.2 * distance(&plain, &sgd),
            "{:?} {:?} {:?}",
            sgd.risk,
            stepped.risk,
            plain.risk
        );
    }
}

#[test]
fn the_flow_follows_sgd_from_the_same_start() {
    for problem in varied(3000) {
        let problem = problem.width(6).tolerance(5e-3);
        let (sgd, flow) = (SGD(&problem, &Unwatched).unwrap(), with_steps(FLOW, &problem));
        assert_is_within_its_error(&flow, &sgd.risk, sgd.risk_error.peak() + 0.02 * sgd.scale);
        assert!(flow.arrays.weights.is_none() && flow.step == sgd.step);
    }
}

#[test]
fn full_batches_are_gradient_descent_at_any_step() {
    let on_set =
        problem(gaussian(5, "z1*z2"), "tanh", &evenly(60.0, 4)).samples(20, Order::Random).bias(ScalarLaw::Normal(1.0));
    let on_population = problem(gaussian(30, "abs(z1)"), "relu", &evenly(6.0, 4));
    // The last is a differential equation, which must keep the first order in h.
    for (problem, h, doubt) in [(on_set, 0.5, 1e-9), (on_population.clone(), 0.75, 1e-6), (on_population, 0.004, 1e-6)]
    {
        let problem = problem.width(10).step(h).tolerance(1e-6).with(|problem| problem.sgd.batch = Batch::Full);
        let (descent, flow) = (SGD(&problem, &Unwatched).unwrap(), with_steps(FLOW, &problem));
        assert_eq!(flow.method.contains("one by one"), h > 0.1, "{}", flow.method);
        assert_is_within_its_error(&flow, &descent.risk, doubt);
        assert!(largest_difference(descent.risk.iter(), FLOW(&problem, &Unwatched).unwrap().risk.iter()) > 2e-5);
    }
}

#[test]
fn noise_adds_to_the_movement_as_it_does_under_sgd() {
    let problem = varied(800).swap_remove(1).width(1000).tolerance(3e-3);
    let [limit, sgd] = [with_steps(LIMIT, &problem), SGD(&problem, &Unwatched).unwrap()]
        .map(|run| run.measures.curve(&["movement"]).unwrap()[3]);
    assert!((limit / sgd - 1.0).abs() < 0.05, "{limit} {sgd}");
}

#[test]
fn a_comparison_takes_that_limit_or_names_the_key() {
    let problem = two_teachers(300, &evenly(6.0, 6)).width(400).step(0.5 / 300.0);
    let compare = |finite_step, with| {
        let problem = problem.clone().with(|problem| problem.solver.finite_step = finite_step);
        let width = if with == Trainee::Flow { 12 } else { 400 };
        study::compare(&problem.width(width), CompareOptions { with, terms: false, forecast: false }, None, &Unwatched)
            .unwrap()
    };
    let [plain, stepped] = [false, true].map(|finite_step| compare(finite_step, Trainee::Sgd));
    assert!(plain.notes.iter().any(|note| note.text.contains("`solver.finite_step`")), "{:?}", plain.notes);
    assert!(stepped.gap.risk.peak() < 0.4 * plain.gap.risk.peak(), "{:?} {:?}", stepped.gap.risk, plain.gap.risk);
    assert!(largest_difference(stepped.plain_limit.unwrap().risk.iter(), plain.limit.risk.iter()) < 1e-4);
    let flow = compare(true, Trainee::Flow);
    assert!(flow.status == Status::Ok && flow.gap.risk.len() == 7 && flow.gap.rms.is_empty());
}

#[test]
fn what_has_no_such_equations_is_refused() {
    let plain =
        problem(gaussian(50, "z1"), "relu", &[0.0, 1.0]).step(0.01).with(|problem| problem.solver.finite_step = true);
    let infinite = plain.clone().with(|problem| problem.data = Data::Population(labelled(GAUSSIAN, INF, "z1")));
    for (problem, reason) in [
        (plain.clone().samples(30, Order::Random), "finite set"),
        (plain.temperature("0.1"), "temperature"),
        (infinite, "infinite"),
    ] {
        let refusal = LIMIT(&problem, &Unwatched).unwrap_err();
        assert!(refusal.key == "solver.finite_step" && refusal.message.contains(reason), "{refusal}");
    }
}
