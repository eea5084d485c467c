//! The `seal5-patch` command.

fn main() {}
