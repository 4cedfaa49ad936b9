//! The curves that every solver gives: the network's over the limit's.

use super::forecast;
use super::style::{finite_peak, pen};
use super::time::{TIME, stages};
use crate::Subject;
use crate::chart::{Axis, Figure, Label, Mark, Panel, Pen, Shape, colour};
use crate::subject::{in_prose, name_of};
use rhoflow_core::outcome::{Curve, Run, Solver, Status};
use std::collections::BTreeSet;

/// A line for each run that has the curve.
pub fn lines(subject: Subject, curve: impl Fn(&Run) -> Option<&Curve>) -> Vec<Mark> {
    let line =
        |(solver, run): (Solver, &Run)| Some(Mark::line(&run.t, curve(run)?, pen(solver)).named(name_of(solver, run)));
    subject.runs().into_iter().filter_map(line).collect()
}

pub fn learning(subject: Subject, time: &Axis) -> Vec<Figure> {
    let tested = subject.runs().iter().any(|(_, run)| run.measures.curve(&["test_risk"]).is_some());
    let risk = Risk {
        subject,
        name: if tested { "training risk" } else { "risk" },
        curves: |run| (Some(&run.risk), Some(&run.risk_error)),
    };
    let test = Risk {
        subject,
        name: "test risk",
        curves: |run| (run.measures.curve(&["test_risk"]), run.measures.curve(&["test_risk_error"])),
    };
    let free_energy = Panel::new(
        time.clone(),
        Axis::linear("free energy"),
        lines(subject, |run| run.measures.curve(&["free_energy"])),
    );
    let figures = [
        risk.linear("risk", "It includes any label noise, and no penalty."),
        risk.log("risk-log", time),
        test.linear("test-risk", "It is measured on data that training never saw."),
        test.log("test-risk-log", time),
        targets(subject, time),
        classification(subject, time),
        Figure::of_lines(
            "free-energy",
            "The free energy $R + λ E|θ|^2 + τ E log ρ$. At a constant temperature $τ$ it can only fall.",
            [free_energy],
        ),
    ];
    figures.into_iter().flatten().collect()
}

/// The risk or the test risk.
struct Risk<'a> {
    subject: Subject<'a>,
    name: &'static str,
    /// A run's values, and their errors.
    curves: fn(&Run) -> (Option<&Curve>, Option<&Curve>),
}

impl Risk<'_> {
    fn linear(&self, file: &str, remark: &str) -> Option<Figure> {
        // A run that blows up would flatten all that came before.
        let runs = self.subject.runs();
        let sound = |run: &Run| match (self.curves)(run).0 {
            Some(risk) if run.status == Status::Diverged => 3.0 * finite_peak(risk.first()).max(run.scale),
            risk => risk.map_or(0.0, |risk| finite_peak(risk.iter())),
        };
        let expected =
            self.subject.band().map_or(0.0, |band| finite_peak(band.risk.iter()) + finite_peak(band.spread.first()));
        let ceiling = runs.iter().map(|(_, run)| sound(run)).fold(expected, f64::max);
        // Only a loss that is written as an expression can be negative.
        let risks =
            runs.iter().filter(|(_, run)| run.status != Status::Diverged).filter_map(|(_, run)| (self.curves)(run).0);
        let floor = risks.flat_map(|risk| risk.iter()).fold(0.0, |floor, risk| risk.min(floor));
        let y = Axis::linear(format!("{} $R$", self.name)).holding(0.0).within(floor, ceiling);
        let panel = self.panel(Axis::linear(TIME).tight().marking(stages(self.subject)), y, |_, error| {
            error > 0.003 * (ceiling - floor)
        });
        let agreement = if runs.len() > 1 {
            " Where the thin line lies on the broad one, the limit predicts the network."
        } else {
            ""
        };
        Figure::of_lines(file, format!("The {} over time. {remark}{agreement}{}", self.name, hints(&panel)), [panel])
    }

    fn log(&self, file: &str, time: &Axis) -> Option<Figure> {
        let floor = self.subject.runs().iter().map(|(_, run)| 1e-16 * run.scale).fold(0.0, f64::max);
        let y = Axis::log(format!("{} $R$", self.name)).within(floor, f64::INFINITY);
        let panel = self.panel(time.clone(), y, |risk, error| error > 0.02 * risk);
        let caption = format!("The {} on a log scale, which shows the late plateaus and the rate of decay.", self.name);
        Figure::of_lines(file, caption + &hints(&panel), [panel])
    }

    /// A run gets an error band if it would be `visible` at some risk and error.
    fn panel(&self, x: Axis, y: Axis, visible: impl Fn(f64, f64) -> bool) -> Panel {
        let mut marks = lines(self.subject, |run| (self.curves)(run).0);
        if let Some(plain) = self.subject.0.fields.curve(&["plain_limit", "risk"]).filter(|_| self.name != "test risk")
        {
            let pen = Pen::new(colour::GREY).width(1.4).dashed();
            marks.insert(0, Mark::line(self.subject.0.times(), plain, pen).named(in_prose(Solver::Limit)));
        }
        if let Some(band) = self.subject.band().filter(|_| self.name != "test risk") {
            marks.splice(..0, forecast::marks(&band, None));
        }
        let mut unresolved = vec![];
        for (solver, run) in self.subject.runs() {
            let (Some(risk), Some(error)) = (self.curves)(run) else { continue };
            let rows = || run.t.iter().zip(risk.iter().zip(error.iter())).map(|(&t, (&risk, &error))| (t, risk, error));
            if rows().any(|(_, risk, error)| risk.is_finite() && visible(risk, error)) {
                let band = rows()
                    .map(|(t, risk, error)| {
                        [t, if risk < 0.0 { risk - error } else { (risk - error).max(0.0) }, risk + error]
                    })
                    .collect();
                marks.insert(0, Mark::new(Shape::Band(band), pen(solver).opacity(0.18)));
            }
            unresolved.extend(spans(&run.t, rows().map(|(_, risk, error)| risk.abs() < error)));
        }
        unresolved.sort_by(|a, b| a[0].total_cmp(&b[0]));
        marks.push(Mark::new(Shape::Spans(unresolved), Pen::new(colour::GREY).opacity(0.2)).named("below its error"));
        Panel::new(x, y, marks)
    }
}

/// How to read the shading, for a caption.
fn hints(panel: &Panel) -> String {
    let has = |is_such: fn(&Mark) -> bool| panel.marks.iter().any(is_such);
    let is_forecast = |mark: &Mark| matches!(mark.shape, Shape::Band(_)) && !mark.label.is_empty();
    let hints = [
        (has(is_forecast), " The green band is where SGD is expected, over seeds."),
        (
            has(|mark| matches!(mark.shape, Shape::Band(_)) && mark.label.is_empty()),
            " A band in a curve’s own colour is its estimated numerical error.",
        ),
        (
            has(|mark| matches!(mark.shape, Shape::Spans(_))),
            " In the grey, a risk is below its error and cannot be told from zero.",
        ),
    ];
    hints.into_iter().filter(|(applies, _)| *applies).map(|(_, hint)| hint).collect()
}

/// The stretches of time around the flagged `times`, each reaching halfway to its neighbours.
fn spans(times: &[f64], flags: impl Iterator<Item = bool>) -> Vec<[f64; 2]> {
    let mut spans: Vec<[f64; 2]> = vec![];
    for (index, _) in flags.enumerate().filter(|(_, flagged)| *flagged) {
        let [from, to] =
            [index.saturating_sub(1), (index + 1).min(times.len() - 1)].map(|i| times[i].midpoint(times[index]));
        match spans.last_mut() {
            Some(last) if last[1] == from => last[1] = to,
            _ => spans.push([from, to]),
        }
    }
    spans
}

fn targets(subject: Subject, time: &Axis) -> Option<Figure> {
    let marks = family(subject, "risks", |name| Label::plain(&name.replace("target", "target ")));
    let caption =
        format!("The risk under each target, whichever is being trained on. A rise is forgetting.{}", strokes(subject));
    Figure::of_lines("targets", caption, [Panel::new(time.clone(), Axis::linear("risk $R$").holding(0.0), marks)])
}

/// The first curves of a `group`, each in a colour of its own.
pub fn family(subject: Subject, group: &str, label: impl Fn(&str) -> Label) -> Vec<Mark> {
    let names = subject.runs().last().map_or(vec![], |(_, run)| run.measures.names(&[group]));
    names
        .into_iter()
        .zip(colour::CYCLE)
        .flat_map(|(name, colour)| in_colour(subject, &[group, name], colour, label(name)))
        .collect()
}

/// A curve of each run in one colour: the last run's thin, and the limit's broad beneath it.
pub fn in_colour(subject: Subject, path: &[&str], colour: &'static str, label: Label) -> Vec<Mark> {
    let (runs, pen) = (subject.runs(), Pen::new(colour));
    let line = |(index, (_, run)): (usize, &(Solver, &Run))| {
        let line = |pen| Some(Mark::line(&run.t, run.measures.curve(path)?, pen));
        if index + 1 == runs.len() {
            Some(line(pen.width(1.4))?.named(label.clone()))
        } else {
            Some(line(pen.width(4.0).opacity(0.35))?.known_as(label.clone().then(", limit")))
        }
    };
    runs.iter().enumerate().filter_map(line).collect()
}

/// How to tell those apart, for a caption.
pub fn strokes(subject: Subject) -> String {
    let network = subject.network().filter(|_| subject.runs().len() > 1);
    network.map_or(String::new(), |(solver, run)| {
        format!(" Broad lines are the limit, and thin ones {}.", name_of(solver, run))
    })
}

fn classification(subject: Subject, time: &Axis) -> Option<Figure> {
    let mut marks = lines(subject, |run| run.measures.curve(&["classification_error"]));
    let tested = lines(subject, |run| run.measures.curve(&["test_classification_error"]));
    marks.extend(tested.into_iter().map(|mark| Mark {
        pen: mark.pen.dashed(),
        label: mark.label.then(", test"),
        ..mark
    }));
    let panel = Panel::new(time.clone(), Axis::linear("classification error").holding(0.0), marks);
    Figure::of_lines("classification-error", "The fraction of inputs that $f$ puts in the wrong class.", [panel])
}

/// Numbered figures, since a user's name may be no file name.
pub fn observables(subject: Subject, time: &Axis) -> Vec<Figure> {
    let names: BTreeSet<&str> =
        subject.runs().iter().flat_map(|(_, run)| run.measures.names(&["observables"])).collect();
    let figure = |(index, name): (usize, &str)| {
        let means = lines(subject, |run| run.measures.curve(&["observables", name, "mean"]));
        let residuals = lines(subject, |run| run.measures.curve(&["observables", name, "weak_residual"]));
        let mean = Panel::new(time.clone(), Axis::linear(Label::from("mean of ").then(Label::plain(name))), means);
        let residual = Panel::new(time.clone(), Axis::linear("weak residual").holding(0.0), residuals);
        let mut caption = Label::plain(&format!("The mean of “{name}” over the neurons."));
        if residual.has_lines() {
            caption = caption.then(
                " Its weak residual is the change in that mean less the change that the equation demands, \
                 and would be zero for an exact solution.",
            );
        }
        Figure::of_lines(&format!("observable-{}", index + 1), caption, [mean, residual])
    };
    names.into_iter().enumerate().filter_map(figure).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shading_covers_the_flagged_times() {
        let flags = [true, false, false, true, true];
        assert_eq!(spans(&[0.0, 1.0, 2.0, 4.0, 8.0], flags.into_iter()), [[0.0, 0.5], [3.0, 8.0]]);
    }
}
