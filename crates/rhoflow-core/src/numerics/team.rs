//! Threads that add up their parts every microsecond or so, which is far too often for any of them to sleep.
//!
//! The work is cut into shards by its size alone, and their parts are added in order. So it changes no bit how many
//! threads turn up, and the clock may decide that.

use super::sharing::SharingTrial;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

/// How long idle threads get to turn up.
const GATHERING: Duration = Duration::from_micros(150);

/// One thread of a team, during a job.
pub struct Member<'a> {
    mailboxes: &'a Mailboxes,
    rank: usize,
    /// The members' number, and this one's rounds so far.
    size: usize,
    round: u64,
    waited: Duration,
}

struct Mailboxes {
    /// For each member, in the even and the odd rounds: no member is more than one round ahead of another.
    lines: Vec<[Vec<Line>; 2]>,
    shards: usize,
    /// Set when a member panics, for which the others would wait for ever.
    broken: AtomicBool,
}

/// Some parts with the round that they are from, which reach another core in one piece.
#[derive(Default)]
#[repr(C, align(128))]
struct Line {
    round: AtomicU64,
    parts: [AtomicU64; IN_LINE],
}

const IN_LINE: usize = 7;

/// The shards of one member.
fn share(rank: usize, size: usize, shards: usize) -> Range<usize> {
    rank * shards / size..(rank + 1) * shards / size
}

/// Shares out the shards among the idle threads of the pool, if that pays, and each runs `job` on its own.
/// Every member must go through the same rounds, each of at most this many `sums`, and give the pool no work.
pub fn run<S: Send>(
    sharing: &mut SharingTrial,
    shards: &mut [S],
    sums: usize,
    job: impl Fn(&mut [S], &mut Member) + Sync,
) {
    let threads = rayon::current_thread_index().map_or(1, |_| rayon::current_num_threads()).min(shards.len());
    let wanted = if threads > 1 && sharing.says_alone() { 1 } else { threads };
    let lines = || (0..(shards.len() * sums).div_ceil(IN_LINE)).map(|_| Line::default()).collect();
    let mailboxes = Mailboxes {
        lines: (0..wanted).map(|_| [lines(), lines()]).collect(),
        shards: shards.len(),
        broken: false.into(),
    };
    let work = |rank: usize, size: usize, own: &mut [S]| {
        let mut member = Member { mailboxes: &mailboxes, rank, size, round: 0, waited: Duration::ZERO };
        job(own, &mut member);
        member.waited
    };
    if wanted == 1 {
        work(0, 1, shards);
        return;
    }
    let started = Instant::now();
    let (size, waited) = together(shards, wanted, &work);
    // The member who waited most shows best how long a share takes, though company slows it by a tenth or so.
    let (elapsed, waited) = (started.elapsed().as_secs_f64(), waited.as_secs_f64());
    sharing.book(if size == 1 { -GATHERING.as_secs_f64() } else { 0.9 * size as f64 * (elapsed - waited) - elapsed });
}

/// Runs `work` on this thread and on those that turn up. Returns their number, and the longest that one of them waited.
fn together<S: Send>(
    mut shards: &mut [S],
    wanted: usize,
    work: &(impl Fn(usize, usize, &mut [S]) -> Duration + Sync),
) -> (usize, Duration) {
    let (arrived, size, longest) = (AtomicUsize::new(1), AtomicUsize::new(0), Mutex::new(Duration::ZERO));
    let shares = Mutex::new(Vec::new());
    let take_part = |rank: usize| {
        wait(|| size.load(Acquire) > 0);
        let own = shares.lock().expect("no holder panics").get_mut(rank).and_then(Option::take);
        let waited = own.map_or(Duration::ZERO, |own| work(rank, size.load(Relaxed), own));
        let mut longest = longest.lock().expect("no holder panics");
        *longest = waited.max(*longest);
    };
    rayon::in_place_scope(|scope| {
        (1..wanted).for_each(|_| scope.spawn(|_| take_part(arrived.fetch_add(1, Relaxed))));
        let (started, count) = (Instant::now(), shards.len());
        while arrived.load(Relaxed) < wanted && started.elapsed() < GATHERING {
            std::hint::spin_loop();
        }
        let present = arrived.load(Relaxed);
        let own = |rank| shards.split_off_mut(..share(rank, present, count).len());
        *shares.lock().expect("no holder panics") = (0..present).map(own).collect();
        size.store(present, Release);
        take_part(0);
    });
    (size.into_inner(), longest.into_inner().expect("no holder panics"))
}

impl Member<'_> {
    /// Gives the others this round's parts of its own shards, one shard after another.
    pub fn post(&mut self, parts: &[f64]) {
        self.round += 1;
        for (line, parts) in self.mailboxes.lines[self.rank][self.round as usize % 2].iter().zip(parts.chunks(IN_LINE))
        {
            line.parts.iter().zip(parts).for_each(|(slot, part)| slot.store(part.to_bits(), Relaxed));
            line.round.store(self.round, Release);
        }
    }

    /// Waits for the parts of all shards, and adds them up.
    pub fn collect(&mut self, sums: &mut [f64]) {
        sums.fill(0.0);
        let (mailboxes, round) = (self.mailboxes, self.round);
        for (rank, lines) in mailboxes.lines[..self.size].iter().enumerate() {
            let count = sums.len()
                * if self.size == 1 { mailboxes.shards } else { share(rank, self.size, mailboxes.shards).len() };
            for (index, sum) in (0..count).zip((0..sums.len()).cycle()) {
                let line = &lines[round as usize % 2][index / IN_LINE];
                if line.round.load(Acquire) != round {
                    self.waited += wait(|| line.round.load(Acquire) == round || mailboxes.broken.load(Relaxed));
                }
                sums[sum] += f64::from_bits(line.parts[index % IN_LINE].load(Relaxed));
            }
        }
    }
}

impl Drop for Member<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.mailboxes.broken.store(true, Relaxed);
        }
    }
}

/// Spins until `is_over`, and says how long that took. After a while it offers its core to whoever it may be waiting for.
fn wait(is_over: impl Fn() -> bool) -> Duration {
    let started = Instant::now();
    for turn in 0u64.. {
        match turn {
            _ if is_over() => break,
            0..1000 => std::hint::spin_loop(),
            _ => std::thread::yield_now(),
        }
    }
    started.elapsed()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each shard's value after rounds in which all move by a share of their sum.
    fn iterate(threads: usize, fails: bool) -> Vec<f64> {
        let mut values: Vec<f64> = (1..=7).map(|i| f64::from(i).sqrt()).collect();
        let job = |own: &mut [f64], member: &mut Member| {
            for round in 0..200 {
                assert!(!(fails && round == 100 && member.rank == 0), "a member fails");
                let mut sum = [0.0];
                member.post(own);
                member.collect(&mut sum);
                own.iter_mut().for_each(|value| *value += 0.01 * sum[0].sin());
            }
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| (0..20).for_each(|_| run(&mut SharingTrial::default(), &mut values, 1, job)));
        values
    }

    #[test]
    fn the_number_of_threads_changes_no_bit() {
        assert!([2, 3, 9].iter().all(|&threads| iterate(threads, false) == iterate(1, false)));
    }

    #[test]
    #[should_panic = "a member fails"]
    fn nobody_waits_for_a_member_that_has_panicked() {
        iterate(2, true);
    }
}
