//! The target's Hermite coefficients φ_β = E[y·h_β(z)], and its energy E y².

use super::{Expansion, Kernel, Spectra};
use crate::model::{Breaks, Link, SCALAR, Target, Teacher};
use crate::numerics::hermite::{self, Index};
use crate::numerics::law::Law;
use crate::numerics::memo::Memo;
use crate::numerics::rule::Rule;
use ndarray::Array2;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The degree at which the rule is tested. What the target needs of a rule does not depend on it.
const TEST_DEGREE: usize = 8;
/// Rules are refined to rounding while they have fewer points than the first, and to the tolerance up to the second.
const CHEAP_POINTS: f64 = 3e4;
const MOST_POINTS: f64 = 6e7;
/// A coefficient below this share of the target's norm is the rounding of a zero. It would push a tiny start off its saddle.
const ROUNDING: f64 = 4e-15;

/// The coefficients of one target, to any degree.
pub struct Projection {
    target: Target,
    noise: f64,
    /// The degree in each variable, where the target is a polynomial in it.
    degrees: Vec<Option<usize>>,
    /// A teacher's E y², which needs no rule in z.
    teacher_energy: Option<f64>,
    /// How far a rule must reach, and the breaks on one line along each axis.
    least_reach: f64,
    breaks: Vec<Vec<f64>>,
    level: i32,
    error: f64,
    known: Memo<usize, Arc<Coefficients>>,
}

pub struct Coefficients {
    pub values: BTreeMap<Index, f64>,
    /// E y², with the noise.
    pub energy: f64,
}

impl Coefficients {
    pub fn of(&self, index: &[usize]) -> f64 {
        self.values.get(index).copied().unwrap_or(0.0)
    }

    pub fn variables(&self) -> usize {
        self.values.first_key_value().map_or(0, |(index, _)| index.len())
    }
}

impl Projection {
    /// Finds a rule whose relative error is below `tolerance`, or the best affordable. `None` if there is none at all.
    pub fn new(target: &Target, noise: f64, tolerance: f64) -> Option<Self> {
        let degree_in = |axis| match target.link() {
            Link::Expression(expr, _) => {
                expr.degree(|row| target.map()[[row, axis]] != 0.0).filter(|&degree| degree < 24)
            }
            Link::Expressions(..) | Link::Teacher(_) => None,
        };
        let degrees = (0..target.basis().nrows()).map(degree_in).collect();
        let teacher_energy =
            if let Link::Teacher(teacher) = target.link() { Some(Kernel::energy(teacher)) } else { None };
        let mut this = Self {
            target: target.clone(),
            noise,
            degrees,
            teacher_energy,
            least_reach: 0.0,
            breaks: Vec::new(),
            level: 0,
            error: 0.0,
            known: Memo::default(),
        };
        if teacher_energy.is_some() {
            return Some(this);
        }
        let breaks = Breaks::new(target);
        this.least_reach = breaks.least_reach(1e-3 * tolerance);
        this.breaks = (0..this.degrees.len()).map(|axis| breaks.after(&vec![0.0; axis])).collect();
        if this.points(1) > 4e6 || this.is_polynomial() {
            return (this.points(1) <= 4e6).then_some(this);
        }
        let degree = this.degree_within(TEST_DEGREE, 2000.0);
        let mut coarse = this.compute(degree);
        loop {
            this.level += 1;
            let fine = this.compute(degree);
            let change = fine.values.values().zip(coarse.values.values()).map(|(x, y)| (x - y).powi(2)).sum::<f64>();
            this.error =
                (2.0 * (change * fine.energy).sqrt() + (fine.energy - coarse.energy).abs()) / fine.energy.max(1e-300);
            let allowed = if this.error > tolerance { MOST_POINTS } else { CHEAP_POINTS };
            if this.error < 1e-13 || this.error.is_nan() || this.points(this.level + 1) > allowed || this.level == 12 {
                // A mean square that keeps growing with the rule is infinite.
                let fine = Coefficients {
                    energy: if fine.energy > 1.25 * coarse.energy { f64::INFINITY } else { fine.energy },
                    ..fine
                };
                this.known.get(&degree, || Arc::new(fine));
                return Some(this);
            }
            coarse = fine;
        }
    }

    /// The error that the rule may cause in a risk, as a fraction of E y².
    pub fn error(&self) -> f64 {
        self.error
    }

    /// The standard deviation of the label noise.
    pub fn noise(&self) -> f64 {
        self.noise
    }

    fn is_polynomial(&self) -> bool {
        self.degrees.iter().all(Option::is_some)
    }

    /// The target's degree, if it is a polynomial.
    pub fn degree(&self) -> Option<usize> {
        match self.target.link() {
            Link::Expression(expr, _) => expr.degree(|_| true),
            Link::Expressions(..) => None,
            Link::Teacher(teacher) => teacher.activation.degree(),
        }
    }

    /// The highest degree up to `most` that has no more than `count` coefficients.
    pub fn degree_within(&self, most: usize, count: f64) -> usize {
        (1..=most).take_while(|&degree| self.count(degree) <= count).last().unwrap_or(0)
    }

    /// E y², with the noise.
    pub fn energy(&self) -> f64 {
        self.up_to(self.degree_within(TEST_DEGREE, 2000.0)).energy
    }

    /// A bound on the number of coefficients up to `degree`.
    pub fn count(&self, degree: usize) -> f64 {
        let degree = self.degree().map_or(degree, |exact| exact.min(degree));
        let boxed: f64 = self.degrees.iter().map(|cap| cap.unwrap_or(degree).min(degree) as f64 + 1.0).product();
        boxed.min(hermite::count(self.degrees.len(), degree))
    }

    pub fn up_to(&self, degree: usize) -> Arc<Coefficients> {
        let degree = self.degree().map_or(degree, |exact| exact.min(degree));
        self.known.get(&degree, || Arc::new(self.compute(degree)))
    }

    /// The bandwidth and the reach at a level.
    fn resolution(&self, level: i32) -> (f64, f64) {
        (4.0 * 1.5f64.powi(level), self.least_reach.max(7.5) + 0.75 * f64::from(level.min(8)))
    }

    fn points(&self, level: i32) -> f64 {
        let (bandwidth, reach) = self.resolution(level);
        let smooth = even_nodes(TEST_DEGREE, bandwidth, reach);
        // A kink or two add few nodes, and the corners of the product, which are left out, make up for them.
        let nodes = |breaks: &[f64]| {
            if breaks.len() <= 2 { smooth } else { Law::Normal.panel_rule(smooth, reach, breaks).count() }
        };
        let on_axis =
            |(degree, breaks): (&Option<usize>, &Vec<f64>)| degree.map_or_else(|| nodes(breaks), |degree| degree + 1);
        self.degrees.iter().zip(&self.breaks).map(|axis| on_axis(axis) as f64).product()
    }

    fn compute(&self, degree: usize) -> Coefficients {
        let (bandwidth, reach) = self.resolution(self.level);
        let mut coefficients = match self.target.link() {
            Link::Teacher(teacher) => {
                Coefficients { values: of_teacher(teacher, degree), energy: self.teacher_energy.unwrap_or(0.0) }
            }
            Link::Expression(..) | Link::Expressions(..) => {
                Integral::new(self, degree, even_nodes(degree, bandwidth, reach), reach).coefficients()
            }
        };
        let least = ROUNDING * coefficients.energy.sqrt();
        coefficients.values.values_mut().filter(|phi| phi.abs() < least).for_each(|phi| *phi = 0.0);
        coefficients.energy += self.noise * self.noise;
        coefficients
    }
}

/// The nodes of an even rule that does not alias hₙ·φ, whose frequencies reach √n + 3, times a function of `bandwidth`.
fn even_nodes(degree: usize, bandwidth: f64, reach: f64) -> usize {
    2 * (reach * ((degree as f64).sqrt() + 3.0 + bandwidth) / std::f64::consts::TAU).ceil() as usize
}

/// A teacher's coefficients are its moments.
fn of_teacher(teacher: &Teacher, degree: usize) -> BTreeMap<Index, f64> {
    let k = teacher.neurons.w(SCALAR).nrows();
    let mut neurons = teacher.neurons.clone();
    neurons.theta.push_row(ndarray::Array1::zeros(neurons.count()).view()).expect("a radius for each neuron");
    let spectra = Spectra::new(&teacher.activation, degree, 1e-13);
    let expansion = Expansion::covering(spectra, 1.0, k + 1, hermite::indices(&vec![degree; k], degree).iter());
    let (mut values, mut moments) = (BTreeMap::new(), expansion.sum(neurons.view(), false).moments.into_iter());
    expansion.for_each_index(|index| values.extend(moments.next().map(|moment| (index[..k].to_vec(), moment))));
    values
}

/// The nested integral over z₁, …, z_k, which sums out one variable at a time.
struct Integral<'a> {
    target: &'a Target,
    breaks: Breaks<'a>,
    nodes: usize,
    reach: f64,
    axes: Vec<Direction>,
    indices: Vec<Index>,
}

struct Direction {
    /// The rule, unless it depends on the outer variables.
    rule: Option<Rule>,
    exact: bool,
    /// For each exponent n, how many of the inner indices keep the degree in range.
    partners: Vec<usize>,
    /// Sorts the pairs of an exponent and an inner index by degree.
    order: Vec<usize>,
}

impl<'a> Integral<'a> {
    fn new(projection: &'a Projection, degree: usize, nodes: usize, reach: f64) -> Self {
        let breaks = Breaks::new(&projection.target);
        let (mut axes, mut indices) = (Vec::new(), vec![Index::new()]);
        for (axis, exact) in projection.degrees.iter().enumerate().rev() {
            let fixed = || breaks.rule(&Law::Normal, nodes, reach, &breaks.after(&vec![0.0; axis]));
            let rule = exact.map(|exact| Law::Normal.gauss(exact + 1)).or_else(|| (!breaks.move_on(axis)).then(fixed));
            let room = |n: usize| indices.partition_point(|index| hermite::degree(index) + n <= degree);
            let partners: Vec<usize> = (0..=exact.unwrap_or(degree).min(degree)).map(room).collect();
            let pairs = partners
                .iter()
                .enumerate()
                .flat_map(|(n, &count)| indices[..count].iter().map(move |inner| [&[n], &inner[..]].concat()));
            let mut pairs: Vec<(usize, Index)> = pairs.enumerate().collect();
            pairs.sort_by_key(|(_, index)| hermite::degree(index));
            let order;
            (order, indices) = pairs.into_iter().unzip();
            axes.insert(0, Direction { rule, exact: exact.is_some(), partners, order });
        }
        Self { target: &projection.target, breaks, nodes, reach, axes, indices }
    }

    fn coefficients(self) -> Coefficients {
        let (values, energy) = if self.axes.is_empty() {
            let y = self.target.values(Array2::zeros((0, 1)).view())[0];
            (vec![y], y * y)
        } else {
            self.over(&mut Vec::new(), self.reach * self.reach)
        };
        Coefficients { values: self.indices.into_iter().zip(values).collect(), energy }
    }

    /// The coefficients in the variables after `outer`, and the energy, within a ball of squared radius `room`.
    fn over(&self, outer: &mut Vec<f64>, room: f64) -> (Vec<f64>, f64) {
        let axis = &self.axes[outer.len()];
        let moving = axis
            .rule
            .is_none()
            .then(|| self.breaks.rule(&Law::Normal, self.nodes, self.reach, &self.breaks.after(outer)));
        let rule = axis.rule.iter().chain(&moving).flat_map(Rule::iter);
        let spent = |z: f64| if axis.exact { 0.0 } else { z * z };
        let rule: Rule = rule.filter(|&(z, _)| spent(z) < room).collect();
        let labels = (outer.len() + 1 == self.axes.len()).then(|| {
            let line = Array2::from_shape_fn((self.axes.len(), rule.count()), |(i, node)| {
                *outer.get(i).unwrap_or(&rule.nodes[node])
            });
            self.target.values(line.view())
        });
        let (mut sums, mut energy) = (vec![0.0; axis.order.len()], 0.0);
        if let Some(labels) = labels {
            energy = rule.weights.iter().zip(&labels).map(|(weight, y)| weight * y * y).sum();
            let weighted: Vec<f64> = rule.weights.iter().zip(&labels).map(|(weight, y)| weight * y).collect();
            let mut table = vec![0.0; sums.len() * rule.count()];
            hermite::tabulate(&rule.nodes, &weighted, &mut table);
            sums.iter_mut()
                .zip(table.chunks(rule.count().max(1)))
                .for_each(|(sum, row)| *sum = ndarray::aview1(row).sum());
            return (sums, energy);
        }
        for (z, weight) in rule.iter() {
            outer.push(z);
            let (inner, inner_energy) = self.over(outer, room - spent(z));
            outer.pop();
            energy += weight * inner_energy;
            let mut start = 0;
            for (&count, h) in axis.partners.iter().zip(hermite::polynomials(z)) {
                sums[start..start + count].iter_mut().zip(&inner).for_each(|(sum, inner)| *sum += weight * h * inner);
                start += count;
            }
        }
        (axis.order.iter().map(|&pair| sums[pair]).collect(), energy)
    }
}
