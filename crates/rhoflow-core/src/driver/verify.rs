//! The checks that `limit` and `flow` make on the solution that they describe.

use super::checks::{self, Claim};
use super::solved::Solved;
use crate::Note;
use crate::model::Cloud;
use crate::potential::{Potential, Smoothing};
use crate::solver::Plan;

use ndarray::Array2;

/// A check allows this many times the errors that are known, since they are estimates.
const SLACK: f64 = 3.0;
/// The share of the search's work that the first fresh inputs may take.
const SHARE_OF_WORK: f64 = 0.01;

impl Solved<'_> {
    /// Given the particles at the `start` and at the `last` time, and the penalty at each time.
    pub(super) fn check(
        &self,
        last: f64,
        potential: &dyn Potential,
        [start, end]: [&Cloud; 2],
        penalties: &[f64],
    ) -> Vec<Note> {
        let (plan, problem, refined) = (&self.plan, self.plan.problem, &self.refined);
        let allowed = plan.tolerance * plan.summary.scale;
        let error = SLACK * (allowed + refined.axes.iter().map(|(_, error)| error).sum::<f64>());
        let mut failures = Vec::from_iter(
            problem.is_plain().then(|| checks::tiny_start(potential, start, &problem.optimizer)).flatten(),
        );
        // A jump of the activation adds nothing to the force, which is then no gradient.
        let is_gradient = problem.optimizer.update.adam().is_none() && !problem.activation.has_jumps();
        if plan.is_gradient_flow() && problem.optimizer.temperature.is_none() && is_gradient && !problem.has_stages() {
            let allowed = if problem.optimizer.weight_decay > 0.0 { error } else { 2.0 * allowed };
            failures.extend(checks::descent(&problem.times, &refined.risk, penalties, allowed));
        }
        if !plan.scheme.is_finite_set() {
            let silent = Cloud::uniform(Array2::zeros((start.theta.nrows(), 1)));
            failures.extend(checks::zero_predictor(&plan.at(last).summary, potential.risk(silent.view()), error));
            failures.extend(self.on_fresh_inputs(
                plan.at(last),
                end,
                Claim { risk: potential.risk(end.view()), error },
            ));
        }
        failures
    }

    fn on_fresh_inputs(&self, plan: &Plan, cloud: &Cloud, claim: Claim) -> Option<Note> {
        let (problem, population) = (plan.problem, plan.population.as_ref()?);
        let budget = SHARE_OF_WORK * self.refined.work;
        let Some(space) = plan.coordinates.reduced() else {
            let network = plan.coordinates.expand(cloud.clone());
            return checks::network_on_fresh_inputs(problem, &plan.summary, population, &network, (claim, budget));
        };
        let nodes = plan.scheme.cosine_nodes(&self.refined.levels);
        let each = cloud.count() as f64
            * Smoothing::points(&space.blocks, nodes as f64)
            * (problem.activation.tape().work() + 10.0);
        checks::fresh_inputs(&plan.summary, claim, (budget, each), |count, round| {
            // A disagreement may be the fault of too few nodes here, so they grow too, where there is one block.
            let nodes = if space.blocks.len() == 1 { nodes << round } else { nodes };
            let usual = || plan.field(population.sobol(count, checks::FRESH_SEED), nodes);
            let field = plan.scheme.own_inputs(&self.refined.levels, plan.accuracy(), count).unwrap_or_else(usual);
            let predictions = field.predictions(cloud.view());
            (field, predictions)
        })
    }
}
