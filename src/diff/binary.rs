//! Decodes one direction of a `GIT binary patch`: a whole file or a delta, deflated and
//! base85-encoded.

use bstr::ByteSlice;

use super::cursor::Cursor;
use crate::error::Problem;

/// The limit on one diff's decompressed binary data, counting both directions.
pub const MAX_UNPACKED_BYTES: usize = 256 << 20;

const DIGITS: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

#[derive(Clone, Debug)]
pub struct Block {
    /// The block's original text, with LF line endings.
    pub text: Vec<u8>,
    is_delta: bool,
    data: Vec<u8>,
}

/// Decodes a line: a letter for the byte count, then five digits for every four bytes.
fn base85_line(line: &[u8]) -> Option<Vec<u8>> {
    let value = |digit: &u8| memchr::memchr(*digit, DIGITS);
    let (length, digits) = line.split_first()?;
    let length = value(length).filter(|_| length.is_ascii_alphabetic())? - 9;
    if digits.len() != length.div_ceil(4) * 5 {
        return None;
    }
    let mut bytes = Vec::with_capacity(52);
    for group in digits.chunks(5) {
        let word =
            group.iter().try_fold(0, |word, digit| Some(word * 85 + value(digit)? as u64))?;
        bytes.extend(u32::try_from(word).ok()?.to_be_bytes());
    }
    bytes.truncate(length);
    Some(bytes)
}

/// A delta starts with the old and the new size, as varints of seven bits per byte.
fn delta_sizes(delta: &mut &[u8]) -> Option<(usize, usize)> {
    let mut size = || {
        let last = delta.iter().take(8).position(|byte| byte & 0x80 == 0)?;
        let bytes = delta.split_off(..=last)?.iter().rev();
        usize::try_from(bytes.fold(0, |size, byte| size << 7 | u64::from(byte & 0x7f))).ok()
    };
    Some((size()?, size()?))
}

fn apply_delta(mut delta: &[u8], old: &[u8]) -> Option<Vec<u8>> {
    let (_, size) = delta_sizes(&mut delta).filter(|sizes| sizes.0 == old.len())?;
    let mut new = Vec::new();
    while let Some(&command) = delta.split_off_first() {
        if command & 0x80 == 0 {
            new.extend(delta.split_off(..usize::from(command))?);
        } else {
            // Each low bit says whether one byte of the offset (four) or length (three) follows.
            let mut operands = [0; 8];
            for bit in (0..7).filter(|bit| command >> bit & 1 == 1) {
                operands[bit] = *delta.split_off_first()?;
            }
            let operands = u64::from_le_bytes(operands);
            let length = Some((operands >> 32) as usize).filter(|&n| n > 0).unwrap_or(0x10000);
            new.extend(old.get(operands as u32 as usize..)?.get(..length)?);
        }
        if new.len() > size {
            return None;
        }
    }
    (new.len() == size).then_some(new)
}

impl Block {
    /// Subtracts the block's decompressed size from `budget`.
    pub fn parse(cursor: &mut Cursor, budget: &mut usize) -> Result<Self, Problem> {
        let top = cursor.clone();
        let damaged = || top.damaged("the binary data is corrupt or truncated");
        let mut claim = |size: usize| {
            *budget = budget.checked_sub(size).ok_or_else(|| {
                let limit = MAX_UNPACKED_BYTES >> 20;
                top.problem(format!("the patch's binary data unpacks to more than {limit} MiB"))
                    .hint("split the patch")
            })?;
            Ok(())
        };
        let is_delta = cursor.at("delta ");
        let mut text = [cursor.peek().unwrap_or_default(), b"\n"].concat();
        let size = cursor.take(if is_delta { "delta " } else { "literal " });
        let size = size.and_then(|size| size.to_str().ok()?.parse().ok()).ok_or_else(damaged)?;
        claim(size)?;
        let mut packed = Vec::new();
        while let Some(line) = cursor.take("").filter(|line| !line.is_empty()) {
            packed.extend(base85_line(line).ok_or_else(damaged)?);
            text.extend([line, b"\n"].concat());
        }
        let mut data = vec![0; size];
        let (unpacked, code) = zlib_rs::decompress_slice(&mut data, &packed, Default::default());
        if code != zlib_rs::ReturnCode::Ok || unpacked.len() != size {
            return Err(damaged());
        }
        if is_delta {
            claim(delta_sizes(&mut &data[..]).ok_or_else(damaged)?.1)?;
        }
        Ok(Self { text, is_delta, data })
    }

    /// Returns `None` if this is a delta against a different file.
    pub fn apply(&self, old: &[u8]) -> Option<Vec<u8>> {
        if self.is_delta { apply_delta(&self.data, old) } else { Some(self.data.clone()) }
    }
}
