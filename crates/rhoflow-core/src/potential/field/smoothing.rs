//! The activation averaged over the directions of the orthogonal parts: E σ(μ + Σ r·q·u), with its derivatives.

use super::pass::Activity;
use super::surface::{Sums, Surfaces, Wanted, Workspace};
use super::tail::Tail;
use crate::model::{Activation, has_many};
use crate::numerics::elementary::at_least;
use crate::numerics::expr::Evaluator;
use crate::numerics::lanes::{LANES, Lanes, keep_lanes};
use crate::numerics::law::Law;
use crate::numerics::random::sobol;
use crate::numerics::real::vectorized;
use crate::numerics::rule::Rule;
use ndarray::ArrayView2;
use std::ops::Range;

/// The fewest inputs with one spread that pay for a series.
const SHORTEST_RUN: usize = 8;
/// A finer feature of the activation could lie between the nodes that a surface is fitted to.
const FINEST_FOR_SURFACES: f64 = 0.25;

/// With many blocks, the points that stand for their product, for each node of one.
const SCATTERED_PER_NODE: usize = 8;

pub struct Smoothing {
    activation: Activation,
    /// The blocks that are averaged as one: all, if they are infinite, since normal variables add; else the largest.
    main: Vec<usize>,
    /// For the main blocks; empty where closed forms do it all.
    rule: Rule,
    /// Smooths the knots over the main blocks.
    tail: Option<Tail>,
    /// For a smooth activation, where they pay.
    surfaces: Option<Surfaces>,
    /// A rule for the other blocks: each block's cosine, and the weight.
    others: Vec<(Vec<f64>, f64)>,
}

/// The memory of one thread.
pub struct Scratch<'a> {
    pub tools: Tools<'a>,
    buffers: [Vec<Lanes>; 4],
}

pub struct Tools<'a> {
    evaluator: Evaluator<'a, f64>,
    series: Workspace,
    /// The work done where no surface would serve.
    pub missed: f64,
}

impl Smoothing {
    /// For blocks of these dimensions, with `nodes` nodes in each cosine.
    pub fn new(activation: &Activation, blocks: &[f64], nodes: usize, reach: f64) -> Self {
        let nodes = activation.degree().map_or(nodes, |degree| degree / 2 + 1);
        let m = blocks.iter().copied().fold(0.0, f64::max);
        let largest = (0..blocks.len()).filter(|&block| m > 0.0 && blocks[block] == m);
        let main: Vec<usize> = largest.take(if m.is_finite() { 1 } else { usize::MAX }).collect();
        let tail = (m >= 2.0 && !activation.knots().is_empty()).then(|| Tail::new(m));
        let rule = match tail {
            Some(_) if activation.quadratic_remainder().is_some() => Rule::default(),
            _ => if m.is_finite() { Law::cosine(m) } else { Law::Normal }.rule(nodes, reach),
        };
        let cosine = |(block, &m): (usize, &f64)| Law::cosine(if main.contains(&block) { 0.0 } else { m });
        let laws = Vec::from_iter(blocks.iter().enumerate().map(cosine));
        let others = if has_many(blocks) { scattered(&laws, nodes) } else { product(&laws, nodes, reach) };
        let surfaces = (Self::has_surfaces(activation) && rule.count() > 2)
            .then(|| Surfaces::new(rule.integrate(|u| u * u).sqrt(), (10.0 * (-0.5 * reach * reach).exp()).min(1e-5)));
        Self { activation: activation.clone(), main, rule, tail, surfaces, others }
    }

    /// About how many values of the activation an average takes, with so many `nodes`.
    pub fn points(blocks: &[f64], nodes: f64) -> f64 {
        let finite = blocks.iter().filter(|m| (2.0..f64::INFINITY).contains(m)).count().max(1) as i32;
        if has_many(blocks) { SCATTERED_PER_NODE as f64 * nodes * nodes } else { nodes.powi(finite) }
    }

    pub fn has_surfaces(activation: &Activation) -> bool {
        activation.knots().is_empty()
            && activation.degree().is_none()
            && activation.finest_scale() > FINEST_FOR_SURFACES
    }

    /// Whether more nodes would change anything.
    pub fn has_nodes(activation: &Activation, blocks: &[f64]) -> bool {
        let spread = blocks.iter().filter(|&&m| m >= 2.0).count();
        let averaged = if blocks.iter().any(|m| m.is_infinite()) { spread.min(1) } else { spread };
        activation.degree().is_none() && averaged > usize::from(activation.quadratic_remainder().is_some())
    }

    /// Whether inputs with these radii stand in runs that the surfaces serve.
    pub fn suits(&self, q: ArrayView2<f64>) -> bool {
        let runs = 1 + (1..q.nrows()).filter(|&input| q.row(input) != q.row(input - 1)).count();
        self.surfaces.is_some() && q.nrows() >= SHORTEST_RUN * runs
    }

    /// The work of one neuron at one input, `by_surfaces` or without.
    pub fn work(&self, by_surfaces: bool) -> f64 {
        self.others.len() as f64 * if by_surfaces { 250.0 } else { self.exact_work() + 20.0 }
    }

    fn exact_work(&self) -> f64 {
        let knots = if self.tail.is_some() { self.activation.knots().len() as f64 } else { 0.0 };
        self.rule.count() as f64 * (self.activation.tape().work() + 10.0) + 90.0 * knots
    }

    pub(super) fn scratch(&self, wanted: Wanted) -> Scratch<'_> {
        let tools =
            Tools { evaluator: self.activation.tape().evaluator(), series: Workspace::new(wanted), missed: 0.0 };
        Scratch { tools, buffers: Default::default() }
    }

    /// Activity for neurons with the given `radii`, at inputs whose lengths are the rows of `q`.
    pub fn average(&self, radii: &[Lanes], q: ArrayView2<f64>, out: &mut Activity, scratch: &mut Scratch) {
        if self.main.is_empty() {
            scratch.tools.evaluator.apply(&mut out.value, &mut out.slope);
        } else {
            vectorized!(self.average_over_blocks(radii, q, out, scratch));
        }
    }

    #[inline(always)]
    fn average_over_blocks(&self, radii: &[Lanes], q: ArrayView2<f64>, out: &mut Activity, scratch: &mut Scratch) {
        let Scratch { tools, buffers: [centre, mean, spread, before] } = scratch;
        let (count, q) = (out.value.len(), |input: usize, block: usize| q[[input, block]]);
        std::mem::swap(centre, &mut out.value);
        out.radial.resize(radii.len(), Vec::new());
        for buffer in out.radial.iter_mut().chain([&mut out.value, &mut out.slope]) {
            buffer.clear();
            buffer.resize(count, Lanes::zero());
        }
        spread.resize(count, Lanes::zero());
        for (input, spread) in spread.iter_mut().enumerate() {
            *spread = self.spread(radii, |block| q(input, block));
        }
        // Until the end, the first main block holds the derivative in the spread.
        let first = self.main[0];
        for (cosines, weight) in &self.others {
            let tilted = || cosines.iter().enumerate().filter(|&(_, &u)| u != 0.0);
            if tilted().next().is_none() {
                self.add_main(
                    tools,
                    [centre, spread],
                    *weight,
                    [&mut out.value, &mut out.slope, &mut out.radial[first]],
                );
                continue;
            }
            mean.clone_from(centre);
            before.clone_from(&out.slope);
            for (block, &u) in tilted() {
                for (input, mean) in mean.iter_mut().enumerate() {
                    mean.add_product(radii[block], q(input, block) * u);
                    keep_lanes();
                }
            }
            self.add_main(tools, [mean, spread], *weight, [&mut out.value, &mut out.slope, &mut out.radial[first]]);
            for (block, &u) in tilted() {
                for (input, radial) in out.radial[block].iter_mut().enumerate() {
                    radial.add_product(out.slope[input] - before[input], q(input, block) * u);
                    keep_lanes();
                }
            }
        }
        for (input, &spread) in spread.iter().enumerate() {
            let in_spread = out.radial[first][input];
            if self.main.len() == 1 {
                out.radial[first][input] = in_spread * radii[first].map(|r| q(input, first).copysign(r));
                continue;
            }
            for &block in &self.main {
                out.radial[block][input] = in_spread * radii[block] * q(input, block).powi(2) / spread;
            }
        }
    }

    /// √Σ (r·q)² over the main blocks, kept off zero.
    #[inline(always)]
    fn spread(&self, radii: &[Lanes], q: impl Fn(usize) -> f64) -> Lanes {
        if let [block] = self.main[..] {
            return (radii[block] * q(block)).map(|spread: f64| at_least(spread.abs(), 1e-150));
        }
        let mut square = Lanes::zero();
        for &block in &self.main {
            square.add_product(radii[block] * q(block), radii[block] * q(block));
        }
        square.map(|square: f64| at_least(square, 1e-300).sqrt())
    }

    /// Adds `weight` times E σ(mean + spread·u) to the sums, with its derivatives in the mean and the spread.
    #[inline(always)]
    fn add_main(&self, tools: &mut Tools, [mean, spread]: [&[Lanes]; 2], weight: f64, mut sums: Sums) {
        let Some(surfaces) = &self.surfaces else {
            return self.add_exactly(&mut tools.evaluator, [mean, spread], weight, sums);
        };
        let exact =
            |at: [&[Lanes]; 2], sums: Sums| self.add_exactly(&mut self.activation.tape().evaluator(), at, 1.0, sums);
        let mut fill_in = |inputs: Range<usize>, sums: &mut Sums| {
            tools.missed += (LANES * inputs.len()) as f64 * self.exact_work();
            self.add_exactly(
                &mut tools.evaluator,
                [&mean[inputs.clone()], &spread[inputs.clone()]],
                weight,
                part(sums, &inputs),
            );
        };
        let (mut start, mut done) = (0, 0);
        while let Some(&first) = spread.get(start) {
            let run = start
                ..start
                    + 1
                    + spread[start + 1..]
                        .iter()
                        .take_while(
                            #[inline(always)]
                            |&&next| (next - first).all_below(f64::MIN_POSITIVE),
                        )
                        .count();
            start = run.end;
            if run.len() >= SHORTEST_RUN
                && surfaces.add((&mean[run.clone()], first), (weight, part(&mut sums, &run)), &mut tools.series, &exact)
            {
                fill_in(std::mem::replace(&mut done, run.end)..run.start, &mut sums);
            }
        }
        fill_in(done..mean.len(), &mut sums);
    }

    /// The same by the rule and the closed forms.
    fn add_exactly(&self, evaluator: &mut Evaluator<f64>, at: [&[Lanes]; 2], weight: f64, sums: Sums) {
        if !at[0].is_empty() {
            vectorized!(self.add_nodes_and_knots(evaluator, at, weight, sums));
        }
    }

    #[inline(always)]
    fn add_nodes_and_knots(
        &self,
        evaluator: &mut Evaluator<f64>,
        [mean, spread]: [&[Lanes]; 2],
        weight: f64,
        sums: Sums,
    ) {
        let [values, slopes, in_spread] = sums;
        let knots = if self.tail.is_some() { self.activation.knots() } else { &[] };
        for (u, share) in self.rule.iter() {
            evaluator.map(
                mean.len(),
                #[inline(always)]
                |input| spread[input] * u + mean[input],
                #[inline(always)]
                |input, mut value, mut slope| {
                    for knot in knots {
                        knot.subtract(spread[input] * u + mean[input], &mut value, &mut slope);
                    }
                    values[input].add_product(value, weight * share);
                    slopes[input].add_product(slope, weight * share);
                    in_spread[input].add_product(slope, weight * share * u);
                },
            );
        }
        let Some(tail) = &self.tail else { return };
        for input in 0..mean.len() {
            let [value, slope, radial] = self.closed_forms(tail, mean[input], spread[input]);
            values[input].add_product(value, weight);
            slopes[input].add_product(slope, weight);
            in_spread[input].add_product(radial, weight);
        }
    }

    /// The knots, and the remainder if it is quadratic: the value, and its derivatives in the mean and the spread.
    #[inline(always)]
    fn closed_forms(&self, tail: &Tail, mean: Lanes, spread: Lanes) -> [Lanes; 3] {
        let [c0, c1, c2] = self.activation.quadratic_remainder().unwrap_or_default();
        let mut in_spread = spread * (c2 * tail.variance());
        let (mut value, mut slope) = ((mean * mean * c2 + spread * in_spread) * 0.5 + mean * c1 + c0, mean * c2 + c1);
        for knot in self.activation.knots() {
            let ([step, ramp, bend], past) = (knot.jumps, mean - knot.at);
            let [zeroth, first, second] = tail.moments((-past + 1e-140) / spread);
            let (excess, weighted) = (past * zeroth + spread * first, past * first + spread * second);
            value += zeroth * step + excess * ramp + (past * excess + spread * weighted) * (0.5 * bend);
            slope += zeroth * ramp + excess * bend;
            in_spread += first * ramp + weighted * bend;
        }
        [value, slope, in_spread]
    }
}

fn product(laws: &[Law], nodes: usize, reach: f64) -> Vec<(Vec<f64>, f64)> {
    laws.iter().fold(vec![(Vec::new(), 1.0)], |points, law| {
        let rule = law.rule(nodes, reach);
        let extended = points.iter().flat_map(|(start, weight)| {
            rule.iter().map(move |(u, share)| ([&start[..], &[u]].concat(), weight * share))
        });
        extended.collect()
    })
}

/// Sobol points and their opposites, scaled so that each cosine has its variance.
fn scattered(laws: &[Law], nodes: usize) -> Vec<(Vec<f64>, f64)> {
    let half = SCATTERED_PER_NODE * nodes / 2;
    let of_block = |(block, law): (usize, &Law)| {
        let quantile = law.quantile();
        let values = Vec::from_iter((0..half).map(|index| quantile(sobol(0, index, block))));
        let square = values.iter().map(|u| u * u).sum::<f64>() / half as f64;
        let stretch = (law.gauss(2).integrate(|u| u * u) / square.max(f64::MIN_POSITIVE)).sqrt();
        Vec::from_iter(values.into_iter().flat_map(|u| [stretch * u, -stretch * u]))
    };
    let cosines = Vec::from_iter(laws.iter().enumerate().map(of_block));
    (0..2 * half).map(|point| (cosines.iter().map(|block| block[point]).collect(), 0.5 / half as f64)).collect()
}

fn part<'a>(sums: &'a mut Sums, inputs: &Range<usize>) -> Sums<'a> {
    sums.each_mut().map(|sums| &mut sums[inputs.clone()])
}
