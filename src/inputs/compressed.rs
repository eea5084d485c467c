//! Patch files that are compressed, as quilt allows.

use std::{
    io::{Read, Write},
    path::Path,
};

use flate2::{Compression, read::MultiGzDecoder, write::GzEncoder};

use super::files::MAX_FILE_BYTES;
use crate::error::{Context, Place, Problem, Result};

const GZIP: &[u8] = b"\x1f\x8b";

/// The first bytes of what we do not unpack, and the program that does.
const OTHERS: [(&[u8], &str); 4] = [
    (b"BZh91AY&SY", "bzip2"),
    (b"\xfd7zXZ\0", "xz"),
    (b"\x28\xb5\x2f\xfd", "zstd"),
    (b"LZIP\x01", "lzip"),
];

/// `path` without an extension that says how it is compressed.
pub fn plain_name(path: &Path) -> &Path {
    let is_packed = |end: &&std::ffi::OsStr| {
        ["gz", "bz2", "xz", "zst", "lz"].iter().any(|known| end.eq_ignore_ascii_case(known))
    };
    path.extension().filter(is_packed).and(path.file_stem()).map_or(path, Path::new)
}

/// The contents of a file, whether or not it is compressed.
pub fn unpack(path: &Path, data: Vec<u8>) -> Result<Vec<u8>> {
    let fail = |cause: String, hint: &str| {
        Err(Problem::new(cause).at(Place::file(path.display())).hint(hint).bad_input())
    };
    if let Some((_, program)) = OTHERS.iter().find(|(start, _)| data.starts_with(start)) {
        let hint =
            format!("decompress it with `{program} -d`; only gzip files can be read directly");
        return fail(format!("the file is compressed with {program}"), &hint);
    }
    if !data.starts_with(GZIP) {
        return Ok(data);
    }
    let mut text = Vec::new();
    match MultiGzDecoder::new(&data[..]).take(MAX_FILE_BYTES + 1).read_to_end(&mut text) {
        Ok(len) if len as u64 <= MAX_FILE_BYTES => Ok(text),
        Ok(_) => fail(
            format!("the file is larger than {} MiB when decompressed", MAX_FILE_BYTES >> 20),
            "split it",
        ),
        Err(cause) => fail(format!("the gzip data is corrupt: {cause}"), "get the file again"),
    }
}

/// `text`, compressed if `saved` is.
pub fn pack_like(saved: &[u8], text: Vec<u8>) -> Result<Vec<u8>> {
    if !saved.starts_with(GZIP) {
        return Ok(text);
    }
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(&text).and_then(|()| encoder.finish()).context(|| "compress a patch".into())
}
