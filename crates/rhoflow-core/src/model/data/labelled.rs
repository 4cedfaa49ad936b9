//! A law of inputs with a target. Its rules take the relevant coordinates in turn, and are split at the target's breaks.

use super::breaks::Breaks;
use super::law::{DataLaw, EVEN_SHARE, Nodes, Point, Product, Symmetry, in_parallel, radius_law};
use crate::model::{Space, Target};
use crate::numerics::law::Law;
use crate::numerics::random::{Purpose, Stream, normal, sobol, stream};
use crate::numerics::real::Floats;
use crate::numerics::rule::Rule;
use ndarray::Array2;
use std::sync::Arc;

/// The rule from whose nodes a coordinate with a rare part is drawn.
const FINE_RULE: Nodes = Nodes { count: 128, reach: 6.0 };
/// Few Gauss nodes do for a smooth integrand; panels need this many more before they start to converge.
const NODES_FOR_PANELS: usize = 4;
/// The points at which labels are looked at. Every other one is this far out, to meet rare classes.
const PROBES: usize = 4096;
const FAR: f64 = 3.0;

/// A law of inputs whose orthogonal part has no preferred direction, or is taken to have none.
pub trait InputLaw: std::fmt::Debug + Send + Sync {
    fn symmetry(&self, space: &Space) -> Symmetry;

    fn draw(&self, random: &mut Stream, x: Floats);

    /// The law of the next relevant coordinate, in units of the radius that is left, if there is one.
    fn coordinate(&self, dimensions_left: f64) -> Law;

    /// The length that the `outer` coordinates leave to the others, if they determine it.
    fn radius_left(&self, _dim: f64, _outer: &[f64]) -> Option<f64> {
        None
    }

    /// The same function, in a basis that the law's symmetry allows.
    fn adapt(&self, target: Target) -> Target {
        target
    }
}

#[derive(Debug)]
pub struct Labelled {
    inputs: &'static dyn InputLaw,
    target: Target,
}

impl Labelled {
    pub fn new(inputs: &'static dyn InputLaw, target: Target) -> Self {
        Self { inputs, target: inputs.adapt(target) }
    }

    fn lines(&self, space: &Space) -> Lines<'_> {
        Lines { inputs: self.inputs, dim: space.dim(), breaks: Breaks::new(&self.target) }
    }
}

impl DataLaw for Labelled {
    fn target(&self) -> Option<&Target> {
        Some(&self.target)
    }

    fn basis(&self) -> Array2<f64> {
        self.target.basis().clone()
    }

    fn shares(&self) -> &[f64] {
        &[1.0]
    }

    fn symmetry(&self, space: &Space) -> Symmetry {
        self.inputs.symmetry(space)
    }

    fn draw(&self, random: &mut Stream, x: Floats) -> f64 {
        self.inputs.draw(random, x);
        0.0
    }

    fn quadrature(&self, space: &Space, relevant: Nodes, radial: Nodes) -> Vec<Point> {
        let lines = self.lines(space);
        let nodes = lines.widened(relevant);
        let start = Product::new(0.0, 1.0, nodes.reach.max(radial.reach));
        let product = (0..space.relevant()).fold(start, |product, axis| product.extend(lines.rules(axis, nodes)));
        match lines.radius_left(&[]) {
            Some(_) => product.extend(|z| lines.radius_left(z).map(|q| (q, 1.0)).into_iter().collect()).points,
            None => product.with_radii(space, &[1.0], radial).points,
        }
    }

    fn sobol_points(&self, space: &Space, count: usize, scramble: u64, spare: usize) -> Vec<Point> {
        let (lines, k, radius) = (self.lines(space), space.relevant(), radius_law(space.blocks[0]));
        let mut laws: Vec<Law> = (0..k).map(|axis| lines.law(axis)).collect();
        laws.dedup();
        let (coordinates, radius) = (laws.iter().map(Law::quantile).collect::<Vec<_>>(), radius.quantile());
        let fine = |axis: usize| lines.is_rare(axis).then(|| lines.rules(axis, lines.widened(FINE_RULE)));
        let rare: Vec<_> = (0..k).map(fine).collect();
        in_parallel(space, count, |index| {
            let (mut x, mut weight) = (Vec::with_capacity(k + 1), 1.0);
            for (axis, rare) in rare.iter().enumerate() {
                let share = sobol(scramble, index, 1 + axis);
                let (z, favour) = match rare {
                    Some(rule) => favoured_node(&rule(&x), share),
                    None => (lines.unit(&x) * coordinates[axis.min(laws.len() - 1)](share), 1.0),
                };
                x.push(z);
                weight *= favour;
            }
            x.push(lines.radius_left(&x).unwrap_or_else(|| radius(sobol(scramble, index, 1 + k))));
            x.extend((0..spare).map(|axis| sobol(scramble, index, 2 + k + axis)));
            Point { x, label: 0.0, weight }
        })
    }

    fn strata(&self) -> Vec<(Arc<dyn DataLaw>, f64)> {
        Vec::new()
    }

    fn has_rare_part(&self, space: &Space) -> bool {
        let lines = self.lines(space);
        (0..space.relevant()).any(|axis| lines.is_rare(axis))
    }

    fn known_spread(&self, _: usize, _: f64) -> Option<f64> {
        Some(1.0)
    }

    fn some_labels(&self) -> Vec<f64> {
        let (mut random, is_binary) =
            (stream(0, Purpose::Probe, 0), self.inputs.coordinate(f64::INFINITY).is_discrete());
        let coordinate = |(_, index): (usize, usize)| {
            let z = normal(&mut random) * if index % 2 == 0 { 1.0 } else { FAR };
            if is_binary { z.signum() } else { z }
        };
        self.target.values(Array2::from_shape_fn((self.target.basis().nrows(), PROBES), coordinate).view())
    }
}

/// The law of each relevant coordinate given the earlier ones, in one dimension.
struct Lines<'a> {
    inputs: &'static dyn InputLaw,
    dim: f64,
    breaks: Breaks<'a>,
}

impl Lines<'_> {
    fn law(&self, axis: usize) -> Law {
        self.inputs.coordinate(self.dim - axis as f64)
    }

    fn radius_left(&self, outer: &[f64]) -> Option<f64> {
        self.inputs.radius_left(self.dim, outer)
    }

    fn unit(&self, outer: &[f64]) -> f64 {
        self.radius_left(outer).unwrap_or(1.0)
    }

    fn is_rare(&self, axis: usize) -> bool {
        !self.law(axis).is_discrete() && self.breaks.has_rare_part(axis)
    }

    /// The same nodes, with more reach if the target needs it.
    fn widened(&self, Nodes { count, reach }: Nodes) -> Nodes {
        Nodes { count, reach: reach.max(self.breaks.least_reach((-0.5 * reach * reach).exp())) }
    }

    /// The rule on an axis, for any values of the outer variables.
    fn rules(&self, axis: usize, Nodes { count, reach }: Nodes) -> impl Fn(&[f64]) -> Rule + Sync {
        let (law, origin, is_bounded) = (self.law(axis), vec![0.0; axis], self.radius_left(&[]).is_some());
        let (is_discrete, smooth) = (law.is_discrete(), law.rule(count, reach));
        let standard = move |outer: &[f64]| {
            let mut breaks = if is_discrete { Vec::new() } else { self.breaks.after(outer) };
            breaks.iter_mut().for_each(|z| *z /= self.unit(outer));
            breaks.retain(|u| !is_bounded || u.abs() < 1.0);
            if breaks.is_empty() {
                smooth.clone()
            } else {
                self.breaks.rule(&law, count + NODES_FOR_PANELS, reach, &breaks)
            }
        };
        let unit_moves_breaks = || is_bounded && axis > 0 && !self.breaks.after(&origin).is_empty();
        let moves = !is_discrete && (self.breaks.move_on(axis) || unit_moves_breaks());
        let fixed = (!moves).then(|| standard(&origin));
        move |outer| fixed.clone().unwrap_or_else(|| standard(outer)).map(|u| u * self.unit(outer))
    }
}

/// The node at this quantile of a law that favours light nodes, with the weight that undoes the favour.
fn favoured_node(rule: &Rule, mut share: f64) -> (f64, f64) {
    let chance = |weight: f64| (1.0 - EVEN_SHARE) * weight + EVEN_SHARE / rule.count() as f64;
    let reached = rule.weights.iter().position(|&weight| {
        share -= chance(weight);
        share < 0.0
    });
    let node = reached.unwrap_or(rule.count() - 1);
    (rule.nodes[node], rule.weights[node] / chance(rule.weights[node]))
}
