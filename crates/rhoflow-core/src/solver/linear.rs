//! Particles whose velocity is v − A·(θ − θ₀), as in the tangent model with the squared loss. A is symmetric in the
//! coordinates √(mass/η)·θ, so a [`Krylov`] subspace gives any horizon at about the same cost.

use super::particles::Particles;
use super::path::{SolverState, Stepper};
use super::plan::{Method, Plan};
use crate::Stop;
use crate::model::{Cloud, CloudView, Optimizer};
use crate::numerics::krylov::Krylov;
use crate::potential::Potential;
use crate::refine::{Axis, Levels};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis as Along, concatenate, s};

/// The error allowed in f at level 0, as a share of the tolerance, and what each level divides that by.
const SHARE: f64 = 0.1;
const GAIN_PER_LEVEL: f64 = 30.0;
/// Each level takes about this many times the vectors.
const VECTORS_PER_LEVEL: f64 = 1.2;
/// The residual is looked at so many times, each this share of the next.
const LOOKS: (i32, f64) = (120, 0.7);
/// The most numbers in the subspace: 800 MB.
const MOST_NUMBERS: usize = 100_000_000;

pub struct Linear;

struct Steps<'a> {
    potential: Box<dyn Potential>,
    optimizer: &'a Optimizer,
    start: Cloud,
    /// The start of the particles and then of the tracers, if there are any.
    with_tracers: Option<Array2<f64>>,
    /// √(η/mass), and the first velocity divided by that.
    units: Array2<f64>,
    first: Array1<f64>,
    /// The length of a movement that changes f by about the labels' size.
    reach: f64,
    krylov: Krylov,
    /// A residual r changes f by about √t·r up to time t.
    allowed: f64,
    elapsed: f64,
    end: f64,
}

impl Method for Linear {
    fn axes(&self, plan: &Plan) -> Vec<Axis> {
        Particles.axes(plan)
    }

    fn cost(&self, plan: &Plan, levels: &Levels) -> Option<f64> {
        let is_within_reach = Particles.cost(plan, levels).is_some();
        let force = Particles.cost(plan, &levels.with(Axis::Time, 0)).filter(|_| is_within_reach)?;
        Some(VECTORS_PER_LEVEL.powi(levels.of(Axis::Time)) * force)
    }

    /// The subspace does not hold how tracers decay, so that takes time steps.
    fn stepper<'a>(
        &self,
        plan: &Plan<'a>,
        levels: &Levels,
        tracers: Option<ArrayView2<f64>>,
        end: f64,
    ) -> Box<dyn Stepper + 'a> {
        if tracers.is_some() && plan.problem.optimizer.weight_decay > 0.0 {
            return Particles.stepper(plan, levels, tracers, end);
        }
        let (optimizer, start) = (&plan.problem.optimizer, plan.start.cloud(levels, plan.accuracy()));
        let units = Array2::from_shape_fn(start.theta.dim(), |(row, i)| (optimizer.rate(row) / start.mass[i]).sqrt());
        let (potential, size) = (plan.potential(levels), plan.summary.scale.sqrt());
        let first = velocity(&*potential, optimizer, start.view(), &units);
        Box::new(Steps {
            reach: size / (plan.problem.alpha * optimizer.fastest_rate().sqrt()),
            with_tracers: tracers.map(|tracers| concatenate![Along(1), start.theta, tracers]),
            krylov: Krylov::new(first.clone()),
            allowed: SHARE * plan.accuracy().tolerance * size / GAIN_PER_LEVEL.powi(levels.of(Axis::Time)),
            elapsed: if first.iter().all(|&x| x == 0.0) { end } else { 0.0 },
            potential,
            optimizer,
            start,
            units,
            first,
            end,
        })
    }

    fn describe(&self, plan: &Plan, levels: &Levels, finest: &Levels) -> String {
        Particles.describe(plan, levels, finest)
    }

    fn is_sampled(&self, plan: &Plan) -> bool {
        plan.start.is_sampled()
    }

    fn carries_tracers(&self, _: &Plan) -> bool {
        true
    }
}

/// In these `units`, of which those of frozen rows are 0.
fn velocity(potential: &dyn Potential, optimizer: &Optimizer, cloud: CloudView, units: &Array2<f64>) -> Array1<f64> {
    let mut velocity = potential.force(cloud, None);
    optimizer.velocity(cloud.theta, velocity.view_mut());
    velocity.iter().zip(units).map(|(velocity, &unit)| if unit > 0.0 { velocity / unit } else { 0.0 }).collect()
}

/// The cloud that is `x` from the `start`, in these `units`.
fn moved(start: &Cloud, units: &Array2<f64>, x: ArrayView1<f64>) -> Cloud {
    let x = x.into_shape_with_order(units.dim()).expect("one for each coordinate");
    Cloud { theta: &x * units + &start.theta, mass: start.mass.clone() }
}

impl Stepper for Steps<'_> {
    fn potential(&self) -> &dyn Potential {
        &*self.potential
    }

    fn elapsed(&self) -> f64 {
        self.elapsed
    }

    fn advance(&mut self) -> Result<(), Stop> {
        let Self { potential, optimizer, start, units, first, reach, krylov, .. } = self;
        if krylov.numbers() > MOST_NUMBERS {
            return Err(Stop::OutOfWork);
        }
        let product = |x: ArrayView1<f64>| {
            (&*first - velocity(&**potential, optimizer, moved(start, units, (&x * *reach).view()).view(), units))
                / *reach
        };
        if !krylov.grow(product) {
            return Err(Stop::Diverged);
        }
        let looks = (0..LOOKS.0).rev().map(|look| self.end * LOOKS.1.powi(look));
        let reached = looks.take_while(|&t| t.sqrt() * self.krylov.residual(t) <= self.allowed).last();
        self.elapsed = self.elapsed.max(reached.unwrap_or(0.0));
        Ok(())
    }

    fn at(&self, elapsed: f64) -> SolverState {
        let law = moved(&self.start, &self.units, self.krylov.at(elapsed).view());
        // The force is linear in the particles, so its mean over time is that of their mean.
        let carry = |points: &Array2<f64>| {
            let mean = moved(&self.start, &self.units, self.krylov.mean_up_to(elapsed).view());
            let mut velocity = self.potential.force(mean.view(), Some(points.view()));
            self.optimizer.velocity(points.view(), velocity.view_mut());
            (velocity * elapsed + points).slice(s![.., mean.count()..]).to_owned()
        };
        SolverState { law, condensed: None, carried: self.with_tracers.as_ref().map(carry).unwrap_or_default() }
    }

    fn work(&self) -> f64 {
        let (size, count) = (self.krylov.size() as f64, self.start.count());
        let each = self.potential.work(count, count) + 6.0 * self.krylov.numbers() as f64 + 20.0 * size * size + 2e5;
        (size + 1.0) * each + self.potential.surcharge()
    }

    fn describe(&self) -> &'static str {
        "every time at once, in a Krylov subspace"
    }
}
