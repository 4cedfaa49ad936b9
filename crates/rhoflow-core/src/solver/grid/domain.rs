//! Lays a grid over the reduced variables: which of them get an axis, how far it reaches, and the mass that starts in each cell.

use super::mesh::{Mesh, Variable};
use crate::Refusal;
use crate::model::{Cloud, Problem, SCALAR, Space};
use crate::numerics::law::Law;
use crate::refine::{Accuracy, Axis, Levels};
use crate::solver::start::{Start, StartLaw};

const MOST_AXES: usize = 3;
/// The most cells, and the most numbers in a density over all output times, unless each time has this few.
const MOST_CELLS: f64 = 4e6;
const MOST_NUMBERS: f64 = 6e7;
const FEW_CELLS: f64 = 1e4;

// These choose only where refinement begins. They are empirical: `tests/solvers/honesty.rs` and `bench/run` measure them.

/// For one axis, two and three: how often 8 cells are multiplied by √2 at level 0.
const FIRST_CELLS: [i32; MOST_AXES] = [6, 4, 3];
const FIRST_NODES: usize = 14;
/// A range ends beyond a sample's extreme by this share of its distance from the sample's outer tenth.
const ROOM_FOR_TAILS: f64 = 0.9;
/// A range that comes within this share of its length of a natural bound goes all the way.
const NEAR_BOUND: f64 = 0.3;
/// The level of a rule that is spread over the cells, less two for each axis, and the mass that it may leave out.
const SPREAD_RULE: (i32, f64) = (15, 1e-6);

#[derive(Clone)]
pub struct Domain {
    law: StartLaw,
    space: Space,
    roles: Vec<Role>,
    /// If w stays on a sphere: its radius.
    sphere: Option<f64>,
    /// The smallest and the largest value that each row needs.
    ranges: Vec<(f64, f64)>,
}

#[derive(Clone, PartialEq)]
enum Role {
    /// Equally likely values that never change.
    Fixed(Vec<f64>),
    Line,
    Radius(f64),
    /// The one relevant coordinate of a w that stays on its sphere.
    Latitude,
}

/// The cells in all, the field's nodes, and the cells across the finest axis.
pub struct Size {
    pub cells: f64,
    pub nodes: usize,
    pub across: usize,
}

fn refusal(message: impl Into<String>) -> Refusal {
    Refusal::new("solver.method", message, "use `particles`")
}

impl Domain {
    /// Refuses a problem that does not fit on a grid.
    pub fn new(problem: &Problem, law: Option<(&StartLaw, &Space)>) -> Result<Self, Refusal> {
        let (law, space) = law.ok_or_else(|| refusal("the grid needs an initial law, and data with a symmetry"))?;
        let optimizer = &problem.optimizer;
        if space.layout != SCALAR {
            return Err(refusal("the grid serves one output"));
        }
        if problem.activation.has_jumps() {
            return Err(refusal(
                "with an activation that jumps, training is not the gradient flow that the grid solves",
            ));
        }
        let sphere = law.sphere().filter(|_| optimizer.sphere);
        if optimizer.sphere
            && optimizer.rates.w > 0.0
            && (sphere.is_none() || space.relevant() > 1 || space.blocks.len() > 1 || space.blocks[0] < 1.0)
        {
            return Err(refusal(
                "on a sphere the grid needs a start on one, at most one relevant direction, and one block",
            ));
        }
        let role = |row: usize| {
            let (marginal, factor) = law.marginal(row);
            let block = row.checked_sub(space.first_radius()).map(|block| space.blocks[block]);
            match (marginal, block) {
                (_, Some(0.0)) => Role::Fixed(vec![0.0]),
                (_, Some(_)) if sphere.is_some() && space.blocks.len() == 1 && space.relevant() <= 1 => {
                    Role::Fixed(sphere.into_iter().collect())
                }
                (Law::Atoms(values), _) if !optimizer.trains(row) && (row < SCALAR.w || law.sphere().is_none()) => {
                    Role::Fixed(values.iter().map(|value| value * factor).collect())
                }
                (_, Some(m)) => Role::Radius(m),
                _ if row == SCALAR.w && sphere.is_some() && space.rows() == SCALAR.w + 2 => Role::Latitude,
                _ => Role::Line,
            }
        };
        let roles: Vec<Role> = (0..space.rows()).map(role).collect();
        let sphere = sphere.filter(|_| roles.contains(&Role::Latitude));
        let domain = Self { law: law.clone(), space: space.clone(), roles, sphere, ranges: Vec::new() };
        let names = |rows: &mut dyn Iterator<Item = usize>| {
            rows.map(|row| space.variables()[row].clone()).collect::<Vec<_>>().join(", ")
        };
        match domain.rows().count() {
            0 => return Err(refusal("no variable needs an axis")),
            1..=MOST_AXES => {}
            count => {
                return Err(refusal(format!(
                    "the grid would need {count} axes ({}), and has at most {MOST_AXES}",
                    names(&mut domain.rows())
                )));
            }
        }
        let singular = names(&mut domain.rows().filter(|&row| !domain.has_density(row)));
        if !singular.is_empty() && (optimizer.temperature.is_none() || space.blocks[0].is_infinite()) {
            return Err(refusal(format!(
                "the start has no density in {singular}, and without temperature it never gains one"
            )));
        }
        Ok(domain)
    }

    /// The rows that have an axis.
    pub fn rows(&self) -> impl Iterator<Item = usize> {
        (0..self.roles.len()).filter(|&row| !matches!(self.roles[row], Role::Fixed(_)))
    }

    fn has_density(&self, row: usize) -> bool {
        !self.law.marginal(row).0.is_discrete()
            && (row < SCALAR.w || self.law.sphere().is_none() || self.roles[row] == Role::Latitude)
    }

    /// Widens the ranges to hold a sample of the law, with room for tails like its own.
    pub fn cover(&mut self, sample: &Cloud) {
        self.ranges.resize(self.roles.len(), (f64::INFINITY, f64::NEG_INFINITY));
        for (range, row) in self.ranges.iter_mut().zip(sample.theta.rows()) {
            let mut values = row.to_vec();
            values.sort_by(f64::total_cmp);
            let at = |share: f64| values[(share * (values.len() - 1) as f64) as usize];
            let beyond = |extreme: f64, inner: f64| extreme + ROOM_FOR_TAILS * (extreme - inner);
            *range = (range.0.min(beyond(at(0.0), at(0.1))), range.1.max(beyond(at(1.0), at(0.9))));
        }
    }

    pub fn axes(&self) -> Vec<Axis> {
        [Axis::Cells, Axis::Domain].into_iter().chain(self.nodes(&Levels::default()).map(|_| Axis::Nodes)).collect()
    }

    /// The cells across a row's range; two levels down there are exactly half as many. A radius spans less than a line.
    fn cells(&self, row: usize, levels: &Levels) -> usize {
        let axes = self.rows().count();
        let level = levels.of(Axis::Cells) + FIRST_CELLS[axes - 1]
            - i32::from(axes > 1 && matches!(self.roles[row], Role::Radius(_)));
        (if level % 2 == 0 { 8 } else { 12 }) << (level / 2)
    }

    /// The field's nodes along each axis, unless it varies along one alone, where the cells are few enough.
    fn nodes(&self, levels: &Levels) -> Option<usize> {
        (self.rows().filter(|&row| row > SCALAR.a).count() > 1).then(|| levels.count(Axis::Nodes, FIRST_NODES, 2))
    }

    /// The span and the cells of an axis. A wider domain has more cells of the same size.
    fn extent(&self, row: usize, levels: &Levels) -> ((f64, f64), usize) {
        let ((mut low, mut high), cells) = (self.ranges[row], self.cells(row, levels));
        let length = (high - low).max(1e-6 * (1.0 + high.abs()));
        let (floor, ceiling) = match self.roles[row] {
            Role::Radius(_) => (0.0, f64::INFINITY),
            Role::Latitude => self.sphere.map_or((0.0, 0.0), |radius| (-radius, radius)),
            _ => (f64::NEG_INFINITY, f64::INFINITY),
        };
        high = low + length;
        (low, high) = (
            if low - NEAR_BOUND * length < floor { floor } else { low },
            if high + NEAR_BOUND * length > ceiling { ceiling } else { high },
        );
        let quarter = 0.25 * (high - low);
        let added = |room: f64| f64::from(levels.of(Axis::Domain)).min((room / quarter).floor());
        let (below, above) = (added(low - floor), added(ceiling - high));
        ((low - below * quarter, high + above * quarter), cells + (below + above) as usize * (cells / 4))
    }

    /// `None` if there would be too many cells to keep at so many `times`.
    pub fn size(&self, levels: &Levels, times: usize) -> Option<Size> {
        let count = |row: usize| {
            if let Role::Fixed(values) = &self.roles[row] { values.len() } else { self.extent(row, levels).1 }
        };
        let cells: f64 = (0..self.roles.len()).map(|row| count(row) as f64).product();
        let nodes = (1..self.roles.len()).map(|row| count(row).min(self.nodes(levels).unwrap_or(usize::MAX))).product();
        let fits = cells <= FEW_CELLS || (cells <= MOST_CELLS && cells * times as f64 <= MOST_NUMBERS);
        fits.then(|| Size { cells, nodes, across: self.rows().map(|row| self.cells(row, levels)).max().unwrap_or(1) })
    }

    pub fn mesh(&self, problem: &Problem, levels: &Levels) -> Mesh {
        let variable = |(row, role): (usize, &Role)| {
            let line = || {
                let (span, cells) = self.extent(row, levels);
                let core = self.extent(row, &levels.with(Axis::Domain, 0)).0;
                let line = Variable::line(span, cells);
                self.nodes(levels)
                    .filter(|_| row > SCALAR.a)
                    .into_iter()
                    .fold(line, |line, nodes| line.interpolated(core, nodes))
            };
            match role {
                Role::Fixed(values) if row == SCALAR.a && self.law.is_paired() => {
                    Variable::fixed(values.iter().flat_map(|&a| [a, -a]).collect())
                }
                Role::Fixed(values) => Variable::fixed(values.clone()),
                Role::Line => line(),
                Role::Radius(m) => line().radius(*m),
                Role::Latitude => line().latitude(self.sphere.unwrap_or(1.0), self.space.blocks[0] + 1.0),
            }
        };
        Mesh::new(self.roles.iter().enumerate().map(variable).collect(), self.sphere, &problem.optimizer)
    }

    /// Each cell's probability at the start.
    pub fn masses(&self, mesh: &Mesh) -> Vec<f64> {
        let times = |outer: Vec<f64>, inner: Vec<f64>| {
            outer.iter().flat_map(|x| inner.iter().map(move |y| x * y)).collect::<Vec<_>>()
        };
        let is_product =
            self.law.sphere().is_none() || self.rows().all(|row| row < SCALAR.w || self.roles[row] == Role::Latitude);
        let independent = if is_product { self.roles.len() } else { SCALAR.w };
        let masses = (0..independent).map(|row| self.marginal(row, &mesh.variables[row])).fold(vec![1.0], times);
        if is_product {
            return masses;
        }
        // A sphere is a surface among the cells, so a fine rule on it is spread over them.
        let fine = (SCALAR.w..self.roles.len()).fold(Levels::default(), |levels, row| {
            levels.moved(Axis::Start(row), SPREAD_RULE.0 - 2 * self.rows().count() as i32)
        });
        let points = Start::Product(self.law.only_w()).cloud(&fine, Accuracy::new(SPREAD_RULE.1));
        let mut of_w = vec![0.0; mesh.stride(SCALAR.w - 1)];
        for (point, mass) in points.theta.columns().into_iter().zip(&points.mass) {
            let spread = |cells: Vec<(usize, f64)>, row: usize| {
                let shares = shares(&mesh.variables[row], point[row]);
                cells
                    .iter()
                    .flat_map(|&(cell, mass)| {
                        shares.map(|(index, share)| (cell + index * mesh.stride(row), mass * share))
                    })
                    .collect()
            };
            (SCALAR.w..self.roles.len())
                .fold(vec![(0, *mass)], spread)
                .into_iter()
                .for_each(|(cell, mass)| of_w[cell] += mass);
        }
        times(masses, of_w)
    }

    fn marginal(&self, row: usize, variable: &Variable) -> Vec<f64> {
        let count = variable.values.len();
        let Some(edges) = &variable.edges else { return vec![1.0 / count as f64; count] };
        let (law, factor) = self.law.marginal(row);
        let factor = if self.roles[row] == Role::Latitude { self.sphere.unwrap_or(1.0) } else { factor };
        let signs = if row == SCALAR.a && self.law.is_paired() { &[1.0, -1.0][..] } else { &[1.0] };
        let mut masses = vec![0.0; count];
        for sign in signs {
            let mut breaks: Vec<f64> = edges.iter().map(|edge| edge / (sign * factor)).collect();
            breaks.sort_by(f64::total_cmp);
            for (x, weight) in law.split_rule(4 * count, 8.0, &breaks).map(|x| x * sign * factor).iter() {
                let cell = edges.partition_point(|&edge| edge < x).clamp(1, count) - 1;
                let parts =
                    if law.is_discrete() { shares(variable, x) } else { [(cell, 1.0), (cell, 0.0), (cell, 0.0)] };
                parts.into_iter().for_each(|(cell, share)| masses[cell] += share * weight / signs.len() as f64);
            }
        }
        masses
    }

    pub fn describe(&self, levels: &Levels) -> String {
        let (cells, names): (Vec<_>, Vec<_>) = self
            .rows()
            .map(|row| (self.extent(row, levels).1.to_string(), self.space.variables()[row].clone()))
            .unzip();
        format!("finite volumes on a grid of {} cells in ({})", cells.join(" × "), names.join(", "))
    }
}

/// A point spread over three cells by a quadratic spline, whose variance is the same wherever the point lies.
fn shares(variable: &Variable, x: f64) -> [(usize, f64); 3] {
    let (Some(edges), last) = (&variable.edges, variable.values.len() - 1) else {
        return [(0, 1.0), (0, 0.0), (0, 0.0)];
    };
    let place = (x - variable.values[0]) / (edges[1] - edges[0]);
    let (nearest, offset) = (place.round(), place - place.round());
    let cell = |shift: f64| ((nearest + shift) as usize).min(last);
    [
        (cell(-1.0), 0.5 * (0.5 - offset).powi(2)),
        (cell(0.0), 0.75 - offset * offset),
        (cell(1.0), 0.5 * (0.5 + offset).powi(2)),
    ]
}
