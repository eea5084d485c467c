mod operands;
mod placements;

use bstr::ByteSlice;

use super::*;
use crate::{
    error::Result,
    llvm::{self, Inventory, paths},
    model::imm::ImmType,
    tree::{Changes, RepoPath, fixture},
};

const OLD: &str = include_str!("../../../tests/fixtures/llvm-old.txt");
const NEW: &str = include_str!("../../../tests/fixtures/llvm-new.txt");

fn text(tree: &Changes, path: &str) -> String {
    tree[&path.parse::<RepoPath>().unwrap()].as_ref().unwrap().data.to_str_lossy().into_owned()
}

/// Whether `after` differs from `before` only by inserted lines.
fn only_inserts(before: &Changes, after: &Changes) -> bool {
    before.keys().all(|path| {
        let (before, after) = (text(before, path.as_str()), text(after, path.as_str()));
        let mut lines = after.split_inclusive('\n');
        before.split_inclusive('\n').all(|line| lines.any(|other| other == line))
    })
}

#[test]
fn damaged_sources_never_panic() {
    let mut rng = fastrand::Rng::with_seed(7);
    let types = ["uimm16", "simm12", "simm12_lo", "uimm32_plus1", "simmlog2xlen", "simm9nonzero"];
    let wanted = types.map(|name| Wanted { ty: operands::ty(name), inferred: false });
    let junk = ["{", "}", "(", ")", "<", ">", "\"", "/*", "[{", ";", "\n#", "::", ",", "=", "\n"];
    let (markers, mut survived) = (seal5_markers(), 0);
    let rounds = 150;
    for _ in 0..rounds {
        let mut tree = fixture(if rng.bool() { OLD } else { NEW });
        for file in tree.values_mut().flatten().filter(|file| file.data.len() > 200) {
            let mut data = file.data.to_vec();
            for _ in 0..rng.usize(..3) {
                let start = rng.usize(..=data.len());
                let end = data.len().min(start + (1 << rng.usize(..9)) - 1);
                data.splice(start..end, junk[rng.usize(..junk.len())].bytes().take(rng.usize(..3)));
            }
            llvm::type_names(&data);
            file.data = data.into();
        }
        survived += usize::from(super::operands(&tree, &wanted).is_ok());
        drop(place(&tree, "21.1.0".parse().unwrap(), &markers));
    }
    assert!(survived > 0 && survived < rounds, "{survived}");
}
