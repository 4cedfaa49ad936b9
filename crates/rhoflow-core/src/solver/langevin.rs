//! Noisy particles: dθ = 2η(G − λθ) ds + √(2τη) dB, for a network's flow or as a sample of the limit.
//!
//! A step is half a kick, a Heun step of the drift, and half a kick. Steps are halved along a Brownian bridge, so that
//! every tolerance follows the same path of B, and refining shows the error of the time steps alone.

use super::path::{SolverState, Stepper, share_of_start};
use super::plan::{Method, Plan, SAMPLED_TOLERANCE};
use crate::Stop;
use crate::model::{Cloud, CloudView, Optimizer};
use crate::numerics::linalg::column_squares;
use crate::numerics::parallel::map_shards;
use crate::numerics::random::{Purpose, normal, stream_of};
use crate::outcome::Solver;
use crate::potential::Potential;
use crate::refine::{Axis, Levels};
use ndarray::{Array2, ArrayView2, Zip, s};

/// An interval that is halved this often is below rounding.
const DEEPEST: u32 = 40;
/// The fewest steps over the whole run at level 0. Each level halves them, and so quarters the error allowed in each.
const FEWEST_STEPS: f64 = 30.0;

pub struct Langevin;

/// An interval of time, with the increment of B over it.
struct Piece {
    start: f64,
    end: f64,
    increment: Array2<f64>,
    /// Which mark it leads to, and its place in the tree of halves below that: 1 at the root, and 2n and 2n + 1 below n.
    mark: usize,
    node: u64,
}

#[derive(Clone)]
struct State {
    elapsed: f64,
    theta: Array2<f64>,
    kicks: Array2<f64>,
    /// For each radius, r₀ times the mean cosine between its block now and at the start.
    aligned: Array2<f64>,
}

struct Steps<'a> {
    potential: Box<dyn Potential>,
    optimizer: &'a Optimizer,
    /// The dimensions of the blocks whose radii are the last rows; none in the full space.
    blocks: Vec<f64>,
    /// Those radii at the start.
    radii: Array2<f64>,
    /// The ends of the intervals that are halved, on the schedule's clock.
    marks: Vec<f64>,
    seed: u64,
    /// The relative error allowed in a step's drift, the longest step, and how often each interval is halved at least.
    tolerance: f64,
    longest: f64,
    least_depth: u32,
    mass: Vec<f64>,
    /// |w|² at the start.
    squares: Vec<f64>,
    before: State,
    now: State,
    /// The rest of the present interval, the earliest piece last.
    pending: Vec<Piece>,
    next_mark: usize,
    step: f64,
    attempts: u64,
}

impl Method for Langevin {
    fn axes(&self, plan: &Plan) -> Vec<Axis> {
        [vec![Axis::Time], plan.start.axes()].concat()
    }

    fn cost(&self, plan: &Plan, levels: &Levels) -> Option<f64> {
        let force = plan.scheme.cost(levels, plan.accuracy(), plan.start.count(levels, plan.accuracy())?)?;
        Some(2f64.powi(levels.of(Axis::Time)) * force)
    }

    fn stepper<'a>(
        &self,
        plan: &Plan<'a>,
        levels: &Levels,
        _: Option<ArrayView2<f64>>,
        _: f64,
    ) -> Box<dyn Stepper + 'a> {
        let (problem, optimizer) = (plan.problem, &plan.problem.optimizer);
        let outputs = problem.times.iter().chain([&problem.horizon]).map(|&t| optimizer.clock.elapsed(t));
        let mut marks: Vec<f64> = outputs.chain(optimizer.events().iter().copied()).collect();
        marks.sort_by(f64::total_cmp);
        // A network has its own noise; each replica of the limit has another.
        let replica = !(levels.of(Axis::Particles).wrapping_add(8) as u64);
        let seed = if plan.solver == Solver::Flow { problem.sgd.seed } else { replica };
        let (start, share) = (plan.start.cloud(levels, plan.accuracy()), 0.5f64.powi(levels.of(Axis::Time)));
        let longest = optimizer.clock.elapsed(problem.horizon) / FEWEST_STEPS * share;
        let squares = column_squares(start.w(optimizer.layout));
        let blocks = plan.coordinates.reduced().map(|space| space.blocks.clone()).unwrap_or_default();
        let radii = start.theta.slice(s![start.theta.nrows() - blocks.len().., ..]).to_owned();
        let now = State {
            elapsed: 0.0,
            kicks: Array2::zeros(start.theta.raw_dim()),
            aligned: radii.clone(),
            theta: start.theta,
        };
        Box::new(Steps {
            potential: plan.potential(levels),
            optimizer,
            blocks,
            radii,
            marks,
            seed: seed ^ ((problem.before.stages as u64) << 48),
            tolerance: plan.tolerance.min(SAMPLED_TOLERANCE) * share * share,
            longest,
            least_depth: (levels.of(Axis::Halvings) + levels.of(Axis::Time)).max(0) as u32,
            mass: start.mass,
            squares,
            before: now.clone(),
            now,
            pending: Vec::new(),
            next_mark: 0,
            step: longest,
            attempts: 0,
        })
    }

    fn describe(&self, plan: &Plan, levels: &Levels, finest: &Levels) -> String {
        let start = plan.start.describe(levels, finest, plan.accuracy());
        if plan.start.is_sampled() {
            format!("{start}, with noise, in independent replicas")
        } else {
            format!("{start} with noise")
        }
    }

    fn is_sampled(&self, _: &Plan) -> bool {
        true
    }

    fn turns_neurons(&self) -> bool {
        true
    }
}

impl Steps<'_> {
    /// Standard normals for one node of one mark's tree. Each row has a stream, so a wider network extends a narrower one.
    fn normals(&self, mark: usize, node: u64) -> Array2<f64> {
        let (rows, count) = self.now.theta.dim();
        let parts = map_shards(rows, 1, 50.0 * (rows * count) as f64, |shard| {
            let mut values = vec![0.0; shard.len() * count];
            for (values, row) in values.chunks_mut(count).zip(shard).filter(|&(_, row)| self.optimizer.trains(row)) {
                let mut random = stream_of(self.seed, Purpose::Brownian, &[mark as u64, node, row as u64]);
                values.fill_with(|| normal(&mut random));
            }
            values
        });
        Array2::from_shape_vec((rows, count), parts.concat()).expect("rows × count values")
    }

    fn halves(&self, piece: Piece) -> [Piece; 2] {
        let Piece { start, end, increment, mark, node } = piece;
        let (middle, mut first) = (0.5 * (start + end), self.normals(mark, node));
        Zip::from(&mut first).and(&increment).for_each(|g, whole| *g = 0.5 * (whole + (end - start).sqrt() * *g));
        let second = increment - &first;
        [
            Piece { start, end: middle, increment: first, mark, node: 2 * node },
            Piece { start: middle, end, increment: second, mark, node: 2 * node + 1 },
        ]
    }

    fn next_piece(&mut self) -> Piece {
        let mut piece = self.pending.pop().unwrap_or_else(|| {
            let (mark, start) = (self.next_mark, self.now.elapsed);
            let end = self.marks[mark.min(self.marks.len() - 1)].max(start);
            self.next_mark += 1;
            Piece { start, end, increment: self.normals(mark, 0) * (end - start).sqrt(), mark, node: 1 }
        });
        while (piece.end - piece.start > self.step || piece.node.ilog2() < self.least_depth)
            && piece.node.ilog2() < DEEPEST
        {
            let [first, second] = self.halves(piece);
            self.pending.push(second);
            piece = first;
        }
        piece
    }

    /// A radius is the length of m coordinates: one takes the kick, and the others add their variance.
    fn kick(&self, state: &mut State, piece: &Piece) {
        let optimizer = self.optimizer;
        let (temperature, first_radius) =
            (optimizer.mean_temperature(piece.start, piece.end), state.theta.nrows() - self.blocks.len());
        for (row, increment) in piece.increment.rows().into_iter().enumerate() {
            let variance = optimizer.noise_variance(row, temperature);
            state.kicks.row_mut(row).scaled_add(variance.sqrt(), &increment);
            let mut values = state.theta.row_mut(row);
            match row.checked_sub(first_radius).map(|block| self.blocks[block]) {
                None => values.scaled_add(variance.sqrt(), &increment),
                Some(0.0) => {}
                Some(m) => {
                    let others = (m - 1.0) * variance * (piece.end - piece.start);
                    let aligned = state.aligned.row_mut(row - first_radius);
                    Zip::from(values).and(aligned).and(increment).for_each(|r, aligned, b| {
                        let along = *r + variance.sqrt() * b;
                        *r = (along * along + others).sqrt();
                        *aligned *= along / r.max(f64::MIN_POSITIVE);
                    });
                }
            }
        }
        optimizer.rescale(state.theta.view_mut(), &self.squares);
    }

    fn velocity(&self, theta: &Array2<f64>) -> Array2<f64> {
        let mut velocity = self.potential.force(CloudView { theta: theta.view(), mass: &self.mass }, None);
        self.optimizer.velocity(theta.view(), velocity.view_mut());
        velocity
    }
}

impl Stepper for Steps<'_> {
    fn potential(&self) -> &dyn Potential {
        &*self.potential
    }

    fn elapsed(&self) -> f64 {
        self.now.elapsed
    }

    fn advance(&mut self) -> Result<(), Stop> {
        let piece = self.next_piece();
        let (length, depth) = (piece.end - piece.start, piece.node.ilog2());
        let [first, second] = self.halves(piece);
        let mut next = State { elapsed: second.end, ..self.now.clone() };
        self.kick(&mut next, &first);
        let slope = self.velocity(&next.theta);
        next.theta.scaled_add(length, &slope);
        let correction = (self.velocity(&next.theta) - slope) * (0.5 * length);
        let size = |x: &Array2<f64>| x.pow2().sum_axis(ndarray::Axis(0)).dot(&ndarray::aview1(&self.mass)).sqrt();
        let error = size(&correction) / (self.tolerance * size(&next.theta)).max(1e-300);
        self.attempts += 1;
        if error <= 1.0 {
            next.theta += &correction;
            self.kick(&mut next, &second);
            self.before = std::mem::replace(&mut self.now, next);
            self.step = self.step.max(length * (0.7 / error.sqrt()).min(2.1)).min(self.longest);
        } else {
            self.pending.extend([second, first]);
            self.step = 0.75 * length;
        }
        if depth >= DEEPEST { Err(Stop::Diverged) } else { Ok(()) }
    }

    fn at(&self, elapsed: f64) -> SolverState {
        let share = share_of_start(self.before.elapsed, self.now.elapsed, elapsed);
        let between = |before: &Array2<f64>, now: &Array2<f64>| {
            Zip::from(before).and(now).map_collect(|before, now| now + share * (before - now))
        };
        let law = Cloud { theta: between(&self.before.theta, &self.now.theta), mass: self.mass.clone() };
        SolverState { law, condensed: None, carried: between(&self.before.kicks, &self.now.kicks) }
    }

    /// |wₜ − w₀|² = (r − r₀)² + 2r·r₀(1 − cos).
    fn hidden_movement(&self, _: f64) -> f64 {
        let now = self.now.theta.slice(s![self.now.theta.nrows() - self.blocks.len().., ..]);
        2.0 * (&now * &(&self.radii - &self.now.aligned)).sum_axis(ndarray::Axis(0)).dot(&ndarray::aview1(&self.mass))
    }

    fn work(&self) -> f64 {
        let each = 2.0 * self.potential.work(self.mass.len(), self.mass.len()) + 400.0 * self.now.theta.len() as f64;
        self.attempts as f64 * (each + 2e5) + self.potential.surcharge()
    }

    fn describe(&self) -> &'static str {
        "adaptive stochastic Heun steps"
    }
}
