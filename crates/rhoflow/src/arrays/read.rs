//! Reads arrays of any real type and either memory order.

use super::element::{Element, count};
use super::flaw::{damaged, fits, unopened};
use super::{Arrays, Flaw, Format, flaw, idx, tuple};
use ndarray::{ArrayD, IxDyn, ShapeBuilder};
use npyz::{DType, NpyFile, NpyHeader, Order, TypeChar};
use safetensors::SafeTensors;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

/// One array of a file.
pub enum Entry {
    Numbers(ArrayD<f64>),
    Words(ArrayD<String>),
    /// Of another type, or not asked for.
    Unread(Flaw),
}

impl Entry {
    pub fn numbers(self) -> Result<ArrayD<f64>, Flaw> {
        match self {
            Self::Numbers(array) => Ok(array),
            Self::Words(_) => {
                Err(flaw("holds text", "save numbers; only the `y` of an .npz in `data.path` may be words"))
            }
            Self::Unread(flaw) => Err(flaw),
        }
    }
}

impl Arrays {
    pub fn read(path: &Path) -> Result<Self, Flaw> {
        let remedy = "write it with `numpy.save`, `numpy.savez` or `safetensors.torch.save_file`";
        let Some(format) = Format::of(path) else {
            let array =
                idx::open(path)?.ok_or_else(|| flaw("is not a .npy, .npz, .safetensors or IDX file", remedy))?;
            return Ok(Self(vec![(idx::NAME.to_owned(), array)]));
        };
        let entries = entries(File::open(path).map_err(unopened)?, format, |_| true)?;
        entries.into_iter().map(|(name, entry)| Ok((name, entry.numbers()?))).collect::<Result<_, _>>().map(Self)
    }
}

/// Every array of a file. Of an `.npz`, only those whose names are `wanted` are unpacked.
pub fn entries(file: File, format: Format, wanted: fn(&str) -> bool) -> Result<Vec<(String, Entry)>, Flaw> {
    let size = file.metadata().map_err(damaged)?.len();
    match format {
        Format::Npy => Ok(vec![(String::new(), npy(BufReader::new(file), size)?)]),
        Format::Npz => npz(file, wanted),
        Format::Safetensors => safetensors(file, size),
    }
}

fn unreal(name: impl Display) -> Entry {
    let remedy = "save plain arrays: numbers by `.astype(float)`, and labels that are words by `.astype(str)`";
    Entry::Unread(flaw(format!("holds values of type {name}"), remedy))
}

fn npz(file: File, wanted: fn(&str) -> bool) -> Result<Vec<(String, Entry)>, Flaw> {
    let mut archive = zip::ZipArchive::new(BufReader::new(file)).map_err(damaged)?;
    let entries = (0..archive.len()).map(|index| {
        let member = archive.by_index(index).map_err(damaged)?;
        let (name, size) = (member.name().map_err(damaged)?.trim_end_matches(".npy").to_owned(), member.size());
        let entry = if wanted(&name) { npy(member, size)? } else { unreal("unknown") };
        Ok((name, entry))
    });
    entries.collect()
}

/// One array, from a source of `size` bytes.
fn npy(mut source: impl Read, size: u64) -> Result<Entry, Flaw> {
    let header = NpyHeader::from_reader(&mut source).map_err(damaged)?;
    let (dtype, fortran) = (header.dtype(), header.order() == Order::Fortran);
    let shape: Vec<usize> = header.shape().iter().map(|&length| length as usize).collect();
    let is_text =
        matches!(&dtype, DType::Plain(it) if matches!(it.type_char(), TypeChar::UnicodeStr | TypeChar::ByteStr));
    let element = Element::of_numpy(&dtype);
    let Some(width) = dtype.num_bytes().filter(|_| is_text || element.is_some()) else {
        return Ok(unreal(dtype.descr()));
    };
    if count(&shape).max(1.0) * width.max(1) as f64 > size as f64 {
        return Err(damaged(format!("its header claims shape {}, but there are {size} bytes", tuple(&shape))));
    }
    let entry = match element {
        Some(element) => Entry::Numbers(element.array(&mut source, &shape, fortran)?),
        None => {
            fits(count(&shape) * (size_of::<String>() + width) as f64)?;
            let words = NpyFile::with_header(header, &mut source).into_vec().map_err(damaged)?;
            Entry::Words(ArrayD::from_shape_vec(IxDyn(&shape).set_f(fortran), words).map_err(damaged)?)
        }
    };
    // A zip entry's checksum is tested at its end.
    io::copy(&mut source, &mut io::sink()).map_err(damaged)?;
    Ok(entry)
}

fn safetensors(mut file: File, size: u64) -> Result<Vec<(String, Entry)>, Flaw> {
    fits(2.0 * size as f64)?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).map_err(damaged)?;
    let mut tensors = SafeTensors::deserialize(&bytes).map_err(damaged)?.tensors();
    tensors.sort_by(|(one, _), (other, _)| one.cmp(other));
    let entries = tensors.into_iter().map(|(name, tensor)| match Element::of_tensor(tensor.dtype()) {
        Some(element) => Ok((name, Entry::Numbers(element.array(tensor.data(), tensor.shape(), false)?))),
        None => Ok((name, unreal(tensor.dtype()))),
    });
    entries.collect()
}
