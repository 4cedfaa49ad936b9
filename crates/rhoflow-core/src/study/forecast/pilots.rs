//! The four parts from small trained networks, scaled to the width and the step that are asked about.

use super::estimate::{Doubt, Estimate, peak};
use super::model::{Model, Size};
use super::runner::SeedRunner;
use crate::driver::default_step;
use crate::model::Init;
use crate::{Refusal, Stop};
use ndarray::{Array1, Array2, Axis};

/// The widths of a pilot, from the first choice to the last.
const WIDTHS: [usize; 3] = [128, 64, 32];
/// Narrower networks are too far from the limit to speak of what the width adds.
const NARROWEST: usize = 12;
/// The fewest seeds, those worth a smaller pilot, and the most.
const SEEDS: [f64; 3] = [16.0, 300.0, 2000.0];
/// The fewest seeds, or as many as a small error needs, may take this many budgets.
const OVERDRAFT: f64 = 8.0;
/// More seeds are this many times as many as should just do.
const SPARE_SEEDS: f64 = 1.4;
/// Seeds count up from here, so that none is likely to be that of a network which the forecast is compared with.
const FIRST_SEED: u64 = 1 << 62;
/// The risk is measured to this share of the scale, unless the runs stray by more.
const RESOLVED: f64 = 2e-3;
const STANDARD_ERRORS: f64 = 3.0;
/// The share of a pilot's shift that may be of a higher order.
const NEXT_ORDER: f64 = 0.2;
/// Pilots whose risk strays by more than this share of the largest cannot be scaled.
const LINEAR: f64 = 0.25;

/// For each seed.
fn work(runner: &SeedRunner, size: Size) -> f64 {
    5.0 * runner.work(size)
}

/// The size nearest to the one `asked` about that leaves enough seeds in the `budget`.
fn pilot_size(runner: &SeedRunner, asked: Size, budget: f64) -> Result<Size, Refusal> {
    let (problem, suits) = (runner.problem, |size: &Size| SEEDS[1] * work(runner, *size) <= budget);
    let is_given = matches!(problem.init, Init::Given(_));
    let widths = WIDTHS.map(|width| if is_given { asked.width } else { asked.width.min(width) });
    if let Some(size) = Some(Size { width: widths[0], ..asked }).filter(suits) {
        return Ok(size);
    }
    // A longer step that is stable, and lands on the output times if they are even.
    let interval = problem.times.array_windows().map(|[t, next]| next - t).reduce(f64::max).unwrap_or(problem.horizon);
    let interval = problem.times.iter().copied().find(|&t| t >= 0.01 * interval).unwrap_or(interval);
    let step = (interval / (interval / (2.0 * default_step(problem, None, runner.monitor)?)).ceil()).max(asked.step);
    let sizes = widths.map(|width| Size { width, step });
    Ok(sizes.into_iter().find(suits).unwrap_or(sizes[WIDTHS.len() - 1]))
}

/// Within about a `budget` of work.
pub fn estimate(runner: &SeedRunner, asked: Size, budget: f64) -> Result<Result<Estimate, Stop>, Refusal> {
    let size = pilot_size(runner, asked, budget)?;
    if SEEDS[0] * work(runner, size) > OVERDRAFT * budget {
        return Ok(Err(Stop::OutOfWork));
    }
    let probe = runner.probe(size, RESOLVED * runner.limit.scale, work(runner, size))?;
    let affordable =
        |budget: f64| (budget / (work(runner, size) + 2.0 * probe.work)).clamp(SEEDS[0], SEEDS[2]) as usize;
    let (mut distances, mut count) =
        ([(); 2].map(|()| Array2::zeros((0, runner.problem.times.len()))), affordable(budget));
    loop {
        let done = distances[0].nrows();
        for (distances, (progress, step)) in distances.iter_mut().zip([(0.0, size.step), (0.2, size.step / 4.0)]) {
            runner.monitor.progress("forecast", progress);
            let more = runner.distances(Size { step, ..size }, (FIRST_SEED + done as u64, count - done), &probe)?;
            if !runner.is_sound(&more) {
                return Ok(Err(if runner.monitor.cancelled() { Stop::Interrupted } else { Stop::Diverged }));
            }
            distances.append(Axis(0), more.view()).expect("each has all the times");
        }
        runner.monitor.progress("forecast", 1.0);
        let estimate = scaled(runner, size, asked, &distances);
        let needed = SPARE_SEEDS * count as f64 * (peak(&estimate.error) / estimate.model.allowed(asked)).powi(2);
        if estimate.doubt != Some(Doubt::Inexact) || needed > affordable(OVERDRAFT * budget) as f64 {
            return Ok(Ok(estimate));
        }
        count = needed as usize;
    }
}

/// From the distances of pilots of this `size`, and of those with a quarter of its step.
fn scaled(runner: &SeedRunner, size: Size, asked: Size, [coarse, fine]: &[Array2<f64>; 2]) -> Estimate {
    let model = Model::of_pilot(size, coarse, fine, &Array1::zeros(coarse.ncols()));
    let (error, strayed) = (error(&model, asked, [coarse, fine]), peak(&model.distance(size)[1]));
    let is_far = strayed > LINEAR * runner.limit.risk.peak().max(runner.limit.scale);
    let is_narrow = asked.width < NARROWEST && matches!(runner.problem.init, Init::Laws(_));
    let doubt = Doubt::of((is_far && size != asked) || is_narrow, peak(&error) > model.allowed(asked));
    let (Size { width, step }, count) = (size, coarse.nrows());
    let method = format!(
        "scaled from trained networks: {count} seeds of {width} neurons, with the step {step:.2e} and a quarter of it"
    );
    Estimate { model, error, doubt, method }
}

fn error(model: &Model, asked: Size, [coarse, fine]: [&Array2<f64>; 2]) -> Array1<f64> {
    // The shift is the mean of this over the seeds.
    let (x, y) = model.factors(asked);
    let shifts = coarse * x + (fine - coarse) * ((x - y) / 0.75);
    let sampling = (shifts.var_axis(Axis(0), 1.0) / shifts.nrows() as f64).sqrt();
    let next = model.from_width.shift(x).abs() * (1.0 - x) + model.from_step.shift(y).abs() * (1.0 - y);
    sampling * STANDARD_ERRORS + next * NEXT_ORDER
}
