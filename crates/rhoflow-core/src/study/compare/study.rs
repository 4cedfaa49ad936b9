//! `compare` as a study.

use super::comparison::Comparison;
use super::finite::Finite;
use super::rounds::Pair;
use crate::coupling::{Checkpointer, CouplingState};
use crate::driver::{Solved, kernel, on_steps};
use crate::model::{Init, Optimizer, Problem, Update};
use crate::outcome::{Outcome, Solver};
use crate::study::footprint::Footprint;
use crate::study::forecast::{check_one_step, forecast};
use crate::study::interface::{LimitSolution, Study};
use crate::study::{finite_step, plan};
use crate::{Monitor, Refusal, Status};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::time::Instant;

/// The terms keep so many sums of the size of the weights, and saving holds them, a copy and a growing buffer.
const COPIES_WITH_TERMS: f64 = 23.0;
const COPIES_IN_SAVING: f64 = 4.0;
/// A tighter limit aims at this share of the error that would just do, and no lower than rounding allows.
const MARGIN: f64 = 0.7;
const TIGHTEST: f64 = 1e-12;

/// What trains the network.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Trainee {
    #[default]
    Sgd,
    Flow,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CompareOptions {
    pub with: Trainee,
    /// Whether to split the gap into its terms.
    pub terms: bool,
    /// Whether to add the band that SGD is expected in.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub forecast: bool,
}

impl Trainee {
    fn solver(self) -> Solver {
        match self {
            Self::Sgd => Solver::Sgd,
            Self::Flow => Solver::Flow,
        }
    }
}

impl Study for CompareOptions {
    fn name(&self) -> &'static str {
        "compare"
    }

    fn solvers(&self) -> Vec<Solver> {
        vec![Solver::Limit, self.with.solver()]
    }

    fn run(
        &self,
        problem: &Problem,
        limit: Option<&LimitSolution>,
        monitor: &dyn Checkpointer,
    ) -> Result<Outcome, Refusal> {
        compare(problem, *self, limit, monitor).map(Comparison::into_outcome)
    }

    fn check(&self) -> Result<(), Refusal> {
        if self.forecast && self.with == Trainee::Flow {
            return Err(Refusal::new(
                "--forecast",
                "a forecast is of SGD, not of a flow",
                "remove it, or `--with flow`",
            ));
        }
        Ok(())
    }

    fn can_end_early(&self) -> bool {
        true
    }

    fn is_whole(&self, outcome: &Outcome) -> bool {
        Comparison::gaps_in(outcome).is_some()
    }

    fn footprint(&self, problem: &Problem) -> Footprint {
        let mut footprint = Footprint::of(problem, &self.solvers());
        if self.terms {
            footprint.checkpoint *= COPIES_WITH_TERMS;
            footprint.known += COPIES_IN_SAVING * footprint.checkpoint;
        }
        footprint
    }
}

/// If the problem's limit is `known`, it is solved again only where the gaps need it finer.
pub fn compare(
    problem: &Problem,
    options: CompareOptions,
    known: Option<&LimitSolution>,
    monitor: &dyn Checkpointer,
) -> Result<Comparison, Refusal> {
    let (started, whole) = (Instant::now(), problem);
    check(problem, options)?;
    if problem.solver.finite_step && options.with == Trainee::Flow {
        return of_overlaps(problem, monitor)
            .map(|comparison| Comparison { seconds: started.elapsed().as_secs_f64(), ..comparison });
    }
    let problem = &*if options.with == Trainee::Sgd { problem.in_frame()? } else { Cow::Borrowed(problem) };
    // The plan is made first, so that a problem without a limit is refused before any network is trained.
    let plan = plan::limit(problem)?;
    let finite = Finite::new(problem, options.with.solver(), monitor)?;
    let aligned = Problem { times: finite.times(), ..problem.clone() };
    let plan = plan.for_problem(&aligned).unspanned();
    let solution = match known.filter(|known| known.has_times(&aligned.times)) {
        Some(known) => Cow::Borrowed(known),
        None => Cow::Owned(LimitSolution::of(plan.clone(), Instant::now(), monitor)?),
    };
    let (limit, run) = (solution.solved(plan), solution.run());
    // A sampled limit gains a digit only at a hundred times the work, and a given network's flow is its own limit.
    let is_own_limit = matches!(problem.init, Init::Given(_)) && options.with == Trainee::Flow;
    let pair =
        Pair { finite, limit: &limit, terms: options.terms, is_refinable: !limit.plan.is_sampled() && !is_own_limit };
    let (network, state, note) = pair.couple(run.status == Status::Ok, monitor)?;
    let mut comparison = Comparison::new(run, (options.with.solver(), network), state);
    comparison.notes.extend(note);
    let mut stepped = Problem { times: aligned.times.clone(), ..whole.clone() };
    stepped.sgd.step = pair.finite.step();
    if whole.solver.finite_step {
        comparison.keep_steps(&stepped, monitor)?;
    } else if let Some(exact) = kernel::solve(&aligned, monitor)? {
        comparison.limit = exact;
        comparison.set_risk_gap();
    } else {
        if pair.is_refinable {
            tighten_risk(&mut comparison, &aligned, monitor)?;
        }
        comparison.suggest_steps(&stepped, monitor);
    }
    pair.conclude(&mut comparison);
    if options.forecast {
        comparison.add_forecast(forecast(&stepped, (!whole.sgd.reduced).then_some(&solution), monitor)?);
    }
    Ok(Comparison { seconds: started.elapsed().as_secs_f64(), ..comparison })
}

fn check(problem: &Problem, options: CompareOptions) -> Result<(), Refusal> {
    let (with_flow, keeps_steps) = (options.with == Trainee::Flow, problem.solver.finite_step);
    if options.terms && problem.optimizer.update != Update::Plain {
        let key = if problem.optimizer.update.adam().is_some() { "train.optimizer" } else { "train.momentum" };
        let message = "the terms split plain steps, each of which is one sample's force";
        return Err(Refusal::new(key, message, "remove it, or `--terms`"));
    }
    if options.terms && !problem.is_plain() {
        let key = if problem.has_stages() {
            "train.stages"
        } else if problem.is_linearized {
            "network.linearized"
        } else {
            "train.rate.a"
        };
        let message = "the terms are those of one run of plain steps on the network itself";
        return Err(Refusal::new(key, message, "remove it, or `--terms`"));
    }
    if problem.ever(Optimizer::is_noisy) && problem.ever(|optimizer| optimizer.is_a_optimal) {
        let message = "a twin that takes its neuron's noise has no best a";
        return Err(Refusal::new("train.temperature", message, "run `limit` and the network apart"));
    }
    if options.forecast {
        check_one_step(problem)?;
    }
    if options.terms && with_flow && keeps_steps {
        let message = "a flow with finite steps has no twins, and so no terms";
        return Err(Refusal::new("solver.finite_step", message, "remove it, `--terms` or `--with flow`"));
    }
    if options.terms && !with_flow && problem.sgd.reduced {
        let message = "the terms are sums of vectors in the whole space, which a reduced run does not keep";
        return Err(Refusal::new("train.reduced", message, "remove it, or `--terms`"));
    }
    if keeps_steps { finite_step::check(problem) } else { Ok(()) }
}

/// A flow with finite steps follows no single neuron, so only the risks are compared.
fn of_overlaps(problem: &Problem, monitor: &dyn Monitor) -> Result<Comparison, Refusal> {
    let problem = on_steps(problem, monitor)?;
    let flow = finite_step::solve(&problem, Solver::Flow, monitor)?;
    let plain = LimitSolution::new(&problem, monitor)?.run();
    let mut comparison = Comparison::new(plain, (Solver::Flow, flow), CouplingState::default());
    comparison.keep_steps(&problem, monitor)?;
    comparison.status = comparison.network().map_or(Status::Ok, |flow| flow.status).max(comparison.limit.status);
    Ok(comparison)
}

/// Refines the limit's risk further, if its error is not small beside the gap. What is gained is kept, converged or not.
fn tighten_risk(comparison: &mut Comparison, problem: &Problem, monitor: &dyn Monitor) -> Result<(), Refusal> {
    if comparison.risk_excess() <= 1.0
        || comparison.limit.status != Status::Ok
        || comparison.t.len() < problem.times.len()
    {
        return Ok(());
    }
    let (error, unit) = (comparison.limit.risk_error.peak(), problem.data.label_unit().powi(2));
    let mut tighter = problem.clone();
    tighter.solver.tolerance = Some((MARGIN * error / comparison.risk_excess() / comparison.limit.scale).max(TIGHTEST));
    let Ok(Solved { refined, .. }) = Solved::new(plan::limit(&tighter)?, monitor) else { return Ok(()) };
    if refined.status == Status::Interrupted {
        comparison.limit.status = refined.status;
    } else if refined.risk.len() == problem.times.len() && unit * refined.error.peak() < error {
        [comparison.limit.risk, comparison.limit.risk_error] =
            [refined.risk, refined.error].map(|curve| curve.iter().map(|risk| unit * risk).collect());
        comparison.set_risk_gap();
    }
    Ok(())
}
