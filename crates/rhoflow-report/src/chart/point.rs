//! A place in a plane.

pub type Point = [f64; 2];
