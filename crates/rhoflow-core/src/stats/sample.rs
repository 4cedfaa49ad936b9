//! Means, spreads and quantiles.

use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

/// Past this many degrees of freedom, Student's law hardly changes, and the incomplete beta function needs ever more terms.
const MOST_FREEDOM: f64 = 500.0;

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The sum of the squared distances from the mean.
pub fn spread(values: &[f64]) -> f64 {
    let centre = mean(values);
    values.iter().map(|value| (value - centre).powi(2)).sum()
}

pub fn normal_quantile(probability: f64) -> f64 {
    Normal::standard().inverse_cdf(probability)
}

/// The 97.5% quantile of Student's t.
pub fn student(freedom: f64) -> f64 {
    StudentsT::new(0.0, 1.0, freedom.min(MOST_FREEDOM)).map_or(f64::INFINITY, |law| law.inverse_cdf(0.975))
}

#[cfg(test)]
mod tests {
    #[test]
    fn students_quantiles_match_the_tables() {
        for (freedom, known) in [(1.0, 12.706), (2.0, 4.303), (7.0, 2.365), (30.0, 2.042), (500.0, 1.965)] {
            assert!((super::student(freedom) - known).abs() < 1e-3, "{freedom}");
        }
    }
}
