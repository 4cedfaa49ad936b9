//! The limit against closed forms, at its extremes, and in its weak form.

use crate::build::*;
use rhoflow_core::model::*;
use rhoflow_core::outcome::{Run, Status};
use rhoflow_core::{Unwatched, study};

fn limit(problem: &Problem) -> Run {
    let run = study::limit(problem, &Unwatched).unwrap();
    assert_eq!(run.status, Status::Ok, "{:?}", run.notes);
    run
}

/// (R, E s₁²) of phase retrieval at each time, from the closed equations for p and q by many small Runge–Kutta steps.
pub fn closed_form(dim: f64, decay: f64, temperature: f64, times: &[f64]) -> Vec<(f64, f64)> {
    let slope = |[p, q]: [f64; 2]| {
        let trace = p + (dim - 1.0) * q - 1.0;
        [(p, p - 1.0), (q, q)]
            .map(|(moment, excess)| 2.0 * temperature - (16.0 * excess + 8.0 * trace + 4.0 * decay) * moment)
    };
    let (mut y, mut now) = ([1.0 / dim; 2], 0.0);
    let at = |&t: &f64| {
        while now < t {
            let h = (t - now).min(1e-4 + 1e-3 * now).min(0.05);
            let along = |k: [f64; 2], share: f64| slope([0, 1].map(|i| y[i] + share * h * k[i]));
            let k1 = slope(y);
            let k2 = along(k1, 0.5);
            let k3 = along(k2, 0.5);
            let k4 = along(k3, 1.0);
            (y, now) = ([0, 1].map(|i| y[i] + h * (k1[i] + 2.0 * k2[i] + 2.0 * k3[i] + k4[i]) / 6.0), now + h);
        }
        (2.0 * (y[0] - 1.0).powi(2) + 2.0 * (dim - 1.0) * y[1] * y[1] + (y[0] + (dim - 1.0) * y[1] - 1.0).powi(2), y[0])
    };
    times.iter().map(at).collect()
}

#[test]
fn phase_retrieval_is_exact_in_every_dimension() {
    for dim in [1, 2, 3, 173, 1_000_000_000] {
        let problem = phase_retrieval(Dim::Finite(dim), &evenly(3.0, 12)).tolerance(1e-7).observe("s1^2");
        let run = limit(&problem.with(|problem| problem.optimizer.weight_decay = 0.1));
        let (risk, moment): (Vec<f64>, Vec<f64>) = closed_form(dim as f64, 0.1, 0.0, &run.t).into_iter().unzip();
        assert!(largest_difference(run.risk.iter(), &risk) < 3e-7, "d = {dim}");
        assert!(
            largest_difference(run.measures.curve(&["observables", "s1^2", "mean"]).unwrap().iter(), &moment) < 1e-6,
            "d = {dim}"
        );
        assert!(
            largest_difference(
                &run.measures
                    .curve(&["coefficients", "h2(z1)"])
                    .unwrap()
                    .iter()
                    .map(|c| c / 2f64.sqrt())
                    .collect::<Vec<_>>(),
                &moment
            ) < 1e-6
        );
    }
}

type Dress = fn(Problem) -> Problem;

/// The two differ by far less than the tolerance, but only the first has a mirror.
fn assert_mirror_changes_nothing(problems: [Problem; 2], label: &str) {
    let observed = ["a", "s1", "a*s1", "s1^2", "a^2*s1"];
    let [half, all] =
        problems.map(|problem| limit(&observed.into_iter().fold(problem.tolerance(1e-5), Problem::observe)));
    assert!(largest_difference(half.risk.iter(), all.risk.iter()) < 2e-5 * all.scale, "{label}");
    for name in observed {
        let [half, all] = [&half, &all].map(|run| run.measures.curve(&["observables", name, "mean"]).unwrap());
        assert!(largest_difference(half.iter(), all.iter()) < 3e-4, "{label}: {name}");
    }
}

#[test]
fn an_odd_or_even_activation_needs_half_of_the_particles() {
    let starts: [Dress; 4] = [
        |problem| problem,
        |problem| problem.a(values(&[-1.0, 0.0, 1.0])).bias(ScalarLaw::Uniform(-1.0, 1.0)),
        |problem| problem.a(values(&[0.5])).laws(|laws| laws.paired = true).w(WeightLaw::Sphere(1.0)),
        |problem| problem.a(values(&[-0.5, 1.0])).bias(values(&[0.3])),
    ];
    for (sigma, start) in ["tanh(u)", "cos(u)"].into_iter().flat_map(|sigma| starts.map(|start| (sigma, start))) {
        let spellings = [sigma.to_owned(), format!("{sigma} + 1e-11*exp(-(u - 1)^2)")];
        let of = |sigma: String| start(problem(gaussian(20, "tanh(z1 + 0.5)"), &sigma, &evenly(2.0, 4)));
        assert_mirror_changes_nothing(spellings.map(of), sigma);
    }
}

#[test]
fn so_do_symmetric_data() {
    let cases: [(Inputs, Dim, &str, &str, Dress); 5] = [
        (GAUSSIAN, Dim::Finite(20), "he2(z1)", "gelu", |problem| problem.bias(values(&[0.3]))),
        (GAUSSIAN, INF, "z1 + z1*z2", "softplus", |problem| problem),
        (HYPERCUBE, INF, "z1 + z1*z2", "sigmoid(u - 0.5)", |problem| problem),
        (SPHERE, Dim::Finite(12), "z1^2", "softplus", |problem| problem.a(values(&[1.0]))),
        (GAUSSIAN, INF, "sign(z1)", "softplus", Problem::logistic),
    ];
    for (inputs, dim, target, sigma, dress) in cases {
        let targets = [target.to_owned(), target.replacen("z1", "(z1 + 1e-9)", 1)];
        let of = |target: String| dress(problem(labelled(inputs, dim, &target), sigma, &evenly(3.0, 4)));
        assert_mirror_changes_nothing(targets.map(of), target);
    }
}

#[test]
fn a_tight_tolerance_follows_the_risk_down_nine_decades() {
    let times: Vec<f64> = [0.0].into_iter().chain((-2..=4).map(|power| 10f64.powi(power))).collect();
    let run = limit(&phase_retrieval(Dim::Finite(20), &times).tolerance(1e-11));
    let exact: Vec<f64> = closed_form(20.0, 0.0, 0.0, &times).into_iter().map(|(risk, _)| risk).collect();
    assert!(largest_difference(run.risk.iter(), &exact) < 3e-11);
    assert!(exact[7] < 1e-9 * exact[0] && (run.risk[7] / exact[7] - 1.0).abs() < 0.01);
}

#[test]
fn a_schedule_only_changes_the_clock() {
    let times = evenly(1.0, 5);
    let run = limit(&phase_retrieval(Dim::Finite(20), &times).schedule("t^(-1/4)/3").tolerance(1e-7));
    let elapsed: Vec<f64> = times.iter().map(|t| t.powf(0.75) * 4.0 / 9.0).collect();
    assert!(
        largest_difference(
            run.risk.iter(),
            &closed_form(20.0, 0.0, 0.0, &elapsed).iter().map(|at| at.0).collect::<Vec<_>>()
        ) < 3e-7
    );
}

#[test]
fn rounding_never_leaves_a_saddle() {
    let run = limit(&phase_retrieval(INF, &evenly(100.0, 10)).tolerance(1e-7));
    assert!(run.risk.iter().all(|risk| (risk - 2.0).abs() < 1e-12) && run.notes[0].to_string().contains("will leave"));
    // The direction that symmetry hides is oblique here, and the rule for the kink is not symmetric.
    let at_infinity =
        |target| limit(&problem(labelled(GAUSSIAN, INF, target), "gelu", &evenly(150.0, 10)).a(values(&[-1.0, 1.0])));
    let (oblique, plain) = (at_infinity("0.6*z1 + 0.8*z2 + 2*abs(0.8*z1 - 0.6*z2)"), at_infinity("z1 + 2*abs(z2)"));
    assert!(
        largest_difference(oblique.risk.iter(), plain.risk.iter()) < 1e-3
            && plain.risk[10] > 4.0 - 8.0 / std::f64::consts::PI
    );
}

#[test]
fn no_relevant_direction_and_four_of_them() {
    let constant = limit(&problem(gaussian(10, "2"), "relu", &evenly(30.0, 3)));
    assert!((constant.risk[0] - 4.0).abs() < 1e-9 && constant.risk[3] < 0.2);
    // Four directions that are one in disguise.
    let [one, four] = ["tanh(2*z1)", "tanh(z1 + z2 + z3 + z4)"]
        .map(|target| limit(&problem(labelled(GAUSSIAN, INF, target), "tanh", &evenly(2.0, 4)).tolerance(1e-3)));
    assert!(largest_difference(one.risk.iter(), four.risk.iter()) < 1e-3);
}

#[test]
fn too_little_effort_gives_the_best_curve_and_says_so() {
    let hard = problem(gaussian(100, "z1 + z1*z2 + abs(z3)"), "relu", &evenly(2.0, 4)).tolerance(1e-9);
    let run = study::limit(&hard.with(|problem| problem.solver.effort = 1e-3), &Unwatched).unwrap();
    assert!(
        run.status == Status::Unconverged && run.risk.len() == 5 && run.risk_error.peak() < 0.05,
        "{:?}",
        run.risk_error
    );
    assert!(run.notes[0].to_string().contains("solver.effort"));
}

#[test]
fn rates_far_apart_take_stiff_steps() {
    let problem = problem(labelled(GAUSSIAN, INF, "1 - z1 + he2(z1)/2"), "sigmoid(u - 1)", &[0.0, 100.0, 1e7]);
    let run = limit(&problem.tolerance(1e-3).with(|problem| problem.optimizer.rates.w = 1e-6));
    // Before w moves, a has fitted the constant and nothing else.
    assert!(run.method.contains("stiff") && (run.risk[1] - 1.5).abs() < 0.01 && run.risk[2] < 0.01, "{:?}", run.risk);
}

#[test]
fn the_weak_residual_falls_with_the_tolerance() {
    let problem =
        problem(gaussian(30, "tanh(2*z1)"), "tanh", &evenly(3.0, 6)).width(40).observe("a*s1 + r^2").schedule("1 + t");
    for solve in [study::limit, study::flow] {
        let residual = |tolerance| {
            let run = solve(&problem.clone().tolerance(tolerance), &Unwatched).unwrap();
            largest_difference(
                run.measures.curve(&["observables", "a*s1 + r^2", "weak_residual"]).unwrap().iter(),
                &[0.0; 7],
            )
        };
        let (loose, tight) = (residual(1e-2), residual(1e-5));
        assert!(tight < 0.1 * loose && tight < 1e-3, "{loose} {tight}");
    }
}
