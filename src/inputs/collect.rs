//! The immediate types that files use, by model, set and instruction.
