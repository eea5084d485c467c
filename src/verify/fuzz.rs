//! Reaches the parsers of `verify` for the fuzzer.

use bstr::ByteSlice;

use super::{compile, lit};

pub fn read_without_building(sources: compile::Files) {
    for (path, text) in &sources {
        compile::split_into_sections(path, text);
        for (_, command) in lit::commands(&text.to_str_lossy()) {
            _ = (lit::programs(&command), lit::substitute(&command, path.as_ref(), "t".as_ref()));
        }
    }
    // The base is the first half of each file.
    let halves = sources.iter().map(|(path, text)| (path.clone(), text[..text.len() / 2].to_vec()));
    _ = (compile::trimmed(&sources, &sources), compile::trimmed(&sources, &halves.collect()));
    compile::without_patterns(&sources, &sources);
    _ = compile::FuzzedPlan::new(sources, &[], super::Goal::Clang, &Default::default());
}
