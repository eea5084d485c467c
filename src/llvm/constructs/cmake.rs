//! CMake's constructs: commands, whose order is fixed, and their arguments.

use bstr::ByteSlice;

use super::{Construct, Kind, List};
use crate::llvm::lexed_file::LexedFile;

const SOURCE_SUFFIXES: [&str; 8] = [".c", ".cc", ".cpp", ".h", ".hpp", ".td", ".s", ".S"];

pub fn constructs(file: &LexedFile) -> Vec<Construct> {
    let opens = file.level(file.all()).filter(|&i| i > 0 && file.inside(i, b'(').is_some());
    opens.map(|open| command(file, open)).collect()
}

fn command(file: &LexedFile, open: usize) -> Construct {
    let argument = |i| {
        let is_source = SOURCE_SUFFIXES.iter().any(|suffix| file.word(i).ends_with_str(suffix));
        let kind = if is_source { Kind::Source } else { Kind::Other };
        Construct {
            names: vec![file.name(i)],
            ..Construct::new(kind, file.offsets(i..file.skip(i)))
        }
    };
    let arguments = file.level(open + 1..file.skip(open) - 1).map(argument).collect();
    Construct {
        lists: vec![List::in_brackets(file, open, arguments)],
        ..Construct::new(Kind::Other, file.offsets(open - 1..file.skip(open)))
    }
}
