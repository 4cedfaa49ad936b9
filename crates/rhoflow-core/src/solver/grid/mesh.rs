//! The cells: a product over the reduced variables, with the last one fastest.
//!
//! The field is smooth, so it is evaluated on a few Chebyshev nodes and interpolated, and the masses go to those nodes by
//! the transpose. The grid's energy is then exactly a function of its masses, at a cost that does not grow with the cells.

use crate::model::{Cloud, Optimizer, SCALAR};
use crate::numerics::law::log_sphere_area;
use ndarray::{Array1, Array2, ArrayView2};
use std::f64::consts::PI;

/// One reduced variable: an axis of cells, or a few values between which nothing moves.
#[derive(Clone)]
pub struct Variable {
    pub edges: Option<Vec<f64>>,
    /// The cells' centres, or the values.
    pub values: Vec<f64>,
    /// The logarithm of each cell's volume in the full space.
    pub log_volumes: Vec<f64>,
    /// For each inner face: mobility/spacing².
    pub conductances: Vec<f64>,
    nodes: Vec<f64>,
    /// Takes a function at the nodes to the values, unless they are the same.
    interpolation: Option<Array2<f64>>,
}

impl Variable {
    pub fn fixed(values: Vec<f64>) -> Self {
        let log_volumes = vec![0.0; values.len()];
        Self { edges: None, nodes: values.clone(), values, log_volumes, conductances: Vec::new(), interpolation: None }
    }

    /// Equal cells of a coordinate.
    pub fn line((low, high): (f64, f64), cells: usize) -> Self {
        let width = (high - low) / cells as f64;
        let at = |place: f64| low + width * place;
        Self {
            edges: Some((0..=cells).map(|i| at(i as f64)).collect()),
            log_volumes: vec![width.ln(); cells],
            conductances: vec![width.powi(-2); cells - 1],
            ..Self::fixed((0..cells).map(|i| at(i as f64 + 0.5)).collect())
        }
    }

    /// With the field taken at `count` nodes between `low` and `high`, if that saves any, and continued in a line beyond.
    pub fn interpolated(self, (low, high): (f64, f64), count: usize) -> Self {
        if self.values.iter().filter(|x| (low..high).contains(*x)).count() <= count {
            return self;
        }
        let angle = |j: usize| PI * (j as f64 + 0.5) / count as f64;
        let nodes: Vec<f64> = (0..count).map(|j| low + 0.5 * (high - low) * (1.0 + angle(j).cos())).collect();
        let barycentric = |x: f64| {
            let terms =
                Array1::from_shape_fn(count, |j| (-1f64).powi(j as i32) * angle(j).sin() / (x - nodes[j] + 1e-100));
            &terms / terms.sum()
        };
        let mut matrix = Array2::zeros((self.values.len(), count));
        for (mut row, &x) in matrix.rows_mut().into_iter().zip(&self.values) {
            let edge = x.clamp(low, high);
            let inward = 0.05 * (high - low) * (edge - x).signum();
            row.assign(&barycentric(edge));
            if x != edge {
                row.scaled_add((x - edge) / inward, &(barycentric(edge + inward) - barycentric(edge)));
            }
        }
        Self { nodes, interpolation: Some(matrix), ..self }
    }

    /// The same for the length of m coordinates, whose cells are shells.
    pub fn radius(self, m: f64) -> Self {
        let shell = |&[inner, outer]: &[f64; 2]| {
            log_sphere_area(m) + m * outer.ln() - m.ln() + (-(inner / outer).powf(m)).ln_1p()
        };
        Self { log_volumes: self.edges.iter().flat_map(|edges| edges.array_windows().map(shell)).collect(), ..self }
    }

    /// The same for one coordinate of a point on the sphere of this radius in ℝᵈ, whose cells are bands.
    pub fn latitude(mut self, radius: f64, dim: f64) -> Self {
        let edges = self.edges.clone().unwrap_or_default();
        let angles: Vec<f64> = edges.iter().map(|s| (s / radius).clamp(-1.0, 1.0).asin()).collect();
        let band = |&[from, to]: &[f64; 2]| {
            let middle = (0.5 * (from + to)).cos();
            let relative = crate::numerics::rule::Rule::legendre(from, to, 8)
                .integrate(|angle| (angle.cos() / middle).powf(dim - 2.0).min(1e300));
            log_sphere_area(dim - 1.0) + (dim - 1.0) * radius.ln() + (dim - 2.0) * middle.ln() + relative.ln()
        };
        self.log_volumes = angles.array_windows().map(band).collect();
        self.conductances
            .iter_mut()
            .zip(&edges[1..])
            .for_each(|(conductance, s)| *conductance *= 1.0 - (s / radius).powi(2));
        self
    }
}

pub struct Mesh {
    /// One for each row of a particle.
    pub variables: Vec<Variable>,
    /// If w stays on a sphere, its radius: r is then whatever s leaves of it.
    sphere: Option<f64>,
    /// The nodes of all variables but a, as particles with a = 1.
    nodes: Array2<f64>,
    /// λ|θ|² of each cell.
    penalties: Vec<f64>,
}

impl Mesh {
    pub fn new(variables: Vec<Variable>, sphere: Option<f64>, optimizer: &Optimizer) -> Self {
        let lists: Vec<&[f64]> =
            [&[1.0][..]].into_iter().chain(variables[1..].iter().map(|variable| &variable.nodes[..])).collect();
        let mesh = Self { nodes: product(&lists, sphere), variables, sphere, penalties: Vec::new() };
        Self { penalties: optimizer.penalties(mesh.centres().view()), ..mesh }
    }

    pub fn count(&self) -> usize {
        self.stride(SCALAR.a) * self.variables[SCALAR.a].values.len()
    }

    pub fn node_count(&self) -> usize {
        self.nodes.ncols()
    }

    /// The distance between neighbours along `row`.
    pub fn stride(&self, row: usize) -> usize {
        self.variables[row + 1..].iter().map(|variable| variable.values.len()).product()
    }

    /// The cells along the longest axis.
    pub fn most_cells(&self) -> usize {
        self.variables
            .iter()
            .filter_map(|variable| variable.edges.as_ref())
            .map(|edges| edges.len() - 1)
            .fold(16, usize::max)
    }

    pub fn work(&self) -> f64 {
        stage_work(self.count() as f64, self.variables.iter().filter(|variable| variable.edges.is_some()).count())
    }

    /// The centre of each cell, as a column.
    pub fn centres(&self) -> Array2<f64> {
        product(&self.variables.iter().map(|variable| &variable.values[..]).collect::<Vec<_>>(), self.sphere)
    }

    /// Particles on the nodes that have the predictor of the cells.
    pub fn condense(&self, mass: &[f64]) -> Cloud {
        let by_a = ArrayView2::from_shape((self.variables[SCALAR.a].values.len(), self.stride(SCALAR.a)), mass)
            .expect("a mass for each cell");
        let mut weighted = Array1::zeros(by_a.ncols());
        by_a.rows()
            .into_iter()
            .zip(&self.variables[SCALAR.a].values)
            .for_each(|(row, &a)| weighted.scaled_add(a, &row));
        Cloud { theta: self.nodes.clone(), mass: self.transform(weighted.to_vec(), true) }
    }

    /// Φ = −2a·G_a + λ|θ|² in each cell, from G_a at the nodes.
    pub fn energy(&self, field: &[f64]) -> Vec<f64> {
        let (field, mut energy) = (self.transform(field.to_vec(), false), self.penalties.clone());
        for (energy, a) in energy.chunks_mut(field.len()).zip(&self.variables[SCALAR.a].values) {
            energy.iter_mut().zip(&field).for_each(|(energy, field)| *energy -= 2.0 * a * field);
        }
        energy
    }

    /// Interpolates along each variable but a, or applies the transpose of that. Each turn moves its variable to the end.
    fn transform(&self, values: Vec<f64>, transposed: bool) -> Vec<f64> {
        self.variables[1..].iter().filter(|variable| variable.values.len() > 1).fold(values, |values, variable| {
            let count = if transposed { variable.values.len() } else { variable.nodes.len() };
            let turned = ArrayView2::from_shape((count, values.len() / count), &values)
                .expect("a whole product")
                .reversed_axes();
            let Some(matrix) = &variable.interpolation else { return turned.iter().copied().collect() };
            let matrix = if transposed { matrix.view() } else { matrix.t() };
            let mut result = Array2::zeros((turned.nrows(), matrix.ncols()));
            ndarray::linalg::general_mat_mul(1.0, &turned, &matrix, 0.0, &mut result);
            result.into_raw_vec_and_offset().0
        })
    }

    /// ∫ρ·log ρ of the trained variables in the full space, given the frozen ones.
    pub fn negentropy(&self, mass: &[f64], trained: impl Fn(usize) -> bool) -> f64 {
        let mut frozen = vec![0.0; mass.len()];
        let mut sum = 0.0;
        let shape: Vec<_> = self
            .variables
            .iter()
            .enumerate()
            .map(|(row, variable)| (self.stride(row), variable, trained(row)))
            .collect();
        for (cell, &mass) in mass.iter().enumerate().filter(|(_, mass)| **mass > 0.0) {
            let (mut group, mut log_volume) = (0, 0.0);
            for &(stride, variable, trained) in &shape {
                let index = cell / stride % variable.values.len();
                if trained { log_volume += variable.log_volumes[index] } else { group += index * stride }
            }
            frozen[group] += mass;
            sum += mass * (mass.ln() - log_volume);
        }
        sum - frozen.iter().filter(|&&mass| mass > 0.0).map(|mass| mass * mass.ln()).sum::<f64>()
    }

    /// The masses summed over the variables that have no axis.
    pub fn on_axes(&self, mass: &[f64]) -> ndarray::ArrayD<f64> {
        let shape: Vec<usize> = self.variables.iter().map(|variable| variable.values.len()).collect();
        let all = ndarray::ArrayD::from_shape_vec(shape, mass.to_vec()).expect("a mass for each cell");
        let fixed = self.variables.iter().enumerate().rev().filter(|(_, variable)| variable.edges.is_none());
        fixed.fold(all, |mass, (row, _)| mass.sum_axis(ndarray::Axis(row)))
    }
}

/// The work of one stage on so many cells and axes, apart from the potential's.
pub fn stage_work(cells: f64, axes: usize) -> f64 {
    cells * (120.0 + 90.0 * axes as f64) + 3e5
}

/// Every combination of the values, as columns.
fn product(lists: &[&[f64]], sphere: Option<f64>) -> Array2<f64> {
    let mut theta = Array2::zeros((lists.len(), lists.iter().map(|list| list.len()).product()));
    let mut stride = theta.ncols();
    for (mut row, list) in theta.rows_mut().into_iter().zip(lists) {
        stride /= list.len();
        let runs = row.as_slice_mut().expect("rows are contiguous").chunks_mut(stride);
        runs.zip(list.iter().cycle()).for_each(|(run, &value)| run.fill(value));
    }
    if let Some(radius) = sphere.filter(|_| lists.len() == SCALAR.w + 2) {
        let rest = theta.row(SCALAR.w).mapv(|s| (radius * radius - s * s).max(0.0).sqrt());
        theta.row_mut(SCALAR.w + 1).assign(&rest);
    }
    theta
}
