//! `scan` and generated operands against `llvm-tblgen`.
