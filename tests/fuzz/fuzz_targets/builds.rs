#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| seal5_patch::fuzz::builds(data));
