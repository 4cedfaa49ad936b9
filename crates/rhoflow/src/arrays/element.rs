//! How the numbers of an array are stored. No header is trusted with an allocation.

use super::flaw::{Flaw, damaged, fits};
use half::{bf16, f16};
use ndarray::{ArrayD, IxDyn, ShapeBuilder};
use npyz::{DType, Endianness, TypeChar};
use safetensors::Dtype;
use std::io::Read;

pub fn count(shape: &[usize]) -> f64 {
    shape.iter().map(|&length| length as f64).product()
}

/// How one number is stored.
pub struct Element {
    size: usize,
    big_endian: bool,
    /// Appends the numbers in some little-endian bytes.
    decode: fn(&[u8], &mut Vec<f64>),
}

macro_rules! element {
    ($type:ty, $widen:expr) => {
        Element {
            size: size_of::<$type>(),
            big_endian: false,
            decode: |bytes, values| {
                values.extend(bytes.as_chunks().0.iter().map(|&bytes| <$type>::from_le_bytes(bytes)).map($widen))
            },
        }
    };
}

impl Element {
    pub fn big_endian(self) -> Self {
        Self { big_endian: true, ..self }
    }

    pub fn of_tensor(dtype: Dtype) -> Option<Self> {
        Some(match dtype {
            Dtype::F64 => element!(f64, f64::from),
            Dtype::F32 => element!(f32, f64::from),
            Dtype::F16 => element!(f16, f64::from),
            Dtype::BF16 => element!(bf16, f64::from),
            Dtype::I64 => element!(i64, |value| value as f64),
            Dtype::I32 => element!(i32, f64::from),
            Dtype::I16 => element!(i16, f64::from),
            Dtype::I8 => element!(i8, f64::from),
            Dtype::U64 => element!(u64, |value| value as f64),
            Dtype::U32 => element!(u32, f64::from),
            Dtype::U16 => element!(u16, f64::from),
            Dtype::U8 | Dtype::BOOL => element!(u8, f64::from),
            _ => return None,
        })
    }

    pub fn of_numpy(dtype: &DType) -> Option<Self> {
        use Dtype::*;
        let DType::Plain(plain) = dtype else { return None };
        let family: &[Dtype] = match plain.type_char() {
            TypeChar::Float => &[F16, F32, F64],
            TypeChar::Int => &[I8, I16, I32, I64],
            TypeChar::Uint | TypeChar::Bool => &[U8, U16, U32, U64],
            _ => &[],
        };
        let element = Self::of_tensor(*family.iter().find(|dtype| Some(dtype.bitsize() / 8) == plain.num_bytes())?)?;
        Some(Self { big_endian: plain.endianness() == Endianness::Big, ..element })
    }

    pub fn array(&self, mut source: impl Read, shape: &[usize], fortran: bool) -> Result<ArrayD<f64>, Flaw> {
        const CHUNK: usize = 8192;
        fits(8.0 * count(shape))?;
        let count = count(shape) as usize;
        let (mut values, mut buffer) = (Vec::with_capacity(count), vec![0; CHUNK.min(count) * self.size]);
        while values.len() < count {
            let bytes = &mut buffer[..CHUNK.min(count - values.len()) * self.size];
            source.read_exact(bytes).map_err(damaged)?;
            if self.big_endian {
                bytes.chunks_mut(self.size).for_each(<[u8]>::reverse);
            }
            (self.decode)(bytes, &mut values);
        }
        ArrayD::from_shape_vec(IxDyn(shape).set_f(fortran), values).map_err(damaged)
    }
}
