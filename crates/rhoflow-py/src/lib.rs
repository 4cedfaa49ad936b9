//! `rhoflow._native`: conversion, the GIL and signals. The package in `python/rhoflow` is its only caller.

mod convert;
mod experiment;
mod record;
mod supervisor;
mod work;

#[pyo3::pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use crate::convert::{InputError, spell};
    #[pymodule_export]
    use crate::experiment::Experiment;
    #[pymodule_export]
    use crate::record::Record;
    #[pymodule_export]
    use crate::work::{Blobs, Work};

    use pyo3::prelude::*;
    use std::ffi::OsString;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// The command line. It takes over the process's signals.
    #[pyfunction]
    fn main(py: Python, words: Vec<OsString>) -> u8 {
        py.detach(|| rhoflow::cli::program(words))
    }
}
