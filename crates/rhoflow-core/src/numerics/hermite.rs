//! The Hermite polynomials hₙ = Heₙ/√n!, orthonormal under the standard normal law, and their multi-indices.

use super::real::vectorized;

/// h₀(x), h₁(x), ….
pub fn polynomials(x: f64) -> impl Iterator<Item = f64> {
    let (mut previous, mut current, mut root) = (0.0, 1.0, 0.0);
    (1..).map(move |n| {
        let (value, next_root) = (current, f64::from(n).sqrt());
        (previous, current, root) = (current, (x * current - root * previous) / next_root, next_root);
        value
    })
}

/// Fills row n of `table` with valuesᵢ·hₙ(nodesᵢ).
pub fn tabulate(nodes: &[f64], values: &[f64], table: &mut [f64]) {
    let zeros = vec![0.0; nodes.len()];
    let (mut previous, mut current) = (&zeros[..], &zeros[..]);
    vectorized!(for (n, row) in table.chunks_exact_mut(nodes.len().max(1)).enumerate() {
        if n == 0 {
            row.copy_from_slice(values);
        } else {
            let (root, inverse) = ((n as f64 - 1.0).sqrt(), (n as f64).sqrt().recip());
            for (next, ((x, now), old)) in row.iter_mut().zip(nodes.iter().zip(current).zip(previous)) {
                *next = (x * now - root * old) * inverse;
            }
        }
        (previous, current) = (current, row);
    });
}

/// The exponent of each variable.
pub type Index = Vec<usize>;

pub fn degree(index: &[usize]) -> usize {
    index.iter().sum()
}

/// Every index within `caps` and of degree `most` or less, by increasing degree.
pub fn indices(caps: &[usize], most: usize) -> Vec<Index> {
    let mut all: Vec<Index> = vec![Vec::new()];
    for &cap in caps {
        let extend = |index: Index| (0..=cap.min(most - degree(&index))).map(move |n| [&index[..], &[n]].concat());
        all = all.into_iter().flat_map(extend).collect();
    }
    all.sort_by_key(|index| degree(index));
    all
}

/// How many indices in `variables` variables have degree `most` or less.
pub fn count(variables: usize, most: usize) -> f64 {
    (1..=variables).map(|i| (most + i) as f64 / i as f64).product()
}

/// ln √(|β|!/β!), the weight of ŵ^β in hₙ(ŵ·x) = Σ √(n!/β!)·ŵ^β·h_β(x).
pub fn log_multinomial(index: impl Iterator<Item = usize> + Clone) -> f64 {
    let log_factorial = |n: usize| libm::lgamma(n as f64 + 1.0);
    0.5 * (log_factorial(index.clone().sum()) - index.map(log_factorial).sum::<f64>())
}

/// `1`, `z1*z2` or `h2(z1)`.
pub fn name(index: &[usize]) -> String {
    let factor = |(variable, &n): (usize, &usize)| match n {
        0 => None,
        1 => Some(format!("z{}", variable + 1)),
        _ => Some(format!("h{n}(z{})", variable + 1)),
    };
    let factors: Vec<String> = index.iter().enumerate().filter_map(factor).collect();
    if factors.is_empty() { "1".to_owned() } else { factors.join("*") }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numerics::law::Law;

    #[test]
    fn polynomials_are_orthonormal() {
        let (rule, h) = (Law::Normal.gauss(12), |n, x| polynomials(x).nth(n).unwrap());
        for (m, n) in [(0, 0), (3, 3), (9, 9), (2, 6), (1, 9)] {
            assert!((rule.integrate(|x| h(m, x) * h(n, x)) - f64::from(m == n)).abs() < 1e-9);
        }
    }

    #[test]
    fn indices_are_counted_and_named() {
        assert_eq!(indices(&[9; 3], 5).len() as f64, count(3, 5).round());
        assert_eq!(indices(&[2, 1], 3).iter().map(|index| name(index)).next_back().unwrap(), "h2(z1)*z2");
    }
}
