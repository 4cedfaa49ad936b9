//! The curves of a run, a file for each. `recorder` lists them.

mod by_stage;
mod classification;
mod coefficients;
mod curvature;
mod exact;
mod features;
mod free_energy;
mod hessian;
mod kernel;
mod margin;
mod movement;
mod observables;
mod observation;
mod overlap;
mod recorder;
mod residual;
mod risk;
mod sampling;
mod targets;
mod test_risk;

pub use exact::ExactRisk;
pub use features::tangent_kernel;
pub use hessian::memory as hessian_memory;
pub use kernel::drawn_from;
pub use observation::{Estimated, Observation, Role, Setting};
pub use recorder::Recorder;
pub use risk::{RiskEstimate, RiskEvaluator};
pub use sampling::{affordable_samples, field_on, work_of_input};
