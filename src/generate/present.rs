//! Tells when upstream has taken what a patch adds and inserts.

use bstr::ByteSlice;

use super::place;
use crate::{
    error::Result,
    model::{Insertion, Placement, Version},
    tree::Tree,
};

/// Whether the tree has the very files that `placements` add, and their inserted text too.
pub fn is_placed(tree: &dyn Tree, version: Version, placements: &[Placement]) -> Result<bool> {
    let adds = placements.iter().any(|placement| matches!(placement, Placement::Add(_)));
    for placement in placements {
        let there = match placement {
            Placement::Add(add) => tree.read(&add.path)?.as_ref() == Some(&add.file),
            Placement::Insert(insert) => {
                insert.llvm.as_ref().is_some_and(|range| !range.contains(version))
                    || has_text(tree, insert)? && (adds || would_repeat(tree, version, insert))
            }
        };
        if !there {
            return Ok(false);
        }
    }
    Ok(true)
}

fn has_text(tree: &dyn Tree, insert: &Insertion) -> Result<bool> {
    let files = insert.paths.iter().map(|path| tree.read(path)).collect::<Result<Vec<_>>>()?;
    let text = [b"\n", insert.text.trim_end(), b"\n"].concat();
    Ok(files.iter().flatten().any(|file| file.data.replace("\r", "").contains_str(&text)))
}

/// The same lines elsewhere in a file can be a coincidence, unless they may stand only once in it
/// or stand right at the anchor.
fn would_repeat(tree: &dyn Tree, version: Version, insert: &Insertion) -> bool {
    let text = insert.text.trim_end();
    let only_once = |line: &[u8]| {
        ["def ", "class ", "include ", "#include "].iter().any(|start| line.starts_with_str(start))
    };
    let at_the_anchor = || {
        let placed = place(tree, version, &[Placement::Insert(insert.clone())]).unwrap_or_default();
        let twice = [text, b"\n", text].concat();
        placed.values().flatten().any(|file| file.data.replace("\r", "").contains_str(&twice))
    };
    text.lines().any(only_once) || text.iter().any(u8::is_ascii_alphabetic) && at_the_anchor()
}
