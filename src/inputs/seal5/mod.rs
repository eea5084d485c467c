//! Reads Seal5's settings and index files.
