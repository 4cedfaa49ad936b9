//! Which rows a neuron has.

use std::ops::Range;

/// The first row of each layer. There is a row of a for each output. The row of b is zero and frozen in a network without
/// bias. The rest is w, or (s, r₁, …) in reduced coordinates.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layout {
    pub a: usize,
    pub b: usize,
    pub w: usize,
}

/// The layout of one output. Code that is written for no more names this; all other code is given a layout.
pub const SCALAR: Layout = Layout::with_outputs(1);

impl Layout {
    pub const fn with_outputs(outputs: usize) -> Self {
        Self { a: 0, b: outputs, w: outputs + 1 }
    }

    #[inline(always)]
    pub fn outputs(self) -> usize {
        self.b - self.a
    }

    /// The rows of a, b and w, in a neuron that has so many in all.
    pub fn layers(self, rows: usize) -> [Range<usize>; 3] {
        [self.a..self.b, self.b..self.w, self.w..rows]
    }

    /// The place among the layers of the one that holds a row.
    pub fn layer_of(self, row: usize) -> usize {
        usize::from(row >= self.b) + usize::from(row >= self.w)
    }

    /// The names of the rows before w: `a` or `a1`, `a2`…, and `b`.
    pub fn names(self) -> Vec<String> {
        let output = |row: usize| if self == SCALAR { "a".to_owned() } else { format!("a{}", row + 1) };
        (self.a..self.b).map(output).chain(["b".to_owned()]).collect()
    }
}
