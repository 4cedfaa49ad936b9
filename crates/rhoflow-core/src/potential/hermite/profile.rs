//! Without a bias, a neuron's Hermite coefficients depend on its length alone. Over a few octaves of it they are short
//! Chebyshev series, which cost a fraction of a quadrature.

use crate::numerics::chebyshev::{NODES, Span, series, terms_needed};
use crate::numerics::lanes::Lanes;
use crate::numerics::product::add_product;
use crate::numerics::real::vectorized;

pub struct Profile {
    /// `terms` terms for each of a tile's slopes.
    series: Vec<f64>,
    terms: usize,
}

impl Profile {
    /// From the slopes at the nodes of a span. `None` if the series do not reach this relative `precision`.
    pub fn new([left, right]: [Vec<Lanes>; 2], precision: f64) -> Option<Self> {
        let mut rows = Vec::new();
        vectorized!(for (&left, &right) in left.iter().zip(&right) {
            rows.push(series([left, right]));
        });
        let size = |rows: &[[f64; NODES]], k: usize| rows.iter().map(|row| row[k] * row[k]).sum::<f64>().sqrt();
        // The first row holds the activation's offset, which says nothing of the others' size.
        let negligible = (0.25 * precision * size(&rows[1..], 0)).max(1e-15 * size(&rows, 0));
        let terms = terms_needed(NODES, |k| size(&rows, k) <= negligible)?;
        Some(Self { series: rows.iter().flat_map(|row| &row[..terms]).copied().collect(), terms })
    }

    /// The slopes of neurons with these lengths.
    #[inline(always)]
    pub fn at(&self, span: Span, length: Lanes, polynomials: &mut Vec<Lanes>) -> Vec<Lanes> {
        let mut slopes = Lanes::zeros(self.series.len() / self.terms);
        span.polynomials(length, self.terms, polynomials);
        add_product(&self.series, self.terms, polynomials, &mut slopes);
        slopes
    }
}
