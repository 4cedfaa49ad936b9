//! The L-stable Rosenbrock method RODAS of Hairer and Wanner, of order 4, without ever forming the Jacobian J.
//!
//! J is a block for each particle, from the field held still, plus their interaction, which has low rank. With the blocks
//! as a preconditioner, a Krylov method needs about as many products as that rank, and all stages share them.

use super::system::{Attempt, Counted, Norm, State, System, combine};
use crate::numerics::decomposition::inverse;
use ndarray::{Array1, Array2};

pub const ORDER: f64 = 4.0;

const GAMMA: f64 = 0.25;
/// Stage i is evaluated at y + Σ Aᵢⱼkⱼ; the last row is the solution, and k₆ its error.
const A: [&[f64]; 6] = [
    &[1.544],
    &[0.9466785280815826, 0.2557011698983284],
    &[3.314825187068521, 2.896124015972201, 0.9986419139977817],
    &[1.221224509226641, 6.019134481288629, 12.53708332932087, -0.687886036105895],
    &[1.221224509226641, 6.019134481288629, 12.53708332932087, -0.687886036105895, 1.0],
    &[1.221224509226641, 6.019134481288629, 12.53708332932087, -0.687886036105895, 1.0, 1.0],
];
/// (1/γh − J)·kᵢ = F + Σ Cᵢⱼkⱼ/h.
const C: [&[f64]; 6] = [
    &[],
    &[-5.6688],
    &[-2.430093356833875, -0.2063599157091915],
    &[-0.1073529058151375, -9.594562251023355, -20.47028614809616],
    &[7.496443313967647, -10.24680431464352, -33.99990352819905, 11.7089089320616],
    &[8.083246795921522, -7.981132988064893, -31.52159432874371, 16.31930543123136, -6.058818238834054],
];
const INTERPOLANT: [[f64; 5]; 2] = [
    [10.12623508344586, -7.487995877610167, -34.80091861555747, -7.992771707568823, 1.025137723295662],
    [-0.6762803392801253, 6.087714651680015, 16.43084320892478, 24.76722511418386, -6.594389125716872],
];
const MOST_DIRECTIONS: usize = 120;
/// With more rows than this, the blocks cost more evaluations than they save.
const LARGEST_BLOCK: usize = 12;

/// `None` if the linear systems could not be solved at this step.
pub fn step(system: &mut Counted<impl System>, y: &State, slope: &State, h: f64, norm: &Norm) -> Option<Attempt> {
    let shift = 1.0 / (GAMMA * h);
    let blocks = if y.nrows() <= LARGEST_BLOCK { inverse_blocks(system, y, slope, shift)? } else { Vec::new() };
    let mut solver = Krylov { y, shift, blocks, norm, directions: Vec::new() };
    let (mut stages, mut end, mut end_slope) = (Vec::new(), y.clone(), slope.clone());
    for (a, c) in A.iter().zip(C) {
        stages.push(solver.solve(system, combine(end_slope, 1.0 / h, c, &stages))?);
        end = combine(y.clone(), 1.0, a, &stages);
        end_slope = system.velocity(&end);
    }
    let interpolant = INTERPOLANT.map(|weights| combine(State::zeros(y.raw_dim()), 1.0, &weights, &stages)).into();
    Some(Attempt { end, end_slope, error: stages.swap_remove(5), interpolant, stiffness: 0.0 })
}

/// (shift − Jᵢ)⁻¹ for each particle i, or none if the system has no such blocks.
fn inverse_blocks(system: &mut Counted<impl System>, y: &State, slope: &State, shift: f64) -> Option<Vec<Array2<f64>>> {
    const NUDGE: f64 = 1e-7;
    let derivative = |row: usize| {
        let mut moved = y.clone();
        moved.row_mut(row).mapv_inplace(|x| x + NUDGE);
        Some((system.system.velocity_in_field(y, &moved)? - slope) / NUDGE)
    };
    let Some(derivatives) = (0..y.nrows()).map(derivative).collect::<Option<Vec<State>>>() else {
        return Some(Vec::new());
    };
    *system.evaluations += y.nrows() as u64;
    let block = |particle| {
        Array2::from_shape_fn((y.nrows(), y.nrows()), |(i, j)| {
            f64::from(i == j) * shift - derivatives[j][[i, particle]]
        })
    };
    (0..y.ncols()).map(|particle| inverse(block(particle).view())).collect()
}

/// The generalised conjugate residual method for (shift − J)·x = b.
struct Krylov<'a> {
    y: &'a State,
    shift: f64,
    blocks: Vec<Array2<f64>>,
    norm: &'a Norm<'a>,
    /// Each direction with its preconditioned image; the images are orthonormal.
    directions: Vec<(State, State)>,
}

impl Krylov<'_> {
    fn precondition(&self, mut x: State) -> State {
        if self.blocks.is_empty() {
            return x / self.shift;
        }
        let mut solved = Array1::zeros(x.nrows());
        for (mut column, block) in x.columns_mut().into_iter().zip(&self.blocks) {
            solved.fill(0.0);
            column.iter().zip(block.columns()).for_each(|(&given, part)| solved.scaled_add(given, &part));
            column.assign(&solved);
        }
        x
    }

    /// J·x by central differences, which are accurate enough for steps a million times the fastest decay.
    fn image(&self, system: &mut Counted<impl System>, x: &State) -> State {
        let largest = |x: &State| x.fold(0.0, |largest: f64, x| largest.max(x.abs()));
        let nudge = 1e-5 * largest(self.y).clamp(1e-3, 1.0) / largest(x);
        let product =
            (system.velocity(&(self.y + &(x * nudge))) - system.velocity(&(self.y - &(x * nudge)))) / (2.0 * nudge);
        self.precondition(x * self.shift - product)
    }

    fn solve(&mut self, system: &mut Counted<impl System>, b: State) -> Option<State> {
        let (mut x, mut residual) = (State::zeros(b.raw_dim()), self.precondition(b));
        for index in 0..MOST_DIRECTIONS {
            if index == self.directions.len() {
                let size = self.norm.of(&residual);
                if size < 0.01 || size.is_nan() {
                    return size.is_finite().then_some(x);
                }
                let (mut direction, mut image) = (residual.clone(), self.image(system, &residual));
                for (known, known_image) in &self.directions {
                    let overlap = self.norm.dot(&image, known_image);
                    direction.scaled_add(-overlap, known);
                    image.scaled_add(-overlap, known_image);
                }
                let length = self.norm.of(&image);
                self.directions.push((direction / length, image / length));
            }
            let (direction, image) = &self.directions[index];
            let along = self.norm.dot(&residual, image);
            x.scaled_add(along, direction);
            residual.scaled_add(-along, image);
        }
        None
    }
}
