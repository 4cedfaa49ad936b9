//! Pools of as many threads as the system allows. Their number changes no result, so fewer only take longer.

use crate::{Error, process};
use rayon::{ThreadBuilder, ThreadPool, ThreadPoolBuilder};
use std::num::NonZero;

/// The address space that a thread takes: its stack, and the heap that the C library sets aside for it.
const THREAD_BYTES: f64 = 70e6;
/// The share of a limit on memory that may go to threads.
const THREADS_SHARE: f64 = 0.2;

/// Gives `work` a pool of at most `wanted` threads, by default one for each core, and joins them afterwards.
/// It fails if not even one can be started.
pub fn with_pool<T>(wanted: Option<usize>, work: impl FnOnce(&ThreadPool) -> T) -> Result<T, Error> {
    let affordable = affordable();
    let mut count = wanted.unwrap_or_else(cores).min(affordable.unwrap_or(usize::MAX)).max(1);
    let mut work = Some(work);
    loop {
        let built = ThreadPoolBuilder::new().num_threads(count).build_scoped(ThreadBuilder::run, |pool| {
            if affordable.is_some() {
                // The room that is left is known only once every thread has taken its own.
                pool.broadcast(|_| drop(std::hint::black_box(Box::new(0))));
            }
            work.take().expect("only one pool is built")(pool)
        });
        match built {
            Ok(done) => return Ok(done),
            Err(error) if count == 1 => return Err(no_thread(error)),
            Err(_) => count /= 2,
        }
    }
}

/// Runs `work` in such a pool or, if there is no room for one, on the calling thread, which stays a pool of its own.
pub(crate) fn install<T: Send>(wanted: Option<usize>, work: impl Fn() -> T + Sync) -> Result<T, Error> {
    if affordable() != Some(0)
        && let Ok(done) = with_pool(wanted, |pool| pool.install(&work))
    {
        return Ok(done);
    }
    Ok(ThreadPoolBuilder::new().num_threads(1).use_current_thread().build().map_err(no_thread)?.install(&work))
}

/// How many a limit on memory allows, if there is one.
fn affordable() -> Option<usize> {
    process::room().map(|room| (THREADS_SHARE * room.bytes / THREAD_BYTES) as usize)
}

/// Rayon's own default.
fn cores() -> usize {
    let stated = std::env::var("RAYON_NUM_THREADS").ok().and_then(|count| count.parse().ok());
    stated.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZero::get)
}

fn no_thread(error: rayon::ThreadPoolBuildError) -> Error {
    let remedy = "end some processes, or raise `ulimit -u`, `ulimit -v` or the container's limit on processes";
    Error::input(format!("not even one thread can be started: {error}"), remedy)
}
