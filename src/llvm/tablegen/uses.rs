//! Reads how a record uses operands: in an instruction, a selection pattern or a `CompressPat`.

use bstr::ByteSlice;

use super::{
    bits::Storage,
    eval::Evaluator,
    value::{Binding, Code, Record, Value},
};

/// One use of a name as an operand.
#[derive(Clone, Debug)]
pub struct Use {
    pub name: String,
    /// The index of the file, and the offset in it.
    pub at: (usize, usize),
    pub role: Role,
}

#[derive(Clone, Debug)]
pub enum Role {
    /// Nothing has this name at this point of the files.
    NotYetDefined,
    /// In what a selection pattern matches.
    Pattern,
    /// What a selection pattern matches and then gives to an operand of the type `ty`.
    Argument {
        instruction: String,
        ty: String,
    },
    /// An operand of a `CompressPat`'s instruction.
    Compress {
        is_output: bool,
    },
    Instruction(InstructionUse),
}

#[derive(Clone, Debug)]
pub struct InstructionUse {
    pub instruction: String,
    /// The name of its `InstFormat`.
    pub format: Option<String>,
    pub may_be_rv64: bool,
    /// The name that the operand has there.
    pub field: String,
    pub storage: Storage,
}

/// A dag's operator, and each argument with its `$name`.
type Dag<'a> = (Value<'a>, Vec<(Value<'a>, &'a [u8])>);

impl<'a> Evaluator<'a> {
    pub fn uses(&self, name: &str, record: &Record<'a>) -> Vec<(String, Role)> {
        let field = |name: &str| self.field(record, name.as_bytes()).unwrap_or(Value::Unknown);
        let mut uses = Vec::new();
        for source in ["PatternToMatch", "Pattern", "Fragments"] {
            uses.extend(self.leaves(&field(source)).into_iter().map(|leaf| (leaf, Role::Pattern)));
        }
        if record.is("CompressPat") {
            let is_two_way = field("isCompressOnly").int().is_none_or(|only| only == 0);
            for (side, is_output) in [("Output", true), ("Input", false)] {
                let instruction =
                    self.dag(&field(side)).and_then(|(operator, _)| self.record(&operator));
                let operands = instruction.iter().flat_map(|record| self.operands(record));
                let names = self.leaves(&field(side)).into_iter().chain(operands.map(|(ty, _)| ty));
                let names = names.filter(|_| is_output || is_two_way);
                uses.extend(names.map(|name| (name, Role::Compress { is_output })));
            }
        } else if record.is("Instruction") {
            let is_encoded =
                ["isPseudo", "isCodeGenOnly"].iter().all(|it| field(it).int() != Some(1));
            let is_rv32_only =
                |predicate: &Value| predicate.text().is_some_and(|it| it.contains("RV32"));
            let may_be_rv64 = match field("Predicates") {
                Value::List(predicates) => !predicates.iter().any(is_rv32_only),
                _ => record.fields.iter().all(|(name, _)| *name != b"Predicates"),
            };
            let (format, bits) = (self.format(record), self.field_bits(record, b"Inst"));
            for (ty, field) in self.operands(record) {
                let has_field = is_encoded && record.fields.iter().any(|(name, _)| *name == field);
                let used = InstructionUse {
                    instruction: name.to_owned(),
                    format: format.clone(),
                    may_be_rv64,
                    field: field.to_str_lossy().into_owned(),
                    storage: if has_field {
                        Storage::of(field, bits.as_deref())
                    } else {
                        Storage::None
                    },
                };
                uses.push((ty, Role::Instruction(used)));
            }
        }
        uses
    }

    pub fn dag(&self, value: &Value<'a>) -> Option<Dag<'a>> {
        self.dag_with(value, |_| Value::Unknown)
    }

    /// `unknown` gives the value of an operator or an argument that cannot be evaluated.
    pub fn dag_with(
        &self,
        value: &Value<'a>,
        unknown: impl Fn(&Code<'a>) -> Value<'a>,
    ) -> Option<Dag<'a>> {
        let Value::Dag(parts) = value else { return None };
        let or_else = |value, code: &Code<'a>| {
            if matches!(value, Value::Unknown) { unknown(code) } else { value }
        };
        let (mut operator, mut arguments) = (None, Vec::new());
        for part in parts.iter() {
            let mut lexer = part.lexer();
            let first = self.suffixed(part, &mut lexer, None, false).unwrap_or(Value::Unknown);
            operator =
                operator.or(Some(or_else(first, &part.part(&(part.span.start..lexer.offset())))));
            for argument in part.part(&(lexer.offset()..part.span.end)).split(b',') {
                let pieces = argument.split(b':');
                let name = pieces.last()?.spelling().strip_prefix(b"$").unwrap_or_default();
                arguments.push((or_else(self.value(&pieces[0], None), &pieces[0]), name));
            }
        }
        Some((operator?, arguments))
    }

    /// The defs among a dag's arguments, at any depth, and those that stand alone in brackets.
    fn leaves(&self, value: &Value<'a>) -> Vec<String> {
        let leaves = || match (value, self.dag(value)) {
            (Value::Def(name), _) => Some(vec![name.to_string()]),
            (Value::List(dags), _) => Some(dags.iter().flat_map(|it| self.leaves(it)).collect()),
            (_, Some((operator, arguments))) if arguments.is_empty() => {
                Some(self.leaves(&operator))
            }
            // C++ code chooses the arguments of a `ComplexPattern`.
            (_, Some((operator, _)))
                if self.record(&operator).is_some_and(|it| it.is("ComplexPattern")) =>
            {
                None
            }
            (_, dag) => Some(dag?.1.iter().flat_map(|(value, _)| self.leaves(value)).collect()),
        };
        self.nested(0, leaves).unwrap_or_default()
    }

    /// The type and the name of each input of an instruction.
    pub fn operands(&self, instruction: &Record<'a>) -> Vec<(String, &'a [u8])> {
        let list = self.field(instruction, b"InOperandList").and_then(|list| self.dag(&list));
        let named =
            |(ty, name)| if let Value::Def(ty) = ty { Some((ty.to_string(), name)) } else { None };
        list.into_iter().flat_map(|(_, arguments)| arguments).filter_map(named).collect()
    }

    /// The format's `Value` goes into a slice of `TSFlags`.
    fn format(&self, instruction: &Record<'a>) -> Option<String> {
        instruction.fields.iter().rev().find_map(|(name, binding)| {
            let (b"TSFlags", Binding::Slice { value, .. }) = (*name, binding) else { return None };
            let owner = value.spelling().strip_suffix(b".Value")?;
            let owner = value.part(&(value.span.start..value.span.start + owner.len()));
            let name = self.value(&owner, Some(instruction)).text()?.into_owned();
            name.starts_with("InstFormat").then_some(name)
        })
    }
}
