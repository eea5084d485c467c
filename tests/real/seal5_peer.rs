//! Our patch step and markers against Seal5's own.
