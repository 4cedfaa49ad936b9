//! Progress and messages, on standard error.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rhoflow_core::Monitor;
use rhoflow_core::study::Checkpointer;
use std::io::{IsTerminal, Write, stderr};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

const TICKS: f64 = 1000.0;
/// Work that is done by then shows no bar.
const PATIENCE: Duration = Duration::from_millis(300);

pub struct Terminal<'a> {
    stop: &'a AtomicBool,
    quiet: bool,
    /// Whether a report will be drawn.
    pub draws: bool,
    /// When the bar may first be drawn, if ever.
    due: Option<Instant>,
    bar: OnceLock<ProgressBar>,
    /// The stage that the bar shows.
    stage: Mutex<String>,
}

impl<'a> Terminal<'a> {
    pub fn new(stop: &'a AtomicBool, quiet: bool) -> Self {
        let due = (!quiet && stderr().is_terminal()).then(|| Instant::now() + PATIENCE);
        Self { stop, quiet, draws: true, due, bar: OnceLock::new(), stage: Mutex::default() }
    }
}

fn new_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {bar:32.cyan/dim} {percent:>3}%  {elapsed}").expect("it is valid");
    ProgressBar::new(TICKS as u64).with_style(style.progress_chars("━╸─")).with_finish(ProgressFinish::AndClear)
}

impl Checkpointer for Terminal<'_> {}

impl Monitor for Terminal<'_> {
    fn progress(&self, stage: &str, done: f64) {
        if self.due.is_some_and(|due| Instant::now() >= due)
            && let Ok(mut shown) = self.stage.try_lock()
        {
            let bar = self.bar.get_or_init(new_bar);
            if *shown != stage {
                stage.clone_into(&mut shown);
                bar.set_message(stage.to_owned());
            }
            bar.set_position((done * TICKS) as u64);
        }
    }

    fn announce(&self, message: &str) {
        match self.bar.get() {
            _ if self.quiet => {}
            Some(bar) => bar.suspend(|| tell(message)),
            None => tell(message),
        }
    }

    fn wants_tracers(&self) -> bool {
        self.draws
    }

    fn cancelled(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}

/// A line on standard error. If that is closed, there is nowhere left to say so.
pub fn tell(message: &str) {
    let _ = writeln!(anstream::stderr(), "{message}");
}
