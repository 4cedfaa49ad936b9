//! Problems that invite a wrong number: look-alikes of closed forms, rare and narrow things, tiny things, and blow-ups.

use crate::build::*;
use crate::random::monte_carlo_risk;
use ndarray::Array2;
use rhoflow_core::model::*;
use rhoflow_core::outcome::{Run, Status};
use rhoflow_core::{Unwatched, study};

fn solved(solver: Solve, problem: &Problem) -> Run {
    let run = solver(problem, &Unwatched).unwrap();
    assert_eq!(run.status, Status::Ok, "{:?}", run.notes);
    run
}

fn assert_near(found: f64, right: f64, allowed: f64) {
    assert!((found - right).abs() <= allowed, "{found} for {right}");
}

#[test]
fn look_alikes_get_no_closed_form() {
    let cubic = solved(FLOW, &problem(gaussian(4, "z1"), "u + u^3", &[0.0, 0.025, 0.05]).width(8));
    assert!(largest_difference(cubic.risk.iter(), &[10.5911, 0.9332, 0.6099]) < 2e-4, "{:?}", cubic.risk);
    let squared = |sigma| problem(gaussian(10, "z1^2"), sigma, &[0.0, 0.5]);
    let [touching, plain] = ["abs(u^2)", "u^2"]
        .map(|sigma| solved(LIMIT, &squared(sigma).a(values(&[1.0])).with(|problem| problem.optimizer.rates.a = 0.0)));
    assert_near(touching.risk[1], plain.risk[1], 1e-4);
    assert!(plain.risk[1] < 0.1 * plain.risk[0], "{:?}", plain.risk);
    // If a trains too, far neurons blow up, and the risk falls from 0.0029 to 0.0024 as the rules reach further.
    let both = study::limit(&squared("abs(u^2)").effort(0.05), &Unwatched).unwrap();
    [0.0029, 0.0024].into_iter().for_each(|risk| assert_near(both.risk[1], risk, both.risk_error[1]));
    for (sigma, length) in [("min(relu(u), 1e6)", 1e6), ("max(u, -1e20)", 1.0), ("tanh(1000*u)", 1.0), ("tanh", 1000.0)]
    {
        let problem = problem(gaussian(4, "z1"), sigma, &[0.0, 1e-20]).width(8).a(ScalarLaw::Uniform(0.0, 1.0));
        let problem = problem.w(WeightLaw::Normal(length)).step(1e-20);
        let run = solved(SGD, &problem);
        let (right, error) = monte_carlo_risk(&problem, &run, 200_000);
        assert_near(run.risk[1], right, 5.0 * error + 2.0 * run.risk_error[1]);
    }
}

#[test]
fn narrow_and_far_parts_of_a_target_count() {
    for (target, energy) in [
        ("z1 + 5*relu(1 - ((z1 - 0.33)*200)^2)", 1.058685),
        ("z1 + 9*exp(-((z1 - 0.77)*900)^2)", 1.041551),
        ("z1 + 30/(1 + ((z1 + 1.2)*3000)^2)", 1.076873),
        ("z1 + 1e6*relu(z1 - 7)", 1.047587),
        ("z1 + 100*relu(1 - ((z1 - 0.3)*200)^2 - ((z2 + 0.5)*200)^2)", 1.035469),
    ] {
        // A sphere of this dimension is Gaussian to five digits, and takes the rules and the samples of the general path.
        for (inputs, dim, solver, allowed) in [
            (GAUSSIAN, 3, LIMIT, 2e-6),
            (SPHERE, 100_000_000, LIMIT, 2e-4),
            (SPHERE, 300, FLOW, if target.contains("1e6") { 0.05 } else { 0.01 }),
        ] {
            let problem =
                problem(labelled(inputs, Dim::Finite(dim), target), "tanh", &[0.0]).a(values(&[0.0])).width(4);
            let run = solved(solver, &problem);
            assert_near(run.risk[0], energy, allowed);
            assert_near(run.risk[0], run.scale, 3.0 * run.risk_error[0]);
        }
    }
}

#[test]
fn a_rare_class_counts() {
    let population = mixture(Dim::Finite(4), &[1.0], &[(1.0, 1.0, &[1.0], &[1.0]), (1000.0, 1e-6, &[-1.0], &[1.0])]);
    let rare = problem(population, "tanh", &[0.0, 0.02]).a(values(&[0.0])).width(8).step(0.01);
    for solver in [LIMIT, FLOW, SGD] {
        assert_near(solved(solver, &rare).risk[0], 2.0, 1e-5);
    }
    let mut y = vec![1.0; 400_000];
    y[777] = 1000.0;
    let training = Samples { x: random_matrix(y.len(), 2, 1.0, 0), y }.into();
    let set = Data::Finite(FiniteSet { training, order: Order::Random, test: Test::None, label_unit: 1.0 });
    let run = solved(SGD, &Problem { data: set, ..rare.width(4000) });
    assert!(run.method.contains("sampled"), "{}", run.method);
    assert_near(run.risk[0], 3.5, 1e-5);
}

#[test]
fn a_short_pulse_of_temperature_heats() {
    let pulse = phase_retrieval(Dim::Finite(5), &[0.0, 0.5, 0.55]).temperature("50*(sign(t - 0.53) - sign(t - 0.532))");
    assert_near(solved(LIMIT, &pulse).risk[2], 2.363, 5e-3);
    assert_near(solved(LIMIT, &pulse.clone().with(|p| p.solver.method = MethodChoice::Particles)).risk[2], 2.363, 0.05);
    assert_near(solved(FLOW, &pulse).risk[2], 2.363, 0.3);
    // Solve no force, the neurons only diffuse: each coordinate gains the variance 2∫τ dt.
    let idle = pulse.with(|problem| problem.alpha = 1e-9).step(0.05).width(4000);
    assert_near(solved(SGD, &idle).measures.curve(&["movement"]).unwrap()[2].powi(2), 5.0 * 0.4, 0.1);
}

#[test]
fn a_tiny_start_escapes_on_time() {
    let tiny = phase_retrieval(Dim::Finite(10), &[0.0, 3.9333333]).w(WeightLaw::Normal(1e-20));
    assert_near(solved(LIMIT, &tiny).risk[1], 0.7545, 5e-4);
    // Near the saddle s grows as exp(4·σ″(0)·t), so a smaller start only shifts the curve.
    let shifted = |length: f64| {
        let t = 6.0 + (1e-8 / length).ln() / (4.0 * (2.0 / std::f64::consts::PI).sqrt());
        let problem = problem(gaussian(10, "he2(z1)"), "gelu", &[0.0, t]).frozen_a(1.0).w(WeightLaw::Normal(length));
        solved(LIMIT, &problem).risk[1]
    };
    assert!(shifted(1e-8) < 1.9);
    assert_near(shifted(1e-20), shifted(1e-8), 4e-4);
}

#[test]
fn a_start_that_rounding_hides_is_not_ok() {
    let hidden = problem(labelled(HYPERCUBE, Dim::Finite(2), "z1*z2"), "gelu", &[0.0, 200.0]).frozen_a(1.0);
    let run = study::limit(&hidden.w(WeightLaw::Normal(1e-30)).effort(0.01), &Unwatched).unwrap();
    assert_eq!(run.status, Status::Unconverged);
}

#[test]
fn f32_follows_f64() {
    let base = problem(gaussian(4, "tanh(2*z1)"), "tanh", &[0.0, 2.0]).width(16).step(1e-5);
    let decaying = base.clone().with(|problem| problem.optimizer.weight_decay = 1e-3);
    let lazy = base.clone().schedule("1e-6").laws(|laws| laws.paired = true).with(|problem| problem.alpha = 1000.0);
    for (problem, widens) in [
        (decaying.clone().with(|problem| problem.alpha = 1e-9), true),
        (lazy, true),
        (base.schedule("exp(-5*t)"), true),
        (decaying.step(1e-4).with(|problem| problem.optimizer.weight_decay = 1e-4), false),
    ] {
        let single = solved(SGD, &problem.clone().with(|problem| problem.sgd.precision = Precision::F32));
        let double = solved(SGD, &problem);
        assert_eq!(single.notes.iter().any(|note| note.to_string().contains("f64")), widens);
        assert_near(single.risk[1], double.risk[1], 1e-5);
        assert_near(
            single.measures.curve(&["movement"]).unwrap()[1] / double.measures.curve(&["movement"]).unwrap()[1],
            1.0,
            2e-5,
        );
    }
}

#[test]
fn a_blow_up_is_found_with_its_step_however_the_run_ends() {
    for times in [&[0.0, 2.0, 4.0][..], &[0.0, 400.0], &[0.0, 4.0, 4000.0]] {
        let run =
            study::sgd(&problem(gaussian(50, "tanh(2*z1)"), "relu", times).width(400).step(2.0), &Unwatched).unwrap();
        assert_eq!((run.status, run.steps), (Status::Diverged, Some(2)));
        assert!(
            run.notes[0].to_string().contains("t = 4,")
                && run.t.iter().all(|&t| t <= 4.0)
                && run.arrays.weights.is_none()
        );
    }
}

#[test]
fn neurons_that_a_step_kills_have_blown_up_but_not_those_that_fade() {
    let x = random_matrix(200, 3, 10.0, 0) + 100.0;
    let set = |label: f64| {
        let training = Samples { x: x.clone(), y: vec![label; 200] }.into();
        Data::Finite(FiniteSet { training, order: Order::Random, test: Test::None, label_unit: 1.0 })
    };
    let base = problem(gaussian(3, "z1"), "relu", &[0.0, 300.0]).width(50);
    let killed = study::sgd(&Problem { data: set(30.0), ..base.clone().step(1.0) }, &Unwatched).unwrap();
    assert!(killed.status == Status::Diverged && killed.steps < Some(4), "{killed:?}");
    let fading = Problem { data: set(-1.0), ..base.frozen_a(1.0).schedule("1e-3").step(1e-3) };
    assert_near(solved(SGD, &fading).risk[1], 1.0, 1e-3);
}

#[test]
fn a_spike_that_passes_is_no_blow_up() {
    let catapult = |steps: f64| {
        let (h, lazy) = (2.5 / 900.0, |problem: &mut Problem| (problem.alpha, problem.sgd.batch) = (30.0, Batch::Full));
        let problem = problem(gaussian(10, "z1"), "relu", &evenly(steps * h, steps as usize)).step(h).width(2000);
        solved(SGD, &problem.laws(|laws| laws.paired = true).samples(4, Order::File).with(lazy))
    };
    let (whole, cut) = (catapult(100.0), catapult(2.0));
    assert!(cut.risk[2] > 30.0 * cut.scale && whole.risk[100] < 1e-6);
}

#[test]
fn a_mixture_predicts_in_infinite_dimension_as_in_a_large_one() {
    let mut x = random_matrix(3, 2000, 0.2, 0);
    x.column_mut(0).fill(1.0);
    for (std, sigma, at_first) in [(0.2, "tanh", Some(0.982)), (0.6, "relu", None)] {
        let predict = |dim: Dim, x: &Array2<f64>| {
            let population = mixture(dim, &[1.0], &[(1.0, 1.0, &[1.0], &[0.2]), (-1.0, 1.0, &[-1.0], &[std])]);
            let problem = problem(population, sigma, &[0.0, 3.0]);
            study::predict(&problem, &solved(LIMIT, &problem).arrays.law.unwrap(), x.view())
        };
        let infinite = predict(INF, &x).unwrap();
        assert!(largest_difference(&infinite, &predict(Dim::Finite(2000), &x).unwrap()) < 1e-3);
        // The relevant coordinate alone is enough where the classes share their spread.
        let short = predict(INF, &Array2::ones((1, 1))).ok();
        assert_eq!(short.is_some(), at_first.is_some());
        short.zip(at_first).into_iter().for_each(|(found, right)| assert_near(found[0], right, 1e-3));
    }
}

#[test]
fn many_blocks_and_many_frozen_values_fit() {
    let classes = |blocks: usize| {
        let std = vec![0.7; blocks];
        mixture(
            Dim::Finite(32),
            &vec![1.0 / blocks as f64; blocks],
            &[(1.0, 1.0, &[1.0], &std), (-1.0, 1.0, &[-1.0], &std)],
        )
    };
    let [one, many] =
        [1, 16].map(|blocks| solved(LIMIT, &problem(classes(blocks), "relu", &[0.0, 1.0]).tolerance(4e-3)));
    assert_near(many.risk[1], one.risk[1], 0.015);
    let spread: Vec<f64> = (0..10_000).map(|i| f64::from(i) / 5000.0 - 1.0).collect();
    let frozen = problem(gaussian(5, "z1"), "relu", &[0.0, 0.1]).frozen_a(0.0).a(values(&spread)).temperature("0.1");
    assert!(solved(LIMIT, &frozen).method.contains("particles"));
    let refusal =
        study::limit(&frozen.with(|problem| problem.solver.method = MethodChoice::Grid), &Unwatched).unwrap_err();
    assert_eq!(refusal.key, "solver.method");
}

#[test]
fn a_risk_that_its_predictor_does_not_have_is_not_ok() {
    // The neurons' own series would need a degree of a million.
    let run =
        study::sgd(&problem(gaussian(4, "z1"), "sin(1000*u)", &[0.0]).frozen_a(3.0).width(2).step(1.0), &Unwatched)
            .unwrap();
    assert!(run.status == Status::Unconverged && run.notes[0].to_string().contains("fresh inputs"), "{run:?}");
}
