//! Heun steps of the cells' masses.

use super::flux::Transport;
use super::mesh::Mesh;
use crate::Stop;
use crate::model::{Cloud, Optimizer, SCALAR};
use crate::potential::Potential;
use crate::solver::path::{SolverState, Stepper, share_of_start};

/// The share of a cell's mass that may leave it in one step, at first order.
const COURANT: f64 = 0.45;

/// The equation on one mesh.
pub struct Equation<'a> {
    pub potential: Box<dyn Potential>,
    pub optimizer: &'a Optimizer,
    pub mesh: Mesh,
    /// Cells with less than this share of the fullest one's mass do not limit the step: they are slowed instead.
    pub negligible: f64,
}

struct Steps<'a> {
    equation: Equation<'a>,
    transport: Transport,
    /// The time and the masses, before the last step and now.
    before: (f64, Vec<f64>),
    now: (f64, Vec<f64>),
    /// The field at the nodes, at the last step's start and at its predictor.
    fields: Option<[Vec<f64>; 2]>,
    end: f64,
    step: f64,
    steps: u64,
}

impl<'a> Equation<'a> {
    /// From the cells' probabilities `start`, as far as `end` on the schedule's clock.
    pub fn stepper(self, start: Vec<f64>, end: f64) -> Box<dyn Stepper + 'a> {
        let (transport, now) = (Transport::new(&self.mesh, self.optimizer), (0.0, start));
        Box::new(Steps {
            equation: self,
            transport,
            before: now.clone(),
            now,
            fields: None,
            end,
            step: 1e-7 * end,
            steps: 0,
        })
    }
}

impl Steps<'_> {
    /// G_a at the mesh's nodes; since Ψ is linear in a, it is −a·G_a.
    fn field(&self, mass: &[f64]) -> Vec<f64> {
        self.equation.potential.force(self.equation.mesh.condense(mass).view(), None).row(SCALAR.a).to_vec()
    }

    /// Sets the fluxes of `mass` in its `field`.
    fn set_fluxes(&mut self, mass: &[f64], field: &[f64], temperature: f64) {
        let energy = self.equation.mesh.energy(field);
        self.transport.set(mass, &energy, temperature);
    }

    /// The end of the step that starts at `elapsed`, and its mean temperature, at which the fluxes are then set.
    fn begin_step(&mut self, mass: &[f64], field: &[f64], elapsed: f64) -> (f64, f64) {
        let (optimizer, stop) = (self.equation.optimizer, self.end.min(self.equation.optimizer.next_event(elapsed)));
        self.step = self.steady_step(field).min(self.end / self.equation.mesh.most_cells() as f64);
        let mut temperature = optimizer.mean_temperature(elapsed, stop.min(elapsed + self.step));
        self.set_fluxes(mass, field, temperature);
        self.step = self.step.min(COURANT / self.transport.fastest_rate(mass, self.equation.negligible));
        let reached = stop.min(elapsed + self.step);
        if std::mem::replace(&mut temperature, optimizer.mean_temperature(elapsed, reached)) != temperature {
            self.set_fluxes(mass, field, temperature);
        }
        (reached, temperature)
    }

    /// The longest step that the pull of the field on itself allows. The last step's two estimates of the field now differ
    /// by half its length times that rate, relative to the change.
    fn steady_step(&self, field: &[f64]) -> f64 {
        let Some([start, predicted]) = &self.fields else { return self.step };
        let distance = |x: &[f64], y: &[f64]| x.iter().zip(y).map(|(x, y)| (x - y) * (x - y)).sum::<f64>().sqrt();
        let noise = 1e-9 * field.iter().map(|x| x * x).sum::<f64>().sqrt() + 1e-13;
        let product = 2.0 * distance(field, predicted) / (distance(predicted, start) + noise);
        self.step * (6.0 / self.equation.mesh.most_cells() as f64 / product).clamp(0.7, 1.5)
    }
}

impl Stepper for Steps<'_> {
    fn potential(&self) -> &dyn Potential {
        &*self.equation.potential
    }

    fn elapsed(&self) -> f64 {
        self.now.0
    }

    /// Heun's method is the mean of the start and of two Euler steps, so it keeps what they keep.
    fn advance(&mut self) -> Result<(), Stop> {
        let ((elapsed, start), mut mass) = (std::mem::take(&mut self.now), std::mem::take(&mut self.before.1));
        mass.copy_from_slice(&start);
        let field = self.field(&start);
        if !field.iter().all(|value| value.is_finite()) {
            (self.before.1, self.now) = (mass, (elapsed, start));
            return Err(Stop::Diverged);
        }
        let (reached, temperature) = self.begin_step(&mass, &field, elapsed);
        let length = reached - elapsed;

        self.transport.apply(&mut mass, length);
        let predicted = self.field(&mass);
        self.set_fluxes(&mass, &predicted, temperature);
        self.transport.apply(&mut mass, length);
        mass.iter_mut().zip(&start).for_each(|(mass, start)| *mass = 0.5 * (*mass + start));

        (self.before, self.now, self.fields) = ((elapsed, start), (reached, mass), Some([field, predicted]));
        self.steps += 1;
        Ok(())
    }

    fn at(&self, elapsed: f64) -> SolverState {
        let share = share_of_start(self.before.0, self.now.0, elapsed);
        let mass: Vec<f64> =
            self.before.1.iter().zip(&self.now.1).map(|(before, now)| share * before + (1.0 - share) * now).collect();
        let condensed = Some(self.equation.mesh.condense(&mass));
        SolverState { law: Cloud { theta: self.equation.mesh.centres(), mass }, condensed, carried: Default::default() }
    }

    fn work(&self) -> f64 {
        let nodes = self.equation.mesh.node_count();
        2.0 * self.steps as f64 * (self.equation.potential.work(nodes, nodes) + self.equation.mesh.work())
            + self.equation.potential.surcharge()
    }

    fn describe(&self) -> &'static str {
        "second-order Runge–Kutta steps"
    }

    fn mesh(&self) -> Option<&Mesh> {
        Some(&self.equation.mesh)
    }
}
