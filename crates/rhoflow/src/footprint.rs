//! Refuses a command whose footprint does not fit in memory.

use crate::memory;
use rhoflow_core::Refusal;
use rhoflow_core::study::Footprint;

pub fn check(footprint: Footprint) -> Result<(), Refusal> {
    let (total, Footprint { known, refusal, .. }) = (footprint.total(), footprint);
    let fits = memory::check_room(known).and_then(|()| memory::check(known));
    fits.map_err(|need| Refusal { message: format!("{} {need}", refusal.message), ..refusal })?;
    memory::check_room(total).map_err(|need| {
        let message = format!("with room to refine the limit, the work {need}");
        Refusal::new("solver.tolerance", message, "raise the `ulimit`; temperature and tight tolerances take most")
    })
}
