//! Takes every measure of a run at its output times, and keeps the neurons at a few of them.

use super::by_stage::{by_stage, by_stage_of_steps};
use super::observation::{Boxed, Estimated, Measure, Observation, Setting};
use super::{
    classification, coefficients, free_energy, hessian, kernel, margin, movement, observables, overlap, residual,
    targets, test_risk,
};
use crate::Stop;
use crate::outcome::{Fields, Run, Snapshot, StageSpan};
use crate::solver::path::Path;

/// Each gives `None` for a run that it does not apply to.
const MEASURES: &[for<'a> fn(Setting<'a>) -> Boxed<'a>] = &[
    targets::measure,
    |setting| by_stage(setting, test_risk::measure),
    movement::measure,
    coefficients::measure,
    |setting| by_stage(setting, classification::measure),
    observables::measure,
    residual::measure,
    free_energy::measure,
    |setting| by_stage_of_steps(setting, hessian::measure),
    |setting| by_stage_of_steps(setting, kernel::measure),
    |setting| by_stage(setting, margin::measure),
    overlap::measure,
];

/// The least mass of a cell in a snapshot.
const LIGHTEST_CELL: f64 = 1e-7;

pub struct Recorder<'a> {
    setting: Setting<'a>,
    measures: Vec<Box<dyn Measure + 'a>>,
    /// Their places among the output times.
    snapshots: Vec<usize>,
}

impl<'a> Recorder<'a> {
    pub fn new(setting: Setting<'a>) -> Self {
        let (measures, snapshots) = (MEASURES.iter().filter_map(|new| new(setting)).collect(), Vec::new());
        Self { setting, measures, snapshots }.at_times(&setting.problem.times)
    }

    /// For a run whose steps have moved the output times to these.
    pub fn at_times(self, times: &[f64]) -> Self {
        Self { snapshots: self.setting.problem.recording.snapshots(times), ..self }
    }

    fn is_snapshot(&self, index: usize) -> bool {
        self.snapshots.binary_search(&index).is_ok()
    }

    /// Whether all neurons are to be kept at the next time of this run.
    pub fn keeps_next(&self, run: &Run) -> bool {
        !self.setting.problem.recording.keep.is_empty() && self.is_snapshot(run.t.len())
    }

    pub fn follow(&mut self, path: &mut Path, t: f64) -> Result<(), Stop> {
        self.measures.iter_mut().try_for_each(|measure| measure.follow(path, t))
    }

    /// Adds a time to the run, with all but its risk.
    pub fn record(&self, run: &mut Run, seen: &Observation) {
        let problem = self.setting.problem;
        // Unless their times are chosen, the latest neurons are shown too, in case the run ends here.
        let shows_latest = problem.recording.keep.is_empty();
        if shows_latest && run.t.len().checked_sub(1).is_some_and(|previous| !self.is_snapshot(previous)) {
            run.arrays.snapshots.pop();
        }
        if shows_latest || self.keeps_next(run) {
            let shown = seen.reduced.without_below(seen.condensed.map_or(0.0, |_| LIGHTEST_CELL));
            run.arrays.snapshots.push(Snapshot::of(seen.t, &shown, &problem.space(), problem.init.has_bias()));
        }
        run.t.push(seen.t);
        self.measure(seen, &mut run.measures);
    }

    pub fn measure(&self, seen: &Observation, curves: &mut Fields) {
        self.measures.iter().for_each(|measure| measure.record(seen, curves));
    }

    /// Adds the stages and the measures' notes, and puts their risks into the labels' own units.
    pub fn finish(&self, run: &mut Run) {
        let stages = self.setting.problem.in_stages().iter().filter(|_| self.setting.problem.has_stages());
        run.stages = stages.map(|stage| StageSpan { begins: stage.before.time, ends: stage.end() }).collect();
        run.notes.extend(self.measures.iter().filter_map(|measure| measure.note()));
        let is_risk = |path: &str| self.measures.iter().any(|measure| measure.risks().contains(&path));
        let risks = run.measures.curves_mut().into_iter().filter(|(path, _)| is_risk(path));
        risks
            .flat_map(|(_, curve)| curve.iter_mut())
            .for_each(|risk| *risk *= self.setting.problem.data.label_unit().powi(2));
    }

    pub fn work(&self, count: usize) -> f64 {
        self.measures.iter().map(|measure| measure.work(count)).sum()
    }

    pub fn estimated(&self) -> Vec<Estimated> {
        self.measures.iter().flat_map(|measure| measure.estimated()).collect()
    }
}
