//! The operand types of a tree: what each means, and which of its parts are missing.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::{
    backend::Backend,
    cpp::{Methods, leaf_range},
    detect_version,
    parts::{self, Part, Row},
    tablegen::{self, Definitions, File, Focus, InstructionRecord, OperandRecord},
};
use crate::{
    error::{Place, Problem, Result},
    model::{
        Version,
        extension::{Form, RegisterFile},
        imm::{Encoding, ImmType, Meaning},
    },
    tree::Tree,
};

/// The start of a TableGen file that we generated.
pub const BANNER: &str = "//===-- Immediate operands added by seal5-patch";

/// A named record under `Target/RISCV` that derives from `Operand`, or else from `TImmLeaf`.
pub struct Operand {
    pub name: String,
    pub place: Place,
    pub record: OperandRecord,
    pub meaning: Meaning,
    pub missing: Vec<Part>,
    /// The rows of the missing parts, and the identifier that the def expects of each.
    pub gaps: Vec<(&'static Row, String)>,
    /// Written as a number, unlike a register list, a bare symbol or a rounding mode.
    pub immediate: bool,
    /// We generated its def.
    pub ours: bool,
    /// It matches an `ImmArg` in patterns, and no real instruction can take it.
    pub is_leaf_only: bool,
    /// It takes `%lo(symbol)`.
    pub takes_low_part: bool,
    /// It takes `%hi(symbol)` or `%pcrel_hi(symbol)`.
    pub takes_high_part: bool,
    /// Its predicate is not known to reject every constant.
    pub takes_constants: bool,
}

impl Operand {
    pub fn is_branch_target(&self) -> bool {
        self.meaning.symbols == Some(true)
            && self.record.operand_type.as_deref() == Some("OPERAND_PCREL")
    }
}

pub struct Inventory {
    pub version: Version,
    /// In the order of their defs.
    pub operands: Vec<Operand>,
    /// The `TImmLeaf` defs that are no operands, and so serve only in patterns.
    pub target_leaves: Vec<Operand>,
    /// The members of `RISCVOp::OperandType`.
    pub enums: Vec<String>,
    /// The parser's methods that are named after an immediate, such as `isUImm5`.
    pub predicates: Vec<String>,
    pub warnings: Vec<Problem>,
    /// Why the uses were asked for and are not there.
    pub unread_uses: Vec<Problem>,
    pub files: Vec<File>,
    pub definitions: Definitions,
    pub backend: Backend,
}

impl Inventory {
    pub fn scan(tree: &dyn Tree) -> Result<Self> {
        Self::scan_for(tree, Focus::default())
    }

    /// Also reads how the TableGen that `base` lacks uses the operands.
    pub fn scan_with_uses(tree: &dyn Tree, base: &dyn Tree) -> Result<Self> {
        Self::scan_for(tree, Focus { base: Some(base), mnemonics: &[] }).or_else(|error| {
            // Reading the uses may be what went past a limit.
            let unread = error.prefixed("skipped the checks on how types are used: ").problems;
            Ok(Self { unread_uses: unread, ..Self::scan(tree)? })
        })
    }

    pub fn scan_for(tree: &dyn Tree, focus: Focus) -> Result<Self> {
        let version = detect_version(tree)?;
        let (tablegen, backend) =
            rayon::join(|| tablegen::read(tree, focus), || Backend::read(tree));
        let ((files, definitions), backend) = (tablegen?, backend?);
        let parser = Methods::of(&backend.parser.source, &backend.parser.outline, "RISCVOperand");
        let emitter = &backend.emitter;
        let emitter = Methods::of(&emitter.source, &emitter.outline, "RISCVMCCodeEmitter");
        let operand = |record: &OperandRecord| {
            let definition = &definitions.names[&record.name];
            let file = &files[definition.file];
            let is_leaf_only = is_leaf_only(record, &backend);
            let (mut meaning, takes_constants) = if is_leaf_only {
                (leaf_meaning(record), true)
            } else {
                meaning(record, &parser, &emitter)
            };
            // The predicate never sees an integer that the class's own parser refuses.
            let own_parser = record.class.as_ref().and_then(|class| class.parser.as_ref());
            meaning
                .range
                .take_if(|_| own_parser.is_some_and(|it| !backend.lets_integers_through(it)));
            let is_plain = meaning.encoding.is_some() && (meaning.range.is_some() || record.leaf);
            let has_modifier = |ends: &[&str]| {
                let is_it = |word: &[u8]| ends.iter().any(|end| word.ends_with(end.as_bytes()));
                record.class.as_ref().is_some_and(|class| parser.has_word(&class.predicate, is_it))
            };
            let gaps = parts::missing(record, &backend);
            let mut missing: Vec<_> = gaps.iter().map(|(row, _)| row.part).collect();
            missing.dedup();
            Operand {
                name: record.name.clone(),
                place: file.place(definition.start),
                meaning,
                missing,
                gaps,
                immediate: takes_constants
                    && (is_plain || record.name.to_lowercase().contains("imm")),
                ours: file.text.starts_with(BANNER.as_bytes()),
                takes_constants,
                is_leaf_only,
                takes_low_part: has_modifier(&["_LO"]),
                takes_high_part: has_modifier(&["_HI", "_HI20"]),
                record: record.clone(),
            }
        };
        let (operands, target_leaves) =
            definitions.operands.par_iter().map(operand).partition(|it| it.record.is_operand);
        let mut warnings = definitions.warnings.clone();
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
            target_leaves,
            enums: backend.enumerators.iter().map(|member| member.name.clone()).collect(),
            predicates: predicates(&backend),
            warnings,
            unread_uses: Vec::new(),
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

    pub fn operand_or_leaf(&self, name: &str) -> Option<&Operand> {
        self.operand(name).or_else(|| self.target_leaves.iter().find(|leaf| leaf.name == name))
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
                (Part::DEF, false),
                (Part::ENUMERATOR, member.is_some()),
                (Part::PREDICATE, predicate.is_some()),
                (
                    Part::DIAGNOSTIC,
                    diagnostic.is_some_and(|name| self.backend.has_diagnostic(&name)),
                ),
                (Part::VERIFIER, member.is_some_and(|name| self.backend.has_verifier_case(name))),
            ];
            let missing = parts.into_iter().filter(|(_, there)| !there).map(|(part, _)| part);
            let name = stem.replace("lsb", "_lsb").replace("plus1", "_plus1");
            if self.operand(&name).is_none() {
                found.extend(name.parse().ok().map(|ty| (ty, missing.collect())));
            }
        }
        found
    }

    pub fn place(&self, instruction: &InstructionRecord) -> Place {
        self.files[instruction.at.0].place(instruction.at.1)
    }

    /// The file of a register class, which its name tells. `None` for any other operand.
    pub fn register_file(&self, ty: &str) -> Option<RegisterFile> {
        match ty {
            _ if self.operand(ty).is_some() => None,
            _ if ty.contains("FPR") => Some(RegisterFile::Float(64)),
            _ if ty.trim_start_matches("Seal5").starts_with('V') => Some(RegisterFile::Vector),
            _ => Some(RegisterFile::Integer),
        }
    }

    pub fn form(&self, instruction: &InstructionRecord) -> Form {
        Form::of(&instruction.spelled_syntax(), |name| {
            self.register_file(instruction.type_of(name)?)
        })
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

/// Some of upstream's `TImmLeaf` defs are operands in name only: they have no assembler class of
/// their own, or name an encoder that does not exist.
fn is_leaf_only(record: &OperandRecord, backend: &Backend) -> bool {
    let encoder = record.encoder.as_ref().and_then(|it| it.split('<').next()).unwrap_or_default();
    record.target_leaf
        && (!record.is_operand
            || record.class.as_ref().is_some_and(|class| class.name == "Imm")
            || !encoder.is_empty() && !backend.emitter.source.mentions(encoder))
}

fn leaf_meaning(record: &OperandRecord) -> Meaning {
    Meaning {
        range: record.leaf_code.as_deref().and_then(leaf_range),
        encoding: Some(Encoding::Whole),
        symbols: Some(false),
        target_leaf: true,
        ..Meaning::default()
    }
}

/// Returns the operand's meaning, and whether it may accept a constant.
fn meaning<'a>(
    record: &OperandRecord,
    parser: &'a Methods<'a>,
    emitter: &'a Methods<'a>,
) -> (Meaning, bool) {
    let (class, label) =
        (record.class.as_ref(), record.label.as_ref().and_then(|it| it.parse().ok()));
    let (range, takes_constants) =
        class.map_or((None, true), |class| parser.range(&class.predicate));
    // If the `ImmLeaf` and the assembler disagree, the range is unknown.
    let in_patterns = range.and(record.leaf_code.as_deref()).and_then(leaf_range);
    let unchanged = class.is_some_and(|class| {
        class.render == "addImmOperands" || class.render.starts_with("addSeal5WideImm")
    });
    let meaning = Meaning {
        range: range.filter(|range| in_patterns.is_none_or(|other| other == *range)),
        encoding: record.encoder.as_deref().filter(|_| unchanged).and_then(
            |encoder| match encoder {
                "" => Some(Encoding::Whole),
                _ => emitter.encoding(encoder, range),
            },
        ),
        symbols: label.map(|_| true).or_else(|| parser.takes_symbols(&class?.predicate)),
        leaf: record.leaf,
        target_leaf: record.target_leaf,
        label,
    };
    (meaning, takes_constants)
}

#[cfg(test)]
mod tests;
