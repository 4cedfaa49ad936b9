//! Tools that know nothing of neural networks.

pub mod antiderivative;
pub mod chebyshev;
pub mod curve;
pub mod decomposition;
pub mod elementary;
pub mod expr;
pub mod hermite;
pub mod interval;
pub mod krylov;
pub mod lanes;
pub mod law;
pub mod linalg;
pub mod linear_map;
pub mod memo;
pub mod ode;
pub mod parallel;
pub mod product;
pub mod random;
pub mod real;
pub mod ridge;
pub mod roots;
pub mod rule;
pub mod sharing;
pub mod sketch;
pub mod team;
