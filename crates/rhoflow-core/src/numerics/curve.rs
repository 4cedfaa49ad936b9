//! A function of time.

use serde::{Deserialize, Serialize};

/// A value at each output time. JSON has no infinity, so there it is `null`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<Option<f64>>")]
pub struct Curve(pub Vec<f64>);

impl From<Vec<Option<f64>>> for Curve {
    fn from(values: Vec<Option<f64>>) -> Self {
        values.into_iter().map(|value| value.unwrap_or(f64::INFINITY)).collect()
    }
}

impl FromIterator<f64> for Curve {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        Self(values.into_iter().collect())
    }
}

impl std::ops::Deref for Curve {
    type Target = Vec<f64>;
    fn deref(&self) -> &Vec<f64> {
        &self.0
    }
}

impl std::ops::DerefMut for Curve {
    fn deref_mut(&mut self) -> &mut Vec<f64> {
        &mut self.0
    }
}

impl Curve {
    /// The largest value, or 0 if there is none above it.
    pub fn peak(&self) -> f64 {
        self.iter().copied().fold(0.0, f64::max)
    }
}

/// On the line through the two nearest points.
pub fn interpolate(times: &[f64], values: &[f64], t: f64) -> f64 {
    if let [only] = values {
        return *only;
    }
    let next = times.partition_point(|&known| known < t).clamp(1, times.len() - 1);
    let share = (t - times[next - 1]) / (times[next] - times[next - 1]);
    (1.0 - share) * values[next - 1] + share * values[next]
}

/// A time without the dust that rounding leaves in 3 × 0.1.
pub fn without_dust(t: f64) -> f64 {
    format!("{t:.14e}").parse().unwrap_or(t)
}
