//! Rows of data, from CSV, TSV, Parquet or arrays. A bad cell is a fault only once its column is used.

mod archive;
mod arrow;
mod cell;
mod column;
mod delimited;
mod open;
mod parquet;
mod roles;
mod sample;
mod table;
mod text_format;

pub use column::{Cell, Column};
pub use table::{Naming, Table, row_major};
