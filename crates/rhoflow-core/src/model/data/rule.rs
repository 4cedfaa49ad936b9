//! Rules of (input, label, weight) that stand for the data. A finite set is one as it is.

use crate::model::{Cloud, Mirror, SCALAR, Space};

use ndarray::{Array2, Axis, s};
use std::sync::Arc;

/// Inputs, a row for each in standard layout, and their labels, one after another.
#[derive(Clone, Debug, PartialEq)]
pub struct Samples {
    pub x: Array2<f64>,
    pub y: Vec<f64>,
}

impl Samples {
    pub fn count(&self) -> usize {
        self.x.nrows()
    }

    pub fn outputs(&self) -> usize {
        self.y.len() / self.count().max(1)
    }

    pub fn label(&self, row: usize) -> &[f64] {
        &self.y[row * self.outputs()..][..self.outputs()]
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        Self { x: self.x.select(Axis(0), rows), y: rows.iter().flat_map(|&row| self.label(row)).copied().collect() }
    }
}

/// In reduced coordinates an input is z, and for each block the length q of its orthogonal part.
///
/// In an infinite block q is instead the standard deviation of its coordinates.
#[derive(Clone)]
pub struct InputRule {
    /// z, or all of x, and the label.
    pub samples: Arc<Samples>,
    /// A column for each block; none in the full space.
    pub radii: Array2<f64>,
    pub weight: Vec<f64>,
    /// The variance of the label noise that each output of the labels leaves out.
    pub noise: f64,
    /// If the inputs were drawn: the parts of the data that they stand for, in order.
    pub strata: Vec<Stratum>,
}

/// A run of inputs, drawn from one part of the data.
#[derive(Clone, Copy)]
pub struct Stratum {
    pub count: usize,
    /// The share of a finite part that they are, or 0.
    pub share: f64,
}

impl InputRule {
    pub fn count(&self) -> usize {
        self.weight.len()
    }

    /// Equally likely samples in the full space.
    pub fn of_samples(samples: Arc<Samples>) -> Self {
        let count = samples.count();
        let (weight, strata) = (vec![1.0 / count as f64; count], vec![Stratum { count, share: 0.0 }]);
        Self { samples, radii: Array2::zeros((count, 0)), weight, noise: 0.0, strata }
    }

    /// The same inputs in the reduced coordinates of a finite `space`, for particles whose blocks have these `sizes`.
    pub fn reduced(self, space: &Space, sizes: &[f64]) -> Self {
        let reduced = space.reduce_vectors(self.samples.x.t()).reversed_axes();
        let x = reduced.slice(s![.., ..space.relevant()]).as_standard_layout().into_owned();
        let mut radii = reduced.slice(s![.., space.relevant()..]).to_owned();
        for ((mut q, &m), solved_in) in radii.columns_mut().into_iter().zip(&space.blocks).zip(sizes) {
            // Keep the variance of a coordinate, if the limit is solved in another dimension.

            q *= (if solved_in.is_finite() { *solved_in } else { 1.0 } / m.max(1.0)).sqrt();
        }
        Self { radii, samples: Arc::new(Samples { x, y: self.samples.y.clone() }), ..self }
    }

    /// Those reduced inputs, if standard normal coordinates `outside` the space add to their one radius.
    pub fn beyond_frame(mut self, space: &Space, sizes: &[f64], outside: usize) -> Self {
        let (share, mean_square) =
            (outside as f64 / (outside as f64 + space.blocks[0]), if sizes[0].is_finite() { sizes[0] } else { 1.0 });
        if outside > 0 {
            self.radii.mapv_inplace(|q| ((1.0 - share) * q * q + share * mean_square).sqrt());
        }
        self
    }

    /// The same rule with each input followed by its image, if it is its own image. The label changes its sign with a.
    pub fn in_pairs(&self, mirror: Mirror) -> Option<Self> {
        if self.samples.outputs() > 1 {
            return None;
        }
        let first_radius = SCALAR.w + self.samples.x.ncols();
        let mut theta = Array2::zeros((first_radius + self.radii.ncols(), self.count()));
        theta.row_mut(SCALAR.a).assign(&ndarray::aview1(&self.samples.y));
        theta.slice_mut(s![SCALAR.w..first_radius, ..]).assign(&self.samples.x.t());
        theta.slice_mut(s![first_radius.., ..]).assign(&self.radii.t());
        let half = mirror.fold(Cloud { theta, mass: self.weight.clone() }.view())?;
        let Cloud { theta, mass } = mirror.unfold(half.view());
        let [x, radii] = [SCALAR.w..first_radius, first_radius..theta.nrows()]
            .map(|rows| theta.slice(s![rows, ..]).t().as_standard_layout().into_owned());
        Some(Self {
            samples: Arc::new(Samples { x, y: theta.row(SCALAR.a).to_vec() }),
            radii,
            weight: mass,
            noise: self.noise,
            strata: Vec::new(),
        })
    }

    pub fn mean(&self, values: &[f64]) -> f64 {
        values.iter().zip(&self.weight).map(|(value, weight)| value * weight).sum()
    }

    /// The standard error of that mean, if the inputs are independent draws within each stratum.
    pub fn standard_error(&self, values: &[f64]) -> f64 {
        let mut terms = values.iter().zip(&self.weight);
        let variance = |&Stratum { count, share }: &Stratum| {
            let own: Vec<(&f64, &f64)> = terms.by_ref().take(count).collect();
            let mean = own.iter().map(|&(x, w)| x * w).sum::<f64>() / own.iter().map(|(_, w)| *w).sum::<f64>();
            let squares: f64 = own.iter().map(|&(x, w)| (w * (x - mean)).powi(2)).sum();
            (1.0 - share) * squares * count as f64 / (count as f64 - 1.0).max(1.0)
        };
        self.strata.iter().map(variance).sum::<f64>().sqrt()
    }

    pub(super) fn stratified(samples: Samples, strata: Vec<Stratum>, probabilities: &[f64]) -> Self {
        let weights =
            |(stratum, probability): (&Stratum, &f64)| vec![probability / stratum.count as f64; stratum.count];
        let weight = strata.iter().zip(probabilities).flat_map(weights).collect();
        Self { weight, strata, ..Self::of_samples(Arc::new(samples)) }
    }

    /// Whether it is all of a finite set.
    pub fn is_whole(&self) -> bool {
        self.strata.iter().all(|stratum| stratum.share == 1.0)
    }
}
