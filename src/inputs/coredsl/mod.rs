//! Reads the immediate fields of CoreDSL instructions.
