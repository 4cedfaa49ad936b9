//! Which page shows a record.

use crate::Record;
use crate::sweep::{Swept, in_words};
use rhoflow_core::outcome::Solver;
use rhoflow_report::study::{self, Study};
use rhoflow_report::{Format, Page, Report, StudyPage, Subject};

impl Record {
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
        let (settings, result) = (in_words(&runs[0].settings), &runs[0].result);
        let limit = result.run(Solver::Limit).filter(|_| result.command != Solver::Limit.name());
        let scale = result.runs.first()?.1.scale;
        Some(study::Point { settings, t: result.times(), risk: result.risk()?, scale, limit })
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
