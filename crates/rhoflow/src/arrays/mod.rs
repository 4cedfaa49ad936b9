//! Named arrays, in the files that NumPy and PyTorch write: `.npy`, `.npz` and `.safetensors`.

mod flaw;
mod format;
mod named;
mod read;
mod write;

pub use flaw::Flaw;
pub(crate) use flaw::{flaw, tuple};
pub(crate) use format::Format;
pub use named::{Arrays, density, weights};
pub(crate) use read::{Entry, entries, fits, unopened};
pub(crate) use write::{View, write};
