//! Gzipped files, under a cap on what they inflate to.

use flate2::bufread::MultiGzDecoder;
use std::io::{self, BufRead, BufReader, Read};

pub const SIGNATURE: &[u8] = b"\x1f\x8b";

/// Any file may inflate to this many bytes, and to so many times its own size more. Tables of mostly zeros reach about 200.
const ALWAYS: u64 = 1 << 28;
const MOST_RATIO: u64 = 400;

struct Capped<R> {
    source: R,
    left: u64,
}

impl<R: Read> Read for Capped<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        let message = || format!("it inflates to over {MOST_RATIO} times its size; if it is meant to, unpack it first");
        self.left = self.left.checked_sub(count as u64).ok_or_else(|| io::Error::other(message()))?;
        Ok(count)
    }
}

/// The contents of a gzipped file of this `size`. That of a pipe is 0, and counts as no limit.
pub fn inflated(source: impl BufRead, size: u64) -> impl BufRead {
    let left = if size == 0 { u64::MAX } else { size.saturating_mul(MOST_RATIO).saturating_add(ALWAYS) };
    BufReader::new(Capped { source: MultiGzDecoder::new(source), left })
}
