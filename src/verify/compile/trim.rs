//! Hides records that no assembler uses from the generators that need none, since TableGen spends
//! most of its time on them: upstream's vector pseudo-instructions and their patterns, other targets'
//! intrinsics, and for most generators the scheduling models.

use std::ops::Range;

use bstr::ByteSlice;

use super::{FailedStep, plan::Files, staging::file_name};
use crate::{
    error::Result,
    llvm::tablegen::outline::{Form, Statement, outline},
    tree::Tree,
    verify::explain::DECODING_CONFLICT,
};

/// Has stand-ins for the files of scheduling models, which hide those if it is searched first.
const EMPTY_MODELS_DIR: &str = "seal5-patch/empty-models";

/// The generators that never look into a scheduling model.
const IGNORE_MODELS: [&str; 8] = [
    "-gen-asm-matcher",
    "-gen-asm-writer",
    "-gen-compress-inst-emitter",
    "-gen-disassembler",
    "-gen-emitter",
    "-gen-register-info",
    "-gen-riscv-target-def",
    "-gen-searchable-tables",
];

/// The generators that write the same without those records, so that `llc` can use their output too.
const IGNORE_RECORDS: [&str; 7] = [
    "-gen-asm-matcher",
    "-gen-compress-inst-emitter",
    "-gen-global-isel-combiner",
    "-gen-register-bank",
    "-gen-register-info",
    "-gen-riscv-target-def",
    "-gen-sd-node-info",
];

/// The targets with the most intrinsics.
const OTHER_TARGETS: [&str; 9] =
    ["AArch64", "AMDGPU", "Hexagon", "LoongArch", "Mips", "NVVM", "PowerPC", "VE", "X86"];

/// Every statement that defines or uses a vector pseudo-instruction has one of these.
const VECTOR_WORDS: [&str; 3] = ["PseudoV", "VPseudo", "VPat"];

/// How the names start of the searchable tables that would be empty, which TableGen forbids.
const TABLES: [&str; 5] = ["RISCVMasked", "RISCVNDSVL", "RISCVVL", "RISCVVS", "lookupMasked"];

/// TableGen checks a new record of these kinds against all instructions or all patterns. `!instances`
/// and `SchedAlias` are here so that no record of the user's is left out with upstream's.
const FAR_REACHING_WORDS: [&str; 6] =
    ["!instances", "HwMode", "RegisterClass", "SchedAlias", "SchedMachineModel", "VReg"];

/// The TableGen files among `sources`, as `base` has them. Those that it lacks are empty.
pub fn tablegen_at(base: &dyn Tree, sources: &Files) -> Result<Files> {
    let read = |path: &String| {
        let text = path.parse().map_or(Ok(Default::default()), |path| base.data(&path))?;
        Ok((path.clone(), text.to_vec()))
    };
    sources.keys().filter(|path| path.ends_with(".td")).map(read).collect()
}

/// `sources` without those records. `None` if the worktree's changes to `base` could affect them:
/// it edits, moves or removes a statement, or adds a directive or any of the words above.
pub fn trimmed(sources: &Files, base: &Files) -> Option<Files> {
    let mut files = sources.clone();
    for (path, old) in base {
        let text = sources.get(path)?;
        if old != text && !only_adds_harmless_statements(old, text) {
            return None;
        }
        let statements = outline(text);
        let name = file_name(path);
        let mut spans = Vec::new();
        statements.iter().for_each(|statement| find(name, text, statement, &mut spans));
        files.insert(path.clone(), blanked(text, &spans));
        let models = empty_models(text, &statements);
        if old == text && name.starts_with("RISCVSched") && !models.is_empty() {
            files.insert(format!("{EMPTY_MODELS_DIR}/{name}"), models);
        }
    }
    let intrinsics = OTHER_TARGETS.map(|name| format!("llvm/include/llvm/IR/Intrinsics{name}.td"));
    files.extend(intrinsics.map(|path| (path, Vec::new())));
    Some(files)
}

/// Whether the generator writes the same from the trimmed files.
pub fn has_same_output(flags: &[String]) -> bool {
    flags.iter().any(|flag| IGNORE_RECORDS.contains(&flag.as_str()))
}

/// The option that gives a generator the empty models, if it can do with them.
pub fn include_option(flags: &[String]) -> Option<String> {
    let ignores_models = flags.iter().any(|flag| IGNORE_MODELS.contains(&flag.as_str()));
    ignores_models.then(|| format!("-I{EMPTY_MODELS_DIR}"))
}

/// Whether a build may have failed only because a record was left out.
pub fn may_explain(FailedStep { is_tablegen, output, .. }: &FailedStep) -> bool {
    if *is_tablegen { !output.contains(DECODING_CONFLICT) } else { output.contains("Pseudo") }
}

/// A def with no contents for each name of a scheduling model that `statements` define.
fn empty_models(text: &[u8], statements: &[Statement]) -> Vec<u8> {
    let empty_model = |statement: &Statement| {
        let name = match &statement.form {
            Form::Def(def) => &text[def.name.clone()],
            Form::Defvar { name, .. } => &text[name.clone()],
            _ => return None,
        };
        name.ends_with(b"Model").then(|| [b"def ", name, b" : SchedMachineModel;\n"].concat())
    };
    bstr::concat(statements.iter().filter_map(empty_model))
}

fn is_def_of(class: &str, text: &[u8], statement: &Statement) -> bool {
    let Form::Def(def) = &statement.form else { return false };
    def.parents.iter().any(|parent| &text[parent.name.clone()] == class.as_bytes())
}

fn has_any(text: &[u8], words: &[&str]) -> bool {
    words.iter().any(|word| text.contains_str(word))
}

fn only_adds_harmless_statements(old: &[u8], new: &[u8]) -> bool {
    let [old, new] = [old, new].map(|text| {
        let mut texts = Vec::new();
        outline(text).iter().for_each(|statement| add_texts(text, statement, b"", &mut texts));
        texts
    });
    let harmful = [&VECTOR_WORDS[..], &TABLES, &FAR_REACHING_WORDS, &["#if"]].concat();
    let mut old = old.iter().peekable();
    // A class of integer registers has the types of `GPR`, so no pattern can tell it from that.
    let is_harmless = |text: &[u8]| !has_any(&text.replace("GPRRegisterClass", ""), &harmful);
    new.iter().all(|text| old.next_if_eq(&text).is_some() || is_harmless(text))
        && old.next().is_none()
}

/// Adds a statement's text after the `let` bindings that apply to it, without line ends.
fn add_texts(text: &[u8], statement: &Statement, lets: &[u8], texts: &mut Vec<Vec<u8>>) {
    let after_lets =
        |span: &Range<usize>| bstr::concat([lets].into_iter().chain(text[span.clone()].lines()));
    match &statement.form {
        Form::Let { bindings, body } => {
            let lets = after_lets(bindings);
            body.iter().for_each(|inner| add_texts(text, inner, &lets, texts));
        }
        _ => texts.push(after_lets(&statement.span)),
    }
}

/// Adds the spans of the outermost statements that can go.
fn find(file: &str, text: &[u8], statement: &Statement, spans: &mut Vec<Range<usize>>) {
    match &statement.form {
        // Only pseudo-instructions use a `SchedWrite` for one LMUL, and TableGen asserts that whatever
        // has an alias is used. The aliases that real instructions need are inside an `if`.
        Form::Multiclass(_, body) if file == "RISCVScheduleV.td" => {
            let aliases = body.iter().filter(|it| is_def_of("SchedAlias", text, it));
            spans.extend(aliases.map(|it| it.span.clone()));
        }
        Form::Multiclass(..) | Form::Defvar { .. } => {}
        Form::Def(def) if TABLES.iter().any(|it| text[def.name.clone()].starts_with_str(it)) => {
            spans.push(statement.span.clone());
        }
        // Its list of opcodes would be empty, and TableGen asserts that it is not.
        _ if is_def_of("TIIPredicate", text, statement)
            && text[statement.span.clone()].contains_str("!instances<") =>
        {
            spans.push(statement.span.clone());
        }
        _ if !has_any(&text[statement.span.clone()], &VECTOR_WORDS) => {}
        form if !form.only_groups() && is_for_codegen(text, statement) => {
            spans.push(statement.span.clone());
        }
        _ => statement.children().for_each(|inner| find(file, text, inner, spans)),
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
def isSlide : TIIPredicate<CheckOpcode<!instances<Pseudo>(\"^PseudoSLIDE\")>>;
def Wide : Registers<!instances<Register>>;
";

    fn built_from(worktree: &str) -> Option<String> {
        let base = Files::from([("a.td".into(), UPSTREAM.into())]);
        let files = trimmed(&Files::from([("a.td".into(), worktree.into())]), &base);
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
assert 1, \"\";
def Wide : Registers<!instances<Register>>;
";
        assert_eq!(built_from(UPSTREAM).unwrap(), expected);
        let add = |text: &str| text.replace("  def VADD", "  def MINE : Inst;\n  def VADD");
        assert_eq!(built_from(&add(UPSTREAM)).unwrap(), add(expected));
        let class = "def Low : GPRRegisterClass<(sub GPR, X31)>;";
        assert_eq!(built_from(&format!("{UPSTREAM}{class}")), Some(format!("{expected}{class}")));
        let crlf = built_from(&UPSTREAM.replace('\n', "\r\n")).unwrap();
        assert_eq!(crlf.replace('\r', ""), expected);
    }

    #[test]
    fn only_an_unchanged_file_of_models_gets_a_stand_in() {
        let text =
            "def AModel : SchedMachineModel { let IssueWidth = 2; }\ndef : WriteRes<W, []>;\n";
        let base = Files::from([("RISCVSchedM.td".into(), text.into())]);
        let stand_in = |text: &str| {
            let files = trimmed(&Files::from([("RISCVSchedM.td".into(), text.into())]), &base);
            files.unwrap().remove(&format!("{EMPTY_MODELS_DIR}/RISCVSchedM.td"))
        };
        assert_eq!(stand_in(text).unwrap(), b"def AModel : SchedMachineModel;\n");
        assert_eq!(stand_in(&format!("{text}def MINE : Inst;")), None);
    }

    #[test]
    fn the_alias_of_a_write_goes_with_the_pseudo_instructions_that_use_it() {
        let text = "multiclass Variant {
  def : SchedAlias<ForOneLmul, A>;
  if IsWorstCase then { def : SchedAlias<WorstCase, B>; }
}";
        let built = |name: &str| {
            let base = Files::from([(name.into(), text.into())]);
            trimmed(&base, &base).unwrap()[name].to_str().unwrap().to_owned()
        };
        let expected = text.replace("def : SchedAlias<ForOneLmul, A>;", "assert 1, \"\";");
        assert_eq!(built("RISCVScheduleV.td"), expected);
        assert_eq!(built("RISCVSchedM.td"), text);
    }

    #[test]
    fn only_a_failure_that_the_whole_build_would_have_too_is_final() {
        let explains = |is_tablegen, output: &str| {
            may_explain(&FailedStep { is_tablegen, summary: String::new(), output: output.into() })
        };
        assert!(explains(true, "Assertion `isValid()' failed."));
        assert!(explains(true, "error: Processor does not define resources"));
        assert!(explains(false, "'PseudoVADD' is not a member"));
        assert!(!explains(true, DECODING_CONFLICT));
        assert!(!explains(false, "expected ';'"));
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
            ("def VADD", "def : SchedAlias<A, B>; def VADD"),
            ("def VADD", "def VRMine : VReg<[], (add V0), 1>; def VADD"),
            ("def VADD", "def Mine : RegisterClass<[v2i8], (add X1)>; def VADD"),
            ("def VADD", "def RISCVVLenTable : NoSuchClass; def VADD"),
            ("  def PseudoVSETVLI", "  defm PseudoVADD :\n    VPseudoAdd;\n  def PseudoVSETVLI"),
            (
                "  defm PseudoVADD :\n    VPseudoAdd;",
                "#ifdef A\n  defm PseudoVADD :\n    VPseudoAdd;\n#endif",
            ),
            (
                "def : InstAlias<\"set\", (PseudoVSETVLI)>;\ndef : Pat<(add), (ADD)>;",
                "def : Pat<(add), (ADD)>;\ndef : InstAlias<\"set\", (PseudoVSETVLI)>;",
            ),
        ] {
            assert_eq!(built_from(&UPSTREAM.replace(old, new)), None, "{new}");
        }
    }
}
