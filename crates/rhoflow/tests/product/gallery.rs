//! What the gallery claims, and the density that the grid writes.

use crate::test_dir::{TestDir, numbers};
use rhoflow::arrays::Arrays;
use std::f64::consts::PI;

#[test]
fn the_committee_rests_on_its_symmetric_plateau() {
    let dir = TestDir::new();
    let third = "--set init.a=3 --set 'data.target=erf(z1/sqrt(2)) + erf(z2/sqrt(2)) + erf(z3/sqrt(2))'";
    for (k, settings) in [(2.0, ""), (3.0, third)] {
        let plateau = k / 3.0 - 2.0 * k * k / PI * f64::asin(0.5 / k);
        let result = dir.result(&format!("limit --example committee --set data.dim=inf {settings}"));
        let risk = *numbers(&result["risk"]).last().unwrap();
        assert!((risk - plateau).abs() < 1e-4 * k / 3.0, "K = {k}: {risk} against {plateau}");
    }
}

#[test]
fn a_sweep_over_the_step_solves_each_limit_with_finite_steps() {
    let line = "sweep --example finite-steps --run limit --set train.time=20 --set output.points=3 --vary train.step=0.0005,0.001";
    let result = TestDir::new().result(line);
    let plateau = |run: usize| numbers(&result["runs"][run]["result"]["risk"])[2];
    assert!(plateau(1) > 1.05 * plateau(0), "{} {}", plateau(0), plateau(1));
}

/// On the plateau E s² grows as e^(16t), from 1/d.
#[test]
fn the_plateau_of_phase_retrieval_grows_as_log_d() {
    let dir = TestDir::new();
    let escape = |dim: f64| {
        let result = dir.result(&format!("limit --example phase-retrieval --set data.dim={dim}"));
        let (t, risk) = (numbers(&result["t"]), numbers(&result["risk"]));
        let i = risk.iter().position(|&risk| risk < 1.0).unwrap();
        t[i] - (t[i] - t[i - 1]) * (1.0 - risk[i]) / (risk[i - 1] - risk[i])
    };
    let delay = escape(1e8) - escape(1e4);
    assert!((delay - f64::ln(1e4) / 16.0).abs() < 2e-3, "{delay}");
}

#[test]
fn the_density_has_edges_for_each_axis_and_a_mass_for_each_cell() {
    let frozen = "--set train.rate.a=0 --set 'init.a={ values = [0.5, 1] }'";
    let cases = [
        (format!("{frozen} --set data.target=1 --set network.activation=u^2"), vec!["r"]),
        (format!("{frozen} --set train.temperature=0.1"), vec!["s1", "r"]),
        ("--set data.dim=1 --set 'init.b={ normal = 1 }'".to_owned(), vec!["a", "b", "s1"]),
    ];
    for (settings, axes) in cases {
        let dir = TestDir::new();
        let grid = "--set solver.method=grid --set solver.tolerance=0.05 --set train.time=0.05";
        let times = numbers(&dir.result(&format!("limit small.toml {grid} {settings} --out run"))["t"]).len();
        let arrays = Arrays::read(&dir.path("run/density.npz")).unwrap();
        assert_eq!(arrays.0.len(), axes.len() + 1, "{settings}");
        let mut shape = vec![times];
        for axis in axes {
            let edges = arrays.get(&format!("edges_{axis}")).unwrap();
            assert!(edges.ndim() == 1 && edges.iter().is_sorted_by(|x, y| x < y), "{axis}");
            shape.push(edges.len() - 1);
        }
        let mass = arrays.get("mass").unwrap();
        assert_eq!(mass.shape(), shape, "{settings}");
        assert!(mass.iter().all(|&cell| cell >= 0.0));
        assert!(mass.outer_iter().all(|law| (law.sum() - 1.0).abs() < 1e-12));
    }
}
