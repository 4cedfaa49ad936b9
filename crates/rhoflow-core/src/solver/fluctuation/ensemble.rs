//! Solutions of the corrected equations that take the same steps, and what their differences say.
//!
//! A random disturbance is a sum of independent directions. For each, a pair of members is moved by ±ε times it. Half their
//! difference is the risk's linear response, whose squares add up to the variance, and their mean gives the second order.

use super::corrected::{Causes, Corrected};
use super::member::Member;
use super::neurons::Neurons;
use super::predictor::{Predictor, column};
use crate::numerics::ode::{SharedStep, State, StepLimits};
use crate::numerics::random::{Purpose, Stream, stream};
use crate::numerics::sketch::{leading, normals, sketch};
use crate::{Monitor, Stop};
use ndarray::{Array1, Array2, ArrayView2, Axis, aview1, s};
use rayon::prelude::*;

/// The relative error of a time step, and the fewest steps.
const STEP_TOLERANCE: f64 = 1e-3;
const FEWEST_STEPS: f64 = 24.0;
/// ε for the masses, where 1 would be one neuron, and for the noise, where 1 would be its own size.
const MASS_NUDGE: f64 = 0.03;
const NOISE_NUDGE: f64 = 0.4;
/// The lag is measured at no more than this over the fastest rate.
const SMALL_LAG: f64 = 0.05;
/// The pairs that take private noise.
const PRIVATE_PAIRS: usize = 2;
/// Rows are compared relative to their sizes, each of which counts as at least this share of the largest.
const LEAST_SIZE: f64 = 1e-3;

pub struct Ensemble<'a> {
    /// The equations and the neurons of most members, and finer ones for the mean.
    pub rough: (&'a Corrected<'a>, &'a Neurons),
    pub fine: (&'a Corrected<'a>, &'a Neurons),
    pub causes: Causes,
    /// When it ends, on the schedule's clock.
    pub end: f64,
}

/// The risk of the limit, what the width adds to it, and what the noise then adds.
#[derive(Clone, Copy)]
pub struct Means {
    pub plain: f64,
    pub width: f64,
    pub noise: f64,
}

/// What a random cause does to the risk.
pub struct Response {
    /// To each direction.
    pub linear: Array1<f64>,
    /// The mean of the second order, and the part of that which is the square of a change in f.
    pub second: f64,
    pub squared: f64,
    /// The standard deviation of such squares, those in the ignored directions included.
    pub deviation: f64,
}

pub struct Instant {
    pub elapsed: f64,
    pub rough: Means,
    pub fine: Means,
    pub width: Response,
    pub noise: Response,
    /// Of the linear response to one neuron, over the law of the start.
    pub kurtosis: f64,
    /// What the lag adds to the risk, the noise of each private pair, and the second power of C.
    pub lag: f64,
    pub private: [f64; PRIVATE_PAIRS],
    pub omitted: f64,
    /// The share of the quadratic variance that a finite dimension has damped.
    pub damped: f64,
}

struct Members<'a> {
    /// Without causes, with the width, and with the noise too.
    rough: [Member<'a>; 3],
    fine: [Member<'a>; 3],
    lagged: Member<'a>,
    masses: Vec<[Member<'a>; 2]>,
    shared: Vec<[Member<'a>; 2]>,
    private: Vec<[Member<'a>; 2]>,
}

impl<'a> Ensemble<'a> {
    fn pace(&self, elapsed: f64) -> f64 {
        let problem = self.rough.0.problem;
        problem.optimizer.clock.pace(elapsed, self.causes.lag, problem.horizon)
    }

    /// The steps that all members will take, if that needs no more than so many `evaluations`.
    pub fn steps(&self, evaluations: u64, monitor: &dyn Monitor) -> Result<Vec<SharedStep>, Stop> {
        // The finer neurons reach further out, and so have the faster rates.
        let (equations, neurons) = (self.rough.0, self.fine.1);
        let pace = self.end / equations.problem.horizon;
        let member = Member::new(equations, &neurons.start, Causes { lag: 0.0, ..self.causes }, pace);
        let (rows, longest) = (equations.space.rows(), self.end / FEWEST_STEPS);
        let limits = StepLimits { tolerance: STEP_TOLERANCE, rows, longest, evaluations };
        let steps = SharedStep::choose(&member, member.state.clone(), self.end, &limits, || !monitor.cancelled());
        let steps = steps.map_err(|_| Stop::Diverged)?;
        let is_whole = steps.iter().map(|step| step.length).sum::<f64>() >= self.end * (1.0 - 1e-9);
        let stop = if monitor.cancelled() { Stop::Interrupted } else { Stop::OutOfWork };
        if is_whole { Ok(steps) } else { Err(stop) }
    }

    /// The work of an evaluation of all members, with so many `directions` for each random cause.
    pub fn work(&self, directions: usize) -> f64 {
        let each = |(equations, neurons): (&Corrected, &Neurons)| equations.work(neurons.start.count());
        (4 * directions + 2 * PRIVATE_PAIRS + 7) as f64 * each(self.rough) + 3.5 * each(self.fine)
    }

    /// What it finds at the start and after each step.
    pub fn solve(&self, steps: &[SharedStep], directions: usize, monitor: &dyn Monitor) -> Result<Vec<Instant>, Stop> {
        let mut random = stream(0, Purpose::Probe, 0);
        let basis = leading(self.rough.1.gram().view(), directions, &mut random);
        let fastest = steps.iter().map(|step| step.rate).fold(0.0, f64::max);
        let lag = self.causes.lag.min(SMALL_LAG / fastest / self.pace(0.5 * self.end));
        let mut members = self.members(&sketch(basis.view(), directions, &mut random), lag);
        let (mut elapsed, mut instants) = (0.0, Vec::new());
        let mut last = None::<SharedStep>;
        for next in steps.iter().copied().map(Some).chain([None]) {
            let pace = self.pace(elapsed + next.map_or(0.0, |step| 0.5 * step.length));
            members.all().into_par_iter().with_max_len(1).for_each(|member| {
                last.into_iter().for_each(|step| member.advance(step));
                member.look(pace);
            });
            if monitor.cancelled() {
                return Err(Stop::Interrupted);
            }
            if !members.all().iter().all(|member| member.risk.is_finite()) {
                return Err(Stop::Diverged);
            }
            let base = members.rough[2].under(self.fine.0);
            let (mut instant, predictor) =
                rayon::join(|| members.instant(self.causes, basis.view()), || base.predictor());
            (instant.elapsed, instant.lag) = (elapsed, instant.lag * self.causes.lag / lag.max(f64::MIN_POSITIVE));
            instants.push(instant);
            if let Some(step) = next {
                // White noise, as a force that is constant over the step.
                members.stir(&predictor, pace, (self.causes.noise * pace / step.length).sqrt(), &mut random);
                elapsed += step.length;
            }
            last = next;
            monitor.progress("forecast", instants.len() as f64 / (steps.len() + 1) as f64);
        }
        Ok(instants)
    }

    fn members(&self, directions: &Array2<f64>, lag: f64) -> Members<'a> {
        let both = Causes { lag: 0.0, ..self.causes };
        let stages = |(equations, neurons): (&'a Corrected, &Neurons)| {
            [Causes::default(), Causes { noise: 0.0, ..both }, both]
                .map(|causes| Member::new(equations, &neurons.start, causes, 0.0))
        };
        let (rough, start) = (stages(self.rough), &self.rough.1.start);
        let mass = aview1(&start.mass);
        let disturbed = |direction| {
            let change: Array1<f64> = mass.sqrt() * direction;
            let change = &change - &mass * change.sum();
            [MASS_NUDGE, -MASS_NUDGE].map(|nudge| {
                let mut member = rough[2].clone();
                member.mass = (&change * nudge + mass).to_vec();
                member
            })
        };
        let pair = [rough[2].clone(), rough[2].clone()];
        Members {
            masses: directions.rows().into_iter().map(|direction| disturbed(direction.to_owned())).collect(),
            shared: vec![pair.clone(); directions.nrows()],
            private: vec![pair; PRIVATE_PAIRS],
            lagged: Member::new(self.rough.0, start, Causes { lag, ..Causes::default() }, 0.0),
            fine: stages(self.fine),
            rough,
        }
    }
}

impl<'a> Members<'a> {
    /// The dearest come first.
    fn all(&mut self) -> Vec<&mut Member<'a>> {
        let pairs = self.masses.iter_mut().chain(&mut self.shared).chain(&mut self.private).flatten();
        self.fine.iter_mut().chain(&mut self.rough).chain([&mut self.lagged]).chain(pairs).collect()
    }

    /// `basis` is the exact part of the directions of the masses.
    fn instant(&self, causes: Causes, basis: ArrayView2<f64>) -> Instant {
        let means = |[plain, width, both]: &[Member; 3]| Means {
            plain: plain.risk,
            width: width.risk - plain.risk,
            noise: both.risk - width.risk,
        };
        let (base, fine) = (&self.rough[2], self.fine[2].predictor());
        let predictor = base.predictor();
        let (of_width, of_both) = (self.rough[1].predictor().deviation(), predictor.deviation());
        let of_noise = (of_both - of_width).max(0.0);
        let width = response(&self.masses, causes.width.sqrt() / MASS_NUDGE, &predictor, of_width);
        let whitened = width.linear.slice(s![..basis.nrows()]).dot(&basis).pow2();
        let second = |[plus, minus]: &[Member; 2]| plus.risk.midpoint(minus.risk) - base.risk;
        Instant {
            elapsed: 0.0,
            rough: means(&self.rough),
            fine: means(&self.fine),
            kurtosis: (whitened.pow2() / aview1(&base.mass)).sum() / whitened.sum().powi(2).max(f64::MIN_POSITIVE),
            width,
            noise: response(&self.shared, NOISE_NUDGE.recip(), &predictor, of_noise),
            lag: self.lagged.risk - self.rough[0].risk,
            private: std::array::from_fn(|pair| second(&self.private[pair])),
            omitted: fine.omitted(),
            damped: -(-fine.state[[fine.equations.damping(), 0]]).exp_m1(),
        }
    }

    /// Sets the forcing of the coming step, for noise of this `strength`.
    ///
    /// Its largest modes go to the combinations of pairs that have strayed least. Their products with the earlier noise,
    /// which should be 0, are then small.
    fn stir(&mut self, base: &Predictor, pace: f64, strength: f64, random: &mut Stream) {
        let (shape @ (rows, count), pairs) = (base.theta.dim(), self.shared.len());
        let sizes = base.state.slice(s![..rows, ..]).pow2().dot(&base.mass).sqrt();
        let sizes = &sizes + LEAST_SIZE * sizes.fold(0.0, |most, size| size.max(most));
        let metric = (base.mass.sqrt().insert_axis(Axis(0)) / column(&sizes)).flatten().to_owned();
        let modes = base.noise_modes(&sizes, pairs, random);
        let strayed = Array2::from_shape_fn((pairs, rows * count), |(pair, entry)| {
            let [plus, minus] = &self.shared[pair];
            plus.state[[entry / count, entry % count]] - minus.state[[entry / count, entry % count]]
        });
        let strayed = strayed * metric;
        let combinations = leading(strayed.dot(&strayed.t()).view(), pairs, random).slice_move(s![..;-1, ..]);
        let [first, second] = modes.map(|modes| combinations.t().dot(&modes));
        let force = |[plus, minus]: &mut [Member; 2], forcing: State| {
            (minus.forcing, plus.forcing) = (Some(-&forcing), Some(forcing));
        };
        self.shared.par_iter_mut().enumerate().for_each(|(index, pair)| {
            force(pair, base.shared_noise([first.row(index), second.row(index)], pace) * (NOISE_NUDGE * strength));
        });
        for pair in &mut self.private {
            force(pair, base.private_noise(normals(random, shape).view()) * strength);
        }
    }
}

/// For a disturbance that is `factor` times that of the pairs. `ignored` is the deviation due to the ignored directions.
fn response(pairs: &[[Member; 2]], factor: f64, base: &Predictor, ignored: f64) -> Response {
    let weights = base.errors.curvature.abs().sqrt() * (0.5 * factor);
    let changes = Array2::from_shape_fn((pairs.len(), weights.len()), |(pair, input)| {
        weights[input] * (pairs[pair][0].mean[input] - pairs[pair][1].mean[input])
    });
    let gram = changes.dot(&changes.t());
    Response {
        linear: pairs.iter().map(|[plus, minus]| 0.5 * factor * (plus.risk - minus.risk)).collect(),
        second: pairs.iter().map(|[plus, minus]| factor * factor * (plus.risk.midpoint(minus.risk) - base.risk)).sum(),
        squared: gram.diag().sum(),
        deviation: (2.0 * gram.pow2().sum()).sqrt().hypot(ignored),
    }
}
