//! The learning curves of a sweep: for each combination the mean and the spread over seeds, on its limit.

use super::time::axis_of_times;
use super::words;
use crate::chart::{Axis, Figure, Mark, Panel, Pen, Shape, colour};
use crate::study::{LEARNING_CURVES, MeanCurve, Point, Sweep};

/// The most combinations in a figure, and the most figures of one curve.
const CURVES: usize = colour::CYCLE.len() - 1;
const FIGURES: usize = 16;
/// Limits within this share of each other are drawn as one.
const ALIKE: f64 = 0.02;

pub fn figures(sweep: &Sweep) -> Vec<Option<Figure>> {
    let count = sweep.points.len();
    let each = count.div_ceil(count.div_ceil(CURVES).max(1)).max(1);
    let rest = count.checked_sub(each * FIGURES).filter(|&rest| rest > 0);
    let rest = rest.map(|rest| format!(" The last {rest} combinations are in result.json alone.")).unwrap_or_default();
    let of_curve = |name| {
        let groups = sweep.points.chunks(each).take(FIGURES).enumerate();
        groups.flat_map(|(index, points)| of(name, points, index, (sweep.seeds, &rest))).collect::<Vec<_>>()
    };
    LEARNING_CURVES.into_iter().flat_map(of_curve).collect()
}

fn are_alike([first, second]: &[(&Point, &MeanCurve); 2]) -> bool {
    let limits = first.1.limit.iter().zip(&second.1.limit);
    limits.flat_map(|(x, y)| x.iter().zip(y.iter())).all(|(x, y)| (x - y).abs() <= ALIKE * x.max(*y))
}

/// One curve of some combinations: on a linear scale, and a risk on a log scale too.
fn of(name: &str, points: &[Point], index: usize, (seeds, rest): (u64, &str)) -> Vec<Option<Figure>> {
    let find = |point| Some((point, Point::curve(point, name)?));
    let curves = Vec::from_iter(points.iter().filter_map(find));
    let has_one_limit = curves.array_windows().all(are_alike);
    let (mut marks, mut highest) = (Vec::new(), 0.0f64);
    for ((point, MeanCurve { mean, spread, limit, .. }), colour) in curves.into_iter().zip(colour::CYCLE) {
        let (label, pale) = (words::settings(&point.settings), |colour| Pen::new(colour).width(3.2).opacity(0.4));
        // Limits that differ take the colour of their combination, which names them.
        let limit = limit.as_ref().map(|limit| match has_one_limit {
            true => Mark::line(&point.t, limit, pale(colour::GREY)).named("mean-field limit"),
            false => Mark::line(&point.t, limit, pale(colour)),
        });
        let band = spread.as_ref().filter(|spread| spread.peak() > 0.0).map(|spread| {
            let rows = point.t.iter().zip(mean.iter().zip(spread.iter()));
            let rows = rows.map(|(&t, (mean, spread))| [t, mean - spread, mean + spread]).collect();
            Mark::new(Shape::Band(rows), Pen::new(colour).opacity(0.18)).known_as(label.clone().then(" ± spread"))
        });
        marks.splice(..0, band.into_iter().chain(limit.map(|limit| limit.known_as(label.clone().then(", limit")))));
        marks.push(Mark::line(&point.t, mean, Pen::new(colour)).named(label));
        let first = mean.first().copied().unwrap_or(0.0);
        highest = highest.max(2.0 * point.scale.max(first)).max(if name == "risk" { 0.0 } else { mean.peak() });
    }
    let (time, label) = (axis_of_times(points.iter().map(|point| &point.t[..])), words::quantity(name));
    let over_seeds = if seeds > 1 {
        format!(": the mean of {seeds} seeds, in a band of one standard deviation")
    } else {
        String::new()
    };
    let limits = if has_one_limit { "" } else { " A broad pale line is the limit of the thin one of its colour." };
    let caption = format!("The {}{over_seeds}.{limits}{rest}", label.text());
    let linear = Axis::linear(label.clone()).holding(0.0).within(f64::NEG_INFINITY, highest);
    let log = name.ends_with("risk").then(|| ("-log", "The same, on a log scale.".to_owned(), Axis::log(label)));
    let number = if index > 0 { format!("-{}", index + 1) } else { String::new() };
    let figure = |(scale, caption, y): (&str, String, Axis)| {
        Figure::of_lines(
            &format!("{}{scale}{number}", name.replace('_', "-")),
            caption,
            [Panel::new(time.clone(), y, marks.clone())],
        )
    };
    [("", caption, linear)].into_iter().chain(log).map(figure).collect()
}
