//! The operand types of a tree: what each means, and which of its parts are missing.

use std::{collections::BTreeMap, fmt};

use serde::Serialize;

use super::{
    backend::Backend,
    cpp::{Methods, leaf_range},
    detect_version,
    tablegen::{self, Definitions, File, OperandRecord},
};
use crate::{
    error::{Place, Problem, Result},
    model::{
        Version,
        imm::{Encoding, ImmType, Meaning},
    },
    tree::Tree,
};

/// The start of a TableGen file that we generated.
pub const BANNER: &str = "//===-- Immediate operands added by seal5-patch";

/// The five parts of an operand type. With one missing, LLVM may compile and fail only later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Def,
    Enumerator,
    Predicate,
    Diagnostic,
    Verifier,
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Def => "def",
            Self::Enumerator => "enumerator",
            Self::Predicate => "predicate",
            Self::Diagnostic => "diagnostic",
            Self::Verifier => "verifier",
        })
    }
}

/// A named record under `Target/RISCV` that derives from `Operand`.
#[derive(Clone, Debug)]
pub struct Operand {
    pub name: String,
    pub place: Place,
    pub operand_type: Option<String>,
    pub meaning: Meaning,
    pub missing: Vec<Part>,
    /// Written as a number, unlike a register list, a bare symbol or a rounding mode.
    pub immediate: bool,
    /// We generated its def.
    pub ours: bool,
    /// The `DiagnosticType` of its assembler class.
    pub diagnostic: Option<String>,
    /// Its predicate is not known to reject every constant.
    pub takes_constants: bool,
}

pub struct Inventory {
    pub version: Version,
    /// In the order of their defs.
    pub operands: Vec<Operand>,
    /// The members of `RISCVOp::OperandType`.
    pub enums: Vec<String>,
    /// The parser's methods that are named after an immediate, such as `isUImm5`.
    pub predicates: Vec<String>,
    pub warnings: Vec<Problem>,
    pub files: Vec<File>,
    pub definitions: Definitions,
    pub backend: Backend,
}

impl Inventory {
    pub fn scan(tree: &dyn Tree) -> Result<Self> {
        let version = detect_version(tree)?;
        let (tablegen, backend) = rayon::join(|| tablegen::read(tree), || Backend::read(tree));
        let ((files, mut definitions), backend) = (tablegen?, backend?);
        let parser = Methods::of(&backend.parser.source, &backend.parser.outline, "RISCVOperand");
        let emitter = &backend.emitter;
        let emitter = Methods::of(&emitter.source, &emitter.outline, "RISCVMCCodeEmitter");
        let operands = definitions.operands.iter().map(|record| {
            let definition = &definitions.names[&record.name];
            let file = &files[definition.file];
            let (meaning, takes_constants) = meaning(record, &parser, &emitter);
            let is_plain = meaning.encoding.is_some() && (meaning.range.is_some() || record.leaf);
            Operand {
                name: record.name.clone(),
                place: file.place(definition.start),
                operand_type: record.operand_type.clone(),
                meaning,
                missing: missing(record, &parser, &backend),
                immediate: takes_constants
                    && (is_plain || record.name.to_lowercase().contains("imm")),
                ours: file.text.starts_with(BANNER.as_bytes()),
                diagnostic: record.class.as_ref().and_then(|class| class.diagnostic.clone()),
                takes_constants,
            }
        });
        let operands = operands.collect();
        let mut warnings = std::mem::take(&mut definitions.warnings);
        let sites = [
            backend.immediates().err(),
            backend.parser.record("RISCVOperand").err(),
            backend.diagnostic_switch().err(),
            backend.verifier_switch().err(),
        ];
        warnings
            .extend(sites.into_iter().flatten().map(|problem| Problem { hint: None, ..problem }));
        Ok(Self {
            version,
            operands,
            enums: backend.enumerators.iter().map(|member| member.name.clone()).collect(),
            predicates: predicates(&backend),
            warnings,
            files,
            definitions,
            backend,
        })
    }

    /// The operand with this name, or the one that a `defvar` of this name aliases.
    pub fn operand(&self, name: &str) -> Option<&Operand> {
        let name = self.definitions.aliases.get(name).map_or(name, String::as_str);
        self.operands.iter().find(|operand| operand.name == name)
    }

    /// The types that have a predicate or an enumerator but no def, each with its missing parts.
    pub fn without_def(&self) -> BTreeMap<ImmType, Vec<Part>> {
        let records = &self.definitions.operands;
        let classes = || records.iter().filter_map(|record| record.class.as_ref());
        let predicates =
            self.predicates.iter().filter(|name| classes().all(|c| c.predicate != **name));
        let enums = self
            .enums
            .iter()
            .filter(|name| records.iter().all(|r| r.operand_type.as_ref() != Some(name)));
        // One type is written `simm6nonzero`, `SIMM6_NONZERO` and `SImm6NonZero`.
        let bare = |name: &str| name.to_lowercase().replace('_', "");
        let stems = predicates.filter_map(|name| name.strip_prefix("is"));
        let stems = stems.chain(enums.filter_map(|name| name.strip_prefix("OPERAND_")));
        let mut found = BTreeMap::new();
        for stem in stems.map(bare).filter(|stem| records.iter().all(|r| bare(&r.name) != *stem)) {
            let is = |name: &&String, lead: &str| bare(name).strip_prefix(lead) == Some(&stem);
            let member = self.enums.iter().find(|name| is(name, "operand"));
            let predicate = self.predicates.iter().find(|name| is(name, "is"));
            let diagnostic = predicate.map(|name| name.replacen("is", "Invalid", 1));
            let parts = [
                (Part::Def, false),
                (Part::Enumerator, member.is_some()),
                (Part::Predicate, predicate.is_some()),
                (
                    Part::Diagnostic,
                    diagnostic.is_some_and(|name| self.backend.has_diagnostic(&name)),
                ),
                (Part::Verifier, member.is_some_and(|name| self.backend.has_verifier_case(name))),
            ];
            let missing = parts.into_iter().filter(|(_, there)| !there).map(|(part, _)| part);
            let name = stem.replace("lsb", "_lsb").replace("plus1", "_plus1");
            if self.operand(&name).is_none() {
                found.extend(name.parse().ok().map(|ty| (ty, missing.collect())));
            }
        }
        found
    }

    /// Where the backend's TableGen defines this name, as an operand or anything else.
    pub fn definition(&self, name: &str) -> Option<Place> {
        let definition = self.definitions.names.get(name)?;
        Some(self.files[definition.file].place(definition.start))
    }
}

fn predicates(backend: &Backend) -> Vec<String> {
    let source = &backend.parser.source;
    let methods = backend.parser.outline.functions.iter().filter(|function| {
        function.owner.is_some_and(|owner| source.word(owner) == b"RISCVOperand")
            && function.parameters.is_empty()
            && function.template_parameters(source).is_empty()
    });
    let names = methods.map(|function| source.name(function.name));
    names
        .filter(|name| name.starts_with("is") && (name.contains("UImm") || name.contains("SImm")))
        .collect()
}

/// Returns the operand's meaning, and whether it may accept a constant.
fn meaning<'a>(
    record: &OperandRecord,
    parser: &'a Methods<'a>,
    emitter: &'a Methods<'a>,
) -> (Meaning, bool) {
    let class = record.class.as_ref();
    let (range, takes_constants) =
        class.map_or((None, true), |class| parser.range(&class.predicate));
    // If the `ImmLeaf` and the assembler disagree, the range is unknown.
    let in_patterns = range.and(record.leaf_code.as_deref()).and_then(leaf_range);
    let unchanged = class.is_some_and(|class| class.render == "addImmOperands");
    let meaning = Meaning {
        range: range.filter(|range| in_patterns.is_none_or(|other| other == *range)),
        encoding: record.encoder.as_deref().filter(|_| unchanged).and_then(
            |encoder| match encoder {
                "" => Some(Encoding::Whole),
                _ => emitter.encoding(encoder),
            },
        ),
        symbols: class.and_then(|class| parser.takes_symbols(&class.predicate)),
        leaf: record.leaf,
    };
    (meaning, takes_constants)
}

fn missing(record: &OperandRecord, parser: &Methods, backend: &Backend) -> Vec<Part> {
    let mut missing = Vec::new();
    if let Some(class) = &record.class {
        if !parser.has(&class.predicate) {
            missing.push(Part::Predicate);
        }
        if class.diagnostic.as_ref().is_some_and(|diagnostic| !backend.has_diagnostic(diagnostic))
            && !(class.has_message && backend.prints_messages)
        {
            missing.push(Part::Diagnostic);
        }
    }
    if let (Some("RISCVOp"), Some(name)) = (record.namespace.as_deref(), &record.operand_type) {
        let member = backend.enumerator(name);
        if member.is_none() {
            missing.push(Part::Enumerator);
        }
        let is_checked = |value| backend.immediates().is_ok_and(|range| range.contains(&value));
        if member.is_none_or(|member| is_checked(member.value)) && !backend.has_verifier_case(name)
        {
            missing.push(Part::Verifier);
        }
    }
    missing.sort();
    missing
}

#[cfg(test)]
mod tests;
