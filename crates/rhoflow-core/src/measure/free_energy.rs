//! The free energy R + λ·E|θ|² + τ·∫ρ log ρ: exact on a grid's cells, and estimated from particles.

use super::observation::{Boxed, Estimated, Measure, Observation, Role, Setting};
use crate::model::{Cloud, Init, Problem, Space, WeightLaw};
use crate::numerics::law::log_sphere_area;
use crate::numerics::random::{Purpose, normal, stream};
use crate::outcome::{Fields, Solver};
use crate::solver::Plan;
use crate::{Note, NoteKind};
use ndarray::{Array2, Axis};

/// How many particles the entropy is estimated from.
const SAMPLE: usize = 768;
/// The work for each pair of them, in four searches for nearest neighbours.
const NEIGHBOUR_WORK: f64 = 200.0;

const NAMES: [&str; 2] = ["free_energy", "free_energy_error"];

struct FreeEnergy<'a>(&'a Plan<'a>);

pub fn measure(setting: Setting) -> Boxed {
    let (plan, _) = setting.plan.filter(|(plan, _)| {
        plan.solver == Solver::Limit && plan.problem.optimizer.is_noisy() && plan.problem.is_plain()
    })?;
    Some(Box::new(FreeEnergy(plan)))
}

impl Measure for FreeEnergy<'_> {
    fn record(&self, seen @ &Observation { t, law, .. }: &Observation, curves: &mut Fields) {
        let (Some(path), problem @ Problem { optimizer, .. }) = (seen.path, self.0.problem) else { return };
        let temperature = optimizer.temperature.as_ref().map_or(0.0, |temperature| temperature.at(t));
        let negentropy = match path.stepper.mesh() {
            _ if temperature <= 0.0 => 0.0,
            _ if optimizer.clock.elapsed(t) == 0.0 && !starts_with_density(problem) => f64::INFINITY,
            Some(mesh) => mesh.negentropy(&law.mass, |row| optimizer.trains(row)),
            None => estimate_negentropy(problem, law, self.0.coordinates.reduced()),
        };
        curves.push(
            &NAMES[..1],
            path.potential().risk(seen.sources().view()) + (optimizer.penalty(law) + temperature * negentropy),
        );
    }

    fn work(&self, count: usize) -> f64 {
        if self.0.method.is_sampled(self.0) { NEIGHBOUR_WORK * count.min(SAMPLE).pow(2) as f64 } else { 0.0 }
    }

    fn risks(&self) -> &[&str] {
        &NAMES
    }

    /// On a grid it never rises.
    fn estimated(&self) -> Vec<Estimated> {
        vec![Estimated::new(&NAMES[..1], &NAMES[1..], Role::Uncorrected)]
    }

    fn note(&self) -> Option<Note> {
        let text = "`free_energy` is an estimate, since its entropy comes from the particles' nearest neighbours.";
        self.0.method.is_sampled(self.0).then(|| NoteKind::Approximation.note(text))
    }
}

fn starts_with_density(problem: &Problem) -> bool {
    let (Init::Laws(laws), optimizer) = (&problem.init, &problem.optimizer) else { return false };
    let w_has_one = laws.w.length() > 0.0 && (optimizer.sphere || matches!(laws.w, WeightLaw::Normal(_)));
    let scalars = [(Some(&laws.a), optimizer.rates.a), (laws.b.as_ref(), optimizer.rates.b)];
    (w_has_one || optimizer.rates.w == 0.0)
        && scalars.iter().all(|&(law, rate)| rate == 0.0 || law.is_some_and(|law| !law.standard().0.is_discrete()))
}

/// −H(trained | frozen), less the mean logarithm of the volume that a reduced point stands for.
fn estimate_negentropy(problem: &Problem, law: &Cloud, space: Option<&Space>) -> f64 {
    let (optimizer, rows) = (&problem.optimizer, law.theta.nrows());
    let mut sample = law.theta.slice(ndarray::s![.., ..law.count().min(SAMPLE)]).to_owned();
    let first_radius = space.map_or(rows, Space::first_radius);
    let mut log_volume = 0.0;
    if optimizer.rates.w > 0.0 {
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
    if optimizer.sphere && optimizer.rates.w > 0.0 {
        // A sphere has no volume, so it is given a known thickness, whose entropy is then taken off.
        const THICKNESS: f64 = 0.05;
        let length = crate::numerics::linalg::column_squares(law.w(optimizer.layout))[0].sqrt();
        let mut stretch = Array2::ones((1, sample.ncols()));
        blur(&mut stretch, 0, THICKNESS);
        sample.slice_mut(ndarray::s![optimizer.layout.w.., ..]).zip_mut_with(&stretch, |w, stretch| *w *= stretch);
        log_volume -= (THICKNESS * length * (std::f64::consts::TAU * std::f64::consts::E).sqrt()).ln();
    }
    let varying: Vec<usize> = (0..rows).filter(|&row| sample.row(row).std(0.0) > 1e-12).collect();
    let frozen: Vec<usize> = varying.iter().copied().filter(|&row| !optimizer.trains(row)).collect();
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
