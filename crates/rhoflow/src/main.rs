use signal_hook::consts::SIGINT;
use signal_hook::flag;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// The solvers free and take again megabytes at every step, which the system's allocator would hand back each time.
/// The Python module does without it, since it would hold on to the memory of a finished call.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::io::Result<ExitCode> {
    // Every Ctrl-C only asks to stop: launchers such as `timeout` send it twice, which must not cost the result.
    let stop = Arc::new(AtomicBool::new(false));
    flag::register(SIGINT, Arc::clone(&stop))?;
    // Past a limit on the size of files, a write should fail as on a full disk, and not end the process.
    #[cfg(unix)]
    flag::register(signal_hook::consts::SIGXFSZ, Arc::default())?;
    Ok(rhoflow::cli::main(std::env::args_os(), &stop).into())
}
