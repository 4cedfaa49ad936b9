//! Refinement in every direction, which both meets the tolerance and measures the error.
//!
//! A solution that is fine on every axis at once would be far too dear, but the axes' errors nearly add. So each axis is
//! refined on its own from a coarse *anchor*, and the risk is the anchor's plus each axis' *correction*. The error has a
//! part for each axis, the change at its last level, and a part for their *interplay*, which shows when they are refined
//! together. Whichever parts are largest are refined next.

mod design;
mod estimate;
mod levels;
mod next;
mod policy;
mod refinement;
mod search;
#[cfg(test)]
mod tests;

pub use levels::{Accuracy, Axis, Levels};
pub use refinement::{Refined, refine};
pub use search::{Refinable, Solution};
