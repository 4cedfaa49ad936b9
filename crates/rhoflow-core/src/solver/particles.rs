//! Weighted particles that follow dθ/dt = 2·G in their own field: the limit in reduced coordinates, or a network's flow.

use super::path::{SolverState, Stepper};
use super::plan::{Method, Plan};
use super::saddle::Confinement;
use super::start::Start;
use crate::Stop;
use crate::model::{Cloud, CloudView, Mirror, Optimizer};
use crate::numerics::ode::{Integrator, State, System};
use crate::potential::Potential;
use crate::refine::{Axis, Levels};
use ndarray::{ArrayView2, s};

/// The relative error allowed in a step at level 0, as a multiple of the tolerance, and at most. A smooth step's estimate is
/// that of the lower order, and far above its error. Where the force jumps, the risk averages the neurons' errors away.
const SMOOTH_STEP: (f64, f64) = (15.0, LOOSEST_STEP);
const JUMPY_STEP: (f64, f64) = (3.0, 1e-2);
pub const LOOSEST_STEP: f64 = 3e-4;
/// The finest first step, and the finest of all, which is rounding.
const FINEST_STEPS: (f64, f64) = (1e-13, 2e-16);
/// Each level divides that error by this. At the fifth order it takes 8^⅕ times the steps.
const GAIN_PER_LEVEL: f64 = 8.0;
const STEPS_PER_LEVEL: f64 = 1.5;
/// Jumps lower the order, to between 1 and 2.
const JUMPY_STEPS_PER_LEVEL: f64 = 3.0;
/// A force cannot be told from zero below this many times the scheme's own error, within these bounds.
const FORCE_NOISE: (f64, [f64; 2]) = (30.0, [1e-13, 1e-4]);
/// A change δ in the neurons moves f by about α·δ, so this many times |y|/α is large. In lazy training that is far below
/// their size.
const LARGE_CHANGE: f64 = 10.0;
/// Mirrors are sought among the first so many relevant directions, since each doubles their number.
const MOST_MIRRORED: usize = 6;

pub struct Particles;

struct Steps<'a> {
    integrator: Integrator<Motion<'a>>,
    /// The work of an evaluation.
    each: f64,
    /// What gives the other half, if only one is followed.
    mirror: Option<Mirror>,
}

struct Motion<'a> {
    potential: Box<dyn Potential>,
    optimizer: &'a Optimizer,
    mass: Vec<f64>,
    weights: Vec<f64>,
    confinement: Option<Confinement>,
    /// The columns that it holds: the tracers too, if they start where the symmetry is.
    confined: usize,
    has_jumps: bool,
    large_change: f64,
}

impl Motion<'_> {
    fn velocity_at(&self, y: &State, points: Option<ArrayView2<f64>>) -> State {
        let own = s![.., ..self.mass.len()];
        let mut velocity = self.potential.force(CloudView { theta: y.slice(own), mass: &self.mass }, points);
        self.optimizer.velocity(points.map_or(y.view(), ArrayView2::reborrow), velocity.view_mut());
        if let Some(confinement) = &self.confinement {
            confinement.project(velocity.slice_mut(s![.., ..self.confined]));
        }
        velocity
    }
}

impl System for Motion<'_> {
    fn velocity(&self, y: &State) -> State {
        self.velocity_at(y, (y.ncols() > self.mass.len()).then(|| y.view()))
    }

    fn velocity_in_field(&self, y: &State, moved: &State) -> Option<State> {
        Some(self.velocity_at(y, Some(moved.view())))
    }

    fn weights(&self) -> &[f64] {
        &self.weights
    }

    fn large_change(&self) -> f64 {
        self.large_change
    }

    fn has_jumps(&self) -> bool {
        self.has_jumps
    }
}

impl Particles {
    pub(super) fn step_tolerance(&self, plan: &Plan, levels: &Levels) -> f64 {
        let (multiple, most) = if plan.scheme.has_jumps() { JUMPY_STEP } else { SMOOTH_STEP };
        let first = (multiple * plan.tolerance).clamp(FINEST_STEPS.0, most);
        plan.step_tolerance.unwrap_or(first / GAIN_PER_LEVEL.powi(levels.of(Axis::Time)))
    }
}

pub(super) fn confinement(plan: &Plan, potential: &dyn Potential, start: &Cloud) -> Option<Confinement> {
    // A linear model has no saddle.
    if plan.problem.is_linearized {
        return None;
    }
    let (multiple, [least, most]) = FORCE_NOISE;
    Confinement::find(potential, start, &plan.problem.optimizer, (multiple * plan.scheme.error()).clamp(least, most))
}

pub(super) fn large_change(plan: &Plan) -> f64 {
    LARGE_CHANGE * plan.summary.scale.sqrt() / plan.problem.alpha
}

pub(super) fn describe_steps(integrator: &Integrator<impl System>) -> &'static str {
    match (integrator.implicit_steps(), integrator.stabilised_steps()) {
        (0, 0) => "adaptive Runge–Kutta steps",
        (0, _) => "explicit and stiff (Runge–Kutta–Chebyshev) time steps",
        _ => "explicit and stiff (Rosenbrock) time steps",
    }
}

/// Leaves half of the start, if a mirror gives the other.
fn halve(plan: &Plan, potential: &mut dyn Potential, start: &mut Cloud) -> Option<Mirror> {
    let (Start::Product(_), Some(space)) = (&plan.start, plan.coordinates.reduced()) else { return None };
    let (layout, radius) = (space.layout, space.first_radius());
    let folded =
        |mirror: Mirror| Some((mirror, mirror.fold(start.view()).filter(|half| half.count() < start.count())?));
    // If σ(−u) = ±σ(u), the neuron (±a, −b, −s, r) is the same function as (a, b, s, r), whatever the data.
    let of_neurons = |sign: f64| Mirror::of(if sign < 0.0 { layout.a } else { layout.b }..radius);
    let (mirror, half) = plan.problem.activation.reflection().and_then(of_neurons).and_then(folded).or_else(|| {
        let rows: Vec<usize> = [layout.a].into_iter().chain((layout.w..radius).take(MOST_MIRRORED)).collect();
        let of_data =
            Mirror::among(&rows).into_iter().filter(|&mirror| potential.is_symmetric(mirror)).find_map(folded);
        of_data.inspect(|&(mirror, _)| potential.symmetrise(mirror))
    })?;
    *start = half;
    Some(mirror)
}

impl Method for Particles {
    fn axes(&self, plan: &Plan) -> Vec<Axis> {
        [vec![Axis::Time], plan.start.axes()].concat()
    }

    fn cost(&self, plan: &Plan, levels: &Levels) -> Option<f64> {
        let force = plan.scheme.cost(levels, plan.accuracy(), plan.start.count(levels, plan.accuracy())?)?;
        let growth = if plan.scheme.has_jumps() { JUMPY_STEPS_PER_LEVEL } else { STEPS_PER_LEVEL };
        (self.step_tolerance(plan, levels) > FINEST_STEPS.1).then(|| growth.powi(levels.of(Axis::Time)) * force)
    }

    fn stepper<'a>(
        &self,
        plan: &Plan<'a>,
        levels: &Levels,
        tracers: Option<ArrayView2<f64>>,
        end: f64,
    ) -> Box<dyn Stepper + 'a> {
        let (mut potential, mut start) = (plan.potential(levels), plan.start.cloud(levels, plan.accuracy()));
        let (optimizer, confinement) = (&plan.problem.optimizer, confinement(plan, &*potential, &start));
        let mirror = halve(plan, &mut *potential, &mut start);
        let Cloud { mut theta, mass } = start;
        // The lightest particles of a wide start will lead, so their steps count as much as any.
        let mut weights = if plan.start.is_wide() { vec![1.0 / mass.len() as f64; mass.len()] } else { mass.clone() };
        if let Some(tracers) = tracers {
            weights.resize(mass.len() + tracers.ncols(), 1.0 / tracers.ncols() as f64);
            theta = ndarray::concatenate![ndarray::Axis(1), theta, tracers].as_standard_layout().into_owned();
        }
        let each = potential.work(mass.len(), theta.ncols()) + 120.0 * theta.len() as f64 + 1e5;
        let confined =
            if confinement.as_ref().is_some_and(|held| held.contains(&theta)) { theta.ncols() } else { mass.len() };
        let motion = Motion {
            potential,
            optimizer,
            mass,
            weights,
            confinement,
            confined,
            has_jumps: plan.scheme.has_jumps(),
            large_change: large_change(plan),
        };
        Box::new(Steps {
            integrator: Integrator::new(motion, theta, end, self.step_tolerance(plan, levels)),
            each,
            mirror,
        })
    }

    fn describe(&self, plan: &Plan, levels: &Levels, finest: &Levels) -> String {
        plan.start.describe(levels, finest, plan.accuracy())
    }

    fn is_sampled(&self, plan: &Plan) -> bool {
        plan.start.is_sampled()
    }

    fn carries_tracers(&self, _: &Plan) -> bool {
        true
    }

    /// The longest time steps, if they are below level 0. On a coarse rule of inputs a neuron's kink can slide along a node,
    /// which short steps would follow for ever.
    fn rough_start(&self, plan: &Plan) -> Option<Levels> {
        let level = (self.step_tolerance(plan, &Levels::default()) / LOOSEST_STEP).log(GAIN_PER_LEVEL).round() as i32;
        (level < 0).then(|| Levels::default().with(Axis::Time, level))
    }
}

impl Stepper for Steps<'_> {
    fn potential(&self) -> &dyn Potential {
        &*self.integrator.system().potential
    }

    fn elapsed(&self) -> f64 {
        self.integrator.time()
    }

    fn advance(&mut self) -> Result<(), Stop> {
        self.integrator.advance().map_err(|_| Stop::Diverged)
    }

    fn at(&self, elapsed: f64) -> SolverState {
        let (mut theta, mass) = (self.integrator.at(elapsed), self.integrator.system().mass.clone());
        let carried = theta.slice(s![.., mass.len()..]).to_owned();
        if !carried.is_empty() {
            theta = theta.slice(s![.., ..mass.len()]).to_owned();
        }
        let own = Cloud { theta, mass };
        SolverState {
            law: if let Some(mirror) = self.mirror { mirror.unfold(own.view()) } else { own },
            condensed: None,
            carried,
        }
    }

    fn work(&self) -> f64 {
        self.integrator.evaluations() as f64 * self.each + self.potential().surcharge()
    }

    fn describe(&self) -> &'static str {
        describe_steps(&self.integrator)
    }

    fn is_confined(&self, rows: std::ops::Range<usize>) -> bool {
        self.integrator.system().confinement.as_ref().is_some_and(|confinement| confinement.holds(rows))
    }
}
