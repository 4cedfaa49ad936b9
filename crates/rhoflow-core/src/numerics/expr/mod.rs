//! Mathematical expressions: parsed, simplified, differentiated exactly, and evaluated over arrays.

mod algebra;
mod breaks;
mod degree;
mod graph;
mod parse;
mod range;
mod ridge_sum;
mod symmetry;
mod tape;
#[cfg(test)]
mod tests;

pub use breaks::{Transition, shortest_scale};
pub use parse::{MAX_DEPTH, MAX_LENGTH, ParseError};
pub use ridge_sum::Ridge;
pub use symmetry::{Erf, Parts};
pub use tape::{Evaluator, Tape};

pub use graph::Expr;
