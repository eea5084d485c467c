//! The example extension, built into the binary.
