//! The page's numbers and words: the status, the notes, the methods and the errors.

use super::definitions;
use crate::Subject;
use crate::chart::{Label, escape};
use crate::figures::words;
use crate::subject::{in_prose, name_of};
use rhoflow_core::outcome::{Curve, Run, Solver, Status};
use rhoflow_core::study::{Band, Comparison, Terms};
use std::cmp::Reverse;

pub fn headline(title: &str, subject: Subject) -> String {
    let warning = match subject.status() {
        Status::Ok => None,
        Status::Unconverged => Some("The tolerance was not met. These are the best curves that were found."),
        Status::Diverged => Some("The run diverged. The curves show what was computed until then."),
        Status::Interrupted => Some("The run was stopped early. The curves show what was computed until then."),
    };
    banner((title, &subject.topic()), (subject.status(), warning), key_numbers(subject), notes(subject))
}

/// The top of a page. `notes` are the items of a list.
pub fn banner(
    (title, topic): (&str, &str),
    (status, warning): (Status, Option<&str>),
    numbers: Vec<(Label, Label)>,
    notes: String,
) -> String {
    let (status, title, topic) = (format!("{status:?}").to_lowercase(), escape(title), escape(topic));
    let header = format!(
        "<header><p>rhoflow · {topic}</p><h1>{title} <span class=\"status {status}\">{status}</span></h1></header>\n"
    );
    let notes = if notes.is_empty() { notes } else { format!("<ul class=\"notes\">\n{notes}</ul>\n") };
    let numbers = format!("<div class=\"numbers\">{}</div>\n", definitions(numbers));
    match warning {
        Some(warning) => format!("{header}<aside role=\"alert\"><strong>{warning}</strong>{notes}</aside>\n{numbers}"),
        None => header + &numbers + &notes,
    }
}

/// Each note once, with the run that it is about. The worst run's come first.
fn notes(subject: Subject) -> String {
    let mut runs = subject.runs();
    runs.sort_by_key(|(_, run)| Reverse(run.status));
    let own = &subject.0.notes;
    let mut items = String::new();
    for (solver, run) in &runs {
        let source = if runs.len() > 1 {
            format!(" <span class=\"source\">({})</span>", in_prose(*solver))
        } else {
            String::new()
        };
        let notes = run.notes.iter().filter(|note| !own.contains(note));
        items.extend(notes.map(|note| format!("<li>{}{source}</li>\n", with_code(&note.to_string()))));
    }
    items.extend(own.iter().map(|note| format!("<li>{}</li>\n", with_code(&note.to_string()))));
    items
}

/// A note as HTML, with what stands between a pair of backticks set as code.
pub fn with_code(note: &str) -> String {
    let (mut html, mut rest) = (String::new(), note);
    while let [text, code, after] = rest.splitn(3, '`').collect::<Vec<_>>()[..] {
        html += &format!("{}<code>{}</code>", escape(text), escape(code));
        rest = after;
    }
    html + &escape(rest)
}

fn key_numbers(subject: Subject) -> Vec<(Label, Label)> {
    let runs = subject.runs();
    let whose = |solver, run| if solver == Solver::Limit { "limit" } else { name_of(solver, run) };
    let at = |name: String, (&t, &value): (&f64, &f64)| {
        (Label::from(format!("{name} at $t$ = ")).then(Label::number(t)), Label::number(value))
    };
    let first = runs.first().and_then(|&(solver, run)| {
        Some(at(format!("{}: risk", whose(solver, run)), run.t.iter().zip(run.risk.iter()).next()?))
    });
    let mut numbers = Vec::from_iter(first);
    for &(solver, run) in &runs {
        let [test, error] = ["test_risk", "test_classification_error"].map(|name| run.measures.curve(&[name]));
        for (name, curve) in [("risk", Some(&run.risk)), ("test risk", test), ("test error", error)] {
            let last = curve.and_then(|curve| run.t.iter().zip(curve.iter()).next_back());
            numbers.extend(last.map(|last| at(format!("{}: {name}", whose(solver, run)), last)));
        }
        let crossing = run
            .measures
            .get(&["crossing"])
            .map(|_| run.measures.number(&["crossing"]).map_or("never".into(), Label::number));
        numbers.extend(crossing.map(|t| (format!("{}: crossing time", whose(solver, run)).into(), t)));
    }
    if let Some(Band { t, risk, spread, .. }) = subject.band()
        && let (Some(&t), Some(&risk), Some(&spread)) = (t.last(), risk.last(), spread.last())
    {
        let name = Label::from("forecast: risk ± spread at $t$ = ").then(Label::number(t));
        numbers.push((name, Label::number(risk).then(" ± ").then(Label::number(spread))));
    }
    let error = runs
        .first()
        .map(|&(solver, run)| (format!("{}: largest error in the risk,", whose(solver, run)), &run.risk_error));
    let gap = subject.0.fields.curve(&["gap", "risk"]).zip(subject.network());
    let gap = gap.map(|(gap, (solver, run))| {
        (format!("{} against the limit: largest gap in the risk,", name_of(solver, run)), gap)
    });
    if let Some((name, curve)) = gap.or(error) {
        let peak = subject.0.times().iter().zip(curve.iter()).max_by(|x, y| x.1.abs().total_cmp(&y.1.abs()));
        numbers.extend(peak.map(|peak| at(name, peak)));
    }
    numbers
}

/// A value that is not a number counts as infinite.
fn largest(curve: &Curve) -> Option<Label> {
    curve
        .iter()
        .map(|value| if value.is_nan() { f64::INFINITY } else { value.abs() })
        .reduce(f64::max)
        .map(Label::number)
}

pub fn methods(subject: Subject) -> String {
    let runs: String = subject.runs().into_iter().map(|(solver, run)| method(solver, run)).collect();
    let (band, gaps) = (subject.band().as_ref().map(forecast), subject.comparison().as_ref().map(gap_table));
    format!("<h2>Methods and errors</h2>\n{runs}{}{}", band.unwrap_or_default(), gaps.unwrap_or_default())
}

fn forecast(band: &Band) -> String {
    let rows = [
        ("Method", Label::plain(&band.method)),
        ("Width $N$", band.width.to_string().into()),
        ("Step $h$", Label::number(band.step)),
        ("Error in the mean", Label::number(band.risk_error.peak()).then(" at its largest")),
    ];
    format!("<h3>forecast</h3>\n{}", definitions(rows.map(|(term, text)| (term.into(), text))))
}

fn method(solver: Solver, run: &Run) -> String {
    let tolerance = |tolerance: f64| {
        Label::number(tolerance)
            .then(" of the scale, which allows an error of ")
            .then(Label::number(tolerance * run.scale))
    };
    let rows = [
        ("Method", Some(Label::plain(&run.method)).filter(|method| !method.is_empty())),
        ("Step $h$", run.step.map(Label::number)),
        ("Steps", run.steps.map(|steps| steps.to_string().into())),
        ("Scale", Some(Label::number(run.scale).then(", the risk of $f$ = 0 (or 1, if that is 0)"))),
        ("Tolerance", run.tolerance.map(tolerance)),
        ("Error in the risk", largest(&run.risk_error).map(|error| error.then(" at its largest"))),
        (
            "Error in the test risk",
            run.measures.curve(&["test_risk_error"]).and_then(largest).map(|error| error.then(" at its largest")),
        ),
        ("Time spent", Some(Label::number(run.seconds).then(" s"))),
    ];
    let rows = rows.into_iter().filter_map(|(term, text)| Some((term.into(), text?)));
    format!("<h3>{}</h3>\n{}", in_prose(solver), definitions(rows))
}

/// Each gap and term at its largest, beside its error.
fn gap_table(comparison: &Comparison) -> String {
    let Comparison { gap, gap_error: error, .. } = comparison;
    let mut rows = vec![
        ("gap.risk", &gap.risk, Some(&error.risk)),
        ("gap.function", &gap.function, Some(&error.function)),
        ("gap.rms", &gap.rms, Some(&error.rms)),
        ("gap.max", &gap.max, Some(&error.max)),
    ];
    rows.extend(comparison.bound.as_ref().map(|bound| ("bound", bound, None)));
    let mut errors = comparison.terms_error.iter().flat_map(Terms::curves).map(|(_, error)| error);
    rows.extend(comparison.terms.iter().flat_map(Terms::curves).map(|(name, term)| (name, term, errors.next())));
    let row = |(name, curve, error): (&str, &Curve, Option<&Curve>)| {
        let (value, error) = (largest(curve)?, error.and_then(largest).unwrap_or_default());
        let words = words::quantity(&if name.contains('.') || name == "bound" {
            name.to_owned()
        } else {
            format!("terms.{name}")
        })
        .html();
        Some(format!(
            "<tr><th>{words}</th><td><code>{name}</code></td><td>{}</td><td>{}</td></tr>\n",
            value.html(),
            error.html()
        ))
    };
    let rows: String = rows.into_iter().filter_map(row).collect();
    if rows.is_empty() {
        return rows;
    }
    let stride = comparison.stride.map_or(String::new(), |stride| {
        format!(" The terms are summed with a stride of {stride}, and a term’s error is its change when the stride is halved.")
    });
    format!(
        "<h3>gaps</h3>\n<table>\n<tr><th></th><th></th><th>largest over time</th><th>error</th></tr>\n{rows}</table>\n\
         <p>A gap’s error is the limit’s own.{stride}</p>\n"
    )
}
