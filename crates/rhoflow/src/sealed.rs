//! Values as bytes that are stored or sent: a signature, the format's number, MessagePack with the names of the fields,
//! and a checksum of all that. Numbers keep every bit.

use crate::Error;
use crate::stamp::{FORMAT, check_format};
use serde::Serialize;
use serde::de::DeserializeOwned;
use twox_hash::XxHash64;

const SIGNATURE: &[u8; 8] = b"rhoflow\0";

/// A hash that is the same in every release.
pub fn digest(bytes: &[u8]) -> u64 {
    XxHash64::oneshot(0, bytes)
}

pub fn seal(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = [*SIGNATURE, FORMAT.to_le_bytes()].concat();
    rmp_serde::encode::write_named(&mut bytes, value).expect("it is plain data");
    bytes.extend(digest(&bytes).to_le_bytes());
    bytes
}

/// `subject` names the bytes in a message, and `remedy` says what to do if they are damaged.
pub fn unseal<T: DeserializeOwned>(bytes: &[u8], subject: &str, remedy: &str) -> Result<T, Error> {
    let damaged = |reason: &str| Error::input(format!("{subject} is damaged: {reason}"), remedy);
    let cut = || damaged("it is truncated, or was altered");
    let (format, rest) = bytes.strip_prefix(SIGNATURE).and_then(<[u8]>::split_first_chunk).ok_or_else(cut)?;
    check_format(subject, u64::from_le_bytes(*format), "")?;
    let (body, sum) = rest.split_last_chunk().ok_or_else(cut)?;
    if u64::from_le_bytes(*sum) != digest(&bytes[..bytes.len() - sum.len()]) {
        return Err(cut());
    }
    rmp_serde::from_slice(body).map_err(|error| damaged(&error.to_string()))
}
