//! Reads TableGen as far as operand records need.

pub fn defined_names(_text: &[u8]) -> std::collections::BTreeSet<String> {
    Default::default()
}
