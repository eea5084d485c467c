//! Finds the immediate type names in a piece of TableGen, which need not be a whole file.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;

use super::{
    lex::{Kind, Language, Lexer},
    renames, tablegen,
};
use crate::model::imm::ImmType;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TypeNames {
    /// The types that the text uses and does not define, each with the line of its first use.
    pub used: BTreeMap<ImmType, usize>,
    pub defined: BTreeSet<String>,
    /// Every identifier.
    pub mentioned: BTreeSet<String>,
}

/// Whether the name between these tokens is declared as a field, a parameter or a loop variable.
fn declares(before: &[&[u8]], after: &[&[u8]]) -> bool {
    let ends = matches!(after, [b";" | b"=" | b"," | b">", ..]);
    let is_name = |word: &[u8]| word.first().is_some_and(u8::is_ascii_alphabetic);
    match before {
        [.., b"foreach"] | [.., b"bits" | b"list", b"<", _, b">"] => ends,
        [.., b"<" | b"," | b"{" | b";", ty] | [ty] => ends && is_name(ty) && *ty != b"let",
        _ => false,
    }
}

/// Whether the name between these tokens may refer to a record.
fn refers(before: &[&[u8]], after: &[&[u8]]) -> bool {
    !matches!(before, [.., b"$" | b"." | b"#" | b"let" | b"defm"] | [.., b"}", b"="])
        && !matches!(after, [b"#" | b"{" | b"=", ..])
}

pub fn type_names(text: &[u8]) -> TypeNames {
    let tokens: Vec<_> = Lexer::new(text, Language::TableGen).collect();
    let words: Vec<_> = tokens.iter().map(|token| &text[token.span()]).collect();
    let mut names = TypeNames { defined: tablegen::defined_names(text), ..TypeNames::default() };
    let (mut locals, mut uses) = (BTreeSet::new(), Vec::new());
    let (mut line, mut counted) = (1, 0);
    for (i, token) in tokens.iter().enumerate() {
        let (before, after) = (&words[..i], &words[i + 1..]);
        let cast = matches!((before, after), ([.., b"cast", b"<", _, b">", b"("], [b")", ..]));
        let name = match token.kind {
            Kind::Word => words[i].to_str_lossy(),
            Kind::Quoted if cast => words[i].trim_with(|c| c == '"').to_str_lossy(),
            _ => continue,
        };
        if !names.mentioned.contains(&*name) {
            names.mentioned.insert(name.to_string());
        }
        if matches!(before, [.., b"def" | b"defvar" | b"class" | b"multiclass"]) {
            if !matches!(after, [b"#", ..]) {
                names.defined.insert(name.into_owned());
            }
        } else if !name.contains("imm") {
            continue;
        } else if declares(before, after) {
            locals.insert(name);
        } else if refers(before, after) {
            line += memchr::memchr_iter(b'\n', &text[counted..token.start]).count();
            counted = token.start;
            uses.push((name, line, cast || matches!(after, [b":", b"$", ..])));
        }
    }
    for (name, line, certain) in uses {
        // `bits<5> uimm5` beside `uimm5:$uimm5` is common: only the second names the type.
        if !names.defined.contains(&*name)
            && (certain || !locals.contains(&name))
            && let Some(ty) = name.parse().ok().or_else(|| renames::renamed_type(&name))
        {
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
