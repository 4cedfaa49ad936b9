//! The weak form as a check: E φ(θₜ) − E φ(θ₀) less the integral of E[∇φ·velocity + τη·Δφ], with G from a finer rule.

use super::observation::{Boxed, Measure, Observation, Setting};
use crate::Stop;
use crate::model::Cloud;
use crate::numerics::expr::{Expr, Tape};
use crate::numerics::rule::Rule;
use crate::outcome::Fields;
use crate::potential::Potential;
use crate::solver::Plan;
use crate::solver::path::{Path, SolverState};

use ndarray::{Array2, Axis};

/// The Gauss nodes in each panel of time.
const NODES: usize = 3;

struct WeakResiduals<'a> {
    plan: &'a Plan<'a>,
    finer: Box<dyn Potential>,
    /// For each test function: its value, its derivative in each reduced coordinate, and its second derivative in each pair.
    tape: Tape,
    pairs: Vec<(usize, usize)>,
    /// E φ(θ₀) plus the integral so far, and the schedule's clock there.
    expected: Vec<f64>,
    elapsed: f64,
}

impl<'a> WeakResiduals<'a> {
    fn new(plan: &'a Plan<'a>, finer: Box<dyn Potential>) -> Self {
        let (rows, optimizer) = (plan.problem.space().rows(), &plan.problem.optimizer);
        let needed = |&(i, j): &(usize, usize)| {
            optimizer.is_noisy() && (i == j || (optimizer.sphere && i.min(j) >= optimizer.layout.w))
        };
        let pairs: Vec<_> = (0..rows).flat_map(|i| (0..rows).map(move |j| (i, j))).filter(needed).collect();
        let with_derivatives = |(_, phi): &(String, Expr)| {
            let slopes: Vec<Expr> = (0..rows).map(|row| phi.derivative(row)).collect();
            let bends = pairs.iter().map(|&(i, j)| slopes[i].derivative(j)).collect();
            [vec![phi.clone()], slopes, bends].concat()
        };
        let outputs: Vec<Expr> = plan.problem.observables.iter().flat_map(with_derivatives).collect();
        let tape = Tape::new(rows, &outputs.iter().collect::<Vec<_>>());
        Self { plan, finer, tape, pairs, expected: Vec::new(), elapsed: 0.0 }
    }

    fn expectations(&self, cloud: &Cloud) -> Vec<f64> {
        let theta = self.plan.coordinates.reduce(cloud).theta;
        self.tape
            .over_columns(&theta)
            .chunks(1 + theta.nrows() + self.pairs.len())
            .map(|outputs| cloud.mean(&outputs[0]))
            .collect()
    }

    fn add_rates(&mut self, state: &SolverState, elapsed: f64, weight: f64) {
        let (optimizer, cloud) = (&self.plan.problem.optimizer, state.law.without_below(1e-13));
        let mut velocity = self.finer.force(state.sources().view(), Some(cloud.theta.view()));
        optimizer.velocity(cloud.theta.view(), velocity.view_mut());
        let (theta, velocity) =
            (self.plan.coordinates.reduce(&cloud).theta, self.plan.coordinates.reduce_velocity(&cloud, velocity));
        let factors = self.generator(&theta, velocity, optimizer.mean_temperature(elapsed, elapsed));
        let outputs = self.tape.over_columns(&theta);
        for (expected, outputs) in self.expected.iter_mut().zip(outputs.chunks(1 + factors.nrows())) {
            let term = |(derivative, factor): (&Vec<f64>, ndarray::ArrayView1<f64>)| {
                (&factor * &ndarray::aview1(derivative)).dot(&ndarray::aview1(&cloud.mass))
            };
            *expected += weight * outputs[1..].iter().zip(factors.rows()).map(term).sum::<f64>();
        }
    }

    /// The factor of each derivative of φ. Noise pushes a radius out by τη(m − 1)/r, and on a sphere draws w in by τη(d − 1)/|w|.
    fn generator(&self, theta: &Array2<f64>, mut factors: Array2<f64>, temperature: f64) -> Array2<f64> {
        let (optimizer, space) = (&self.plan.problem.optimizer, self.plan.coordinates.space());
        if self.pairs.is_empty() {
            return factors;
        }
        let heat = |row: usize| temperature * optimizer.rate(row);
        let lengths = theta.slice(ndarray::s![optimizer.layout.w.., ..]).pow2().sum_axis(Axis(0));
        let inverse = lengths.mapv(|square| if optimizer.sphere && square > 0.0 { square.recip() } else { 0.0 });
        let dim = space.dim();
        let block = |row: usize| row.checked_sub(space.first_radius()).map(|block| space.blocks[block]);
        for row in optimizer.layout.w..theta.nrows() {
            factors.row_mut(row).scaled_add(-heat(row) * (dim - 1.0), &(&theta.row(row) * &inverse));
            if let Some(m) = block(row).filter(|&m| m > 1.0) {
                factors.row_mut(row).scaled_add(
                    heat(row) * (m - 1.0),
                    &theta.row(row).mapv(|r| if r == 0.0 { 0.0 } else { r.recip() }),
                );
            }
        }
        for &(i, j) in &self.pairs {
            let radial = &theta.row(i) * &theta.row(j) * &inverse * f64::from(i >= optimizer.layout.w);
            factors
                .push_row(((f64::from(i == j && block(i) != Some(0.0)) - radial) * heat(i)).view())
                .expect("one for each particle");
        }
        factors
    }
}

pub fn measure(setting: Setting) -> Boxed {
    let is_asked = !setting.is_search && !setting.problem.observables.is_empty() && setting.problem.is_plain();
    let (plan, levels) = setting.plan.filter(|(plan, _)| is_asked && plan.is_gradient_flow())?;
    Some(Box::new(WeakResiduals::new(plan, plan.finer_potential(levels))))
}

impl Measure for WeakResiduals<'_> {
    /// Integrates up to time t. A panel is a step of the particles, or many of the grid's, which are far shorter than needed.
    fn follow(&mut self, path: &mut Path, t: f64) -> Result<(), Stop> {
        if self.expected.is_empty() {
            self.expected = self.expectations(&path.at(0.0)?.law);
        }
        let (end, whole) = (path.clock.elapsed(t), path.clock.elapsed(self.plan.problem.horizon));
        while self.elapsed < end * (1.0 - 1e-12) {
            let until = match path.stepper.mesh() {
                Some(_) => self.elapsed + (0.5 * self.elapsed + whole / 200.0).min(whole / 16.0),
                None => path.step_past(self.elapsed.next_up())?,
            };
            let until = until.min(end).min(self.plan.problem.optimizer.next_event(self.elapsed));
            for (elapsed, weight) in Rule::legendre(self.elapsed, until, NODES).iter() {
                self.add_rates(&path.at_elapsed(elapsed)?, elapsed, weight);
            }
            self.elapsed = until;
        }
        Ok(())
    }

    fn record(&self, seen: &Observation, curves: &mut Fields) {
        for (((name, _), mean), expected) in
            self.plan.problem.observables.iter().zip(self.expectations(seen.law)).zip(&self.expected)
        {
            curves.push(&["observables", name, "weak_residual"], mean - expected);
        }
    }
}
