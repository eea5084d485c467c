//! Reaches the parsers of `verify` for the fuzzer.

use bstr::ByteSlice;

use super::{build, lit};
use crate::tree::Tree;

pub fn read_without_building(sources: build::Files, base: &dyn Tree) {
    for (path, text) in &sources {
        build::split_into_sections(path, text);
        for (_, command) in lit::commands(&text.to_str_lossy()) {
            _ = (lit::programs(&command), lit::substitute(&command, path.as_ref(), "t".as_ref()));
        }
    }
    _ = build::trimmed(&sources, base);
    _ = build::FuzzedPlan::new(sources, &[], true);
}
