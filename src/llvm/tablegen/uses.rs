//! Reads how a record uses operands: in an instruction, a selection pattern or a `CompressPat`.

use std::collections::BTreeMap;

use bstr::ByteSlice;

use super::{
    eval::Evaluator,
    outline::enclosed,
    value::{Binding, Code, Record, Value},
};
use crate::llvm::lex::{Kind, integer};

/// No instruction or field is wider.
const MAX_WIDTH: i64 = 256;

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
    /// The name that the operand has there.
    pub field: String,
    pub storage: Storage,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Storage {
    /// The instruction has no encoding, or no field for the operand.
    None,
    /// The instruction bit of each bit of the field that it stores.
    Bits(BTreeMap<u8, u8>),
    Unknown,
}

/// Where one bit of a `bits<N>` value comes from.
#[derive(Clone, Copy)]
enum Bit<'a> {
    Constant,
    /// This bit of a field that nothing sets, and that an operand therefore fills.
    Open(&'a [u8], usize),
}

/// A dag's operator, and each argument with its `$name`.
type Dag<'a> = (Value<'a>, Vec<(Value<'a>, &'a [u8])>);

impl<'a> Evaluator<'a> {
    pub fn uses(&self, name: &str, record: &Record<'a>) -> Vec<(String, Role)> {
        let field = |name: &str| self.field(record, name.as_bytes()).unwrap_or(Value::Unknown);
        let mut uses = Vec::new();
        if record.is("Pattern") {
            let leaves = self.leaves(&field("PatternToMatch"));
            uses.extend(leaves.into_iter().map(|leaf| (leaf, Role::Pattern)));
        } else if record.is("CompressPat") {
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
            let (format, bits) = (self.format(record), self.field_bits(record, b"Inst"));
            for (ty, field) in self.operands(record) {
                let is_own = |(at, bit): (u8, &Bit)| match *bit {
                    Bit::Open(name, index) if name == field => {
                        Some((u8::try_from(index).ok()?, at))
                    }
                    _ => None,
                };
                let storage = match &bits {
                    _ if !is_encoded || record.fields.iter().all(|it| it.0 != field) => {
                        Storage::None
                    }
                    Some(bits) => {
                        Storage::Bits((0..=u8::MAX).zip(bits).filter_map(is_own).collect())
                    }
                    None => Storage::Unknown,
                };
                let (instruction, field) = (name.to_owned(), field.to_str_lossy().into_owned());
                let format = format.clone();
                uses.push((
                    ty,
                    Role::Instruction(InstructionUse { instruction, format, field, storage }),
                ));
            }
        }
        uses
    }

    fn dag(&self, value: &Value<'a>) -> Option<Dag<'a>> {
        let Value::Dag(parts) = value else { return None };
        let (mut operator, mut arguments) = (None, Vec::new());
        for part in parts.iter() {
            let mut lexer = part.lexer();
            operator = operator.or(Some(self.suffixed(part, &mut lexer, None, false)));
            for argument in part.part(&(lexer.offset()..part.span.end)).split(b',') {
                let pieces = argument.split(b':');
                let name = pieces.last()?.spelling().strip_prefix(b"$").unwrap_or_default();
                arguments.push((self.value(&pieces[0], None), name));
            }
        }
        Some((operator?.unwrap_or(Value::Unknown), arguments))
    }

    /// The defs among a dag's arguments, at any depth, and those that stand alone in brackets.
    fn leaves(&self, value: &Value<'a>) -> Vec<String> {
        let leaves = || match (value, self.dag(value)) {
            (Value::Def(name), _) => Some(vec![name.to_string()]),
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
    fn operands(&self, instruction: &Record<'a>) -> Vec<(String, &'a [u8])> {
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

    /// The bits of a field after all that sets it, lowest first.
    fn field_bits(&self, record: &Record<'a>, name: &'a [u8]) -> Option<Vec<Bit<'a>>> {
        self.nested(record.fields.len(), || {
            let mut bits = None::<Vec<_>>;
            for (_, binding) in record.fields.iter().filter(|(field, _)| *field == name) {
                let (places, value) = match binding {
                    Binding::Bits { width } => {
                        let width = self
                            .value(width, None)
                            .int()
                            .filter(|it| (0..=MAX_WIDTH).contains(it))?;
                        bits.get_or_insert_with(|| {
                            (0..width as usize).map(|i| Bit::Open(name, i)).collect()
                        });
                        continue;
                    }
                    Binding::Known(Value::Unset) => continue,
                    Binding::Known(_) => return None,
                    Binding::Lazy(value) => (Vec::from_iter(0..bits.as_ref()?.len()), value),
                    Binding::Slice { range, value } => (self.indices(range)?, value),
                };
                let values = self.value_bits(record, value, Some(places.len()))?;
                (values.len() == places.len()).then_some(())?;
                for (place, bit) in places.into_iter().zip(values) {
                    *bits.as_mut()?.get_mut(place)? = bit;
                }
            }
            bits
        })
    }

    /// The bits of a value, lowest first. A constant has the `width` that is expected of it.
    fn value_bits(
        &self,
        record: &Record<'a>,
        code: &Code<'a>,
        width: Option<usize>,
    ) -> Option<Vec<Bit<'a>>> {
        let is_field = |word: &[u8]| {
            code.scope.get(word).is_none() && record.fields.iter().any(|it| it.0 == word)
        };
        let mut lexer = code.lexer();
        let first = lexer.next()?;
        let word = &code.text[first.span()];
        if first.is(b'{') {
            let items = code.part(&enclosed(&mut lexer, first)?).split(b',');
            let items = items
                .iter()
                .rev()
                .map(|item| self.nested(0, || self.value_bits(record, item, None)));
            return Some(items.collect::<Option<Vec<_>>>()?.concat());
        }
        if is_field(word) {
            let bits = self.field_bits(record, word)?;
            let Some(open) = lexer.next() else { return Some(bits) };
            let indices = self.indices(&code.part(&enclosed(&mut lexer, open)?))?;
            return indices.into_iter().map(|index| bits.get(index).copied()).collect();
        }
        let mut words = code.lexer().filter(|token| token.kind == Kind::Word);
        // A template argument that has no value may be a field that was passed on.
        let is_open = |word: &[u8]| match code.scope.get(word) {
            Some(binding) => {
                matches!(self.force(binding, Some(record)), Value::Unknown | Value::Unset)
            }
            None => is_field(word),
        };
        (!words.any(|token| is_open(&code.text[token.span()]))).then_some(())?;
        let written = word.strip_prefix(b"0b").map(<[u8]>::len).or(integer(word).map(|_| 1));
        Some(vec![Bit::Constant; width.or(written)?])
    }

    /// The indices in a range such as `31-20` or `7, 3...0`, last written first.
    fn indices(&self, range: &Code<'a>) -> Option<Vec<usize>> {
        let values = self.int_ranges(range.split(b','))?;
        values.iter().rev().map(|index| usize::try_from(index.int()?).ok()).collect()
    }
}
