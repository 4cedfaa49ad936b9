//! All that a run reports besides its risk, from a single solution.

use super::ladder::extrapolate;
use super::residual::WeakResiduals;
use super::{Solved, Stage, entropy};
use crate::Monitor;
use crate::model::{Cloud, Data, Network, W};
use crate::outcome::{Curve, Density, Run, Snapshot, Status};
use crate::potential::{Field, InputRule};
use crate::solver::Stop;
use crate::solver::particles::Particles;
use crate::solver::path::{Moment, Path};
use crate::study::evaluate::{self, Judges};
use crate::study::plan::{Coordinates, Solver};
use crate::study::record::{Recorder, record_movement};
use crate::study::refine::{Axis, Levels};
use crate::study::{SECOND, classes, second};
use ndarray::{ArrayD, Axis as Along};

/// The error in L¹ that a grid's density is refined to, if that is cheap.
const DENSITY_ERROR: f64 = 0.005;

const SADDLE: &str = "At dim = inf, symmetry keeps the neurons orthogonal to some relevant direction, so the limit stays on a \
    plateau. Finite networks in finite dimension will leave it, wherever it is a saddle: solve the limit at a finite `dim` to see when.";

impl Solved<'_> {
    /// The run at these times, without its risk.
    pub(super) fn describe(&self, times: &[f64], monitor: &dyn Monitor) -> Result<Run, Stop> {
        if self.plan.layout().is_some() {
            return self.on_grids(times, monitor);
        }
        let mut run = match self.kept.as_ref().filter(|_| times.last() == Some(&self.end(times))) {
            Some((levels, replay)) => {
                let clock = &self.plan.problem.dynamics.clock;
                self.read(Path { stepper: Box::new(replay), clock, monitor, budget: 0.0 }, levels, times)?
            }
            None => self.pass(&self.stage.described(&self.refined.levels), times, monitor)?,
        };
        if self.stage == Stage::Limit && matches!(self.plan.solver, Solver::Particles) && monitor.wants_portraits() {
            self.portray(&mut run, monitor);
        }
        Ok(run)
    }

    /// The time whose neurons the run keeps.
    fn end(&self, times: &[f64]) -> f64 {
        let (problem, last) = (self.plan.problem, times.last().copied().unwrap_or(0.0));
        if self.stage == Stage::Flow && times.len() == problem.times.len() { problem.horizon } else { last }
    }

    fn pass(&self, levels: &Levels, times: &[f64], monitor: &dyn Monitor) -> Result<Run, Stop> {
        self.read(self.path(levels, None, self.end(times), monitor), levels, times)
    }

    fn read(&self, mut path: Path, levels: &Levels, times: &[f64]) -> Result<Run, Stop> {
        let (plan, problem, mut run) = (&self.plan, self.plan.problem, Run::default());
        let start = path.at(0.0)?;
        let recorder = Recorder::new(
            problem,
            &plan.summary,
            plan.population.as_ref().or(problem.data.population()),
            problem.times.len(),
        );
        let each = |budget: f64| budget / times.len().max(1) as f64;
        let (count, on_set) = (start.sources().count(), plan.scheme.is_finite_set());
        let classes = classes::threshold(problem).map(|threshold| {
            (threshold, self.counting_field(count, each((0.3 * self.refined.work).clamp(0.004 * SECOND, 2.0 * SECOND))))
        });
        let test = on_set.then(|| Judges::for_test(problem, &plan.summary, count, each(second(problem)))).flatten();
        let mut residuals = (!problem.observables.is_empty())
            .then(|| WeakResiduals::new(plan, plan.finer_potential(levels), &start.law));
        let (mut densities, mut penalties) = (Vec::new(), Vec::new());
        for &t in times {
            residuals.iter_mut().try_for_each(|residuals| residuals.advance(&mut path, t))?;
            let moment = path.at(t)?;
            let (law, mesh) = (&moment.law, path.stepper.mesh());
            recorder.record(&mut run, t, &plan.reduce(law), moment.condensed.as_ref());
            residuals.iter().for_each(|residuals| residuals.record(&mut run, law));
            test.iter().for_each(|test| test.verdict(law).record_as_test(&mut run));
            penalties.push(entropy::penalty(problem, law));
            densities.extend(mesh.map(|mesh| mesh.on_axes(&law.mass)));
            if self.stage == Stage::Flow || matches!(plan.solver, Solver::Particles) {
                record_movement(&mut run, law, &start.law);
            }
            if let Some((threshold, field)) = &classes {
                let predictions = self.predict(field, path.potential(), moment.sources());
                run.classification_error
                    .get_or_insert_default()
                    .push(field.classification_error(&predictions, *threshold));
            }
            if self.stage == Stage::Limit && problem.dynamics.temperature.is_some() {
                let rest = entropy::penalty_and_entropy(problem, t, law, (plan.reduced_space(), mesh));
                run.free_energy.get_or_insert_default().push(path.potential().risk(moment.sources().view()) + rest);
            }
        }
        if let Some((_, field)) = classes.filter(|_| !on_set) {
            run.notes
                .push(format!("The classification error is counted on {} sampled inputs.", field.inputs().count()));
        }
        if let Some(&last) = times.last().filter(|_| self.refined.status == Status::Ok) {
            let end = path.at(last)?;
            run.fail(self.check(path.potential(), [&start, &end].map(Moment::sources), &penalties));
        }
        self.close(run, path, (levels, self.end(times)), densities)
    }

    /// Adds what only the end of a pass knows.
    fn close(
        &self,
        mut run: Run,
        mut path: Path,
        (levels, end): (&Levels, f64),
        densities: Vec<ArrayD<f64>>,
    ) -> Result<Run, Stop> {
        let (plan, problem, last) = (&self.plan, self.plan.problem, path.at(end)?);
        let last = Cloud { theta: plan.expand(last.sources().theta.clone()), mass: last.sources().mass.clone() };
        match self.stage {
            Stage::Flow => run.arrays.weights = Some(Network::from_columns(last.theta.view(), problem.init.has_bias())),
            Stage::Limit => run.arrays.law = Some(last),
        }
        if let Some(mesh) = path.stepper.mesh() {
            let edges = problem
                .space()
                .variables()
                .into_iter()
                .zip(&mesh.variables)
                .filter_map(|(name, axis)| Some((name, axis.edges.clone()?)));
            let mass = ndarray::stack(Along(0), &densities.iter().map(|mass| mass.view()).collect::<Vec<_>>());
            run.arrays.density = mass.ok().map(|mass| Density { edges: edges.collect(), mass });
        } else if run.free_energy.is_some() {
            run.notes.push("Approximation: `free_energy` is an estimate, since its entropy comes from the particles' nearest neighbours.".to_owned());
        }
        if plan
            .reduced_space()
            .is_some_and(|space| space.blocks[0].is_infinite() && path.stepper.is_confined(W..space.first_radius()))
        {
            run.notes.push(SADDLE.to_owned());
        }
        Ok(Run {
            method: format!("{}; {}", plan.describe(levels, &self.refined.finest), path.stepper.describe()),
            ..run
        })
    }

    /// Passes over a grid and over one half as fine: their difference extrapolates the means, and measures the density's error.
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
            let means = fine
                .observables
                .values_mut()
                .zip(coarse.observables.values())
                .map(|(fine, coarse)| (&mut fine.mean, &coarse.mean));
            means
                .chain(fine.coefficients.values_mut().zip(coarse.coefficients.values()))
                .for_each(|(fine, coarse): (&mut Curve, _)| extrapolate(fine, coarse));
            fine.notes.push(format!("The density is within about {:.1}% of the law in L¹; `free_energy` and `weak_residual` are those of that grid.", 100.0 * error));
            return Ok(fine);
        }
    }

    /// Replaces the snapshots by tracers that are spread as the law is. They need only the accuracy of a picture.
    fn portray(&self, run: &mut Run, monitor: &dyn Monitor) {
        let (Some(tracers), Some(last)) = (self.plan.portrait(), run.arrays.snapshots.last()) else { return };
        let (problem, clock) = (self.plan.problem, &self.plan.problem.dynamics.clock);
        let particles = Particles { tolerance: 3e-4, ..self.plan.particles(&self.refined.anchor) };
        let stepper = particles.stepper(&problem.dynamics, Some(tracers.theta.view()), clock.elapsed(last.t));
        let mut path = Path { stepper, clock, monitor, budget: self.refined.work.max(0.5 * SECOND) };
        let portrait = |snapshot: &Snapshot| {
            let cloud = Cloud::uniform(path.at(snapshot.t).ok()?.carried);
            Some(problem.space().snapshot(snapshot.t, &cloud, problem.init.has_bias()))
        };
        if let Some(portraits) = run.arrays.snapshots.iter().map(portrait).collect() {
            run.arrays.snapshots = portraits;
        }
    }

    /// Inputs to count the classification error on: about as many as `count` particles can predict within `budget`.
    fn counting_field(&self, count: usize, budget: f64) -> Field {
        let problem = self.plan.problem;
        match (&self.plan.coordinates, self.plan.population.as_ref().or(problem.data.population()), &problem.data) {
            (_, _, Data::Finite(set)) if self.plan.scheme.is_finite_set() => {
                evaluate::field_on(problem, InputRule::of_samples(set.training.clone()))
            }
            (Coordinates::Reduced(_), Some(population), _) => {
                let inputs =
                    ((budget / (count.max(16) * 400) as f64) as usize).next_power_of_two().clamp(1 << 10, 1 << 16);
                self.field(InputRule::sampled(population, inputs, 0))
            }
            _ => evaluate::field_on(
                problem,
                evaluate::inputs(&problem.data, true, evaluate::affordable_samples(problem, count, budget).max(1024)),
            ),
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
