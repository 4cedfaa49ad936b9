//! The tables that end `sweep` and `width`.

use super::columns::{lay_out, significant};
use crate::Outcome;
use crate::sweep::{Fit, SweepRun, Swept, in_words, spell};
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

pub fn sweep(sweep: &Swept) -> String {
    let keys = sweep.runs.iter().take(1).flat_map(|run| run.settings.keys().map(String::as_str));
    let headings = keys.chain(["seeds ok", "final risk", "risk gap", "neuron gap"]).collect();
    let mut text = format!("{} runs of {}; means over the seeds\n\n", sweep.runs.len(), sweep.run);
    text += &table(headings, sweep.points().map(point).collect());
    for fits in sweep.fits.chunk_by(|x, y| x.key == y.key) {
        let when = sweep.at.map_or("at its largest over time".to_owned(), |at| format!("at t = {at}"));
        text += &format!("\npower laws in {}: the root mean square over seeds, {when}\n\n", fits[0].key);
        let shown = fits.iter().filter(|fit| fit.theory.is_some() || !fit.law.is_constant());
        text += &table(vec!["quantity", "exponent", "95% interval", "theory", "at"], shown.map(fit).collect());
    }
    text
}

fn point(runs: &[SweepRun]) -> Vec<String> {
    let mean = |measure: &dyn Fn(&Outcome) -> Option<f64>, digits| {
        let values: Vec<f64> = runs.iter().filter(|run| run.whole).filter_map(|run| measure(&run.result)).collect();
        if values.is_empty() {
            String::new()
        } else {
            significant(values.iter().sum::<f64>() / values.len() as f64, digits)
        }
    };
    let gap = |name: &str| {
        mean(&|outcome| Some(outcome.fields.curve(&["gap", name]).filter(|gap| !gap.is_empty())?.peak()), 3)
    };
    let ok = runs.iter().filter(|run| run.result.status == Status::Ok).count();
    let risk = mean(&|outcome| outcome.risk()?.last().copied(), 4);
    let measures = [format!("{ok} of {}", runs.len()), risk, gap("risk"), gap("rms")];
    runs[0].settings.values().map(spell).chain(measures).collect()
}

fn fit(Fit { quantity, others, law, theory, .. }: &Fit) -> Vec<String> {
    vec![
        quantity.clone(),
        law.exponent.map_or("levels off".to_owned(), |exponent| format!("{exponent:.2}")),
        law.low.zip(law.high).map(|(low, high)| format!("{low:.2} to {high:.2}")).unwrap_or_default(),
        theory.map(|theory| theory.to_string()).unwrap_or_default(),
        in_words(others),
    ]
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
