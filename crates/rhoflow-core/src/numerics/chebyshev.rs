//! Chebyshev series in a positive variable, over a few octaves of it.

use super::elementary::{at_least, at_most};
use super::lanes::{LANES, Lanes, keep_lanes};
use std::f64::consts::PI;
use std::sync::{LazyLock, OnceLock};

/// The values that a series is fitted to.
pub const NODES: usize = 2 * LANES;
/// Values from 2^`LOWEST` on are covered. Below that, small terms must keep their own digits, which no fit would.
const LOWEST: i32 = -4;
const OCTAVES: usize = 12;

/// Tₖ at each node, for each k.
static AT_NODES: LazyLock<[[Lanes; 2]; NODES]> = LazyLock::new(|| {
    std::array::from_fn(|k| [0, LANES].map(|first| Lanes::from_fn(|lane| at_node(k, first + lane, NODES))))
});

/// Tₖ at one of `count` nodes on [−1, 1].
pub fn at_node(k: usize, node: usize, count: usize) -> f64 {
    (PI * k as f64 * (node as f64 + 0.5) / count as f64).cos()
}

/// The factor of Σ value·Tₖ over `count` nodes in coefficient k.
fn weight(k: usize, count: usize) -> f64 {
    (if k == 0 { 1.0 } else { 2.0 }) / count as f64
}

/// The matrix, row by row, that takes values at `count` nodes to their series.
pub fn transform(count: usize) -> Vec<f64> {
    let cosines: Vec<f64> = (0..4 * count).map(|k| at_node(k, 0, count)).collect();
    let entry = |k: usize, node: usize| weight(k, count) * cosines[k * (2 * node + 1) % (4 * count)];
    (0..count).flat_map(|k| (0..count).map(move |node| entry(k, node))).collect()
}

/// The series with these values at the [nodes](Span::nodes).
#[inline(always)]
pub fn series([left, right]: [Lanes; 2]) -> [f64; NODES] {
    let mut series = [0.0; NODES];
    for (k, (coefficient, at)) in series.iter_mut().zip(&*AT_NODES).enumerate() {
        *coefficient = weight(k, NODES) * (left * at[0] + right * at[1]).sum();
    }
    series
}

/// How many of `count` terms to keep; `None` unless the last few are negligible.
pub fn terms_needed(count: usize, is_negligible: impl Fn(usize) -> bool) -> Option<usize> {
    Some(count - (1..count).rev().take_while(|&k| is_negligible(k)).count()).filter(|&terms| terms + 4 <= count)
}

/// Values v as x = stretch·(v − middle)/(v + middle), which runs from −1 to 1 nearly as log v does.
#[derive(Clone, Copy)]
pub struct Span {
    pub low: f64,
    pub high: f64,
    middle: f64,
    stretch: f64,
}

impl Span {
    fn new([low, high]: [f64; 2]) -> Self {
        let middle = (low * high).sqrt();
        Self { low, high, middle, stretch: (high + middle) / (high - middle) }
    }

    pub fn nodes(self) -> [Lanes; 2] {
        AT_NODES[1].map(|x| (x + self.stretch) / (-x + self.stretch) * self.middle)
    }

    /// Makes `polynomials` the first `count` Tₖ at these values, or at the nearer end for one that lies outside.
    #[inline(always)]
    pub fn polynomials(self, values: Lanes, count: usize, polynomials: &mut Vec<Lanes>) {
        let x =
            ((values - self.middle) / (values + self.middle) * self.stretch).map(|x| at_most(at_least(x, -1.0), 1.0));
        polynomials.resize(count, Lanes::zero());
        let (mut previous, mut current) = (x, Lanes::splat(1.0));
        for polynomial in polynomials {
            *polynomial = current;
            previous = -previous;
            previous.add_product(x + x, current);
            (previous, current) = (current, previous);
            keep_lanes();
        }
    }
}

/// A fit for each span of whole octaves, made when it is first needed.
pub struct Fits<T>(Vec<OnceLock<(Span, T)>>);

impl<T> Default for Fits<T> {
    fn default() -> Self {
        Self((0..OCTAVES * OCTAVES).map(|_| OnceLock::new()).collect())
    }
}

impl<T> Fits<T> {
    /// The shortest span that holds all `values`, with its fit.
    #[inline(always)]
    pub fn covering(&self, values: &[f64], fit: impl FnOnce(Span) -> T) -> Option<&(Span, T)> {
        let exponents = values.iter().map(|value| (value.to_bits() >> 52) as i32 - 1023 - LOWEST);
        let (first, last) = (usize::try_from(exponents.clone().min()?).ok()?, exponents.max()? as usize);
        (last < OCTAVES).then(|| {
            self.0[first * OCTAVES + last].get_or_init(|| {
                let span = Span::new([first, last + 1].map(|octave| 2f64.powi(LOWEST + octave as i32)));
                (span, fit(span))
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_series_gives_its_function_back() {
        let (fits, values, f) = (Fits::default(), Lanes::from_fn(|lane| 0.3 + 0.2 * lane as f64), |v: f64| v.atan());
        let (span, series) = fits.covering(&values.0, |span| series(span.nodes().map(|v| v.map(f)))).unwrap();
        let (terms, mut polynomials) = (terms_needed(NODES, |k| series[k].abs() < 1e-10).unwrap(), Vec::new());
        span.polynomials(values, terms, &mut polynomials);
        let sum = polynomials.iter().zip(series).fold(Lanes::zero(), |sum, (&t, &c)| sum + t * c);
        assert!((span.low, span.high) == (0.25, 4.0) && (sum - values.map(f)).all_below(1e-9));
    }

    #[test]
    fn nothing_covers_the_extremes() {
        for value in [0.0, 1e-3, 1e3, -1.0, f64::NAN] {
            assert!(Fits::default().covering(&[1.0, value], drop).is_none(), "{value}");
        }
    }
}
