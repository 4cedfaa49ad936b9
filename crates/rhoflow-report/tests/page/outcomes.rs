//! Made-up outcomes that have every part.

use ndarray::{Array, Array2};
use rhoflow_core::outcome::{Arrays, Curve, Density, Field, Fields, Run, Snapshot};
use rhoflow_core::study::{Comparison, Gap, Terms};
use std::f64::consts::TAU;

/// `count` normal points in (a, s1, r) that drift and bend with time.
pub fn snapshot(t: f64, count: usize) -> Snapshot {
    let point = |index: usize| {
        let [u, v, w] = [0.819_172_513, 0.671_043_607, 0.549_700_478].map(|step| (0.5 + step * index as f64).fract());
        let (radius, angle) = ((-2.0 * u.ln()).sqrt(), TAU * v);
        let a = radius * angle.cos();
        [a, 0.3 * radius * angle.sin() + 0.1 * t * a, 1.0 + 0.4 * w + 0.02 * t * a * a]
    };
    let points = Array2::from((0..count).map(point).collect::<Vec<_>>());
    let names = ["a", "s1", "r"].map(String::from).into();
    Snapshot {
        t,
        names,
        coordinates: points.t().as_standard_layout().into_owned(),
        mass: vec![1.0 / count as f64; count],
    }
}

/// A run until t = 8, with a snapshot at each whole time. Its curves wiggle by `noise`.
pub fn run(times: usize, neurons: usize, noise: f64) -> Run {
    let t: Vec<f64> = (0..times).map(|index| 8.0 * index as f64 / (times - 1) as f64).collect();
    let curve =
        |shape: fn(f64) -> f64| t.iter().map(|t| shape(*t) * (1.0 + noise * (1e4 * t * t).sin())).collect::<Curve>();
    let mut measures = Fields::default();
    for (path, curve) in [
        (&["test_risk"][..], curve(|t| 0.1 + (-t).exp())),
        (&["test_risk_error"], curve(|_| 0.02)),
        (&["movement"], curve(f64::tanh)),
        (&["coefficients", "z1"], curve(f64::tanh)),
        (&["coefficients", "z1*h2(z2)"], curve(|t| -0.2 - 0.2 * (t - 4.0).tanh())),
        (&["classification_error"], curve(|t| 0.5 / (1.0 + t))),
        (&["test_classification_error"], curve(|t| 0.1 + 0.4 / (1.0 + t))),
        (&["observables", "norm", "mean"], curve(|t| t.sqrt())),
        (&["observables", "norm", "weak_residual"], curve(|t| 1e-7 * t.sin())),
        (&["free_energy"], curve(|t| (-t).exp() - 2.0)),
    ] {
        *measures.entry(path) = Field::Curve(curve);
    }
    for (name, value) in [("z1", 1.0), ("z1*h2(z2)", -0.4)] {
        *measures.entry(&["target_coefficients", name]) = Field::Fact(value.into());
    }
    Run {
        risk: curve(|t| (-t * t / 4.0).exp()),
        risk_error: curve(|_| 1e-5),
        measures,
        scale: 1.0,
        method: "made up".into(),
        arrays: Arrays { snapshots: (0..9).map(|t| snapshot(t.into(), neurons)).collect(), ..Arrays::default() },
        t,
        ..Run::default()
    }
}

pub fn comparison(times: usize, neurons: usize) -> Comparison {
    let (limit, sgd) = (run(times, 3 * neurons / 4, 0.0), run(times, neurons, 0.05));
    let t = limit.t.clone();
    let power = |size: f64, power: f64| t.iter().map(|t| size * t.powf(power)).collect::<Curve>();
    let gap = |size: f64| Gap {
        risk: power(size, 0.3),
        function: power(3.0 * size, 0.5),
        rms: power(9.0 * size, 0.6),
        max: power(30.0 * size, 0.7),
    };
    let terms = |size: f64| Terms {
        time_step: power(0.01 * size, 0.2),
        feedback: power(2.0 * size, 1.3),
        sampling: power(size, 1.0),
        interaction: power(0.5 * size, 1.2),
        martingale: power(6.0 * size, 0.5),
        stochastic: power(7.0 * size, 0.6),
        rescale: None,
    };
    Comparison {
        gap: gap(0.01),
        gap_error: gap(1e-4),
        terms: Some(terms(0.01)),
        terms_error: Some(terms(1e-4)),
        stride: Some(16),
        bound: Some(t.iter().map(|t| 0.4 * t.sqrt() * (t * t).exp()).collect()),
        t,
        limit,
        sgd: Some(sgd),
        ..Comparison::default()
    }
}

/// The law of (a, s1) in [`snapshot`], on a grid.
pub fn density(times: &[f64]) -> Density {
    let edge = |index: usize| 0.125 * index as f64 - 5.0;
    let mass = Array::from_shape_fn((times.len(), 80, 80), |(time, a, s)| {
        let (a, s) = (edge(a) + 0.0625, edge(s) + 0.0625);
        (-0.5 * (a * a + ((s - 0.1 * times[time] * a) / 0.3).powi(2))).exp() / (TAU * 0.3 * 64.0)
    });
    Density { edges: ["a", "s1"].map(|name| (name.into(), (0..=80).map(edge).collect())).into(), mass: mass.into_dyn() }
}

/// Applies `change` to every curve.
pub fn alter(comparison: &mut Comparison, change: impl Fn(&mut Curve)) {
    let Comparison { limit, sgd, gap, gap_error, terms, bound, .. } = comparison;
    for run in [limit].into_iter().chain(sgd) {
        let measures = run.measures.curves_mut().into_iter().map(|(_, curve)| curve);
        measures.chain([&mut run.risk, &mut run.risk_error]).for_each(&change);
    }
    for Gap { risk, function, rms, max } in [gap, gap_error] {
        [risk, function, rms, max].into_iter().for_each(&change);
    }
    if let Some(Terms { time_step, feedback, sampling, interaction, martingale, stochastic, .. }) = terms {
        [time_step, feedback, sampling, interaction, martingale, stochastic].into_iter().chain(bound).for_each(&change);
    }
}
