//! The run of a solved plan: its refined risk, and all else from a single solution.

use super::gauge::Gauge;
use super::refinable::described;
use super::solved::Solved;
use super::{checks, probes};
use crate::measure::{Observation, Recorder, Setting};
use crate::model::{Cloud, CloudView, Network};
use crate::numerics::parallel::SECOND;
use crate::outcome::{Arrays, Density, Kept, Run, Snapshot, Solver};
use crate::refine::{Axis, Levels};
use crate::solver::Plan;
use crate::solver::particles::LOOSEST_STEP;
use crate::solver::path::{Path, SolverState};
use crate::{Monitor, NoteKind, Status, Stop};
use ndarray::{ArrayD, Axis as Along};
use std::time::Instant;

/// The error in L¹ that a grid's density is refined to, if that is cheap.
const DENSITY_ERROR: f64 = 0.005;

const SADDLE: &str = "At dim = inf, symmetry keeps the neurons orthogonal to some relevant direction, so the limit stays on a \
    plateau. Finite networks in finite dimension will leave it, wherever it is a saddle: solve the limit at a finite `dim` to see when.";

impl Solved<'_> {
    pub fn run(&self, started: Instant, monitor: &dyn Monitor) -> Run {
        let (Self { plan, refined, .. }, times) = (self, &self.plan.problem.times[..self.refined.risk.len()]);
        let described = self.describe(times, monitor).unwrap_or_else(|stop| {
            let text = "The work allowed ran out before any curve but the risk. Raise `solver.effort`.";
            let notes = Vec::from_iter((stop == Stop::OutOfWork).then(|| NoteKind::Remark.note(text)));
            Run {
                status: stop.into(),
                notes,
                method: plan.describe(&refined.levels, &refined.finest),
                ..Run::default()
            }
        });
        let mut run = Run {
            status: refined.status.max(described.status),
            t: times.to_vec(),
            risk: refined.risk.clone(),
            risk_error: refined.error.clone(),
            scale: plan.summary.scale,
            tolerance: Some(plan.tolerance),
            notes: [&plan.notes[..], &described.notes].concat(),
            ..described
        };
        run.notes.extend(self.explain(&run).map(|text| NoteKind::Remark.note(text)));
        run.restore_units(plan.problem.data.label_unit());
        Run { seconds: started.elapsed().as_secs_f64(), ..run }
    }

    /// Why the run is not `ok`.
    fn explain(&self, run: &Run) -> Option<String> {
        let (plan, refined, reached) = (&self.plan, &self.refined, run.t.last().copied().unwrap_or(0.0));
        match run.status {
            Status::Unconverged if run.t.len() < plan.problem.times.len() => Some(format!(
                "The work allowed ran out after t = {reached}. Raise `solver.effort`, or shorten `train.time`."
            )),
            // A failed check has its own note.
            Status::Unconverged if refined.status == Status::Ok => None,
            Status::Unconverged if self.excess() <= 1.0 => {
                Some("The test risk misses the tolerance. Raise `solver.effort` or `solver.tolerance`.".to_owned())
            }
            Status::Unconverged if refined.error.peak() <= plan.tolerance * run.scale => Some(self.explain_relative()),
            Status::Unconverged => {
                let worst = refined.worst.filter(|(_, error)| *error > plan.fixed_error() * run.scale);
                let source = worst.map(|(axis, _)| axis.describe(&plan.problem.space().variables()));
                Some(format!(
                    "The error is {:.1e} of the scale, above the tolerance {:.1e}; most of it comes from {}. Raise \
                     `solver.effort` or `solver.tolerance`.",
                    refined.error.peak() / run.scale,
                    plan.tolerance,
                    source.as_deref().unwrap_or("the target's Hermite coefficients, or rounding")
                ))
            }
            Status::Diverged if !plan.is_gradient_flow() => Some(format!(
                "With this step the solution blows up after t = {reached}, as SGD would. Lower `train.step`."
            )),
            Status::Diverged => Some(format!(
                "The solution is not finite after t = {reached}. Check that the activation has a finite mean square, or \
                 start smaller."
            )),
            Status::Ok | Status::Interrupted => None,
        }
    }

    fn explain_relative(&self) -> String {
        let (gauge, refined) = (Gauge::of_risk(&self.plan), &self.refined);
        let points = self.plan.problem.times.iter().zip(refined.risk.iter().zip(refined.error.iter()));
        let missed = points.into_iter().find(|(_, (risk, error))| **error > gauge.allowed(**risk));
        let t = missed.map_or(0.0, |(&t, _)| t);
        format!(
            "At t = {t:.3e} the error first passes `solver.relative_tolerance` of the risk less the label noise. Raise it or \
             `solver.effort`; or, if the risk is then near rounding, shorten `train.time`."
        )
    }

    /// The run at these times, without its risk.
    fn describe(&self, times: &[f64], monitor: &dyn Monitor) -> Result<Run, Stop> {
        let plan = &self.plan;
        if plan.method.half_as_fine(&self.refined.levels).is_some() {
            let mut run = self.on_grids(times, monitor)?;
            self.add_movement(&mut run, monitor);
            return Ok(run);
        }
        let mut run = match self.kept.as_ref().filter(|_| times.last() == Some(&self.end(times))) {
            Some((levels, replay)) => {
                let clock = &plan.problem.optimizer.clock;
                self.read(Path { stepper: Box::new(replay), clock, monitor, budget: 0.0 }, levels, times)?
            }
            None => self.pass(&described(plan.solver, &self.refined.levels), times, monitor)?,
        };
        if plan.solver == Solver::Limit && plan.carries_tracers() && monitor.wants_tracers() {
            self.trace(&mut run, monitor);
        }
        Ok(run)
    }

    /// The time whose neurons the run keeps.
    fn end(&self, times: &[f64]) -> f64 {
        let (problem, last) = (self.plan.problem, times.last().copied().unwrap_or(0.0));
        if self.plan.solver == Solver::Flow && times.len() == problem.times.len() { problem.horizon } else { last }
    }

    fn pass(&self, levels: &Levels, times: &[f64], monitor: &dyn Monitor) -> Result<Run, Stop> {
        self.read(self.path(levels, None, self.end(times), monitor), levels, times)
    }

    fn read(&self, mut path: Path, levels: &Levels, times: &[f64]) -> Result<Run, Stop> {
        let (plan, problem, mut run) = (&self.plan, self.plan.problem, Run::default());
        let (start, count) = (path.at(0.0)?, problem.times.len());
        let (setting, refined) = (probes::setting(plan, levels, false), &self.refined);
        let sources = if plan.scheme.is_finite_set() { setting.sources } else { start.sources().count() };
        let mut recorder = Recorder::new(Setting { sources, work: refined.work / count as f64, ..setting });
        let inexactness =
            (refined.error.peak() + refined.axes.iter().map(|(_, error)| error).sum::<f64>()) / plan.summary.scale;
        let (mut densities, mut penalties) = (Vec::new(), Vec::new());
        for &t in times {
            recorder.follow(&mut path, t)?;
            let state @ SolverState { law, condensed, .. } = &path.at(t)?;
            if recorder.keeps_next(&run) {
                let Arrays { weights, law, .. } = self.predictor(&path, state);
                run.arrays.kept.push(Kept { t, weights, law });
            }
            let (reduced, condensed, is_last) =
                (&plan.coordinates.reduce(law), condensed.as_ref(), Some(&t) == times.last());
            recorder.record(
                &mut run,
                &Observation {
                    t,
                    is_last,
                    start: &start.law,
                    inexactness,
                    law,
                    reduced,
                    condensed,
                    path: Some(&path),
                    estimate: None,
                },
            );
            penalties.push(problem.optimizer.penalty(law));
            densities.extend(path.stepper.mesh().map(|mesh| mesh.on_axes(&law.mass)));
        }
        for (estimated, estimate) in recorder.estimated().iter().zip(&refined.others) {
            probes::apply(&mut run, count, estimated, estimate, &refined.error, plan.tolerance);
        }
        recorder.finish(&mut run);
        if let Some(&last) = times.last().filter(|_| self.refined.status == Status::Ok) {
            let end = path.at(last)?;
            checks::record(
                &mut run,
                self.check(last, path.potential(), [&start, &end].map(SolverState::sources), &penalties),
            );
        }
        let last = path.at(self.end(times))?;
        let Arrays { weights, origin, law, .. } = self.predictor(&path, &last);
        (run.arrays.weights, run.arrays.origin, run.arrays.law) = (weights, origin, law);
        self.close(&mut run, &path, &densities);
        run.method = format!("{}; {}", plan.describe(levels, &self.refined.finest), path.stepper.describe());
        Ok(run)
    }

    /// The arrays that predict at one time: a limit's particles, or a flow's weights.
    fn predictor(&self, path: &Path, state: &SolverState) -> Arrays {
        let (plan, problem) = (&self.plan, self.plan.problem);
        let is_condensed = path.stepper.mesh().is_some() || problem.is_linearized;
        let neurons = plan.coordinates.expand(if is_condensed { state.sources() } else { &state.law }.clone());
        let network =
            |cloud: CloudView| Some(Network::from_columns(cloud.theta, problem.layout(), problem.init.has_bias()));
        let [weights, origin] = match plan.solver {
            Solver::Limit => return Arrays { law: Some(neurons), ..Arrays::default() },
            _ if plan.coordinates.reduced().is_some() => [None, None],
            _ if problem.is_linearized => neurons.view().now_and_origin().map(network),
            _ => [network(neurons.view()), None],
        };
        Arrays { weights, origin, ..Arrays::default() }
    }

    /// Adds what only the end of a pass knows.
    fn close(&self, run: &mut Run, path: &Path, densities: &[ArrayD<f64>]) {
        let (plan, problem) = (&self.plan, self.plan.problem);
        if let Some(mesh) = path.stepper.mesh() {
            let axes = problem.space().variables().into_iter().zip(&mesh.variables);
            let edges = axes.filter_map(|(name, axis)| Some((name, axis.edges.clone()?))).collect();
            let mass = ndarray::stack(Along(0), &densities.iter().map(|mass| mass.view()).collect::<Vec<_>>());
            run.arrays.density = mass.ok().map(|mass| Density { edges, mass });
        }
        let infinite = plan.coordinates.reduced().filter(|space| space.blocks[0].is_infinite());
        if infinite.is_some_and(|space| path.stepper.is_confined(space.layout.w..space.first_radius())) {
            run.notes.push(NoteKind::Remark.note(SADDLE));
        }
    }

    /// Passes over a grid and over one half as fine: their difference measures the density's error.
    fn on_grids(&self, times: &[f64], monitor: &dyn Monitor) -> Result<Run, Stop> {
        let mut levels = self.refined.levels.with(Axis::Cells, self.refined.finest.of(Axis::Cells) - 1);
        loop {
            let (fine, coarse) = rayon::join(
                || self.pass(&levels, times, monitor),
                || self.pass(&levels.moved(Axis::Cells, -2), times, monitor),
            );
            let (mut fine, coarse) = (fine?, coarse?);
            let error = fine
                .arrays
                .density
                .iter()
                .zip(&coarse.arrays.density)
                .map(|(fine, coarse)| distance(fine, coarse) / 3.0)
                .sum::<f64>();
            // Each level halves the error.
            let affordable = |&by: &i32| {
                self.work_at(&levels.moved(Axis::Cells, by)) <= 2.0 * SECOND * self.plan.problem.solver.effort
            };
            if let Some(by) = (1..=(error / DENSITY_ERROR).log2().ceil().min(8.0) as i32).rev().find(affordable) {
                levels = levels.moved(Axis::Cells, by);
                continue;
            }
            fine.notes.push(NoteKind::Remark.note(format!(
                "The density is within about {:.1}% of the law in L¹; `free_energy` and `weak_residual` are those of that grid.",
                100.0 * error
            )));

            return Ok(fine);
        }
    }

    /// Replaces the snapshots by tracers that are spread as the law is. They need only the accuracy of a picture.
    fn trace(&self, run: &mut Run, monitor: &dyn Monitor) {
        let (Some(tracers), Some(last)) = (self.plan.start.tracers(), run.arrays.snapshots.last()) else { return };
        let rough = Plan { step_tolerance: Some(LOOSEST_STEP), ..self.plan.clone() };
        let problem = self.plan.problem;
        let budget = self.refined.work.min(0.3 * problem.budget()).max(0.5 * problem.side_budget());
        let mut path = rough.path(&self.refined.anchor, Some(tracers.theta.view()), (last.t, budget), monitor);
        let traced = |&Snapshot { t, .. }: &Snapshot| {
            Some(Snapshot::of(t, &Cloud::uniform(path.at(t).ok()?.carried), &problem.space(), problem.init.has_bias()))
        };
        if let Some(snapshots) = run.arrays.snapshots.iter().map(traced).collect() {
            run.arrays.snapshots = snapshots;
        }
    }
}

/// The largest L¹ distance over time between a density, with its cells merged in pairs, and one on half as many.
fn distance(fine: &Density, coarse: &Density) -> f64 {
    let every_other = |mass: &ArrayD<f64>, axis: usize, first: isize| {
        mass.slice_axis(Along(axis), ndarray::Slice::new(first, None, 2)).to_owned()
    };
    let merged = (1..fine.mass.ndim())
        .fold(fine.mass.clone(), |mass, axis| every_other(&mass, axis, 0) + every_other(&mass, axis, 1));
    // The start is exact, or has no density to be near.
    (merged - &coarse.mass).outer_iter().skip(1).map(|difference| difference.abs().sum()).fold(0.0, f64::max)
}
