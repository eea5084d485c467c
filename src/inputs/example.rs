//! The example extension, built into the binary.

use std::{io, path::Path};

use super::{Files, Input, Options};
use crate::error::Result;

macro_rules! files {
    ($($name:literal),*) => {
        [$(($name, include_bytes!(concat!("../../patches/example/", $name)))),*]
    };
}

const FILES: [(&str, &[u8]); 5] = files![
    "seal5-patch.toml",
    "RISCVInstrInfoXDemo.td",
    "xdemo-valid.s",
    "xdemo-invalid.s",
    "xdemo.ll"
];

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

#[cfg(test)]
mod tests {
    use std::{collections::BTreeSet, path::PathBuf};

    use super::*;
    use crate::inputs::{self, Disk, collect::collect};

    fn on_disk(name: &str) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("patches/example").join(name)
    }

    #[test]
    fn the_built_in_example_is_the_folder() {
        let version = "19.1.7".parse().unwrap();
        let options = Options { version, stages: vec![], sets: vec![], seal5_patches: None };
        let folder = inputs::manifest(&Disk, &on_disk("seal5-patch.toml"), &options).unwrap();
        assert_eq!(read(&options).unwrap().request, folder.request);
    }

    #[test]
    fn the_coredsl_needs_the_types_that_the_tablegen_uses() {
        let types = |name| -> BTreeSet<_> {
            let collection = collect(&[on_disk(name)], &[]).unwrap();
            assert_eq!(collection.warnings, []);
            collection.needs().keys().map(ToString::to_string).collect()
        };
        let expected = ["simm7", "uimm12", "uimm13_lsb0", "uimm4nonzero", "uimm5"];
        assert_eq!(types("RISCVInstrInfoXDemo.td"), expected.map(String::from).into());
        assert_eq!(types("XDemo.core_desc"), types("RISCVInstrInfoXDemo.td"));
    }
}
