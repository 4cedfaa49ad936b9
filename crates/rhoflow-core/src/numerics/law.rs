//! The laws in one variable that Gaussian and spherical data reduce to, with their quadrature rules and quantiles.

use super::rule::Rule;
use std::f64::consts::{FRAC_PI_2, PI};

/// Past this many nodes a Gauss rule spends most of them in the tails, and an even rule takes over.
const MOST_GAUSS_NODES: usize = 24;
/// With this share of the nodes, a panel gains at least one at each level of refinement.
const LEAST_PANEL_SHARE: f64 = 1.0 / 6.0;

#[derive(Clone, Debug, PartialEq)]
pub enum Law {
    /// Equally likely values.
    Atoms(Vec<f64>),
    Uniform(f64, f64),
    Normal,
    /// The length of a standard normal vector in ℝᵐ.
    Chi(f64),
    /// One coordinate of a uniform unit vector in ℝᵐ.
    Cosine(f64),
    /// The length of the first m of the m + n coordinates of a uniform unit vector.
    Share(f64, f64),
}

impl Law {
    pub fn point(value: f64) -> Self {
        Self::Atoms(vec![value])
    }

    pub fn chi(m: f64) -> Self {
        if m == 0.0 { Self::point(0.0) } else { Self::Chi(m) }
    }

    pub fn cosine(m: f64) -> Self {
        match m {
            0.0 => Self::point(0.0),
            1.0 => Self::Atoms(vec![-1.0, 1.0]),
            _ => Self::Cosine(m),
        }
    }

    pub fn share(m: f64, n: f64) -> Self {
        match (m, n) {
            (0.0, _) => Self::point(0.0),
            (_, 0.0) => Self::point(1.0),
            _ => Self::Share(m, n),
        }
    }

    /// Whether no rule of it can be refined.
    pub fn is_discrete(&self) -> bool {
        matches!(self, Self::Atoms(_))
    }

    /// A rule with about `count` nodes that may leave out what lies beyond `reach` standard deviations.
    pub fn rule(&self, count: usize, reach: f64) -> Rule {
        // The central spacing of a Gauss rule is π/√n deviations, and that of an even rule 2·reach/n.
        let gauss_is_denser = count as f64 <= (2.0 * reach / PI).powi(2) || !self.is_cut(reach);
        match self {
            Self::Atoms(_) | Self::Uniform(..) => self.gauss(count),
            _ if gauss_is_denser && count <= MOST_GAUSS_NODES => self.gauss(count),
            _ => self.split_rule(count, reach, &[]),
        }
    }

    /// Like [`rule`](Self::rule), but past a few nodes they crowd at the centre, where a flow stretches the law the most.
    pub fn centred_rule(&self, count: usize, reach: f64) -> Rule {
        /// Up to this many nodes a plain rule is better; and the spacing is even within this many deviations.
        const FEW: usize = 12;
        const CORE: f64 = 1.2;
        if count <= FEW || !self.is_cut(reach) {
            return self.rule(count, reach);
        }
        let ((mode, spread, _), end) = (self.shape(), (reach / CORE).asinh());
        let point = |(x, weight): (f64, f64)| {
            let parameter = mode + CORE * spread * x.sinh();
            (self.value(parameter), weight * x.cosh() * self.log_density(parameter).exp())
        };
        Rule::midpoints(-end, end, count).iter().map(point).collect::<Rule>().normalised()
    }

    /// The Gauss rule. For the lengths it is that of their square, since functions of a length are even.
    pub fn gauss(&self, count: usize) -> Rule {
        match *self {
            Self::Atoms(ref values) => values.iter().map(|&x| (x, 1.0 / values.len() as f64)).collect(),
            Self::Uniform(low, high) => Rule::legendre(low, high, count).normalised(),
            Self::Normal => Rule::symmetric_gauss(count, |i| i),
            Self::Chi(m) => Rule::gauss(count, |i| 4.0 * i + m, |i| 2.0 * i * (2.0 * i + m - 2.0)).map(f64::sqrt),
            Self::Cosine(m) => Rule::symmetric_gauss(count, |i| match i {
                1.0 => 1.0 / m,
                _ => i * (i + m - 3.0) / ((2.0 * i + m - 2.0) * (2.0 * i + m - 4.0)),
            }),
            Self::Share(m, n) => {
                // The continued fraction of the beta law: αᵢ = ζ₂ᵢ + ζ₂ᵢ₊₁ and βᵢ = ζ₂ᵢ₋₁ζ₂ᵢ.
                let (p, s) = (0.5 * m, 0.5 * (m + n));
                let even = |i: f64| {
                    if i == 0.0 { 0.0 } else { i * (s - p + i - 1.0) / ((s + 2.0 * i - 2.0) * (s + 2.0 * i - 1.0)) }
                };
                let odd = |i: f64| {
                    if i == 0.0 { p / s } else { (p + i) * (s + i - 1.0) / ((s + 2.0 * i - 1.0) * (s + 2.0 * i)) }
                };
                Rule::gauss(count, |i| even(i) + odd(i), |i| odd(i - 1.0) * even(i)).map(f64::sqrt)
            }
        }
    }

    /// An evenly spread rule with about `count` nodes, which no panel of crosses the increasing `breaks`.
    pub fn split_rule(&self, count: usize, reach: f64, breaks: &[f64]) -> Rule {
        self.rule_in_panels(count, reach, breaks, 0.0)
    }

    /// The same for a function that may change as much in a narrow panel as in a wide one, so all gain nodes with `count`.
    pub fn panel_rule(&self, count: usize, reach: f64, breaks: &[f64]) -> Rule {
        self.rule_in_panels(count, reach, breaks, LEAST_PANEL_SHARE)
    }

    fn rule_in_panels(&self, count: usize, reach: f64, breaks: &[f64], least_share: f64) -> Rule {
        if self.is_discrete() {
            return self.gauss(count);
        }
        let (low, high) = self.span(reach);
        let inner = breaks.iter().map(|&x| self.parameter(x)).filter(|&p| low < p && p < high);
        let edges: Vec<f64> = [low].into_iter().chain(inner).chain([high]).collect();
        let even = if edges.len() == 2 && self.is_cut(reach) {
            Rule::midpoints(low, high, count)
        } else {
            // Legendre nodes crowd at the ends, so the same central spacing takes π/2 times as many.
            let nodes =
                |length: f64| 2 + (FRAC_PI_2 * count as f64 * (length / (high - low)).max(least_share)) as usize;
            let panels: Vec<Rule> = edges.array_windows().map(|&[a, b]| Rule::legendre(a, b, nodes(b - a))).collect();
            panels.iter().flat_map(Rule::iter).collect()
        };
        even.iter().map(|(p, w)| (self.value(p), w * self.log_density(p).exp())).collect::<Rule>().normalised()
    }

    /// The smallest and the largest value within `reach` standard deviations.
    pub fn range(&self, reach: f64) -> (f64, f64) {
        let (low, high) = self.span(reach);
        (self.value(low), self.value(high))
    }

    /// The function that turns a uniform number in (0, 1) into a draw.
    pub fn quantile(&self) -> impl Fn(f64) -> f64 + Sync {
        let draw = self.widened_quantile(1.0);
        move |share| draw(share).0
    }

    /// The same for the wider law whose density is this one's to a `power` below 1, with each draw's weight up to a factor.
    pub fn widened_quantile(&self, power: f64) -> impl Fn(f64) -> (f64, f64) + Sync {
        const CELLS: usize = 4096;
        let (low, high) = self.span(6.0);
        let cells = if self.is_discrete() { 0 } else { CELLS };
        let mut total = 0.0;
        let below: Vec<f64> = (0..cells)
            .map(|cell| {
                total += (power * self.log_density(low + (high - low) * (cell as f64 + 0.5) / CELLS as f64)).exp();
                total
            })
            .collect();
        move |share| {
            if let Self::Atoms(values) = self {
                return (values[((share * values.len() as f64) as usize).min(values.len() - 1)], 1.0);
            }
            let cell = below.partition_point(|&mass| mass < share * total).min(CELLS - 1);
            let before = if cell == 0 { 0.0 } else { below[cell - 1] };
            let place = cell as f64 + (share * total - before) / (below[cell] - before);
            let parameter = low + (high - low) * place / CELLS as f64;
            (
                self.value(parameter),
                if power == 1.0 { 1.0 } else { ((1.0 - power) * self.log_density(parameter)).exp() },
            )
        }
    }

    /// The mode, the spread and the bounds of a parameter in which the density is smooth: the value, or an angle.
    fn shape(&self) -> (f64, f64, (f64, f64)) {
        match *self {
            Self::Atoms(_) => (0.0, 0.0, (0.0, 0.0)),
            Self::Uniform(low, high) => (low, f64::INFINITY, (low, high)),
            Self::Normal => (0.0, 1.0, (f64::NEG_INFINITY, f64::INFINITY)),
            Self::Chi(m) => ((m - 1.0).sqrt(), 1.0, (0.0, f64::INFINITY)),
            Self::Cosine(m) => (0.0, (m - 2.0).sqrt().recip(), (-FRAC_PI_2, FRAC_PI_2)),
            Self::Share(m, n) => {
                ((m - 1.0).sqrt().atan2((n - 1.0).sqrt()), (m + n - 2.0).sqrt().recip(), (0.0, FRAC_PI_2))
            }
        }
    }

    fn span(&self, reach: f64) -> (f64, f64) {
        let (mode, spread, (low, high)) = self.shape();
        (low.max(mode - reach * spread), high.min(mode + reach * spread))
    }

    /// Whether the density has died away at both ends of the span, before any bound.
    pub fn is_cut(&self, reach: f64) -> bool {
        let ((low, high), (.., bounds)) = (self.span(reach), self.shape());
        bounds.0 < low && high < bounds.1
    }

    fn value(&self, parameter: f64) -> f64 {
        if matches!(self, Self::Cosine(_) | Self::Share(..)) { parameter.sin() } else { parameter }
    }

    fn parameter(&self, value: f64) -> f64 {
        if matches!(self, Self::Cosine(_) | Self::Share(..)) { value.asin() } else { value }
    }

    /// The logarithm of the parameter's density, relative to that at the mode.
    fn log_density(&self, p: f64) -> f64 {
        let (mode, ..) = self.shape();
        let power = |exponent: f64, ratio: f64| if exponent == 0.0 { 0.0 } else { exponent * ratio.ln() };
        match *self {
            Self::Atoms(_) | Self::Uniform(..) => 0.0,
            Self::Normal => -0.5 * p * p,
            Self::Chi(m) => power(m - 1.0, p / mode) - 0.5 * (p - mode) * (p + mode),
            Self::Cosine(m) => 0.5 * (m - 2.0) * (-p.sin().powi(2)).ln_1p(),
            Self::Share(m, n) => power(m - 1.0, p.sin() / mode.sin()) + power(n - 1.0, p.cos() / mode.cos()),
        }
    }
}

/// The logarithm of the area of the unit sphere in ℝᵐ.
pub fn log_sphere_area(m: f64) -> f64 {
    std::f64::consts::LN_2 + 0.5 * m * PI.ln() - libm::lgamma(0.5 * m)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each law with its second and fourth moments.
    fn catalogue() -> Vec<(Law, f64, f64)> {
        let mut laws = vec![(Law::Normal, 1.0, 3.0), (Law::Uniform(-1.0, 1.0), 1.0 / 3.0, 0.2)];
        for m in [1.0, 2.0, 3.0, 10.0, 173.0, 1e9] {
            laws.push((Law::chi(m), m, m * (m + 2.0)));
            laws.push((Law::cosine(m), 1.0 / m, 3.0 / (m * (m + 2.0))));
            for n in [1.0, 7.0, m] {
                laws.push((Law::share(m, n), m / (m + n), m * (m + 2.0) / ((m + n) * (m + n + 2.0))));
            }
        }
        laws
    }

    #[test]
    fn rules_have_the_right_moments() {
        for (law, second, fourth) in catalogue() {
            for rule in [
                law.centred_rule(80, 9.0),
                law.gauss(3),
                law.gauss(20),
                law.rule(80, 9.0),
                law.split_rule(80, 9.0, &[0.01, 0.7]),
            ] {
                assert!((rule.integrate(|x| x * x) / second - 1.0).abs() < 1e-10, "{law:?}");
                assert!((rule.integrate(|x| x.powi(4)) / fourth - 1.0).abs() < 1e-10, "{law:?}");
            }
        }
    }

    #[test]
    fn quantiles_have_the_right_moments() {
        for (law, second, _) in catalogue() {
            let quantile = law.quantile();
            let mean = Rule::midpoints(0.0, 1.0, 20_000).integrate(|share| quantile(share).powi(2));
            assert!((mean / second - 1.0).abs() < 3e-4, "{law:?}");
        }
    }

    #[test]
    fn a_split_rule_integrates_a_kink() {
        let exact = crate::numerics::elementary::normal_tail(0.3);
        let mean = Law::Normal.split_rule(40, 9.0, &[0.3]).integrate(|x| (x - 0.3).max(0.0));
        assert!((mean - (exact.1 - 0.3 * exact.0)).abs() < 1e-13);
    }
}
