//! The error estimates against much finer runs, on seeded random problems and on deceptive ones.

use crate::build::*;
use rand::RngExt;
use rhoflow_core::model::*;
use rhoflow_core::numerics::random::{Purpose, Stream, stream};
use rhoflow_core::outcome::{Curve, Run, Status};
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
fn every_point_is_within_its_estimate_of_a_finer_run() {
    let mut compared = 0;
    for seed in 0..16 {
        let problem = random_problem(seed).effort(0.01).observe("a^2");
        let run = study::limit(&problem, &Unwatched).unwrap();
        let tighter = run.risk_error.peak() / run.scale / 30.0;
        let fine = study::limit(&problem.tolerance(tighter).effort(0.02), &Unwatched).unwrap();
        if run.status != Status::Ok || fine.risk_error.peak() > 0.25 * run.risk_error.peak() {
            continue;
        }
        compared += 1;
        for ((name, values, errors), (_, truths, doubts)) in estimated(&run).into_iter().zip(estimated(&fine)) {
            let holds = |time: usize| (values[time] - truths[time]).abs() <= errors[time] + doubts[time];
            assert!((0..run.t.len()).all(holds), "seed {seed}, {name}: {values:?} ± {errors:?} for {truths:?}");
        }
    }
    assert!(compared >= 10, "only {compared} references are the finer");
}

fn estimated(run: &Run) -> Vec<(&str, &Curve, &Curve)> {
    let curve = |path: &[&str]| run.measures.curve(path).unwrap();
    let coefficient = |name| (name, curve(&["coefficients", name]), curve(&["coefficients_error", name]));
    let mut all = vec![
        ("risk", &run.risk, &run.risk_error),
        ("movement", curve(&["movement"]), curve(&["movement_error"])),
        ("mean", curve(&["observables", "a^2", "mean"]), curve(&["observables", "a^2", "mean_error"])),
    ];
    all.extend(run.measures.names(&["coefficients"]).into_iter().map(coefficient));
    all
}

fn assert_covers(run: &Run, time: usize, right: f64, doubt: f64) {
    assert!((run.risk[time] - right).abs() <= run.risk_error[time] + doubt, "{:?} ± {:?}", run.risk, run.risk_error);
}

#[test]
fn two_levels_that_agree_by_chance_are_not_believed() {
    let run = study::limit(
        &problem(gaussian(2, "relu(z1)"), "relu", &evenly(0.4, 5)).a(ScalarLaw::Uniform(-1.0, 1.0)),
        &Unwatched,
    )
    .unwrap();
    assert_covers(&run, 1, 0.466104, 2e-6);
    // The right value is from a solver in polar coordinates.
    let on_sphere =
        problem(gaussian(2, "z1"), "clamp(u, -1, 1)", &evenly(0.2, 2)).with(|problem| problem.optimizer.sphere = true);
    assert_covers(&study::limit(&on_sphere, &Unwatched).unwrap(), 2, 0.798254, 2e-6);
}

#[test]
fn a_large_scale_follows_the_lazy_limit() {
    let [moderate, large] = [1e3, 1e7].map(|alpha: f64| {
        let problem = problem(gaussian(20, "abs(z1)"), "gelu", &evenly(10.0, 4)).a(values(&[-1.0, 1.0]));
        let lazy = problem.schedule(&alpha.powi(-2).to_string()).with(|problem| problem.alpha = alpha);
        study::limit(&lazy.laws(|laws| laws.paired = true), &Unwatched).unwrap()
    });
    (0..5).for_each(|time| assert_covers(&large, time, moderate.risk[time], moderate.risk_error[time]));
}

#[test]
fn rare_neurons_lead_the_escape_and_a_note_says_so() {
    let run = late_escape(0.15);
    assert!(run.notes[0].text.contains("rarer than one in a million"), "{:?}", run.notes);
}

#[test]
#[ignore = "it takes over a minute: `scripts/test rust -- --ignored`"]
fn at_the_default_effort_that_escape_has_a_small_error() {
    assert!(late_escape(1.0).risk_error[1] < 0.05);
}

fn late_escape(effort: f64) -> Run {
    let problem = problem(gaussian(10_000, "he4(z1)/sqrt(24)"), "relu", &[0.0, 330.0]).a(values(&[-1.0, 1.0]));
    let run = study::limit(&problem.tolerance(1e-2).effort(effort), &Unwatched).unwrap();
    assert_covers(&run, 1, 0.702, 0.005);
    run
}

#[test]
fn a_flow_that_learns_its_sample_by_heart_is_not_ok() {
    let parity = problem(labelled(HYPERCUBE, Dim::Finite(20), "z1*z2*z3"), "gelu", &[0.0, 100.0]).width(16);
    let run = study::flow(&parity.effort(0.02), &Unwatched).unwrap();
    assert_eq!(run.status, Status::Unconverged, "{:?} ± {:?}", run.risk, run.risk_error);
}

#[test]
fn an_effort_that_pays_for_no_first_round_is_refused() {
    let problem =
        problem(gaussian(300, "z1"), "tanh", &[0.0, 4.0]).samples(2000, Order::Random).width(2000).effort(0.001);
    let refusal = study::flow(&problem, &Unwatched).unwrap_err();
    assert!(refusal.key == "solver.effort" && refusal.remedy.contains("raise it to"), "{refusal}");
}

#[test]
fn a_small_effort_gives_a_rough_whole_curve() {
    let problem = problem(gaussian(9, "sign(z1 + z2 + z3)"), "tanh(4*u)", &evenly(4.0, 5)).logistic();
    let [rough, finer] = [0.001, 0.05].map(|effort| study::limit(&problem.clone().effort(effort), &Unwatched).unwrap());
    assert!(rough.status == Status::Unconverged && rough.risk_error.peak() < 0.3, "{:?}", rough.risk_error);
    (0..6).for_each(|time| assert_covers(&rough, time, finer.risk[time], finer.risk_error[time]));
}

#[test]
fn coarse_grids_that_agree_by_chance_are_not_believed() {
    let problem = problem(gaussian(100, "z1"), "u", &evenly(1.0, 5)).frozen_a(1.0).temperature("0.1");
    let run = study::limit(&problem.with(|problem| problem.optimizer.weight_decay = 0.2), &Unwatched).unwrap();
    assert!(run.method.contains("grid"), "{}", run.method);
    for (time, t) in run.t.iter().enumerate() {
        assert_covers(&run, time, (1.0 - (1.0 - (-2.4 * t).exp()) / 1.2).powi(2), 0.0);
    }
}

#[test]
fn noise_moves_neurons_as_it_does_an_ornstein_uhlenbeck_process() {
    // With σ(u) = u and y = 0 the mean of w stays 0, so there is no force. Each coordinate has the variance 1/d at first.
    let (dim, decay, temperature) = (6.0, 0.5, 0.2);
    let movement = |t: f64| {
        let kept = (-2.0 * decay * t).exp();
        ((1.0 - kept).powi(2) + dim * temperature / (2.0 * decay) * (1.0 - kept * kept)).sqrt()
    };
    for method in [MethodChoice::Grid, MethodChoice::Particles] {
        let problem = problem(gaussian(dim as usize, "0*z1"), "u", &evenly(2.0, 4)).frozen_a(1.0).temperature("0.2");
        let problem = problem.with(|problem| (problem.optimizer.weight_decay, problem.solver.method) = (decay, method));
        let run = study::limit(&problem, &Unwatched).unwrap();
        let [values, errors] = ["movement", "movement_error"].map(|name| run.measures.curve(&[name]).unwrap());
        let holds = |time: usize| (values[time] - movement(run.t[time])).abs() <= errors[time];
        assert!((0..5).all(holds) && errors.peak() < 0.4, "{method:?}: {values:?} ± {errors:?}");
    }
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
