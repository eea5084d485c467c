//! The short checksum in the names of refs and patches, in exported mail, and in comparisons.

use sha2::{Digest, Sha256};

/// The first `digits` hex digits of the SHA-256 of `data`. Users keep these, so they cannot change.
pub fn checksum(data: impl AsRef<[u8]>, digits: usize) -> String {
    let mut hex = faster_hex::hex_string(&Sha256::digest(data));
    hex.truncate(digits);
    hex
}
