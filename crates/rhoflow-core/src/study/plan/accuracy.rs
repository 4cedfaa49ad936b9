//! What a tolerance lets a discretisation leave out.

#[derive(Clone, Copy)]
pub struct Accuracy {
    pub tolerance: f64,
}

impl Accuracy {
    pub fn new(tolerance: f64) -> Self {
        Self { tolerance: tolerance.clamp(1e-14, 1e-3) }
    }

    /// The standard deviations that a rule covers. They grow with its level, so that refining shows what is left out.
    pub fn reach(self, level: i32) -> f64 {
        (-2.0 * self.tolerance.ln()).sqrt() + 0.7 + 0.2 * f64::from(level.min(25))
    }

    pub fn negligible_mass(self) -> f64 {
        self.tolerance / 300.0
    }
}
