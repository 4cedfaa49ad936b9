//! Refinement in every direction, which both meets the tolerance and measures the error.
//!
//! A solution that is fine on every axis at once would be far too dear, but the axes' errors nearly add. So each axis is
//! refined on its own from a coarse *anchor*, and the risk is the anchor's plus each axis' *correction*. The error has a
//! part for each axis, the change at its last level, and a part for their *interplay*, which shows when they are refined
//! together. Whichever parts are largest are refined next. If it is then cheap, the search begins *afresh* from a finer
//! anchor, and the change that this makes, the *surprise*, is one more part.

mod design;
mod estimate;
mod first;
mod goals;
mod levels;
mod next;
mod policy;
mod refinement;
mod search;
#[cfg(test)]
mod tests;

pub use first::{first_levels, rougher_anchors};
pub use levels::{Accuracy, Axis, Levels};
pub use policy::{LEAST_BUDGET, OVERDRAFT};
pub use refinement::{Estimate, Refined, refine};
pub use search::{Goal, Refinable, Solution};
