//! Results, on standard output.

use crate::Error;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

/// A reader that has seen enough, as `head` does, is no failure.
pub fn print(text: &str) -> Result<(), Error> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.map_err(Error::writing(Path::new("to standard output"))),
    }
}
