//! Patch text: parsing it, and applying it to a tree.
