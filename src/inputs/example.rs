//! The example extension, built into the binary.

use std::{io, path::Path};

use super::{Files, Input, Options};
use crate::{error::Result, model::extension::Behaviors};

macro_rules! files {
    ($($name:literal),*) => {
        [$(($name, include_bytes!(concat!("../../patches/example/", $name)))),*]
    };
}

const FILES: [(&str, &[u8]); 3] = files!["seal5-patch.toml", "XDemo.core_desc", "xdemo.ll"];

struct BuiltIn;

impl Files for BuiltIn {
    fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        let file = FILES.iter().find(|(name, _)| path.ends_with(name));
        file.map(|(_, bytes)| bytes.to_vec()).ok_or_else(|| io::ErrorKind::NotFound.into())
    }
}

pub fn read(options: &Options) -> Result<Input> {
    super::manifest(&BuiltIn, Path::new("patches/example/seal5-patch.toml"), options)
}

pub fn behaviors(options: &Options) -> Result<Vec<Behaviors>> {
    Ok(read(options)?.coredsl.iter().map(|source| super::behaviors(&BuiltIn, source)).collect())
}

#[cfg(test)]
mod tests {
    use std::path::PathBuf;

    use super::*;
    use crate::inputs::{self, Disk};

    fn on_disk(name: &str) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("patches/example").join(name)
    }

    #[test]
    fn the_built_in_example_is_the_folder() {
        let version = "19.1.7".parse().unwrap();
        let options = Options::new(version);
        let folder = inputs::manifest(&Disk, &on_disk("seal5-patch.toml"), &options).unwrap();
        assert_eq!(read(&options).unwrap().request, folder.request);
    }
}
