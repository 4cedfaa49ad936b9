//! `curves.csv`: a row for each time, and a column for each curve of `result.json`, named by its path. A sweep's runs
//! follow one another, each row beginning with its run's settings and seed.

use crate::Outcome;
use crate::sweep::{Swept, spell};
use serde_json::Value;
use std::io::{self, Write};

pub fn write(sink: impl Write, outcome: &Outcome) -> io::Result<()> {
    let sweep = Swept::of(outcome);
    let (keys, parts): (Vec<&str>, Vec<(Vec<String>, &Outcome)>) = match &sweep {
        Some(sweep) => {
            let keys = sweep.runs.iter().take(1).flat_map(|run| run.settings.keys().map(String::as_str));
            let parts = sweep
                .runs
                .iter()
                .map(|run| (run.settings.values().map(cell).chain([run.seed.to_string()]).collect(), &run.result));
            (keys.chain(["seed"]).collect(), parts.collect())
        }
        None => (Vec::new(), vec![(Vec::new(), outcome)]),
    };
    let curves: Vec<_> = parts.iter().map(|(_, outcome)| outcome.curves()).collect();
    let mut seen = std::collections::HashSet::new();
    let names: Vec<&str> = curves.iter().flatten().map(|(name, _)| &**name).filter(|&name| seen.insert(name)).collect();
    // A user's name follows `observables.` and is quoted, so no spreadsheet takes it for a formula.
    let mut table = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(sink);
    table.write_record(keys.iter().chain(&["t"]).chain(&names))?;
    for ((start, outcome), curves) in parts.iter().zip(&curves) {
        let find = |name: &&str| curves.iter().find(|(own, _)| own == name).map_or(&[][..], |(_, curve)| curve);
        let columns: Vec<&[f64]> = [outcome.times()].into_iter().chain(names.iter().map(find)).collect();
        for row in 0..outcome.times().len() {
            let number = |column: &&[f64]| column.get(row).map(|number| format!("{number:?}")).unwrap_or_default();
            table.write_record(start.iter().cloned().chain(columns.iter().map(number)))?;
        }
    }
    table.flush()
}

/// An apostrophe keeps a spreadsheet from reading a setting such as `-z1` as a formula.
fn cell(setting: &Value) -> String {
    match setting.as_str() {
        Some(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => format!("'{text}"),
        _ => spell(setting),
    }
}
