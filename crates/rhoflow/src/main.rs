use std::process::ExitCode;

/// The solvers free and take again megabytes at every step, which the system's allocator would hand back each time.
/// The Python module does without it, since it would hold on to the memory of a finished call.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    restart_if_memory_is_limited();
    rhoflow::cli::program(std::env::args_os()).into()
}

/// The allocators set address space aside by the gigabyte, which a `ulimit` counts as used. They read their settings
/// before `main`, so only a new start can change them.
#[cfg(target_os = "linux")]
fn restart_if_memory_is_limited() {
    use std::os::unix::process::CommandExt;
    const THRIFT: [(&str, &str); 3] =
        [("MIMALLOC_ARENA_RESERVE", "32MiB"), ("MIMALLOC_ARENA_MAX_OBJECT_SIZE", "8MiB"), ("MALLOC_ARENA_MAX", "1")];
    let unset = Vec::from_iter(THRIFT.into_iter().filter(|(name, _)| std::env::var_os(name).is_none()));
    if !unset.is_empty()
        && rhoflow::process::room().is_some()
        && let Ok(program) = std::env::current_exe()
    {
        // It returns only if it fails, and then the work goes on in what room there is.
        let _ = std::process::Command::new(program).args(std::env::args_os().skip(1)).envs(unset).exec();
    }
}
