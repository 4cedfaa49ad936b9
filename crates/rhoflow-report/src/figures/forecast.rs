//! The band that SGD's risk is expected in, and what the width and the step add to it.

use super::style::pen;
use crate::Subject;
use crate::chart::{Axis, Figure, Mark, Panel, Pen, Shape, colour};
use rhoflow_core::outcome::{Curve, Solver};
use rhoflow_core::study::Band;

/// The band reaches so many standard deviations to each side.
const DEVIATIONS: f64 = 2.0;

/// The band and its middle, less a `base` curve if there is one.
pub fn marks(band: &Band, base: Option<&Curve>) -> [Mark; 2] {
    let mean = less(&band.risk, base);
    let floor = if base.is_some() { f64::NEG_INFINITY } else { 0.0 };
    let edges = band.t.iter().zip(&mean).zip(band.spread.iter());
    let edges =
        edges.map(|((&t, mean), spread)| [t, (mean - DEVIATIONS * spread).max(floor), mean + DEVIATIONS * spread]);
    [
        Mark::new(Shape::Band(edges.collect()), Pen::new(colour::GREEN).opacity(0.22)).named("± 2 spreads"),
        Mark::line(&band.t, &mean, Pen::new(colour::GREEN).dashed()).named("forecast"),
    ]
}

fn less(values: &[f64], base: Option<&Curve>) -> Vec<f64> {
    base.map_or_else(
        || values.to_vec(),
        |base| values.iter().zip(base.iter()).map(|(value, base)| value - base).collect(),
    )
}

pub fn figures(subject: Subject, time: &Axis) -> Vec<Figure> {
    let (Some(band), Some(limit)) = (subject.band(), subject.limit()) else { return Vec::new() };
    let base = subject.0.fields.curve(&["plain_limit", "risk"]).unwrap_or(&limit.risk);
    let mut distances = Vec::from(marks(&band, Some(base)));
    distances.insert(1, Mark::new(Shape::Level(0.0), pen(Solver::Limit)).named("mean-field limit"));
    let trained = subject.network().map(|(solver, run)| Mark::line(&run.t, &less(&run.risk, Some(base)), pen(solver)));
    distances.extend(trained.map(|mark| mark.named("SGD")));
    let middle = less(&band.risk, Some(base));
    let edges = middle
        .iter()
        .zip(band.spread.iter())
        .flat_map(|(mean, spread)| [-1.0, 1.0].map(|side| mean + side * DEVIATIONS * spread));
    let distance = edges.fold(Axis::linear("distance from the limit"), Axis::holding);
    let causes = |name: &str, [width, step]: [&Curve; 2]| {
        let marks = [
            Mark::line(&band.t, width, Pen::new(colour::BLUE)).named("from the width"),
            Mark::line(&band.t, step, Pen::new(colour::VERMILION)).named("from the step"),
        ];
        Panel::new(time.clone(), Axis::linear(name).holding(0.0), marks)
    };
    let (width, step) = (&band.from_width, &band.from_step);
    let figures = [
        Figure::of_lines(
            "forecast",
            "The risk of SGD less the limit’s. At each time about 19 seeds in 20 lie in the band.",
            [Panel::new(time.clone(), distance, distances)],
        ),
        Figure::of_lines(
            "forecast-causes",
            "What the width and the step each add to the mean of the risk, and to its standard deviation over seeds.",
            [causes("shift", [&width.shift, &step.shift]), causes("spread", [&width.spread, &step.spread])],
        ),
    ];
    figures.into_iter().flatten().collect()
}
