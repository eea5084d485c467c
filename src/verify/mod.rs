//! Builds a patched backend and tries its operand types.
