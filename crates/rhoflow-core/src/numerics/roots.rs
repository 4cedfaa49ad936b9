//! Where a function of one variable changes sign.

/// One root for each change of sign along the increasing `grid`, in order.
pub fn sign_changes(mut f: impl FnMut(f64) -> f64, grid: &[f64]) -> Vec<f64> {
    let (mut last, mut roots) = (None::<(f64, f64)>, Vec::new());
    for &x in grid {
        let value = f(x);
        if value == 0.0 || value.is_nan() {
            continue;
        }
        if let Some(before) = last.filter(|&(_, before)| (before > 0.0) != (value > 0.0)) {
            roots.push(root(&mut f, before, (x, value)));
        }
        last = Some((x, value));
    }
    roots
}

/// Secant steps, which are exact for a line, in turn with bisection, which is safe at a jump.
fn root(f: &mut impl FnMut(f64) -> f64, mut low: (f64, f64), mut high: (f64, f64)) -> f64 {
    let size = low.1.abs().min(high.1.abs());
    for turn in 0..120 {
        let secant = low.0 - low.1 * (high.0 - low.0) / (high.1 - low.1);
        let x = if turn % 2 == 0 && low.0 < secant && secant < high.0 { secant } else { 0.5 * (low.0 + high.0) };
        let value = f(x);
        if value.abs() <= 1e-14 * size || high.0 - low.0 <= 1e-15 * (1.0 + x.abs()) {
            return if x.abs() < 1e-14 { 0.0 } else { x };
        }
        *(if (value > 0.0) == (low.1 > 0.0) { &mut low } else { &mut high }) = (x, value);
    }
    low.0
}
