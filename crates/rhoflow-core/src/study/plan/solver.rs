//! Which solver moves a plan's neurons, and how fine its steps are at each level.

use super::layout::Layout;
use super::start::Start;
use super::{Plan, SAMPLED_TOLERANCE};
use crate::model::{A, B, Method, Mirror, W};
use crate::solver::grid::Grid;
use crate::solver::langevin::Langevin;
use crate::solver::particles::{Mirrors, Particles};
use crate::solver::path::{Path, Stepper};
use crate::study::SECOND;
use crate::study::refine::{Axis, Levels};
use crate::{Monitor, Refusal, Unwatched};
use ndarray::ArrayView2;

/// The default tolerance on a grid of one or two axes.
const GRID_TOLERANCE: f64 = 1e-3;
/// The largest relative error in a step of a smooth flow.
const LOOSEST_STEP: f64 = 3e-4;
/// Mirrors are sought among the first so many relevant directions.
const MOST_MIRRORED: usize = 6;

#[derive(Clone)]
pub enum Solver {
    Particles,
    /// With temperature.
    Langevin,
    Grid(Box<Layout>),
}

impl<'a> Plan<'a> {
    /// The plan of a limit, on a grid if it is asked for, or if there is a temperature and few enough variables.
    pub(super) fn with_limit_solver(mut self) -> Result<Self, Refusal> {
        let (problem, noisy) = (self.problem, self.problem.dynamics.temperature.is_some());
        let space = self.reduced_space();
        if noisy && space.is_some_and(|space| space.blocks[0].is_infinite()) {
            let message = "with a temperature, r drifts by τ(d − k − 1)/r, which has no limit in infinite dimension";
            return Err(Refusal::new("train.temperature", message, "solve the limit at a finite `dim`"));
        }
        let layout = match (problem.solver.method, Layout::new(problem, self.start.law().zip(space))) {
            (Method::Grid, layout) => Some(layout?),
            (Method::Auto, Ok(layout)) if noisy => Some(layout),
            _ => None,
        };
        if noisy || layout.is_some() {
            self.start = self.start.sampled();
        }
        if let Some(mut layout) = layout {
            self.survey(&mut layout);
            if layout.size(&Levels::default(), problem.times.len()).is_none() {
                let message =
                    "with a copy for each frozen value and each output time, the grid would not fit in memory";
                let refusal = Refusal::new("solver.method", message, "use `particles`, or fewer values or times");
                return if problem.solver.method == Method::Grid { Err(refusal) } else { Ok(self) };
            }

            let default =
                if layout.rows().count() < 3 && !self.scheme.is_sampled() { GRID_TOLERANCE } else { SAMPLED_TOLERANCE };
            (self.tolerance, self.solver) =
                (problem.solver.tolerance.unwrap_or(default), Solver::Grid(Box::new(layout)));
        }
        Ok(self)
    }

    /// Finds the grid's domain from a rough run of a thousand particles.
    fn survey(&self, layout: &mut Layout) {
        let (rough, levels) =
            (Self { tolerance: SAMPLED_TOLERANCE, ..self.clone() }, Levels::default().moved(Axis::Particles, 2));
        let end = self.problem.times.last().copied().unwrap_or(0.0);
        let mut path = rough.path(&levels, None, (end, 2.0 * SECOND), &Unwatched);
        let shares =
            [0.0].into_iter().chain((0..10).map(|i| 2f64.powi(i - 15))).chain((1..=32).map(|i| f64::from(i) / 32.0));
        let dynamics = &self.problem.dynamics;
        let events = dynamics.events().iter().copied().filter(|&event| event < dynamics.clock.elapsed(end));
        let mut looks: Vec<f64> = shares.map(|share| dynamics.clock.elapsed(share * end)).chain(events).collect();
        looks.sort_by(f64::total_cmp);
        looks.into_iter().map_while(|look| path.at_elapsed(look).ok()).for_each(|moment| layout.cover(&moment.law));
    }

    pub fn layout(&self) -> Option<&Layout> {
        if let Solver::Grid(layout) = &self.solver { Some(layout) } else { None }
    }

    pub fn axes(&self) -> Vec<Axis> {
        let own = self.layout().map_or_else(|| [vec![Axis::Time], self.start.axes()].concat(), Layout::axes);
        [own, self.scheme.axes()].concat()
    }

    /// A number in proportion to the work at these levels, or `None` if they are beyond reach.
    pub fn cost(&self, levels: &Levels) -> Option<f64> {
        if let Some(layout) = self.layout() {
            let (cells, nodes, steps) = layout.size(levels, self.problem.times.len())?;
            return Some(steps * (self.scheme.cost(levels, self.accuracy(), nodes)? + 300.0 * cells + 3e5));
        }
        let count = self.start.count(levels, self.accuracy())?;
        let steps = if matches!(self.solver, Solver::Langevin) { 2f64 } else { 1.5 }.powi(levels.of(Axis::Time));
        (self.time_tolerance(levels) > 2e-16).then_some(steps * self.scheme.cost(levels, self.accuracy(), count)?)
    }

    fn time_tolerance(&self, levels: &Levels) -> f64 {
        // Where the force jumps, each neuron's step has a large error of its own, which the risk averages away.
        // Elsewhere a step's estimate is that of the lower order, and far above its error.
        let first = if self.scheme.has_jumps() {
            (3.0 * self.tolerance).min(1e-2)
        } else {
            (15.0 * self.tolerance).min(LOOSEST_STEP)
        };
        first.max(1e-13) * 0.125f64.powi(levels.of(Axis::Time))
    }

    /// The levels with the longest time steps, if they are below 0. On a coarse rule of inputs a neuron's kink can slide
    /// along a node, which short steps would follow for ever.
    pub fn loosest_steps(&self) -> Option<Levels> {
        let level = (self.time_tolerance(&Levels::default()) / LOOSEST_STEP).log(8.0).round() as i32;
        (level < 0 && matches!(self.solver, Solver::Particles)).then(|| Levels::default().with(Axis::Time, level))
    }

    /// The potential and the particles at these levels. For a grid they are a sample of its start.
    pub fn particles(&self, levels: &Levels) -> Particles {
        Particles {
            potential: self.scheme.potential(levels, self.accuracy()),
            start: self.start.cloud(levels, self.accuracy()),
            mirrors: self.mirrors(),
            tolerance: self.time_tolerance(levels),
            precision: (30.0 * self.scheme.error()).clamp(1e-13, 1e-4),
            has_jumps: self.scheme.has_jumps(),
        }
    }

    fn mirrors(&self) -> Mirrors {
        let (Start::Product(_), Some(space)) = (&self.start, self.reduced_space()) else { return Mirrors::default() };
        let of_neurons = |sign: f64| Mirror::of(if sign < 0.0 { A } else { B }..space.first_radius());
        let rows: Vec<usize> = [A].into_iter().chain((W..space.first_radius()).take(MOST_MIRRORED)).collect();
        Mirrors { of_neurons: self.problem.activation.reflection().and_then(of_neurons), of_data: Mirror::among(&rows) }
    }

    /// The solution at these levels up to time `end`, within a `budget` of work.
    pub fn path<'m>(
        &self,
        levels: &Levels,
        tracers: Option<ArrayView2<f64>>,
        (end, budget): (f64, f64),
        monitor: &'m dyn Monitor,
    ) -> Path<'a, 'm> {
        Path { stepper: self.stepper(levels, tracers, end), clock: &self.problem.dynamics.clock, monitor, budget }
    }

    /// Only particles without noise carry `tracers`.
    pub fn stepper(&self, levels: &Levels, tracers: Option<ArrayView2<f64>>, end: f64) -> Box<dyn Stepper + 'a> {
        let (problem, dynamics) = (self.problem, &self.problem.dynamics);
        match &self.solver {
            Solver::Particles => self.particles(levels).stepper(dynamics, tracers, dynamics.clock.elapsed(end)),
            Solver::Grid(layout) => {
                let (mesh, potential) = (layout.mesh(problem, levels), self.scheme.potential(levels, self.accuracy()));
                let (start, negligible) =
                    (layout.masses(&mesh), self.tolerance.min(1e-3) * 0.1f64.powi(levels.of(Axis::Domain)));
                Grid { potential, dynamics, mesh, negligible }.stepper(start, dynamics.clock.elapsed(end))
            }
            Solver::Langevin => {
                let (Particles { potential, start, .. }, halvings) =
                    (self.particles(levels), 0.5f64.powi(levels.of(Axis::Time)));
                let outputs = problem.times.iter().chain([&problem.horizon]).map(|&t| dynamics.clock.elapsed(t));
                let mut marks: Vec<f64> = outputs.chain(dynamics.events().iter().copied()).collect();
                marks.sort_by(f64::total_cmp);
                // A network has its own noise; each replica of the limit has another.
                let seed = if matches!(self.start, Start::Given(_)) {
                    problem.sgd.seed
                } else {
                    !(levels.of(Axis::Particles).wrapping_add(8) as u64)
                };
                let blocks = self.reduced_space().map(|space| space.blocks.clone()).unwrap_or_default();
                let (tolerance, longest) = (
                    self.tolerance.min(1e-2) * halvings * halvings,
                    dynamics.clock.elapsed(problem.horizon) / 30.0 * halvings,
                );
                Langevin {
                    potential,
                    dynamics,
                    blocks,
                    marks,
                    seed,
                    tolerance,
                    longest,
                    least_depth: levels.of(Axis::Stations) as u32 + levels.of(Axis::Time) as u32,
                }
                .stepper(start)
            }
        }
    }

    /// In words, the particles or the cells at some `levels`, and what the risk was refined to.
    pub fn describe(&self, levels: &Levels, finest: &Levels) -> String {
        let start = || self.start.describe(levels, finest, self.accuracy());
        let neurons = match &self.solver {
            Solver::Grid(layout) => format!("{}, extrapolated from two grids", layout.describe(levels)),
            Solver::Langevin if self.start.axes().is_empty() => format!("{} with noise", start()),
            Solver::Langevin => format!("{}, with noise, in independent replicas", start()),
            Solver::Particles => start(),
        };
        format!("{neurons}; {}", self.scheme.describe(finest))
    }
}
