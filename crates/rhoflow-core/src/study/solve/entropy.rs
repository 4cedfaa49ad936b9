//! The free energy R + λ·E|θ|² + τ·∫ρ log ρ: exact on a grid's cells, and estimated from particles.

use crate::model::{Cloud, Init, Problem, Space, W, WeightLaw};
use crate::numerics::law::log_sphere_area;
use crate::numerics::random::{Purpose, normal, stream};
use crate::solver::grid::Mesh;
use ndarray::{Array2, Axis};

/// How many particles the entropy is estimated from.
const SAMPLE: usize = 768;

/// λ·E|θ|², over the trained variables.
pub fn penalty(Problem { dynamics, .. }: &Problem, law: &Cloud) -> f64 {
    let decays = |row: &usize| dynamics.weight_decay > 0.0 && dynamics.rates.of_row(*row) > 0.0;
    let squares = (0..law.theta.nrows()).filter(decays).map(|row| law.mean(&law.theta.row(row).pow2().to_vec()));
    dynamics.weight_decay * squares.sum::<f64>()
}

/// The penalty and the entropy of the law at time t, whose particles are in `space` or else in the full space.
pub fn penalty_and_entropy(
    problem: &Problem,
    t: f64,
    law: &Cloud,
    (space, mesh): (Option<&Space>, Option<&Mesh>),
) -> f64 {
    let dynamics = &problem.dynamics;
    let trained = |row: usize| dynamics.rates.of_row(row) > 0.0;
    let penalty = penalty(problem, law);

    let temperature = dynamics.temperature.as_ref().map_or(0.0, |temperature| temperature.at(t));
    match mesh {
        _ if temperature <= 0.0 => penalty,
        _ if dynamics.clock.elapsed(t) == 0.0 && !starts_with_density(problem) => f64::INFINITY,
        Some(mesh) => penalty + temperature * mesh.negentropy(&law.mass, trained),
        None => penalty + temperature * estimate_negentropy(problem, law, space),
    }
}

fn starts_with_density(problem: &Problem) -> bool {
    let (Init::Laws(laws), dynamics) = (&problem.init, &problem.dynamics) else { return false };
    let w_has_one = laws.w.length() > 0.0 && (dynamics.sphere || matches!(laws.w, WeightLaw::Normal(_)));
    let scalars = [(Some(&laws.a), dynamics.rates.a), (laws.b.as_ref(), dynamics.rates.b)];
    (w_has_one || dynamics.rates.w == 0.0)
        && scalars.iter().all(|&(law, rate)| rate == 0.0 || law.is_some_and(|law| !law.standard().0.is_discrete()))
}

/// −H(trained | frozen), less the mean logarithm of the volume that a reduced point stands for.
fn estimate_negentropy(problem: &Problem, law: &Cloud, space: Option<&Space>) -> f64 {
    let (dynamics, rows) = (&problem.dynamics, law.theta.nrows());
    let mut sample = law.theta.slice(ndarray::s![.., ..law.count().min(SAMPLE)]).to_owned();
    let first_radius = space.map_or(rows, Space::first_radius);
    let mut log_volume = 0.0;
    if dynamics.rates.w > 0.0 {
        for (r, &m) in sample
            .rows()
            .into_iter()
            .skip(first_radius)
            .zip(space.iter().flat_map(|space| &space.blocks))
            .filter(|(_, m)| **m > 0.0)
        {
            log_volume += log_sphere_area(m) + (m - 1.0) * r.mapv(|r| r.abs().ln()).mean().unwrap_or(0.0);
        }
    }
    let mut random = stream(0, Purpose::Probe, 1);
    let mut blur = |sample: &mut Array2<f64>, row: usize, spread: f64| {
        sample.row_mut(row).mapv_inplace(|x| x + spread * normal(&mut random))
    };
    if dynamics.sphere && dynamics.rates.w > 0.0 {
        // A sphere has no volume, so it is given a known thickness, whose entropy is then taken off.
        const THICKNESS: f64 = 0.05;
        let length = crate::numerics::linalg::column_squares(law.w())[0].sqrt();
        let mut stretch = Array2::ones((1, sample.ncols()));
        blur(&mut stretch, 0, THICKNESS);
        sample.slice_mut(ndarray::s![W.., ..]).zip_mut_with(&stretch, |w, stretch| *w *= stretch);
        log_volume -= (THICKNESS * length * (std::f64::consts::TAU * std::f64::consts::E).sqrt()).ln();
    }
    let varying: Vec<usize> = (0..rows).filter(|&row| sample.row(row).std(0.0) > 1e-12).collect();
    let frozen: Vec<usize> = varying.iter().copied().filter(|&row| dynamics.rates.of_row(row) == 0.0).collect();
    for &row in &frozen {
        // Frozen values may be atoms; a slight blur gives them a density, and hardly changes what they condition.
        let spread = 0.15 * sample.row(row).std(0.0);
        blur(&mut sample, row, spread);
    }
    entropy(sample.select(Axis(0), &frozen)) - entropy(sample.select(Axis(0), &varying)) - log_volume
}

/// The entropy of the Gaussian with the columns' covariance, corrected by comparing their nearest neighbours with a true
/// Gaussian's (Kozachenko–Leonenko), so that the bias of both parts cancels.
fn entropy(sample: Array2<f64>) -> f64 {
    let (dim, count) = sample.dim();
    let mut random = stream(0, Purpose::Probe, 2);
    let measure = |sample: Array2<f64>| {
        let centred = &sample - &sample.mean_axis(Axis(1))?.insert_axis(Axis(1));
        let white = crate::numerics::linalg::orthonormal_rows(centred.view(), 1e-12);
        let log_spread: f64 =
            white.rows().into_iter().zip(centred.rows()).map(|(white, row)| white.dot(&row).ln()).sum();
        let gram = white.t().dot(&white);
        let nearest = |i: usize| {
            (0..count)
                .filter(|&j| j != i)
                .map(|j| gram[[i, i]] + gram[[j, j]] - 2.0 * gram[[i, j]])
                .fold(f64::MAX, f64::min)
        };
        Some(
            log_spread + 0.5 * dim as f64 * (0..count).map(|i| nearest(i).max(1e-300).ln()).sum::<f64>() / count as f64,
        )
    };
    let gaussian = Array2::from_shape_simple_fn((dim, count), || normal(&mut random));
    let excess =
        measure(sample).zip(measure(gaussian)).filter(|_| dim > 0).map_or(0.0, |(ours, gaussian)| ours - gaussian);
    0.5 * dim as f64 * (std::f64::consts::TAU * std::f64::consts::E).ln() + excess
}
