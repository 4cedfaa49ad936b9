//! Long work runs on threads of its own, while the calling thread shows its progress and listens for Ctrl-C.
//!
//! Each call starts and joins its own pool. Rayon's global one would be left without threads by a fork.

use crate::convert::OrRaise;
use pyo3::prelude::*;
use rhoflow_core::Monitor;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

const TICK: Duration = Duration::from_millis(50);

/// Where the work leaves its news, so that it never waits for the GIL.
#[derive(Default)]
pub struct Board {
    stop: AtomicBool,
    news: Mutex<News>,
}

#[derive(Default)]
struct News {
    stage: String,
    done: f64,
    messages: Vec<String>,
}

impl Board {
    fn news(&self) -> MutexGuard<'_, News> {
        self.news.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Monitor for Board {
    fn progress(&self, stage: &str, done: f64) {
        if let Ok(mut news) = self.news.try_lock() {
            stage.clone_into(&mut news.stage);
            news.done = done;
        }
    }

    fn announce(&self, message: &str) {
        self.news().messages.push(message.to_owned());
    }

    fn cancelled(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}

/// How to run: on how many threads, and with which `tick(stage, done, messages)` to call now and then.
#[derive(Default, FromPyObject)]
pub struct Watch {
    threads: Option<usize>,
    tick: Option<Py<PyAny>>,
}

impl Watch {
    /// What the work gave, and the exception of a signal or of `tick` that told it to stop early, if any did.
    pub fn run<T: Send>(&self, py: Python, work: impl FnOnce(&Board) -> T + Send) -> PyResult<(T, Option<PyErr>)> {
        let (board, mut raised) = (&Board::default(), None);
        let attend = |pool: &rayon::ThreadPool| {
            let (sender, receiver) = channel();
            pool.in_place_scope(|scope| {
                scope.spawn(move |_| drop(sender.send(work(board))));
                loop {
                    let received = receiver.recv_timeout(TICK);
                    if let Err(error) = Python::attach(|py| self.tick(py, board)) {
                        board.stop.store(true, Ordering::Relaxed);
                        raised.get_or_insert(error);
                    }
                    if !matches!(received, Err(RecvTimeoutError::Timeout)) {
                        return received;
                    }
                }
            })
        };
        let received = py.detach(|| rhoflow::threads::with_pool(self.threads, attend)).or_raise()?;
        Ok((received.expect("the scope passes on a panic"), raised))
    }

    /// For work that is of no use if it is stopped.
    pub fn finish<T: Send>(&self, py: Python, work: impl FnOnce(&Board) -> PyResult<T> + Send) -> PyResult<T> {
        let (result, raised) = self.run(py, work)?;
        raised.map_or(result, Err)
    }

    fn tick(&self, py: Python, board: &Board) -> PyResult<()> {
        py.check_signals()?;
        let Some(tick) = &self.tick else { return Ok(()) };
        let news = {
            let mut news = board.news();
            (news.stage.clone(), news.done, std::mem::take(&mut news.messages))
        };
        tick.call1(py, news).map(drop)
    }
}
