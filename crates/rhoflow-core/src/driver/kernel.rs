//! The limit on a finite set where the features stay as they start: in the tangent model, and for random features.
//!
//! Then f = K·c, with a coefficient for each sample and a kernel that needs no particles. With the squared loss
//! ċ = (2/n)·(y − K·c), and the best a has c = (K + nλ)⁻¹·y.

use crate::measure::field_on;
use crate::model::{
    Cloud, CloudView, Init, InputRule, LimitData, Loss, MethodChoice, Problem, Rates, Samples, ScalarLaw, Source,
    WeightLaw,
};
use crate::numerics::krylov::Krylov;
use crate::numerics::parallel::{SECOND, map_shards, tiles};
use crate::numerics::ridge;
use crate::outcome::{Field as Entry, Kept, Run, Snapshot};
use crate::potential::{DualKernel, Features, Field, Objective, Potential, SERIES_ERROR, Summary, TOLERANCE};
use crate::refine::{Accuracy, Levels};
use crate::solver::start::{Start, StartLaw};
use crate::{Monitor, NoteKind, Refusal, Status, Stop};
use ndarray::{Array1, Array2, ArrayView2, Axis, aview1, s};
use std::sync::Arc;
use std::time::Instant;

/// The most samples, whose kernel takes 1.2 GB.
const MOST_SAMPLES: usize = 12_000;
/// The error allowed in f, as a share of the tolerance. Away from the samples it is larger.
const SHARE: f64 = 1e-3;
/// The errors of the test risk and of the movement, in those of the risk and of f. A kernel's own count as much.
const AWAY: f64 = 100.0;
/// The work of one pair of inputs beside their product, and that of a test on a population.
const PAIR_WORK: f64 = 300.0;
const TEST_WORK: f64 = SECOND;
/// The test inputs that are predicted at once.
const AT_ONCE: usize = 1024;
const RIDGE: Rates = Rates { a: 1.0, b: 0.0, w: 0.0 };

/// The law of the features and the rates in the kernel, if they are all that the limit needs.
fn features(problem: &Problem) -> Option<(Features<'_>, Rates, &Arc<Samples>)> {
    let (Init::Laws(laws), optimizer, set) = (&problem.init, &problem.optimizer, problem.data.set()?) else {
        return None;
    };
    let b = match &laws.b {
        None => 0.0,
        Some(ScalarLaw::Normal(std)) => *std,
        Some(_) => return None,
    };
    let (a, factor) = laws.a.standard();
    let [mean, square] = [1, 2].map(|power| a.gauss(2).integrate(|a| (factor * a).powi(power)));
    let is_silent = laws.paired || mean.abs() <= 1e-14 * square.sqrt();
    let is_tangent = problem.is_linearized && is_silent && optimizer.weight_decay == 0.0 && !optimizer.is_a_optimal;
    let conditions = [
        problem.is_still() || (is_tangent && !optimizer.sphere && !optimizer.is_adam()),
        // Paired neurons with several outputs share a mean, which ties the outputs together.
        problem.is_still() || problem.layout().outputs() == 1 || mean.abs() <= 1e-14 * square.sqrt(),
        matches!(laws.w, WeightLaw::Normal(length) if length > 0.0),
        problem.loss == Loss::Squared
            && !optimizer.is_noisy()
            && !problem.has_stages()
            && problem.observables.is_empty()
            && problem.recording.measures.is_empty(),
        problem.limit.data == LimitData::Training && problem.limit.dim.is_none(),
        problem.solver.method == MethodChoice::Auto && set.training.count() <= MOST_SAMPLES,
    ];
    let w = laws.w.length() / problem.data.dim().value().sqrt();
    let law = Features { activation: &problem.activation, w, b, gain: problem.alpha.powi(2), outer: square };
    conditions.iter().all(|&holds| holds).then_some((
        law,
        if problem.is_still() { RIDGE } else { optimizer.rates },
        &set.training,
    ))
}

/// The bytes that solving it this way takes.
pub fn memory(problem: &Problem) -> f64 {
    let copies = if problem.is_still() { 4.0 } else { 2.0 };
    features(problem).map_or(0.0, |(.., samples)| copies * 8.0 * (samples.count() as f64).powi(2))
}

/// The predictions at the rows of `x`, if the `law` that a limit kept is a row of coefficients for each output.
pub fn predict(problem: &Problem, law: &Cloud, x: ArrayView2<f64>) -> Option<Vec<f64>> {
    let (features, rates, samples) = features(problem)?;
    let kernel = (law.theta.dim() == (samples.outputs(), samples.count()))
        .then(|| DualKernel::new(features, samples.x.view()))??;
    Some(law.theta.dot(&kernel.with(rates, x)).t().iter().copied().collect())
}

/// The tangent kernel between the rows of `x` and of `others`, if the limit is had this way.
pub fn between(problem: &Problem, x: ArrayView2<f64>, others: ArrayView2<f64>) -> Option<Array2<f64>> {
    let kernel = DualKernel::new(features(problem)?.0, x)?;
    Some(kernel.with(problem.optimizer.kernel_rates(), others) * problem.layout().outputs() as f64)
}

/// rows·matrix, on all threads.
fn product(rows: ArrayView2<f64>, matrix: &Array2<f64>) -> Array2<f64> {
    let parts = map_shards(matrix.nrows(), 16, (matrix.len() * rows.nrows().max(8)) as f64, |shard| {
        let part = matrix.slice(s![shard, ..]);
        // It is symmetric, and a product with one vector needs no packing.
        if rows.nrows() == 1 { part.dot(&rows.row(0)).insert_axis(Axis(0)) } else { rows.dot(&part.t()) }
    });
    ndarray::concatenate(Axis(1), &Vec::from_iter(parts.iter().map(|part| part.view()))).expect("each has all the rows")
}

/// The limit, if it can be had this way.
pub fn solve(problem: &Problem, monitor: &dyn Monitor) -> Result<Option<Run>, Refusal> {
    let started = Instant::now();
    let Some((law, rates, samples)) = features(problem) else { return Ok(None) };
    let kernel = DualKernel::new(law, samples.x.view());
    let Some((gram, kernel)) = kernel.and_then(|kernel| Some((kernel.gram(rates, samples.x.view())?, kernel))) else {
        return Ok(None);
    };
    let (scale, tolerance) =
        (Summary::new(problem, problem.data.training())?.scale, problem.solver.tolerance.unwrap_or(TOLERANCE));
    let solver = Solver { problem, kernel, rates, samples, monitor };
    let allowed = SHARE * problem.solver.finest(tolerance.min(TOLERANCE)).max(1e-10) * scale.sqrt();
    let (coefficients, stop) = solver.coefficients(&gram, allowed);
    let count = coefficients.nrows() / samples.outputs();
    let mut run = Run { t: problem.times[..count].to_vec(), scale, tolerance: Some(tolerance), ..Run::default() };
    if count > 0 {
        let error = allowed + if solver.kernel.is_closed() { 0.0 } else { AWAY * SERIES_ERROR * scale.sqrt() };
        solver.record(&mut run, &coefficients, gram, error)?;
    }
    let is_within = run.risk_error.peak() <= tolerance * scale;
    run.status = stop.map_or(if is_within { Status::Ok } else { Status::Unconverged }, Status::from);
    if run.status == Status::Unconverged {
        run.notes.push(
            NoteKind::Remark
                .note("The kernel does not give this tolerance. Raise `solver.effort` or `solver.tolerance`."),
        );
    }
    let way =
        if problem.is_still() { "one least-squares solution" } else { "every time at once, in a Krylov subspace" };
    run.method = format!("the exact kernel of all {} training samples; {way}", samples.count());
    run.restore_units(problem.data.label_unit());
    Ok(Some(Run { seconds: started.elapsed().as_secs_f64(), ..run }))
}

struct Solver<'a> {
    problem: &'a Problem,
    kernel: DualKernel<'a>,
    rates: Rates,
    samples: &'a Arc<Samples>,
    monitor: &'a dyn Monitor,
}

impl Solver<'_> {
    /// A row for each output at each time that it reaches, with f within `allowed`, and why it stopped if it did.
    fn coefficients(&self, gram: &Array2<f64>, allowed: f64) -> (Array2<f64>, Option<Stop>) {
        let (Problem { optimizer, times, .. }, shape) = (self.problem, (self.samples.outputs(), self.samples.count()));
        let (y, n) =
            (ArrayView2::from_shape((shape.1, shape.0), &self.samples.y).expect("a label for each"), shape.1 as f64);
        let mut rows = Array2::zeros((0, shape.1));
        if self.problem.is_still() {
            let best = ridge::solve(gram.clone(), y, n * optimizer.weight_decay);
            times.iter().for_each(|_| rows.append(Axis(0), best.t()).expect("a column for each sample"));
            return (rows.as_standard_layout().into_owned(), None);
        }
        let mut krylov = Krylov::new(y.t().iter().map(|y| 2.0 * y / n).collect());
        for (index, &t) in times.iter().enumerate() {
            let elapsed = optimizer.clock.elapsed(t);
            while elapsed > 0.0 && 0.5 * n.sqrt() * krylov.residual(elapsed) > allowed {
                self.monitor.progress("limit", index as f64 / times.len() as f64);
                let work = 6.0 * krylov.size() as f64 * (gram.len() + krylov.numbers()) as f64;
                let times_gram = |c: ndarray::ArrayView1<f64>| {
                    product(c.into_shape_with_order(shape).expect("a row for each output"), gram)
                        .iter()
                        .map(|f| 2.0 * f / n)
                        .collect()
                };
                if self.monitor.cancelled() {
                    return (rows, Some(Stop::Interrupted));
                } else if work > self.problem.budget() {
                    return (rows, Some(Stop::OutOfWork));
                } else if !krylov.grow(times_gram) {
                    return (rows, Some(Stop::Diverged));
                }
            }
            let now = krylov.at(elapsed).into_shape_with_order(shape).expect("a row for each output");
            rows.append(Axis(0), now.view()).expect("a column for each sample");
        }
        self.monitor.progress("limit", 1.0);
        (rows, None)
    }

    /// Every curve and the arrays, where f has about this `error`.
    fn record(&self, run: &mut Run, coefficients: &Array2<f64>, gram: Array2<f64>, error: f64) -> Result<(), Refusal> {
        let (problem, outputs) = (self.problem, self.samples.outputs());
        let fitted = product(coefficients.view(), &gram);
        drop(gram);
        let whole = Source::Set(self.samples).inputs(self.samples.count(), 0);
        (run.risk.0, run.risk_error.0) = self.score(run, "", whole, &fitted, error);
        if let Some(source) = problem.data.test() {
            let affordable = TEST_WORK / (self.samples.count() as f64 * (PAIR_WORK + self.samples.x.ncols() as f64));
            let inputs =
                source.inputs(if let Source::Set(test) = source { test.count() } else { affordable as usize }, 0);
            let mut predicted = Array2::zeros((coefficients.nrows(), inputs.count()));
            for range in tiles(0..inputs.count(), AT_ONCE) {
                let between = self.kernel.with(self.rates, inputs.samples.x.slice(s![range.clone(), ..]));
                predicted.slice_mut(s![.., range]).assign(&coefficients.dot(&between));
            }
            let curves = self.score(run, "test_", inputs, &predicted, AWAY * error);
            for (name, curve) in ["test_risk", "test_risk_error"].into_iter().zip(<[_; 2]>::from(curves)) {
                *run.measures.entry(&[name]) =
                    Entry::Curve(curve.iter().map(|risk| risk * problem.data.label_unit().powi(2)).collect());
            }
        }
        for square in self.squared_movements(coefficients, fitted).axis_chunks_iter(Axis(0), outputs) {
            let movement = square.sum().max(0.0).sqrt();
            run.measures.push(&["movement"], movement);
            run.measures.push(&["movement_error"], AWAY * error / run.scale.sqrt() * movement);
        }
        let at = |index: usize| coefficients.slice(s![index * outputs..(index + 1) * outputs, ..]);
        let (start, last) = (self.start()?, run.t.len() - 1);
        let shown = problem.recording.snapshots(&run.t);
        let kept =
            |&index: &usize| Kept { t: run.t[index], weights: None, law: Some(Cloud::uniform(at(index).to_owned())) };
        run.arrays.kept = shown.iter().filter(|_| !problem.recording.keep.is_empty()).map(kept).collect();
        let snapshot = |index: usize| {
            let neurons = problem.space().reduce_cloud(&self.moved(&start, at(index)));
            Snapshot::of(run.t[index], &neurons, &problem.space(), problem.init.has_bias())
        };
        run.arrays.snapshots = shown.into_iter().map(snapshot).collect();
        run.arrays.law = Some(Cloud::uniform(at(last).to_owned()));
        Ok(())
    }

    /// The risks on some inputs and their errors. It records the classification error, whose name has this `prefix`.
    fn score(
        &self,
        run: &mut Run,
        prefix: &str,
        inputs: InputRule,
        predicted: &Array2<f64>,
        error: f64,
    ) -> (Vec<f64>, Vec<f64>) {
        let (field, decision) = (field_on(self.problem, inputs), self.problem.decision());
        let at_time = |rows: ArrayView2<f64>| {
            let predictions = Vec::from_iter(rows.t().iter().copied());
            if let Some(decision) = decision {
                let (misses, borderline) =
                    (field.misses(&predictions, decision), field.borderline(&predictions, decision, error));
                run.measures.push(&[&format!("{prefix}classification_error")], misses.share);
                run.measures
                    .push(&[&format!("{prefix}classification_uncertainty")], misses.sampling_error + borderline);
            }
            let estimate = field.score(&predictions);
            (estimate.risk, 3.0 * estimate.standard_error + error * (2.0 * estimate.risk.sqrt() + error))
        };
        predicted.axis_chunks_iter(Axis(0), self.samples.outputs()).map(at_time).unzip()
    }

    /// E|θ − θ₀|² = c·K·c for each row, where K has the squares of the rates.
    fn squared_movements(&self, coefficients: &Array2<f64>, fitted: Array2<f64>) -> Array1<f64> {
        let (Rates { a, b, w }, fastest) = (self.rates, self.problem.optimizer.fastest_rate());
        let images = if self.problem.is_still() || [a, b, w].iter().all(|&rate| rate == 0.0 || rate == fastest) {
            fitted * fastest
        } else {
            let squares = Rates { a: a * a, b: b * b, w: w * w };
            let x = self.samples.x.view();
            product(coefficients.view(), &self.kernel.gram(squares, x).unwrap_or_else(|| self.kernel.with(squares, x)))
        };
        (images * coefficients).sum_axis(Axis(1))
    }

    /// Some neurons to show.
    fn start(&self) -> Result<Cloud, Refusal> {
        let Init::Laws(laws) = &self.problem.init else { unreachable!("the start is a law") };
        let start = Start::Sampled(StartLaw::full(laws, self.samples.x.ncols())?);
        Ok(start.cloud(&Levels::default(), Accuracy::new(1.0)))
    }

    /// A neuron moves by η·Σ c·∇σ*, which is the force of the labels n·c.
    fn moved(&self, start: &Cloud, coefficients: ArrayView2<f64>) -> Cloud {
        let y = coefficients.t().iter().map(|c| c * self.samples.count() as f64).collect();
        let inputs = InputRule::of_samples(Arc::new(Samples { x: self.samples.x.clone(), y }));
        let field = Field::full(inputs, &Objective { is_linearized: false, ..Objective::of(self.problem) });
        let force =
            field.force(CloudView { theta: start.theta.slice(s![.., ..0]), mass: &[] }, Some(start.theta.view()));
        let (layout, Rates { a, b, w }) = (self.problem.layout(), self.rates);
        let rates = Vec::from_iter((0..force.nrows()).map(|row| [a, b, w][layout.layer_of(row)]));
        let mut theta = start.theta.clone();
        theta.slice_mut(s![..if self.problem.is_still() { layout.b } else { 0 }, ..]).fill(0.0);
        Cloud::uniform(theta + force * aview1(&rates).insert_axis(Axis(1)))
    }
}
