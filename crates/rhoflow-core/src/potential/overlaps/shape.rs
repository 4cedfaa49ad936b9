//! Which rows of a particle are shared, and which are private.

use crate::model::SCALAR;
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Shape {
    /// k.
    pub relevant: usize,
    pub blocks: usize,
    /// The shared directions in each block.
    pub rank: usize,
    /// Whether a particle stands for many neurons, and so has a private radius in each block.
    pub is_class: bool,
}

impl Shape {
    pub fn first_shared(self) -> usize {
        SCALAR.w + self.relevant
    }

    /// The rows of c in a block.
    pub fn shared(self, block: usize) -> Range<usize> {
        self.first_shared() + block * self.rank..self.first_shared() + (block + 1) * self.rank
    }

    /// The rows of r: one for each block, or none.
    pub fn private(self) -> Range<usize> {
        let first = self.shared(self.blocks).start;
        first..first + if self.is_class { self.blocks } else { 0 }
    }

    pub fn rows(self) -> usize {
        self.private().end
    }
}
