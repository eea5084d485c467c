//! What the fields of an operand's def say.

use super::{
    eval::Evaluator,
    value::{Record, Value},
};

/// An `AsmOperandClass`, with TableGen's defaults filled in.
#[derive(Clone, Debug)]
pub struct AsmClass {
    pub name: String,
    pub predicate: String,
    pub render: String,
    /// The `ParserMethod`, if it has one of its own.
    pub parser: Option<String>,
    /// Without its `Match_`.
    pub diagnostic: Option<String>,
    /// It has a `DiagnosticString`.
    pub has_message: bool,
}

/// A named record that derives from `Operand` or `TImmLeaf`. Fields that could not be resolved are `None`.
#[derive(Clone, Debug)]
pub struct OperandRecord {
    pub name: String,
    pub is_operand: bool,
    pub leaf: bool,
    pub target_leaf: bool,
    pub leaf_code: Option<String>,
    /// A pattern hands on another value than the one that it matched, or may.
    pub transforms: bool,
    pub operand_type: Option<String>,
    pub namespace: Option<String>,
    pub encoder: Option<String>,
    pub decoder: Option<String>,
    pub printer: Option<String>,
    pub class: Option<AsmClass>,
    /// Its `MCOperandPredicate` is unset.
    pub lacks_mc_predicate: bool,
    /// The layout of a label that we generated.
    pub label: Option<String>,
}

impl<'a> Evaluator<'a> {
    pub fn string(&self, record: &Record<'a>, field: &str) -> Option<String> {
        Some(self.field(record, field.as_bytes())?.text()?.into_owned())
    }

    fn asm_class(&self, operand: &Record<'a>) -> Option<AsmClass> {
        let class = self.record(&self.field(operand, b"ParserMatchClass")?)?;
        let name = self.string(&class, "Name")?;
        let method = |field: &str, default: String| match self.field(&class, field.as_bytes())? {
            Value::Unset => Some(default),
            value => Some(value.text()?.into_owned()),
        };
        let has_message = !self.string(&class, "DiagnosticString")?.is_empty();
        let diagnostic = Some(self.string(&class, "DiagnosticType")?).filter(|ty| !ty.is_empty());
        Some(AsmClass {
            predicate: method("PredicateMethod", format!("is{name}"))?,
            render: method("RenderMethod", format!("add{name}Operands"))?,
            diagnostic: diagnostic.or(has_message.then(|| format!("Invalid{name}"))),
            parser: self.string(&class, "ParserMethod"),
            has_message,
            name,
        })
    }

    pub fn operand(&self, name: String, record: &Record<'a>) -> OperandRecord {
        OperandRecord {
            name,
            is_operand: record.is("Operand"),
            target_leaf: record.is("TImmLeaf"),
            leaf: record.is("ImmLeaf") && !record.is("TImmLeaf"),
            leaf_code: self.string(record, "ImmediateCode"),
            transforms: !matches!(
                self.field(record, b"OperandTransform"),
                None | Some(Value::Unset)
            ),
            operand_type: self.string(record, "OperandType"),
            namespace: self.string(record, "OperandNamespace"),
            encoder: self.string(record, "EncoderMethod"),
            decoder: self.string(record, "DecoderMethod"),
            printer: self.string(record, "PrintMethod"),
            class: self.asm_class(record),
            lacks_mc_predicate: matches!(
                self.field(record, b"MCOperandPredicate"),
                Some(Value::Unset)
            ),
            label: self.string(record, "Seal5LabelBits"),
        }
    }
}
