//! The kernel between inputs, at infinite width: K(x, x′) = α²·[ηₐ·E σσ′ + E a²·(η_b + η_w·x·x′)·E σ̇σ̇′].
//!
//! With a normal w and b, w·x + b is g·x̃ for a standard normal g. So the inputs x̃ meet each other as neurons do.

use super::closed::Form;
use super::kernel::Kernel;
use super::sources::Sources;
use super::spectrum::{Spectra, Tile};
use crate::model::{Activation, Cloud, Rates, SCALAR};
use crate::numerics::lanes::Lanes;
use crate::numerics::law::Law;
use crate::numerics::linalg::column_squares;
use crate::numerics::parallel::tiles;
use ndarray::{Array1, Array2, ArrayView2, s};
use std::ops::Range;

/// The degree and the precision of a series.
const DEGREE: usize = 512;
const PRECISION: f64 = 1e-12;
/// The error allowed in an entry, as a share of the diagonal.
pub const SERIES_ERROR: f64 = 1e-8;
/// The rule for an input with itself: its nodes and its reach.
const OWN_RULE: (usize, f64) = (160, 9.0);
/// The inputs that meet the training set at once.
const AT_ONCE: usize = 512;

/// The law of the neurons.
#[derive(Clone, Copy)]
pub struct Features<'a> {
    pub activation: &'a Activation,
    /// The standard deviations of a coordinate of w, and of b.
    pub w: f64,
    pub b: f64,
    /// α², and E a².
    pub gain: f64,
    pub outer: f64,
}

pub struct DualKernel<'a> {
    law: Features<'a>,
    /// The training inputs as neurons, and their lengths.
    training: Array2<f64>,
    lengths: Array1<f64>,
    /// For σ, and for its slope.
    parts: [(Kernel, Sources); 2],
}

impl Features<'_> {
    fn neurons(&self, x: ArrayView2<f64>) -> Array2<f64> {
        let mut theta = Array2::zeros((SCALAR.w + x.ncols() + 1, x.nrows()));
        theta.row_mut(SCALAR.a).fill(1.0);
        theta.slice_mut(s![SCALAR.w..SCALAR.w + x.ncols(), ..]).scaled_add(self.w, &x.t());
        theta.slice_mut(s![-1, ..]).fill(self.b);
        theta
    }
}

impl<'a> DualKernel<'a> {
    /// For training on the rows of x. `None` if the activation's slope is none itself.
    pub fn new(law: Features<'a>, x: ArrayView2<f64>) -> Option<Self> {
        let (training, is_closed) = (law.neurons(x), Kernel::is_closed(law.activation, false, None));
        let part = |activation: Activation| {
            let own = if is_closed { law.activation } else { &activation };
            let kernel = Kernel::new(Spectra::new(own, DEGREE, PRECISION).without_bias(), is_closed, PRECISION);
            let sources =
                kernel.sources(Cloud { theta: training.clone(), mass: vec![1.0; x.nrows()] }.view(), 1.0, None);
            (kernel, sources)
        };
        let parts = [law.activation.clone(), Activation::new(&law.activation.function().derivative(0)).ok()?].map(part);
        let lengths =
            Array1::from(column_squares(training.slice(s![SCALAR.w.., ..]))).mapv(|square| square.max(1e-300).sqrt());
        Some(Self { law, training, lengths, parts })
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.parts[0].0, Kernel::Closed(_))
    }

    /// The weight of E σ̇σ̇′ for inputs with this x̃·x̃′.
    fn inner_weight(&self, rates: Rates, product: Lanes) -> Lanes {
        let Features { w, b, gain, outer, .. } = self.law;
        ((product - b * b) * (rates.w / (w * w)) + rates.b) * (gain * outer)
    }

    /// With a row for each training input, and a column for each row of x.
    pub fn with(&self, rates: Rates, x: ArrayView2<f64>) -> Array2<f64> {
        let mut matrix = Array2::zeros((self.lengths.len(), x.nrows()));
        for range in tiles(0..x.nrows(), AT_ONCE) {
            let (theta, mut block) =
                (self.law.neurons(x.slice(s![range.clone(), ..])), matrix.slice_mut(s![.., range]));
            let [(of_values, values), (of_slopes, slopes)] = &self.parts;
            if rates.a > 0.0 {
                block.scaled_add(self.law.gain * rates.a, &of_values.matrix(theta.view(), values));
            }
            if rates.b + rates.w > 0.0 {
                block +=
                    &of_slopes.each_pair(theta.view(), slopes, |tile, chunk, rho| self.inner(rates, tile, chunk, rho));
            }
        }
        matrix
    }

    /// Replaces the correlations of a tile with a chunk of the training inputs by the part of K from b and w.
    fn inner(&self, rates: Rates, tile: &Tile, chunk: Range<usize>, rho: &mut [Lanes]) {
        let ((kernel, sources), lengths) = (&self.parts[1], self.lengths.slice(s![chunk.clone()]));
        let form = if let Kernel::Closed(form) = kernel { Some(*form) } else { None };
        // A closed form's sources hold γ·ŵ, and its κ′ is the derivative in γγ′ρ.
        let per_length = |form: Form, length: Lanes| form.shrink(length) / length;
        let weight = |(&rho, &length): (&Lanes, &f64)| match form {
            Some(form) => {
                let theirs = per_length(form, Lanes::splat(length));
                self.inner_weight(rates, rho * tile.length / theirs) * theirs * per_length(form, tile.length)
            }
            None => self.inner_weight(rates, rho * tile.length * length),
        };
        let weights = Vec::from_iter(rho.iter().zip(lengths).map(weight));
        match kernel {
            Kernel::Closed(form) => form.pairs(tile, (sources, chunk), rho, true),
            Kernel::Series(series) => series.pairs(tile, (sources, chunk), rho),
        }
        rho.iter_mut().zip(weights).for_each(|(value, weight)| *value = *value * weight);
    }

    /// Among the training inputs, which are the rows of x. A series is slow for an input with itself, which has a rule of its
    /// own. It gives `None` if two inputs are nearly as slow.
    pub fn gram(&self, rates: Rates, x: ArrayView2<f64>) -> Option<Array2<f64>> {
        let (mut gram, mut tail) = (self.with(rates, x), 0.0f64);
        for (entry, &length) in gram.diag_mut().iter_mut().zip(&self.lengths).filter(|_| !self.is_closed()) {
            let breaks = Vec::from_iter(self.law.activation.breaks().iter().map(|u| u / length));
            let rule = Law::Normal.panel_rule(OWN_RULE.0, OWN_RULE.1, &breaks).map(|g| g * length);
            let square =
                |values: &Vec<f64>| values.iter().zip(&rule.weights).map(|(x, weight)| weight * x * x).sum::<f64>();
            let columns = self.law.activation.tape().columns(rule.count(), &[&rule.nodes]);
            let inner = self.inner_weight(rates, Lanes::splat(length * length)).0[0] * square(&columns[1]);
            let exact = self.law.gain * rates.a * square(&columns[0]) + inner;
            tail = tail.max((exact - std::mem::replace(entry, exact)).abs());
        }
        let allowed = SERIES_ERROR * gram.diag().mean()?;
        (tail <= allowed || tail * self.nearest().powi(DEGREE as i32) <= allowed).then_some(gram)
    }

    /// The largest |ρ| between two training inputs.
    fn nearest(&self) -> f64 {
        let units = &self.training.slice(s![SCALAR.w.., ..]) / &self.lengths;
        let of_block = |range: Range<usize>| {
            let products = units.slice(s![.., ..range.end]).t().dot(&units.slice(s![.., range.clone()]));
            let others = products.indexed_iter().filter(|&((i, j), _)| i != range.start + j);
            others.fold(0.0, |largest, (_, rho)| rho.abs().max(largest))
        };
        tiles(0..self.lengths.len(), AT_ONCE).map(of_block).fold(0.0, f64::max)
    }
}
