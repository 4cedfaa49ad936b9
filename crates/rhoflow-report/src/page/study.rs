//! The pages of `sweep` and `width`.

use super::summary::{banner, with_code};
use super::{About, Report, definitions, whole};
use crate::chart::{Figure, Label, escape};
use crate::figures::{Section, laws, sizing, words};
use crate::study::{Fit, Study, Sweep};
use rhoflow_core::outcome::Status;
use rhoflow_core::study::{Sizing, Trial};

/// The most rows in the table of fits. `result.json` has them all.
const ROWS: usize = 400;
const EXPONENTS: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct StudyPage<'a> {
    pub about: About<'a>,
    pub study: Study<'a>,
}

impl StudyPage<'_> {
    fn sections(&self) -> Vec<Section> {
        let sections = match self.study {
            Study::Sweep(sweep) => laws::sections(sweep),
            Study::Width(sizing) => sizing::sections(sizing),
        };
        sections.into_iter().filter(|section| !section.figures.is_empty()).collect()
    }
}

impl Report for StudyPage<'_> {
    fn figures(&self) -> Vec<Figure> {
        self.sections().into_iter().flat_map(|section| section.figures).collect()
    }

    fn html(&self) -> String {
        let (topic, status, numbers, notes, details) = match self.study {
            Study::Sweep(sweep) => (
                format!("a sweep of {}", sweep.topic),
                sweep.status,
                sweep_numbers(sweep),
                sweep.notes,
                fits(&sweep.fits),
            ),
            Study::Width(sizing) => {
                let topic = "how wide is wide enough".to_owned();
                (topic, sizing.status, sizing_numbers(sizing), &sizing.notes[..], trials(sizing))
            }
        };
        let warning = match status {
            Status::Ok => None,
            Status::Unconverged | Status::Diverged => Some("Some of the work fell short."),
            Status::Interrupted => Some("The work was stopped early. This is what had been finished."),
        };
        let notes = notes.iter().map(|note| format!("<li>{}</li>\n", with_code(&note.to_string()))).collect();
        let headline = banner((self.about.title, &topic), (status, warning), numbers, notes);
        whole(self.about, [headline, super::sections(&self.sections()), details])
    }
}

fn count(count: impl ToString) -> Label {
    count.to_string().into()
}

/// The first few exponents, and then the size of the sweep.
fn sweep_numbers(sweep: &Sweep) -> Vec<(Label, Label)> {
    let mut fits = Vec::from_iter(sweep.fits.iter().filter(|fit| fit.law.exponent.is_some()));
    fits.sort_by_key(|fit| laws::FAMILIES.iter().position(|&family| family == laws::family(fit.quantity)));
    let exponent = |fit: &Fit| {
        let name = words::quantity(fit.quantity).then(": exponent in ").then(words::key(fit.key));
        let others = Label::from(if fit.others.is_empty() { "" } else { ", at " }).then(words::settings(&fit.others));
        (name.then(others), Label::plain(&fit.law.verdict().replace('-', "−")))
    };
    let sizes = [
        ("runs".into(), count(sweep.runs)),
        ("combinations".into(), count(sweep.points.len())),
        ("seeds".into(), count(sweep.seeds)),
        ("time spent".into(), Label::number(sweep.seconds).then(" s")),
    ];
    fits.into_iter().take(EXPONENTS).map(exponent).chain(sizes).collect()
}

fn sizing_numbers(Sizing { width, step, goal, error, check, .. }: &Sizing) -> Vec<(Label, Label)> {
    let passed = |check: &Trial| format!("{} of {}", check.successes, check.seeds).into();
    let numbers = [
        ("width $N$", width.map(count)),
        ("step $h$", step.map(Label::number)),
        ("to stay within", Some(Label::number(goal.within))),
        ("with probability", Some(count(goal.confidence))),
        ("fresh seeds that did", check.as_ref().map(passed)),
        ("bound on a run’s distance, from the width alone", error.map(|error| Label::number(error.width))),
        ("from the step alone", error.map(|error| Label::number(error.step))),
        ("from both", error.map(|error| Label::number(error.total))),
    ];
    numbers.into_iter().filter_map(|(name, number)| Some((name.into(), number?))).collect()
}

/// From cells that are HTML already.
fn table<const N: usize>(heading: &str, names: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: String = rows.map(|cells| format!("<tr><td>{}</td></tr>\n", cells.join("</td><td>"))).collect();
    let names = names.join("</th><th>");
    if rows.is_empty() {
        rows
    } else {
        format!("<h2>{heading}</h2>\n<table>\n<tr><th>{names}</th></tr>\n{rows}</table>\n")
    }
}

fn fits(fits: &[Fit]) -> String {
    let row = |Fit { key, quantity, others, law, theory }: &Fit| {
        let spell = |value: f64| format!("{value:.2}").replace('-', "−");
        let code = |text: &str| format!("<code>{}</code>", escape(text));
        let [exponent, interval] =
            [law.verdict(), law.interval().unwrap_or_default()].map(|text| text.replace('-', "−"));

        [
            words::quantity(quantity).html(),
            code(quantity),
            words::key(key).html(),
            exponent,
            interval,
            theory.map(spell).unwrap_or_default(),
            words::settings(others).html(),
        ]
    };
    table(
        "Exponents",
        ["quantity", "", "in", "exponent", "95% interval", "theory", ""],
        fits.iter().take(ROWS).map(row),
    )
}

fn trials(sizing: &Sizing) -> String {
    let row = |trial: &Trial, role: &str| {
        let (step, worst) = (Label::number(trial.step).html(), Label::number(trial.errors.peak()).html());
        [trial.width.to_string(), step, format!("{} of {}", trial.successes, trial.seeds), worst, role.to_owned()]
    };
    let rows = sizing
        .trials
        .iter()
        .map(|trial| row(trial, ""))
        .chain(sizing.check.iter().map(|check| row(check, "the check")));
    let method = [
        ("Method", Label::plain(&sizing.method)),
        ("Scale", Label::number(sizing.scale)),
        ("Error in the limit", Label::number(sizing.risk_error.peak()).then(" at its largest")),
        ("Time spent", Label::number(sizing.seconds).then(" s")),
    ];
    let runs = table("The runs", ["width", "step", "within the goal", "largest distance", ""], rows);
    format!("{runs}<h2>Methods and errors</h2>\n{}", definitions(method.map(|(term, text)| (term.into(), text))))
}
