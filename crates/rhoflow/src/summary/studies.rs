//! The tables that end `sweep` and `width`.

use super::columns::{lay_out, significant};
use crate::sweep::{Fit, SweepRun, Swept, in_words, spell, summarised};
use rhoflow_core::outcome::Status;
use rhoflow_core::study::{Sizing, Trial};

/// The most rows of a table. `result.json` has them all.
const ROWS: usize = 40;

/// Columns that are empty are left out.
fn table(headings: Vec<&str>, rows: Vec<Vec<String>>) -> String {
    let column = |(index, heading): (usize, &str)| {
        let cells: Vec<String> = rows.iter().take(ROWS).map(|row| row[index].clone()).collect();
        cells.iter().any(|cell| !cell.is_empty()).then(|| (heading.to_owned(), cells))
    };
    let more = if rows.len() > ROWS { format!("  and {} more\n", rows.len() - ROWS) } else { String::new() };
    lay_out(headings.into_iter().enumerate().filter_map(column).collect()) + &more
}

/// The quantities of a combination that are shown: each one's heading, its name in the run that the sweep is about, and digits.
const SHOWN: [(&str, &str, usize); 7] = [
    ("final risk", "risk", 4),
    ("test risk", "test_risk", 4),
    ("misclassified", "classification_error", 3),
    ("on the test", "test_classification_error", 3),
    ("crossing", "crossing", 4),
    ("risk gap", "gap.risk", 3),
    ("neuron gap", "gap.rms", 3),
];

pub fn sweep(sweep: &Swept) -> String {
    let keys = sweep.runs.iter().take(1).flat_map(|run| run.settings.keys().map(String::as_str));
    let mut headings = Vec::from_iter(keys.chain(["seeds ok"]).chain(SHOWN.map(|(heading, ..)| heading)));
    let when =
        sweep.at.map_or("risks at the last time, and gaps at their largest".to_owned(), |at| format!("at t = {at}"));
    headings
        .iter_mut()
        .filter(|heading| **heading == "final risk" && sweep.at.is_some())
        .for_each(|heading| *heading = "risk");
    let spreads = if sweep.seeds > 1 { " ± their spread" } else { "" };
    let mut text = format!("{} runs of {}; means over the seeds{spreads}; {when}\n\n", sweep.runs.len(), sweep.kind());
    text += &table(headings, sweep.points().map(|runs| point(runs, sweep.at)).collect());
    for fits in sweep.fits.chunk_by(|x, y| x.key == y.key) {
        text += &format!("\npower laws in {}: the root mean square over seeds; {when}\n\n", fits[0].key);
        let shown = fits.iter().filter(|fit| fit.theory.is_some() || !fit.law.is_constant());
        text += &table(vec!["quantity", "exponent", "95% interval", "theory", "at"], shown.map(fit).collect());
    }
    text
}

fn point(runs: &[SweepRun], at: Option<f64>) -> Vec<String> {
    let (numbers, ok) = (summarised(runs, at), runs.iter().filter(|run| run.result.status == Status::Ok).count());
    let cell = |(_, name, digits): (&str, &str, usize)| {
        let number = numbers.get(name).or_else(|| numbers.get(&runs[0].result.path_of(name)))?;
        let spread =
            number.spread.filter(|&spread| spread > 0.0).map(|spread| format!(" ± {}", significant(spread, 2)));
        Some(significant(number.mean, digits) + &spread.unwrap_or_default())
    };
    let measures = SHOWN.map(|shown| cell(shown).unwrap_or_default());
    runs[0].settings.values().map(spell).chain([format!("{ok} of {}", runs.len())]).chain(measures).collect()
}

fn fit(Fit { quantity, others, law, theory, .. }: &Fit) -> Vec<String> {
    let theory = theory.map(|theory| theory.to_string()).unwrap_or_default();
    vec![quantity.clone(), law.verdict(), law.interval().unwrap_or_default(), theory, in_words(others)]
}

pub fn width(Sizing { width, step, goal, error, check, trials, .. }: &Sizing) -> String {
    let row = |trial: &Trial, role: &str| {
        let (passed, worst) = (format!("{} of {}", trial.successes, trial.seeds), significant(trial.errors.peak(), 2));
        vec![trial.width.to_string(), significant(trial.step, 3), passed, worst, role.to_owned()]
    };
    let rows = trials.iter().map(|trial| row(trial, "")).chain(check.iter().map(|check| row(check, "the check")));
    let runs = table(vec!["width", "step", "within the goal", "largest distance", ""], rows.collect());
    let (Some(width), Some(step), Some(error)) = (width, step, error) else { return runs + "\nno answer\n" };
    let [total, from_width, from_step] = [error.total, error.width, error.step].map(|error| significant(error, 2));
    let ground = if check.is_some() { "checked on fresh seeds" } else { "extrapolated" };
    format!(
        "{runs}\nnetwork.width = {width} and train.step = {step:?} keep the risk within {} of the limit, with probability \
         {} ({ground})\nthe distance is then {total}: {from_width} from the width alone, and {from_step} from the step alone\n",
        goal.within, goal.confidence
    )
}
