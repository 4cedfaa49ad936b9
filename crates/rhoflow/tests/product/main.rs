//! The product as users meet it: through the binary, and through the library where a number must be seen exactly.

mod arrays;
mod bad_input;
mod classes;
mod commands;
mod documents;
mod downloads;
mod folders;
mod gallery;
mod long_runs;
mod never_panics;
mod own_data;
mod pytorch;
mod released;
mod settings;
mod sweeps;
mod systems;
mod tables;
mod test_dir;
