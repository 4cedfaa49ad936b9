//! The Hermite coefficients of each neuron, and the force on it from the polynomials Tₙ of a residual.

use super::analysis::{Analyses, Analysis};
use super::degrees::Degrees;
use super::profile::Profile;
use crate::model::{Activation, Knot, SCALAR};
use crate::numerics::chebyshev::{Fits, Span};
use crate::numerics::elementary::{at_least, at_most, normal_tail};
use crate::numerics::expr::Evaluator;
use crate::numerics::interval::Interval;
use crate::numerics::lanes::{LANES, Lanes, keep_lanes};
use crate::numerics::parallel::tiles;
use crate::numerics::product::add_product;
use crate::numerics::real::vectorized;
use ndarray::ArrayView2;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Computes the coefficients of an activation up to one degree.
#[derive(Clone)]
pub struct Spectra {
    activation: Activation,
    degrees: Degrees,
    analyses: Analyses,
    profiles: Arc<Fits<Option<Profile>>>,
    extra_nodes: Arc<AtomicUsize>,
    /// √n and 1/√n.
    roots: Vec<(f64, f64)>,
}

/// Sixteen neurons, expanded: cₙ = E σ(b + ωg)·hₙ(g), and eₙ is the same for σ′.
pub struct Tile {
    pub a: Lanes,
    /// ω.
    pub length: Lanes,
    /// ŵ, which is 0 where w is.
    pub unit: Vec<Lanes>,
    /// eₙ₋₁ for each degree n, to two degrees more; c₀/ω stands for e₋₁.
    pub slopes: Vec<Lanes>,
    /// νₙ·cₙ/ω, if σ jumps. Otherwise these are the slopes, as integrating by parts shows.
    values: Option<Vec<Lanes>>,
}

/// The memory of one thread.
#[derive(Default)]
struct Scratch<'a> {
    evaluator: Option<Evaluator<'a, f64>>,
    column: Vec<Lanes>,
}

impl Spectra {
    /// With a relative error near `precision`.
    pub fn new(activation: &Activation, degree: usize, precision: f64) -> Self {
        let degree = activation.degree().map_or(degree, |exact| exact.min(degree));
        let roots = (0..degree + 3).map(|n| (n as f64).sqrt()).map(|root| (root, root.max(1.0).recip())).collect();
        Self {
            activation: activation.clone(),
            degrees: Degrees::new(degree, None),
            analyses: Analyses::new(degree + 1, precision),
            profiles: Arc::default(),
            extra_nodes: Arc::default(),
            roots,
        }
    }

    /// For neurons whose b stays at 0. The force on it is then not computed in full.
    pub fn without_bias(self) -> Self {
        let parity = self.activation.parity();
        self.with_parity(parity)
    }

    /// With only the degrees at which it meets the neurons of `other`.
    pub fn at_degrees_of(self, other: &Self) -> Self {
        self.with_parity(other.activation.parity().filter(|_| other.degrees.step > 1))
    }

    fn with_parity(self, parity: Option<usize>) -> Self {
        Self { degrees: Degrees::new(self.degree(), parity), profiles: Arc::default(), ..self }
    }

    /// The same with its own count of work, and with the rules that it has found so far.
    pub fn anew(&self) -> Self {
        Self { extra_nodes: Arc::default(), ..self.clone() }
    }

    pub fn degree(&self) -> usize {
        self.degrees.highest
    }

    pub(super) fn degrees(&self) -> &Degrees {
        &self.degrees
    }

    pub fn activation(&self) -> &Activation {
        &self.activation
    }

    fn usual_nodes(&self) -> usize {
        if self.activation.quadratic_remainder().is_some() { 0 } else { 30 + 2 * self.degree().isqrt() }
    }

    /// The work of all nodes so far beyond the usual number.
    pub fn surcharge(&self) -> f64 {
        self.extra_nodes.load(Ordering::Relaxed) as f64 * (self.activation.tape().work() + self.degree() as f64)
    }

    /// The work of one neuron of a usual length.
    pub fn work(&self) -> f64 {
        let (terms, knots) = (self.degree() as f64 + 2.0, self.activation.knots().len() as f64);
        self.usual_nodes() as f64 * (self.activation.tape().work() + terms) + (20.0 + 12.0 * knots) * terms + 200.0
    }

    /// The tiles of the columns `range` of `theta`, one at a time.
    pub fn tiles(&self, theta: ArrayView2<f64>, range: Range<usize>) -> impl Iterator<Item = (Range<usize>, Tile)> {
        let mut scratch = Scratch::default();
        tiles(range, LANES).map(move |columns| {
            let mut tile = Tile::bare(theta, &columns);
            let (b, length) = (Lanes::load(theta.row(SCALAR.b), &columns), tile.length);
            vectorized!(match self.profile(b, &length.0[..columns.len()]) {
                Some((span, profile)) => tile.slopes = profile.at(span, length, &mut scratch.column),
                None => {
                    let lengths = &length.0[..columns.len()];
                    let lengths =
                        lengths.iter().copied().map(Interval::point).fold(Interval::point(lengths[0]), Interval::hull);
                    (tile.slopes, tile.values) = self.integrate(b, length, lengths, &mut scratch, &self.extra_nodes);
                }
            });
            (columns, tile)
        })
    }

    /// The profile of neurons without bias. A low degree in closed form needs none.
    #[inline(always)]
    fn profile(&self, b: Lanes, lengths: &[f64]) -> Option<(Span, &Profile)> {
        let is_dear = self.activation.degree().is_none() && (self.usual_nodes() > 0 || self.degree() > 8);
        (is_dear && !self.activation.has_jumps() && b.all_below(f64::MIN_POSITIVE)).then_some(())?;
        let (span, profile) = self.profiles.covering(lengths, |span| {
            // Whoever comes first makes the profile, so its work counts for nobody.
            let at = |length| {
                self.integrate(
                    Lanes::zero(),
                    length,
                    Interval::new(span.low, span.high),
                    &mut Scratch::default(),
                    &AtomicUsize::new(0),
                )
            };
            Profile::new(span.nodes().map(|length| at(length).0), self.analyses.precision)
        })?;
        Some((*span, profile.as_ref()?))
    }

    /// A tile's slopes and values, by a rule for these `lengths`, whose nodes beyond the usual ones count as `extra`.
    fn integrate<'a>(
        &'a self,
        b: Lanes,
        length: Lanes,
        lengths: Interval,
        scratch: &mut Scratch<'a>,
        extra: &AtomicUsize,
    ) -> (Vec<Lanes>, Option<Vec<Lanes>>) {
        vectorized!({
            // At every degree: c₀ and eₙ₋₁, and what jumps add to νₙ·cₙ.
            let mut slopes = Lanes::zeros(self.degree() + 3);
            let mut jumps = Lanes::zeros(if self.activation.has_jumps() { slopes.len() } else { 0 });
            for knot in self.activation.knots() {
                self.add_knot((b, length), knot, &mut slopes, &mut jumps);
            }
            let nodes = match self.activation.quadratic_remainder() {
                Some([c0, c1, c2]) => {
                    slopes[0] += (b * b + length * length) * (0.5 * c2) + b * c1 + c0;
                    slopes[1] += b * c2 + c1;
                    slopes[2] += length * c2;
                    0
                }
                None if lengths.low < self.shortest() => {
                    self.add_short_remainder((b, length), lengths.high, &mut slopes, scratch)
                }
                None => self.add_remainder((b, length), lengths.high, &mut slopes, scratch),
            };
            if nodes > self.usual_nodes() {
                extra.fetch_add(LANES * (nodes - self.usual_nodes()), Ordering::Relaxed);
            }
            slopes[0] = slopes[0] / length;
            for (jump, &slope) in jumps.iter_mut().zip(&slopes) {
                *jump = *jump / length + slope;
                keep_lanes();
            }
            (self.degrees.select(slopes), self.activation.has_jumps().then(|| self.degrees.select(jumps)))
        })
    }

    /// Below this length, how σ′ varies over a neuron drowns in the rounding of σ′.
    fn shortest(&self) -> f64 {
        1e-5 * self.activation.finest_scale().min(1.0)
    }

    /// For short neurons eₙ ∝ ωⁿ, so those with n > 0 are scaled down from a length at which they keep their digits.
    #[cold]
    fn add_short_remainder<'a>(
        &'a self,
        (b, length): (Lanes, Lanes),
        longest: f64,
        slopes: &mut [Lanes],
        scratch: &mut Scratch<'a>,
    ) -> usize {
        let stretched = length.map(|length| length.max(self.shortest()));
        let [mut own, mut longer] = [(); 2].map(|()| Lanes::zeros(slopes.len()));
        let nodes = self.add_remainder((b, length), longest, &mut own, scratch);
        self.add_remainder((b, stretched), longest, &mut longer, scratch);
        let mut shrink = Lanes::splat(1.0);
        for (own, longer) in own.iter_mut().zip(longer).skip(2) {
            shrink = shrink * length / stretched;
            *own = longer * shrink;
        }
        slopes.iter_mut().zip(own).for_each(|(slope, own)| *slope += own);
        2 * nodes
    }

    /// Returns the number of nodes that it took.
    #[inline(always)]
    fn add_remainder<'a>(
        &'a self,
        (b, length): (Lanes, Lanes),
        longest: f64,
        slopes: &mut [Lanes],
        scratch: &mut Scratch<'a>,
    ) -> usize {
        let Some(Analysis { rule, matrix }) = self.analyses.for_length(&self.activation, longest) else {
            return self.analyses.add_by_panels(&self.activation, (b, length), slopes);
        };

        let (at_nodes, mut mean) = (&mut scratch.column, Lanes::zero());
        at_nodes.resize(rule.count(), Lanes::zero());
        scratch.evaluator.get_or_insert_with(|| self.activation.tape().evaluator()).map(
            rule.count(),
            #[inline(always)]
            |node| length * rule.nodes[node] + b,
            #[inline(always)]
            |node, mut value, mut slope| {
                for knot in self.activation.knots() {
                    knot.subtract(length * rule.nodes[node] + b, &mut value, &mut slope);
                }
                mean.add_product(value, rule.weights[node]);
                at_nodes[node] = slope;
            },
        );
        slopes[0] += mean;
        add_product(matrix, rule.count(), at_nodes, &mut slopes[1..]);
        rule.count()
    }

    /// A step at g = τ has the coefficients P(g > τ) and hₙ₋₁(τ)·φ(τ)/√n; each integral shifts them by a degree.
    #[inline(always)]
    fn add_knot(&self, (b, length): (Lanes, Lanes), knot: &Knot, slopes: &mut [Lanes], jumps: &mut [Lanes]) {
        let ([jump, ramp, bend], past) = (knot.jumps, b - knot.at);
        // The offset puts a neuron with w = 0 that sits on the knot to its left, as in SGD.
        let tau = ((-past + 1e-140) / length).map(|tau| at_most(at_least(tau, -30.0), 30.0));
        let mut step = tau.map(
            #[inline(always)]
            |tau| normal_tail(tau).0,
        );
        let (mut previous, mut current) = (
            Lanes::zero(),
            tau.map(
                #[inline(always)]
                |tau| normal_tail(tau).1,
            ),
        );
        let mut integral = length * current + past * step;
        slopes[0] += step * jump + integral * ramp + (length * length * step + past * integral) * (0.5 * bend);
        for (n, slope) in slopes[1..].iter_mut().enumerate() {
            slope.add_product(step, ramp);
            if bend != 0.0 {
                slope.add_product(integral, bend);
                integral = length * step * self.roots[n + 1].1;
            }
            if jump != 0.0 {
                jumps[n + 1].add_product(current, jump);
            }
            step = current * self.roots[n + 1].1;
            (previous, current) = (current, (tau * current - previous * self.roots[n].0) * self.roots[n + 1].1);
        }
    }

    /// (Σ cₙTₙ, Σ eₙTₙ, Σ √(n+1)·eₙ₊₁Tₙ), from each Tₙ/νₙ: the overlap with σ, that with σ′, and the force along ŵ.
    #[inline(always)]
    pub fn overlaps(&self, tile: &Tile, polynomials: &[Lanes]) -> [Lanes; 3] {
        let mut sums = [Lanes::zero(); 3];
        for ((&t, &value), degree) in polynomials.iter().zip(tile.values()).zip(&self.degrees.kept) {
            let [(next, in_bias), (second, along)] = degree.above;
            sums[0].add_product(value, t);
            if self.degrees.step == 1 {
                sums[1].add_product(tile.slopes[next], t * in_bias);
            }
            sums[2].add_product(tile.slopes[second], t * along);
            keep_lanes();
        }
        [sums[0] * tile.length, sums[1], sums[2]]
    }
}

impl Tile {
    /// These `columns` of `theta`, without their coefficients.
    pub fn bare(theta: ArrayView2<f64>, columns: &Range<usize>) -> Self {
        vectorized!({
            let (mut unit, mut square) = (Vec::with_capacity(theta.nrows() - SCALAR.w), Lanes::zero());
            for row in SCALAR.w..theta.nrows() {
                let w = Lanes::load(theta.row(row), columns);
                square.add_product(w, w);
                unit.push(w);
            }
            let length = square.map(|square: f64| at_least(square, 1e-300).sqrt());
            let inverse = Lanes::splat(1.0) / length;
            inverse.scale(&mut unit);
            Self { a: Lanes::load(theta.row(SCALAR.a), columns), length, unit, slopes: Vec::new(), values: None }
        })
    }

    /// νₙ·cₙ/ω for each degree.
    #[inline(always)]
    pub fn values(&self) -> &[Lanes] {
        self.values.as_ref().unwrap_or(&self.slopes)
    }

    /// Completes G = α·(overlap, a·overlap′, a·(radial·ŵ + gradient)), where `force` holds the gradient in its rows of w.
    #[inline(always)]
    pub fn finish_force(&self, alpha: f64, [value, slope, radial]: [Lanes; 3], force: &mut [Lanes]) {
        let a = self.a * alpha;
        (force[SCALAR.a], force[SCALAR.b]) = (value * alpha, slope * a);
        for (force, &unit) in force[SCALAR.w..].iter_mut().zip(&self.unit) {
            *force = (*force + radial * unit) * a;
            keep_lanes();
        }
    }
}
