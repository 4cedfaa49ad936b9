//! A combination's runs, taken together over the seeds.

use super::swept::{Means, SweepRun};
use crate::Outcome;
use indexmap::IndexMap;
use rhoflow_core::outcome::{Curve, Field, Fields, Solver};
use rhoflow_core::stats::{mean, spread};
use serde::Serialize;

/// What is summarised by its last value, by the start of its name. All else is by its largest.
const AT_THE_END: [&str; 10] = [
    "risk",
    "test_risk",
    "classification_error",
    "test_classification_error",
    "plain_limit.risk",
    "forecast.risk",
    "hessian.",
    "kernel.",
    "margin",
    "overlap",
];

#[derive(Clone, Copy, Serialize)]
pub struct OverSeeds {
    pub mean: f64,
    /// The standard deviation, if there are several.
    pub spread: Option<f64>,
}

impl OverSeeds {
    fn of(values: &[f64]) -> Self {
        let is_alike = values.iter().all(|&value| value == values[0]);
        let deviation = if is_alike { 0.0 } else { (spread(values) / (values.len() - 1) as f64).sqrt() };
        Self { mean: if is_alike { values[0] } else { mean(values) }, spread: (values.len() > 1).then_some(deviation) }
    }
}

/// A path without the solver that it may begin with.
pub fn name_in_run(path: &str) -> &str {
    path.split_once('.').filter(|(first, _)| Solver::named(first).is_some()).map_or(path, |(_, name)| name)
}

/// What a function gives of each run, by its path, where all runs have it.
fn gathered<T>(runs: &[&SweepRun], of: impl Fn(&Outcome) -> Vec<(String, T)>) -> IndexMap<String, Vec<T>> {
    let mut all = IndexMap::<String, Vec<T>>::new();
    runs.iter().flat_map(|run| of(&run.result)).for_each(|(path, value)| all.entry(path).or_default().push(value));
    all.retain(|_, values| values.len() == runs.len());
    all
}

fn whole(runs: &[SweepRun]) -> Vec<&SweepRun> {
    runs.iter().filter(|run| run.whole).collect()
}

/// Each quantity but errors and coefficients, with what counts of it in each whole run: one value, or a curve whose largest does.
pub fn quantities(runs: &[SweepRun], at: Option<f64>) -> IndexMap<String, Vec<Curve>> {
    gathered(&whole(runs), |result| {
        let times = result.times();
        let nearest =
            |at: f64| (0..times.len()).min_by(|&i, &j| (times[i] - at).abs().total_cmp(&(times[j] - at).abs()));
        let has_ended = |at: f64| result.crossings().next().is_some() && times.last().is_some_and(|&last| last < at);
        let part = |(path, curve): (String, Curve)| {
            let name = name_in_run(&path);
            let part = match at {
                _ if Fields::is_error(name) || name.starts_with("coefficients.") => return None,
                Some(at) if has_ended(at) => return None,
                Some(at) => Curve(vec![*curve.get(nearest(at)?)?]),
                None if AT_THE_END.iter().any(|start| name.starts_with(start)) => Curve(vec![*curve.last()?]),
                None => curve,
            };
            Some((path, part))
        };
        let crossings = result.crossings().map(|(path, t)| (path, Curve(vec![t])));
        crossings.chain(result.curves().into_iter().filter_map(part)).collect()
    })
}

/// Each of those as one number.
pub fn summarised(runs: &[SweepRun], at: Option<f64>) -> IndexMap<String, OverSeeds> {
    let largest = |curve: &Curve| curve.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let of = |curves: Vec<Curve>| OverSeeds::of(&Vec::from_iter(curves.iter().map(largest)));
    quantities(runs, at).into_iter().map(|(path, curves)| (path, of(curves))).collect()
}

/// Each curve over the whole runs, at the times that they share.
pub fn means(runs: &[SweepRun]) -> Means {
    let (settings, runs) = (runs[0].settings.clone(), whole(runs));
    let mut t = runs.first().map_or(&[][..], |run| run.result.times()).to_vec();
    for run in &runs {
        t.truncate(t.iter().zip(run.result.times()).take_while(|(x, y)| x == y).count());
    }
    let (mut mean, mut spread) = (Fields::default(), Fields::default());
    for (path, curves) in gathered(&runs, Outcome::curves) {
        let count = curves.iter().map(|curve| curve.len()).fold(t.len(), usize::min);
        let values = (0..count).map(|time| OverSeeds::of(&Vec::from_iter(curves.iter().map(|curve| curve[time]))));
        let (means, spreads): (Vec<f64>, Vec<_>) = values.map(|value| (value.mean, value.spread)).unzip();
        spread.0.extend(Option::from_iter(spreads).map(|values| (path.clone(), Field::Curve(Curve(values)))));
        mean.0.insert(path, Field::Curve(Curve(means)));
    }
    for (path, times) in gathered(&runs, |result| result.crossings().collect()) {
        let crossing = OverSeeds::of(&times);
        spread.0.extend(crossing.spread.map(|value| (path.clone(), Field::Fact(value.into()))));
        mean.0.insert(path, Field::Fact(crossing.mean.into()));
    }
    Means { settings, t, mean, spread }
}
