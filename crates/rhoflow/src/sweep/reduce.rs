//! Gathers a sweep's finished runs, and fits power laws through them.

use super::design::number;
use super::plan::{Plan, Point};
use super::seeds::{means, quantities};
use super::swept::{Fit, SweepRun, Swept, in_words};
use crate::Outcome;
use indexmap::IndexMap;
use rhoflow_core::outcome::{Curve, Status};
use rhoflow_core::stats::{Series, power_law};
use rhoflow_core::{Note, NoteKind};
use serde_json::{Map, Value};
use std::collections::{BTreeMap, HashMap, HashSet};

/// The most distinct notes of the runs that the sweep repeats.
const MOST_NOTES: usize = 8;
/// A risk below this share of the scale is rounding, which follows no law.
const ROUNDING: f64 = 1e-13;

pub fn reduce(plan: &Plan, finished: &HashMap<(usize, u64), Outcome>) -> Swept {
    let (seeds, at) = (plan.design.seeds, plan.design.at);
    let runs_of = |(index, point): (usize, &Point)| {
        let run = |seed| {
            let result = finished.get(&plan.run_of(index, seed))?.clone();
            let has_all_times = result.runs.iter().all(|(_, run)| run.t.len() == point.times);
            let has_crossed = result.crossings().count() == result.runs.len();
            let whole = (has_all_times || has_crossed) && result.status != Status::Diverged;
            let data_seed = point.draws_data.then_some(seed);
            Some(SweepRun {
                settings: to_json(&point.settings),
                seed: point.first_seed + seed,
                data_seed,
                whole,
                result,
            })
        };
        (0..seeds).filter_map(run).collect()
    };
    let points: Vec<Vec<SweepRun>> = plan.points.iter().enumerate().map(runs_of).collect();
    let is_whole = |runs: &[SweepRun]| runs.len() as u64 == seeds && runs.iter().all(|run| run.whole);
    let measured: Vec<_> =
        points.iter().map(|runs| if is_whole(runs) { quantities(runs, at) } else { IndexMap::new() }).collect();
    let scales = points.iter().flatten().flat_map(|run| &run.result.runs).map(|(_, run)| run.scale);
    let rounding = ROUNDING * scales.fold(0.0, f64::max);
    let fits: Vec<Fit> =
        (0..plan.design.vary.len()).flat_map(|varied| fits_in(plan, varied, &measured, rounding)).collect();
    let means = points.iter().filter(|runs| !runs.is_empty()).map(|runs| means(runs)).collect();
    let runs: Vec<SweepRun> = points.into_iter().flatten().collect();
    let missing = plan.points.len() * seeds as usize - runs.len();
    let worst = runs.iter().map(|run| run.result.status).max().unwrap_or_default();
    let (status, notes) = (if missing > 0 { Status::Interrupted } else { worst }, notes(plan, &runs, missing, &fits));
    Swept { status, run: plan.command.name().to_owned(), seeds, at, runs, means, fits, notes, seconds: 0.0 }
}

/// The fits in one of the varied keys, quantity by quantity.
fn fits_in(plan: &Plan, varied: usize, measured: &[IndexMap<String, Vec<Curve>>], rounding: f64) -> Vec<Fit> {
    let (vary, mut seen) = (&plan.design.vary, HashSet::new());
    let (key, count) = (&vary[varied].0, vary[varied].1.len());
    let stride: usize = vary[varied + 1..].iter().map(|(_, values)| values.len()).product();
    let fit = |quantity: &str, first: usize| {
        let series = |index: usize| {
            let seeds = measured[index].get(quantity)?.iter().map(|curve| &curve[..]).collect();
            Some(Series { value: number(&plan.points[index].settings[varied].1)?, seeds })
        };
        let law = power_law(&Vec::from_iter((0..count).filter_map(|place| series(first + place * stride))))?;
        let is_rounding = quantity.contains("risk") && law.sizes.iter().any(|&size| size < rounding);
        let law = if is_rounding { law.without_line() } else { law };
        let mut others = plan.points[first].settings[..vary.len()].to_vec();
        others.remove(varied);
        let theory = theory(plan, key, quantity, plan.points[first].is_full_batch);
        let depends = law.sizes.iter().any(|size| (size / law.sizes[0] - 1.0).abs() > 1e-12);
        depends.then(|| Fit { key: key.clone(), quantity: quantity.into(), others: to_json(&others), law, theory })
    };
    let mut quantities: Vec<&str> =
        measured.iter().flatten().map(|(name, _)| &**name).filter(|&name| seen.insert(name)).collect();
    quantities.sort_by_key(|name| (!name.starts_with("gap."), !name.starts_with("terms.")));
    let firsts = (0..measured.len()).filter(|index| (index / stride).is_multiple_of(count) && !key.ends_with(".seed"));
    quantities.iter().flat_map(|quantity| firsts.clone().filter_map(|first| fit(quantity, first))).collect()
}

/// The sizes in the proof: N^(−1/2) from sampling, h from the time step, and √(h·d/batch) from the martingale.
fn theory(plan: &Plan, key: &str, quantity: &str, is_full_batch: bool) -> Option<f64> {
    let causes = ["network.width", "train.step", "train.batch", "data.dim"];
    let follows_the_gap =
        quantity.starts_with("gap.") || ["terms.feedback", "terms.interaction", "terms.stochastic"].contains(&quantity);
    match (key, quantity) {
        _ if plan.design.tie.iter().any(|(tied, _)| causes.contains(&tied.as_str())) => None,
        ("network.width", "from_width.shift") | ("train.batch", "from_step.shift") => Some(-1.0),
        ("network.width", "from_width.spread") | ("train.batch", "from_step.spread") => Some(-0.5),
        ("train.step", "from_step.shift") => Some(1.0),
        ("train.step", "from_step.spread") => Some(0.5),
        ("network.width", _) if follows_the_gap || quantity == "terms.sampling" => Some(-0.5),
        ("train.step", "terms.time_step") => Some(1.0),
        ("train.step", _) if is_full_batch => follows_the_gap.then_some(1.0),
        ("train.step", _) if follows_the_gap || quantity == "terms.martingale" => Some(0.5),
        ("train.batch", "terms.martingale") => Some(-0.5),
        ("data.dim", "terms.martingale") => Some(0.5),
        _ => None,
    }
}

fn notes(plan: &Plan, runs: &[SweepRun], missing: usize, fits: &[Fit]) -> Vec<Note> {
    let mut notes = Vec::from_iter((missing > 0).then(|| format!("{missing} runs are not finished.")));
    let mut troubled = BTreeMap::<Status, Vec<&SweepRun>>::new();
    for run in runs.iter().filter(|run| run.result.status != Status::Ok) {
        troubled.entry(run.result.status).or_default().push(run);
    }
    for (status, some) in troubled {
        let (status, first) = (format!("{status:?}").to_lowercase(), some[0]);
        let settings = format!("seed {} {}", first.seed, in_words(&first.settings));
        notes.push(format!(
            "Runs with the status `{status}`: {} of {}, the first at {}.",
            some.len(),
            runs.len(),
            settings.trim()
        ));
    }
    if missing > 0 || runs.iter().any(|run| !run.whole) {
        notes.push("The fits leave out each combination that has a run which did not reach its end.".to_owned());
    }
    let has_not_crossed = |run: &&SweepRun| run.result.crossings().count() < run.result.runs.len();
    if let count @ 1.. = runs.iter().filter(|_| plan.ends_early).filter(has_not_crossed).count() {
        notes.push(format!("{count} runs did not reach `train.until`, so their combinations have no mean crossing."));
    }
    if plan.design.seeds == 1 && plan.command.is_random() && !fits.is_empty() {
        notes.push("With one seed, an interval shows only how the points scatter. Raise `--seeds`.".to_owned());
    }
    let mut seen = HashSet::new();
    let own = runs.iter().flat_map(|run| run.result.all_notes());
    // Notes that differ only in their numbers say the same.
    let distinct = own.filter(|note| seen.insert(note.text.replace(|letter: char| !letter.is_alphabetic(), "")));
    notes.extend(distinct.take(MOST_NOTES).map(|note| format!("From a run: {note}")));
    notes.into_iter().map(|text| NoteKind::Remark.note(text)).collect()
}

/// JSON has no infinity, so there it is `"inf"`.
fn to_json(settings: &[(String, toml::Value)]) -> Map<String, Value> {
    let convert = |value: &toml::Value| match value.as_float() {
        Some(f64::INFINITY) => "inf".into(),
        _ => serde_json::to_value(value).unwrap_or_default(),
    };
    settings.iter().map(|(key, value)| (key.clone(), convert(value))).collect()
}
