//! The reduced equation ∂ₜρ = div(η·ρ·∇(Φ + τ·log ρ)), with Φ = 2Ψ + λ|θ|², by finite volumes.
//!
//! Mass moves only between neighbouring cells and only down the chemical potential. So it is conserved and stays
//! non-negative, the free energy falls, and the Gibbs law is stationary. The scheme is of second order.

mod domain;
mod flux;
mod mesh;
mod method;
mod steps;

pub use domain::Domain;
pub use mesh::Mesh;
pub use method::Grid;
