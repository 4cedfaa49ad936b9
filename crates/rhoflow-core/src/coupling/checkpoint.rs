//! Stopping and resuming SGD, alone or coupled.

use super::follower::{Coupling, CouplingState};
use crate::driver::{self, Companion, Training};
use crate::model::Cloud;
use crate::outcome::{Arrays, Run};
use crate::solver::sgd::Iterate;
use crate::{Monitor, Stop, Unwatched};
use serde::{Deserialize, Serialize};

/// A monitor that can keep a run's checkpoint.
pub trait Checkpointer: Monitor {
    /// Whether SGD should offer a checkpoint now. It always does when it is cancelled.
    fn wants_checkpoint(&self) -> bool {
        false
    }

    fn save(&self, _checkpoint: Checkpoint) {}

    /// The checkpoint to go on from, which an earlier run of the same problem saved.
    fn restore(&self) -> Option<Checkpoint> {
        None
    }
}

impl Checkpointer for Unwatched {}

/// All that a run of SGD needs to go on as if it had never stopped.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    /// At the end of a block.
    iterate: Iterate,
    run: Run,
    arrays: Arrays,
    pub(crate) coupling: Option<CouplingState>,
}

impl Checkpoint {
    /// The steps taken.
    pub fn steps(&self) -> u64 {
        self.iterate.steps
    }
}

struct Keeper<'a, 'c> {
    coupling: Option<&'a mut Coupling<'c>>,
    checkpointer: &'a dyn Checkpointer,
}

/// Trains from `start`, or from where an earlier run stopped, with the twins alongside if there is a `coupling`.
pub fn train(
    training: &Training,
    start: &Cloud,
    coupling: Option<&mut Coupling>,
    resumed: Option<Checkpoint>,
    checkpointer: &dyn Checkpointer,
) -> Run {
    let resumed = resumed.map(|saved| (saved.iterate, Run { arrays: saved.arrays, ..saved.run }));
    driver::train(training, start, resumed, &mut Keeper { coupling, checkpointer }, checkpointer)
}

impl Companion for Keeper<'_, '_> {
    fn next_stop(&self, output: u64) -> u64 {
        self.coupling.as_ref().map_or(output, |coupling| coupling.next_stop(output))
    }

    fn visit(&mut self, elapsed: f64, iterate: &Iterate, is_output: bool) -> Result<(), Stop> {
        self.coupling.as_mut().map_or(Ok(()), |coupling| coupling.visit(elapsed, iterate, is_output))
    }

    fn wants_checkpoint(&self) -> bool {
        self.checkpointer.wants_checkpoint()
    }

    fn save(&self, iterate: Iterate, mut run: Run) {
        let (arrays, coupling) =
            (std::mem::take(&mut run.arrays), self.coupling.as_ref().map(|coupling| coupling.state().clone()));
        self.checkpointer.save(Checkpoint { iterate, run, arrays, coupling });
    }
}
