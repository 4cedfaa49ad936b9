//! Momentum and Adam, with one output and several: against a plain loop, and against their flows.

use crate::build::*;
use ndarray::{Array2, Axis, s};
use rhoflow_core::model::*;
use rhoflow_core::outcome::Status;

const ADAM: Update = Update::Adam(Adam { betas: [0.9, 0.999], epsilon: 1e-8 });

/// F on the rows of the set that a step takes, in the order of the file.
fn force(problem: &Problem, theta: &Array2<f64>, step: usize) -> Array2<f64> {
    let (set, layout) = (&problem.data.set().unwrap().training, problem.layout());
    let batch = if let Batch::Size(size) = problem.sgd.batch { size } else { set.count() };
    let Samples { x, y } = set.select(&Vec::from_iter((step * batch..(step + 1) * batch).map(|row| row % set.count())));
    let (a, w) = (theta.slice(s![..layout.b, ..]), theta.slice(s![layout.w.., ..]));
    let values = (x.dot(&w) + theta.row(layout.b)).mapv(f64::tanh);
    let (f, y) = (
        values.dot(&a.t()) * problem.alpha / theta.ncols() as f64,
        Array2::from_shape_vec((batch, layout.b), y).unwrap(),
    );
    let residuals = match problem.loss {
        Loss::CrossEntropy => (y - f.exp() / f.exp().sum_axis(Axis(1)).insert_axis(Axis(1))) / 2.0,
        _ => y - f,
    };
    let back = residuals.dot(&a) * (1.0 - values.pow2());
    let parts = [residuals.t().dot(&values), back.sum_axis(Axis(0)).insert_axis(Axis(0)), x.t().dot(&back)];
    ndarray::concatenate(Axis(0), &parts.each_ref().map(|part| part.view())).unwrap() * problem.alpha / batch as f64
}

fn plain_loop(problem: &Problem, update: Update, steps: usize) -> Array2<f64> {
    let (h, decay, mut theta) = (problem.sgd.step.unwrap(), problem.optimizer.weight_decay, problem.start().theta);
    let [mut first, mut second] = [(); 2].map(|()| Array2::<f64>::zeros(theta.raw_dim()));
    for step in 0..steps {
        let force = force(problem, &theta, step);
        theta = match update {
            Update::Plain => &theta + (force - &theta * decay) * (2.0 * h),
            Update::Momentum(beta) => {
                first = first * beta + force - &theta * decay;
                theta + &first * (2.0 * h)
            }
            Update::Adam(Adam { betas, epsilon }) => {
                first = first * betas[0] + &force * (2.0 * (1.0 - betas[0]));
                second = second * betas[1] + force.pow2() * (4.0 * (1.0 - betas[1]));
                let [early, late] = betas.map(|beta| 1.0 - beta.powi(step as i32 + 1));
                &theta + (&first / early / ((&second / late).sqrt() + epsilon) - &theta * (2.0 * decay)) * h
            }
        };
    }
    theta
}

#[test]
fn every_path_gives_the_iterates_of_a_plain_loop() {
    let data = [
        (gaussian(7, "z1*z2"), Loss::Squared),
        (vector(Dim::Finite(7), &["z1", "abs(z2)"]), Loss::Squared),
        (three_classes(7), Loss::CrossEntropy),
    ];
    for (population, loss) in data {
        let base = problem(population, "tanh", &[0.2])
            .width(37)
            .bias(ScalarLaw::Normal(0.5))
            .step(0.01)
            .samples(50, Order::File);
        let base = base
            .with(|problem| (problem.loss, problem.alpha, problem.optimizer.weight_decay) = (loss.clone(), 1.5, 0.1));
        for update in [Update::Plain, Update::Momentum(0.8), ADAM] {
            for batch in [Batch::Size(1), Batch::Size(13), Batch::Size(300), Batch::Full] {
                let plain = base.clone().with(|problem| problem.sgd.batch = batch);
                let (expected, problem) = (plain_loop(&plain, update, 20), plain.update(update));
                for (precision, allowed) in [(Precision::F64, 1e-10), (Precision::F32, 2e-3)] {
                    let run = SGD(
                        &problem.clone().with(|problem| problem.sgd.precision = precision),
                        &rhoflow_core::Unwatched,
                    )
                    .unwrap();
                    let miss = largest_difference(&run.arrays.weights.unwrap().cloud().theta, &expected);
                    assert!(miss < allowed, "{loss:?} {update:?} {batch:?} {precision:?}: {miss}");
                }
            }
        }
    }
}

#[test]
fn sgd_approaches_the_flow_of_its_optimiser() {
    let base = problem(gaussian(5, "tanh(2*z1) + z2/2"), "tanh", &evenly(0.6, 3))
        .width(32)
        .batch(4)
        .samples(100, Order::Shuffle);
    for (update, step) in [(Update::Momentum(0.75), 0.01), (ADAM, 2e-4)] {
        let problem = base.clone().update(update).tolerance(1e-4);
        let flow = FLOW(&problem, &rhoflow_core::Unwatched).unwrap();
        assert!(flow.status == Status::Ok && flow.risk[3] < 0.8 * flow.risk[0], "{flow:?}");
        let [coarse, fine] = [step, step / 100.0].map(|step| {
            let run = SGD(&problem.clone().step(step), &rhoflow_core::Unwatched).unwrap();
            largest_difference(run.risk.iter(), flow.risk.iter()) / flow.risk[0]
        });
        assert!(fine < 0.01 && fine < coarse / 3.0, "{update:?}: {coarse} and {fine}");
    }
}

#[test]
fn wide_networks_approach_the_limit_of_adam() {
    let problem =
        problem(gaussian(4, "tanh(2*z1)"), "tanh", &evenly(0.6, 2)).width(2000).batch(8).update(ADAM).step(1e-4);
    let [limit, run] = [LIMIT, SGD].map(|solve| solve(&problem, &rhoflow_core::Unwatched).unwrap());
    assert!(limit.status == Status::Ok && limit.notes.iter().any(|note| note.text.contains("Adam")), "{limit:?}");
    assert!(largest_difference(limit.risk.iter(), run.risk.iter()) < 0.04 * limit.scale, "{limit:?} {run:?}");
    assert!(limit.risk[2] < 0.7 * limit.risk[0], "{limit:?}");
}
