//! The short table that ends a run, in the terminal and on its page.

mod columns;
mod studies;

use crate::Outcome;
use crate::sweep::Swept;
use columns::{lay_out, significant};
use rhoflow_core::outcome::{Run, Solver};
use rhoflow_core::study::Band;

/// The most rows: t = 0, and ten more.
const ROWS: usize = 11;
/// The curves that are shown beside the risks, where there are any: each one's heading, path and digits.
const FURTHER: [(&str, &[&str], usize); 13] = [
    ("plain limit", &["plain_limit", "risk"], 5),
    ("test risk", &["test_risk"], 4),
    ("misclassified", &["classification_error"], 4),
    ("on the test", &["test_classification_error"], 4),
    ("free energy", &["free_energy"], 4),
    ("movement", &["movement"], 4),
    ("sharpness", &["hessian", "largest"], 4),
    ("kernel distance", &["kernel", "distance"], 3),
    ("margin", &["margin"], 3),
    ("shift from width", &["from_width", "shift"], 2),
    ("from step", &["from_step", "shift"], 2),
    ("risk gap", &["gap", "risk"], 2),
    ("neuron gap", &["gap", "rms"], 2),
];

struct Column<'a> {
    heading: String,
    values: &'a [f64],
    digits: usize,
}

/// How each curve was computed, and the curves at a few of their times.
pub fn summary(outcome: &Outcome) -> String {
    if let Some(sweep) = &Swept::of(outcome) {
        return studies::sweep(sweep);
    }
    if let Some(sizing) = &outcome.read("width") {
        return studies::width(sizing);
    }
    let (runs, times, band) = (&outcome.runs, outcome.times(), Band::of(outcome));
    let mut columns = vec![Column { heading: "t".into(), values: times, digits: 4 }];
    let mut add = |heading: &str, values, digits| columns.push(Column { heading: heading.into(), values, digits });
    for (solver, run) in runs {
        let (heading, digits) = if runs.len() == 1 && band.is_none() {
            ("risk".to_owned(), 6)
        } else {
            (format!("{} risk", solver.name()), 5)
        };
        add(&heading, &run.risk, digits);
        add("error", &run.risk_error, 1);
    }
    if let Some(band) = &band {
        add("forecast", &band.risk, 5);
        add("error", &band.risk_error, 1);
        add("spread", &band.spread, 2);
    }
    let further = if let ([(_, run)], None) = (&runs[..], &band) { &run.measures } else { &outcome.fields };
    for (heading, path, digits) in FURTHER {
        further.curve(path).into_iter().for_each(|curve| add(heading, curve, digits));
    }
    columns.retain(|column| !column.values.is_empty());
    let methods = runs.iter().map(|(solver, run)| (solver.name(), &run.method));
    let methods = methods.chain(band.iter().map(|band| ("forecast", &band.method)));
    let width = if band.is_some() { 9 } else { 6 };
    let methods: String = methods.map(|(name, method)| format!("{name:<width$} {method}\n")).collect();
    let crossings: String = runs.iter().filter_map(|(solver, run)| crossing(*solver, run)).collect();
    format!("{methods}\n{}{crossings}", at_a_few_times(&columns, times.len()))
}

fn crossing(solver: Solver, run: &Run) -> Option<String> {
    run.measures.get(&["crossing"])?;
    let found = run.measures.number(&["crossing"]).zip(run.measures.number(&["crossing_error"]));
    let when = |(t, error)| format!("at t = {} ± {}", time(t, 6), significant(error, 1));
    Some(format!("\n{} reaches train.until {}", solver.name(), found.map_or("at no time".to_owned(), when)) + "\n")
}

fn at_a_few_times(columns: &[Column], times: usize) -> String {
    let shown = times.min(ROWS);
    let rows: Vec<usize> = (0..shown).map(|row| row * (times - 1) / (shown - 1).max(1)).collect();
    let spelt = columns.iter().map(|Column { heading, values, digits }| {
        let spell = if heading == "t" { time } else { significant };
        let cells = rows.iter().map(|&row| values.get(row).map(|&value| spell(value, *digits)).unwrap_or_default());
        (heading.clone(), cells.collect())
    });
    lay_out(spelt.collect())
}

/// Without the zeros at its end.
fn time(value: f64, digits: usize) -> String {
    let rounded: f64 = significant(value, digits).parse().unwrap_or(value);
    if value == 0.0 || (1e-3..1e6).contains(&rounded) { rounded.to_string() } else { format!("{rounded:e}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_their_digits_at_every_size() {
        let shown = [0.099_999_9, 1.25e-7, 1234.56, f64::INFINITY, 0.0].map(|value| significant(value, 4));
        assert_eq!(shown, ["0.1000", "1.250e-7", "1235", "inf", "0"]);
        assert_eq!([0.300_000_000_1, 20.0, 1e7].map(|value| time(value, 4)), ["0.3", "20", "1e7"]);
    }
}
