//! `hessian`: the eigenvalues of N·√η·∇²(R + λ·E|θ|²)·√η, over the trained parameters.

use super::curvature::{Curvature, OfPotential, OnInputs};
use super::exact::ExactRisk;
use super::observation::{Absent, Boxed, Estimated, Measure, Observation, Role, Setting};
use super::sampling::{affordable_samples, field_on};
use crate::model::{InputRule, Measured, Problem, Source};
use crate::numerics::decomposition::eigenvalues;
use crate::numerics::krylov::Krylov;
use crate::numerics::parallel::SECOND;
use crate::numerics::random::{Purpose, normal, stream};
use crate::outcome::{self, Fields, SPECTRUM};
use crate::potential::{Field, Summary};
use crate::{Note, NoteKind};
use ndarray::{Array1, Array2, ArrayView1, Axis};
use rayon::prelude::*;

/// The most trained parameters that have a whole spectrum.
const MOST_IN_SPECTRUM: usize = 4000;
/// Lanczos' method stops when the errors of the smallest and the largest eigenvalue are these shares of the norm: the tight
/// ones while its work is small, and then the loose ones. It takes so many products at most.
const TIGHT: [f64; 2] = [1e-8, 1e-8];
const LOOSE: [f64; 2] = [1e-2, 1e-4];
const SMALL_WORK: f64 = 0.1 * SECOND;
const MOST_PRODUCTS: usize = 200;
/// A population without an exact risk is sampled with this work for a prediction, and at so many inputs at least and at most.
const SAMPLE_WORK: f64 = 0.005 * SECOND;
const SAMPLES: (usize, usize) = (2048, 16_384);
/// At a kink a series converges as one over the root of its degree, so it lacks this many times what doubling that added.
const TAIL: f64 = 3.0;
const NAMES: [[&str; 2]; 2] = [["smallest", "smallest_error"], ["largest", "largest_error"]];

struct Hessian<'a> {
    setting: Setting<'a>,
    way: Way,
}

enum Way {
    Exact(ExactRisk),
    /// With the share over which a kink is spread.
    Inputs(Field, f64),
}

pub fn measure(setting @ Setting { problem, .. }: Setting) -> Boxed {
    if !problem.recording.asks_for(Measured::Hessian) {
        return None;
    }
    if !setting.is_network() || !setting.has_whole_neurons() {
        return Some(Box::new(Absent("Only a network with all its weights has a `hessian`: see `sgd` or `flow`.")));
    }
    let way = match problem.data.training() {
        Source::Set(samples) => Way::Inputs(field_on(problem, InputRule::of_samples(samples.clone())), 0.0),
        source => match ExactRisk::of_training(problem, &Summary::new(problem, source).ok()?) {
            exact if !exact.is_sampled() => Way::Exact(exact),
            _ => {
                let count = affordable_samples(problem, problem.init.width(), SAMPLE_WORK).clamp(SAMPLES.0, SAMPLES.1);
                // The usual width of a density's estimate, halved to keep its bias small.
                Way::Inputs(field_on(problem, source.inputs(count, 0)), 0.5 * (count as f64).powf(-0.2))
            }
        },
    };
    Some(Box::new(Hessian { setting, way }))
}

/// About the most bytes that it takes: for the features, for Lanczos' vectors, and for the whole matrix.
pub fn memory(problem: &Problem) -> f64 {
    let (width, dim) = (problem.init.width() as f64, problem.data.dim().value());
    let inputs = problem.data.set().map_or(SAMPLES.0, |set| set.training.count()) as f64;
    let size = width * (dim + problem.layout().w as f64);
    8.0 * (3.0 * inputs * width + 1.5 * MOST_PRODUCTS as f64 * size + 4.0 * size.min(MOST_IN_SPECTRUM as f64).powi(2))
}

/// The matrix, on vectors that hold the trained rows one after another.
struct Matrix<'a> {
    curvature: &'a dyn Curvature,
    shape: (usize, usize),
    /// Each trained row, with √η.
    trained: Vec<(usize, f64)>,
    decay: f64,
}

impl<'a> Matrix<'a> {
    fn new(problem: &Problem, curvature: &'a dyn Curvature, width: usize) -> Self {
        let (layout, rates) = (problem.layout(), problem.optimizer.stated_rates());
        let rows = layout.w + problem.data.dim().value() as usize;
        let roots = (0..rows).map(|row| (row, [rates.a, rates.b, rates.w][layout.layer_of(row)].sqrt()));
        let trained = roots.filter(|&(_, root)| root > 0.0).collect();
        Self { curvature, shape: (rows, width), trained, decay: problem.optimizer.weight_decay }
    }

    fn size(&self) -> usize {
        self.trained.len() * self.shape.1
    }

    /// N·∇R is −2G.
    fn times(&self, vector: ArrayView1<f64>) -> Array1<f64> {
        let mut direction = Array2::zeros(self.shape);
        for (&(row, root), part) in self.trained.iter().zip(vector.exact_chunks(self.shape.1)) {
            direction.row_mut(row).scaled_add(root, &part);
        }
        let (mut change, mut image) = (self.curvature.along(direction.view()), Array1::zeros(vector.len()));
        change.scaled_add(-self.decay, &direction);
        for (&(row, root), mut part) in self.trained.iter().zip(image.exact_chunks_mut(self.shape.1)) {
            part.scaled_add(-2.0 * root, &change.row(row));
        }
        image
    }

    /// The smallest and the largest eigenvalue, each with its error.
    fn ends(&self) -> Option<[(f64, f64); 2]> {
        let mut random = stream(0, Purpose::Probe, 0);
        let mut krylov = Krylov::new(Array1::from_shape_simple_fn(self.size(), || normal(&mut random)));
        loop {
            krylov.grow(|vector| self.times(vector)).then_some(())?;
            let ends = krylov.ends()?;
            let norm = ends[0].0.abs().max(ends[1].0.abs());
            let shares = if krylov.size() as f64 * self.curvature.work() < SMALL_WORK { TIGHT } else { LOOSE };
            let is_settled = ends.iter().zip(shares).all(|((_, error), share)| *error <= share * norm);
            if is_settled || krylov.size() >= MOST_PRODUCTS {
                return Some(ends);
            }
        }
    }

    fn spectrum(&self) -> Option<Vec<f64>> {
        let mut matrix = Array2::eye(self.size());
        Vec::from_iter(matrix.axis_iter_mut(Axis(0))).into_par_iter().for_each(|mut row| {
            let image = self.times(row.view());
            row.assign(&image);
        });
        eigenvalues(((&matrix + &matrix.t()) * 0.5).view())
    }
}

impl Measure for Hessian<'_> {
    fn record(&self, seen: &Observation, curves: &mut Fields) {
        let (problem, model) = (self.setting.problem, &self.setting.model(seen));
        let curvature: &dyn Curvature = match &self.way {
            Way::Exact(exact) => &OfPotential { potential: exact.finest().0, model },
            Way::Inputs(field, blur) => {
                &OnInputs::new(problem, field.inputs(), model, (&field.predictions(model.view()), *blur))
            }
        };
        let matrix = Matrix::new(problem, curvature, model.count());
        let is_whole = seen.is_last && (1..=MOST_IN_SPECTRUM).contains(&matrix.size());
        let spectrum = is_whole.then(|| matrix.spectrum()).flatten();
        let mut ends = match &spectrum {
            Some(values) => [(values[0], 0.0), (values[values.len() - 1], 0.0)],
            None if matrix.size() == 0 => [(0.0, 0.0); 2],
            None => matrix.ends().unwrap_or([(f64::INFINITY, f64::INFINITY); 2]),
        };
        if let Way::Exact(exact) = &self.way
            && let Some(potential) = exact.finest().1
            && let Some(coarse) = Matrix::new(problem, &OfPotential { potential, model }, model.count()).ends()
        {
            ends.iter_mut()
                .zip(coarse)
                .for_each(|((value, error), (coarse, _))| *error += TAIL * (*value - coarse).abs());
        }
        for ([name, error_name], (value, error)) in NAMES.into_iter().zip(ends).rev() {
            curves.push(&["hessian", name], value);
            curves.push(&["hessian", error_name], error);
        }
        if let Some(values) = spectrum {
            *curves.entry(&["hessian", SPECTRUM]) = outcome::Field::Curve(values.into_iter().collect());
        }
    }

    fn estimated(&self) -> Vec<Estimated> {
        NAMES.map(|[name, error]| Estimated::new(&["hessian", name], &["hessian", error], Role::Uncorrected)).into()
    }

    fn note(&self) -> Option<Note> {
        let Way::Inputs(field, blur) = &self.way else { return None };
        let text =
            format!("the Hessian is that on {} sampled inputs, which its errors leave out.", field.inputs().count());
        (*blur > 0.0).then(|| NoteKind::Approximation.note(text))
    }
}
