//! The weak form as a check: E φ(θₜ) − E φ(θ₀) less the integral of E[∇φ·velocity + τη·Δφ], with G from a finer rule.

use crate::model::{Cloud, W};
use crate::numerics::expr::{Expr, Tape};
use crate::numerics::rule::Rule;
use crate::outcome::Run;
use crate::potential::Potential;
use crate::solver::Stop;
use crate::solver::path::{Moment, Path};
use crate::study::plan::Plan;
use crate::study::record::over_columns;
use ndarray::{Array2, Axis};

/// The Gauss nodes in each panel of time.
const NODES: usize = 3;

pub struct WeakResiduals<'a> {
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
    pub fn new(plan: &'a Plan<'a>, finer: Box<dyn Potential>, start: &Cloud) -> Self {
        let (rows, dynamics) = (plan.problem.space().rows(), &plan.problem.dynamics);
        let needed =
            |&(i, j): &(usize, usize)| dynamics.temperature.is_some() && (i == j || (dynamics.sphere && i.min(j) >= W));
        let pairs: Vec<_> = (0..rows).flat_map(|i| (0..rows).map(move |j| (i, j))).filter(needed).collect();
        let with_derivatives = |(_, phi): &(String, Expr)| {
            let slopes: Vec<Expr> = (0..rows).map(|row| phi.derivative(row)).collect();
            let bends = pairs.iter().map(|&(i, j)| slopes[i].derivative(j)).collect();
            [vec![phi.clone()], slopes, bends].concat()
        };
        let outputs: Vec<Expr> = plan.problem.observables.iter().flat_map(with_derivatives).collect();
        let tape = Tape::new(rows, &outputs.iter().collect::<Vec<_>>());
        let mut residuals = Self { plan, finer, tape, pairs, expected: Vec::new(), elapsed: 0.0 };
        residuals.expected = residuals.means(start);
        residuals
    }

    fn means(&self, cloud: &Cloud) -> Vec<f64> {
        let theta = self.plan.reduce(cloud).theta;
        over_columns(&self.tape, &theta)
            .chunks(1 + theta.nrows() + self.pairs.len())
            .map(|outputs| cloud.mean(&outputs[0]))
            .collect()
    }

    /// Integrates up to time t. A panel is a step of the particles, or many of the grid's, which are far shorter than needed.
    pub fn advance(&mut self, path: &mut Path, t: f64) -> Result<(), Stop> {
        let (end, whole) = (path.clock.elapsed(t), path.clock.elapsed(self.plan.problem.horizon));
        while self.elapsed < end * (1.0 - 1e-12) {
            let until = match path.stepper.mesh() {
                Some(_) => self.elapsed + (0.5 * self.elapsed + whole / 200.0).min(whole / 16.0),
                None => path.step_past(self.elapsed.next_up())?,
            };
            let until = until.min(end).min(self.plan.problem.dynamics.next_event(self.elapsed));
            for (elapsed, weight) in Rule::legendre(self.elapsed, until, NODES).iter() {
                self.add_rates(&path.at_elapsed(elapsed)?, elapsed, weight);
            }
            self.elapsed = until;
        }
        Ok(())
    }

    fn add_rates(&mut self, moment: &Moment, elapsed: f64, weight: f64) {
        let (dynamics, cloud) = (&self.plan.problem.dynamics, moment.law.without_below(1e-13));
        let mut velocity = self.finer.force(moment.sources().view(), Some(cloud.theta.view()));
        dynamics.velocity(cloud.theta.view(), velocity.view_mut());
        let (theta, velocity) = (self.plan.reduce(&cloud).theta, self.plan.reduce_velocity(&cloud, velocity));
        let factors = self.generator(&theta, velocity, dynamics.mean_temperature(elapsed, elapsed));
        let outputs = over_columns(&self.tape, &theta);
        for (expected, outputs) in self.expected.iter_mut().zip(outputs.chunks(1 + factors.nrows())) {
            let term = |(derivative, factor): (&Vec<f64>, ndarray::ArrayView1<f64>)| {
                (&factor * &ndarray::aview1(derivative)).dot(&ndarray::aview1(&cloud.mass))
            };
            *expected += weight * outputs[1..].iter().zip(factors.rows()).map(term).sum::<f64>();
        }
    }

    /// The factor of each derivative of φ. Noise pushes a radius out by τη(m − 1)/r, and on a sphere pulls w in by τη(d − 1)/|w|.
    fn generator(&self, theta: &Array2<f64>, mut factors: Array2<f64>, temperature: f64) -> Array2<f64> {
        let (dynamics, space) = (&self.plan.problem.dynamics, self.plan.reported_space());
        if self.pairs.is_empty() {
            return factors;
        }
        let heat = |row: usize| temperature * dynamics.rates.of_row(row);
        let lengths = theta.slice(ndarray::s![W.., ..]).pow2().sum_axis(Axis(0));
        let inverse = lengths.mapv(|square| if dynamics.sphere && square > 0.0 { square.recip() } else { 0.0 });
        let dim = space.relevant() as f64 + space.blocks.iter().sum::<f64>();
        let block = |row: usize| row.checked_sub(space.first_radius()).map(|block| space.blocks[block]);
        for row in W..theta.nrows() {
            factors.row_mut(row).scaled_add(-heat(row) * (dim - 1.0), &(&theta.row(row) * &inverse));
            if let Some(m) = block(row).filter(|&m| m > 1.0) {
                factors.row_mut(row).scaled_add(
                    heat(row) * (m - 1.0),
                    &theta.row(row).mapv(|r| if r == 0.0 { 0.0 } else { r.recip() }),
                );
            }
        }
        for &(i, j) in &self.pairs {
            let radial = &theta.row(i) * &theta.row(j) * &inverse * f64::from(i >= W);
            factors
                .push_row(((f64::from(i == j && block(i) != Some(0.0)) - radial) * heat(i)).view())
                .expect("one for each particle");
        }
        factors
    }

    pub fn record(&self, run: &mut Run, cloud: &Cloud) {
        for (((name, _), mean), expected) in
            self.plan.problem.observables.iter().zip(self.means(cloud)).zip(&self.expected)
        {
            run.observables
                .entry(name.clone())
                .or_default()
                .weak_residual
                .get_or_insert_default()
                .push(mean - expected);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Unwatched;
    use crate::model::*;
    use crate::study::refine::Levels;

    fn problem(target: &str) -> Problem {
        let target = Target::expression(Expr::parse(target, &["z1"]).unwrap(), None).unwrap();
        let laws =
            InitLaws { width: 1, a: ScalarLaw::Values(vec![1.0]), b: None, w: WeightLaw::Normal(1.0), paired: false };
        let rates = Rates { a: 1.0, b: 0.0, w: 1.0 };
        Problem {
            data: Data::Population(Population::labelled(Inputs::Gaussian, Dim::Finite(9), target, 0.0).unwrap()),
            activation: Activation::new(&Expr::parse("u^2", &["u"]).unwrap()).unwrap(),
            alpha: 1.0,
            init: Init::Laws(laws),
            loss: Loss::Squared,
            dynamics: Dynamics {
                rates,
                clock: Clock::Steady(1.0),
                weight_decay: 0.0,
                temperature: None,
                sphere: false,
            },
            horizon: 0.3,
            times: vec![0.3],
            observables: vec![("φ".into(), Expr::parse("s1^2", &["a", "b", "s1", "r"]).unwrap())],
            sgd: SgdSettings::default(),
            solver: SolverSettings::default(),
            limit: LimitSettings::default(),
        }
    }

    #[test]
    fn it_catches_a_solver_given_the_wrong_velocity() {
        let (right, levels) = (problem("z1^2"), Levels::default());
        let checker = Plan::limit(&right).unwrap();
        let residual = |solved: &Problem| {
            let (plan, mut run) = (Plan::limit(solved).unwrap(), Run::default());
            let mut path = plan.path(&levels, None, (0.3, f64::INFINITY), &Unwatched);
            let mut residuals =
                WeakResiduals::new(&checker, checker.finer_potential(&levels), &path.at(0.0).unwrap().law);
            residuals.advance(&mut path, 0.3).unwrap();
            residuals.record(&mut run, &path.at(0.3).unwrap().law);
            run.observables["φ"].weak_residual.as_ref().unwrap()[0].abs()
        };
        assert!(residual(&right) < 1e-4 && residual(&problem("1.02*z1^2")) > 1e-2);
    }
}
