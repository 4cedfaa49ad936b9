//! Chooses the reader for a file by its first bytes or, failing that, by its name.

use super::{Table, archive, delimited, parquet};
use crate::arrays::{Flaw, Format, flaw, gzip, idx, unopened};
use std::fs::File;
use std::io::{BufRead, BufReader, Seek};
use std::path::Path;

/// With the first byte of what follows the signature, since `PAR1` may also name a column of text.
const PARQUET: &[u8] = b"PAR1\x15";
const NPY: &[u8] = b"\x93NUMPY";
const ZIP: &[u8] = b"PK\x03\x04";

enum FileFormat {
    Parquet,
    Arrays(Format),
    Gzip,
    Text,
}

impl FileFormat {
    fn of(start: &[u8], path: &Path) -> Self {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let names_an_array = || start.array_windows().any(|bytes| bytes == b".npy");
        if start.starts_with(PARQUET) {
            Self::Parquet
        } else if start.starts_with(NPY) {
            Self::Arrays(Format::Npy)
        } else if start.starts_with(ZIP) && names_an_array() {
            Self::Arrays(Format::Npz)
        } else if start.starts_with(gzip::SIGNATURE) {
            Self::Gzip
        } else if ["parquet", "parq", "pq"].contains(&extension.as_str()) {
            Self::Parquet
        } else {
            Format::of(path).map_or(Self::Text, Self::Arrays)
        }
    }
}

impl Table {
    pub fn read(path: &Path) -> Result<Self, Flaw> {
        if let Some(text) = path.to_str().and_then(crate::bundled::table) {
            return delimited::read(text.as_bytes(), text.len() as u64);
        }
        if path.is_dir() {
            let remedy = "name one file; join the parts of a Parquet folder by \
                          `pandas.read_parquet(folder).to_parquet(file)`";
            return Err(flaw("is a folder, and not one file", remedy));
        }
        let file = File::open(path).map_err(unopened)?;
        let size = file.metadata().map_err(unopened)?.len();
        // Text may come through a pipe, which cannot be read twice.
        let mut source = BufReader::new(file);
        match FileFormat::of(source.fill_buf().map_err(unopened)?, path) {
            FileFormat::Parquet => parquet::read(source.into_inner()),
            FileFormat::Arrays(format) => {
                source.rewind().map_err(unopened)?;
                archive::read(source.into_inner(), format)
            }
            FileFormat::Gzip => stream(gzip::inflated(source, size), size),
            FileFormat::Text => stream(source, size),
        }
    }
}

/// IDX, or text.
fn stream(mut source: impl BufRead, size: u64) -> Result<Table, Flaw> {
    idx::read(&mut source)?.map_or_else(|| delimited::read(source, size), |x| Table::of_arrays(x, None))
}
