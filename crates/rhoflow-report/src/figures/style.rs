//! What the figures share: their pens, the height of a curve, and the setting of names.

use crate::chart::{Label, Pen, colour};
use rhoflow_core::outcome::Solver;

/// The limit is a broad pale line, so that the network's thin one shows on top of it.
pub fn pen(solver: Solver) -> Pen {
    match solver {
        Solver::Limit => Pen::new(colour::BLUE).width(3.2).opacity(0.7),
        Solver::Sgd | Solver::Flow => Pen::new(colour::VERMILION).width(1.4),
    }
}

/// The largest finite value, or 0.
pub fn finite_peak<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    values.into_iter().copied().filter(|value| value.is_finite()).fold(0.0, f64::max)
}

/// A name such as `s1` or `z1*h2(z3)`, set as mathematics.
pub fn subscripted(name: &str) -> Label {
    let letters: Vec<char> = name.chars().collect();
    let mut formula = String::new();
    for run in letters.chunk_by(|left, right| left.is_ascii_digit() == right.is_ascii_digit()) {
        let text = String::from_iter(run);
        let is_index = run[0].is_ascii_digit() && formula.ends_with(char::is_alphabetic);
        formula += &if is_index { format!("_{{{text}}}") } else { text.replace('*', "") };
    }
    format!("${formula}$").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn indices_become_subscripts() {
        assert_eq!(subscripted("z1*h12(z3)"), "$z_1h_{12}(z_3)$".into());
        assert_eq!(subscripted("1"), "1".into());
    }
}
