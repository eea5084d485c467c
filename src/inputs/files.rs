//! Access to the user's files, behind a trait so that they can also come from memory.

use std::{
    collections::BTreeMap,
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Mutex,
};

use crate::{
    error::{Place, Problem, Result},
    model::checksum,
};

pub const MAX_FILE_BYTES: u64 = 64 << 20;

pub trait Files {
    fn bytes(&self, path: &Path) -> io::Result<Vec<u8>>;

    fn is_executable(&self, _path: &Path) -> bool {
        false
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>> {
        self.bytes(path).map_err(|cause| {
            let problem = Problem::new(format!("cannot read this file: {cause}"));
            problem
                .at(Place::file(path.display()))
                .hint("check that the path is correct and the file is readable")
                .bad_input()
        })
    }

    /// UTF-8 text without a byte-order mark, and with LF line ends.
    fn text(&self, path: &Path) -> Result<String> {
        let text = String::from_utf8(self.read(path)?).map_err(|cause| {
            let at =
                Place::offset(path.display(), cause.as_bytes(), cause.utf8_error().valid_up_to());
            Problem::new("the file is not UTF-8").at(at).hint("save it as UTF-8").bad_input()
        })?;
        Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
    }
}

pub struct Disk;

impl Files for Disk {
    fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64
            > MAX_FILE_BYTES
        {
            return Err(io::Error::other(format!(
                "it is larger than the limit of {} MiB",
                MAX_FILE_BYTES >> 20
            )));
        }
        Ok(bytes)
    }

    #[cfg(unix)]
    fn is_executable(&self, path: &Path) -> bool {
        use std::os::unix::fs::PermissionsExt;
        fs::metadata(path).is_ok_and(|metadata| metadata.permissions().mode() & 0o100 != 0)
    }
}

/// The disk, with a note of each file that is read.
#[derive(Default)]
pub struct TrackedDisk(Mutex<BTreeMap<PathBuf, String>>);

impl TrackedDisk {
    pub fn note(&self, path: &Path, data: &[u8]) {
        if let Ok(path) = path.canonicalize().or_else(|_| std::path::absolute(path))
            && path.to_str().is_some()
            && let Ok(mut checksums) = self.0.lock()
        {
            checksums.insert(path, checksum(data, 40));
        }
    }

    /// By absolute path. One that is not UTF-8 is left out, since no record can hold it.
    pub fn checksums(&self) -> BTreeMap<PathBuf, String> {
        self.0.lock().map(|all| all.clone()).unwrap_or_default()
    }
}

impl Files for TrackedDisk {
    fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        let bytes = Disk.bytes(path)?;
        // A pipe cannot be read again.
        if path.is_file() {
            self.note(path, &bytes);
        }
        Ok(bytes)
    }

    fn is_executable(&self, path: &Path) -> bool {
        Disk.is_executable(path)
    }
}
