//! Named arrays, in the files that NumPy and PyTorch write: `.npy`, `.npz` and `.safetensors`. IDX is read too.

mod element;
mod flaw;
mod format;
pub(crate) mod gzip;
pub(crate) mod idx;
mod named;
mod read;
mod write;

pub use flaw::Flaw;
pub(crate) use flaw::{fits, flaw, tuple, unopened};
pub(crate) use format::Format;
pub use named::{Arrays, density, weights};
pub(crate) use read::{Entry, entries};
pub(crate) use write::{View, write};
