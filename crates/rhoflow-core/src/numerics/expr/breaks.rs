//! Where an expression has kinks, jumps and steep stretches. Interval arithmetic finds them, however narrow they are.

use super::Expr;
use super::graph::{Binary, Graph, Node, Unary};
use crate::numerics::interval::Interval;
use crate::numerics::roots::sign_changes;
use std::collections::VecDeque;

/// Each switch may double the kinks, so the search ends past this many: more than any expression can spell out.
const MOST_KINKS: usize = 1024;
/// The most cells that are halved for one switch or transition. Only a fast oscillation, or 0 in disguise, needs more.
const MOST_HALVINGS: usize = 20_000;
/// Places that are closer than this, relative to 1 + their size, are one.
const RESOLUTION: f64 = 1e-12;
/// Past ±this, eˣ is 0 or ∞, and all that is made of it is flat.
const SATURATED: f64 = 745.0;
/// A power above this makes a bump near |x| = 1, as an exponential does.
const HIGH_POWER: f64 = 8.0;
/// The range of log|y| in which 1/y and log y are followed.
const LOG_RANGE: Interval = Interval { low: -60.0, high: 28.0 };

/// The argument of a smooth function that has a scale of its own, such as x in tanh(x) or in 1/x.
#[derive(Clone, Debug)]
pub struct Transition {
    pub argument: Expr,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    /// The function bends near 0, and is flat or exponential far from it.
    Saturating,
    /// The function has a pole or a branch point, and the argument is the logarithm of the distance from that.
    Pole,
}

fn resolution_at(x: f64) -> f64 {
    RESOLUTION * (1.0 + x.abs())
}

fn sorted(mut places: Vec<f64>) -> Vec<f64> {
    places.sort_by(f64::total_cmp);
    places.dedup();
    places
}

impl Expr {
    /// The functions at whose changes of sign the expression may have a kink or a jump, inner ones first.
    pub fn switches(&self) -> Vec<Expr> {
        let mut graph = Graph::default();
        graph.import(self);
        let mut roots = Vec::new();
        for id in 0..graph.nodes.len() {
            let root = match graph.nodes[id] {
                Node::Unary(Unary::Abs | Unary::Sign, x) | Node::IfPositive(x, ..) => x,
                Node::Binary(Binary::Max | Binary::Min, x, y) => graph.binary(Binary::Sub, x, y),
                _ => continue,
            };
            if !roots.contains(&root) {
                roots.push(root);
            }
        }
        roots.into_iter().map(|root| graph.extract(root, self.arity)).collect()
    }

    /// Each smooth function in it that could make a narrow bump or a steep step. A sine could not: it shows everywhere.
    pub fn transitions(&self) -> Vec<Transition> {
        let mut graph = Graph::default();
        graph.import(self);
        let log_size = |graph: &mut Graph, x| {
            let size = graph.unary(Unary::Abs, x);
            graph.unary(Unary::Log, size)
        };
        let mut found = Vec::new();
        for id in 0..graph.nodes.len() {
            let transition = match graph.nodes[id] {
                Node::Unary(Unary::Exp | Unary::Tanh | Unary::Erf | Unary::Sigmoid | Unary::Softplus, x) => {
                    (x, Kind::Saturating)
                }
                Node::Binary(Binary::Pow, x, y) if graph.value(y).is_none_or(|power| power > HIGH_POWER) => {
                    let log = log_size(&mut graph, x);
                    (graph.binary(Binary::Mul, log, y), Kind::Saturating)
                }
                Node::Unary(Unary::Log | Unary::Sqrt, x)
                | Node::Binary(Binary::Div, _, x)
                | Node::Binary(Binary::Pow, x, _) => (log_size(&mut graph, x), Kind::Pole),
                _ => continue,
            };
            if !found.contains(&transition) {
                found.push(transition);
            }
        }
        found.into_iter().map(|(root, kind)| Transition { argument: graph.extract(root, self.arity), kind }).collect()
    }

    /// A bound on the angular frequency of each sine in a function of one variable, over a `span`.
    pub fn frequency(&self, span: Interval) -> f64 {
        let mut graph = Graph::default();
        graph.import(self);
        let rate = |node: &Node| match *node {
            Node::Unary(Unary::Sin | Unary::Cos, x) => graph.extract(x, 1).derivative(0).range(&[span]).abs().high,
            _ => 0.0,
        };
        self.nodes.iter().map(rate).fold(0.0, f64::max)
    }

    /// Where a function of one variable may have a kink or a jump, within the increasing `grid`.
    pub fn kinks(&self, grid: &[f64]) -> Vec<f64> {
        Self::roots_in_turn(&self.switches(), grid)
    }

    /// The same, with the places at which it changes its own sign.
    pub fn kinks_and_roots(&self, grid: &[f64]) -> Vec<f64> {
        Self::roots_in_turn(&[self.switches(), vec![self.clone()]].concat(), grid)
    }

    /// The sign changes of functions of one variable, each of which is smooth between those of the earlier ones.
    pub fn roots_in_turn(functions: &[Expr], grid: &[f64]) -> Vec<f64> {
        let mut roots: Vec<f64> = Vec::new();
        for function in functions {
            let beside = roots.iter().flat_map(|&root| [-0.4, 0.4].map(|side| root + side * resolution_at(root)));
            let grid = function.isolate_roots(sorted(grid.iter().copied().chain(beside).collect()));
            let mut found = sign_changes(|x| function.at(&[x]), &grid);
            found.retain(|x| roots.iter().all(|known| (x - known).abs() > resolution_at(*known)));
            roots.extend(found);
            if roots.len() > MOST_KINKS {
                break;
            }
        }
        sorted(roots)
    }

    /// Adds points to the `grid` until the function changes its sign at most once between two of them.
    fn isolate_roots(&self, mut grid: Vec<f64>) -> Vec<f64> {
        let slope = self.derivative(0);
        let mut cells: VecDeque<Interval> = grid.array_windows().map(|&[low, high]| Interval::new(low, high)).collect();
        let straddles_zero = |range: Interval| range.low < 0.0 && 0.0 < range.high;
        let most = grid.len() + MOST_HALVINGS;
        while let Some(cell) = cells.pop_front().filter(|_| grid.len() < most) {
            let may_hide_roots = straddles_zero(self.range(&[cell])) && straddles_zero(slope.range(&[cell]));
            if may_hide_roots && cell.width() > resolution_at(cell.low) {
                grid.push(cell.middle());
                cells.extend(cell.halves());
            }
        }
        sorted(grid)
    }
}

impl Transition {
    /// The arguments outside which the function is flat, if there are any.
    pub fn active(&self) -> Option<Interval> {
        (self.kind == Kind::Saturating).then(|| Interval::within(SATURATED))
    }

    /// The same on the line `start` + t·`direction`.
    pub fn along(&self, start: &[f64], direction: &[f64]) -> Self {
        Self { argument: self.argument.along(start, direction), kind: self.kind }
    }

    /// Whether the function changes by no more than a few Gauss nodes can follow.
    fn is_gentle(&self, panel: Interval) -> bool {
        let progress = |x: f64| match self.kind {
            Kind::Saturating => x.clamp(-SATURATED, SATURATED).asinh(),
            Kind::Pole => 0.5 * x.clamp(LOG_RANGE.low, LOG_RANGE.high),
        };
        self.argument.range(&[panel]).rising(progress).width() <= 1.0
    }

    /// The inner edges of few panels that fill the `span` of its one variable, on each of which it is gentle.
    pub fn panel_edges(&self, span: Interval) -> Vec<f64> {
        let (mut pending, mut cuts) = (VecDeque::from([span]), vec![span.high]);
        while let Some(cell) = pending.pop_front().filter(|_| cuts.len() < MOST_HALVINGS) {
            let is_undefined = [cell.low, cell.high].iter().all(|&x| self.argument.at(&[x]).is_nan());
            if !self.is_gentle(cell) && !is_undefined && cell.width() > resolution_at(cell.low) {
                cuts.push(cell.middle());
                pending.extend(cell.halves());
            }
        }
        let mut edges = vec![span.low];
        for &[cut, next] in sorted(cuts).array_windows() {
            if !self.is_gentle(Interval::new(edges[edges.len() - 1], next)) {
                edges.push(cut);
            }
        }
        edges.split_off(1)
    }
}

/// The length within which something happens, among increasing panel `edges`. One short panel may only be a leftover.
pub fn shortest_scale(edges: &[f64]) -> f64 {
    edges.array_windows().map(|[first, _, third]| third - first).fold(f64::INFINITY, f64::min)
}
