//! Quadrature rules in one variable.

use super::decomposition::Eigen;
use ndarray::Array2;
use std::sync::OnceLock;

/// The most nodes in one Gauss–Legendre panel.
const PANEL: usize = 32;

/// Σ weightᵢ·f(nodeᵢ) stands for an integral.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rule {
    pub nodes: Vec<f64>,
    pub weights: Vec<f64>,
}

impl FromIterator<(f64, f64)> for Rule {
    fn from_iter<I: IntoIterator<Item = (f64, f64)>>(points: I) -> Self {
        let (nodes, weights) = points.into_iter().unzip();
        Self { nodes, weights }
    }
}

impl Rule {
    /// The Gauss rule of the probability law whose monic polynomials obey pᵢ₊₁ = (x − αᵢ)pᵢ − βᵢpᵢ₋₁ (Golub–Welsch).
    pub fn gauss(count: usize, alpha: impl Fn(f64) -> f64, beta: impl Fn(f64) -> f64) -> Self {
        let centre = alpha(0.0);
        let jacobi = Array2::from_shape_fn((count, count), |(i, j)| match i.abs_diff(j) {
            0 => alpha(i as f64) - centre,
            1 => beta(i.max(j) as f64).sqrt(),
            _ => 0.0,
        });
        let Eigen { values, vectors } = Eigen::of(jacobi.view()).expect("the recurrence is finite");
        (0..count).map(|i| (values[i] + centre, vectors[[0, i]].powi(2))).collect()
    }

    /// The Gauss rule of a law that is symmetric about 0; its nodes are symmetric to the last bit.
    pub fn symmetric_gauss(count: usize, beta: impl Fn(f64) -> f64) -> Self {
        let rule = Self::gauss(count, |_| 0.0, beta);
        rule.iter().zip(rule.iter().rev()).map(|((x, v), (y, w))| (0.5 * (x - y), 0.5 * (v + w))).collect()
    }

    /// Gauss–Legendre panels on [low, high], with about `count` nodes in all. The weights sum to the length.
    pub fn legendre(low: f64, high: f64, count: usize) -> Self {
        static PANELS: [OnceLock<Rule>; PANEL + 1] = [const { OnceLock::new() }; PANEL + 1];
        let panels = count.div_ceil(PANEL);
        let size = count.div_ceil(panels);
        let unit = PANELS[size].get_or_init(|| Self::symmetric_gauss(size, |i| i * i / (4.0 * i * i - 1.0)));
        let (middle, half) = (0.5 * (low + high), 0.5 * (high - low) / panels as f64);
        let centres = (0..panels).map(|panel| (2 * panel + 1) as f64 - panels as f64);
        centres
            .flat_map(|centre| unit.iter().map(move |(x, w)| (middle + half * (centre + x), 2.0 * half * w)))
            .collect()
    }

    /// The midpoint rule on [low, high]: the best there is for a smooth function that vanishes at both ends.
    pub fn midpoints(low: f64, high: f64, count: usize) -> Self {
        let (middle, width) = (0.5 * (low + high), (high - low) / count as f64);
        (0..count).map(|i| (middle + width * (i as f64 - 0.5 * (count - 1) as f64), width)).collect()
    }

    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (f64, f64)> + Clone {
        self.nodes.iter().copied().zip(self.weights.iter().copied())
    }

    /// The rule of f(x).
    pub fn map(mut self, f: impl Fn(f64) -> f64) -> Self {
        self.nodes.iter_mut().for_each(|x| *x = f(*x));
        self
    }

    /// The same rule with weights that sum to 1.
    pub fn normalised(mut self) -> Self {
        let total: f64 = self.weights.iter().sum();
        self.weights.iter_mut().for_each(|w| *w /= total);
        self
    }

    pub fn integrate(&self, f: impl Fn(f64) -> f64) -> f64 {
        self.iter().map(|(x, w)| w * f(x)).sum()
    }
}
