//! Named arrays in memory, as a matrix, a network or a density.

use super::{Flaw, View, flaw, tuple};
use ndarray::{Array1, Array2, ArrayD, ArrayView1, ArrayView2, Axis, Dimension, Ix2};
use rhoflow_core::model::Network;
use rhoflow_core::outcome::Density;
use serde::{Deserialize, Serialize};

/// The contents of one file, in its order. The one array of a `.npy` file has an empty name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Arrays(pub Vec<(String, ArrayD<f64>)>);

const LAYOUT: &str =
    "a network is `a` of shape (N,) or (N, outputs), `w` of shape (N, d), and `b` of shape (N,) if it has a bias";

impl Arrays {
    pub fn get(&self, name: &str) -> Option<&ArrayD<f64>> {
        self.0.iter().find(|(known, _)| known == name).map(|(_, array)| array)
    }

    pub(crate) fn views(&self) -> Vec<View<'_>> {
        self.0.iter().map(|(name, array)| (name.clone(), array.view())).collect()
    }

    /// The only array, as a matrix. A vector is one row.
    pub fn matrix(&self) -> Result<ArrayView2<'_, f64>, Flaw> {
        let remedy = "save one matrix, with a row for each direction, by `numpy.save`";
        let [(_, array)] = &self.0[..] else { return Err(flaw(format!("holds {} arrays", self.0.len()), remedy)) };
        self.check_finite()?;
        let view = if array.ndim() == 1 { array.view().insert_axis(Axis(0)) } else { array.view() };
        let matrix = view.into_dimensionality().ok().filter(|matrix: &ArrayView2<f64>| !matrix.is_empty());
        matrix.ok_or_else(|| flaw(format!("has shape {}", tuple(array.shape())), remedy))
    }

    /// The network whose weights these are, if they are finite.
    pub fn network(&self) -> Result<Network, Flaw> {
        self.check_finite()?;
        self.weights()
    }

    /// The network, even a diverged one. `b` may be a row or a column, and `a` transposed, as PyTorch keeps it.
    pub(crate) fn weights(&self) -> Result<Network, Flaw> {
        // A stray array may be a misnamed bias, and leaving it out would give another network.
        if let Some((name, _)) = self.0.iter().find(|(name, _)| !["a", "b", "w"].contains(&name.as_str())) {
            let what = if name.is_empty() { "one array without a name".into() } else { format!("an array `{name}`") };
            return Err(flaw(format!("holds {what}"), LAYOUT));
        }
        let named = |name: &str| self.get(name).ok_or_else(|| flaw(format!("has no array `{name}`"), LAYOUT));
        let shape = tuple(named("w")?.shape());
        let w: Option<Array2<f64>> = named("w")?.as_standard_layout().into_owned().into_dimensionality().ok();
        let w = w.filter(|w| !w.is_empty()).ok_or_else(|| flaw(format!("has `w` of shape {shape}"), LAYOUT))?;
        let vector = |name: &str| {
            let array = named(name)?;
            if array.len() == w.nrows() && array.shape().iter().filter(|&&length| length > 1).count() <= 1 {
                return Ok(array.iter().copied().collect::<Array1<f64>>());
            }
            let remedy = if array.len() == w.ncols() { &format!("transpose `w`: {LAYOUT}") } else { LAYOUT };
            Err(flaw(format!("has `{name}` of shape {}, but `w` of shape {shape}", tuple(array.shape())), remedy))
        };
        let a = match named("a")?.view().into_dimensionality::<Ix2>().ok().filter(|a| !a.is_empty()) {
            Some(a) if a.nrows() == w.nrows() => a.as_standard_layout().into_owned(),
            Some(a) if a.ncols() == w.nrows() => a.t().as_standard_layout().into_owned(),
            _ => vector("a")?.insert_axis(Axis(1)),
        };
        Ok(Network { a, b: self.get("b").map(|_| vector("b")).transpose()?, w })
    }

    fn check_finite(&self) -> Result<(), Flaw> {
        // Indices are slow, so they are counted only where there is something to find.
        for (name, array) in self.0.iter().filter(|(_, array)| !array.iter().all(|value| value.is_finite())) {
            if let Some((index, value)) = array.indexed_iter().find(|(_, value)| !value.is_finite()) {
                return Err(flaw(format!("holds {value} at {name}{:?}", index.slice()), "every entry must be finite"));
            }
        }
        Ok(())
    }
}

/// A network in the layout that [`Arrays::network`] reads.
pub fn weights(network: &Network) -> Vec<View<'_>> {
    let bias = network.b.as_ref().map(|b| ("b".into(), b.view().into_dyn()));
    let a = if network.a.ncols() == 1 { network.a.column(0).into_dyn() } else { network.a.view().into_dyn() };
    [("a".into(), a), ("w".into(), network.w.view().into_dyn())].into_iter().chain(bias).collect()
}

/// A density in the layout of `density.npz`.
pub fn density(Density { edges, mass }: &Density) -> Vec<View<'_>> {
    let edges = edges.iter().map(|(name, edges)| (format!("edges_{name}"), ArrayView1::from(edges).into_dyn()));
    edges.chain([("mass".into(), mass.view())]).collect()
}
