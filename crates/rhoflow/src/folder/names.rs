//! The names of what a folder holds.

pub const MANIFEST: &str = "job.json";
pub const ENCODING: &str = "data.json";
pub const RESULT: &str = "result.json";
pub const SETTINGS: &str = "experiment.toml";
pub const CHECKPOINT: &str = "checkpoint.bin";
pub const REPORT: &str = "report.html";
pub const MOVIE: &str = "movie.gif";
pub const TASKS: &str = "tasks";
