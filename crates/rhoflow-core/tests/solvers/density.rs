//! Temperature and the grid, against the Gaussian closed form, the Gibbs law, particles and wide noisy SGD.

use crate::build::*;
use crate::limit::closed_form;
use ndarray::{ArrayD, Axis};
use rhoflow_core::Unwatched;
use rhoflow_core::model::*;
use rhoflow_core::numerics::elementary::normal_tail;
use rhoflow_core::outcome::{Density, Run, Status};
use rhoflow_core::study::{self, CompareOptions, Trainee};

fn limit(problem: &Problem) -> Run {
    let run = study::limit(problem, &Unwatched).unwrap();
    assert_eq!(run.status, Status::Ok, "{:?}", run.notes);
    run
}

fn on_grid(problem: Problem) -> Problem {
    problem.with(|problem| problem.solver.method = MethodChoice::Grid)
}

fn langevin(times: &[f64]) -> Problem {
    phase_retrieval(Dim::Finite(5), times).temperature("0.2").with(|problem| problem.optimizer.weight_decay = 0.1)
}

/// The L¹ distance at the last time from s ~ N(0, p) and r ~ √q·χ₄, where (risk, p) are those of the closed form.
fn gaussian_error(density: &Density, (risk, p): (f64, f64)) -> f64 {
    // R = 2(p − 1)² + 8q² + (p − 1 + 4q)².
    let q = (-(p - 1.0) + ((p - 1.0).powi(2) + 1.5 * (risk - 3.0 * (p - 1.0).powi(2))).sqrt()) / 6.0;
    let cells = |axis: usize, above: &dyn Fn(f64) -> f64| {
        density.edges[axis].1.array_windows().map(|&[low, high]| above(low) - above(high)).collect::<Vec<_>>()
    };
    let (s, r) =
        (cells(0, &|s| normal_tail(s / p.sqrt()).0), cells(1, &|r| (1.0 + 0.5 * r * r / q) * (-0.5 * r * r / q).exp()));
    let exact = ArrayD::from_shape_fn(vec![s.len(), r.len()], |cell| s[cell[0]] * r[cell[1]]);
    (&density.mass.index_axis(Axis(0), density.mass.shape()[0] - 1) - &exact).abs().sum()
}

fn assert_keeps_its_structure(run: &Run) {
    let mass = &run.arrays.density.as_ref().unwrap().mass;
    assert!(mass.iter().all(|&mass| mass >= 0.0) && mass.outer_iter().all(|mass| (mass.sum() - 1.0).abs() < 1e-12));
    assert!(
        run.measures
            .curve(&["free_energy"])
            .iter()
            .all(|energy| energy.array_windows().all(|[before, after]| *after <= before + 1e-12)),
        "{:?}",
        run.measures.curve(&["free_energy"])
    );
}

#[test]
fn the_grid_has_the_gaussian_risk_moments_density_and_free_energy() {
    let times = [0.0, 0.05, 0.1, 0.2, 0.3, 0.5, 1.0, 2.0];
    let run = limit(&langevin(&times).tolerance(4e-4).observe("s1^2").observe("r^2"));
    println!("{} {:?} {}", run.method, run.notes, run.seconds);
    let exact = closed_form(5.0, 0.1, 0.2, &times);
    let (risk, p): (Vec<f64>, Vec<f64>) = exact.iter().copied().unzip();
    assert!(
        largest_difference(run.risk.iter(), &risk) < 3e-4
            && largest_difference(run.measures.curve(&["observables", "s1^2", "mean"]).unwrap().iter(), &p) < 3e-4
    );
    assert!(gaussian_error(run.arrays.density.as_ref().unwrap(), exact[7]) < 0.01);
    let (p, q) = (p[7], run.measures.curve(&["observables", "r^2", "mean"]).unwrap()[7] / 4.0);
    let entropy = 0.5 * ((std::f64::consts::TAU * std::f64::consts::E).powi(5) * p * q.powi(4)).ln();
    assert!(
        (run.measures.curve(&["free_energy"]).unwrap()[7] - (risk[7] + 0.1 * (p + 4.0 * q) - 0.2 * entropy)).abs()
            < 2e-3
    );
    assert_keeps_its_structure(&run);
}

#[test]
fn the_grid_is_of_second_order_and_its_weak_residual_falls() {
    for temperature in [0.0, 0.2] {
        let problem = if temperature > 0.0 {
            langevin(&[0.0, 0.1])
        } else {
            on_grid(langevin(&[0.0, 0.1])).with(|problem| problem.optimizer.temperature = None)
        };
        let measure = |effort: f64| {
            let run = limit(&problem.clone().tolerance(0.1).effort(effort).observe("s1^2"));
            let density = run.arrays.density.unwrap();
            let error = gaussian_error(&density, closed_form(5.0, 0.1, temperature, &[0.1])[0]);
            (
                density.edges[0].1[1] - density.edges[0].1[0],
                error,
                run.measures.curve(&["observables", "s1^2", "weak_residual"]).unwrap()[1].abs(),
            )
        };
        let (coarse, fine) = (measure(1e-6), measure(1.0));
        let order = (coarse.1 / fine.1).ln() / (coarse.0 / fine.0).ln();
        assert!(order > 1.9 && fine.2 / coarse.2 < (fine.0 / coarse.0).powf(1.5), "{coarse:?} {fine:?}: order {order}");
    }
}

#[test]
fn without_temperature_the_grid_agrees_with_particles() {
    let times = evenly(1.0, 4);
    let in_r = problem(
        mixture(Dim::Finite(40), &[1.0], &[(1.0, 1.0, &[], &[1.8]), (-1.0, 1.0, &[], &[0.2])]),
        "tanh(2*u - 1)",
        &times,
    )
    .frozen_a(1.0);
    let with_species =
        problem(gaussian(10, "tanh(2*z1)"), "relu", &times).frozen_a(1.0).laws(|laws| laws.paired = true);
    let in_three = problem(gaussian(10, "tanh(2*z1)"), "tanh", &times);
    for (problem, names) in [(in_r, "r"), (with_species, "s1 r"), (in_three, "a s1 r")] {
        let (grid, particles) = (limit(&on_grid(problem.clone()).effort(0.1)), limit(&problem));
        assert!(
            largest_difference(grid.risk.iter(), particles.risk.iter()) < grid.tolerance.unwrap() * grid.scale,
            "{names}"
        );
        assert_eq!(
            grid.arrays.density.as_ref().unwrap().edges.iter().map(|(name, _)| &name[..]).collect::<Vec<_>>().join(" "),
            names
        );
        assert_keeps_its_structure(&grid);
    }
}

#[test]
fn a_long_run_ends_at_the_gibbs_law() {
    // Trainee σ(u) = tanh u, y = z₁ and d = 1, the law of w is ∝ exp(−(2Ψ + λw²)/τ), where Ψ = −E[(z − f)·tanh(wz)].
    let problem = problem(gaussian(1, "z1"), "tanh", &evenly(20.0, 10))
        .frozen_a(1.0)
        .temperature("0.1")
        .with(|problem| problem.optimizer.weight_decay = 0.3);
    let run = limit(&problem.effort(0.1));
    let Density { edges, mass } = run.arrays.density.as_ref().unwrap();
    let (centres, mass): (Vec<f64>, _) =
        (edges[0].1.array_windows().map(|[low, high]| 0.5 * (low + high)).collect(), mass.index_axis(Axis(0), 10));
    let rule = rhoflow_core::numerics::law::Law::Normal.rule(200, 8.0);
    let residual = |z: f64| z - centres.iter().zip(&mass).map(|(w, mass)| mass * (w * z).tanh()).sum::<f64>();
    let weights: ndarray::Array1<f64> = centres
        .iter()
        .map(|w| ((2.0 * rule.integrate(|z| residual(z) * (w * z).tanh()) - 0.3 * w * w) / 0.1).exp())
        .collect();
    let distance = (&mass - &(&weights / weights.sum()).into_dyn()).abs().sum();
    assert!(distance < 2e-3, "{distance} on {}", run.method);
    assert_keeps_its_structure(&run);
}

#[test]
fn noisy_sgd_the_noisy_flow_the_grid_and_noisy_particles_agree() {
    let base = problem(gaussian(6, "abs(z1)"), "relu", &evenly(1.5, 3))
        .width(800)
        .step(0.005)
        .effort(0.05)
        .observe("s1^2 + a*r");
    let annealed = base.clone().frozen_a(1.5).w(WeightLaw::Sphere(1.0)).schedule("1 + t").temperature("0.2/(1 + t)");
    let on_sphere = base
        .a(values(&[0.0, 1.0]))
        .w(WeightLaw::Sphere(1.0))
        .temperature("0.05")
        .with(|problem| problem.optimizer.sphere = true);
    for problem in [annealed, on_sphere].map(|problem| problem.with(|problem| problem.sgd.batch = Batch::Size(8))) {
        let (grid, sgd) = (
            study::limit(&problem.clone().tolerance(3e-3), &Unwatched).unwrap(),
            study::sgd(&problem, &Unwatched).unwrap(),
        );
        let particles =
            study::limit(&problem.clone().with(|problem| problem.solver.method = MethodChoice::Particles), &Unwatched)
                .unwrap();
        let flow = study::flow(&problem.width(300), &Unwatched).unwrap();
        assert!(
            particles.method.contains("replicas")
                && particles.notes.iter().any(|note| note.to_string().contains("estimate"))
        );
        for run in [&sgd, &flow, &particles] {
            assert!(
                largest_difference(run.risk.iter(), grid.risk.iter()) < 0.04,
                "{}: {:?} for {:?}",
                run.method,
                run.risk,
                grid.risk
            );
            assert!(
                (run.measures.curve(&["observables", "s1^2 + a*r", "mean"]).unwrap()[3]
                    / grid.measures.curve(&["observables", "s1^2 + a*r", "mean"]).unwrap()[3]
                    - 1.0)
                    .abs()
                    < 0.12,
                "{}",
                run.method
            );
        }
        let energies = [&particles, &grid].map(|run| run.measures.curve(&["free_energy"]).unwrap()[3]);
        assert!((energies[0] - energies[1]).abs() < 0.04, "{energies:?}");
        assert!(
            grid.measures.curve(&["observables", "s1^2 + a*r", "weak_residual"]).unwrap()[3].abs() < 0.02,
            "{:?}",
            grid.measures
        );
    }
}

#[test]
fn twins_share_their_neurons_noise() {
    let problem = langevin(&evenly(0.3, 3)).width(200).step(1e-4).effort(0.05);
    for (with, sphere) in [(Trainee::Sgd, false), (Trainee::Flow, false), (Trainee::Sgd, true)] {
        let problem = if sphere {
            problem.clone().w(WeightLaw::Sphere(1.0)).with(|problem| problem.optimizer.sphere = true)
        } else {
            problem.clone()
        };
        let comparison =
            study::compare(&problem, CompareOptions { with, terms: true, forecast: false }, None, &Unwatched).unwrap();
        let (gap, terms) = (comparison.gap.rms[3], comparison.terms.as_ref().unwrap());
        assert!(
            gap < 0.25 * comparison.network().unwrap().measures.curve(&["movement"]).unwrap()[3],
            "{with:?}: {gap}"
        );
        assert!(
            comparison.gap_error.rms[3] < 0.1 * gap && terms.martingale[3] < 0.15,
            "{with:?}: {:?} {terms:?}",
            comparison.gap_error
        );
    }
}

#[test]
fn what_does_not_fit_is_refused_with_the_reason() {
    let plain = |target| problem(gaussian(10, target), "tanh", &[1.0]);
    for (problem, key, words) in [
        (on_grid(plain("z1*z2")), "solver.method", "4 axes"),
        (on_grid(plain("z1").a(values(&[-1.0, 1.0]))), "solver.method", "no density in a"),
        (phase_retrieval(INF, &[1.0]).temperature("0.1"), "train.temperature", "infinite dimension"),
    ] {
        let refusal = study::limit(&problem, &Unwatched).unwrap_err();
        assert!(refusal.key == key && refusal.to_string().contains(words), "{refusal}");
        assert!(key != "solver.method" || refusal.remedy.contains("particles"));
    }
}
