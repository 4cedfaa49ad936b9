//! `data.covariance`, and that of a class.

use super::reader::Reader;
use crate::arrays::{Arrays, flaw};
use crate::experiment::fault::Fault;
use crate::experiment::field::Field;
use ndarray::Array1;
use rhoflow_core::Refusal;
use rhoflow_core::model::{Covariance, Dim};
use rhoflow_core::numerics::expr::Tape;
use std::sync::Arc;

/// The most coordinates of a spectrum, and of a matrix, whose eigenvectors then take two minutes.
const MOST_EIGENVALUES: usize = 10_000_000;
const MOST_ROWS: usize = 8192;

impl Reader {
    pub(super) fn covariance(&mut self, key: &str, dim: Dim) -> Result<Option<Arc<Covariance>>, Fault> {
        let Some(field) = self.get(key) else { return Ok(None) };
        let Dim::Finite(dim @ ..=MOST_EIGENVALUES) = dim else {
            let message = format!("needs a `data.dim` of {MOST_EIGENVALUES} or less");
            return Err(field.fault(message, "give that, and `limit.dim = inf` for the limit in infinite dimension"));
        };
        let covariance = if self.names_arrays(key) {
            self.arrays(key, |arrays| of_arrays(arrays, dim))?.expect("the key is there")
        } else if field.value.is_array() {
            Covariance::spectrum(field.list(dim..=dim, Field::non_negative)?.into())
        } else {
            let (function, indices) = (field.expression(&["i"])?, Vec::from_iter((1..=dim).map(|i| i as f64)));
            Covariance::spectrum(Tape::new(1, &[&function]).columns(dim, &[&indices]).swap_remove(0).into())
        };
        covariance
            .map(|covariance| Some(Arc::new(covariance)))
            .map_err(|refusal| field.fault(refusal.message, refusal.remedy))
    }
}

fn of_arrays(arrays: &Arrays, dim: usize) -> Result<Result<Covariance, Refusal>, crate::arrays::Flaw> {
    let remedy = format!("save Σ with the shape ({dim}, {dim}), or its {dim} variances, by `numpy.save`");
    let matrix = arrays.matrix().map_err(|found| flaw(found.message, &remedy))?;
    match matrix.dim() {
        (1, columns) if columns == dim => Ok(Covariance::spectrum(Array1::from_iter(matrix.iter().copied()))),
        shape if shape != (dim, dim) => Err(flaw(format!("has the shape {shape:?}, but `data.dim` is {dim}"), remedy)),
        _ if dim > MOST_ROWS => {
            Err(flaw(format!("has {dim} rows, and the limit is {MOST_ROWS}"), "give its spectrum instead"))
        }
        _ => Ok(Covariance::matrix(matrix)),
    }
}
