//! What a limit or a network predicts at new inputs, and its tangent kernel there.

use super::plan;
use crate::Refusal;
use crate::driver::kernel;
use crate::model::{Activation, Cloud, InputRule, Loss, Network, Population, Problem, Samples, Space, has_many};
use crate::potential::Field;
use crate::potential::Objective;

use crate::measure::{drawn_from, tangent_kernel};
use crate::model::Rates;
use ndarray::{Array2, ArrayView2};

/// The nodes in each cosine, the most in the product over the blocks, and their reach.
const NODES: f64 = 32.0;
const MOST_IN_PRODUCT: f64 = 4096.0;
const REACH: f64 = 7.0;
/// The neurons that stand for a reduced law in its tangent kernel.
const KERNEL_NEURONS: usize = 16_384;

/// The predictions of a limit at the rows of `x`, from the particles that its run kept as `law`.
pub fn predict(problem: &Problem, law: &Cloud, x: ArrayView2<f64>) -> Result<Vec<f64>, Refusal> {
    let (dim, space) = (problem.data.dim().value(), problem.space());
    if x.ncols() as f64 != dim && (dim.is_finite() || x.ncols() < space.basis.ncols()) {
        let message = format!("the inputs have {} columns, but the dimension is {dim}", x.ncols());
        let remedy = "give a column for each coordinate; at dim = inf, at least those that the target reads";
        return Err(Refusal::new("data.dim", message, remedy));
    }
    if let Some(predictions) = kernel::predict(problem, law, x) {
        return Ok(predictions);
    }
    let (mut inputs, mut blocks) = (unlabelled(x, problem.layout().outputs()), Vec::new());
    let rows = law.theta.nrows() >> usize::from(problem.is_linearized);
    let is_full = is_full(problem, rows, x.ncols())?;
    if let Some(population) = problem.data.population().filter(|_| !is_full) {
        blocks = population.in_dimension(problem.limit.dim.unwrap_or(population.dim))?.space().blocks;
        inputs =
            if dim.is_finite() { inputs.reduced(&space, &blocks) } else { of_infinite(inputs, population, &blocks)? };
    }
    let others = blocks.iter().filter(|m| m.is_finite()).count().saturating_sub(1);
    let nodes =
        if has_many(&blocks) { NODES } else { MOST_IN_PRODUCT.powf((others as f64).recip()).min(NODES) } as usize;
    let field = Field::reduced(inputs, &Objective::of(problem), (&blocks, nodes, REACH));
    Ok(field.predictions(law.view()))
}

/// The predictions of a `network` at the rows of `x`, or those of its tangent model about an `origin`.
pub fn predict_network(
    network: &Network,
    origin: Option<&Network>,
    (activation, alpha): (&Activation, f64),
    x: ArrayView2<f64>,
) -> Vec<f64> {
    let objective = Objective {
        activation: activation.clone(),
        alpha,
        loss: Loss::Squared,
        has_bias: true,
        is_linearized: origin.is_some(),
    };
    let model =
        origin.into_iter().fold(network.cloud(), |now, origin| now.view().with_origin(origin.cloud().theta.view()));
    Field::full(unlabelled(x, network.a.ncols()), &objective).predictions(model.view())
}

/// The tangent kernel of a `network`, between the rows of two matrices.
pub fn kernel_of_network(
    network: &Network,
    (activation, alpha, rates): (&Activation, f64, Rates),
    [x, others]: [ArrayView2<f64>; 2],
) -> Array2<f64> {
    tangent_kernel((activation, alpha), (network.layout(), rates), network.cloud().view(), (x, Some(others)))
}

/// That of a limit at time t: exact where its features stay as they start on a finite set, and else from a sample of its `law`.
pub fn kernel_of_limit(
    problem: &Problem,
    (t, law): (f64, &Cloud),
    [x, others]: [ArrayView2<f64>; 2],
) -> Result<Array2<f64>, Refusal> {
    if let Some(exact) = kernel::between(problem, x, others) {
        return Ok(exact);
    }
    problem.finite_dim()?;
    if problem.limit.dim.is_some_and(|dim| dim != problem.data.dim()) {
        return Err(Refusal::new("limit.dim", "the limit's kernel needs the data's own dimension", "remove it"));
    }
    let law = if problem.is_linearized { &law.view().now_and_origin()[1].to_cloud() } else { law };
    let space = (!is_full(problem, law.theta.nrows(), x.ncols())?).then(|| problem.space());
    let neurons = if space.is_some() { &drawn_from(law, space.as_ref(), KERNEL_NEURONS, 0) } else { law };
    let shape = (problem.layout(), problem.in_stages()[problem.stage_at(t)].optimizer.kernel_rates());
    Ok(tangent_kernel((&problem.activation, problem.alpha), shape, neurons.view(), (x, Some(others))))
}

/// Whether a limit's particles with so many `rows` have all of w.
fn is_full(problem: &Problem, rows: usize, dim: usize) -> Result<bool, Refusal> {
    Ok(rows == problem.layout().w + dim && plan::reduced_population(problem)?.is_none())
}

fn unlabelled(x: ArrayView2<f64>, outputs: usize) -> InputRule {
    InputRule::of_samples(Samples { x: x.as_standard_layout().into_owned(), y: vec![0.0; x.nrows() * outputs] }.into())
}

/// Inputs of infinite dimension, of which some coordinates are given, for particles whose blocks have these `sizes`.
///
/// In each block only the spread of the coordinates counts. That of a mixture depends on the class, so the columns tell it.
fn of_infinite(inputs: InputRule, population: &Population, sizes: &[f64]) -> Result<InputRule, Refusal> {
    let (space, columns) = (population.space(), inputs.samples.x.ncols() as f64);
    let k = space.relevant() as f64;
    let mut given: Vec<f64> = population.law.shares().iter().map(|share| (share * columns).round()).collect();
    given[0] = (given[0] - k).max(0.0);
    let given = Space { blocks: given, ..space };
    let ranges = given.block_ranges(columns as usize);
    let counts = ranges.iter().enumerate().map(|(block, range)| range.len() as f64 - if block == 0 { k } else { 0.0 });
    let given = Space { blocks: counts.collect(), ..given };
    let mut inputs = inputs.reduced(&given, sizes);
    for (block, (mut q, size)) in inputs.radii.columns_mut().into_iter().zip(sizes).enumerate() {
        let count = given.blocks[block];
        match population.law.known_spread(block, count) {
            Some(std) => q.fill(std * if size.is_finite() { size.sqrt() } else { 1.0 }),
            None if count > 0.0 => {}
            None => {
                let message = format!(
                    "the classes differ in their spread, but block {} of the inputs has no column to show it",
                    block + 1
                );
                return Err(Refusal::new("data.dim", message, "give whole inputs, with some hundreds of coordinates"));
            }
        }
    }
    Ok(inputs)
}
