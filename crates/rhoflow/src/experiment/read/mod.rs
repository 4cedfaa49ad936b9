//! Turns settings into a [`Problem`], and writes down each default as it uses it.

mod covariance;
mod data;
mod file;
mod loss;
mod mixture;
mod network;
mod reader;
mod recording;
mod stages;
mod times;
mod training;

use super::fault::Fault;
use super::{Experiment, schema};
use crate::dataset::Classes;
use crate::{Command, Encoding, Error, footprint};
use reader::Reader;
use rhoflow_core::Monitor;
use rhoflow_core::model::{Activation, Before, Data, Layout, Loss, Problem, Rates, Recording, Stages};

/// σ, α, the last loss, and whether the model is the tangent one.
pub struct Predictor {
    pub activation: Activation,
    pub alpha: f64,
    pub loss: Loss,
    pub is_linearized: bool,
}

impl Experiment {
    /// The same experiment, with the files that it names read into memory.
    pub fn gathered(&self) -> Result<Self, Error> {
        let gather = || Reader::new(self)?.gather(true);
        gather().map_err(|fault| self.explain(fault))
    }

    /// The same for its arrays alone, of which a run folder keeps copies.
    pub fn with_arrays(&self) -> Result<Self, Error> {
        Reader::new(self).and_then(|reader| reader.gather(false)).map_err(|fault| self.explain(fault))
    }

    /// The problem for `command`, the experiment with its defaults filled in and its arrays in memory, and how its
    /// table was read if it has one.
    pub(crate) fn resolve(
        &self,
        command: Command,
        monitor: &dyn Monitor,
    ) -> Result<(Problem, Self, Option<Encoding>), Error> {
        let resolve = || Reader::new(self)?.resolve(command, monitor);
        resolve().map_err(|fault| self.explain(fault))
    }

    /// All that is needed to apply trained weights. No file is read.
    pub(crate) fn predictor(&self) -> Result<Predictor, Error> {
        let read = || {
            let mut reader = Reader::new(self)?;
            reader.stage = reader.count_stages()?.checked_sub(1);
            reader.predictor()
        };
        read().map_err(|fault| self.explain(fault))
    }

    /// The rates in the tangent kernel of a network, in a stage if there are any.
    pub(crate) fn kernel_rates(&self, stage: Option<usize>, layout: Layout, has_bias: bool) -> Result<Rates, Error> {
        let read = || Reader { stage, ..Reader::new(self)? }.optimizer(layout, has_bias);
        read().map(|optimizer| optimizer.kernel_rates()).map_err(|fault| self.explain(fault))
    }

    /// A setting, if it is stated.
    pub(crate) fn stated(&self, section: &str, name: &str) -> Option<&toml::Value> {
        self.table().get(section)?.get(name)
    }

    /// The classes of a mixture whose labels name them.
    pub(crate) fn named_classes(&self) -> Result<Option<Classes>, Error> {
        Reader::new(self).and_then(|mut reader| reader.named_classes()).map_err(|fault| self.explain(fault))
    }
}

impl Reader {
    fn gather(mut self, tables_too: bool) -> Result<Experiment, Fault> {
        for key in Vec::from_iter(schema::array_keys(&self.experiment.table).filter(|key| self.names_arrays(key))) {
            self.arrays(&key, |_| Ok(()))?;
        }
        if tables_too {
            self.gather_tables()?;
        }
        Ok(self.experiment)
    }

    fn predictor(&mut self) -> Result<Predictor, Fault> {
        let activation = self.activation("network.activation", "relu".into())?;
        let (alpha, is_linearized) = (self.or("network.scale", 1).positive()?, self.is_set("network.linearized")?);
        self.or("train.loss", "squared");
        Ok(Predictor { activation, alpha, loss: self.chosen_loss()?.unwrap_or_default(), is_linearized })
    }

    fn resolve(
        mut self,
        command: Command,
        monitor: &dyn Monitor,
    ) -> Result<(Problem, Experiment, Option<Encoding>), Fault> {
        let (sources, times) = (self.data()?, self.times()?);
        let mut problem = if self.count_stages()? > 0 {
            self.stages(&sources, command, monitor)?
        } else {
            self.run(sources[0].clone(), None, command, monitor)?
        };
        self.set_times(times, &mut problem)?;
        self.set_recording(&mut problem)?;
        footprint::check(command.footprint(&problem))?;
        Ok((problem, self.experiment, self.encoding))
    }

    /// One run on some `data`, which may be a stage after `earlier` ones. Its times are yet to be set.
    fn run(
        &mut self,
        data: Data,
        earlier: Option<&Problem>,
        command: Command,
        monitor: &dyn Monitor,
    ) -> Result<Problem, Fault> {
        let layout = data.space().layout;
        let (init, sgd) = (self.init(data.dim(), layout)?, self.sgd()?);
        let optimizer = self.optimizer(layout, init.has_bias())?;
        let timeline = self.timeline(&data, sgd.batch, optimizer.is_a_optimal)?;
        let Predictor { activation, alpha, is_linearized, .. } = self.predictor()?;
        let mut problem = Problem {
            loss: self.loss(&data, &optimizer)?,
            observables: self.observables(&data, init.has_bias())?,
            solver: self.solver()?,
            limit: self.limit(&data)?,
            // Until the timeline is settled, which may need the rest of the problem.
            horizon: 1.0,
            times: vec![0.0, 1.0],
            recording: Recording::default(),
            stages: Stages::default(),
            before: Before::default(),
            activation,
            alpha,
            is_linearized,
            optimizer,
            data,
            init,
            sgd,
        };
        footprint::check(command.footprint(&problem))?;
        let takes_steps = command.takes_steps() || problem.solver.finite_step;
        self.settle(timeline, &mut problem, (earlier, takes_steps), monitor)?;
        Ok(problem)
    }
}
