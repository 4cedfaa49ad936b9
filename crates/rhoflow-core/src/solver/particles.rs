//! Weighted particles that follow dθ/dt = 2·G in their own field: the limit in reduced coordinates, or a network's flow.

use super::Stop;
use super::path::{Moment, Stepper};
use super::saddle::Confinement;
use crate::model::{Cloud, CloudView, Dynamics, Mirror};
use crate::numerics::ode::{Integrator, State, System};
use crate::potential::Potential;
use ndarray::{ArrayView2, Axis, s};

/// A discretised problem.
pub struct Particles {
    pub potential: Box<dyn Potential>,
    pub start: Cloud,
    pub mirrors: Mirrors,
    /// The relative error allowed in a time step.
    pub tolerance: f64,
    /// The relative size of a force that cannot be told from zero.
    pub precision: f64,
    /// Whether the force is discontinuous.
    pub has_jumps: bool,
}

/// The symmetries that may halve the particles.
#[derive(Default)]
pub struct Mirrors {
    /// If σ(−u) = ±σ(u), the neuron (±a, −b, −s, r) is the same function as (a, b, s, r), whatever the data.
    pub of_neurons: Option<Mirror>,
    /// Those to ask the potential about.
    pub of_data: Vec<Mirror>,
}

struct Steps<'a> {
    integrator: Integrator<Motion<'a>>,
    /// The work of an evaluation.
    each: f64,
    /// What gives the other half, if only one is followed.
    mirror: Option<Mirror>,
}

struct Motion<'a> {
    potential: Box<dyn Potential>,
    dynamics: &'a Dynamics,
    mass: Vec<f64>,
    weights: Vec<f64>,
    confinement: Option<Confinement>,
    /// The columns that it holds: the tracers too, if they start where the symmetry is.
    confined: usize,
    has_jumps: bool,
}

impl Motion<'_> {
    fn velocity_at(&self, y: &State, points: Option<ArrayView2<f64>>) -> State {
        let own = s![.., ..self.mass.len()];
        let mut velocity = self.potential.force(CloudView { theta: y.slice(own), mass: &self.mass }, points);
        self.dynamics.velocity(points.map_or(y.view(), ArrayView2::reborrow), velocity.view_mut());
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

    fn velocity_in_field(&self, y: &State, moved: &State) -> State {
        self.velocity_at(y, Some(moved.view()))
    }

    fn weights(&self) -> &[f64] {
        &self.weights
    }

    fn has_jumps(&self) -> bool {
        self.has_jumps
    }
}

impl Particles {
    /// Leaves half of the start, if a mirror gives the other.
    fn halve(&mut self) -> Option<Mirror> {
        let Self { potential, start, mirrors, .. } = self;
        let folded =
            |mirror: Mirror| Some((mirror, mirror.fold(start.view()).filter(|half| half.count() < start.count())?));
        let (mirror, half) = mirrors.of_neurons.and_then(folded).or_else(|| {
            let mut symmetries = mirrors.of_data.iter().copied().filter(|&mirror| potential.is_symmetric(mirror));
            symmetries.find_map(folded).inspect(|&(mirror, _)| potential.symmetrise(mirror))
        })?;
        *start = half;
        Some(mirror)
    }

    /// Their steps as far as `end` on the schedule's clock, with *tracers* that ride in their field without adding to it.
    pub fn stepper<'a>(
        mut self,
        dynamics: &'a Dynamics,
        tracers: Option<ArrayView2<f64>>,
        end: f64,
    ) -> Box<dyn Stepper + 'a> {
        let confinement = Confinement::find(&*self.potential, &self.start, dynamics.rates, self.precision);
        let mirror = self.halve();
        let Cloud { mut theta, mass } = self.start;
        let mut weights = mass.clone();
        if let Some(tracers) = tracers {
            weights.resize(mass.len() + tracers.ncols(), 1.0 / tracers.ncols() as f64);
            theta = ndarray::concatenate![Axis(1), theta, tracers].as_standard_layout().into_owned();
        }
        let each = self.potential.work(mass.len(), theta.ncols()) + 120.0 * theta.len() as f64 + 1e5;
        let confined =
            if confinement.as_ref().is_some_and(|held| held.contains(&theta)) { theta.ncols() } else { mass.len() };
        let Self { potential, has_jumps, tolerance, .. } = self;
        let motion = Motion { potential, dynamics, mass, weights, confinement, confined, has_jumps };
        Box::new(Steps { integrator: Integrator::new(motion, theta, end, tolerance), each, mirror })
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

    fn at(&self, elapsed: f64) -> Moment {
        let (mut theta, mass) = (self.integrator.at(elapsed), self.integrator.system().mass.clone());
        let carried = theta.slice(s![.., mass.len()..]).to_owned();
        if !carried.is_empty() {
            theta = theta.slice(s![.., ..mass.len()]).to_owned();
        }
        let own = Cloud { theta, mass };
        Moment {
            law: if let Some(mirror) = self.mirror { mirror.unfold(own.view()) } else { own },
            condensed: None,
            carried,
        }
    }

    fn work(&self) -> f64 {
        self.integrator.evaluations() as f64 * self.each + self.potential().surcharge()
    }

    fn describe(&self) -> &'static str {
        if self.integrator.implicit_steps() > 0 {
            "explicit and stiff (Rosenbrock) time steps"
        } else {
            "adaptive Runge–Kutta steps"
        }
    }

    fn is_confined(&self, rows: std::ops::Range<usize>) -> bool {
        self.integrator.system().confinement.as_ref().is_some_and(|confinement| confinement.holds(rows))
    }
}
