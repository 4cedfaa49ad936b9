//! The grid at any levels.

use super::domain::{Domain, Size};
use super::mesh::stage_work;
use super::steps::Equation;
use crate::numerics::parallel::SECOND;
use crate::refine::{Axis, Levels};
use crate::solver::path::Stepper;
use crate::solver::plan::{Method, Plan, SAMPLED_TOLERANCE};
use crate::{Refusal, Unwatched};
use ndarray::ArrayView2;

/// The default tolerance on one or two axes. On three, each digit costs what it does by sampling.
const TOLERANCE: f64 = 1e-3;
/// Steps are limited by the drift, as 1/cells, and by the diffusion, as 1/cells². This power lies between.
const STEPS_BY_CELLS: f64 = 1.5;
/// The fewest stages, as a share of that power: two for each of as many steps as there are cells across, up to 400.
const FEWEST_STEPS: f64 = 0.1;
/// The survey: its level of particles, which gives a thousand, and its work.
const SURVEY_LEVEL: i32 = 2;
const SURVEY_WORK: f64 = 2.0 * SECOND;

pub struct Grid(Domain);

impl Grid {
    /// Finds the domain's extent from a rough run of a plan with sampled particles.
    pub fn surveyed(mut domain: Domain, plan: &Plan) -> Result<Self, Refusal> {
        let (optimizer, times) = (&plan.problem.optimizer, &plan.problem.times);
        let (rough, end) =
            (Plan { tolerance: SAMPLED_TOLERANCE, ..plan.clone() }, times.last().copied().unwrap_or(0.0));
        let mut path =
            rough.path(&Levels::default().moved(Axis::Particles, SURVEY_LEVEL), None, (end, SURVEY_WORK), &Unwatched);
        // At even times, and at doubling ones before them, to see a fast start too.
        let shares =
            [0.0].into_iter().chain((0..10).map(|i| 2f64.powi(i - 15))).chain((1..=32).map(|i| f64::from(i) / 32.0));
        let events = optimizer.events().iter().copied().filter(|&event| event < optimizer.clock.elapsed(end));
        let mut looks: Vec<f64> = shares.map(|share| optimizer.clock.elapsed(share * end)).chain(events).collect();
        looks.sort_by(f64::total_cmp);
        looks.into_iter().map_while(|look| path.at_elapsed(look).ok()).for_each(|state| domain.cover(&state.law));
        if domain.size(&Levels::default(), times.len()).is_none() {
            let message = "with a copy for each frozen value and each output time, the grid would not fit in memory";
            return Err(Refusal::new("solver.method", message, "use `particles`, or fewer values or times"));
        }
        Ok(Self(domain))
    }

    pub fn default_tolerance(&self, plan: &Plan) -> f64 {
        if self.0.rows().count() < 3 && !plan.scheme.is_sampled() { TOLERANCE } else { SAMPLED_TOLERANCE }
    }
}

impl Method for Grid {
    fn axes(&self, _: &Plan) -> Vec<Axis> {
        self.0.axes()
    }

    fn cost(&self, plan: &Plan, levels: &Levels) -> Option<f64> {
        let Size { cells, nodes, across } = self.0.size(levels, plan.problem.times.len())?;
        let stage = plan.scheme.cost(levels, plan.accuracy(), nodes)? + stage_work(cells, self.0.rows().count());
        Some((across as f64).powf(STEPS_BY_CELLS) * stage)
    }

    /// Its cost counts the steps already.
    fn least_work(&self, plan: &Plan, levels: &Levels) -> Option<f64> {
        Some(FEWEST_STEPS * self.cost(plan, levels)?)
    }

    fn stepper<'a>(
        &self,
        plan: &Plan<'a>,
        levels: &Levels,
        _: Option<ArrayView2<f64>>,
        end: f64,
    ) -> Box<dyn Stepper + 'a> {
        let mesh = self.0.mesh(plan.problem, levels);
        let (start, negligible) =
            (self.0.masses(&mesh), plan.tolerance.min(TOLERANCE) * 0.1f64.powi(levels.of(Axis::Domain)));
        Equation { potential: plan.potential(levels), optimizer: &plan.problem.optimizer, mesh, negligible }
            .stepper(start, end)
    }

    fn describe(&self, _: &Plan, levels: &Levels, _: &Levels) -> String {
        format!("{}, extrapolated from two grids", self.0.describe(levels))
    }

    fn is_sampled(&self, _: &Plan) -> bool {
        false
    }

    fn follows_neurons(&self, _: &Plan) -> bool {
        false
    }

    fn half_as_fine(&self, levels: &Levels) -> Option<Levels> {
        Some(levels.moved(Axis::Cells, -2))
    }
}
