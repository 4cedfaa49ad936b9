//! What a job leaves: its outcome, and the settings that repeat it.

use crate::sweep::{Swept, in_words};
use crate::{Encoding, Error, Experiment};
use rhoflow_core::outcome::Outcome;
use rhoflow_report::study::{self, Study};
use rhoflow_report::{Format, Page, Report, StudyPage, Subject};

use serde::{Deserialize, Serialize};
use std::path::Path;

/// The number of the layout of `result.json` and its folder. It rises when an older program would misread them.
pub const FORMAT: u64 = 1;

/// Refuses what a later release wrote in a format of its own. `version` is that release's, if it is known.
pub fn check_format(subject: &str, format: u64, version: &str) -> Result<(), Error> {
    if format <= FORMAT {
        return Ok(());
    }
    let source = if version.is_empty() { String::new() } else { format!(" from rhoflow {version},") };
    let ours = format!("rhoflow {} reads formats up to {FORMAT}", env!("CARGO_PKG_VERSION"));
    Err(Error::input(format!("{subject} has the newer format {format},{source} but {ours}"), "upgrade rhoflow"))
}

/// The same for a JSON file, before anything else in it is read.
pub fn check_stamp(path: &Path, json: &[u8]) -> Result<(), Error> {
    #[derive(Deserialize)]
    struct Stamp {
        format: u64,
        #[serde(default)]
        version: String,
    }
    let Stamp { format, version } =
        serde_json::from_slice(json).map_err(|error| crate::folder::damaged(path, error))?;
    check_format(&path.display().to_string(), format, &version)
}

#[derive(Clone, Debug)]
pub struct Record {
    pub name: String,
    /// With every default filled in.
    pub settings: Experiment,
    pub outcome: Outcome,
    /// With data from a file: how its columns became the inputs and the label.
    pub encoding: Option<Encoding>,
}

impl Record {
    /// The text of `result.json`.
    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Stamped<'a> {
            format: u64,
            version: &'a str,
            #[serde(flatten)]
            outcome: &'a Outcome,
        }
        let stamped = Stamped { format: FORMAT, version: env!("CARGO_PKG_VERSION"), outcome: &self.outcome };
        serde_json::to_string(&stamped).expect("every key is a string") + "\n"
    }

    /// The first figure of its report, in SVG.
    pub fn first_figure(&self) -> Option<Vec<u8>> {
        self.report(|page| page.figures()).first()?.render(Format::Svg).ok()
    }

    /// What `draw` makes of its report.
    pub fn report<T>(&self, draw: impl FnOnce(&dyn Report) -> T) -> T {
        let (title, settings) = (&self.name, &self.settings.to_toml());
        if let Some(sizing) = &self.outcome.read("width") {
            return draw(&StudyPage { title, settings, study: Study::Width(sizing) });
        }
        if let Some(sweep) = &Swept::of(&self.outcome) {
            return draw(&StudyPage { title, settings, study: Study::Sweep(&as_drawn(sweep)) });
        }
        draw(&Page { title, settings, subject: Subject(&self.outcome) })
    }
}

fn as_drawn(sweep: &Swept) -> study::Sweep<'_> {
    let points = sweep.points().filter_map(|runs| {
        let mut solved = runs[0].result.runs.iter().map(|(_, run)| run);
        Some(study::Point { settings: in_words(&runs[0].settings), run: solved.next_back()?, limit: solved.next() })
    });
    let fits = sweep.fits.iter().map(|fit| study::Fit {
        key: &fit.key,
        quantity: &fit.quantity,
        others: in_words(&fit.others),
        law: &fit.law,
        theory: fit.theory,
    });
    let Swept { status, seeds, at, seconds, ref run, ref notes, .. } = *sweep;
    let (runs, points, fits) = (sweep.runs.len(), points.collect(), fits.collect());
    study::Sweep { status, run, runs, seeds, at, points, fits, notes, seconds }
}
