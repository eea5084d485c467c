//! Finds the immediate type names in a piece of TableGen, which need not be a whole file.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;

use super::{
    lex::{Kind, Language, Lexer},
    renames,
    tablegen::{self, Reference},
};
use crate::{
    error::Problem,
    model::imm::{ImmType, looks_like_type},
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TypeNames {
    /// The types that the text uses and does not define, each with the line of its first use.
    pub used: BTreeMap<ImmType, usize>,
    pub defined: BTreeSet<String>,
    /// Every identifier.
    pub mentioned: BTreeSet<String>,
}

/// The type that a name stands for: by our grammar, as one that upstream has renamed, or else as
/// an operand that the tree has to define.
pub fn named_type(name: &str) -> Result<ImmType, Problem> {
    let other = || renames::renamed_type(name).or(ImmType::of_tree(name).ok());
    name.parse().or_else(|problem| other().ok_or(problem))
}

/// Whether the type needs no `[[operand]]` table.
pub fn is_named_type(ty: &ImmType) -> bool {
    named_type(ty.name()).as_ref() == Ok(ty)
}

pub fn type_names(text: &[u8]) -> TypeNames {
    let mut names = TypeNames { defined: tablegen::defined_names(text), ..TypeNames::default() };
    let tokens: Vec<_> = Lexer::new(text, Language::TableGen).collect();
    let word = |i: Option<usize>| i.and_then(|i| tokens.get(i)).map(|token| &text[token.span()]);
    for (i, token) in tokens.iter().enumerate().filter(|(_, token)| token.kind == Kind::Word) {
        let name = text[token.span()].to_str_lossy();
        if matches!(word(i.checked_sub(1)), Some(b"def" | b"defvar" | b"class" | b"multiclass"))
            && word(Some(i + 1)) != Some(b"#")
        {
            names.defined.insert(name.to_string());
        }
        if !names.mentioned.contains(&*name) {
            names.mentioned.insert(name.into_owned());
        }
    }
    let (mut line, mut counted) = (1, 0);
    for Reference { name, offset, is_cast } in tablegen::references(text) {
        if is_cast {
            names.mentioned.insert(name.to_string());
        }
        if looks_like_type(&name)
            && !names.defined.contains(&*name)
            && let Ok(ty) = named_type(&name)
        {
            line += memchr::memchr_iter(b'\n', &text[counted..offset]).count();
            counted = offset;
            names.used.entry(ty).or_insert(line);
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    fn used(text: &str) -> Vec<String> {
        type_names(text.as_bytes()).used.iter().map(|(ty, line)| format!("{ty}:{line}")).collect()
    }

    #[test]
    fn types_count_wherever_a_record_can_stand() {
        let text = "def A : I<(ins uimm13:$a,\r\n seal5_simm7 : $b)>;\r\n\
                    def : Pat<(add (XLenVT uimm3), uimm13:$a), (A simm12_lo:$x)>;\n\
                    defm B : M<uimm9nonzero, !cast<Operand>(\"uimm11\")>;\n\
                    class C<Operand op = uimm4>;";
        let expected = [
            "uimm3:3",
            "uimm4:5",
            "uimm9nonzero:4",
            "uimm11:4",
            "uimm13:1",
            "seal5_simm7:2",
            "simm12_lo:3",
        ];
        assert_eq!(used(text), expected);
    }

    #[test]
    fn comments_strings_code_fields_and_operand_names_are_no_uses() {
        let text = "// uimm1\n/* uimm2 */ class A<bits<3> uimm3, int uimm14> \
                    : I<(ins uimm5:$uimm4), \"$uimm6 uimm7\", [{ uimm8 }], uimm3, uimm14> {\n\
                    bits<5> uimm5; bits<9> uimm9; let Inst{8-0} = uimm9; let uimm10 = B.uimm11;\n\
                    let Inst{1} = uimm12; let X = uimm13{0}; }";
        assert_eq!(used(text), ["uimm5:2"]);
    }

    #[test]
    fn what_the_text_defines_is_not_needed() {
        let text = "def uimm13 : Operand<i32>;\ndefvar simm9 = uimm13;\n\
                    foreach n = [3, 4] in def uimm#n : RISCVUImmOp<n>;\n\
                    def A : I<(ins uimm13:$a, simm9:$b, uimm4:$c, uimm6:$d)>;";
        assert_eq!(used(text), ["uimm6:4"]);
        let names = type_names(text.as_bytes());
        assert_eq!(Vec::from_iter(&names.defined), ["A", "simm9", "uimm13", "uimm3", "uimm4"]);
        assert!(names.mentioned.contains("RISCVUImmOp"));
    }

    #[test]
    fn a_fragment_of_a_statement_is_read_too() {
        assert_eq!(used("   uimm13:$imm), \"x\">;\n}\n"), ["uimm13:1"]);
    }
}
