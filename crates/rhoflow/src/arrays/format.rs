//! The formats of files of arrays, told by their extensions.

use std::path::Path;

#[derive(Clone, Copy)]
pub(crate) enum Format {
    Npy,
    Npz,
    Safetensors,
}

impl Format {
    pub(crate) fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "npy" => Some(Self::Npy),
            "npz" => Some(Self::Npz),
            "safetensors" => Some(Self::Safetensors),
            _ => None,
        }
    }
}
