//! Finds the C++ parts of operand types, by the contents of the files and never by LLVM version.

use std::{collections::HashSet, sync::Arc};

use super::{
    cpp::{self, Enumerator, Function, Outline, Switch, TypeOrNamespace},
    last_parse::LastParse,
    lex::Language,
    lexed_file::LexedFile,
    paths,
};
use crate::{
    error::{Place, Problem, Result},
    tree::{File, RepoPath, Tree},
};

/// The value of `MCOI::OPERAND_FIRST_TARGET`.
const FIRST_TARGET: i128 = 13;

/// `MCOperandInfo::OperandType` is eight bits wide.
const MAX_OPERAND_TYPE: i128 = 255;

/// Up to LLVM 20, a target's fixup kinds run from 128 to 255.
const MAX_FIXUPS: i128 = 128;

/// The most `verify…` functions whose switches are read. Upstream has one.
const MAX_VERIFIERS: usize = 16;

/// A C++ file and what it defines.
pub struct ParsedCpp {
    pub source: LexedFile,
    pub outline: Outline,
}

impl ParsedCpp {
    /// A file that is missing reads as empty.
    pub fn read(tree: &dyn Tree, path: &'static str) -> Result<Arc<Self>> {
        static PARSED: LastParse<ParsedCpp> = LastParse::new();
        let path = RepoPath::known(path);
        let file = tree.read(&path)?.unwrap_or_else(|| File::regular(""));
        Ok(PARSED.get(&path, &file, || {
            let source = LexedFile::of(path.clone(), file.clone(), Language::Cpp);
            Self { outline: Outline::of(&source), source }
        }))
    }

    /// The error for a construct that is missing from this file.
    pub fn not_found(&self, sought: &str) -> Problem {
        let file = if self.source.text.is_empty() { ": the file is missing or empty" } else { "" };
        Problem::new(format!("cannot find {sought}{file}")).at(Place::file(&self.source.path)).hint(
            "seal5-patch needs this to add an operand type; use an LLVM version that has it, or \
             define the operand in a patch of your own",
        )
    }

    pub fn record(&self, name: &str) -> Result<&TypeOrNamespace, Problem> {
        let record = self.outline.record(&self.source, name);
        record.ok_or_else(|| self.not_found(&format!("the definition of `{name}`")))
    }

    pub fn function(&self, name: &str) -> Result<&Function, Problem> {
        let found = self.outline.functions.iter().find(|function| function.is(&self.source, name));
        found.ok_or_else(|| self.not_found(&format!("`{name}`")))
    }

    /// Whether a function has this token in its parameters or its body.
    pub fn function_has(&self, name: &str, token: &str) -> bool {
        self.function(name).is_ok_and(|it| self.source.contains_word(it.start..it.body.end, token))
    }
}

pub struct Backend {
    pub base_info: Arc<ParsedCpp>,
    pub parser: Arc<ParsedCpp>,
    pub instr_info: Arc<ParsedCpp>,
    pub emitter: Arc<ParsedCpp>,
    pub disassembler: Arc<ParsedCpp>,
    pub printer: Arc<ParsedCpp>,
    pub printer_header: Arc<ParsedCpp>,
    pub asm_backend: Arc<ParsedCpp>,
    pub fixup_kinds: Arc<ParsedCpp>,
    /// The members of `RISCVOp::OperandType`.
    pub enumerators: Vec<Enumerator>,
    parser_switches: Vec<Switch>,
    verifier_switches: Vec<Switch>,
    diagnostics: HashSet<String>,
    /// The parser prints the `DiagnosticString` of a class that has no case.
    pub prints_messages: bool,
    /// A fixup's kind says whether it is PC-relative, and not the fixup itself.
    pub fixup_kinds_have_flags: bool,
    /// The names of `RISCVOperand`'s methods.
    operand_methods: HashSet<String>,
}

impl Backend {
    pub const FIRST_IMM: &str = "OPERAND_FIRST_RISCV_IMM";
    pub const LAST_IMM: &str = "OPERAND_LAST_RISCV_IMM";

    pub fn read(tree: &dyn Tree) -> Result<Self> {
        let read = |path| ParsedCpp::read(tree, path);
        let (parser, instr_info) =
            rayon::join(|| read(paths::ASM_PARSER), || read(paths::INSTR_INFO));
        let (parser, instr_info) = (parser?, instr_info?);
        let (base_info, asm_backend) = (read(paths::BASE_INFO)?, read(paths::ASM_BACKEND)?);
        let enumerators = base_info.record("OperandType").map_or(Vec::new(), |record| {
            let known = |name: &[u8]| (name == b"OPERAND_FIRST_TARGET").then_some(FIRST_TARGET);
            cpp::enumerators(&base_info.source, record.body.clone(), known)
        });
        let parser_switches = cpp::switches(&parser.source, parser.source.all());
        let labels = parser_switches.iter().flat_map(|switch| &switch.labels);
        let diagnostics = labels.filter_map(|label| label.name.strip_prefix("Match_"));
        // Other functions switch on an operand's type too, to print it.
        let verifier_switches = (instr_info.outline.functions.iter())
            .filter(|function| instr_info.source.word(function.name).starts_with(b"verify"))
            .take(MAX_VERIFIERS)
            .flat_map(|function| cpp::switches(&instr_info.source, function.body.clone()))
            .collect();
        let operand_methods = (parser.outline.functions.iter())
            .filter(|it| it.owner.is_some_and(|owner| parser.source.word(owner) == b"RISCVOperand"))
            .map(|function| parser.source.name(function.name));
        Ok(Self {
            diagnostics: diagnostics.map(str::to_owned).collect(),
            prints_messages: parser.source.mentions("getMatchKindDiag"),
            fixup_kinds_have_flags: asm_backend.source.mentions("FKF_IsPCRel"),
            operand_methods: operand_methods.collect(),
            base_info,
            parser,
            disassembler: read(paths::DISASSEMBLER)?,
            printer: read(paths::PRINTER)?,
            printer_header: read(paths::PRINTER_HEADER)?,
            asm_backend,
            fixup_kinds: read(paths::FIXUP_KINDS)?,
            instr_info,
            emitter: read(paths::CODE_EMITTER)?,
            enumerators,
            parser_switches,
            verifier_switches,
        })
    }

    pub fn enumerator(&self, name: &str) -> Option<&Enumerator> {
        self.enumerators.iter().find(|member| member.name == name)
    }

    /// The range of enumerator values for which the verifier requires a case.
    pub fn immediates(&self) -> Result<std::ops::RangeInclusive<i128>, Problem> {
        let bound = |name| {
            let sought = format!("`{name}` in `enum OperandType`");
            self.enumerator(name)
                .map(|member| member.value)
                .ok_or_else(|| self.base_info.not_found(&sought))
        };
        Ok(bound(Self::FIRST_IMM)?..=bound(Self::LAST_IMM)?)
    }

    pub fn room_for_operand_types(&self) -> i128 {
        MAX_OPERAND_TYPE - self.enumerators.iter().map(|member| member.value).max().unwrap_or(0)
    }

    pub fn room_for_fixups(&self) -> i128 {
        let kinds = self
            .fixup_kinds
            .record("Fixups")
            .map(|it| self.fixup_kinds.source.items(it.body.clone()));
        MAX_FIXUPS - kinds.map_or(0, |kinds| kinds.len() as i128)
    }

    /// Whether the enumerator is outside the range that the verifier looks at.
    pub fn is_unverified(&self, enumerator: &str) -> bool {
        let is_checked = |value| self.immediates().is_ok_and(|range| range.contains(&value));
        self.enumerator(enumerator).is_some_and(|member| !is_checked(member.value))
    }

    /// The instruction formats for which the emitter has a fixup, in the branch of its
    /// `getImmOpValue` that the last of these words begins.
    pub fn formats_after(&self, markers: &[&str]) -> Vec<String> {
        let source = &self.emitter.source;
        let Ok(function) = self.emitter.function("getImmOpValue") else { return Vec::new() };
        let is_marker = |&i: &usize| markers.iter().any(|word| source.word(i) == word.as_bytes());
        let start = function.body.clone().rfind(is_marker).unwrap_or(function.body.end);
        let words = (start..function.body.end).take_while(|&i| source.word(i) != b"case");
        words
            .filter(|&i| source.word(i).starts_with(b"InstFormat"))
            .map(|i| source.name(i))
            .collect()
    }

    /// Whether this parser method may leave an integer to the parser of expressions.
    pub fn lets_integers_through(&self, method: &str) -> bool {
        let name = format!("RISCVAsmParser::{}", method.split('<').next().unwrap_or(method));
        let words = ["parseImmediate", "parseExpression", "NoMatch", "MatchOperand_NoMatch"];
        words.iter().any(|word| self.parser.function_has(&name, word))
    }

    /// The method may be named with template arguments.
    pub fn has_operand_method(&self, method: &str) -> bool {
        self.operand_methods.contains(method.split('<').next().unwrap_or(method).trim())
    }

    pub fn has_diagnostic(&self, diagnostic: &str) -> bool {
        self.diagnostics.contains(diagnostic)
    }

    pub fn has_verifier_case(&self, enumerator: &str) -> bool {
        self.verifier_switches.iter().any(|switch| switch.has(enumerator))
    }

    /// The switch with the most cases for out-of-range immediates.
    pub fn diagnostic_switch(&self) -> Result<&Switch, Problem> {
        let is_case = |name: &str| name.starts_with("Match_Invalid") && name.contains("Imm");
        with_most_cases(&self.parser_switches, is_case)
            .ok_or_else(|| self.parser.not_found("the switch with the `Match_Invalid…Imm…` cases"))
    }

    /// The switch with the most cases for an immediate's enumerator.
    pub fn verifier_switch(&self) -> Result<&Switch, Problem> {
        let range = self.immediates().ok();
        let is_case = |name: &str| {
            let value = self.enumerator(name).map(|member| member.value);
            value.is_some_and(|value| range.as_ref().is_none_or(|range| range.contains(&value)))
        };
        with_most_cases(&self.verifier_switches, is_case).ok_or_else(|| {
            self.instr_info
                .not_found("the switch over immediate operand types in `verifyInstruction`")
        })
    }
}

fn with_most_cases(switches: &[Switch], is_case: impl Fn(&str) -> bool) -> Option<&Switch> {
    let count = |switch: &Switch| switch.labels.iter().filter(|label| is_case(&label.name)).count();
    let counted = switches.iter().map(|switch| (count(switch), switch));
    counted
        .filter(|(count, _)| *count > 0)
        .max_by_key(|(count, _)| *count)
        .map(|(_, switch)| switch)
}
