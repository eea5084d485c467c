//! Entry points for the fuzzers under `tests/fuzz`.
