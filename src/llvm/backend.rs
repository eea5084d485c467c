//! Finds the C++ parts of operand types, by the contents of the files and never by LLVM version.

use std::collections::HashSet;

use super::{
    cpp::{self, Enumerator, Outline, Switch, TypeOrNamespace},
    lexed_file::LexedFile,
    paths,
};
use crate::{
    error::{Place, Problem, Result},
    tree::Tree,
};

/// The value of `MCOI::OPERAND_FIRST_TARGET`.
const FIRST_TARGET: i128 = 13;

/// The most `verify…` functions whose switches are read. Upstream has one.
const MAX_VERIFIERS: usize = 16;

/// A C++ file and what it defines.
pub struct ParsedCpp {
    pub source: LexedFile,
    pub outline: Outline,
}

impl ParsedCpp {
    pub fn read(tree: &dyn Tree, path: &'static str) -> Result<Self> {
        let source = LexedFile::cpp(tree, path)?;
        Ok(Self { outline: Outline::of(&source), source })
    }

    /// The error for a construct that is missing from this file.
    pub fn not_found(&self, sought: &str) -> Problem {
        let file = if self.source.text.is_empty() { ": the file is missing or empty" } else { "" };
        Problem::new(format!("cannot find {sought}{file}"))
            .at(Place::file(&self.source.path))
            .hint("use an LLVM that has it, or define the operand in a patch of your own")
    }

    pub fn record(&self, name: &str) -> Result<&TypeOrNamespace, Problem> {
        let record = self.outline.record(&self.source, name);
        record.ok_or_else(|| self.not_found(&format!("the definition of `{name}`")))
    }
}

pub struct Backend {
    pub base_info: ParsedCpp,
    pub parser: ParsedCpp,
    pub instr_info: ParsedCpp,
    pub emitter: ParsedCpp,
    /// The members of `RISCVOp::OperandType`.
    pub enumerators: Vec<Enumerator>,
    parser_switches: Vec<Switch>,
    verifier_switches: Vec<Switch>,
    diagnostics: HashSet<String>,
    /// The parser prints the `DiagnosticString` of a class that has no case.
    pub prints_messages: bool,
}

impl Backend {
    pub const FIRST_IMM: &str = "OPERAND_FIRST_RISCV_IMM";
    pub const LAST_IMM: &str = "OPERAND_LAST_RISCV_IMM";

    pub fn read(tree: &dyn Tree) -> Result<Self> {
        let read = |path| ParsedCpp::read(tree, path);
        let ((parser, base_info), (instr_info, emitter)) = rayon::join(
            || (read(paths::ASM_PARSER), read(paths::BASE_INFO)),
            || (read(paths::INSTR_INFO), read(paths::CODE_EMITTER)),
        );
        let (parser, base_info, instr_info, emitter) = (parser?, base_info?, instr_info?, emitter?);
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
        Ok(Self {
            diagnostics: diagnostics.map(str::to_owned).collect(),
            prints_messages: parser.source.mentions("getMatchKindDiag"),
            base_info,
            parser,
            instr_info,
            emitter,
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
