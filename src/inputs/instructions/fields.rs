//! Decides what each field of an instruction is, from its declaration, its assembly format and its
//! compiled behaviour.

use super::{
    Unfit,
    assembly::{self, Piece, Placeholder},
    describe::Written,
    doubts::Doubt,
    unfit,
};
use crate::{
    coredsl::{Compiled, Encoding, Field, Notes},
    error::Problem,
    model::{
        extension::RegisterFile,
        imm::{ImmType, MAX_BITS},
    },
    semantics::{
        self, Behavior, Condition, Distance, FieldSet, File, RegisterField, Selection, Summary,
    },
};

/// All that is known of an instruction. A field is known by its index in `encoding.fields`.
pub struct Fields<'s, 'a> {
    pub written: Written<'s, 'a>,
    pub encoding: Encoding<'a>,
    pub notes: Notes,
    pub flen: u32,
    pub assembly: Vec<Piece<'a>>,
    pub registers: Vec<Option<RegisterField>>,
    pub distances: Vec<Option<Distance>>,
    /// The fields that name a register whose value is added to an address.
    pub in_addresses: FieldSet,
    /// For each XLEN.
    pub summaries: Vec<(u8, Summary)>,
}

/// How a behaviour uses a field as an index into register files.
#[derive(Clone, Default)]
struct Indexing {
    /// A standard one, if there are several.
    file: Option<File>,
    /// The least that is added to it.
    offset: Option<u8>,
}

fn indexing(behaviors: &[Behavior], count: usize) -> Vec<Indexing> {
    let mut all = vec![Indexing::default(); count];
    for behavior in behaviors {
        for (effect, selection) in behavior.effects.iter().zip(semantics::selections(behavior)) {
            let (fields, offset) = match selection {
                Some(Selection::Field { field, offset }) => (FieldSet::of(field), Some(offset)),
                Some(Selection::Computed(fields)) => (fields, None),
                _ => continue,
            };
            for known in fields.iter() {
                let known = &mut all[known];
                if matches!(known.file, None | Some(File::Other(_))) {
                    known.file = effect.action.register().map(|(file, _)| file.clone());
                }
                known.offset = known.offset.into_iter().chain(offset).min();
            }
        }
    }
    all
}

impl<'s, 'a> Fields<'s, 'a> {
    pub fn of(written: Written<'s, 'a>, xlens: &[u8]) -> Result<Self, Vec<Problem>> {
        let Compiled { encoding, mut behaviors, notes, flen } =
            written.scope.compile(written.syntax, xlens)?;
        let count = encoding.fields.len();
        let mut fields = Self {
            written,
            encoding,
            notes,
            flen,
            assembly: assembly::pieces(written.syntax.assembly.unwrap_or_default()),
            registers: Vec::new(),
            distances: vec![None; count],
            in_addresses: behaviors.iter().flat_map(semantics::base_registers).collect(),
            summaries: Vec::new(),
        };
        let indexing = indexing(&behaviors, count).into_iter().enumerate();
        fields.registers = indexing.map(|(index, it)| fields.register(index, it)).collect();
        for (&xlen, behavior) in xlens.iter().zip(&mut behaviors) {
            for (known, found) in fields.distances.iter_mut().zip(semantics::distances(behavior)) {
                *known = match (*known, found) {
                    (Some(known), Some(found)) if known != found => Some(Distance::Other),
                    _ => known.or(found),
                };
            }
            fields.summaries.push((xlen, Summary::of(behavior, &fields.registers)));
        }
        Ok(fields)
    }

    pub fn placeholders(&self) -> impl Iterator<Item = &Placeholder<'a>> {
        self.assembly.iter().filter_map(|piece| match piece {
            Piece::Placeholder(placeholder) => Some(placeholder),
            Piece::Text(_) => None,
        })
    }

    /// Where the field is printed as a register. A flag or a rounding mode in `{name(…)}` is too
    /// narrow for one.
    pub fn printed_register(&self, index: usize) -> Option<&Placeholder<'a>> {
        let field = &self.encoding.fields[index];
        let is_narrow = field.width().is_some_and(|width| width < 4);
        let mut printed =
            self.placeholders().filter(|it| it.file.is_some() && it.mentions(field.name));
        printed.find(|it| !is_narrow || it.field().is_none_or(|(_, offset)| offset != 0))
    }

    fn register(&self, index: usize, indexing: Indexing) -> Option<RegisterField> {
        let (field, printed) = (&self.encoding.fields[index], self.printed_register(index));
        let is_declared = field.has(&["is_reg", "reg"]);
        if field.has(&["is_imm", "imm"]) && !is_declared {
            return None;
        }
        let printed_file = printed.and_then(|it| it.file).map(|file| match file {
            RegisterFile::Integer => File::Integer,
            RegisterFile::Float(_) => File::Float,
            RegisterFile::Vector => File::Vector,
        });
        let file = indexing.file.or(printed_file).or(is_declared.then_some(File::Integer))?;
        let offset = match printed.and_then(|it| it.field()) {
            Some((_, offset)) if offset != 0 => u8::try_from(offset).unwrap_or(u8::MAX),
            // A field that can name every register names its own, whichever others it selects.
            _ if field.width() == Some(5) => 0,
            _ => indexing.offset.unwrap_or(0),
        };
        Some(RegisterField { file, offset })
    }

    /// Whether an immediate is signed, and why that may not be what its author meant.
    pub fn sign(&self, index: usize) -> (bool, Option<Doubt>) {
        let (field, notes) = (&self.encoding.fields[index], &self.notes);
        let is_cut_off = notes.shifted.contains(index)
            && self.summaries.iter().all(|(_, summary)| !summary.top_bits_used.contains(index));
        let signed = match self.distances[index] {
            _ if field.declared.is_some() => field.is_declared_signed(),
            Some(Distance::Plain { signed: Some(signed), .. }) => signed,
            _ => notes.signed.contains(index),
        };
        let other_width = field.encoded_width().filter(|width| Some(*width) != field.width());
        let doubt = if let Some(width) = other_width {
            Some(Doubt::EncodedWidth(width))
        } else if is_cut_off {
            Some(Doubt::ShiftedOut)
        } else if signed || field.declared.is_some() {
            None
        } else if notes.widened.contains(index) {
            Some(Doubt::Widened)
        } else if field.name.to_ascii_lowercase().starts_with("simm") {
            Some(Doubt::NamedSigned)
        } else {
            (!notes.mentioned.contains(index)).then_some(Doubt::Unused)
        };
        (signed, doubt)
    }

    /// Whether it is declared nonzero, or zero traps on every XLEN.
    pub fn is_nonzero(&self, index: usize) -> bool {
        let field = &self.encoding.fields[index];
        let traps = |(_, summary): &(u8, Summary)| {
            let width = field.width().unwrap_or(0).min(64).saturating_sub(field.low());
            summary.traps_for.can_hold()
                && Condition::field_is(index, width, 0).implies(&summary.traps_for)
        };
        field.has(&["nonzero"]) || self.summaries.iter().all(traps)
    }
}

/// Refuses pieces that leave a hole, or that overlap.
pub fn check_pieces(field: &Field) -> Result<(), Unfit> {
    let mut pieces = field.pieces.clone();
    let mut next = field.low();
    let name = field.name;
    pieces.sort_unstable();
    for (low, high) in pieces {
        if low > next {
            let cause =
                format!("has a gap in its encoding: `{name}[{}:{next}]` is not encoded", low - 1);
            return unfit(cause, "encode those bits, or split it into two fields");
        } else if low < next {
            let cause = format!(
                "has bit ranges that overlap: `{name}[{}:{low}]` is encoded twice",
                high.min(next - 1)
            );
            return unfit(cause, "encode each bit once");
        }
        next = high.saturating_add(1);
    }
    Ok(())
}

/// The type that has every value of an immediate, or every value but zero.
pub fn named_type(
    field: &Field,
    width: Option<u32>,
    signed: bool,
    is_nonzero: bool,
) -> Result<ImmType, Unfit> {
    let Some(width) = width else {
        return unfit("has no known width".into(), "declare its width as a number");
    };
    if width > MAX_BITS.into() {
        let cause = format!("is {width} bits wide, but an operand can have at most {MAX_BITS}");
        return unfit(cause, "split it into two fields");
    }
    check_pieces(field)?;
    if field.low() >= width {
        return unfit(
            "has none of its bits in the encoding".into(),
            "make its width and its encoding agree",
        );
    }
    let zeros = "0".repeat(field.low() as usize);
    let suffix = if zeros.is_empty() { "" } else { "_lsb" };
    let nonzero = if is_nonzero { "nonzero" } else { "" };
    let name = format!("{}imm{width}{suffix}{zeros}{nonzero}", if signed { 's' } else { 'u' });
    name.parse().or_else(|problem: Problem| {
        unfit(format!("cannot be given an operand type: {}", problem.message), "change its width")
    })
}
