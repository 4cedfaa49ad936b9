//! Turns settings into a [`Problem`], and writes down each default as it uses it.

mod data;
mod file;
mod mixture;
mod network;
mod reader;
mod times;
mod training;

use super::fault::Fault;
use super::{Experiment, schema};
use crate::dataset::Classes;
use crate::{Command, Encoding, Error, footprint};
use reader::Reader;
use rhoflow_core::Monitor;
use rhoflow_core::model::{Activation, Loss, Problem};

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

    /// σ, α and the loss: all that is needed to apply trained weights. No file is read.
    pub(crate) fn predictor(&self) -> Result<(Activation, f64, Loss), Error> {
        let read = || Reader::new(self)?.predictor();
        read().map_err(|fault| self.explain(fault))
    }

    /// The classes of a mixture whose labels name them.
    pub(crate) fn named_classes(&self) -> Result<Option<Classes>, Error> {
        Reader::new(self).and_then(|mut reader| reader.named_classes()).map_err(|fault| self.explain(fault))
    }
}

impl Reader {
    fn gather(mut self, tables_too: bool) -> Result<Experiment, Fault> {
        for (key, _) in schema::ARRAY_FILES {
            self.arrays(key, |_| Ok(()))?;
        }
        if tables_too {
            self.gather_tables()?;
        }
        Ok(self.experiment)
    }

    fn predictor(&mut self) -> Result<(Activation, f64, Loss), Fault> {
        let activation = self.activation("network.activation", "relu".into())?;
        let alpha = self.or("network.scale", 1).positive()?;
        self.or("train.loss", "squared");
        Ok((activation, alpha, self.chosen_loss()?.unwrap_or_default()))
    }

    fn resolve(
        mut self,
        command: Command,
        monitor: &dyn Monitor,
    ) -> Result<(Problem, Experiment, Option<Encoding>), Fault> {
        let data = self.data()?;
        let layout = data.space().layout;
        let (init, sgd) = (self.init(data.dim(), layout)?, self.sgd()?);
        let timeline = self.timeline(&data, sgd.batch)?;
        let (activation, alpha, loss) = self.predictor()?;
        training::check_labels(&data, loss)?;
        let mut problem = Problem {
            activation,
            alpha,
            loss,
            optimizer: self.optimizer(layout, init.has_bias())?,
            observables: self.observables(&data, init.has_bias())?,
            solver: self.solver()?,
            limit: self.limit(&data)?,
            // Until the timeline is settled, which may need the rest of the problem.
            horizon: 1.0,
            times: vec![0.0, 1.0],
            data,
            init,
            sgd,
        };
        footprint::check(command.footprint(&problem))?;
        self.settle(timeline, &mut problem, monitor)?;
        footprint::check(command.footprint(&problem))?;
        Ok((problem, self.experiment, self.encoding))
    }
}
