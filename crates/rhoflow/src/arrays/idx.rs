//! IDX, the format of MNIST: two zero bytes, the type, the number of axes, their lengths, and then big-endian values.

use super::element::Element;
use super::flaw::{damaged, unopened};
use super::{Flaw, gzip};
use ndarray::ArrayD;
use safetensors::Dtype;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

/// What its one array is called.
pub const NAME: &str = "idx";

const TYPES: [(u8, Dtype); 6] = [
    (0x08, Dtype::U8),
    (0x09, Dtype::I8),
    (0x0b, Dtype::I16),
    (0x0c, Dtype::I32),
    (0x0d, Dtype::F32),
    (0x0e, Dtype::F64),
];
const MOST_AXES: u8 = 8;

/// The type and the number of axes, if a file that starts so is IDX.
pub fn header(start: &[u8]) -> Option<(Dtype, u8)> {
    let &[0, 0, code, axes @ 1..=MOST_AXES] = start.first_chunk()? else { return None };
    TYPES.into_iter().find(|&(known, _)| known == code).map(|(_, dtype)| (dtype, axes))
}

/// `None` if it is not IDX.
pub fn read(mut source: impl BufRead) -> Result<Option<ArrayD<f64>>, Flaw> {
    let Some((dtype, axes)) = header(source.fill_buf().map_err(unopened)?) else { return Ok(None) };
    let mut words = vec![[0; 4]; 1 + usize::from(axes)];
    source.read_exact(words.as_flattened_mut()).map_err(damaged)?;
    let shape: Vec<usize> = words[1..].iter().map(|&bytes| u32::from_be_bytes(bytes) as usize).collect();
    let array = Element::of_tensor(dtype).expect("each type is real").big_endian().array(&mut source, &shape, false)?;
    // A gzip's checksum is tested at its end.
    match io::copy(&mut source.take(1), &mut io::sink()).map_err(damaged)? {
        0 => Ok(Some(array)),
        _ => Err(damaged("it goes on after its last value")),
    }
}

/// The same of a file, gzipped or not.
pub fn open(path: &Path) -> Result<Option<ArrayD<f64>>, Flaw> {
    let file = File::open(path).map_err(unopened)?;
    let (size, mut source) = (file.metadata().map_err(unopened)?.len(), BufReader::new(file));
    if source.fill_buf().map_err(unopened)?.starts_with(gzip::SIGNATURE) {
        read(gzip::inflated(source, size))
    } else {
        read(source)
    }
}
