//! Leaves upstream's vector pseudo-instructions, and the patterns that select them, out of a build
//! of `llvm-mc`. No assembler uses them, and they are nine tenths of all instructions.

use std::{collections::HashSet, ops::Range};

use bstr::ByteSlice;

use super::plan::Files;
use crate::{
    error::Result,
    llvm::tablegen::outline::{Form, Statement, outline},
    tree::Tree,
};

/// Every statement that defines or uses a vector pseudo-instruction has one of these.
const VECTOR_WORDS: [&str; 3] = ["PseudoV", "VPseudo", "VPat"];

/// How the names start of the searchable tables that would be empty, which TableGen forbids.
const TABLES: [&str; 5] = ["RISCVMasked", "RISCVNDSVL", "RISCVVL", "RISCVVS", "lookupMasked"];

/// TableGen checks a new record of these kinds against all instructions or all patterns.
const FAR_REACHING_WORDS: [&str; 3] = ["HwMode", "RegisterClass", "SchedMachineModel"];

/// `sources` without them. `None` if the worktree's changes to `base` could affect them: it edits
/// or removes one of upstream's TableGen statements, or adds one with any of the words above.
pub fn left_out(sources: &Files, base: &dyn Tree) -> Result<Option<Files>> {
    let mut files = sources.clone();
    for (path, text) in files.iter_mut().filter(|(path, _)| path.ends_with(".td")) {
        let old = path.parse().map_or(Ok(<_>::default()), |path| base.data(&path))?;
        if *old != **text && !only_adds_harmless_statements(&old, text) {
            return Ok(None);
        }
        let mut spans = Vec::new();
        outline(text).iter().for_each(|statement| find(text, statement, &mut spans));
        *text = blanked(text, &spans);
    }
    Ok(Some(files))
}

/// Whether a build may have failed only because they are missing.
pub fn may_explain(failure: &str) -> bool {
    failure.contains("Pseudo")
}

fn has_any(text: &[u8], words: &[&str]) -> bool {
    words.iter().any(|word| text.contains_str(word))
}

fn only_adds_harmless_statements(old: &[u8], new: &[u8]) -> bool {
    let [old, new] = [old, new].map(|text| {
        let mut texts = HashSet::new();
        outline(text).iter().for_each(|statement| add_texts(text, statement, b"", &mut texts));
        texts
    });
    let is_harmless = |text| !has_any(text, &VECTOR_WORDS) && !has_any(text, &FAR_REACHING_WORDS);
    new.is_superset(&old) && new.difference(&old).all(|text| is_harmless(text))
}

/// Adds a statement's text after the `let` bindings that apply to it, without line ends.
fn add_texts(text: &[u8], statement: &Statement, lets: &[u8], texts: &mut HashSet<Vec<u8>>) {
    let after_lets =
        |span: &Range<usize>| bstr::concat([lets].into_iter().chain(text[span.clone()].lines()));
    match &statement.form {
        Form::Let { bindings, body } => {
            let lets = after_lets(bindings);
            body.iter().for_each(|inner| add_texts(text, inner, &lets, texts));
        }
        _ => _ = texts.insert(after_lets(&statement.span)),
    }
}

/// Adds the spans of the outermost statements that can go.
fn find(text: &[u8], statement: &Statement, spans: &mut Vec<Range<usize>>) {
    match &statement.form {
        Form::Multiclass(..) | Form::Defvar { .. } => {}
        Form::Def(def) if TABLES.iter().any(|it| text[def.name.clone()].starts_with_str(it)) => {
            spans.push(statement.span.clone());
        }
        _ if !has_any(&text[statement.span.clone()], &VECTOR_WORDS) => {}
        form if !form.only_groups() && is_for_codegen(text, statement) => {
            spans.push(statement.span.clone());
        }
        _ => statement.children().for_each(|inner| find(text, inner, spans)),
    }
}

/// Any other def with a name stays, since C++ may use it.
fn is_for_codegen(text: &[u8], statement: &Statement) -> bool {
    match &statement.form {
        Form::Defm(_) | Form::Defvar { .. } => true,
        Form::Def(def) => {
            let parent = def.parents.first().map_or(&[][..], |parent| &text[parent.name.clone()]);
            def.name.is_empty() && has_any(parent, &["Pat", "InstRW"]) && parent != b"CompressPat"
        }
        Form::Let { .. } | Form::Foreach { .. } | Form::If { .. } => {
            statement.children().all(|inner| is_for_codegen(text, inner))
        }
        _ => false,
    }
}

/// Puts a statement that does nothing in the place of each span. All lines keep their numbers.
fn blanked(text: &[u8], spans: &[Range<usize>]) -> Vec<u8> {
    let (mut result, mut copied) = (Vec::new(), 0);
    for span in spans {
        result.extend(&text[copied..span.start]);
        result.extend(b"assert 1, \"\";");
        result.extend(text[span.clone()].iter().filter(|&&byte| byte == b'\n'));
        copied = span.end;
    }
    result.extend(&text[copied..]);
    result
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::{Changes, File};

    const UPSTREAM: &str = "\
multiclass VPseudoAdd { def _VV : Pseudo; }
let Predicates = [HasV] in {
  def VADD : Inst;
  defm PseudoVADD :
    VPseudoAdd;
  def PseudoVSETVLI : Pseudo;
}
foreach t = Types in { defvar i = !cast<Inst>(\"PseudoVADD\" # t); def : Pat<(add), (i)>; }
def : InstAlias<\"set\", (PseudoVSETVLI)>;
def : Pat<(add), (ADD)>;
def RISCVVLETable : GenericTable;
";

    fn built_from(worktree: &str) -> Option<String> {
        let base = Changes::from([("a.td".parse().unwrap(), Some(File::regular(UPSTREAM)))]);
        let files = left_out(&Files::from([("a.td".into(), worktree.into())]), &base).unwrap();
        files.map(|files| files["a.td"].to_str().unwrap().to_owned())
    }

    #[test]
    fn all_that_an_assembler_can_use_stays_on_its_line() {
        let expected = "\
multiclass VPseudoAdd { def _VV : Pseudo; }
let Predicates = [HasV] in {
  def VADD : Inst;
  assert 1, \"\";

  def PseudoVSETVLI : Pseudo;
}
assert 1, \"\";
def : InstAlias<\"set\", (PseudoVSETVLI)>;
def : Pat<(add), (ADD)>;
assert 1, \"\";
";
        assert_eq!(built_from(UPSTREAM).unwrap(), expected);
        let add = |text: &str| text.replace("  def VADD", "  def MINE : Inst;\n  def VADD");
        assert_eq!(built_from(&add(UPSTREAM)).unwrap(), add(expected));
        let crlf = built_from(&UPSTREAM.replace('\n', "\r\n")).unwrap();
        assert_eq!(crlf.replace('\r', ""), expected);
    }

    #[test]
    fn nothing_is_left_out_after_a_change_that_could_affect_it() {
        for (old, new) in [
            ("def VADD : Inst;", ""),
            ("def VADD : Inst;", "def VADD : Inst { let Size = 2; }"),
            ("def VADD : Inst;", "let Size = 2 in def VADD : Inst;"),
            ("[HasV]", "[HasX]"),
            ("def VADD", "defm PseudoMINE : VPseudoAdd; def VADD"),
            ("def VADD", "def MyModel : SchedMachineModel; def VADD"),
        ] {
            assert_eq!(built_from(&UPSTREAM.replace(old, new)), None, "{new}");
        }
    }
}
