//! The law of one coordinate: its density on a grid, and otherwise its distribution function, which atoms have too.

use super::coordinate::Coordinate;
use super::law::Law;
use super::moments::Moment;
use crate::chart::{Axis, Mark, Panel, Point, Shape};
use crate::figures::style::pen;
use crate::subject::in_prose;
use rhoflow_core::outcome::Solver;

const HISTOGRAM_BINS: usize = 40;
const DISTRIBUTION_BINS: usize = 400;

fn on_grid(moments: &[Moment]) -> bool {
    moments.iter().any(|moment| matches!(moment.limit, Some(Law::Grid { .. })))
}

/// A row of panels for each axis of the grid. Without a grid, for each coordinate if there is `no_plane` to draw.
pub fn rows(moments: &[Moment], coordinates: &[Coordinate], no_plane: bool) -> Vec<Vec<Panel>> {
    let panel = match on_grid(moments) {
        true => density,
        false if no_plane => distribution,
        false => return vec![],
    };
    let row = |coordinate| moments.iter().map(|moment| panel(moment, coordinate)).collect::<Vec<_>>();
    let drawn = |row: &Vec<Panel>| row.iter().any(Panel::has_lines);
    coordinates.iter().map(row).filter(drawn).map(common_height).collect()
}

pub fn caption(moments: &[Moment]) -> &'static str {
    if on_grid(moments) {
        "The marginal density of each variable on the grid, with time to the right. A network’s neurons are a histogram."
    } else {
        "The fraction of the neurons below each value, with time to the right. It is steep where they crowd, \
         and jumps at an atom or at a particle of the limit."
    }
}

/// The same y axis for a row. A start that is nearly an atom may leave it, so that the later times can be seen.
fn common_height(mut row: Vec<Panel>) -> Vec<Panel> {
    let mut peaks: Vec<f64> = row.iter().filter_map(|panel| Some(panel.extent()?[1][1])).collect();
    peaks.sort_by(f64::total_cmp);
    let top = peaks[peaks.len() - 1].min(4.0 * peaks[peaks.len() / 2]);
    row.iter_mut().for_each(|panel| panel.y = panel.y.clone().holding(0.0).holding(top).within(0.0, top));
    row
}

fn panel(coordinate: &Coordinate, y: &str, lines: [Option<(Solver, Vec<Point>)>; 2]) -> Panel {
    let mark = |(solver, points): (Solver, _)| Mark::new(Shape::Line(points), pen(solver)).named(in_prose(solver));
    let x = Axis::linear(coordinate.label()).between(coordinate.range);
    Panel::new(x, Axis::linear(y), lines.into_iter().flatten().map(mark))
}

fn density(moment: &Moment, coordinate: &Coordinate) -> Panel {
    let limit = moment.limit.and_then(|law| law.cells([&coordinate.name])).map(|([edges], mass)| {
        let point = |(cell, mass): (&[f64], f64)| [cell[0].midpoint(cell[1]), mass / (cell[1] - cell[0])];
        (Solver::Limit, edges.windows(2).zip(mass).map(point).collect())
    });
    let network = moment.network.filter(|_| limit.is_some()).and_then(|(solver, neurons)| {
        let count = ((neurons.mass.len() as f64).sqrt() as usize).clamp(5, HISTOGRAM_BINS);
        let bins = bins(Law::Particles(neurons), coordinate, count)?.into_iter().skip(1);
        Some((solver, bins.flat_map(|(bin, mass)| bin.map(|edge| [edge, mass / (bin[1] - bin[0])])).collect()))
    });
    panel(coordinate, "density", [limit, network])
}

fn distribution(moment: &Moment, coordinate: &Coordinate) -> Panel {
    let line = |(solver, law)| {
        let mut below = 0.0;
        let point = |(bin, mass): ([f64; 2], f64)| {
            below += mass;
            [bin[1], below]
        };
        Some((solver, bins(law, coordinate, DISTRIBUTION_BINS)?.into_iter().map(point).collect()))
    };
    let laws = [
        moment.limit.map(|law| (Solver::Limit, law)),
        moment.network.map(|(solver, neurons)| (solver, Law::Particles(neurons))),
    ];
    panel(coordinate, "fraction below", laws.map(|law| law.and_then(line)))
}

/// The edges and the mass of `count` bins across the axis, after one that holds all the mass left of it.
fn bins(law: Law, coordinate: &Coordinate, count: usize) -> Option<Vec<([f64; 2], f64)>> {
    let [low, high] = coordinate.range;
    let width = (high - low) / count as f64;
    let edge = |index: usize| low + (index as f64 - 1.0) * width;
    let mut bins: Vec<_> = (0..=count).map(|index| ([edge(index), edge(index + 1)], 0.0)).collect();
    law.for_each(&coordinate.name, |value, mass| {
        if let Some(bin) = bins.get_mut(((value - low) / width + 1.0) as usize) {
            bin.1 += mass;
        }
    })?;
    Some(bins)
}
