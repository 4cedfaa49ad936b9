//! What the network learned: the predictor's coefficients, and how far the neurons moved.

use super::curves::{in_colour, lines, strokes};
use super::style::{finite_peak, subscripted};
use crate::Subject;
use crate::chart::{Axis, Figure, Mark, Panel, Pen, Shape, colour};
use rhoflow_core::outcome::{Run, Solver, Status};
use std::collections::BTreeSet;

pub fn figures(subject: Subject, time: &Axis) -> Vec<Figure> {
    let y = Axis::linear("movement, rms of $|θ_t − θ_0|$").holding(0.0);
    let movement = Figure::of_lines(
        "movement",
        "How far the neurons have moved from their start. In lazy training this stays small while the risk falls.",
        [Panel::new(time.clone(), y, lines(subject, |run| run.measures.curve(&["movement"])))],
    );
    [coefficients(subject, time), movement].into_iter().flatten().collect()
}

fn coefficients(subject: Subject, time: &Axis) -> Option<Figure> {
    let runs = subject.runs();
    let (leading, largest) = leading(&runs);
    let mut marks = vec![];
    for (&name, colour) in leading.iter().zip(colour::CYCLE) {
        let pen = Pen::new(colour);
        marks.extend(target(&runs, name).map(|height| Mark::new(Shape::Level(height), pen.width(1.4).dotted())));
        marks.extend(in_colour(subject, &["coefficients", name], colour, subscripted(name)));
    }
    let strokes = strokes(subject);
    let caption = format!(
        "The predictor’s largest coefficients $E[f h_β(z)]$ on the orthonormal Hermite polynomials \
         (on the hypercube, its Fourier coefficients). Each is learned when it reaches the target’s, which is dotted.{strokes}"
    );
    let y = Axis::linear("coefficient").holding(0.0).within(-3.0 * largest, 3.0 * largest);
    Figure::of_lines("coefficients", caption, [Panel::new(time.clone(), y, marks)])
}

fn target(runs: &[(Solver, &Run)], name: &str) -> Option<f64> {
    runs.iter().find_map(|(_, run)| run.measures.number(&["target_coefficients", name]))
}

/// The coefficients worth a colour, with the target's own first, and the size of the largest.
fn leading<'a>(runs: &[(Solver, &'a Run)]) -> (Vec<&'a str>, f64) {
    let reached = |name: &str, run: &Run| {
        let sound = if run.status == Status::Diverged { 1 } else { usize::MAX };
        let values = run.measures.curve(&["coefficients", name]).into_iter().flat_map(|curve| curve.iter().take(sound));
        values.filter(|value| value.is_finite()).fold(0.0, |size, value| value.abs().max(size))
    };
    let sizes = |name: &'a str| {
        let wanted = target(runs, name).map_or(0.0, f64::abs);
        (name, wanted, runs.iter().map(|(_, run)| reached(name, run)).fold(wanted, f64::max))
    };
    let names: BTreeSet<&str> = runs.iter().flat_map(|(_, run)| run.measures.names(&["coefficients"])).collect();
    let mut sizes: Vec<_> = names.into_iter().map(sizes).collect();
    let largest = finite_peak(sizes.iter().map(|(_, _, size)| size));
    let wanted = |size: f64| if size > 1e-3 * largest { size } else { 0.0 };
    sizes.retain(|&(_, target, size)| wanted(target) > 0.0 || size >= 0.05 * largest);
    sizes.sort_by(|a, b| wanted(b.1).total_cmp(&wanted(a.1)).then(b.2.total_cmp(&a.2)));
    (sizes.into_iter().map(|(name, ..)| name).collect(), largest)
}
