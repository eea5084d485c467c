//! An ISA extension, described without reference to any LLVM.

mod builtin;
mod claims;
mod custom;
mod effects;
mod instruction;
mod review;
mod samples;
mod selection;
mod semantics;
mod signature;
mod source;
mod syntax;

use std::{collections::BTreeSet, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

pub use self::{
    claims::{Breach, Claims, OperandClaims},
    custom::{FreeSpace, free_space},
    effects::{Effects, Flow, Register},
    instruction::{
        Access, Compression, Instruction, MAX_OVERLAPS, Operand, OperandKind, Partner,
        RegisterLimits, Reserved, ReservedOperands, bytes,
    },
    review::Piece,
    samples::ShortForm,
    selection::{Found, NoPattern, Selection},
    semantics::{Behaviors, Semantics},
    signature::{CType, Parameter, Signature},
    source::{Choice, CoreDslSource},
    syntax::{Form, RegisterFile, Word, fill, is_in_word, words},
};
use super::{Name, imm::ImmType, is_default};
use crate::tree::RepoPath;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extension {
    pub name: ExtensionName,
    /// Major and minor.
    pub version: (u16, u16),
    pub description: String,
    pub instructions: Vec<Instruction>,
    /// The user's TableGen files, which earlier placements of the same patch add.
    pub includes: Vec<RepoPath>,
    /// It has a `CompressPat`, generated or in those files.
    pub compresses: bool,
    /// The instructions that those files have a pattern for.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub hand_written: BTreeSet<String>,
    /// The extensions that it turns on, as `-march` names them.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub implies: BTreeSet<String>,
    /// What its mnemonics were given, for when it is applied again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub prefix: String,
}

impl Extension {
    /// The types of its immediates and labels.
    pub fn types(&self) -> BTreeSet<&ImmType> {
        let operands = self.instructions.iter().flat_map(|instruction| &instruction.operands);
        operands.filter_map(Operand::ty).collect()
    }

    /// For each instruction, the others that take some of its encodings.
    pub fn special_cases(&self) -> Vec<Vec<&Instruction>> {
        let all = &self.instructions;
        let mut cases = vec![Vec::new(); all.len()];
        for (a, b) in Instruction::overlaps(all).into_iter().filter(|&(a, b)| all[a].meets(&all[b]))
        {
            let (general, special) = if all[a].mask() < all[b].mask() { (a, b) } else { (b, a) };
            cases[general].push(&all[special]);
        }
        cases
    }

    /// The name of an instruction's TableGen def.
    pub fn record(&self, instruction: &str) -> String {
        format!("{}_{instruction}", self.name.0.to_uppercase())
    }
}

/// A name that an ISA string can hold, in the letter case of its TableGen records.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ExtensionName(String);

impl ExtensionName {
    const MAX_LEN: usize = 40;

    /// A valid name that resembles `text`.
    pub fn nearest(text: &str) -> Self {
        let mut name: String = text.chars().filter(char::is_ascii_alphanumeric).collect();
        if !name.starts_with(['x', 'X']) {
            name.insert(0, 'X');
        }
        if !name[1..].starts_with(|c: char| c.is_ascii_alphabetic()) {
            name.insert_str(1, "Ext");
        }
        name.truncate(Self::MAX_LEN - 3);
        name.parse().unwrap_or_else(|_| Self(format!("X{}Ext", &name[1..])))
    }

    /// As `-mattr` and `-march` take it.
    pub fn lower(&self) -> String {
        self.0.to_lowercase()
    }

    pub fn patch(&self) -> Name {
        Name::from_words(&self.lower())
    }

    /// What follows `Feature` and `Has` in the names of its records.
    pub fn suffix(&self) -> String {
        format!("{}{self}", if self.0.starts_with('X') { "Vendor" } else { "StdExt" })
    }
}

impl FromStr for ExtensionName {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let ends_in_digit = |text: &str| text.ends_with(|c: char| c.is_ascii_digit());
        let cause = if !name.chars().all(|c| c.is_ascii_alphanumeric()) {
            "it may have only letters and digits".into()
        } else if !name.starts_with(['x', 'X', 'z', 'Z']) {
            "it must start with X, or with Z for a standard one".into()
        } else if !name[1..].starts_with(|c: char| c.is_ascii_alphabetic()) {
            "its second character must be a letter".into()
        } else if ends_in_digit(name.strip_suffix(['p', 'P']).unwrap_or(name)) {
            "in an ISA string, its ending would be parsed as a version number".into()
        } else if name.len() > Self::MAX_LEN {
            format!("it has more than {} characters", Self::MAX_LEN)
        } else {
            return Ok(Self(name[..1].to_uppercase() + &name[1..]));
        };
        Err(format!("`{}` is not a valid ISA extension name: {cause}", name.escape_debug()))
    }
}

impl TryFrom<String> for ExtensionName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl fmt::Display for ExtensionName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_one_that_an_isa_string_can_hold() {
        assert_eq!("xacme".parse::<ExtensionName>().unwrap().suffix(), "VendorXacme");
        assert_eq!("Zve32x".parse::<ExtensionName>().unwrap().suffix(), "StdExtZve32x");
        for wrong in ["", "X", "Acme", "X_acme", "Xacme64", "Xacme1p", "X1a", "Xé", &"X".repeat(41)]
        {
            assert!(wrong.parse::<ExtensionName>().is_err(), "{wrong}");
        }
        assert_eq!(ExtensionName::nearest("Example64").0, "XExample64Ext");
    }
}
