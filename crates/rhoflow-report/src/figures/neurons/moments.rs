//! The times at which the neurons are drawn, and the axes that all of them share.

use super::coordinate::Coordinate;
use super::law::{Law, evenly, row};
use crate::Subject;
use crate::chart::Label;
use rhoflow_core::outcome::{Run, Snapshot, Solver};

/// For a grid that comes without snapshots.
const GRID_MOMENTS: usize = 9;
/// The lightest cells are left out of a snapshot, which changes a moment by up to this share.
const UNMOVED: f64 = 2e-4;

pub struct Moment<'a> {
    pub t: f64,
    pub limit: Option<Law<'a>>,
    pub network: Option<(Solver, &'a Snapshot)>,
}

impl<'a> Moment<'a> {
    pub fn title(&self) -> Label {
        Label::from("$t$ = ").then(Label::number(self.t))
    }

    fn laws(&self) -> impl Iterator<Item = Law<'a>> {
        self.limit.into_iter().chain(self.network.map(|(_, neurons)| Law::Particles(neurons)))
    }
}

pub fn of(subject: Subject<'_>, most: usize) -> Vec<Moment<'_>> {
    let runs = subject.runs();
    let snapshots = runs.iter().map(|(_, run)| &run.arrays.snapshots).max_by_key(|snapshots| snapshots.len());
    let mut times: Vec<f64> = snapshots.into_iter().flatten().map(|snapshot| snapshot.t).collect();
    if let Some(limit) = subject.limit().filter(|limit| times.is_empty() && limit.arrays.density.is_some()) {
        times = evenly(limit.t.len(), GRID_MOMENTS).map(|index| limit.t[index]).collect();
    }
    let moment = |t| Moment {
        t,
        limit: subject.limit().and_then(|limit| grid(limit, t).or(snapshot(limit, t).map(Law::Particles))),
        network: subject.network().and_then(|(solver, run)| Some((solver, snapshot(run, t)?))),
    };
    evenly(times.len(), most.min(times.len())).map(|index| moment(times[index])).collect()
}

fn same_time(left: f64, right: f64) -> bool {
    (left - right).abs() <= 1e-9 * left
}

fn snapshot(run: &Run, t: f64) -> Option<&Snapshot> {
    run.arrays.snapshots.iter().find(|snapshot| same_time(snapshot.t, t))
}

fn grid(run: &Run, t: f64) -> Option<Law<'_>> {
    let density = run.arrays.density.as_ref()?;
    let time = run.t.iter().take(density.mass.shape()[0]).position(|&time| same_time(time, t))?;
    Some(Law::Grid { density, time, particles: snapshot(run, t) })
}

/// Whether a coordinate is the same at the first and the last moment: in each neuron or, where the points are cells, in its
/// first two moments.
fn is_frozen(moments: &[Moment], name: &str) -> bool {
    let [first, .., last] = moments else { return false };
    let is_unmoved = |laws: (Law, Law)| match laws {
        (Law::Particles(early), Law::Particles(late)) if early.mass == late.mass => row(early, name) == row(late, name),
        (Law::Grid { particles: Some(early), .. }, Law::Grid { particles: Some(late), .. }) => {
            let moment = |cells: &Snapshot, power: i32| {
                row(cells, name)
                    .into_iter()
                    .flatten()
                    .zip(&cells.mass)
                    .map(|(x, mass)| x.powi(power) * mass)
                    .sum::<f64>()
            };
            let size = moment(early, 2).sqrt();
            [1, 2]
                .into_iter()
                .all(|power| (moment(early, power) - moment(late, power)).abs() <= UNMOVED * size.powi(power))
        }
        _ => false,
    };
    first.laws().zip(last.laws()).all(is_unmoved)
}

/// Each range holds the bulk of every law. A network that has blown up does not count.
pub fn coordinates(moments: &[Moment]) -> Vec<Coordinate> {
    let mut names: Vec<&str> = vec![];
    for name in moments.iter().take(1).flat_map(Moment::laws).flat_map(Law::names) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    if !names.iter().all(|name| is_frozen(moments, name)) {
        names.retain(|name| !is_frozen(moments, name));
    }
    let coordinate = |name: &str| {
        let limits = moments.iter().filter_map(|moment| moment.limit?.bulk(name)).flatten();
        let networks = moments.iter().filter_map(|moment| Law::Particles(moment.network?.1).bulk(name)).flatten();
        let mut ends: Vec<f64> = limits.collect();
        let reach = ends.iter().map(|end| 10.0 * end.abs().max(1.0)).reduce(f64::max).unwrap_or(f64::INFINITY);
        ends.extend(networks.filter(|end| end.abs() <= reach));
        let [low, high] = [ends.iter().copied().reduce(f64::min)?, ends.iter().copied().reduce(f64::max)?];
        let room = 0.07 * (high - low);
        (room > 1e-7 * high.abs().max(1e-30))
            .then(|| Coordinate { name: name.into(), range: [low - room, high + room] })
    };
    names.into_iter().filter_map(coordinate).collect()
}
