//! `verify` and the example on backends that really build.
