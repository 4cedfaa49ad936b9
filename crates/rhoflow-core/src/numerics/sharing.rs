//! Whether sharing short jobs among threads pays. It does not while other work keeps the cores busy.
//!
//! The clock decides, so a job must give the same bits alone and shared.

use super::parallel::WORTH_A_THREAD;
use std::time::{Duration, Instant};

/// The seconds that sharing may lose before it has gained any: a thread takes a while to wake, and to find a free core.
const TRIAL: f64 = 0.003;
/// The most seconds of gains that may be lost again.
const MOST_CREDIT: f64 = 0.01;
/// The first rest from sharing, and the longest. Each is four times the last, until sharing has paid.
const RESTS: (Duration, Duration) = (Duration::from_millis(60), Duration::from_secs(1));
/// Work that outlasts a thread's wait for a core.
const LONG_JOB: f64 = 100.0 * WORTH_A_THREAD;

#[derive(Clone, Default)]
pub struct SharingTrial {
    credit: f64,
    rest: Duration,
    alone_until: Option<Instant>,
    /// The jobs so far, and the most work in a second that one did alone.
    jobs: u64,
    speed: f64,
}

impl SharingTrial {
    pub fn says_alone(&self) -> bool {
        self.alone_until.is_some_and(|end| Instant::now() < end)
    }

    /// Books the seconds that sharing a job has `saved`.
    pub fn book(&mut self, saved: f64) {
        self.credit = (self.credit + saved).min(MOST_CREDIT);
        if self.credit == MOST_CREDIT {
            self.rest = Duration::ZERO;
        } else if self.credit < -TRIAL {
            (self.credit, self.rest) = (0.0, (4 * self.rest).clamp(RESTS.0, RESTS.1));
            self.alone_until = Some(Instant::now() + self.rest);
        }
    }

    /// Runs one of many like jobs, and tells it whether to share. Ever fewer of them go alone to show how long that takes.
    pub fn run<R>(&mut self, work: f64, job: impl FnOnce(bool) -> R) -> R {
        if work > LONG_JOB {
            return job(true);
        }
        self.jobs += 1;
        let (is_shared, started) = (!self.jobs.is_power_of_two() && !self.says_alone(), Instant::now());
        let result = job(is_shared);
        let seconds = started.elapsed().as_secs_f64();
        if is_shared {
            self.book(work / self.speed - seconds);
        } else {
            self.speed = self.speed.max(work / seconds);
        }
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gains_cover_a_loss_only_so_far() {
        let mut sharing = SharingTrial::default();
        [-0.5 * TRIAL, 100.0, -MOST_CREDIT].into_iter().for_each(|saved| sharing.book(saved));
        assert!(sharing.alone_until.is_none());
        sharing.book(-2.0 * TRIAL);
        assert!(sharing.alone_until.is_some());
    }
}
