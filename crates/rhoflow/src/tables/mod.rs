//! Rows of data, from text, Parquet or arrays. A bad cell is a fault only once its column is used.

mod archive;
mod arrow;
mod cell;
mod column;
mod delimited;
mod open;
mod parquet;
mod roles;
mod sample;
mod sparse;
mod table;
mod text_format;

pub use cell::{is_quantity, truth};
pub use column::{Cell, Column, MOST_KINDS};
pub use table::{Naming, Table, row_major};
