//! The C++ parts of an operand type, as one table. `scan` reads it to see what a type lacks, and
//! `generate` to write it. A new part is one row here and one template in `patches/operand`.

mod sites;

use std::fmt;

use serde::Serialize;

pub use self::sites::{Site, SiteResult};
use super::{
    backend::{Backend, ParsedCpp},
    formats::standard_fixup,
    tablegen::OperandRecord,
};
use crate::model::imm::{Encoding, Shape};

/// What reports call a part. With one missing, LLVM may compile and fail only later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Part(&'static str);

impl Part {
    pub const DEF: Self = Self("def");
    pub const ENUMERATOR: Self = Self("enumerator");
    pub const PREDICATE: Self = Self("predicate");
    pub const DIAGNOSTIC: Self = Self("diagnostic");
    pub const VERIFIER: Self = Self("verifier");

    /// Whether the range of someone else's operand is enough to write this part for it.
    pub fn can_be_added(self) -> bool {
        [Self::ENUMERATOR, Self::DIAGNOSTIC, Self::VERIFIER].contains(&self)
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0)
    }
}

/// The enum that a part is a member of, and how many more members that can take.
type Room = (&'static str, fn(&Backend) -> i128);

pub struct Row {
    pub part: Part,
    /// The template variable for the name that we give it. Rows with one variable share a name.
    pub variable: &'static str,
    /// A template for that name. One without a variable is shared by all types.
    pub name: &'static str,
    /// What stands before the name in the identifier, which its own template knows as `${id}`.
    pub prefix: &'static str,
    /// Whether a generated type of this shape has it.
    pub is_needed: fn(Shape, &Backend) -> bool,
    /// The identifier by which a def refers to it.
    pub named_by: for<'a> fn(&'a OperandRecord, &Backend) -> Option<&'a str>,
    pub file: fn(&Backend) -> &ParsedCpp,
    /// Whether the part with this identifier is there. Without this, any mention in `file` counts.
    is_in: Option<fn(&Backend, &str) -> bool>,
    pub template: &'static str,
    pub site: fn(&Backend, Shape) -> SiteResult,
    pub room: Option<Room>,
}

impl Row {
    pub fn is_there(&self, backend: &Backend, id: &str) -> bool {
        self.is_in
            .map_or_else(|| (self.file)(backend).source.mentions(id), |test| test(backend, id))
    }
}

/// The parts that a def refers to and that the tree lacks, each with its identifier.
pub fn missing(record: &OperandRecord, backend: &Backend) -> Vec<(&'static Row, String)> {
    let lacks = |row: &'static Row| {
        let id = (row.named_by)(record, backend)?;
        (!row.is_there(backend, id)).then(|| (row, id.to_owned()))
    };
    ROWS.iter().filter_map(lacks).collect()
}

/// The identifier with this start in a field of a def. Only the methods that we generate are
/// looked for: the compiler reports any other that is missing.
fn ours<'a>(field: Option<&'a String>, start: &str) -> Option<&'a str> {
    field?.split(['<', '>', ':']).find(|word| word.starts_with(start))
}

fn is_label(shape: Shape, _: &Backend) -> bool {
    shape.label().is_some()
}

fn has_own_fixup(shape: Shape, backend: &Backend) -> bool {
    is_label(shape, backend) && standard_fixup(shape).is_none()
}

macro_rules! template {
    ($name:literal) => {
        include_str!(concat!("../../../patches/operand/", $name))
    };
}

const ENUMERATOR: Row = Row {
    part: Part::ENUMERATOR,
    variable: "enumerator",
    name: "SEAL5_OPERAND_${WORDS}",
    prefix: "",
    is_needed: |shape, backend| !is_label(shape, backend),
    named_by: |def, _| {
        def.operand_type.as_deref().filter(|_| def.namespace.as_deref() == Some("RISCVOp"))
    },
    file: |backend| &backend.base_info,
    is_in: Some(|backend, id| backend.enumerator(id).is_some()),
    template: template!("enumerator.h"),
    site: sites::enumerator,
    room: Some(("OperandType", Backend::room_for_operand_types)),
};

const PREDICATE: Row = Row {
    part: Part::PREDICATE,
    variable: "Name",
    name: "Seal5${Words}",
    prefix: "is",
    is_needed: |_, _| true,
    named_by: |def, _| Some(&def.class.as_ref()?.predicate),
    file: |backend| &backend.parser,
    is_in: Some(Backend::has_operand_method),
    template: template!("predicate.cpp"),
    site: sites::operand_method,
    room: None,
};

const ENCODER: Row = Row {
    part: Part("encoder"),
    variable: "encoder",
    name: "getSeal5ImmOpValue",
    prefix: "",
    is_needed: |shape, backend| {
        !is_label(shape, backend) && (shape.encoding != Encoding::Whole || shape.is_wide())
    },
    named_by: |def, _| ours(def.encoder.as_ref(), "getSeal5Imm"),
    file: |backend| &backend.emitter,
    is_in: None,
    template: template!("encoder.cpp"),
    site: sites::encoder,
    room: None,
};

const PRINTER: Row = Row {
    part: Part("printer"),
    variable: "printer",
    name: "printSeal5WideImm",
    is_needed: |shape, _| shape.wraps_on_rv32(),
    named_by: |def, _| ours(def.printer.as_ref(), "printSeal5"),
    file: |backend| &backend.printer,
    template: template!("printer.cpp"),
    site: sites::printer,
    ..ENCODER
};

const FIXUP: Row = Row {
    part: Part("fixup"),
    variable: "fixup",
    name: "fixup_seal5_${name}",
    is_needed: has_own_fixup,
    named_by: |def, _| ours(def.encoder.as_ref(), "fixup_seal5"),
    file: |backend| &backend.asm_backend,
    is_in: Some(|backend, id| backend.asm_backend.function_has(sites::ADJUST, id)),
    template: template!("fixup-value.cpp"),
    site: sites::fixup_case,
    ..ENCODER
};

/// A function that only other parts call.
const LABEL_CHECK: Row = Row {
    variable: "labelCheck",
    name: "checkSeal5Label",
    named_by: |_, _| None,
    is_in: None,
    template: template!("label-check.cpp"),
    site: sites::below_adjust_fixup,
    ..FIXUP
};

pub static ROWS: [Row; 20] = [
    ENUMERATOR,
    PREDICATE,
    Row {
        part: Part::DIAGNOSTIC,
        prefix: "Invalid",
        named_by: |def, backend| {
            let class = def.class.as_ref()?;
            class.diagnostic.as_deref().filter(|_| !(class.has_message && backend.prints_messages))
        },
        is_in: Some(Backend::has_diagnostic),
        template: template!("diagnostic.cpp"),
        site: sites::diagnostic,
        ..PREDICATE
    },
    Row {
        part: Part::VERIFIER,
        file: |backend| &backend.instr_info,
        is_in: Some(|backend, id| backend.has_verifier_case(id) || backend.is_unverified(id)),
        template: template!("verifier.cpp"),
        site: sites::verifier,
        room: None,
        ..ENUMERATOR
    },
    Row {
        part: Part("decoder"),
        variable: "decoder",
        name: "decodeSeal5${Words}",
        is_needed: |_, _| true,
        named_by: |def, _| ours(def.decoder.as_ref(), "decodeSeal5"),
        file: |backend| &backend.disassembler,
        template: template!("decoder.cpp"),
        site: sites::decoder,
        ..ENCODER
    },
    ENCODER,
    PRINTER,
    Row {
        file: |backend| &backend.printer_header,
        template: template!("printer.h"),
        site: sites::printer_declaration,
        ..PRINTER
    },
    Row {
        part: Part("renderer"),
        variable: "renderer",
        name: "addSeal5WideImmOperands",
        prefix: "",
        is_needed: |shape, _| shape.is_wide(),
        named_by: |def, _| ours(def.class.as_ref().map(|class| &class.render), "addSeal5Wide"),
        template: template!("renderer.cpp"),
        ..PREDICATE
    },
    Row {
        variable: "labelTest",
        name: "isSeal5Label",
        prefix: "",
        is_needed: is_label,
        named_by: |_, _| None,
        template: template!("label-test.cpp"),
        ..PREDICATE
    },
    Row {
        variable: "labelEncoder",
        name: "getSeal5LabelOpValue",
        is_needed: is_label,
        named_by: |def, _| ours(def.encoder.as_ref(), "getSeal5Label"),
        template: template!("label-encoder.cpp"),
        ..ENCODER
    },
    FIXUP,
    Row {
        file: |backend| &backend.fixup_kinds,
        is_in: None,
        template: template!("fixup-kind.h"),
        site: sites::fixup_kind,
        room: Some(("Fixups", Backend::room_for_fixups)),
        ..FIXUP
    },
    Row {
        is_in: Some(|backend, id| {
            backend.asm_backend.function_has(sites::KIND_INFO, &format!("\"{id}\""))
        }),
        template: template!("fixup-info.cpp"),
        site: sites::fixup_info,
        ..FIXUP
    },
    LABEL_CHECK,
    // Where `+relax` makes a relocation of every fixup, we work out the distance ourselves.
    Row {
        variable: "labelDistance",
        name: "getSeal5LabelDistance",
        is_needed: |shape, backend| has_own_fixup(shape, backend) && backend.fixup_kinds_have_flags,
        template: template!("label-distance.cpp"),
        ..LABEL_CHECK
    },
    Row {
        is_needed: |shape, backend| has_own_fixup(shape, backend) && backend.fixup_kinds_have_flags,
        named_by: |def, backend| {
            (FIXUP.named_by)(def, backend).filter(|_| backend.fixup_kinds_have_flags)
        },
        is_in: Some(|backend, id| backend.asm_backend.function_has(sites::EVALUATE, id)),
        template: template!("label-distance-call.cpp"),
        site: sites::evaluate_fixup,
        ..FIXUP
    },
    Row {
        is_needed: |shape, backend| {
            has_own_fixup(shape, backend) && !backend.fixup_kinds_have_flags
        },
        named_by: |def, backend| {
            (FIXUP.named_by)(def, backend).filter(|_| !backend.fixup_kinds_have_flags)
        },
        is_in: Some(|backend, id| backend.asm_backend.function_has(sites::APPLY, id)),
        template: template!("label-check-call.cpp"),
        site: sites::apply_fixup,
        ..FIXUP
    },
    // Upstream checks neither the alignment of these two fixups nor, in LLVM 17, their range.
    Row {
        variable: "shortRange",
        name: "Seal5${Words}",
        is_needed: |shape, _| standard_fixup(shape).is_some_and(|fixup| fixup.contains("_rvc_")),
        template: template!("fixup-short-range.cpp"),
        site: sites::adjust_fixup,
        ..LABEL_CHECK
    },
    // Upstream aborts if a branch's label is later set to the difference of two symbols.
    Row {
        variable: "difference",
        name: "Seal5${Words}",
        is_needed: |shape, _| standard_fixup(shape).is_some(),
        template: template!("label-difference.cpp"),
        site: sites::symbol_difference,
        ..LABEL_CHECK
    },
];
