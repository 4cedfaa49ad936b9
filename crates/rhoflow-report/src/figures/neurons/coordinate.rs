//! An axis of the figures of neurons.

use crate::chart::Label;
use crate::figures::style::subscripted;

/// A coordinate that varies, between neurons or over time.
pub struct Coordinate {
    pub name: String,
    pub range: [f64; 2],
}

impl Coordinate {
    pub fn label(&self) -> Label {
        subscripted(&self.name)
    }

    pub fn holds(&self, value: f64) -> bool {
        (self.range[0]..=self.range[1]).contains(&value)
    }
}
