//! Keeps the list of opcodes, which nearly every source file reads, the same when the series gains
//! an instruction. Spare instructions hold upstream's numbers in place, and only the files that
//! name a new opcode get to see the new ones.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use memchr::memmem;

use super::plan::Files;
use crate::llvm::{lex::is_word, paths::ROOT};

/// Each group is filled up to a multiple of this.
const SLOTS: usize = 64;
const END_OF_LIST: &str = "INSTRUCTION_LIST_END";
const MACRO: &str = "SEAL5_PATCH_NEW_OPCODES";

#[derive(Default)]
pub struct NewOpcodes {
    names: BTreeSet<String>,
    spares: Vec<String>,
}

impl NewOpcodes {
    /// TableGen numbers instructions by name, so it pays if the names of a group sort together.
    pub fn new(groups: Vec<Vec<String>>) -> Self {
        let mut spares = Vec::new();
        for group in &groups {
            let Some(last) = group.iter().max() else { continue };
            let numbers = group.len()..group.len().next_multiple_of(SLOTS);
            spares.extend(numbers.map(|number| format!("{last}_seal5_spare{number}")));
        }
        Self { names: groups.into_iter().flatten().chain(spares.clone()).collect(), spares }
    }

    pub fn add_spares(&self, sources: &mut Files) {
        let Some(root) = sources.get_mut(ROOT).filter(|_| !self.spares.is_empty()) else { return };
        root.extend(include_bytes!("../templates/spare.td"));
        root.extend(
            self.spares
                .iter()
                .flat_map(|name| format!("def {name} : Seal5PatchSpare;\n").into_bytes()),
        );
    }

    /// For the key of a step that [`Self::set_apart`] has had a part in.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.names.iter().cloned()
    }

    /// The compiler's option that makes the new opcodes visible.
    pub fn option() -> String {
        format!("-D{MACRO}")
    }

    fn starts(&self, text: &[u8]) -> bool {
        let name = text.split(|byte| !is_word(*byte)).next().unwrap_or_default();
        name.to_str().is_ok_and(|name| self.names.contains(name))
    }

    pub fn are_named_in(&self, code: &[u8]) -> bool {
        const SCOPE: &str = "RISCV::";
        !self.names.is_empty()
            && memmem::find_iter(code, SCOPE).any(|at| self.starts(&code[at + SCOPE.len()..]))
    }

    /// Whether a compiler's error may be about one that it was not shown.
    pub fn are_missed_in(&self, output: &str) -> bool {
        output
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .any(|word| self.names.contains(word))
    }

    /// If `text` has the list, moves the new opcodes out of it, to a file that is returned.
    pub fn set_apart(&self, name: &str, text: &mut Vec<u8>) -> Option<(String, Vec<u8>)> {
        let end = text.find(END_OF_LIST).filter(|_| !self.names.is_empty())?;
        let (list, rest) = text.split_at(text[..end].rfind_byte(b'\n')? + 1);
        let (new, old): (Vec<_>, Vec<_>) =
            list.lines_with_terminator().partition(|line| self.starts(line.trim_ascii_start()));
        let part = (format!("{name}.new-opcodes.part"), new.concat());
        let include = format!("#ifdef {MACRO}\n#include \"{}\"\n#endif\n", part.0);
        *text = [&old.concat(), include.as_bytes(), rest].concat();
        Some(part)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is left of the list that TableGen would make of upstream's two and these.
    fn list(new: &[&str]) -> String {
        let opcodes = NewOpcodes::new(vec![new.iter().map(|it| it.to_string()).collect()]);
        let names = BTreeSet::from_iter(opcodes.names().chain(["ADD".into(), "XOR".into()]));
        let lines: String = names
            .iter()
            .enumerate()
            .map(|(number, name)| format!("  {name}\t= {number},\n"))
            .collect();
        let mut text = format!("{lines}  {END_OF_LIST} = {}\n", names.len()).into_bytes();
        let (_, apart) = opcodes.set_apart("T.inc", &mut text).unwrap();
        assert!(new.iter().all(|name| apart.contains_str(name)));
        String::from_utf8(text).unwrap()
    }

    #[test]
    fn one_more_instruction_leaves_the_list_as_it_is() {
        assert!(list(&["XA_B"]).contains("XOR\t= 65"));
        assert_eq!(list(&["XA_B"]), list(&["XA_A", "XA_B", "XA_C"]));
    }

    #[test]
    fn only_a_whole_name_counts() {
        let opcodes = NewOpcodes::new(vec![vec!["XA_B".into()]]);
        assert!(
            opcodes.are_named_in(b"case RISCV::XA_B:")
                && !opcodes.are_named_in(b"case RISCV::XA_BC:")
        );
    }
}
