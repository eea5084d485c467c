//! Reaches the parsers of `verify` for the fuzzer.

use bstr::ByteSlice;

use super::{build, lit};

pub fn read_without_building(sources: build::Files) {
    for (path, text) in &sources {
        build::split_into_sections(path, text);
        for (_, command) in lit::commands(&text.to_str_lossy()) {
            _ = (lit::programs(&command), lit::substitute(&command, path.as_ref(), "t".as_ref()));
        }
    }
    // The base is the first half of each file.
    let halves = sources.iter().map(|(path, text)| (path.clone(), text[..text.len() / 2].to_vec()));
    _ = (build::trimmed(&sources, &sources), build::trimmed(&sources, &halves.collect()));
    _ = build::FuzzedPlan::new(sources, &[], true);
}
