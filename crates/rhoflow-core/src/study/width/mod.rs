//! `width`: the cheapest width and step at which SGD's risk curve stays close to the limit's.

mod policy;
mod quantile;
mod search;
mod sizing;
mod study;

pub use sizing::{Goal, Shares, Sizing, Trial};
pub use study::width;
