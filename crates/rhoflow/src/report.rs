//! Which page shows a record.

use crate::summary::summary;
use crate::sweep::{Means, SweepRun, Swept, means, spell};
use crate::{Command, Record};
use rhoflow_core::study::Trainee;
use rhoflow_report::study::{self, Study};
use rhoflow_report::{About, Format, Page, Report, StudyPage, Subject};
use serde_json::{Map, Value};

impl Record {
    /// The first figure of its report, in SVG.
    pub fn first_figure(&self) -> Option<Vec<u8>> {
        self.report(|page| page.figures()).first()?.render(Format::Svg).ok()
    }

    /// What `draw` makes of its report.
    pub fn report<T>(&self, draw: impl FnOnce(&dyn Report) -> T) -> T {
        let (settings, table, sweep) = (&self.settings.to_toml(), &summary(&self.outcome), Swept::of(&self.outcome));
        let about = About { title: &self.name, settings, table, command: &self.command_line(sweep.as_ref()) };
        if let Some(sizing) = &self.outcome.read("width") {
            return draw(&StudyPage { about, study: Study::Width(sizing) });
        }
        if let Some(sweep) = &sweep {
            return draw(&StudyPage { about, study: Study::Sweep(&as_drawn(sweep)) });
        }
        draw(&Page { about, subject: Subject(&self.outcome) })
    }

    /// The command that repeats it in its folder, as a POSIX shell reads it.
    fn command_line(&self, sweep: Option<&Swept>) -> String {
        let each = sweep.and_then(|sweep| sweep.runs.first()).map_or(&self.outcome, |run| &run.result);
        let mut words = Vec::from(["rhoflow", &self.outcome.command, "experiment.toml"].map(str::to_owned));
        let mut add = |option: &str, value: Option<String>| words.extend([option.to_owned()].into_iter().chain(value));
        match Command::of(each) {
            Some(Command::Width(goal)) => {
                add("--within", Some(goal.within.to_string()));
                add("--confidence", Some(goal.confidence.to_string()));
            }
            Some(Command::Compare(options)) => {
                (options.with == Trainee::Flow).then(|| add("--with", Some("flow".to_owned())));
                options.terms.then(|| add("--terms", None));
                options.forecast.then(|| add("--forecast", None));
            }
            _ => sweep.into_iter().for_each(|sweep| add("--run", Some(sweep.run.clone()))),
        }
        if let Some(design) = self.sweep.as_ref().and_then(|sweep| sweep.design.as_ref()) {
            design.vary.iter().for_each(|(key, values)| add("--vary", Some(format!("{key}={}", values.join(",")))));
            design.tie.iter().for_each(|(key, expression)| add("--tie", Some(format!("{key}={expression}"))));
            (design.seeds > 1).then(|| add("--seeds", Some(design.seeds.to_string())));
            design.at.into_iter().for_each(|at| add("--at", Some(at.to_string())));
        }
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
    }
}

fn spelt(settings: &Map<String, Value>) -> study::Settings {
    settings.iter().map(|(key, value)| (key.clone(), spell(value))).collect()
}

fn as_drawn(sweep: &Swept) -> study::Sweep<'_> {
    let points = sweep.points().filter_map(|runs| {
        // A combination without a whole run shows what its first one reached.
        let first = [SweepRun { whole: true, ..runs[0].clone() }];
        let Means { settings, t, mean, spread } = means(if runs.iter().any(|run| run.whole) { runs } else { &first });
        let result = &runs[0].result;
        let curve = |name: &'static str| {
            let path = if mean.get(&[name]).is_some() { name.to_owned() } else { result.path_of(name) };
            let spread = spread.curve(&[&path]).or(mean.curve(&["spread"]).filter(|_| path == "risk"));
            let limit =
                Some(format!("limit.{name}")).filter(|limit| *limit != path).and_then(|limit| mean.curve(&[&limit]));
            Some(study::MeanCurve {
                name,
                mean: mean.curve(&[&path])?.clone(),
                spread: spread.cloned(),
                limit: limit.cloned(),
            })
        };
        let curves = study::LEARNING_CURVES.into_iter().filter_map(curve).collect();
        Some(study::Point { settings: spelt(&settings), t, curves, scale: result.runs.first()?.1.scale })
    });
    let fits = sweep.fits.iter().map(|fit| study::Fit {
        key: &fit.key,
        quantity: &fit.quantity,
        others: spelt(&fit.others),
        law: &fit.law,
        theory: fit.theory,
    });
    let Swept { status, seeds, at, seconds, ref run, ref notes, .. } = *sweep;
    let topic = sweep.runs.first().map_or(run.clone(), |run| Subject(&run.result).topic());
    let (runs, points, fits) = (sweep.runs.len(), points.collect(), fits.collect());
    study::Sweep { status, topic, runs, seeds, at, points, fits, notes, seconds }
}
