//! The three potentials against Monte Carlo, finite differences and one another.

use crate::build::*;
use rhoflow_core::model::*;
use rhoflow_core::numerics::law::Law;
use rhoflow_core::numerics::random::Purpose;
use rhoflow_core::potential::*;

const ACTIVATIONS: [&str; 7] = [
    "relu",
    "gelu",
    "he3",
    "clamp(2*u, -0.5, 1)",
    "relu(u)^2 - u",
    "relu(u) + min(exp(u) - 1, 0)",
    "tanh(u) + sign(u - 0.3)/4",
];

/// Five neurons with unequal masses, and well away from the relevant subspace.
pub fn reduced_cloud(space: &Space) -> Cloud {
    let mut theta = random_matrix(space.rows(), 5, 0.4, 1);
    theta.slice_mut(ndarray::s![space.first_radius().., ..]).mapv_inplace(|r| 0.7 + r.abs());
    Cloud { theta, mass: vec![0.1, 0.3, 0.2, 0.25, 0.15] }
}

fn objective(sigma: &Activation, loss: &Loss) -> Objective {
    Objective { activation: sigma.clone(), alpha: 1.5, loss: loss.clone(), has_bias: true, is_linearized: false }
}

fn field(population: &Population, sigma: &Activation, loss: &Loss) -> Field {
    let blocks = population.space().blocks;
    let (radial, cosines) = if blocks.len() == 1 { (10, 60) } else { (4, 14) };
    Field::reduced(
        population.quadrature(Nodes { count: 50, reach: 8.0 }, Nodes { count: radial, reach: 8.0 }),
        &objective(sigma, loss),
        (&blocks, cosines, 8.0),
    )
}

fn coefficients(population: &Population) -> Projection {
    Projection::new(population.target().unwrap(), population.noise, 1e-12).unwrap()
}

fn spectra(sigma: &Activation) -> Spectra {
    Spectra::new(sigma, 60, 1e-10)
}

fn pairwise(population: &Population, sigma: &Activation, closed: bool, full: Option<usize>) -> Pairwise {
    let (target, space) = (coefficients(population).up_to(60), population.space());
    let cosine =
        full.is_none().then(|| Law::cosine(if space.blocks[0].is_finite() { space.blocks[0] } else { 0.0 }).gauss(16));
    let term =
        TargetTerm::Expanded(Box::new(TargetPart::new(spectra(sigma), 1.5, &target, full.map(|_| space.clone()))));
    Pairwise {
        kernel: Kernel::new(spectra(sigma), closed, 1e-12),
        alpha: 1.5,
        dim: full.unwrap_or(3),
        cosine,
        target: term,
        energy: target.energy,
    }
}

#[test]
fn field_moments_and_pairs_agree() {
    for (sigma, dim) in ACTIVATIONS.into_iter().flat_map(|sigma| [(sigma, Dim::Finite(14)), (sigma, INF)]) {
        let population =
            Population { noise: 0.3, ..labelled(GAUSSIAN, dim, "abs(z1 - z2/2) + tanh(z2) + sign(z1 - 0.4)") };
        let (activation, space) = (activation(sigma), population.space());
        let cloud = reduced_cloud(&space);
        let moments =
            Moments::new(spectra(&activation), 1.5, &coefficients(&population).up_to(60), (2, &space.blocks), 30);
        let field = field(&population, &activation, &Loss::Squared);
        // Past a jump in its second derivative, the quadrature of an activation converges as a power.
        let allowed = if sigma.contains("exp") { 1e-4 } else { 2e-6 };
        for other in [&field as &dyn Potential, &pairwise(&population, &activation, false, None)] {
            let risks = (moments.risk(cloud.view()), other.risk(cloud.view()));
            assert!((risks.0 - risks.1).abs() < 10.0 * allowed, "{sigma} {dim:?}: {risks:?}");
            let difference = largest_difference(
                &moments.force(cloud.view(), None),
                &other.force(cloud.view(), Some(cloud.theta.view())),
            );
            assert!(difference < allowed * if sigma == "he3" { 100.0 } else { 1.0 }, "{sigma} {dim:?}: {difference}");
        }
        let inputs = population.sobol(64, 0);
        let plain = Field::reduced(inputs.clone(), &objective(&activation, &Loss::Squared), (&space.blocks, 60, 8.0))
            .predictions(cloud.view());
        assert!(largest_difference(&moments.predict(cloud.view(), &inputs).unwrap(), &plain) < 2e-3, "{sigma} {dim:?}");
    }
}

/// G = −∇R/(2·mass), by central differences.
fn assert_is_gradient(potential: &dyn Potential, cloud: &Cloud, rows: impl Iterator<Item = usize>, label: &str) {
    let force = potential.force(cloud.view(), None);
    for row in rows {
        let risk = |nudge: f64| {
            let mut moved = cloud.clone();
            moved.theta[[row, 1]] += nudge;
            potential.risk(moved.view())
        };
        let expected = (risk(-1e-5) - risk(1e-5)) / (4e-5 * cloud.mass[1]);
        assert!((force[[row, 1]] - expected).abs() < 1e-6, "{label}, row {row}: {} for {expected}", force[[row, 1]]);
    }
}

fn other_laws() -> Vec<(Population, Loss)> {
    let classes: [(f64, f64, &[f64], &[f64]); 2] = [(1.0, 1.0, &[0.8], &[1.2, 0.5]), (-1.0, 2.0, &[-0.3], &[0.6, 1.0])];
    vec![
        (labelled(SPHERE, Dim::Finite(7), "abs(z1) + z1*z2"), Loss::Squared),
        (labelled(HYPERCUBE, Dim::Finite(3), "z1*z2*z3"), Loss::Logistic),
        (gaussian(3, "sign(z1*z2)"), Loss::Logistic),
        (mixture(Dim::Finite(20), &[0.4, 0.6], &classes), Loss::Logistic),
        (teacher(SPHERE, Dim::Finite(9), (3, 2), "relu", true), Loss::Squared),
    ]
}

#[test]
fn forces_are_gradients_of_the_risk() {
    for (sigma, (population, loss)) in
        ["gelu", "relu(u)^2 - u"].into_iter().flat_map(|sigma| other_laws().into_iter().map(move |law| (sigma, law)))
    {
        let space = population.space();
        assert_is_gradient(
            &field(&population, &activation(sigma), &loss),
            &reduced_cloud(&space),
            0..space.rows(),
            sigma,
        );
    }
    let population = gaussian(6, "z1*z2 + relu(z1)");
    let mut network = Cloud::uniform(random_matrix(8, 37, 0.4, 2));
    assert_is_gradient(&pairwise(&population, &activation("gelu"), false, Some(6)), &network, 0..8, "series");
    network.theta.row_mut(B).fill(0.0);
    assert_is_gradient(
        &pairwise(&population, &activation("max(u, u/5)"), true, Some(6)),
        &network,
        [A, 2, 3, 7].into_iter(),
        "arc-cosine",
    );
}

#[test]
fn reduced_rules_match_monte_carlo() {
    for (population, loss) in other_laws() {
        let (sigma, space) = (activation("gelu"), population.space());
        let cloud = reduced_cloud(&space);
        let samples = population.samples(40_000, 3, Purpose::Evaluation);
        let drawn = Field::reduced(
            InputRule::of_samples(samples.into()).reduced(&space, &space.blocks),
            &objective(&sigma, &loss),
            (&space.blocks, 8, 8.0),
        );
        let sobol = Field::reduced(population.sobol(8192, 0), &objective(&sigma, &loss), (&space.blocks, 8, 8.0));
        let (estimate, exact) = (drawn.estimate(cloud.view()), field(&population, &sigma, &loss).risk(cloud.view()));
        assert!((estimate.risk - exact).abs() < 4.0 * estimate.standard_error, "{estimate:?} for {exact}");
        assert!((sobol.risk(cloud.view()) - exact).abs() < 4.0 * estimate.standard_error);
    }
}

#[test]
fn a_network_s_exact_risk_matches_monte_carlo() {
    let population = gaussian(6, "z1*z2 + relu(z1)");
    let samples = std::sync::Arc::new(population.samples(200_000, 3, Purpose::Evaluation));
    for (sigma, closed) in ACTIVATIONS.map(|sigma| (sigma, false)).into_iter().chain([("max(u, u/5)", true)]) {
        let mut network = Cloud::uniform(random_matrix(8, 21, 0.4, 2));
        network.theta.row_mut(A).mapv_inplace(|a| 4.0 * a + 1.0);
        network.theta.row_mut(B).mapv_inplace(|b| if closed { 0.0 } else { b });
        let estimate =
            Field::full(InputRule::of_samples(samples.clone()), &objective(&activation(sigma), &Loss::Squared))
                .estimate(network.view());
        let exact = pairwise(&population, &activation(sigma), closed, Some(6)).risk(network.view());
        assert!((estimate.risk - exact).abs() < 4.0 * estimate.standard_error, "{sigma}: {estimate:?} for {exact}");
    }
}

#[test]
fn a_network_that_outnumbers_the_inputs_has_the_plain_force() {
    let (problem, population) = (problem(gaussian(6, "z1*z2"), "gelu", &[0.0]), gaussian(6, "z1*z2"));
    let samples = std::sync::Arc::new(population.samples(130, 3, Purpose::Evaluation));
    let network = Cloud::uniform(random_matrix(8, 1100, 0.4, 2));
    let plain = crate::sgd::plain_force(&problem, "gelu", &network.theta, samples.x.view(), &samples.y);
    let field = Field::full(InputRule::of_samples(samples), &Objective::of(&problem));
    for points in [None, Some(network.theta.view())] {
        assert!(largest_difference(&field.force(network.view(), points), &plain) < 1e-12);
    }
}

#[test]
fn relu_is_finite_at_full_correlation_and_at_zero() {
    let mut theta = random_matrix(8, 4, 0.4, 2);
    let first = theta.column(0).to_owned();
    for (column, factor) in [(1, 1.0), (2, -2.0), (3, 0.0)] {
        theta.column_mut(column).assign(&(&first * factor));
    }
    theta.row_mut(B).fill(0.0);
    let (network, population) = (Cloud::uniform(theta), gaussian(6, "relu(z1)"));
    let [closed, series] = [true, false]
        .map(|closed| pairwise(&population, &activation("relu"), closed, Some(6)).force(network.view(), None));
    let trained = ndarray::s![W.., ..];
    assert!(largest_difference(closed.slice(trained), series.slice(trained)) < 1e-4);
}

#[test]
fn shortcuts_without_a_bias_agree_with_the_whole_series() {
    let population = gaussian(6, "z1*z2 + relu(z1) + tanh(z2)");
    // Enough neurons for several chunks of them to meet.
    let mut network = Cloud::uniform(random_matrix(8, 150, 0.4, 2));
    network.theta.row_mut(B).fill(0.0);
    let trained = |force: ndarray::Array2<f64>| force.select(ndarray::Axis(0), &[A, 2, 3, 4, 5, 6, 7]);
    for (sigma, allowed) in [("0.3 - 2*erf(0.8*u)", 1e-8), ("tanh", 1e-8), ("gelu", 1e-8), ("abs(u) + u/3", 1e-3)] {
        let sigma = activation(sigma);
        let whole = pairwise(&population, &sigma, false, Some(6));
        let kernel = Kernel::new(spectra(&sigma).without_bias(), Kernel::is_closed(&sigma, false, None), 1e-12);
        let short = Pairwise { kernel, ..pairwise(&population, &sigma, false, Some(6)) };
        assert!((short.risk(network.view()) - whole.risk(network.view())).abs() < allowed, "{sigma:?}");
        let [expected, mutual, one_way] = [(&whole, None), (&short, None), (&short, Some(network.theta.view()))]
            .map(|(potential, points)| trained(potential.force(network.view(), points)));
        assert!(largest_difference(&mutual, &expected) < allowed, "{sigma:?}");
        assert!(largest_difference(&mutual, &one_way) < 1e-8, "{sigma:?}");
    }
}
