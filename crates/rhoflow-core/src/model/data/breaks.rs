//! Where the target has kinks, jumps and narrow features along each axis of a nested integral, and rules that are split there.

use crate::model::{Link, Target};
use crate::numerics::expr::{Expr, Transition, shortest_scale};
use crate::numerics::interval::Interval;
use crate::numerics::law::Law;
use crate::numerics::random::{Purpose, normal, stream};
use crate::numerics::rule::Rule;
use ndarray::{Array1, ArrayView1, s};

/// Breaks are sought within this many standard deviations. Beyond them no label below 10³⁰ has any weight.
const RANGE: f64 = 20.0;
/// How many values of the other variables are tried, to see whether a break stays in place or a transition is steep.
const PROBES: u64 = 8;
/// A feature within this many standard deviations could lie between the nodes of two coarse rules alike.
const NARROW: f64 = 0.25;
/// A steep function far out in the tails is no feature: exp(−z²) is one there.
const STEEP_RANGE: f64 = 8.0;
/// The most boxes that cover an island.
const MOST_BOXES: usize = 512;
/// A rule reaches this many standard deviations past the last break that carries weight.
const MARGIN: f64 = 3.0;
/// The share of E y² below which a sample may as well leave a part out.
const FELT_IN_A_SAMPLE: f64 = 1e-3;

pub struct Breaks<'a> {
    target: &'a Target,
    features: Vec<Feature>,
    /// For each axis, the breaks about what is narrow in several variables at once, and so lies on almost no line.
    islands: Vec<Vec<f64>>,
}

/// What makes a break, with the axes that it depends on, in order.
struct Feature {
    kind: Kind,
    axes: Vec<usize>,
}

enum Kind {
    /// A function of the link's arguments whose sign changes at a kink, and whether it is affine.
    Switch(Expr, bool),
    Steep(Transition),
    /// One argument, at a threshold.
    Neuron(usize, f64),
}

impl Kind {
    fn uses(&self, argument: usize) -> bool {
        match self {
            Self::Switch(function, _) | Self::Steep(Transition { argument: function, .. }) => function.uses(argument),
            Self::Neuron(index, _) => *index == argument,
        }
    }

    /// A function of the arguments, and those of its values at which something happens.
    fn active(&self) -> Option<(&Expr, Interval)> {
        match self {
            Self::Switch(function, false) => Some((function, Interval::point(0.0))),
            Self::Steep(transition) => Some((&transition.argument, transition.active()?)),
            Self::Switch(_, true) | Self::Neuron(..) => None,
        }
    }
}

impl<'a> Breaks<'a> {
    pub fn new(target: &'a Target) -> Self {
        let map = target.map();
        let feature = |kind: Kind| {
            let feeds = |&axis: &usize| (0..map.nrows()).any(|row| map[[row, axis]].abs() > 1e-14 && kind.uses(row));
            Feature { axes: (0..map.ncols()).filter(feeds).collect(), kind }
        };
        let mut breaks = Self { target, features: Vec::new(), islands: vec![Vec::new(); map.ncols()] };
        for feature in kinds(target).into_iter().map(feature) {
            let islands = breaks.islands_of(&feature);
            let is_gentle = matches!(&feature.kind, Kind::Steep(steep) if !breaks.is_narrow(steep, &feature.axes));
            if !is_gentle || !islands.is_empty() {
                breaks.features.push(feature);
            }
            islands.into_iter().for_each(|(axis, edge)| breaks.islands[axis].push(edge));
        }
        breaks
    }

    /// The link's arguments where the line along `axis` starts: at the `outer` variables, and at random inner ones.
    fn line(&self, outer: &[f64], probe: u64) -> [Vec<f64>; 2] {
        let (axis, map, mut random) = (outer.len(), self.target.map(), stream(0, Purpose::Probe, probe));
        let inner = Array1::from_shape_simple_fn(map.ncols() - axis - 1, || normal(&mut random));
        let start = map.slice(s![.., ..axis]).dot(&ArrayView1::from(outer)) + map.slice(s![.., axis + 1..]).dot(&inner);
        [start.to_vec(), map.column(axis).to_vec()]
    }

    fn is_narrow(&self, transition: &Transition, axes: &[usize]) -> bool {
        let probes = if axes.len() == 1 { 1 } else { PROBES };
        axes.iter().flat_map(|&axis| (0..probes).map(move |probe| (axis, probe))).any(|(axis, probe)| {
            // The first line passes through the origin, where a pole is most likely to be.
            let mut random = stream(1, Purpose::Probe, probe);
            let outer: Vec<f64> = (0..axis).map(|_| if probe == 0 { 0.0 } else { normal(&mut random) }).collect();
            let [start, direction] = self.line(&outer, probe);
            shortest_scale(&transition.along(&start, &direction).panel_edges(Interval::within(STEEP_RANGE))) < NARROW
        })
    }

    /// Halves boxes, and drops those in which the feature is not active. What is left may be narrow along some axes.
    fn islands_of(&self, Feature { kind, axes }: &Feature) -> Vec<(usize, f64)> {
        let Some((function, active)) = kind.active().filter(|_| axes.len() > 1) else { return Vec::new() };
        let is_active = |sides: &Vec<Interval>| function.range(&self.target.arguments_within(sides)).meets(active);
        let mut boxes = vec![vec![Interval::within(RANGE); self.islands.len()]];
        for &axis in axes.iter().cycle().take(40 * axes.len()) {
            let halves = |sides: &Vec<Interval>| {
                sides[axis].halves().map(|half| [&sides[..axis], &[half], &sides[axis + 1..]].concat())
            };
            boxes = boxes.iter().flat_map(halves).filter(is_active).collect();
            if boxes.len() > MOST_BOXES {
                break;
            }
        }
        let mut edges = Vec::new();
        for &axis in axes {
            boxes.sort_by(|x, y| x[axis].low.total_cmp(&y[axis].low));
            for run in boxes.chunk_by(|x, y| x[axis].meets(y[axis])) {
                let span = run[0][axis].hull(run[run.len() - 1][axis]);
                edges.extend(island_edges(span, kind).into_iter().map(|edge| (axis, edge)));
            }
        }
        edges
    }

    fn on(&self, axis: usize) -> impl Iterator<Item = &Feature> {
        self.features.iter().filter(move |feature| feature.axes.contains(&axis))
    }

    /// Whether the breaks on `axis` depend on the outer variables.
    pub fn move_on(&self, axis: usize) -> bool {
        self.on(axis).any(|feature| feature.axes[0] < axis)
    }

    /// The breaks on the axis that follows the `outer` variables, in order.
    ///
    /// A break that moves with the inner variables is smoothed by their integral, so only those that stay count.
    pub fn after(&self, outer: &[f64]) -> Vec<f64> {
        let axis = outer.len();
        let mut breaks = if self.on(axis).all(|feature| feature.axes.last() == Some(&axis)) {
            self.on_line(outer, 0)
        } else {
            let mut all: Vec<f64> = (0..PROBES).flat_map(|probe| self.on_line(outer, probe)).collect();
            all.sort_by(f64::total_cmp);
            all.chunk_by(|x, y| y - x < 1e-10).filter(|same| same.len() > 1).map(|same| same[0]).collect()
        };
        breaks.extend(&self.islands[axis]);
        breaks.sort_by(f64::total_cmp);
        breaks
    }

    fn on_line(&self, outer: &[f64], probe: u64) -> Vec<f64> {
        let ([start, direction], mut curved, mut breaks) = (self.line(outer, probe), Vec::new(), Vec::new());
        let ahead: Vec<f64> = start.iter().zip(&direction).map(|(x, v)| x + v).collect();
        let features = || self.on(outer.len());
        let are_affine = features().all(|feature| !matches!(feature.kind, Kind::Switch(_, false)));
        for Feature { kind, axes } in features() {
            match kind {
                Kind::Neuron(index, threshold) => breaks.push((threshold - start[*index]) / direction[*index]),
                Kind::Switch(function, _) if are_affine => {
                    breaks.push(function.at(&start) / (function.at(&start) - function.at(&ahead)));
                }
                Kind::Switch(function, _) => curved.push(function.along(&start, &direction)),
                Kind::Steep(transition) if axes.last() == Some(&outer.len()) => {
                    breaks.extend(transition.along(&start, &direction).panel_edges(Interval::within(RANGE)));
                }
                Kind::Steep(_) => {}
            }
        }
        breaks.extend(Expr::roots_in_turn(&curved, &[-RANGE, -4.0, 4.0, RANGE]));
        breaks.retain(|place| place.abs() < RANGE);
        breaks.sort_by(f64::total_cmp);
        breaks.dedup_by(|x, y| (*x - *y).abs() < 1e-12);
        breaks
    }

    /// A rule of the `law` with about `count` nodes, split at the `breaks`. A teacher's ramps need few in a narrow panel.
    pub fn rule(&self, law: &Law, count: usize, reach: f64, breaks: &[f64]) -> Rule {
        if self.is_ramps() { law.split_rule(count, reach, breaks) } else { law.panel_rule(count, reach, breaks) }
    }

    /// The standard deviations that a rule must cover, if the target does something far out that outweighs its rarity.
    pub fn least_reach(&self, precision: f64) -> f64 {
        (0..self.islands.len()).map(|axis| self.reach_on(axis, precision)).fold(0.0, f64::max)
    }

    fn reach_on(&self, axis: usize, precision: f64) -> f64 {
        let largest = |reach: f64| self.target.range(&vec![Interval::within(reach); self.islands.len()]).abs().high;
        let has_weight = |&place: &f64| {
            place > MARGIN
                && (largest(place + 1.0) / largest(MARGIN)).powi(2) * (-0.5 * place * place).exp() > precision
        };
        let places = self.after(&vec![0.0; axis]).into_iter().map(f64::abs);
        places.filter(has_weight).map(|place| place + MARGIN).fold(0.0, f64::max)
    }

    /// Whether a plain sample could miss a part of the target along this axis: a narrow one, or one far out.
    pub fn has_rare_part(&self, axis: usize) -> bool {
        let is_narrow = || self.after(&vec![0.0; axis]).array_windows().any(|[left, right]| right - left < NARROW);
        (!self.is_ramps() && is_narrow()) || self.reach_on(axis, FELT_IN_A_SAMPLE) > 0.0
    }

    fn is_ramps(&self) -> bool {
        matches!(self.target.link(), Link::Teacher(teacher) if teacher.activation.is_ramps())
    }
}

fn kinds(target: &Target) -> Vec<Kind> {
    let of_function = |function: &Expr| {
        let switch = |switch: Expr| Kind::Switch(switch.clone(), switch.degree(|_| true) == Some(1));
        function.switches().into_iter().map(switch).chain(function.transitions().into_iter().map(Kind::Steep))
    };
    match target.link() {
        Link::Expression(function, _) => of_function(function).collect(),
        Link::Expressions(functions, _) => functions.iter().flat_map(of_function).collect(),
        Link::Teacher(teacher) => {
            let (activation, mut kinds) = (&teacher.activation, Vec::new());
            let knots: Vec<f64> = activation.knots().iter().map(|knot| knot.at).collect();
            for (index, (b, w)) in
                teacher.neurons.theta.row(teacher.layout.b).iter().zip(target.map().rows()).enumerate()
            {
                let is_narrow = activation.finest_scale() < NARROW * w.dot(&w).sqrt();
                let places = if is_narrow { activation.breaks() } else { &knots };
                kinds.extend(places.iter().map(|u| Kind::Neuron(index, u - b)));
            }
            kinds
        }
    }
}

/// The breaks across an island, if it is narrow. A smooth one is active far beyond its bump, so they crowd at its middle.
fn island_edges(span: Interval, kind: &Kind) -> Vec<f64> {
    let shares: &[f64] = match kind {
        Kind::Steep(_) => &[0.0, 0.03, 0.06, 0.1, 0.16, 0.3, 1.0],
        _ => &[0.0, 0.5, 0.9, 1.0],
    };
    let half = 0.5 * span.width();
    let is_narrow = 2.0 * shares[1] * half < NARROW && span.width() < RANGE;
    let edges = shares.iter().flat_map(|share| [-1.0, 1.0].map(|side| span.middle() + side * share * half));
    edges.skip(1).filter(|_| is_narrow).collect()
}
