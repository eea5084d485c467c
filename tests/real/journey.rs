//! One series, moved through every release.
